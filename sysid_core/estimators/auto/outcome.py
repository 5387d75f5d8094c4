"""What a posterior says about the position, the room and the model."""

from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.room import Room, degrees_warmer
from sysid_core.arrays import Floats, decibels
from sysid_core.estimators.auto.diffuse import ends_of
from sysid_core.estimators.auto.fit import Fit
from sysid_core.estimators.auto.neighbours import Neighbours
from sysid_core.estimators.auto.observation import NEGLIGIBLE, Observation
from sysid_core.estimators.auto.repeat import Repeat
from sysid_core.estimators.auto.warp import UNCHANGED
from sysid_core.estimators.estimate import Estimate
from sysid_core.linalg.tiles import Tiles
from sysid_core.models.local_frame import spread_about
from sysid_core.models.model import Model
from sysid_core.models.site import Site

_RECOGNISED = 0.2  # of the echoes: with more unforeseen than this, a match may be chance
_TELLING = 0.25  # of what the prior misses: a measured room varies by less on its own
_HIDDEN = 2  # standard deviations of the noise's energy, under which a misfit goes unseen
_FAINTEST = 0.02  # of the trained echoes: with so little left, a match says nothing
_MISFIT_FREEDOM = 40  # a misfit lies in a few strong echoes, not in all its taps


@dataclass(frozen=True, eq=False)
class Solution:
    """The posterior mean `response` (D,), under a fit and a diffuse part.

    `diffuse` of its `dimension` free parameters lie in that part. Its variances (cells,) are
    `known` from what training misses of its own responses, and `added` for a changed room.
    `noise` is the variance of a sample.
    """

    fit: Fit
    response: Floats
    dimension: float
    diffuse: float
    known: Floats
    added: Floats
    noise: float


def described(model: Model, seen: Observation, solution: Solution) -> Estimate:
    seen = seen.assuming(solution.noise)
    guess, inference, training = solution.fit.guess, seen.inference, model.training
    outline = solution.known + solution.added + guess.loudness * guess.local.outline
    diffuse = solution.diffuse * (solution.diffuse > NEGLIGIBLE)
    is_recognised = _is_recognised(seen, solution)
    _, _, stretch, growth = _telling(solution, seen.tiles) if is_recognised else UNCHANGED
    position, uncertainty = _placed(model, seen, solution, is_recognised)
    return Estimate(
        solution.response,
        solution.dimension,
        position,
        position_uncertainty=uncertainty,
        noise_variance=inference.noise,
        trust=float(np.clip(1 - diffuse / max(inference.rough_dimension(outline), 1), 0, 1)),
        temperature_change=degrees_warmer(1 + float(stretch)) or None,
        decay_change=float(decibels(np.exp(2 * growth))) * training.fs / training.taps or None,
    )


def _telling(solution: Solution, tiles: Tiles) -> Floats:
    """The change, with zeros for whatever is small beside all that the prior misses."""
    warp = solution.fit.guess.warp
    missed = solution.known.sum() + solution.added @ ~ends_of(tiles).any(axis=0)
    slopes = warp.slopes(solution.fit.mean, tiles.taps)
    return np.where(np.square(warp) * np.vecdot(slopes, slopes) > _TELLING * missed, warp, 0)


def _is_recognised(seen: Observation, solution: Solution) -> bool:
    """Whether the prior foresaw the echoes. The direct sound alone fits many places and changes."""
    guess, tiles = solution.fit.guess, seen.tiles
    if not (solution.added.any() or any(guess.warp[1:])):
        return True
    hidden = _HIDDEN * np.sqrt(2 * seen.inference.source.size) * seen.inference.noise / seen.signal
    unforeseen = solution.added + max(hidden, _FAINTEST) * guess.loudness * guess.local.outline
    foreseen = tiles.forward(solution.fit.mean) ** 2
    weights = tiles.time * ~ends_of(tiles).any(axis=0)
    return bool(unforeseen @ weights < _RECOGNISED * foreseen @ weights)


def _placed(
    model: Model, seen: Observation, solution: Solution, is_recognised: bool
) -> tuple[Floats | None, float | None]:
    """The position, and its expected distance from the true one."""
    guess, anchors = solution.fit.guess, model.anchors
    local, points = guess.local, model.training.positions
    if points is None or anchors.positions is None or isinstance(local, Neighbours):
        return None, None
    if isinstance(local, Site):
        position, variance = local.position(guess.u), solution.fit.variance + guess.doubt
        if solution.added.any():  # all of it might have gone into moving the position
            slopes = guess.warp.gain * local.at(guess.u)[1:]
            variance += solution.added.sum() * np.sum(1 / (np.vecdot(slopes, slopes) + 1e-300))
    else:
        assert isinstance(local, Repeat)
        # A response changes by its own size in about two radians of the shortest wave.
        position = points[local.row]
        missed = (
            solution.added.sum() / (solution.response @ solution.response)
            + seen.inference.noise / seen.signal
        )
        variance = missed * (2 * Room.c / (np.pi * model.training.fs)) ** 2
    if not is_recognised:  # then every training position may match about as badly
        missed = 1 + 1e-6 - anchors.matches(solution.response)
        weights = (missed.min() / missed) ** (_MISFIT_FREEDOM / 2)
        variance += spread_about(position, anchors.positions, weights) ** 2
    anywhere = spread_about(position, points[:: 1 + len(points) // 256])
    return position, min(float(np.sqrt(variance)), anywhere)
