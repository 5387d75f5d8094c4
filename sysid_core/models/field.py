"""The response as a smooth function of position, by a Gaussian process around one anchor."""

import itertools

import numpy as np

from sysid_core.arrays import Floats, Ints
from sysid_core.models.anchors import anchors_of
from sysid_core.models.local_frame import LocalFrame
from sysid_core.models.model import Model

_MOST_ROWS, _FEWEST_ROWS = 255, 16
_ROWS_ON_A_CURVE = 144
_NUGGETS = np.logspace(-12, 1, 14)  # what a tap may have that is not smooth, over what is
_SEARCH_POINTS = {1: 41, 2: 13, 3: 7}  # along each axis


class Patch:
    """h(u) = features(u) · `coefficients`, for frame coordinates u near one anchor.

    Sound of wavenumber below `band` (rad/m) varies with position like a process with the kernel
    Π sinc(band Δu). Each tap has its own scale and nugget, by marginal likelihood: the last taps
    jump whenever an echo crosses the end of the response.
    """

    def __init__(
        self, frame: LocalFrame, points: Floats, responses: Floats, around: Floats, band: float
    ) -> None:
        self.frame, self.band = frame, band
        self._known = frame.coordinates(points)
        mean = responses.mean(axis=0)
        powers, vectors = np.linalg.eigh(self._kernel(self._known))
        powers = np.maximum(powers, 0)
        rotated = vectors.T @ (responses - mean)
        variances = powers + _NUGGETS[:, None]
        scales = (1 / variances) @ rotated**2 / len(points) + 1e-30 * np.mean(responses**2) + 1e-300
        costs = len(points) * np.log(scales) + np.log(variances).sum(axis=1)[:, None]
        nugget, taps = costs.argmin(axis=0), np.arange(len(mean))
        self.cost = float(costs[nugget, taps].sum())
        kept = powers > _NUGGETS[0] / 10
        roots = np.sqrt(powers[kept])
        self._to_features = vectors[:, kept] / roots
        gains = roots / variances[:, kept]
        self.coefficients = np.vstack([mean, gains[nugget].T * rotated[kept]])
        self._explained = gains * roots
        self._scales = np.bincount(nugget, scales[nugget, taps], len(_NUGGETS))
        self._energy = float(np.mean(responses**2)) * len(mean)
        self.centre = frame.coordinates(around)
        self.radius = float(np.linalg.norm(self._known - self.centre, axis=1).max()) / 2
        steps = np.linspace(-self.radius, self.radius, _SEARCH_POINTS[frame.rank])
        self.grid = self.centre + np.array(list(itertools.product(steps, repeat=frame.rank)))
        self.grid_features = self.features(self.grid)

    def _kernel(self, coordinates: Floats) -> Floats:
        gaps = coordinates.T[:, :, None] - self._known.T[:, None]
        return np.sinc(gaps * (self.band / np.pi)).prod(axis=0)

    def features(self, coordinates: Floats) -> Floats:
        """(points, rank) to (points, len(coefficients))."""
        features = np.ones((len(coordinates), len(self.coefficients)))
        features[:, 1:] = self._kernel(coordinates) @ self._to_features
        return features

    def uncertainty(self, features: Floats) -> float:
        """The process's own variance at a point, as a share of a response's energy."""
        left = np.maximum(1 - self._explained @ features[1:] ** 2, 0) + _NUGGETS
        return float(self._scales @ left) / (self._energy or 1)


def patch_at(model: Model, anchor: int) -> Patch | None:
    """None if the training set has no positions, or too few distinct ones."""
    if model.training.positions is None or len(model.training) < _FEWEST_ROWS:
        return None
    band = model.learned("band", lambda: _likeliest_band(model))
    return model.part(("patch", anchor), lambda: _patch(model, anchor, band)) if band else None


def _neighbourhood(model: Model, anchor: int) -> tuple[LocalFrame | None, Ints]:
    """Rows from the anchors on every side of this one, and the frame they lie in."""
    anchors, positions = anchors_of(model), model.training.positions
    assert anchors.positions is not None
    assert positions is not None
    distances = np.linalg.norm(anchors.positions - anchors.positions[anchor], axis=1)
    nearest = [
        anchors.members[index] for index in np.argsort(distances, kind="stable")[:_MOST_ROWS]
    ]
    wanted = min(max(len(positions) // 8, _FEWEST_ROWS), _MOST_ROWS)
    enough = int(np.searchsorted(np.cumsum([len(rows) for rows in nearest]), wanted)) + 1

    def spread_over(count: int, most: int) -> Ints:
        rows = np.concatenate(nearest[: max(count, enough)])
        return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]

    frame = LocalFrame.of(positions[rows := spread_over(9, _MOST_ROWS)])
    if frame and frame.rank == 3:
        frame = LocalFrame.of(positions[rows := spread_over(27, _MOST_ROWS)])
    return frame, spread_over(9, _ROWS_ON_A_CURVE) if frame and frame.rank == 1 else rows


def _patch(model: Model, anchor: int, band: float) -> Patch | None:
    frame, rows = _neighbourhood(model, anchor)
    points, centres = model.training.positions, anchors_of(model).positions
    if frame is None or points is None or centres is None:
        return None
    return Patch(frame, points[rows], model.training.rows(rows), centres[anchor], band)


def _likeliest_band(model: Model) -> float | None:
    """From the highest wavenumber that the sample rate or the spacing allows, halve while the
    responses become likelier. A head three metres from its source varies far slower than a room."""
    anchor = len(anchors_of(model).members) // 2
    frame, rows = _neighbourhood(model, anchor)
    if frame is None or model.training.positions is None:
        return None
    points = np.unique(model.training.positions[rows], axis=0)
    spacing = np.median(np.sort(np.linalg.norm(points[:, None] - points, axis=2), axis=1)[:, 1])
    band = min(1.1 * np.pi * model.training.fs / 343, np.pi / spacing)
    best = _patch(model, anchor, band)
    for _ in range(12):
        lower = _patch(model, anchor, band := band / 2)
        if best is None or lower is None or lower.cost >= best.cost:
            break
        best = lower
    return best.band if best else None
