"""Frozen, hashable settings of Koren's experiments. Making one checks it."""

import math
from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.layouts import ARC, SPHERE, Grid, to_cartesian
from sysid_core.acoustics.room import Room, format_point
from sysid_core.acoustics.simulator import SIMULATORS, checked_geometry, simulate
from sysid_core.arrays import Floats, one_of, whole_number, within
from sysid_core.estimators.methods import METHODS

GRIDS = {"azimuth": ARC, "azimuth-elevation": SPHERE}
HINDSIGHT = "global-pca-hindsight"
PAPER_METHODS = ("ls", "global-pca", "local-pca", "local-pca-printed")
DEFAULT_METHODS = (*PAPER_METHODS, "auto")
SNRS = (-20.0, -10.0, 0.0, 10.0, 20.0, 30.0, 40.0)
MOST_COMPONENTS = 50
PERTURBATIONS = 50  # the paper's L and L′
REACH = 6  # standard deviations; perturbations are clipped there, so that none leaves the room


@dataclass(frozen=True)
class Scene:
    """A room, a microphone and sources `distance` metres from it, perturbed by `spread` degrees."""

    room: Room = Room((4.0, 4.0, 3.5), t60=0.2)  # noqa: RUF009
    mic: tuple[float, float, float] = (2.1, 1.9, 1.6)
    distance: float = 1.5
    spread: float = 0.2
    fs: int = 16_000
    taps: int = 1024
    high_pass: bool = True
    simulator: str = "built-in"
    seed: int = 0

    def __post_init__(self) -> None:
        self.room.points_inside(self.mic, "The microphone")
        object.__setattr__(self, "mic", tuple(map(float, self.mic)))
        one_of(self.simulator, "simulator", SIMULATORS)
        within(self.spread, "The perturbation spread (°)", 0.001, 5)
        whole_number(self.seed, "seed", 0, 2**32 - 1)
        within(self.distance, "The source distance (m)", 0.002, 1000)
        limit, wall, direction = farthest_source(self.room, self.mic, self.spread)
        if self.distance > limit:
            needed = int(self.distance * self.fs / self.room.c) + 1
            late = f" Its sound would also need {needed} taps to arrive." * (needed > self.taps)
            raise ValueError(
                f"At {self.distance:g} m from the microphone, the perturbed source at "
                f"{format_point(self.mic + self.distance * direction)} is past the wall {wall}."
                f"{late} The nearest distance that works is {limit:g} m."
            )
        checked_geometry(self.room, self.mic, self.points(np.zeros(2)), self.fs, self.taps)

    def points(self, angles: Floats) -> Floats:
        """(..., 2) degrees to (..., 3) metres."""
        return to_cartesian(angles, self.distance, self.mic)

    def responses(self, points: Floats, taps: int | None = None) -> Floats:
        return simulate(
            self.room, self.mic, points, self.fs, taps or self.taps, self.high_pass, self.simulator
        )


def keeping_place(coordinate: float, side: float, new_side: float) -> float:
    """The coordinate, to 0.1 mm, at the same fraction of a side that has changed its length."""
    return round(coordinate * new_side / side, 4)


def farthest_source(
    room: Room, mic: tuple[float, float, float], spread: float
) -> tuple[float, str, Floats]:
    """The longest distance, to the millimetre, that keeps the sources of every grid inside;
    the wall that sets it; and the direction (3,) that meets that wall."""
    margin = REACH * spread
    extremes = [(0, 0), (90, 0), (0, 45 + margin), (90 + margin, 0), (-margin, 0), (0, -margin)]
    directions = to_cartesian(extremes, 1.0)
    walls = [*room.size, 0.0, 0.0, 0.0]
    limits = [(walls[i] - mic[i % 3]) / directions[i, i % 3] for i in range(6)]
    first = int(np.argmin(limits))
    wall = f"{'xyz'[first % 3]} = {walls[first]:g} m"
    return math.floor(limits[first] * 1000 - 0.5) / 1000, wall, directions[first]


@dataclass(frozen=True)
class Experiment:
    """`trials` random sources on a `grid`, each heard through `samples` of white noise."""

    scene: Scene = Scene()
    grid: Grid = ARC
    methods: tuple[str, ...] = DEFAULT_METHODS
    k: int = 25
    samples: int = 5000
    trials: int = 50
    snrs: tuple[float, ...] = SNRS

    def __post_init__(self) -> None:
        object.__setattr__(self, "methods", tuple(dict.fromkeys(self.methods)))
        object.__setattr__(self, "snrs", tuple(map(float, self.snrs)))
        if not self.methods or not self.snrs:
            raise ValueError("An experiment needs at least one method and one SNR.")
        for method in self.methods:
            one_of(method, "method", [*METHODS, HINDSIGHT])
        for snr in self.snrs:
            within(snr, "SNR (dB)", -60, 120)
        whole_number(self.k, "k", 1, MOST_COMPONENTS)
        whole_number(self.samples, "The signal length (samples)", 64, 1_000_000)
        whole_number(self.trials, "trials", 1, 100_000)
