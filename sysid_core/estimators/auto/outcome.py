"""What a posterior says about the position, the room and the model."""

from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.room import degrees_warmer
from sysid_core.arrays import Floats, decibels
from sysid_core.estimators.auto.fit import Fit
from sysid_core.estimators.auto.view import NEGLIGIBLE, View
from sysid_core.estimators.estimate import Estimate
from sysid_core.models.local_frame import spread_about
from sysid_core.models.model import Model
from sysid_core.models.site import Site

_RECOGNISED = 0.2  # of the prior's mean: with more unforeseen than this, a change may be chance
_MISFIT_FREEDOM = 40  # a misfit lies in a few strong echoes, not in all its taps


@dataclass(frozen=True, eq=False)
class Solution:
    """The posterior mean `response` (D,), under a fit and the diffuse variance `kappa` (cells,).

    `diffuse` of its `dimension` free parameters lie in that part. `unforeseen` is the energy by
    which κ exceeds what training misses of its own responses.
    """

    fit: Fit
    response: Floats
    dimension: float
    kappa: Floats
    diffuse: float
    unforeseen: float = 0.0


def described(model: Model, view: View, solution: Solution) -> Estimate:
    fit, inference, training = solution.fit, view.inference, model.training
    guess, change = fit.guess, fit.guess.change
    untrained = inference.rough_dimension(solution.kappa + guess.loudness * guess.local.outline)
    diffuse = solution.diffuse * (solution.diffuse > NEGLIGIBLE)
    is_recognised = solution.unforeseen < _RECOGNISED * (fit.mean @ fit.mean)
    growth = float(decibels(np.exp(2 * change.growth))) * training.fs / training.taps
    position, uncertainty = _placed(model, solution)
    return Estimate(
        solution.response,
        solution.dimension,
        position,
        position_uncertainty=uncertainty,
        noise_variance=inference.noise,
        trust=float(np.clip(1 - diffuse / max(untrained, 1), 0, 1)),
        temperature_change=degrees_warmer(1 + change.stretch)
        if is_recognised and change.stretch
        else None,
        decay_change=growth if is_recognised and change.growth else None,
    )


def _placed(model: Model, solution: Solution) -> tuple[Floats | None, float | None]:
    """The position, and its expected distance from the true one."""
    guess, anchors = solution.fit.guess, model.anchors
    if not isinstance(guess.local, Site) or anchors.positions is None:
        return None, None
    position, variance = guess.local.position(guess.u), solution.fit.variance + guess.doubt
    if solution.unforeseen:
        # All that was not foreseen might have gone into moving the position. And a changed room
        # may match every training position about as badly.
        slopes = guess.change.gain * guess.local.at(guess.u)[1:]
        variance += solution.unforeseen * np.sum(1 / (np.vecdot(slopes, slopes) + 1e-300))
        missed = 1 + 1e-6 - anchors.matches(solution.response)
        own = min(missed.min(), solution.unforeseen / (solution.response @ solution.response))
        weights = np.append((own / missed) ** (_MISFIT_FREEDOM / 2), 1)
        variance += spread_about(position, np.vstack([anchors.positions, position]), weights) ** 2
    anywhere = spread_about(position, np.vstack([anchors.positions, guess.local.points]))
    return position, min(float(np.sqrt(variance)), anywhere)
