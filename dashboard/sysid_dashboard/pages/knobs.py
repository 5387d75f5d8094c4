"""Settings and controls that several pages have."""

from collections.abc import Mapping
from typing import Any

import param

from sysid_core.estimators.methods import METHODS
from sysid_core.experiments.settings import (
    Scene,
)
from sysid_dashboard.runtime.settings import FOLDED, labelled

METHOD_CHOICES = {name: row.label for name, row in METHODS.items()}
EIGENVALUES_HELP = """\
Training sorts the ways in which a response can vary into components, strongest first. An \
eigenvalue is one component's energy (right axis). Q(ρ) is the share of all the energy in the \
first d of the D components, with ρ = d / D (left axis).

A component is worth keeping while its eigenvalue is above the threshold η = χ / (γ D²), the noise \
that it lets in: Fozunbal's Eq. (19). γ is the SNR for each dimension. χ / D² is 1 for white, \
unrelated signals, and grows as they become alike. The default rule is Global PCA's own choice \
of d, from the recording."""


def snr_knob(default: float = 10.0, lowest: float = -20, highest: float = 40) -> Any:
    tip = "Power of the clean microphone signal over that of the noise."
    return param.Number(default, label="SNR (dB)", bounds=(lowest, highest), step=1, doc=tip)


def experiment_knob() -> Any:
    choices = {"azimuth": "Azimuth (arc)", "azimuth-elevation": "Azimuth and elevation"}
    tip = "The training set behind the errors and the eigenvalues."
    return param.Selector(
        default="azimuth", label="Experiment", objects=labelled(choices), precedence=FOLDED,
        doc=tip,
    )  # fmt: skip


def methods_knob(table: Mapping[str, Any], shown: list[str]) -> Any:
    return param.ListSelector(
        default=shown, label="Methods shown", precedence=FOLDED,
        objects={row.label: name for name, row in table.items()},
        doc="Each runs on the same recordings.",
    )  # fmt: skip


def trials_knob(default: int, tip: str) -> Any:
    return param.Integer(default, label="Trials", bounds=(1, 200), precedence=FOLDED, doc=tip)


def clipped(clicked: float, low: float, high: float, digits: int = 2) -> float:
    """A click's coordinate as a setting."""
    return round(min(max(clicked, low), high), digits)


def seed_knob() -> Any:
    tip = "The same seed gives the same numbers, here and on the command line."
    return param.Integer(
        Scene.seed, label="Seed", bounds=(0, 2**32 - 1), precedence=FOLDED, doc=tip,
    )  # fmt: skip
