"""The page "Optimal dimension": Fozunbal's problem of several correlated loudspeakers."""

from dataclasses import dataclass

from sysid_core.acoustics.signals import SIGNALS
from sysid_core.experiments import dimension, echo
from sysid_core.experiments.conference import LAYOUTS, NearEnd
from sysid_core.models.training import MOST_LOUDSPEAKERS
from sysid_dashboard import figures
from sysid_dashboard.figures.dimension import training_basis
from sysid_dashboard.pages.knobs import seed_knob, snr_knob
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime.feeds import Call, Source, call
from sysid_dashboard.runtime.state import State, knob
from sysid_dashboard.widgets.board import View


@dataclass(frozen=True)
class DimensionState(State):
    snr: float = snr_knob(20.0)
    correlation: float = knob(
        25.0, "Channel correlation", "The shared talker's power over each channel's own noise.",
        unit="dB", slider=(-10, 50, 1), limits=(-100, 200),
    )  # fmt: skip
    loudspeakers: int = knob(
        NearEnd.loudspeakers, "Loudspeakers", f"Each adds {NearEnd.taps} unknown taps.",
        slider=(1, MOST_LOUDSPEAKERS, 1),
    )  # fmt: skip
    size: int = knob(
        NearEnd.size, "Training size", "Known responses.", slider=(100, 4000, 100), limits=(8, 4000)
    )
    d: int = knob(
        240, "Dimension d", "Components that the canceller keeps, up to the training set's rank.",
        slider=(5, 1000, 5), limits=(1, 4000),
    )  # fmt: skip
    rectifier: float = knob(
        0.5, "Rectifier strength", "α in x + α (x ± |x|) / 2.", slider=(0, 1, 0.05), folded=True
    )
    layout: str = knob(
        NearEnd.layout, "Training positions", "Where the known responses were taken.",
        choices=LAYOUTS, folded=True,
    )  # fmt: skip
    signal: str = knob(
        echo.Call.signal, "Far-end talker", "For the call; the bound always uses white noise.",
        choices=SIGNALS, folded=True,
    )  # fmt: skip
    centred: bool = knob(
        NearEnd.centred, "Subtract the mean", "Koren does, Fozunbal not.", folded=True
    )
    high_pass: bool = knob(
        NearEnd.high_pass, "High-pass", "The paper's figure needs it off.", folded=True
    )
    seed: int = seed_knob()

    @property
    def near(self) -> NearEnd:
        return NearEnd(
            self.layout, self.loudspeakers, self.size,
            high_pass=self.high_pass, centred=self.centred, seed=self.seed,
        )  # fmt: skip

    @property
    def shared_power(self) -> float:
        return 1 / (1 + 10 ** (-self.correlation / 10))


def _tradeoff(state: DimensionState) -> Call:
    return call(dimension.tradeoffs, dimension.Study(state.near, state.shared_power), state.snr)


def _echoes(state: DimensionState) -> Call:
    scene = echo.Call(state.near, state.shared_power, state.snr, state.signal)
    return call(
        echo.echoes, scene, min(state.d, state.loudspeakers * state.near.taps), state.rectifier
    )


def _eigenvalues(state: DimensionState, found: dimension.Tradeoff) -> figures.Chart:
    used = found.rules()["global-pca"][0]
    return figures.cumulative_eigenvalues(found.bound, used, training_basis(state.near))


class DimensionPage(Page):
    title = "Optimal dimension"
    state_type = DimensionState
    sources = {"tradeoff": Source(_tradeoff), "echoes": Source(_echoes)}  # noqa: RUF012
    views = {  # noqa: RUF012
        "eigenvalues": View("Cumulative eigenvalues", _eigenvalues, ("tradeoff",)),
        "tradeoff": View(
            "Error against dimension",
            lambda state, found: figures.error_against_dimension(found, state.d),
            ("tradeoff",),
            point=lambda state, x, y: {"d": min(max(round(x), 1), 4000)},
        ),
        "misalignment": View.of("Convergence", figures.misalignment_over_time, "echoes"),
        "reduction": View.of("Echo reduction", figures.echo_reduction_over_time, "echoes"),
        "residuals": View.of("Listen to the echo", figures.residual_sounds, "echoes"),
        "rectifier": View.of("Listen to the rectifier", figures.rectifier_sounds, "echoes"),
    }
