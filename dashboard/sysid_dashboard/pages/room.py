"""The first screen: both papers' results for one room."""

import math
from typing import Any

from sysid_core.acoustics.layouts import ARC
from sysid_core.estimators.methods import METHODS
from sysid_core.experiments import example, koren
from sysid_core.experiments.affinity_maps import affinity_maps, trained_affinity
from sysid_core.experiments.settings import GRIDS
from sysid_dashboard import figures
from sysid_dashboard.pages.page import Page
from sysid_dashboard.pages.room_settings import RoomSettings
from sysid_dashboard.runtime.feeds import Call, Source, call
from sysid_dashboard.runtime.scheduler import Priority
from sysid_dashboard.widgets.board import View
from sysid_dashboard.widgets.opening import Try


def _example(state: RoomSettings) -> Call:
    shown = {*state.methods, state.inspected, "global-pca"}
    methods = tuple(name for name in METHODS if name in shown)
    return call(example.example, state.target(GRIDS[state.experiment]), methods, state.k, state.snr)


def _at_angles(state: RoomSettings, azimuth: float, elevation: float) -> dict[str, Any]:
    most_azimuth, most_elevation = state.map_grid.span
    return {
        "azimuth": round(min(max(azimuth, 0), most_azimuth), 1),
        "elevation": round(min(max(elevation, 0), most_elevation), 1),
    }


def _on_floor(state: RoomSettings, x: float, y: float) -> dict[str, Any]:
    """The point of the sphere that lies above (x, y)."""
    x, y = x - state.mic_x, y - state.mic_y
    elevation = math.acos(min(1, math.hypot(x, y) / state.distance))
    return _at_angles(state, math.degrees(math.atan2(y, x)), math.degrees(elevation))


def _eigenvalues(state: RoomSettings, one: example.Example) -> figures.Chart:
    used = int(one.estimates["global-pca"].dimension)
    return figures.cumulative_eigenvalues(one.bound, used, str(one.target.grid))


def _response(state: RoomSettings, one: example.Example) -> figures.Chart:
    basis = "{}, source at ({:g}°, {:g}°)".format(one.target.grid, *one.target.angles)
    estimate = one.estimates[state.inspected].response
    return figures.response_and_error(
        one.truth, estimate, state.inspected, one.target.scene.fs, basis
    )


class RoomPage(Page):
    title = "Local PCA"
    question = (
        "How much better can a room's response be recovered from a noisy recording, "
        "if the room was measured beforehand?"
    )
    tries = (
        Try(
            "Drown it in noise", "The noise is now ten times as strong as the sound.", {"snr": -10}
        ),
    )
    settings_type = RoomSettings
    sources = {  # noqa: RUF012
        "example": Source(_example),
        "curves": Source(lambda state: call(koren.stream, state.trial_settings())),
        "map": Source(
            lambda state: call(affinity_maps, state.target(state.map_grid), state.k, state.snr),
            Priority.COARSE_MAP,
            Priority.FINE_MAP,
        ),
        "arc": Source(
            lambda state: call(trained_affinity, state.target(ARC), state.k, state.snr),
            Priority.COARSE_MAP,
        ),
        "decay": Source(lambda state: call(example.decay, state.scene()), Priority.MORE_TRIALS),
    }
    views = {  # noqa: RUF012
        "room": View(
            "Room",
            lambda state, *found: figures.floor_plan(state.target(state.map_grid), *found),
            extras=("map", "decay"),
            point=_on_floor,
            help="The room from above.",
        ),
        "mse": View(
            "MSE against SNR",
            lambda state, results, one: figures.mse_curves(
                results, state.snr, state.statistic, one
            ),
            needs=("curves",),
            extras=("example",),
        ),
        "map": View.of("Affinity", figures.affinity_map, "map", point=_at_angles),
        "eigenvalues": View("Cumulative eigenvalues", _eigenvalues, ("example",)),
        "response": View("Response and error", _response, ("example",)),
        "arc": View.of("Affinity against azimuth", figures.affinity_curve, "arc"),
        "wrong": View(
            "Wrong clusters",
            lambda state, results: figures.wrong_clusters(results, state.snr),
            ("curves",),
        ),
        "decay": View(
            "Energy decay",
            lambda state, decay: figures.energy_decay(decay, state.scene()),
            ("decay",),
        ),
    }
