"""The page "When the room changes"."""

from dataclasses import dataclass

from sysid_core.acoustics.signals import SIGNALS
from sysid_core.experiments import changes
from sysid_dashboard import figures
from sysid_dashboard.pages.knobs import METHOD_CHOICES, seed_knob, snr_knob
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime.feeds import Source, call
from sysid_dashboard.runtime.state import State, knob
from sysid_dashboard.widgets.board import View


@dataclass(frozen=True)
class ChangesState(State):
    warmer: float = knob(
        0.0,
        "Temperature change",
        "Warmer air carries sound faster.",
        unit="°C",
        slider=(-5, 5, 0.1),
    )
    farther: float = knob(
        1.0, "Source offset", "Outwards from the trained arc; the wall is at 40 cm.",
        unit="cm", slider=(-50, 35, 0.5),
    )  # fmt: skip
    t60_drift: float = knob(
        0.0, "T60 drift", "As when people or curtains come and go.", unit="%", slider=(-50, 50, 5)
    )
    snr: float = snr_knob(20.0, lowest=-10)
    tail: bool = knob(False, "Tail past the last tap", "A real response does not stop at tap 1024.")
    signal: str = knob("noise", "Source signal", "What the loudspeaker plays.", choices=SIGNALS)
    methods: tuple[str, ...] = knob(
        ("ls", "global-pca", "local-pca", "kernel", "auto"), "Methods shown",
        "Each runs on the same recordings.",
        choices=METHOD_CHOICES, folded=True,
    )  # fmt: skip
    trials: int = knob(
        8, "Trials", "Random sources behind each curve.", limits=(1, 200), folded=True
    )
    seed: int = seed_knob()

    @property
    def change(self) -> changes.Change:
        drift, farther = self.t60_drift / 100, self.farther / 100
        return changes.Change(self.warmer, farther, drift, self.tail, self.signal, self.seed)

    def check(self) -> None:
        if not self.methods:
            raise ValueError("Keep at least one method.")


def _response(state: ChangesState, scores: dict[str, changes.Score]) -> figures.Chart:
    one = scores["auto"]
    basis = f"one trial; {one.dimension:.0f} free parameters"
    return figures.response_and_error(
        one.truth, one.response, "auto", state.change.before.fs, basis
    )


class ChangesPage(Page):
    title = "When the room changes"
    state_type = ChangesState
    sources = {  # noqa: RUF012
        "changed": Source(
            lambda state: call(changes.changed, state.change, state.methods, state.trials)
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
