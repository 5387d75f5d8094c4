"""The page "Sweeps"."""

from typing import Any

import numpy as np
import param

from sysid_core.arrays import within
from sysid_core.experiments import sweep
from sysid_dashboard import figures
from sysid_dashboard.figures.sweeps import AXES
from sysid_dashboard.pages.knobs import METHOD_CHOICES, experiment_knob, seed_knob, snr_knob
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime.feeds import Computation, Job, job
from sysid_dashboard.runtime.scheduler import Priority
from sysid_dashboard.runtime.settings import FOLDED, Settings, labelled
from sysid_dashboard.widgets.board import View
from sysid_dashboard.widgets.opening import Try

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
_HELP = (
    "Each cell is a whole experiment: train, record, identify, and average the error (MSE). "
    "Lower is better, and 10 dB is tenfold. Both cards share one scale."
)


class SweepSettings(Settings):
    x = param.Selector(
        default="t60", label="Across", objects=labelled(AXES), doc="The first setting to sweep.",
    )  # fmt: skip
    x_from = param.Number(0.15, label="Across, from", doc="Its first value.")
    x_to = param.Number(0.6, label="Across, to", doc="Its last value.")
    y = param.Selector(
        default="spread", label="Up", objects=labelled(AXES | {"none": "None"}),
        doc="The second setting, if any.",
    )  # fmt: skip
    y_from = param.Number(0.1, label="Up, from", doc="Its first value.")
    y_to = param.Number(1.0, label="Up, to", doc="Its last value.")
    steps = param.Integer(
        4, label="Steps", bounds=(2, 10), step=1, doc="Values of each setting.",
    )  # fmt: skip
    method = param.Selector(
        default="local-pca", label="Left map", objects=labelled(METHOD_CHOICES),
        doc="Whose error is mapped.",
    )  # fmt: skip
    rival = param.Selector(
        default="local-pca-printed", label="Right map", objects=labelled(METHOD_CHOICES),
        doc="Whose error is mapped.",
    )  # fmt: skip
    snr = snr_knob()
    trials = param.Integer(
        20, label="Trials", bounds=(1, 200), precedence=FOLDED, doc="In each cell.",
    )  # fmt: skip
    experiment = experiment_knob()
    seed = seed_knob()

    @property
    def axes(self) -> list[tuple[str, float, float]]:
        both = [(self.x, self.x_from, self.x_to), (self.y, self.y_from, self.y_to)]
        return both[: 1 + (self.y != "none")]

    def following(self, changes: dict[str, Any]) -> dict[str, Any]:
        further = {}
        for axis in "xy":
            if (name := changes.get(axis)) in _RANGES and name != getattr(self, axis):
                further[f"{axis}_from"], further[f"{axis}_to"] = map(float, _RANGES[name][0])
        return further

    def check(self) -> None:
        if self.x == self.y:
            raise ValueError("Choose two different settings.")
        for name, *ends in self.axes:
            for end in ends:
                within(end, AXES[name], *_RANGES[name][1])


def _sweep(state: SweepSettings) -> Job:
    over = tuple(
        (name, tuple(np.linspace(first, last, state.steps).round(0 if name == "k" else 4).tolist()))
        for name, first, last in state.axes
    )
    base = sweep.Cell(state.experiment, snr=state.snr, trials=state.trials, seed=state.seed)
    return job(sweep.sweeps, over, base, (state.method, state.rival))


class SweepsPage(Page):
    title = "Sweeps"
    question = "In which rooms, and with which settings, does each method do well?"
    tries = (
        Try(
            "How many components?",
            "In heavy noise few components are best, and in a clean recording many.",
            {"x": "k", "x_to": 13, "y": "snr", "rival": "global-pca"},
        ),
        Try(
            "Does the echo matter?",
            "Least squares does not mind a longer T60, and local PCA stays well below it.",
            {"y": "none", "rival": "ls"},
        ),
    )
    settings_type = SweepSettings
    computations = {"sweep": Computation(_sweep, later=Priority.FINE_MAP)}  # noqa: RUF012
    views = {  # noqa: RUF012
        "left": View(
            "Left map",
            lambda state, found: figures.sweep_map(found, state.method),
            ("sweep",),
            help=_HELP,
        ),
        "right": View(
            "Right map",
            lambda state, found: figures.sweep_map(found, state.rival),
            ("sweep",),
            help=_HELP,
        ),
    }
