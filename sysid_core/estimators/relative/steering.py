"""What a method for an unknown talker is asked, and what it answers."""

from dataclasses import dataclass

from sysid_core.arrays import Floats, Spectra


@dataclass(frozen=True)
class RelativeOptions:
    """`hop` is half the frame length in samples; None leaves it to the method.

    `reference` is the microphone by which a method divides, if it does.
    """

    hop: int | None = None
    reference: int = 0


@dataclass(frozen=True, eq=False)
class Place:
    """Where the talker is, in metres.

    position : (3,)
    uncertainty : its expected distance from the true one, counting the alternatives
    alternatives : (n, 3) other places, well apart, that explain the recording about as well
    likelihood : the log likelihood at each of the model's anchors, less the highest found
    """

    position: Floats
    uncertainty: float
    alternatives: Floats
    likelihood: Floats


@dataclass(frozen=True, eq=False)
class Steering:
    """`directions` (bins, M) and the noise's covariance (bins, M, M), each at even steps from 0 Hz
    to half the rate, found in frames of 2 · hop. `trust` is the model's share in the directions."""

    directions: Spectra
    noise: Spectra
    hop: int
    place: Place | None = None
    trust: float | None = None
