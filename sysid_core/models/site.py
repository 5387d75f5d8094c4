"""The wave field around one anchor, in coordinates along its line, surface or volume."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.linalg.tiles import Tiles
from sysid_core.models.local_frame import LocalFrame
from sysid_core.models.patch import Patch

ERROR_SAMPLES = 24  # enough for a variance in each tile, and few enough to be local
_MOST_POINTS = 125  # of the grid on which a search starts
_NUDGE = 1e-4  # of the grid's step, for derivatives


class Site:
    """h(u) for coordinates u (rank,) in metres, up to `reach` (rank,) from `centre`.

    `grid` (g, rank) covers that box at even steps, at `points` (g, 3), and `cells` (g, cells) is h
    there in tiles. `variances` (cells,) is typical of its error, and `outline` its mean energy.
    `patch` is asked for each time, so that only the model's cache keeps it alive.
    """

    def __init__(
        self,
        patch: Callable[[], Patch],
        frame: LocalFrame,
        anchor: Floats,
        reach: Floats,
        tiles: Tiles,
    ) -> None:
        self._patch, self._tiles, self.frame, self.reach = patch, tiles, frame, reach
        self.centre = frame.coordinates(anchor)
        for self.step in reach.max() / np.array([8, 4, 2]):
            sides = [np.arange(-count, count + 1) for count in np.rint(reach / self.step)]
            if np.prod([len(side) for side in sides]) <= _MOST_POINTS:
                break
        self._shape = tuple(len(side) for side in sides)
        self.grid = self.centre + self.step * np.array(list(itertools.product(*sides)))
        self.points = frame.points(self.grid)
        self.factor = np.zeros((0, tiles.channels * tiles.taps))

    @functools.cached_property
    def cells(self) -> Floats:
        return self._tiles.forward(self._patch().responses(self.points))

    @functools.cached_property
    def variances(self) -> Floats:
        return np.mean(self._tiles.forward(self.errors(self.centre + self.reach / 3)) ** 2, axis=0)

    @functools.cached_property
    def outline(self) -> Floats:
        return np.mean(self.cells**2, axis=0) + self.variances

    @property
    def nbytes(self) -> int:
        return len(self.grid) * self._tiles.time.nbytes

    def peak(self, scores: Floats) -> Floats:
        """Where scores (g,) on the grid are highest, by a parabola along each coordinate."""
        top, stride = int(scores.argmax()), len(scores)
        u = self.grid[top].copy()
        for axis, count in enumerate(self._shape):
            stride //= count
            if 0 < top // stride % count < count - 1:
                before, here, after = scores[[top - stride, top, top + stride]]
                u[axis] += self.step * (after - before) / (2 * (2 * here - before - after) or 1)
        return u

    def position(self, u: Floats) -> Floats:
        return self.frame.points(u[None])[0]

    def responses(self, coordinates: Floats) -> Floats:
        """(m, rank) to (m, D)."""
        return self._patch().responses(self.frame.points(coordinates))

    def at(self, u: Floats) -> Floats:
        """h(u), then its derivative along each coordinate: (1 + rank, D)."""
        nudges = _NUDGE * self.step * np.eye(len(u))
        here = self.responses(np.vstack([u, u + nudges, u - nudges]))
        ahead, behind = np.split(here[1:], 2)
        return np.vstack([here[0], (ahead - behind) / (2 * _NUDGE * self.step)])

    def errors(self, u: Floats) -> Floats:
        """Samples (m, D) of what h(u) may miss of the true response."""
        return self._patch().errors(self.position(u), ERROR_SAMPLES)
