"""The shape that a few training positions form."""

import itertools
from dataclasses import dataclass

import numpy as np

from sysid_core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class LocalFrame:
    """Coordinates on the line, surface or volume that some positions lie in.

    They are the leading principal axes, along which the positions reach `extents` (rank,) from
    their centre. A polynomial gives the remaining ones.
    """

    centre: Floats
    axes: Floats
    extents: Floats
    exponents: Ints
    bends: Floats

    @classmethod
    def of(cls, points: Floats) -> LocalFrame:
        """The points (n, 3) must not all be the same."""
        centre = points.mean(axis=0)
        axes = np.linalg.eigh((points - centre).T @ (points - centre))[1].T[::-1]
        local = (points - centre) @ axes.T
        extents = np.abs(local).max(axis=0)
        for rank, degree in ((1, 4), (2, 3), (3, 0)):
            powers = itertools.product(range(degree + 1), repeat=rank)
            exponents = np.array([power for power in powers if sum(power) <= degree])
            if len(exponents) > len(points) - 2:  # too few points to show a bend
                exponents = exponents[:1]
            terms = np.prod((local[:, None, :rank] / extents[:rank]) ** exponents, axis=2)
            bends = np.linalg.lstsq(terms, local[:, rank:])[0]
            if np.abs(local[:, rank:] - terms @ bends).max(initial=0) < 1e-3 * extents[0]:
                break
        return cls(centre, axes, extents[:rank], exponents, bends)

    @property
    def rank(self) -> int:
        return self.exponents.shape[1]

    def coordinates(self, points: Floats) -> Floats:
        return (points - self.centre) @ self.axes[: self.rank].T

    def points(self, coordinates: Floats) -> Floats:
        """(m, rank) to (m, 3)."""
        terms = np.prod((coordinates[:, None] / self.extents) ** self.exponents, axis=2)
        return self.centre + np.hstack([coordinates, terms @ self.bends]) @ self.axes


def spread_about(place: Floats | None, points: Floats, weights: Floats | None = None) -> float:
    """The root mean square distance in metres of points (n, 3) from a place."""
    return float(np.sqrt(np.average(np.sum((points - place) ** 2, axis=1), weights=weights)))
