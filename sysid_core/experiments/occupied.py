"""Koren's scene with a person in it, and where that person can stand."""

from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.layouts import ARC
from sysid_core.acoustics.person import RADIUS, Person, simulate_with_person
from sysid_core.arrays import Floats
from sysid_core.experiments.settings import Scene

_CLEARANCE = 0.1  # metres from the body to walls, microphone and arc; sources sway by 3 cm
_STEP = 0.05  # metres between the places that are offered in place of an impossible one


@dataclass(frozen=True, kw_only=True)
class OccupiedScene(Scene):
    """Always simulated by the built-in image method, with its high-pass."""

    person: Person

    def __post_init__(self) -> None:
        super().__post_init__()
        if (free := nearest_free_place(self, self.person)) != self.person:
            raise ValueError(
                f"A person at ({self.person.x:g}, {self.person.y:g}) m is not {_CLEARANCE:g} m "
                "clear of the walls, the microphone and the sources' arc. "
                f"The nearest place that works is ({free.x:g}, {free.y:g}) m."
            )

    def responses(self, points: Floats, taps: int | None = None) -> Floats:
        return simulate_with_person(
            self.room, self.person, self.mic, points, self.fs, taps or self.taps
        )


def arc_of(scene: Scene) -> Floats:
    """Where the source may stand, degree by degree: (91, 3) metres."""
    return scene.points(np.linspace((0, 0), ARC.span, 91))


def nearest_free_place(scene: Scene, person: Person) -> Person:
    """The person, moved if need be to stand clear of the walls, the microphone and the arc."""
    floor, taken = np.array(scene.room.size[:2]), np.vstack([scene.mic, arc_of(scene)])[:, :2]

    def are_free(places: Floats) -> Floats:
        to_walls = np.minimum(places, floor - places).min(axis=1)
        to_taken = np.linalg.norm(places[:, None] - taken, axis=2).min(axis=1)
        return np.minimum(to_walls, to_taken) >= RADIUS + _CLEARANCE

    wished = np.array([[person.x, person.y]])
    if are_free(wished)[0]:
        return person
    places = (np.indices((floor / _STEP).astype(int)).reshape(2, -1).T * _STEP).round(2)
    places = places[are_free(places)]
    return Person(*places[np.linalg.norm(places - wished, axis=1).argmin()].tolist())
