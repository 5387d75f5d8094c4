"""The pictures that only the lessons show."""

from dataclasses import dataclass

from sysid_core.acoustics.layouts import ARC
from sysid_core.experiments import geometry
from sysid_dashboard import figures
from sysid_dashboard.pages.page import Page
from sysid_dashboard.pages.room import RoomPage
from sysid_dashboard.pages.room_state import RoomState
from sysid_dashboard.runtime.feeds import Source, call
from sysid_dashboard.runtime.state import knob
from sysid_dashboard.widgets.board import View


@dataclass(frozen=True)
class GeometryState(RoomState):
    pieces: int = knob(12, "Pieces", "Local models along the helix.", slider=(1, 40, 1))
    clusters: int = knob(6, "Clusters", "Neighbours on the arc, 2° apart.", slider=(2, 45, 1))
    along: float = knob(1.0, "Truth, along the model", "Or drag it.", slider=(-3, 3, 0.1))
    across: float = knob(1.0, "Truth, across the model", "Or drag it.", slider=(-3, 3, 0.1))
    theta: float = knob(30.0, "Angle θ", "Set by the source signal.", unit="°", slider=(0, 85, 1))


class GeometryPage(Page):
    title = "Geometry"
    state_type = GeometryState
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
