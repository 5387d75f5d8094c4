"""What each prior of the ladder returns."""

from dataclasses import dataclass

from sysid_core.arrays import Floats

SURPRISE = 7.0  # nats of evidence before a gain or a diffuse part is believed


@dataclass(frozen=True, eq=False)
class Candidate:
    """`shortfall` is the energy, in y, of what this prior misses even in the trained room."""

    response: Floats
    dimension: float
    shortfall: float = 0.0
    position: Floats | None = None
    uncertainty: float | None = None
    trust: float = 1.0
