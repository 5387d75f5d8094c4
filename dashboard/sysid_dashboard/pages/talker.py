"""The page "Unknown talker"."""

from typing import Any

import param

from sysid_core.estimators.relative.methods import RELATIVE_METHODS
from sysid_core.experiments import talker
from sysid_core.experiments.talker import NOISE_SOURCE, REGION, TALKER_SNRS, Array, Talk
from sysid_dashboard import figures
from sysid_dashboard.pages.knobs import clipped, methods_knob, seed_knob, snr_knob, trials_knob
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime.feeds import Computation, job
from sysid_dashboard.runtime.scheduler import Priority
from sysid_dashboard.runtime.settings import FOLDED, Settings
from sysid_dashboard.widgets.board import View
from sysid_dashboard.widgets.opening import Try

_FLOOR = 0.1, 3.9  # metres: the noise source keeps clear of the square room's walls


def _angle_knob(axis: int, label: str, most: float) -> Any:
    return param.Number(
        Talk.angles[axis], label=label, bounds=(0, most), step=0.1,
        doc=f"Or click on the map. The model was trained up to {REGION.span[axis]:g}°.",
    )  # fmt: skip


def _noise_knob(axis: int) -> Any:
    return param.Number(
        NOISE_SOURCE[axis], label=f"Noise source {'xy'[axis]} (m)", bounds=_FLOOR, step=0.05,
        precedence=FOLDED, doc="Or click on the floor plan.",
    )  # fmt: skip


class TalkerSettings(Settings):
    snr = snr_knob(-10.0, TALKER_SNRS[0], TALKER_SNRS[-1])
    seconds = param.Number(
        Talk.seconds, label="Duration (s)", bounds=talker.DURATIONS, step=0.5,
        doc="Of the recording. The noise is learned from its pauses.",
    )  # fmt: skip
    microphones = param.Integer(
        Array.microphones, label="Microphones", bounds=(2, 4), step=1,
        doc="A pair along x, then a pair along y.",
    )  # fmt: skip
    spacing = param.Number(
        100 * Array.spacing, label="Microphone spacing (cm)", step=1,
        bounds=tuple(round(100 * metres) for metres in talker.SPACINGS),
        doc="Within each pair. Each spacing is trained anew.",
    )  # fmt: skip
    azimuth = _angle_knob(0, "Talker's azimuth (°)", 90)
    elevation = _angle_knob(1, "Talker's elevation (°)", 45)
    noise_source = param.Boolean(
        True, label="A noise source",
        doc="Without one, each microphone has its own noise, which no beamformer can null.",
    )  # fmt: skip
    noise_x = _noise_knob(0)
    noise_y = _noise_knob(1)
    methods = methods_knob(RELATIVE_METHODS, list(RELATIVE_METHODS))
    trials = trials_knob(3, "Stretches of speech and noise behind each curve.")
    seed = seed_knob()

    @property
    def talk(self) -> Talk:
        noise = (self.noise_x, self.noise_y) if self.noise_source else None
        array = Array(self.microphones, self.spacing / 100)
        return Talk(array, (self.azimuth, self.elevation), noise, self.seconds, self.seed)

    @property
    def auto_first(self) -> tuple[str, ...]:
        """The map is Auto's, so it always runs, and before the others."""
        return tuple(dict.fromkeys(["auto", *self.methods]))

    def unused(self) -> list[str]:
        return [] if self.noise_source else ["noise_x", "noise_y"]

    def check(self) -> None:
        if not self.methods:
            raise ValueError("Keep at least one method.")


def _place_talker(state: TalkerSettings, x: float, y: float) -> dict[str, Any]:
    width, height = REGION.span
    return {"azimuth": clipped(x, 0, width, 1), "elevation": clipped(y, 0, height, 1)}


def _place_noise(state: TalkerSettings, x: float, y: float) -> dict[str, Any]:
    return {"noise_source": True, "noise_x": clipped(x, *_FLOOR), "noise_y": clipped(y, *_FLOOR)}


class TalkerPage(Page):
    title = "Unknown talker"
    question = "If nobody knows what was said, can training still find and clean up a talker?"
    tries = (
        Try(
            "Two microphones",
            "Even one pair places the talker, since the room's echoes differ from place to place.",
            {"microphones": 2, "noise_source": False, "snr": 0},
        ),
        Try(
            "Walk away",
            "Outside the trained region Auto doubts its model, and falls back on the recording.",
            {"azimuth": 80, "snr": 10},
        ),
    )
    settings_type = TalkerSettings
    computations = {  # noqa: RUF012
        "heard": Computation(
            lambda state: job(talker.heard, state.talk, state.auto_first, state.snr),
            later=Priority.FIRST_PLOT,
        ),
        "relative": Computation(
            lambda state: job(talker.talker_errors, state.talk, tuple(state.methods), state.trials),
            first=Priority.MORE_TRIALS,
        ),
    }
    views = {  # noqa: RUF012
        "map": View.of(
            "Likelihood map",
            figures.talker_likelihood,
            "heard",
            point=_place_talker,
            help="Each cell is a trained direction. The brighter it is, the better its responses "
            "explain how the microphones differ. A nat less is 2.7 times less likely.\n\n"
            "Trust is the model's share in Auto's estimate, from 0 to 1.",
        ),
        "errors": View(
            "Error against SNR",
            lambda state, found: figures.relative_errors(found, state.snr),
            ("relative",),
            help="Each method estimates how the talker differs from microphone to microphone. "
            "The error is the share of the speech that this misses. Lower is better.\n\n"
            "Auto and local PCA are trained; the other two see the recording alone.",
        ),
        "plan": View(
            "Talker and noise",
            lambda state, found: figures.talker_plan(state.talk, found),
            extras=("heard",),
            point=_place_noise,
            help="The room from above. The grey dots are the trained positions.",
        ),
        "listen": View.of(
            "Listen to the beamformers",
            figures.beamformer_sounds,
            "heard",
            help="A beamformer filters and adds the microphones, to keep the talker and cancel the "
            "noise. All play at one gain. Each SNR counts distortion as noise.",
        ),
    }
