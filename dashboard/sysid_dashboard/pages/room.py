"""The first screen: both papers' results for one room."""

import math
from typing import Any

from sysid_core.acoustics.layouts import ARC
from sysid_core.estimators.methods import METHODS
from sysid_core.experiments import example, koren
from sysid_core.experiments.affinity_maps import affinity_maps, trained_affinity
from sysid_core.experiments.settings import GRIDS
from sysid_dashboard import figures
from sysid_dashboard.pages.knobs import EIGENVALUES_HELP
from sysid_dashboard.pages.page import Page
from sysid_dashboard.pages.room_settings import RoomSettings
from sysid_dashboard.runtime.feeds import Computation, Job, job
from sysid_dashboard.runtime.scheduler import Priority
from sysid_dashboard.widgets.board import View
from sysid_dashboard.widgets.opening import Try


def _example(state: RoomSettings) -> Job:
    shown = {*state.methods, state.inspected, "global-pca"}
    methods = tuple(name for name in METHODS if name in shown)
    return job(example.example, state.target(GRIDS[state.experiment]), methods, state.k, state.snr)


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


_ROOM_HELP = """\
A room's response is the pattern of echoes between a source and the microphone. Training measures \
it beforehand at many places, in small clusters. The source then plays from a new place.

The trained region is part of a sphere about the microphone, seen from above; the map uses it. \
The trained arc is its rim, at the microphone's height. T60 is the time in which sound falls by \
60 dB, here by Sabine's formula."""
_MSE_HELP = """\
MSE is the error in the predicted sound over that sound's power: each 10 dB down is ten times \
less. SNR is the sound's power over the noise's. Curves average over random sources, in a band of \
95%; the dots are the one source that you placed.

Least squares is untrained. Global PCA learns one set of components for all places, and Local PCA \
k for each cluster. "Printed" picks the cluster by the paper's Eq. (5) unscaled. Auto fits the \
source's position itself.

No unbiased method's mean can beat the Cramér-Rao bound, though a median or one dot can. Auto \
leaves it at a very low SNR, where noise hides the position, and at a very high one, where its \
model's own error shows. Its mean has the luck of the trials' noise taken out, without bias."""
_MAP_HELP = """\
Each cell is a trained cluster, by its direction from the microphone. Bright means high affinity: \
the response changes there as it does around the source. The distance is Koren's Eq. (5) between \
the two covariances, each scaled to unit size; it is 0 if they are alike, and at most 2.

The brightest cell is Local PCA's pick. It misses if another cluster lies between it and the \
source. Streaks are places that share some echoes' delays. Click to move the source."""


class RoomPage(Page):
    title = "Local PCA"
    question = (
        "How much better can a noisy recording reveal a room's echoes, "
        "if the room was measured beforehand?"
    )
    tries = (
        Try(
            "Drown it in noise",
            "With ten times more noise than sound, Least squares fails (above 0 dB), "
            "but training still works.",
            {"snr": -10},
        ),
        Try(
            "Keep too few",
            "One component cannot describe the response: Local PCA's curve goes flat, "
            "however little the noise.",
            {"k": 1, "snr": 30},
        ),
        Try(
            "Mirror the room",
            "With the microphone in the very centre, two mirrored places have the same echoes: "
            "the map has two peaks.",
            {"mic_x": 2, "mic_y": 2, "azimuth": 25},
        ),
    )
    settings_type = RoomSettings
    computations = {  # noqa: RUF012
        "example": Computation(_example),
        "curves": Computation(lambda state: job(koren.stream, state.trial_settings())),
        "map": Computation(
            lambda state: job(affinity_maps, state.target(state.map_grid), state.k, state.snr),
            Priority.COARSE_MAP,
            Priority.FINE_MAP,
        ),
        "arc": Computation(
            lambda state: job(trained_affinity, state.target(ARC), state.k, state.snr),
            Priority.COARSE_MAP,
        ),
        "decay": Computation(lambda state: job(example.decay, state.scene()), Priority.MORE_TRIALS),
    }
    views = {  # noqa: RUF012
        "room": View(
            "Room",
            lambda state, *found: figures.floor_plan(state.target(state.map_grid), *found),
            extras=("map", "decay"),
            point=_on_floor,
            help=_ROOM_HELP,
        ),
        "mse": View(
            "MSE against SNR",
            lambda state, results, one: figures.mse_curves(
                results, state.snr, state.statistic, one
            ),
            needs=("curves",),
            extras=("example",),
            help=_MSE_HELP,
        ),
        "map": View.of("Affinity", figures.affinity_map, "map", point=_at_angles, help=_MAP_HELP),
        "eigenvalues": View(
            "Cumulative eigenvalues", _eigenvalues, ("example",), help=EIGENVALUES_HELP
        ),
        "response": View(
            "Response and error",
            _response,
            ("example",),
            help="The true response h of your source, one method's estimate ĥ, and their "
            "difference. Each spike is an echo. Misalignment is ‖h − ĥ‖² / ‖h‖². Choose the method "
            "under More settings.",
        ),
        "arc": View.of(
            "Affinity against azimuth",
            figures.affinity_curve,
            "arc",
            help="The distance of Eq. (5) from your source to each cluster of the trained arc, "
            "over its largest value. Each method picks its lowest point. Local PCA first scales "
            "the covariances to unit size; as printed, a weak cluster can win wherever it lies.",
        ),
        "wrong": View(
            "Wrong clusters",
            lambda state, results: figures.wrong_clusters(results, state.snr),
            ("curves",),
            help="A local method solves within one cluster. That cluster is wrong if another lies "
            "between it and the source. A few wrong picks are enough to ruin the mean error.",
        ),
        "decay": View(
            "Energy decay",
            lambda state, decay: figures.energy_decay(decay, state.scene()),
            ("decay",),
            help="The energy still to come in a response, at each time. Sabine's formula promises "
            "a straight line that reaches −60 dB at T60. The experiments keep the response up to "
            "the last tap.",
        ),
    }
