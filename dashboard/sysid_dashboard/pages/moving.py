"""The page "Moving source"."""

from typing import Any

import panel as pn
import param

from sysid_core.acoustics.signals import SIGNALS
from sysid_core.experiments.moving import LONGEST_CALL, MovingCall, followed
from sysid_core.experiments.settings import Scene
from sysid_core.experiments.walks import FASTEST, PATHS, Walk, Waypoints
from sysid_dashboard import figures
from sysid_dashboard.pages.knobs import seed_knob, snr_knob
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime.feeds import Computation, job
from sysid_dashboard.runtime.settings import FOLDED, Settings, labelled
from sysid_dashboard.widgets.board import View
from sysid_dashboard.widgets.opening import Try
from sysid_dashboard.widgets.stock import STOCK


class MovingSettings(Settings):
    path = param.Selector(
        default=Walk.path, label="Path", objects=labelled(PATHS),
        doc="Or click on the floor plan. The source turns back at the path's end.",
    )  # fmt: skip
    speed = param.Number(
        100 * Walk.speed, label="Speed (cm/s)", bounds=(0, 100 * FASTEST), softbounds=(0, 100),
        step=1, doc="The shortest wave in the signal is 4.3 cm long.",
    )  # fmt: skip
    snr = snr_knob(MovingCall.snr, lowest=0)
    double_talk = param.Boolean(
        MovingCall.double_talk, label="Double talk",
        doc="A near-end talker, as loud as the echo, speaks through the middle third.",
    )  # fmt: skip
    seconds = param.Number(
        MovingCall.seconds, label="Length (s)", bounds=(2, LONGEST_CALL), step=1,
        doc="Of the call. A long or slow path needs more.",
    )  # fmt: skip
    waypoints = param.String(
        "", label="Waypoints (m)", precedence=FOLDED,
        doc="Of the drawn path, as x,y x,y and so on.",
    )  # fmt: skip
    signal = param.Selector(
        default=MovingCall.signal, label="Far-end talker", objects=labelled(SIGNALS),
        precedence=FOLDED, doc="What the moving loudspeaker plays.",
    )  # fmt: skip
    seed = seed_knob()

    @property
    def walk(self) -> Walk:
        waypoints = _parsed(self.waypoints) if self.path == "drawn" else ()
        return Walk(self.path, self.speed / 100, waypoints, Scene(seed=self.seed))

    @property
    def call(self) -> MovingCall:
        return MovingCall(self.walk, self.snr, self.double_talk, self.signal, self.seconds)

    def unused(self) -> list[str]:
        return {"drawn": [], "still": ["waypoints", "speed"]}.get(self.path, ["waypoints"])

    def check(self) -> None:
        Walk(waypoints=_parsed(self.waypoints))


def _parsed(text: str) -> Waypoints:
    try:
        return tuple((float(x), float(y)) for x, y in (pair.split(",") for pair in text.split()))
    except ValueError:
        raise ValueError(
            "Write waypoints as x,y with a space between them: 3.6,1.9 3,3.1"
        ) from None


def _add_waypoint(state: MovingSettings, x: float, y: float) -> dict[str, Any]:
    waypoints = " ".join(f"{x:g},{y:g}" for x, y in state.walk.extended(x, y))
    return {"path": "drawn", "waypoints": waypoints}


class MovingPage(Page):
    title = "Moving source"
    question = "Can the echo in a call still be cancelled while the loudspeaker moves?"
    tries = (
        Try(
            "Stand still",
            "With nothing moving, the untrained canceller also gets far, but it takes longer.",
            {"path": "still"},
        ),
        Try(
            "Talk over it",
            "A second voice throws NLMS off. The trained canceller keeps the position.",
            {"double_talk": True},
        ),
        Try(
            "Leave the arc",
            "Where nothing was trained, the position is lost. It is found again on the way back.",
            {"path": "excursion"},
        ),
    )
    settings_type = MovingSettings
    computations = {"followed": Computation(lambda state: job(followed, state.call))}  # noqa: RUF012
    views = {  # noqa: RUF012
        "plan": View(
            "Path on the floor plan",
            lambda state, found: figures.walked_path(state.walk, found),
            extras=("followed",),
            point=_add_waypoint,
            help="The room from above. The model was trained along the grey arc. Red is where the "
            "loudspeaker went, and green where the canceller took it to be.",
        ),
        "removed": View.of(
            "Echo removed",
            figures.echo_removed_while_moving,
            "followed",
            help="The echo's power over what is left of it, in the last half second. Higher is "
            "better, and 10 dB is tenfold.\n\nNLMS is the textbook adaptive filter. It and the "
            "untrained canceller must learn a thousand taps anew as the source moves. The trained "
            "one needs only a position and a speed.",
        ),
        "position": View.of(
            "Position over time",
            figures.position_over_time,
            "followed",
            help="The direction of the source from the microphone, true and tracked. The distance "
            "between the two positions is on the right-hand axis.",
        ),
        "listen": View.of(
            "Listen to the cancellers",
            figures.moving_sounds,
            "followed",
            help="The far end's voice comes back to them through the room, unless it is cancelled. "
            "A quieter player is a better canceller.",
        ),
    }

    def __init__(self, *shown: Any) -> None:
        super().__init__(*shown)
        if self.views["plan"] in self.board.cards:
            clear = pn.widgets.Button(label="Clear the path", on_click=self._clear, **STOCK)
            self.sidebar.append(clear)

    def _clear(self, click: Any) -> None:
        self.settings.enter(path="drawn", waypoints="")
