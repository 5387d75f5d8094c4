"""The tightest prior: the response is the learned field at one unknown position."""

from collections.abc import Iterator

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.estimators.auto.candidate import SURPRISE, Candidate
from sysid_core.linalg.equations import NormalEquations
from sysid_core.models.anchors import anchors_of
from sysid_core.models.field import Patch, patch_at
from sysid_core.models.local_frame import spread_about
from sysid_core.models.model import Model

_MOST_PATCHES = 3
_MISFIT_FREEDOM = 40  # a misfit lies in a few strong echoes, not in all its taps


def located(model: Model, equations: NormalEquations, rough: Floats) -> Iterator[Candidate]:
    """A fit around the anchor that best matches `rough`, then around its runners-up elsewhere."""
    anchors = anchors_of(model)
    if anchors.positions is None:
        return
    searched: list[tuple[Floats, float]] = []
    ranked, matches = anchors.ranked(rough, 24)
    for anchor in ranked[matches > matches[0] / 3]:
        here = anchors.positions[anchor]
        if any(np.linalg.norm(here - there) < 0.7 * radius for there, radius in searched):
            continue
        if len(searched) == _MOST_PATCHES or (patch := patch_at(model, int(anchor))) is None:
            return
        searched.append((here, patch.radius))
        yield _fit(patch, equations)


def _fit(patch: Patch, equations: NormalEquations) -> Candidate:
    """Minimise ‖y − g A h(u)‖²: on a grid, then by Gauss-Newton. g is 1 unless evidence objects."""
    source = equations.source

    def project() -> tuple[Floats, Floats]:
        gram = source.gram(patch.coefficients)
        return gram, np.vecdot(patch.grid_features @ gram, patch.grid_features)

    gram, grid_energies = source.derived(patch, project)
    right = patch.coefficients @ equations.b
    rank, delta = patch.frame.rank, 1e-3 / patch.band
    stencil = delta * np.vstack([np.zeros(rank), np.eye(rank), -np.eye(rank)])

    def slopes_at(features: Floats) -> Floats:
        return (features[1 : rank + 1] - features[rank + 1 :]) / (2 * delta)

    def descend(u: Floats, gain: float, free_gain: bool) -> tuple[Floats, float, Floats, float]:
        for _ in range(8):
            features = patch.features(u + stencil)
            slopes = gain * slopes_at(features)
            jacobian = np.vstack([slopes, features[:1]]) if free_gain else slopes
            pull = jacobian @ (right - gain * gram @ features[0])
            step = np.linalg.lstsq(jacobian @ gram @ jacobian.T, pull)[0]
            fitted = gain * features[0] + step @ jacobian
            move = step[:rank] / max(1, np.abs(step[:rank]).max() * patch.band)
            u, gain = u + move, gain + (step[rank] if free_gain else 0)
            if np.abs(step[:rank]).max() * patch.band < 1e-3:  # linear to 1e-6 from here
                break
        explained = fitted @ (2 * right - gram @ fitted)
        return u, gain, fitted, equations.above_rounding(equations.energy - explained)

    overlaps = patch.grid_features @ right
    start = int(np.argmax(overlaps**2 / (grid_energies + 1e-300)))
    free = descend(patch.grid[start], overlaps[start] / (grid_energies[start] + 1e-300), True)
    fixed = descend(free[0], 1.0, False) if 0.5 < free[1] < 2 else None
    if fixed and source.n_rows * np.log(fixed[3] / free[3]) / 2 > SURPRISE:
        fixed = None
    u, gain, fitted, residual = fixed or free
    shortfall = patch.uncertainty(patch.features(u[None])[0]) * float(fitted @ gram @ fitted)
    # Whatever the fit leaves beyond the noise might all have gone into moving the position.
    noise = equations.noise_variance or residual / source.n_rows
    excess = residual - noise * source.n_rows
    if equations.noise_variance:
        excess *= excess > SURPRISE * noise * np.sqrt(source.size)
    slopes = gain * slopes_at(patch.features(u + stencil))
    variance = (noise + shortfall + excess) * np.trace(np.linalg.pinv(slopes @ gram @ slopes.T))
    return Candidate(
        fitted @ patch.coefficients,
        rank + (not fixed),
        shortfall,
        patch.frame.point(u),
        float(np.sqrt(variance)),
    )


def spread_of_matches(model: Model, response: Floats, place: Floats | None) -> float:
    """How far from `place`, in metres, the training positions lie that match about as well.

    A changed room matches them all badly, and then this is the size of the training region.
    """
    anchors = anchors_of(model)
    assert anchors.positions is not None
    ranked, matches = anchors.ranked(response, len(anchors.members))
    weights = ((1 - matches[0] + 1e-6) / (1 - matches + 1e-6)) ** (_MISFIT_FREEDOM / 2)
    return spread_about(place, anchors.positions[ranked], weights)
