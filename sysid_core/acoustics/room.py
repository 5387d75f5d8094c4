"""A shoebox room and what can be said about it without simulating."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import Floats, finite_floats, within

LONGEST_T60 = 30.0  # seconds; anything longer was almost surely meant in milliseconds


@dataclass(frozen=True)
class Room:
    """A shoebox with one corner at the origin.

    `size` is (width, length, height) in metres and `c` the speed of sound in m/s. Give the walls
    by exactly one of `t60` (seconds, through Sabine's formula), `absorption` (the share of energy
    a wall absorbs) or `material` (a name from pyroomacoustics' table). Materials and
    `air_absorption` depend on frequency and need the pyroomacoustics simulator.

    >>> import sysid_core as sysid
    >>> room = sysid.Room(size=(4, 4, 3.5), t60=0.2)
    >>> round(room.wall_absorption, 2), round(room.shortest_t60, 3)
    (0.51, 0.103)
    """

    size: tuple[float, float, float]
    t60: float | None = None
    absorption: float | None = None
    c: float = 343.0
    material: str | None = None
    air_absorption: bool = False

    def __post_init__(self) -> None:
        sides = finite_floats(self.size, "size")
        if sides.shape != (3,) or sides.min() <= 0:
            raise ValueError(f"size = {self.size} must be three positive lengths in metres.")
        object.__setattr__(self, "size", tuple(sides.tolist()))
        within(self.c, "The speed of sound c (m/s)", 100, 6000)
        if sum(wall is not None for wall in (self.t60, self.absorption, self.material)) != 1:
            raise ValueError("Give exactly one of t60, absorption and material.")
        if self.absorption is not None:
            within(self.absorption, "absorption", 0, 1)
        if self.t60 is not None:
            self._check_t60(self.t60)

    def _check_t60(self, t60: float) -> None:
        if t60 > LONGEST_T60:
            raise ValueError(
                f"T60 = {t60:g} s is past the limit of {LONGEST_T60:g} s. T60 is in seconds: "
                f"for {t60:g} milliseconds, give {t60 / 1000:g}."
            )
        if not t60 >= self.shortest_t60:
            raise ValueError(
                f"T60 = {t60:g} s is impossible in a {self} room: even walls that absorb "
                f"everything give a shortest T60 of {self.shortest_t60:.3f} s. The nearest value "
                f"that works is {math.ceil(self.shortest_t60 * 1000) / 1000:g} s."
            )

    def __str__(self) -> str:
        return " × ".join(f"{side:g}" for side in self.size) + " m"

    @property
    def volume(self) -> float:
        return math.prod(self.size)

    @property
    def shortest_t60(self) -> float:
        """Sabine's T60 = 24 ln(10) V / (c S α) at α = 1, in seconds."""
        width, length, height = self.size
        surface = 2 * (width * length + width * height + length * height)
        return 24 * math.log(10) * self.volume / (self.c * surface)

    @property
    def wall_absorption(self) -> float:
        """The share α of energy that each wall absorbs."""
        if self.t60 is not None:
            return self.shortest_t60 / self.t60
        if self.absorption is None:
            raise ValueError(f"The absorption of {self.material!r} depends on frequency.")
        return self.absorption

    def points_inside(self, points: ArrayLike, name: str) -> Floats:
        """Return `points` as (n, 3) metres, or name the first that is not inside, and its wall."""
        inside = np.atleast_2d(finite_floats(points, name))
        if inside.ndim != 2 or inside.shape[1] != 3 or not len(inside):
            raise ValueError(f"{name} must be (x, y, z) in metres, not shape {inside.shape}.")
        outside = (inside <= 0) | (inside >= self.size)
        if outside.any():
            row, axis = np.argwhere(outside)[0]
            wall = 0.0 if inside[row, axis] <= 0 else self.size[axis]
            nearest = np.clip(inside[row], 0.001, np.subtract(self.size, 0.001))
            raise ValueError(
                f"{name}{f' {row}' if len(inside) > 1 else ''} at {format_point(inside[row])} is "
                f"on or past the wall {'xyz'[axis]} = {wall:g} m of the {self} room. "
                f"The nearest point inside is {format_point(nearest)}."
            )
        return inside


def format_point(point: Floats) -> str:
    return "(" + ", ".join(f"{value:.4g}" for value in point) + ") m"


def format_place(point: Floats, uncertainty: float | None) -> str:
    """A position and its uncertainty, both given in metres."""
    doubt = "" if uncertainty is None else f" ± {float(f'{1000 * uncertainty:.2g}'):g} mm"
    return format_point(point.round(4)) + doubt


def degrees_warmer(faster: float) -> float:
    """The °C above 20 at which sound is `faster` times as fast: c grows as the root of kelvins."""
    return 293.15 * (faster**2 - 1)


def speed_of_sound(celsius: float) -> float:
    """c = 343 √(T / 293.15 K) in m/s, for an ideal gas that gives 343 m/s at 20 °C."""
    return 343.0 * math.sqrt((273.15 + celsius) / 293.15)
