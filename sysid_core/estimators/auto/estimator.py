"""The ladder of priors, and the test that decides how far down to go."""

from dataclasses import replace

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.estimators.auto import neighbours, position, widened
from sysid_core.estimators.auto.candidate import SURPRISE, Candidate
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.estimators.posterior import Inference
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.operator import Operator
from sysid_core.models.anchors import nearest_responses, unit
from sysid_core.models.local_frame import spread_about
from sysid_core.models.model import Model

_NARROW = 6  # excited directions
_NEIGHBOURS = 64
_NOISY = 3000  # the signal's energy in noise variances, where the recording stops ranking well
_STRENGTHS = np.logspace(0.5, 5, 7)[:, None]  # of a diffuse part, in noise variances


def estimate(model: Model, equations: NormalEquations, options: Options) -> Estimate:
    """Try a position, then the nearest responses, then those with a diffuse part.

    A prior is kept if it leaves only noise, and is not known to miss more than it saves.
    """
    found, noise = _descend(model, Inference(equations))
    return Estimate(
        found.response,
        found.dimension,
        found.position,
        position_uncertainty=found.uncertainty,
        noise_variance=noise,
        shortfall=found.shortfall / noise,
        trust=found.trust,
    )


def _descend(model: Model, inference: Inference) -> tuple[Candidate, float]:
    equations, source = inference.equations, inference.source
    rough = equations.rough_response(inference.noise)
    # A tone fits almost any position at some gain, and so confirms none.
    is_broad = source.derived("breadth", lambda: _breadth(source)) > _NARROW

    def noise_left_by(candidate: Candidate) -> float:
        spare = max(source.n_rows - candidate.dimension, 1)
        return equations.noise_variance or equations.residual_energy(candidate.response) / spare

    def stands(candidate: Candidate) -> bool:
        noise = noise_left_by(candidate)
        return (
            candidate.shortfall < 8 * noise
            and _surprise(candidate.response, inference, noise) < SURPRISE
        )

    fits = []
    for candidate in position.located(model, equations, rough) if is_broad else ():
        if stands(candidate):
            return candidate, noise_left_by(candidate)
        fits.append((equations.residual_energy(candidate.response), candidate))
        if fits[-1][0] - noise_left_by(candidate) * source.n_rows < 0.1 * source.energy(
            candidate.response
        ):
            break  # the place is right, so another would not help

    signal = max(equations.energy - source.n_rows * inference.noise, 10 * inference.noise)
    # In heavy noise, the responses nearest to `rough` would be those that resemble the noise.
    best = unit(model.training.rows(nearest_responses(model, rough, 1))[0])
    rough = unit(rough) + np.sign(best @ rough) * best * _NOISY * inference.noise / signal
    rows = nearest_responses(model, rough, _NEIGHBOURS)
    nearest = model.training.rows(rows)
    usual = np.mean(inference.tiles.forward(nearest[:8]) ** 2 @ inference.excitation)
    loudness = signal / max(float(usual), 1e-30 * signal)
    found = neighbours.fit(nearest, equations, inference.noise, loudness)
    if equations.noise_variance is None:
        found = neighbours.fit(nearest, equations, noise_left_by(found), loudness)
    noise = noise_left_by(found)
    if not (is_broad and stands(found)):
        found = widened.fit(model, inference, rough, loudness)
        noise = inference.noise
    if (positions := model.training.positions) is None:
        return found, noise
    fitted = [
        fit for _, fit in sorted(fits, key=lambda pair: pair[0]) if fit.shortfall < 0.1 * signal
    ]
    place = fitted[0].position if fitted else positions[rows[0]]
    # The nearest response only says which training position is nearest.
    near = fitted[0].uncertainty if fitted else spread_about(place, positions[rows[1:3]])
    anywhere = spread_about(place, positions)
    elsewhere = position.spread_of_matches(model, found.response, place)
    return replace(
        found, position=place, uncertainty=min(max(near or 0, elsewhere), anywhere)
    ), noise


def _breadth(source: Operator) -> float:
    """(tr R)² / tr R²: roughly, how many directions the source excites."""
    lags = source.parts[0].lags
    return float(source.taps * np.trace(lags)[source.taps - 1] ** 2 / np.sum(lags**2))


def _surprise(response: Floats, inference: Inference, noise: float) -> float:
    """The log likelihood ratio for a diffuse part, from what `response` leaves in each tile.

    With none, each tile of Φ(b − R h) has variance σ²ρ, whatever the source. A diffuse part adds
    to that, either evenly or in step with the response's own decay.
    """
    tiles, excitation = inference.tiles, inference.excitation
    cells = tiles.forward(response)
    squares = inference.gradient(cells) ** 2 / (noise * excitation)
    decay = np.repeat((cells**2).reshape(-1, tiles.hop).mean(axis=1), tiles.hop) + 1e-300
    ratios = []
    for shape in (excitation, excitation * decay):
        added = _STRENGTHS * (shape / shape.sum())
        ratios.append((added / (1 + added)) @ squares - np.log1p(added).sum(axis=1))
    return float(np.max(ratios)) / 2 / inference.redundancy
