"""The settings of Koren's room, and how they give way to one another."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from sysid_core.acoustics.layouts import ARC, SPHERE, WIDE_SPHERE, Grid
from sysid_core.acoustics.room import Room
from sysid_core.acoustics.simulator import SIMULATORS, most_taps
from sysid_core.experiments.koren import Target
from sysid_core.experiments.results import LABELS
from sysid_core.experiments.settings import (
    DEFAULT_METHODS,
    GRIDS,
    MOST_COMPONENTS,
    Experiment,
    Scene,
    farthest_source,
    keeping_place,
)
from sysid_dashboard.pages.knobs import METHOD_CHOICES, experiment_knob, seed_knob, snr_knob
from sysid_dashboard.runtime.state import UNLIMITED, State, knob

MOST_IMAGES = 250_000  # in one response: 4096 taps in the smallest room that the sliders reach
_EXAMPLE_TRIAL = 2**20  # signals of its own, apart from every trial's
_SIDES = {"width": "mic_x", "length": "mic_y", "height": "mic_z"}
_MATERIALS = {
    "sabine": "Even, from T60",
    "brickwork": "Brickwork",
    "plasterboard": "Plasterboard",
    "wooden_lining": "Wooden lining",
    "curtains_cotton_0.5": "Cotton curtains",
    "carpet_cotton": "Carpet",
}


def _side(default: float, label: str, start: float, end: float) -> Any:
    tip = f"The room's {label.lower()}. The microphone keeps its fractional place."
    return knob(default, label, tip, unit="m", slider=(start, end, 0.1), limits=(1, 60))


def _mic(default: float, axis: str) -> Any:
    tip = "From the corner. In the very centre of a square room, mirrored angles sound the same."
    return knob(default, f"Microphone {axis}", tip, unit="m", folded=True)


@dataclass(frozen=True)
class RoomState(State):
    width: float = _side(Scene.room.size[0], "Width", 2.5, 12)
    length: float = _side(Scene.room.size[1], "Length", 2.5, 12)
    height: float = _side(Scene.room.size[2], "Height", 2.2, 6)
    t60: float = knob(
        Scene.room.t60, "T60", "Sabine's reverberation time, which sets the absorption.",
        unit="s", slider=(0.06, 1, 0.01), limits=UNLIMITED,
    )  # fmt: skip
    snr: float = snr_knob()
    k: int = knob(
        Experiment.k, "Components k", "Directions that a local model keeps.",
        slider=(1, MOST_COMPONENTS, 1),
    )  # fmt: skip
    spread: float = knob(
        Scene.spread, "Perturbation spread", "Standard deviation of the source's small movements.",
        unit="°", slider=(0.05, 2, 0.05),
    )  # fmt: skip
    azimuth: float = knob(
        40.2, "Source azimuth", "Or click the floor plan or the map.",
        unit="°", slider=(0, 90, 0.1), folded=True,
    )  # fmt: skip
    elevation: float = knob(
        16.6, "Source elevation", "Cards trained on the arc keep the source at 0°.",
        unit="°", slider=(0, 45, 0.1), folded=True,
    )  # fmt: skip
    experiment: str = experiment_knob()
    paper_map: bool = knob(
        False,
        "Map on the paper's grid",
        "0–45° both ways, as in the second experiment.",
        folded=True,
    )
    methods: tuple[str, ...] = knob(
        DEFAULT_METHODS, "Methods shown", "The local methods get 50 more recordings than the rest.",
        choices=LABELS, folded=True,
    )  # fmt: skip
    statistic: str = knob(
        "mean", "Average", "The mean with its 95% interval, or the median with its quartiles.",
        choices={"mean": "Mean", "median": "Median"}, folded=True,
    )  # fmt: skip
    inspected: str = knob(
        "local-pca", "Response shown", "Whose estimate is drawn over the true response.",
        choices=METHOD_CHOICES, folded=True,
    )  # fmt: skip
    mic_x: float = _mic(Scene.mic[0], "x")
    mic_y: float = _mic(Scene.mic[1], "y")
    mic_z: float = _mic(Scene.mic[2], "z")
    distance: float = knob(
        Scene.distance, "Source distance", "From the microphone.", unit="m", folded=True
    )
    taps: int = knob(
        Scene.taps, "Taps", "Length D of a response, at 16 kHz.", limits=(16, 4096), folded=True
    )
    samples: int = knob(
        Experiment.samples, "Signal length", "Length N of the white source signal.",
        unit="samples", limits=(64, 100_000), folded=True,
    )  # fmt: skip
    trials: int = knob(
        Experiment.trials,
        "Trials",
        "Random sources behind each curve.",
        limits=(1, 1000),
        folded=True,
    )
    seed: int = seed_knob()
    simulator: str = knob(
        Scene.simulator, "Simulator", "pyroomacoustics is slower, but has materials and air.",
        choices={name: name for name in SIMULATORS}, folded=True,
    )  # fmt: skip
    material: str = knob(
        "sabine", "Walls", "A material replaces T60. It needs pyroomacoustics.",
        choices=_MATERIALS, folded=True,
    )  # fmt: skip
    air_absorption: bool = knob(False, "Air absorption", "Needs pyroomacoustics.", folded=True)
    high_pass: bool = knob(
        Scene.high_pass, "High-pass", "Allen and Berkley's, at 100 Hz.", folded=True
    )

    @property
    def size(self) -> tuple[float, float, float]:
        return self.width, self.length, self.height

    @property
    def mic(self) -> tuple[float, float, float]:
        return self.mic_x, self.mic_y, self.mic_z

    def scene(self) -> Scene:
        room = Room(self.size, t60=self.t60, air_absorption=self.air_absorption)
        if self.material != "sabine":
            room = replace(room, t60=None, material=self.material)
        return Scene(
            room, self.mic, self.distance, self.spread,
            taps=self.taps, high_pass=self.high_pass, simulator=self.simulator, seed=self.seed,
        )  # fmt: skip

    def trial_settings(self) -> Experiment:
        grid = GRIDS[self.experiment]
        return Experiment(self.scene(), grid, self.methods, self.k, self.samples, self.trials)

    @property
    def map_grid(self) -> Grid:
        return SPHERE if self.paper_map or GRIDS[self.experiment] != ARC else WIDE_SPHERE

    def target(self, grid: Grid) -> Target:
        """The chosen source, at elevation 0° on the arc."""
        angles = self.azimuth, min(self.elevation, grid.span[1])
        return Target(self.scene(), grid, angles, self.samples, _EXAMPLE_TRIAL)

    def check(self) -> None:
        scene = self.trial_settings().scene
        if self.taps > (most := most_taps(scene.room, scene.fs, MOST_IMAGES)):
            raise ValueError(
                f"{self.taps} taps in a {scene.room} room is past the dashboard's limit of "
                f"{MOST_IMAGES:,} image sources. The nearest value that works is {most} taps."
            )
        if self.simulator == "built-in" and (self.air_absorption or self.material != "sabine"):
            raise ValueError(
                "Wall materials and air absorption need the pyroomacoustics simulator."
            )

    def changed(self, **changes: Any) -> Self:
        for side, mic in _SIDES.items():
            if side in changes and mic not in changes and changes[side] != getattr(self, side):
                changes[mic] = keeping_place(getattr(self, mic), getattr(self, side), changes[side])
        if changes.get("simulator") == "built-in":
            changes = {"material": "sabine", "air_absorption": False} | changes
        state = replace(self, **changes)
        return replace(state, azimuth=min(state.azimuth, state.map_grid.span[0]))

    def eased(self) -> Self:
        shell = Room(self.size, absorption=1)
        shortest = math.ceil(shell.shortest_t60 * 100) / 100
        farthest = farthest_source(shell, self.mic, self.spread)[0]
        return replace(
            self,
            t60=self.t60 if self.t60 >= shell.shortest_t60 else shortest,
            distance=min(self.distance, farthest),
        )
