"""The page "Sweeps"."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sysid_core.arrays import within
from sysid_core.experiments import sweep
from sysid_dashboard import figures
from sysid_dashboard.figures.sweeps import AXES
from sysid_dashboard.pages.knobs import METHOD_CHOICES, experiment_knob, seed_knob, snr_knob
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime.feeds import Call, Source, call
from sysid_dashboard.runtime.scheduler import Priority
from sysid_dashboard.runtime.state import State, knob
from sysid_dashboard.widgets.board import View

# For each setting: the range first offered, and the limits that keep a cell's work bounded.
_RANGES = {
    "t60": ((0.15, 0.6), (0.01, 3)),
    "spread": ((0.1, 1), (0.01, 5)),
    "snr": ((-20, 40), (-60, 120)),
    "k": ((1, 37), (1, 50)),
    "width": ((3.5, 8), (1, 60)),
    "length": ((3.5, 8), (1, 60)),
    "height": ((2.5, 5.5), (1, 60)),
    "distance": ((0.3, 1.8), (0.01, 60)),
}


@dataclass(frozen=True)
class SweepState(State):
    x: str = knob("t60", "Across", "The first setting to sweep.", choices=AXES)
    x_from: float = knob(0.15, "Across, from", "Its first value.")
    x_to: float = knob(0.6, "Across, to", "Its last value.")
    y: str = knob("spread", "Up", "The second setting, if any.", choices=AXES | {"none": "None"})
    y_from: float = knob(0.1, "Up, from", "Its first value.")
    y_to: float = knob(1.0, "Up, to", "Its last value.")
    steps: int = knob(4, "Steps", "Values of each setting.", slider=(2, 10, 1))
    method: str = knob("local-pca", "Left map", "Whose error is mapped.", choices=METHOD_CHOICES)
    rival: str = knob(
        "local-pca-printed", "Right map", "Whose error is mapped.", choices=METHOD_CHOICES
    )
    snr: float = snr_knob()
    trials: int = knob(20, "Trials", "In each cell.", limits=(1, 200), folded=True)
    experiment: str = experiment_knob()
    seed: int = seed_knob()

    @property
    def axes(self) -> list[tuple[str, float, float]]:
        both = [(self.x, self.x_from, self.x_to), (self.y, self.y_from, self.y_to)]
        return both[: 1 + (self.y != "none")]

    def changed(self, **changes: Any) -> Self:
        for axis in "xy":
            if (name := changes.get(axis)) in _RANGES and name != getattr(self, axis):
                first, last = map(float, _RANGES[name][0])
                changes = {f"{axis}_from": first, f"{axis}_to": last} | changes
        return super().changed(**changes)

    def check(self) -> None:
        if self.x == self.y:
            raise ValueError("Choose two different settings.")
        for name, *ends in self.axes:
            for end in ends:
                within(end, AXES[name], *_RANGES[name][1])


def _sweep(state: SweepState) -> Call:
    over = tuple(
        (name, tuple(np.linspace(first, last, state.steps).round(0 if name == "k" else 4).tolist()))
        for name, first, last in state.axes
    )
    base = sweep.Cell(state.experiment, snr=state.snr, trials=state.trials, seed=state.seed)
    return call(sweep.sweeps, over, base, (state.method, state.rival))


class SweepsPage(Page):
    title = "Sweeps"
    state_type = SweepState
    sources = {"sweep": Source(_sweep, later=Priority.FINE_MAP)}  # noqa: RUF012
    views = {  # noqa: RUF012
        "left": View(
            "Left map", lambda state, found: figures.sweep_map(found, state.method), ("sweep",)
        ),
        "right": View(
            "Right map", lambda state, found: figures.sweep_map(found, state.rival), ("sweep",)
        ),
    }
