"""What a user may settle about a recording, in place of what would be found."""

from dataclasses import dataclass

from sysid_core.arrays import one_of, whole_number, within
from sysid_core.recording.rows import EDGES
from sysid_core.recording.timing import Timing

USUAL_FS = 16_000.0  # turns seconds into samples where no rate is known


@dataclass(frozen=True)
class Choices:
    """Each is the keyword of `identify` of the same name; None leaves it to the recording."""

    taps: int | None = None
    offset: int | None = None
    drift: float | None = None
    edges: str | None = None
    repeats: int | None = None
    dc: float | None = None
    clip: float | None = None
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        if self.offset is not None:
            whole_number(self.offset, "offset", -(2**31), 2**31)
        if self.drift is not None:
            within(self.drift, "drift (ppm)", -1000, 1000)
        if self.edges is not None:
            one_of(self.edges, "edges", EDGES)
        if self.repeats is not None:
            whole_number(self.repeats, "repeats", 1, 10_000)
        if self.dc is not None:
            within(self.dc, "dc", -1e30, 1e30)
        if self.clip is not None and not self.clip > 0:
            raise ValueError(f"clip = {self.clip} must be above 0; inf takes no sample as clipped.")

    def timing(
        self, fs: float | None, source_fs: float | None, microphone_fs: float | None
    ) -> Timing:
        """For a response at `fs`. A rate that is not given equals the one before it."""
        if source_fs is None and microphone_fs is not None:
            raise ValueError("microphone_fs needs the source's rate too, as fs.")
        for name, rate in (("fs", source_fs), ("microphone_fs", microphone_fs)):
            if rate is not None:
                within(rate, f"The sample rate {name} (Hz)", 1, 10_000_000)
        if self.bandwidth is not None and not (fs or source_fs):
            raise ValueError("bandwidth is in Hz, and so needs the sample rate fs.")
        fs = fs or source_fs or USUAL_FS
        rates = float(fs), float(source_fs or fs), float(microphone_fs or source_fs or fs)
        top = min(rates) / 2
        if self.bandwidth is not None:
            top = within(self.bandwidth, "bandwidth (Hz)", top / 100, top)
        timing = Timing(*rates, top, (self.drift or 0) * 1e-6)
        lag = self.lag(timing) or 0
        return Timing(*rates, top, timing.drift, lag - round(lag))

    def lag(self, timing: Timing) -> float | None:
        """The offset in samples of the working clock."""
        return None if self.offset is None else self.offset * timing.fs / timing.source_fs
