"""Settings that several pages have."""

from typing import Any

from sysid_core.estimators.methods import METHODS
from sysid_core.experiments.settings import (
    Scene,
)
from sysid_dashboard.runtime.state import knob

METHOD_CHOICES = {name: row.label for name, row in METHODS.items()}


def snr_knob(default: float = 10.0, lowest: float = -20) -> Any:
    tip = "Power of the clean microphone signal over that of the noise."
    return knob(default, "SNR", tip, unit="dB", slider=(lowest, 40, 1))


def experiment_knob() -> Any:
    choices = {"azimuth": "Azimuth (arc)", "azimuth-elevation": "Azimuth and elevation"}
    tip = "The training set behind the errors and the eigenvalues."
    return knob("azimuth", "Experiment", tip, choices=choices, folded=True)


def seed_knob() -> Any:
    tip = "The same seed gives the same numbers, here and on the command line."
    return knob(Scene.seed, "Seed", tip, limits=(0, 2**32 - 1), folded=True)
