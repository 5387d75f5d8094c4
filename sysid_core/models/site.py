"""The wave field around one anchor, in coordinates along its line, surface or volume."""

import itertools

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
    """

    def __init__(
        self, patch: Patch, frame: LocalFrame, anchor: Floats, reach: Floats, tiles: Tiles
    ) -> None:
        self._patch, self.frame, self.reach = patch, frame, reach
        self.centre = frame.coordinates(anchor)
        for self.step in reach.max() / np.array([8, 4, 2]):
            sides = [np.arange(-count, count + 1) for count in np.rint(reach / self.step)]
            if np.prod([len(side) for side in sides]) <= _MOST_POINTS:
                break
        self._shape = tuple(len(side) for side in sides)
        self.grid = self.centre + self.step * np.array(list(itertools.product(*sides)))
        self.points = frame.points(self.grid)
        self.cells = tiles.forward(patch.responses(self.points))
        self.variances = np.mean(tiles.forward(self.errors(self.centre + reach / 3)) ** 2, axis=0)
        self.squares = self.cells**2
        self.outline = self.squares.mean(axis=0) + self.variances
        self.factor = np.zeros((0, tiles.channels * tiles.taps))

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

    def at(self, u: Floats) -> Floats:
        """h(u), then its derivative along each coordinate: (1 + rank, D)."""
        nudges = _NUDGE * self.step * np.eye(len(u))
        here = self._patch.responses(self.frame.points(np.vstack([u, u + nudges, u - nudges])))
        ahead, behind = np.split(here[1:], 2)
        return np.vstack([here[0], (ahead - behind) / (2 * _NUDGE * self.step)])

    def errors(self, u: Floats) -> Floats:
        """Samples (m, D) of what h(u) may miss of the true response."""
        return self._patch.errors(self.position(u), ERROR_SAMPLES)
