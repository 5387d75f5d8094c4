"""Where a moving source is at each moment: a path through waypoints, walked to and fro."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from sysid_core.acoustics.layouts import ARC, to_angles, to_cartesian
from sysid_core.acoustics.room import format_point
from sysid_core.arrays import Floats, one_of, within
from sysid_core.experiments.settings import Scene

Waypoints = tuple[tuple[float, float], ...]  # (x, y) in metres, at the microphone's height

PATHS = {
    "still": "Still",
    "walk": "A steady walk",
    "back-and-forth": "Back and forth",
    "jump": "A jump",
    "excursion": "Off the arc and back",
    "drawn": "Drawn on the floor plan",
}
FASTEST = 2.0  # m/s
MOST_WAYPOINTS = 60
# Each corner's azimuth in degrees, and its metres outside the arc.
_CORNERS: dict[str, list[tuple[float, float]]] = {
    "still": [(40, 0)],
    "walk": [(5, 0), (85, 0)],
    "back-and-forth": [(30, 0), (55, 0)],
    "jump": [(5, 0), (40, 0)],
    "excursion": [(5, 0), (35, 0), (43, -0.3), (51, 0), (85, 0)],
}
_JUMP = 45  # degrees, halfway through
_TURNING = 0.2  # seconds in which the source turns round at either end
_CLEARANCE = 0.1  # metres from the walls
_NEAREST = 0.3  # metres from the microphone
_SNAP = 0.15  # metres from the arc; about ten pixels of a floor plan
_PIECES = 256  # between two waypoints, over which the length is measured


@dataclass(frozen=True)
class Walk:
    """A path of `PATHS` at `speed` m/s. "drawn" goes through the `waypoints`, or is "still".

    Between two waypoints the azimuth and the distance from the microphone change in proportion,
    so the way between two points of the arc is the arc.
    """

    path: str = "walk"
    speed: float = 0.5
    waypoints: Waypoints = ()
    scene: Scene = Scene()  # noqa: RUF009

    def __post_init__(self) -> None:
        one_of(self.path, "path", PATHS)
        within(self.speed, "The speed (m/s)", 0, FASTEST)
        object.__setattr__(self, "waypoints", tuple((x, y) for x, y in self.waypoints))
        if len(self.waypoints) > MOST_WAYPOINTS:
            raise ValueError(f"A path has at most {MOST_WAYPOINTS} waypoints. Start a new one.")
        for x, y in self.waypoints:
            point = self.scene.room.points_inside((x, y, self.scene.mic[2]), "The waypoint")[0]
            if np.linalg.norm(point - self.scene.mic) < _NEAREST - 0.001:
                raise ValueError(
                    f"The waypoint at {format_point(point)} is too near the microphone. "
                    f"Keep it {_NEAREST:g} m away."
                )

    @property
    def route(self) -> Floats:
        """The whole path, (points, 3) metres, with a row of NaN at a jump."""
        way = self._way()
        if self.path == "jump":
            way = np.vstack([way, [np.nan] * 2, np.add(way, (_JUMP, 0))])
        return _points(self.scene, way)

    def positions(self, samples: int) -> Floats:
        """(samples, 3) metres, at the scene's sample rate."""
        way, fs = self._way(), self.scene.fs
        steps = np.linalg.norm(np.diff(_points(self.scene, way), axis=0), axis=1)
        along, half = np.r_[0, np.cumsum(steps)], round(_TURNING * fs / 2)
        walked = self.speed * np.arange(-half, samples + half) / fs
        folded = along[-1] - np.abs(walked % (2 * along[-1] or 1) - along[-1])
        eased = uniform_filter1d(folded, 2 * half + 1)[half:-half]
        polar = np.column_stack([np.interp(eased, along, column) for column in way.T])
        if self.path == "jump":
            polar[samples // 2 :, 0] += _JUMP
        return _points(self.scene, polar)

    def _way(self) -> Floats:
        """Azimuths (°) and distances (m) along the path, (points, 2)."""
        if self.path == "drawn" and self.waypoints:
            corners = _polar(self.scene, np.array(self.waypoints))
            corners[:, 0] = np.unwrap(corners[:, 0], period=360)
        else:
            corners = np.add(_CORNERS.get(self.path, _CORNERS["still"]), (0, self.scene.distance))
        legs = (np.linspace(a, b, _PIECES, endpoint=False) for a, b in itertools.pairwise(corners))
        return np.vstack([*legs, corners[-1]])

    def extended(self, x: float, y: float) -> Waypoints:
        """The waypoints after a click at (x, y), which snaps to the arc and keeps clear of the
        walls and the microphone. It starts a new path unless this one is drawn."""
        scene, before = self.scene, self.waypoints if self.path == "drawn" else ()
        azimuth, distance = _polar(scene, np.array([[x, y]]))[0]
        on_arc = _points(scene, np.array([[np.clip(azimuth, 0, ARC.span[0]), scene.distance]]))
        free = _points(scene, np.array([[azimuth, max(distance, _NEAREST)]]))
        point = (on_arc if np.linalg.norm(on_arc - free) < _SNAP else free)[0, :2]
        if before and np.linalg.norm(point - before[-1]) < _SNAP:  # a drag reports every pixel
            return before
        return (*before, (round(float(point[0]), 4), round(float(point[1]), 4)))


def _polar(scene: Scene, places: Floats) -> Floats:
    """(n, 2) metres on the floor to azimuths (°) and distances (m) from the microphone."""
    points = np.column_stack([places, np.full(len(places), scene.mic[2])])
    distances = np.linalg.norm(points - scene.mic, axis=1)
    return np.column_stack([to_angles(points, scene.mic)[:, 0], distances])


def _points(scene: Scene, polar: Floats) -> Floats:
    """The reverse, as (n, 3) metres. A path that would leave the room runs along its wall."""
    points = to_cartesian(polar * (1, 0), polar[:, 1], scene.mic)
    return np.clip(points, _CLEARANCE, np.subtract(scene.room.size, _CLEARANCE))
