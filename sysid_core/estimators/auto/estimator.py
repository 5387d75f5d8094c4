"""The room as trained, or else as changed: one prior, widened only as the recording demands."""

from dataclasses import replace

import numpy as np

from sysid_core.estimators.auto.diffuse import diffuse_shape, fadings, misfit, surprise
from sysid_core.estimators.auto.fit import Guess, settled
from sysid_core.estimators.auto.outcome import Solution, described
from sysid_core.estimators.auto.search import searched
from sysid_core.estimators.auto.view import NEGLIGIBLE, SURPRISE, View
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.estimators.posterior import Inference, Prior
from sysid_core.linalg.equations import NormalEquations
from sysid_core.models.model import Model

_FIRST_MISS = 0.3  # of a response's energy: what the search of a changed room allows for
_ANYWHERE = 0.03  # the share of that miss that may also lie where training was silent
_NARROW = 100  # frequencies played; a tone spreads over about fifteen, and speech over hundreds
_NOISE_ROUNDS = 3


def estimate(model: Model, equations: NormalEquations, options: Options) -> Estimate:
    inference = Inference(equations, model.tiles)
    rough = equations.rough_response(inference.noise)
    view = View(inference, rough, rough)
    if inference.breadth < min(_NARROW, view.tiles.taps / 5):
        return _unplaced(model, view)
    guess = searched(model, view, None)
    return described(model, view, _as_trained(view, guess) or _as_changed(model, view, guess))


def _unplaced(model: Model, view: View) -> Estimate:
    """A few tones fit almost any position at some gain. So only the set's outline is used."""
    inference, training = view.inference, model.training
    some = training.rows(np.arange(0, len(training), 1 + len(training) // 32))
    outline = np.mean(view.tiles.forward(some) ** 2, axis=0)
    kappa = view.loudness(outline) * (outline + _ANYWHERE * outline.mean())
    posterior = inference.exact(Prior.diffuse(kappa), probes=4)
    response = view.tiles.inverse(posterior.cells)
    return Estimate(response, posterior.dimension, noise_variance=inference.noise, trust=0.0)


def _as_trained(view: View, guess: Guess) -> Solution | None:
    """With no more diffuse part than training itself shows; None if the recording objects."""
    inference = view.inference
    first_noise = inference.noise
    for _ in range(_NOISE_ROUNDS):
        factor, kappa = misfit(view, guess)
        fit = settled(view, guess, factor, kappa)
        response, diffuse = fit.response, inference.rough_dimension(kappa)
        if diffuse > NEGLIGIBLE:
            response = view.tiles.inverse(inference.exact(fit.prior(view, kappa), probes=0).cells)
        # Without spare rows the noise was a guess, and this fit's residual is a better one.
        assumed, guess = inference.noise, fit.guess
        inference.noise = inference.noise_left_by(response, fit.dimension + diffuse)
        if 0.5 < inference.noise / assumed < 2:
            break
    if surprise(view, response, kappa) > SURPRISE:
        inference.noise = first_noise
        return None
    return Solution(fit, response, fit.dimension + diffuse, diffuse, kappa, 0 * kappa)


def _as_changed(model: Model, view: View, guess: Guess) -> Solution:
    """Search again over stretches of time, with a diffuse part that the recording shapes."""
    inference, tiles = view.inference, view.tiles
    outline = guess.loudness * guess.local.outline + 1e-300
    view = View(inference, view.rough, tiles.inverse(inference.first_look(np.log(outline))))
    kappa = _FIRST_MISS * (outline + _ANYWHERE * outline.mean())
    guess = searched(model, view, kappa)
    factor, known = misfit(view, guess)
    shape = diffuse_shape(view, guess, known)
    for is_last in (False, False, True):  # until κ has come down, it hides the evidence
        fit = settled(view, guess, factor, kappa := np.maximum(kappa, 2 * known), is_strict=is_last)
        guess = fit.guess
        kappa = inference.roughly_tuned(fit.prior(view, kappa), shape, view.observed).kappa
    if solution := _as_trained(view, guess):
        return solution
    fit = replace(fit, rows=np.vstack([fit.rows, fadings(view, fit, kappa - known)]))
    prior = inference.roughly_tuned(fit.prior(view, kappa), shape, view.observed)
    posterior = inference.tuned(prior, shape)
    diffuse = float(posterior.determined.sum())
    response = tiles.inverse(posterior.cells)
    return Solution(fit, response, posterior.dimension, diffuse, known, prior.kappa - known)
