"""The page "Optimal dimension": Fozunbal's problem of several correlated loudspeakers."""

import param

from sysid_core.acoustics.signals import SIGNALS
from sysid_core.experiments import dimension, echo
from sysid_core.experiments.conference import LAYOUTS, NearEnd
from sysid_core.models.training import MOST_LOUDSPEAKERS
from sysid_dashboard import figures
from sysid_dashboard.figures.dimension import training_basis
from sysid_dashboard.pages.knobs import seed_knob, snr_knob
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime.feeds import Call, Source, call
from sysid_dashboard.runtime.settings import FOLDED, Settings, labelled
from sysid_dashboard.widgets.board import View


class DimensionSettings(Settings):
    snr = snr_knob(20.0)
    correlation = param.Number(
        25.0, label="Channel correlation (dB)", bounds=(-100, 200), softbounds=(-10, 50), step=1,
        doc="The shared talker's power over each channel's own noise.",
    )  # fmt: skip
    loudspeakers = param.Integer(
        NearEnd.loudspeakers, label="Loudspeakers", bounds=(1, MOST_LOUDSPEAKERS), step=1,
        doc=f"Each adds {NearEnd.taps} unknown taps.",
    )  # fmt: skip
    size = param.Integer(
        NearEnd.size, label="Training size", bounds=(8, 4000), softbounds=(100, 4000), step=100,
        doc="Known responses.",
    )  # fmt: skip
    d = param.Integer(
        240, label="Dimension d", bounds=(1, 4000), softbounds=(5, 1000), step=5,
        doc="Components that the canceller keeps, up to the training set's rank.",
    )  # fmt: skip
    rectifier = param.Number(
        0.5, label="Rectifier strength", bounds=(0, 1), step=0.05, precedence=FOLDED,
        doc="α in x + α (x ± |x|) / 2.",
    )  # fmt: skip
    layout = param.Selector(
        default=NearEnd.layout, label="Training positions", objects=labelled(LAYOUTS),
        precedence=FOLDED, doc="Where the known responses were taken.",
    )  # fmt: skip
    signal = param.Selector(
        default=echo.Call.signal, label="Far-end talker", objects=labelled(SIGNALS),
        precedence=FOLDED, doc="For the call; the bound always uses white noise.",
    )  # fmt: skip
    centred = param.Boolean(
        NearEnd.centred, label="Subtract the mean", precedence=FOLDED,
        doc="Koren does, Fozunbal not.",
    )  # fmt: skip
    high_pass = param.Boolean(
        NearEnd.high_pass, label="High-pass", precedence=FOLDED,
        doc="The paper's figure needs it off.",
    )  # fmt: skip
    seed = seed_knob()

    @property
    def near(self) -> NearEnd:
        return NearEnd(
            self.layout, self.loudspeakers, self.size,
            high_pass=self.high_pass, centred=self.centred, seed=self.seed,
        )  # fmt: skip

    @property
    def shared_power(self) -> float:
        return 1 / (1 + 10 ** (-self.correlation / 10))


def _tradeoff(state: DimensionSettings) -> Call:
    return call(dimension.tradeoffs, dimension.Study(state.near, state.shared_power), state.snr)


def _echoes(state: DimensionSettings) -> Call:
    scene = echo.Call(state.near, state.shared_power, state.snr, state.signal)
    return call(
        echo.echoes, scene, min(state.d, state.loudspeakers * state.near.taps), state.rectifier
    )


def _eigenvalues(state: DimensionSettings, found: dimension.Tradeoff) -> figures.Chart:
    used = found.rules()["global-pca"][0]
    return figures.cumulative_eigenvalues(found.bound, used, training_basis(state.near))


class DimensionPage(Page):
    title = "Optimal dimension"
    settings_type = DimensionSettings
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
