"""What a user should know about a recording: typed values, and the one place that words them."""

from dataclasses import asdict, dataclass
from typing import Any

from sysid_core.arrays import decibels


@dataclass(frozen=True)
class Finding:
    """`str` gives its sentence. A problem limits the result; anything else was dealt with.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> x = np.random.default_rng(0).standard_normal(4000)
    >>> estimate = sysid.identify(None, x, np.convolve(x, [1, -0.5]) + 0.3, taps=2)
    >>> [(type(one).__name__, one.is_problem) for one in estimate.findings]
    [('DcOffset', False)]
    """

    is_problem = False

    def to_dict(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, **asdict(self)}


@dataclass(frozen=True)
class SourceNotFound(Finding):
    """The estimate means nothing, and its `found` is False.

    >>> import sysid_core as sysid
    >>> print(sysid.SourceNotFound())
    The microphone does not contain this source, ...
    """

    is_problem = True

    def __str__(self) -> str:
        return (
            "The microphone does not contain this source, or too faintly to find it. Check the "
            "channel, any offset that was given, and that the source is the file that was played."
        )


@dataclass(frozen=True)
class Resampled(Finding):
    """Rates in Hz. Nothing above `bandwidth` was used.

    >>> import sysid_core as sysid
    >>> print(sysid.Resampled(source_fs=48_000, microphone_fs=8000, fs=48_000, bandwidth=3600))
    Resampled to 48000 Hz, from a source at 48000 Hz and a microphone at 8000 Hz; ...
    """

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
    """By how much tap 0 is late in the microphone signal; negative if it is early.

    >>> import sysid_core as sysid
    >>> print(sysid.Offset(samples=120))
    The response starts 120 samples late in the microphone signal; ...
    """

    samples: int

    def __str__(self) -> str:
        return (
            f"The response starts {abs(self.samples)} samples "
            f"{'late' if self.samples > 0 else 'early'} in the microphone signal; an offset of 0 "
            "takes the signals as they are."
        )


@dataclass(frozen=True)
class ClockDrift(Finding):
    """Positive if the microphone's clock runs fast.

    >>> import sysid_core as sysid
    >>> print(sysid.ClockDrift(ppm=-40))
    Corrected a clock drift: the microphone's clock runs 40.0 ppm slower than the source's.
    """

    ppm: float

    def __str__(self) -> str:
        return (
            f"Corrected a clock drift: the microphone's clock runs {abs(self.ppm):.1f} ppm "
            f"{'faster' if self.ppm > 0 else 'slower'} than the source's."
        )


@dataclass(frozen=True)
class Repeats(Finding):
    """When each playing began, in samples of the source after the first.

    >>> import sysid_core as sysid
    >>> print(sysid.Repeats(starts=(0, 48_000)))
    The source was played 2 times, and all of them were used.
    """

    starts: tuple[int, ...]

    def __str__(self) -> str:
        return f"The source was played {len(self.starts)} times, and all of them were used."


@dataclass(frozen=True)
class DcOffset(Finding):
    """The largest at any microphone.

    >>> import sysid_core as sysid
    >>> print(sysid.DcOffset(level=0.02))
    Removed a DC offset of 0.02 from the microphone signal.
    """

    level: float

    def __str__(self) -> str:
        return f"Removed a DC offset of {self.level:.3g} from the microphone signal."


@dataclass(frozen=True)
class Clipped(Finding):
    """The share of the microphone's samples that are clipped.

    >>> import sysid_core as sysid
    >>> print(sysid.Clipped(share=0.03))
    3% of the microphone's samples are clipped, ...
    """

    share: float
    is_problem = True

    def __str__(self) -> str:
        return (
            f"{100 * self.share:.2g}% of the microphone's samples are clipped, and were kept out "
            "of the fit. Record at a lower level."
        )


@dataclass(frozen=True)
class NarrowBand(Finding):
    """In Hz, or in cycles a sample if the rate is not known.

    >>> import sysid_core as sysid
    >>> print(sysid.NarrowBand(low=300, high=3400, unit="Hz"))
    The source excited only 300 to 3400 Hz; ...
    """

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
    """The share of the sound that comes from outside the taps.

    >>> import sysid_core as sysid
    >>> print(sysid.Tail(share=0.01))
    The response outlasts its taps: -20 dB of the sound lies outside them.
    """

    share: float
    is_problem = True

    def __str__(self) -> str:
        return (
            f"The response outlasts its taps: {decibels(self.share):.0f} dB of the sound lies "
            "outside them."
        )


@dataclass(frozen=True)
class PathVaries(Finding):
    """The share of the sound that no one response can follow.

    >>> import sysid_core as sysid
    >>> print(sysid.PathVaries(share=0.1))
    The path varied during the recording, by -10 dB of the sound: ...
    """

    share: float
    is_problem = True

    def __str__(self) -> str:
        return (
            f"The path varied during the recording, by {decibels(self.share):.0f} dB of the sound: "
            "something moved, or a gain changed. The response is an average."
        )


@dataclass(frozen=True)
class PoorModel(Finding):
    """The estimate's `trust` is low.

    >>> import sysid_core as sysid
    >>> print(sysid.PoorModel(trust=0.2))
    The model explains this recording poorly (trust 0.20): ...
    """

    trust: float
    is_problem = True

    def __str__(self) -> str:
        return (
            f"The model explains this recording poorly (trust {self.trust:.2f}): the room or the "
            "position differs from training."
        )
