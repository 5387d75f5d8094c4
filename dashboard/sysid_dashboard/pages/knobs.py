"""Settings and controls that several pages have."""

from typing import Any

import param

from sysid_core.estimators.methods import METHODS
from sysid_core.experiments.settings import (
    Scene,
)
from sysid_dashboard.runtime.settings import FOLDED, labelled

METHOD_CHOICES = {name: row.label for name, row in METHODS.items()}
BUTTON: dict[str, Any] = {
    "variant": "outlined",
    "size": "small",
    "sizing_mode": "stretch_width",
    "margin": (2, 10),
    "sx": {"textTransform": "none"},
}


def snr_knob(default: float = 10.0, lowest: float = -20) -> Any:
    tip = "Power of the clean microphone signal over that of the noise."
    return param.Number(default, label="SNR (dB)", bounds=(lowest, 40), step=1, doc=tip)


def experiment_knob() -> Any:
    choices = {"azimuth": "Azimuth (arc)", "azimuth-elevation": "Azimuth and elevation"}
    tip = "The training set behind the errors and the eigenvalues."
    return param.Selector(
        default="azimuth", label="Experiment", objects=labelled(choices), precedence=FOLDED,
        doc=tip,
    )  # fmt: skip


def seed_knob() -> Any:
    tip = "The same seed gives the same numbers, here and on the command line."
    return param.Integer(
        Scene.seed, label="Seed", bounds=(0, 2**32 - 1), precedence=FOLDED, doc=tip,
    )  # fmt: skip
