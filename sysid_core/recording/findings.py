"""What a user should know about a recording: typed values, and the one place that words them."""

from dataclasses import asdict, dataclass
from typing import Any

from sysid_core.arrays import decibels


@dataclass(frozen=True)
class Finding:
    """`str` gives its sentence. A problem limits the result; anything else was dealt with."""

    is_problem = False

    def to_dict(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, **asdict(self)}


@dataclass(frozen=True)
class SourceNotFound(Finding):
    is_problem = True

    def __str__(self) -> str:
        return (
            "The microphone does not contain this source, or too faintly to find it. Check the "
            "channel, any offset that was given, and that the source is the file that was played."
        )


@dataclass(frozen=True)
class Resampled(Finding):
    """Rates in Hz. Nothing above `bandwidth` was used."""

    source_fs: float
    microphone_fs: float
    fs: float
    bandwidth: float

    def __str__(self) -> str:
        return (
            f"Resampled to {self.fs:g} Hz, from a source at {self.source_fs:g} Hz and a microphone "
            f"at {self.microphone_fs:g} Hz; they share the band up to {self.bandwidth:g} Hz."
        )


@dataclass(frozen=True)
class Offset(Finding):
    samples: int

    def __str__(self) -> str:
        return (
            f"The response starts {abs(self.samples)} samples "
            f"{'late' if self.samples > 0 else 'early'} in the microphone signal; an offset of 0 "
            "takes the signals as they are."
        )


@dataclass(frozen=True)
class ClockDrift(Finding):
    ppm: float

    def __str__(self) -> str:
        return (
            f"Corrected a clock drift: the microphone's clock runs {abs(self.ppm):.1f} ppm "
            f"{'faster' if self.ppm > 0 else 'slower'} than the source's."
        )


@dataclass(frozen=True)
class Repeats(Finding):
    """When each playing began, in samples of the source after the first."""

    starts: tuple[int, ...]

    def __str__(self) -> str:
        return f"The source was played {len(self.starts)} times, and all of them were used."


@dataclass(frozen=True)
class DcOffset(Finding):
    """The largest at any microphone."""

    level: float

    def __str__(self) -> str:
        return f"Removed a DC offset of {self.level:.3g} from the microphone signal."


@dataclass(frozen=True)
class Clipped(Finding):
    share: float
    is_problem = True

    def __str__(self) -> str:
        return (
            f"{100 * self.share:.2g}% of the microphone's samples are clipped, and were kept out "
            "of the fit. Record at a lower level."
        )


@dataclass(frozen=True)
class NarrowBand(Finding):
    """In Hz, or in cycles a sample if the rate is not known."""

    low: float
    high: float
    unit: str
    is_problem = True

    def __str__(self) -> str:
        digits = 0 if self.unit == "Hz" else 3
        return (
            f"The source excited only {self.low:.{digits}f} to {self.high:.{digits}f} {self.unit}; "
            "the recording says little about the response outside that band."
        )


@dataclass(frozen=True)
class Tail(Finding):
    """The share of the sound that comes from outside the taps."""

    share: float
    is_problem = True

    def __str__(self) -> str:
        return (
            f"The response outlasts its taps: {decibels(self.share):.0f} dB of the sound lies "
            "outside them."
        )


@dataclass(frozen=True)
class PathVaries(Finding):
    """The share of the sound that no one response can follow."""

    share: float
    is_problem = True

    def __str__(self) -> str:
        return (
            f"The path varied during the recording, by {decibels(self.share):.0f} dB of the sound: "
            "something moved, or a gain changed. The response is an average."
        )


@dataclass(frozen=True)
class PoorModel(Finding):
    trust: float
    is_problem = True

    def __str__(self) -> str:
        return (
            f"The model explains this recording poorly (trust {self.trust:.2f}): the room or the "
            "position differs from training."
        )
