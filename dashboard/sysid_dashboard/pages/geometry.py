"""The pictures that only the lessons show."""

import param

from sysid_core.acoustics.layouts import ARC
from sysid_core.experiments import geometry
from sysid_dashboard import figures
from sysid_dashboard.pages.page import Page
from sysid_dashboard.pages.room import RoomPage
from sysid_dashboard.pages.room_settings import RoomSettings
from sysid_dashboard.runtime.feeds import Source, call
from sysid_dashboard.widgets.board import View


class GeometrySettings(RoomSettings):
    pieces = param.Integer(
        12, label="Pieces", bounds=(1, 40), step=1, doc="Local models along the helix.",
    )  # fmt: skip
    clusters = param.Integer(
        6, label="Clusters", bounds=(2, 45), step=1, doc="Neighbours on the arc, 2° apart.",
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


class GeometryPage(Page):
    title = "Geometry"
    settings_type = GeometrySettings
    sources = {  # noqa: RUF012
        "helix": Source(lambda state: call(geometry.helix, state.pieces)),
        "manifold": Source(
            lambda state: call(geometry.response_manifold, state.scene(), state.clusters)
        ),
        "arc": RoomPage.sources["arc"],
        "euclidean": Source(
            lambda state: call(geometry.euclidean_distances, state.target(ARC), state.snr)
        ),
        "slant": Source(lambda state: call(geometry.Slant, state.along, state.across, state.theta)),
    }
    views = {  # noqa: RUF012
        "helix": View.of("A helix", lambda found: figures.manifold(found, "Oblique axis"), "helix"),
        "manifold": View.of("Responses on the arc", figures.manifold, "manifold"),
        "distances": View(
            "Distance and affinity",
            lambda state, *found: figures.distance_against_affinity(*found),
            ("arc", "euclidean"),
        ),
        "slant": View.of(
            "Fitting within a model",
            figures.slant,
            "slant",
            point=lambda state, x, y: {
                "along": round(min(max(x, -3), 3), 1),
                "across": round(min(max(y, -3), 3), 1),
            },
        ),
    }
