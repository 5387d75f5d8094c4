"""The page "Optimal dimension": Fozunbal's problem of several correlated loudspeakers."""

import param

from sysid_core.acoustics.signals import SIGNALS
from sysid_core.experiments import echo, tradeoff
from sysid_core.experiments.conference import LAYOUTS, NearEnd
from sysid_core.models.training import MOST_LOUDSPEAKERS
from sysid_dashboard import figures
from sysid_dashboard.figures.fozunbal import training_basis
from sysid_dashboard.pages.knobs import EIGENVALUES_HELP, seed_knob, snr_knob
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime.feeds import Computation, Job, job
from sysid_dashboard.runtime.settings import FOLDED, Settings, labelled
from sysid_dashboard.widgets.board import View
from sysid_dashboard.widgets.opening import Try


class DimensionSettings(Settings):
    snr = snr_knob(40.0, highest=50)  # quiet enough to hear what each canceller leaves
    correlation = param.Number(
        35.0, label="Channel correlation (dB)", bounds=(-100, 200), softbounds=(-10, 50), step=1,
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
        280, label="Dimension d", bounds=(1, 4000), softbounds=(5, 1000), step=5,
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


def _tradeoff(state: DimensionSettings) -> Job:
    return job(tradeoff.tradeoffs, tradeoff.Study(state.near, state.shared_power), state.snr)


def _echoes(state: DimensionSettings) -> Job:
    scene = echo.Call(state.near, state.shared_power, state.snr, state.signal)
    return job(
        echo.echoes, scene, min(state.d, state.loudspeakers * state.near.taps), state.rectifier
    )


def _eigenvalues(state: DimensionSettings, found: tradeoff.Tradeoff) -> figures.Chart:
    used = found.rules()["global-pca"][0]
    return figures.cumulative_eigenvalues(found.bound, used, training_basis(state.near))


_TRADEOFF_HELP = """\
Misalignment is the estimate's squared error over the response's energy, on responses left out of \
training. Few components miss part of the response (Approximation), and each further one lets in \
noise (Estimation). Dashed lines are Fozunbal's bounds on these. Click to set Your d, which stops \
at the number of components that the training set has.

Best fixed d knows the truth, but uses one d for all recordings. The default rule chooses for each \
recording, so it can do better. Eq. (17) minimises the bound, and Eq. (19) is the noise threshold.

Correlation moves the best d only a little, since the leading components mostly avoid what the \
signals cannot tell apart. It is keeping them all that grows costly. The bound charges every \
component alike, so both equations stop too early."""
_REDUCTION_HELP = """\
The echo's power over that of the echo left; higher is better. When the loudspeakers play nearly \
the same signal, many wrong responses cancel the echo, but only until the far-end talker moves.

Least squares is untrained. Global PCA keeps Your d components of the training set. Rectified \
least squares is untrained too, and distorts what is played to make the channels differ."""


class DimensionPage(Page):
    title = "Optimal dimension"
    question = (
        "Loudspeakers that play nearly the same sound confuse an echo canceller: "
        "how few unknowns should it keep?"
    )
    tries = (
        Try(
            "Unlike channels",
            "Once the channels differ, even Least squares survives the move, "
            "and more components are worth keeping.",
            {"correlation": -10},
        ),
        Try(
            "Add noise",
            "Noise lifts the threshold and the estimation error, so the best d moves to the left.",
            {"snr": 10},
        ),
        Try(
            "Keep too few",
            "60 components cannot describe the room: Global PCA now leaves an echo all the time.",
            {"d": 60},
        ),
    )
    settings_type = DimensionSettings
    computations = {"tradeoff": Computation(_tradeoff), "echoes": Computation(_echoes)}  # noqa: RUF012
    views = {  # noqa: RUF012
        "tradeoff": View(
            "Error against dimension",
            lambda state, found: figures.error_against_dimension(found, state.d),
            ("tradeoff",),
            point=lambda state, x, y: {"d": min(max(round(x), 1), 4000)},
            help=_TRADEOFF_HELP,
        ),
        "eigenvalues": View(
            "Cumulative eigenvalues", _eigenvalues, ("tradeoff",), help=EIGENVALUES_HELP
        ),
        "reduction": View.of(
            "Echo reduction", figures.echo_reduction_over_time, "echoes", help=_REDUCTION_HELP
        ),
        "residuals": View.of(
            "Listen to the echo",
            figures.residual_sounds,
            "echoes",
            help="What the far end hears back: the whole echo, then what each canceller leaves of "
            "it, with the noise. All play at one gain. Every canceller starts from nothing, so the "
            "first word always gets through.",
        ),
        "misalignment": View.of(
            "Convergence",
            figures.misalignment_over_time,
            "echoes",
            help="Misalignment is ‖h − ĥ‖² / ‖h‖², for the true response h and its estimate ĥ; "
            "lower is better. A canceller can remove the echo with a wrong response. The talker's "
            "move exposes that, and also gives it new evidence.",
        ),
        "rectifier": View.of(
            "Listen to the rectifier",
            figures.rectifier_sounds,
            "echoes",
            help="The usual cure plays x + α (x ± |x|) / 2 in place of x, with the sign "
            "alternating between loudspeakers. α is the rectifier strength. Distortion is the "
            "power that no gain explains, over the power that one does. Training adds none.",
        ),
    }
