"""The room as trained, or else as changed: one prior, widened only as the recording demands."""

from dataclasses import replace

import numpy as np

from sysid_core.estimators.auto.diffuse import diffuse_shape, fadings, misfit, surprise
from sysid_core.estimators.auto.fit import Guess, settled
from sysid_core.estimators.auto.observation import NEGLIGIBLE, SURPRISE, Observation
from sysid_core.estimators.auto.outcome import Solution, described
from sysid_core.estimators.auto.search import searched
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.inference.posterior import Inference, Prior
from sysid_core.linalg.equations import NormalEquations
from sysid_core.models.model import Model

_FIRST_MISS = 0.3  # of a response's energy: what the search of a changed room allows for
_ANYWHERE = 0.03  # the share of that miss that may also lie where training was silent
_NARROW = 100  # frequencies played; a tone spreads over about fifteen, and speech over hundreds
_NOISE_ROUNDS = 3


def estimate(model: Model, equations: NormalEquations, options: Options) -> Estimate:
    inference = Inference(equations, model.tiles)
    rough = equations.rough_response(inference.noise)
    seen = Observation(inference, rough, rough)
    if inference.breadth < min(_NARROW, seen.tiles.taps / 5):
        return _unplaced(model, seen)
    guess = searched(model, seen, None)
    return described(model, seen, _as_trained(seen, guess) or _as_changed(model, seen, guess))


def _unplaced(model: Model, seen: Observation) -> Estimate:
    """A few tones fit almost any position at some gain. So only the set's outline is used."""
    inference, training = seen.inference, model.training
    some = training.rows(np.arange(0, len(training), 1 + len(training) // 32))
    outline = np.mean(seen.tiles.forward(some) ** 2, axis=0)
    kappa = seen.loudness(outline) * (outline + _ANYWHERE * outline.mean())
    posterior = inference.exact(Prior.diffuse(kappa), probes=4)
    response = seen.tiles.inverse(posterior.cells)
    return Estimate(response, posterior.dimension, noise_variance=inference.noise, trust=0.0)


def _as_trained(seen: Observation, guess: Guess) -> Solution | None:
    """With no more diffuse part than training itself shows; None if the recording objects."""
    for _ in range(_NOISE_ROUNDS):
        inference = seen.inference
        factor, kappa = misfit(seen, guess)
        fit = settled(seen, guess, factor, kappa)
        response, diffuse = fit.response, inference.rough_dimension(kappa)
        if diffuse > NEGLIGIBLE:
            response = seen.tiles.inverse(inference.exact(fit.prior(seen, kappa), probes=0).cells)
        # Without spare rows the noise was a guess, and this fit's residual is a better one.
        noise = inference.noise_left_by(response, fit.dimension + diffuse)
        seen, guess = seen.assuming(noise), fit.guess
        if 0.5 < noise / inference.noise < 2:
            break
    if surprise(seen, response, kappa) > SURPRISE:
        return None
    return Solution(fit, response, fit.dimension + diffuse, diffuse, kappa, 0 * kappa, noise)


def _as_changed(model: Model, seen: Observation, guess: Guess) -> Solution:
    """Search again over stretches of time, with a diffuse part that the recording shapes."""
    inference, tiles = seen.inference, seen.tiles
    outline = guess.loudness * guess.local.outline + 1e-300
    seen = Observation(inference, seen.rough, tiles.inverse(inference.first_look(np.log(outline))))
    kappa = _FIRST_MISS * (outline + _ANYWHERE * outline.mean())
    guess = searched(model, seen, kappa)
    factor, known = misfit(seen, guess)
    shape = diffuse_shape(seen, guess, known)
    for is_last in (False, False, True):  # until κ has come down, it hides the evidence
        fit = settled(seen, guess, factor, kappa := np.maximum(kappa, 2 * known), is_strict=is_last)
        guess = fit.guess
        kappa = inference.roughly_tuned(fit.prior(seen, kappa), shape, seen.observed).kappa
    if solution := _as_trained(seen, guess):
        return solution
    fit = replace(fit, rows=np.vstack([fit.rows, fadings(seen, fit, kappa - known)]))
    prior = inference.roughly_tuned(fit.prior(seen, kappa), shape, seen.observed)
    posterior = inference.tuned(prior, shape)
    diffuse = float(posterior.determined.sum())
    response = tiles.inverse(posterior.cells)
    added = prior.kappa - known
    return Solution(fit, response, posterior.dimension, diffuse, known, added, posterior.noise)
