"""What a reader is told, and what it returns."""

from dataclasses import dataclass

import numpy as np

from sysid_core.arrays import Floats, whole_number
from sysid_core.files.access import File, Question


@dataclass(frozen=True)
class Hints:
    """What settles an ambiguous file. Each is the command-line option of the same name.

    channel : which receiver, from 0
    loudspeakers : the channels are loudspeakers, so keep them all
    variable : which array of a MAT or NPZ file, such as "out.image"
    time_axis : which of that array's axes is time, from 0
    fs : the sample rate in Hz, for files that state none
    taps : keep only this many taps
    microphones : the channels or receivers are microphones, so keep them all
    """

    channel: int | None = None
    loudspeakers: bool = False
    variable: str | None = None
    time_axis: int | None = None
    fs: float | None = None
    taps: int | None = None
    microphones: bool = False

    def __post_init__(self) -> None:
        if self.taps is not None:
            whole_number(self.taps, "taps", 1, 2**31)
        if self.microphones and self.channel is not None:
            raise ValueError(
                f"--microphones keeps every channel, and --channel {self.channel} keeps one. "
                "Give only one of them."
            )

    def check_known_layout(self, file: File, fs: float) -> None:
        """Refuse what cannot apply to a file that states its own axes and sample rate."""
        for option, value in (("--variable", self.variable), ("--time-axis", self.time_axis)):
            if value is not None:
                raise file.error(f"has no arrays or axes to choose from. Leave out {option}.")
        if self.fs is not None and self.fs != fs:
            raise file.error(f"states {fs:g} Hz, not {self.fs:g}. Leave out --fs.")


@dataclass(frozen=True, eq=False)
class Contents:
    """responses are (n, microphones, loudspeakers, taps)."""

    responses: Floats
    fs: float
    positions: Floats | None = None
    clusters: np.ndarray | None = None
    origin: Floats | tuple[float, float, float] = (0.0, 0.0, 0.0)
    notes: tuple[str, ...] = ()  # plain sentences on what the reader did


def one_channel(
    file: File, signals: Floats, channel: int | None, option: str = "--channel"
) -> Floats:
    """(channels, ...) to (...): the chosen channel, or the only one that differs."""
    if channel is None and (signals == signals[:1]).all():
        return signals[0]
    if channel is None or not 0 <= channel < len(signals):
        wrong = "that differ" if channel is None else f"and none is number {channel}"
        others = ", or keep them all with --microphones" if option == "--channel" else ""
        raise file.error(
            f"has {len(signals)} channel(s) or receiver(s) {wrong}. "
            f"Choose one with {option}, from 0 to {len(signals) - 1}{others}.",
            Question(option.lstrip("-").replace("-", "_"), tuple(range(len(signals)))),
        )
    return signals[channel]


def chosen_microphones(file: File, responses: Floats, hints: Hints) -> Floats:
    """(n, receivers, ...) to (n, microphones, ...): all of them, or one."""
    if hints.microphones:
        return responses
    return one_channel(file, responses.swapaxes(0, 1), hints.channel)[:, None]


def chosen_channels(file: File, responses: Floats, hints: Hints) -> Floats:
    """(n, channels, taps) to (n, microphones, loudspeakers, taps)."""
    if hints.loudspeakers and hints.microphones:
        raise file.error("has one set of channels: give --microphones or --loudspeakers, not both.")
    if hints.loudspeakers:
        return responses[:, None]
    return chosen_microphones(file, responses[:, :, None], hints)


def check_finite(file: File, values: Floats) -> None:
    if not values.size:
        raise file.error("holds no samples.")
    if not np.isfinite(values).all():
        raise file.error("holds NaN or infinite samples.")
