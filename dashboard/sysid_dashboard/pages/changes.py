"""The page "When the room changes"."""

import param

from sysid_core.acoustics.signals import SIGNALS
from sysid_core.experiments import changes
from sysid_dashboard import figures
from sysid_dashboard.pages.knobs import METHOD_CHOICES, seed_knob, snr_knob
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime.feeds import Source, call
from sysid_dashboard.runtime.settings import FOLDED, Settings, labelled
from sysid_dashboard.widgets.board import View


class ChangesSettings(Settings):
    warmer = param.Number(
        0.0, label="Temperature change (°C)", bounds=(-5, 5), step=0.1,
        doc="Warmer air carries sound faster.",
    )  # fmt: skip
    farther = param.Number(
        1.0, label="Source offset (cm)", bounds=(-50, 35), step=0.5,
        doc="Outwards from the trained arc; the wall is at 40 cm.",
    )  # fmt: skip
    t60_drift = param.Number(
        0.0, label="T60 drift (%)", bounds=(-50, 50), step=5,
        doc="As when people or curtains come and go.",
    )  # fmt: skip
    snr = snr_knob(20.0, lowest=-10)
    tail = param.Boolean(
        False, label="Tail past the last tap", doc="A real response does not stop at tap 1024.",
    )  # fmt: skip
    signal = param.Selector(
        default="noise", label="Source signal", objects=labelled(SIGNALS),
        doc="What the loudspeaker plays.",
    )  # fmt: skip
    methods = param.ListSelector(
        default=["ls", "global-pca", "local-pca", "kernel", "auto"], label="Methods shown",
        objects=labelled(METHOD_CHOICES), precedence=FOLDED,
        doc="Each runs on the same recordings.",
    )  # fmt: skip
    trials = param.Integer(
        8, label="Trials", bounds=(1, 200), precedence=FOLDED,
        doc="Random sources behind each curve.",
    )  # fmt: skip
    seed = seed_knob()

    @property
    def change(self) -> changes.Change:
        drift, farther = self.t60_drift / 100, self.farther / 100
        return changes.Change(self.warmer, farther, drift, self.tail, self.signal, self.seed)

    def check(self) -> None:
        if not self.methods:
            raise ValueError("Keep at least one method.")


def _response(state: ChangesSettings, scores: dict[str, changes.Score]) -> figures.Chart:
    one = scores["auto"]
    basis = f"one trial; {one.dimension:.0f} free parameters"
    return figures.response_and_error(
        one.truth, one.response, "auto", state.change.before.fs, basis
    )


class ChangesPage(Page):
    title = "When the room changes"
    settings_type = ChangesSettings
    sources = {  # noqa: RUF012
        "changed": Source(
            lambda state: call(changes.changed, state.change, tuple(state.methods), state.trials)
        ),
        "compared": Source(lambda state: call(changes.compared, state.change)),
        "one": Source(lambda state: call(changes.scores, state.change, ("auto",), 0, state.snr)),
    }
    views = {  # noqa: RUF012
        "errors": View(
            "Error after the change",
            lambda state, found: figures.errors_after_change(found, state.snr),
            ("changed",),
        ),
        "trust": View(
            "Trust", lambda state, found: figures.trust_after_change(found, state.snr), ("changed",)
        ),
        "change": View.of("What changed", figures.response_change, "compared"),
        "response": View("Response and error", _response, ("one",)),
    }
