"""The pictures that only the lessons show."""

import param

from sysid_core.acoustics.layouts import ARC
from sysid_core.experiments import geometry
from sysid_dashboard import figures
from sysid_dashboard.pages.page import Page
from sysid_dashboard.pages.room import RoomPage
from sysid_dashboard.pages.room_settings import RoomSettings
from sysid_dashboard.runtime.feeds import Computation, job
from sysid_dashboard.widgets.board import View


class GeometrySettings(RoomSettings):
    pieces = param.Integer(
        12, label="Pieces", bounds=(1, 40), step=1, doc="Each gets a line of its own.",
    )  # fmt: skip
    clusters = param.Integer(
        6, label="Walk (steps of 2°)", bounds=(1, 45), step=1, doc="How far along the arc.",
    )  # fmt: skip
    along = param.Number(
        1.0, label="Truth, along the model", bounds=(-3, 3), step=0.1, doc="Or drag it.",
    )  # fmt: skip
    across = param.Number(
        1.0, label="Truth, across the model", bounds=(-3, 3), step=0.1, doc="Or drag it.",
    )  # fmt: skip
    theta = param.Number(
        30.0, label="Angle θ (°)", bounds=(0, 85), step=1, doc="Set by the source signal.",
    )  # fmt: skip


def _distances(*, mirror: bool) -> View:
    return View(
        "Distance and affinity",
        lambda state, *found: figures.distance_against_affinity(*found, mirror=mirror),
        ("arc", "euclidean"),
        help="How unlike the source each trained cluster is, by two measures. Each curve is "
        "divided by its largest value, and 0 is a perfect match.",
    )


class GeometryPage(Page):
    title = "Geometry"
    settings_type = GeometrySettings
    computations = {  # noqa: RUF012
        "helix": Computation(lambda state: job(geometry.helix, state.pieces)),
        "manifold": Computation(
            lambda state: job(
                geometry.response_manifold, state.scene(), state.clusters, state.pieces
            )
        ),
        "arc": RoomPage.computations["arc"],
        "euclidean": Computation(
            lambda state: job(geometry.euclidean_distances, state.target(ARC), state.snr)
        ),
        "slant": Computation(
            lambda state: job(geometry.Slant, state.along, state.across, state.theta)
        ),
    }
    views = {  # noqa: RUF012
        "helix": View.of(
            "A helix",
            lambda found: figures.manifold(found, "Oblique axis"),
            "helix",
            help="A spiral in three dimensions, seen from the side. The frame is a part of the "
            "plane that passes closest to all its points.",
        ),
        "manifold": View.of(
            "Responses on the arc",
            lambda found: figures.manifold(found, basis="seen in the best plane", face_on=True),
            "manifold",
            help="Each point of the grey curve is a whole response. The two axes are the "
            "directions in which these differ most, and the plot hides all the others.",
        ),
        "distances": _distances(mirror=False),
        "mirror": _distances(mirror=True),
        "slant": View.of(
            "Fitting within a model",
            figures.slant,
            "slant",
            point=lambda state, x, y: {
                "along": round(min(max(x, -3), 3), 1),
                "across": round(min(max(y, -3), 3), 1),
            },
            help="Each point is a response of two taps. The recording cannot tell apart those on "
            "the leaning line, and the model allows only those on the horizontal one.",
        ),
    }
