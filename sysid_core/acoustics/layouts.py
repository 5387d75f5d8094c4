"""Where sources stand: grids of directions around the microphone, in degrees."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import Floats


def to_cartesian(angles: ArrayLike, distance: ArrayLike, origin: ArrayLike = (0, 0, 0)) -> Floats:
    """(..., 2) azimuth and elevation in degrees, and metres from `origin`, to (..., 3) metres."""
    azimuth, elevation = np.moveaxis(np.radians(angles), -1, 0)
    flat = np.cos(elevation)
    direction = np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)], -1)
    return np.asarray(origin) + np.asarray(distance)[..., None] * direction


def to_angles(points: ArrayLike, origin: ArrayLike = (0, 0, 0)) -> Floats:
    """(..., 3) metres to (..., 2) azimuth and elevation in degrees about `origin`."""
    x, y, z = np.moveaxis(np.subtract(points, origin), -1, 0)
    return np.degrees(np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], -1))


@dataclass(frozen=True)
class Grid:
    """Cluster centres in the middle of equal cells, from 0° to `span` (azimuth, elevation)."""

    name: str
    span: tuple[float, float]
    cells: tuple[int, int]

    @property
    def step(self) -> Floats:
        return np.divide(self.span, self.cells)

    @property
    def free(self) -> Floats:
        """1 for each angle that varies, 0 for one that is fixed."""
        return np.sign(self.step)

    @functools.cached_property
    def centres(self) -> Floats:
        """(clusters, 2) degrees; azimuth runs fastest."""
        elevation, azimuth = np.indices(self.cells[::-1]).reshape(2, -1)
        return (np.column_stack([azimuth, elevation]) + 0.5) * self.step

    def __str__(self) -> str:
        return f"{self.name} of {self.cells[0] * self.cells[1]} clusters"


ARC = Grid("arc", (90.0, 0.0), (45, 1))
SPHERE = Grid("paper's sphere", (45.0, 45.0), (45, 45))
WIDE_SPHERE = Grid("wide sphere", (90.0, 45.0), (45, 45))
