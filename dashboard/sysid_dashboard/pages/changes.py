"""The page "When the room changes"."""

from dataclasses import replace
from typing import Any

import param

from sysid_core.acoustics.person import Person
from sysid_core.acoustics.signals import SIGNALS
from sysid_core.estimators.methods import METHODS
from sysid_core.experiments import changes
from sysid_core.experiments.occupied import nearest_free_place
from sysid_dashboard import figures
from sysid_dashboard.pages.knobs import clipped, methods_knob, seed_knob, snr_knob, trials_knob
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime.feeds import Computation, job
from sysid_dashboard.runtime.settings import FOLDED, Settings, labelled
from sysid_dashboard.widgets.board import View
from sysid_dashboard.widgets.opening import Try


def _place_knob(axis: str, default: float) -> Any:
    return param.Number(
        default, label=f"Person {axis} (m)", bounds=(0, 4), step=0.05, precedence=FOLDED,
        doc="Or click on the floor plan.",
    )  # fmt: skip


class ChangesSettings(Settings):
    warmer = param.Number(
        2.0, label="Temperature change (°C)", bounds=(-5, 5), step=0.1,
        doc="Warmer air carries sound faster.",
    )  # fmt: skip
    farther = param.Number(
        0.0, label="Source offset (cm)", bounds=(-50, 35), step=0.5,
        doc="Outwards from the trained arc; the wall is at 40 cm.",
    )  # fmt: skip
    t60_drift = param.Number(
        0.0, label="T60 drift (%)", bounds=(-50, 50), step=5,
        doc="As when curtains or furniture come and go.",
    )  # fmt: skip
    person = param.Boolean(
        False, label="A person in the room",
        doc="Stands still, shadows each image-source path through the body, and scatters once.",
    )  # fmt: skip
    spacing = param.Number(
        5.2, label="Training spacing (cm)", bounds=(5.2, 80), step=0.2,
        doc="Between clusters, each of 51 responses within about 1 cm. Koren's is 5.2 cm.",
    )  # fmt: skip
    snr = snr_knob(20.0, lowest=-10)
    tail = param.Boolean(
        False, label="Tail past the last tap", doc="A real response does not stop at tap 1024.",
    )  # fmt: skip
    signal = param.Selector(
        default="noise", label="Source signal", objects=labelled(SIGNALS),
        doc="What the loudspeaker plays.",
    )  # fmt: skip
    person_x = _place_knob("x", 2.65)
    person_y = _place_knob("y", 2.45)
    methods = methods_knob(METHODS, ["ls", "global-pca", "local-pca", "kernel", "auto"])
    trials = trials_knob(8, "Random sources behind each curve.")
    seed = seed_knob()

    @property
    def change(self) -> changes.RoomChange:
        drift, farther = self.t60_drift / 100, self.farther / 100
        person = Person(self.person_x, self.person_y) if self.person else None
        return changes.RoomChange(
            self.warmer,
            farther,
            drift,
            self.tail,
            self.signal,
            self.seed,
            person,
            self.spacing / 100,
        )

    def giving_way(self) -> dict[str, Any]:
        change = self.change
        if not change.person:
            return {}
        free = nearest_free_place(replace(change, person=None).after, change.person)
        return {"person_x": free.x, "person_y": free.y}

    def unused(self) -> list[str]:
        return [] if self.person else ["person_x", "person_y"]

    def check(self) -> None:
        if not self.methods:
            raise ValueError("Keep at least one method.")
        _ = self.change.after  # refuses a person who has no room


def _place_person(state: ChangesSettings, x: float, y: float) -> dict[str, Any]:
    width, length, _ = state.change.before.room.size
    return {"person": True, "person_x": clipped(x, 0, width), "person_y": clipped(y, 0, length)}


def _response(state: ChangesSettings, scores: dict[str, changes.Score]) -> figures.Chart:
    one = scores["auto"]
    basis = f"one trial; {one.dimension:.0f} free parameters"
    return figures.response_and_error(
        one.truth, one.response, "auto", state.change.before.fs, basis
    )


class ChangesPage(Page):
    title = "When the room changes"
    question = "A room never stays as it was measured. How much of training's gain survives?"
    tries = (
        Try(
            "Change nothing",
            "In the room that they were trained in, both trained methods beat least squares.",
            {"warmer": 0},
        ),
        Try(
            "Warm the air",
            "At 5 °C warmer, local PCA is worse than no training. Auto finds the temperature.",
            {"warmer": 5},
        ),
        Try(
            "Let a person in",
            "No formula follows a person. Auto keeps a little of its gain, and is never worse.",
            {"warmer": 0, "person": True},
        ),
    )
    settings_type = ChangesSettings
    computations = {  # noqa: RUF012
        "changed": Computation(
            lambda state: job(changes.stream, state.change, tuple(state.methods), state.trials)
        ),
        "compared": Computation(lambda state: job(changes.compared, state.change)),
        "one": Computation(
            lambda state: job(changes.scores, state.change, ("auto",), 0, state.snr)
        ),
    }
    views = {  # noqa: RUF012
        "errors": View(
            "Error after the change",
            lambda state, found: figures.errors_after_change(found, state.snr),
            ("changed",),
            help="Each curve is a method's error (MSE) on a fresh signal, after the change. "
            "Lower is better, and 10 dB is tenfold. SNR is the sound's power over the noise's.\n\n"
            "Least squares and Kernel use no training. A flat curve is held up by a wrong model, "
            "which a cleaner recording cannot mend.",
        ),
        "found": View(
            "What Auto found",
            lambda state, one, found: figures.found_change(
                state.change, one["auto"], state.snr, found
            ),
            ("one",),
            ("changed",),
            help="Warmer air carries sound faster, so every echo comes a little early. Auto "
            "measures that stretch of time. Each dot is one recording that had evidence.\n\n"
            "The decay is in decibels a second, and positive if the room rings longer.",
        ),
        "room": View(
            "Floor plan",
            lambda state: figures.changed_room(state.change),
            point=_place_person,
            help="The room from above. Training took a cluster of responses at each grey dot, and "
            "the source now stands somewhere on the red arc.",
        ),
        "trust": View(
            "Trust",
            lambda state, found: figures.trust_after_change(found, state.snr),
            ("changed",),
            help="1 means that the training explained the recording, and 0 that it was of no use. "
            "Noise hides a misfit, so trust falls as the SNR rises. Only Auto acts on its doubt.",
        ),
        "change": View.of(
            "What changed",
            figures.response_change,
            "compared",
            help="One source's impulse response in training and now. Each spike is an echo. A "
            "correlation of 1 means the same shape, and 0 no likeness.",
        ),
        "response": View(
            "Response and error",
            _response,
            ("one",),
            help="The true response after the change, and what Auto's estimate misses of it.",
        ),
    }
