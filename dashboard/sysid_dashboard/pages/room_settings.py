"""The settings of Koren's room, and how they give way to one another."""

import functools
import math
from dataclasses import replace
from typing import Any

import param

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
from sysid_dashboard.figures.location import MATERIALS
from sysid_dashboard.pages.knobs import METHOD_CHOICES, experiment_knob, seed_knob, snr_knob
from sysid_dashboard.runtime.settings import FOLDED, Settings, labelled

MOST_IMAGES = 250_000  # in one response: 4096 taps in the smallest room that the sliders reach
_EXAMPLE_TRIAL = 2**20  # signals of its own, apart from every trial's
_SIDES = {"width": "mic_x", "length": "mic_y", "height": "mic_z"}
_MATERIALS = {"sabine": "Even, from T60", **MATERIALS}
_scene = functools.lru_cache(128)(Scene)  # a move asks nine times, and each checks the geometry


def _side(default: float, label: str, start: float, end: float) -> Any:
    tip = f"The room's {label.lower()}. The microphone keeps its fractional place."
    return param.Number(
        default, label=f"{label} (m)", bounds=(1, 60), softbounds=(start, end), step=0.1, doc=tip,
    )  # fmt: skip


def _mic(default: float, axis: str) -> Any:
    tip = "From the corner. In the very centre of a square room, mirrored angles sound the same."
    return param.Number(
        default, label=f"Microphone {axis} (m)", precedence=FOLDED, doc=tip,
    )  # fmt: skip


class RoomSettings(Settings):
    width = _side(Scene.room.size[0], "Width", 2.5, 12)
    length = _side(Scene.room.size[1], "Length", 2.5, 12)
    height = _side(Scene.room.size[2], "Height", 2.2, 6)
    t60 = param.Number(
        Scene.room.t60, label="T60 (s)", softbounds=(0.06, 1), step=0.01,
        doc="Sabine's reverberation time, which sets the absorption.",
    )  # fmt: skip
    snr = snr_knob()
    k = param.Integer(
        Experiment.k, label="Components k", bounds=(1, MOST_COMPONENTS), step=1,
        doc="Directions that a local model keeps.",
    )  # fmt: skip
    spread = param.Number(
        Scene.spread, label="Perturbation spread (°)", bounds=(0.05, 2), step=0.05,
        doc="Standard deviation of the source's small movements.",
    )  # fmt: skip
    azimuth = param.Number(
        40.2, label="Source azimuth (°)", bounds=(0, 90), step=0.1, precedence=FOLDED,
        doc="Or click the floor plan or the map.",
    )  # fmt: skip
    elevation = param.Number(
        16.6, label="Source elevation (°)", bounds=(0, 45), step=0.1, precedence=FOLDED,
        doc="Cards trained on the arc keep the source at 0°.",
    )  # fmt: skip
    experiment = experiment_knob()
    paper_map = param.Boolean(
        False, label="Map on the paper's grid", precedence=FOLDED,
        doc="0–45° both ways, as in the second experiment.",
    )  # fmt: skip
    methods = param.ListSelector(
        default=list(DEFAULT_METHODS), label="Methods shown", objects=labelled(LABELS),
        precedence=FOLDED, doc="The local methods get 50 more recordings than the rest.",
    )  # fmt: skip
    statistic = param.Selector(
        default="mean", label="Average", objects=labelled({"mean": "Mean", "median": "Median"}),
        precedence=FOLDED,
        doc="The mean with its 95% interval, or the median with its quartiles.",
    )  # fmt: skip
    inspected = param.Selector(
        default="local-pca", label="Response shown", objects=labelled(METHOD_CHOICES),
        precedence=FOLDED, doc="Whose estimate is drawn over the true response.",
    )  # fmt: skip
    mic_x = _mic(Scene.mic[0], "x")
    mic_y = _mic(Scene.mic[1], "y")
    mic_z = _mic(Scene.mic[2], "z")
    distance = param.Number(
        Scene.distance, label="Source distance (m)", precedence=FOLDED,
        doc="From the microphone.",
    )  # fmt: skip
    taps = param.Integer(
        Scene.taps, label="Taps", bounds=(16, 4096), precedence=FOLDED,
        doc="Length D of a response, at 16 kHz.",
    )  # fmt: skip
    samples = param.Integer(
        Experiment.samples, label="Signal length (samples)", bounds=(64, 100_000),
        precedence=FOLDED, doc="Length N of the white source signal.",
    )  # fmt: skip
    trials = param.Integer(
        Experiment.trials, label="Trials", bounds=(1, 1000), precedence=FOLDED,
        doc="Random sources behind each curve.",
    )  # fmt: skip
    seed = seed_knob()
    simulator = param.Selector(
        default=Scene.simulator, label="Simulator",
        objects=labelled({name: name for name in SIMULATORS}), precedence=FOLDED,
        doc="pyroomacoustics is slower, but has materials and air.",
    )  # fmt: skip
    material = param.Selector(
        default="sabine", label="Walls", objects=labelled(_MATERIALS), precedence=FOLDED,
        doc="A material replaces T60. It needs pyroomacoustics.",
    )  # fmt: skip
    air_absorption = param.Boolean(
        False, label="Air absorption", precedence=FOLDED, doc="Needs pyroomacoustics.",
    )  # fmt: skip
    high_pass = param.Boolean(
        Scene.high_pass, label="High-pass", precedence=FOLDED,
        doc="Allen and Berkley's, at 100 Hz.",
    )  # fmt: skip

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
        return _scene(
            room, self.mic, self.distance, self.spread,
            taps=self.taps, high_pass=self.high_pass, simulator=self.simulator, seed=self.seed,
        )  # fmt: skip

    def trial_settings(self) -> Experiment:
        grid, methods = GRIDS[self.experiment], tuple(self.methods)
        return Experiment(self.scene(), grid, methods, self.k, self.samples, self.trials)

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
        if self.azimuth > (widest := self.map_grid.span[0]):
            raise ValueError(f"The map of this training set ends at an azimuth of {widest:g}°.")
        if self.simulator == "built-in" and (self.air_absorption or self.material != "sabine"):
            raise ValueError(
                "Wall materials and air absorption need the pyroomacoustics simulator."
            )

    def following(self, changes: dict[str, Any]) -> dict[str, Any]:
        further: dict[str, Any] = {
            mic: keeping_place(getattr(self, mic), getattr(self, side), changes[side])
            for side, mic in _SIDES.items()
            if side in changes and changes[side] != getattr(self, side)
        }
        if changes.get("simulator") == "built-in":
            further |= {"material": "sabine", "air_absorption": False}
        return further

    def giving_way(self) -> dict[str, Any]:
        shell = Room(self.size, absorption=1)
        shell.points_inside(self.mic, "The microphone")
        most = {
            "distance": farthest_source(shell, self.mic, self.spread)[0],
            "azimuth": float(self.map_grid.span[0]),
        }
        eased = {name: limit for name, limit in most.items() if getattr(self, name) > limit}
        if self.t60 < shell.shortest_t60:
            eased["t60"] = math.ceil(shell.shortest_t60 * 100) / 100
        return eased

    def unused(self) -> list[str]:
        return [] if self.material == "sabine" else ["t60"]
