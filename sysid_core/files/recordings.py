"""`identify`, for two audio files."""

from dataclasses import dataclass, replace
from typing import Any

from sysid_core.acoustics.signals import resampled
from sysid_core.arrays import Floats
from sysid_core.estimators.estimate import Estimate
from sysid_core.estimators.identify import identify
from sysid_core.files.access import File, Readable
from sysid_core.files.audio import read_audio
from sysid_core.files.contents import one_channel
from sysid_core.models.model import Model


@dataclass(frozen=True, eq=False)
class Signals:
    """x and y for `identify`, both at `fs`."""

    x: Floats
    y: Floats
    fs: float
    notes: tuple[str, ...] = ()


def read_signals(
    source: Readable,
    microphone: Readable,
    *,
    loudspeakers: int = 1,
    source_channel: int | None = None,
    channel: int | None = None,
) -> Signals:
    """Read what was played and what was heard. Several loudspeakers are the source's channels."""
    played, heard = File.of(source), File.of(microphone)
    (x, fs), (y, rate) = read_audio(played), read_audio(heard)
    y = one_channel(heard, y, channel)
    if loudspeakers == 1:
        x = one_channel(played, x, source_channel, "--source-channel")
    elif len(x) != loudspeakers:
        raise played.error(
            f"has {len(x)} channel(s), but {loudspeakers} loudspeakers are expected."
        )
    for file, signal in ((played, x), (heard, y)):
        if not signal.any():
            raise file.error("is silent: every sample is zero.")
    if rate == fs:
        return Signals(x, y, fs)
    heard.check_size([round(len(y) * fs / rate)])
    return Signals(
        x,
        resampled(y, fs / rate),
        fs,
        (f"Resampled {heard.name} from {rate:g} Hz to the source's {fs:g} Hz.",),
    )


def identify_files(
    model: Model | None,
    source: Readable,
    microphone: Readable,
    *,
    loudspeakers: int = 1,
    source_channel: int | None = None,
    channel: int | None = None,
    **options: Any,
) -> tuple[Estimate, Signals]:
    """The estimate and the signals it came from. Other keywords go to `identify`."""
    count = model.training.size // model.training.taps if model else loudspeakers
    signals = read_signals(
        source, microphone, loudspeakers=count, source_channel=source_channel, channel=channel
    )
    heard = File.of(microphone)
    if model:
        heard.check_size(
            [round(max(signals.x.size, signals.y.size) * model.training.fs / signals.fs)]
        )
    try:
        estimate = identify(model, signals.x, signals.y, fs=signals.fs, **options)
    except ValueError as error:
        raise heard.error(str(error)) from error
    return replace(estimate, notes=signals.notes + estimate.notes), signals
