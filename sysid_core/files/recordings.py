"""`identify`, for two audio files."""

import functools
from dataclasses import dataclass

from sysid_core.arrays import Floats
from sysid_core.estimators.estimate import Estimate
from sysid_core.estimators.identify import Pairs, identify
from sysid_core.files.access import File, Readable
from sysid_core.files.audio import read_audio
from sysid_core.files.contents import Hints, chosen_microphones, one_channel
from sysid_core.models.model import Model
from sysid_core.recording.timing import retimed


@dataclass(frozen=True, eq=False)
class Signals:
    """The source x at `fs`, and the `microphone` signal at its own rate, as `predict` gives it.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> signals = sysid.Signals(np.ones(80), 8000, np.ones(480), microphone_fs=48_000)
    >>> signals.y.shape
    (80,)
    """

    x: Floats
    fs: float
    microphone: Floats
    microphone_fs: float

    @functools.cached_property
    def y(self) -> Floats:
        """The microphone signal at `fs`."""
        return retimed(self.microphone, self.fs / self.microphone_fs)


def read_signals(
    source: Readable,
    microphone: Readable,
    *,
    loudspeakers: int = 1,
    source_channel: int | None = None,
    channel: int | None = None,
    microphones: bool = False,
) -> Signals:
    """Read what was played and what was heard. Several loudspeakers are the source's channels."""
    played, heard = File.of(source), File.of(microphone)
    (x, fs), (y, rate) = read_audio(played), read_audio(heard)
    y = chosen_microphones(heard, y[None], Hints(channel, microphones=microphones))[0]
    if loudspeakers == 1:
        x = one_channel(played, x, source_channel, "--source-channel")
    elif source_channel is not None:
        raise played.error(f"--source-channel keeps one channel, but {loudspeakers} are needed.")
    elif len(x) != loudspeakers:
        raise played.error(
            f"has {len(x)} channel(s), but {loudspeakers} loudspeakers are expected."
        )
    for file, signal in ((played, x), (heard, y)):
        if not signal.any():
            raise file.error("is silent: every sample is zero.")
    return Signals(x, fs, y if microphones else y[0], rate)


def identify_files(
    model: Model | None,
    source: Readable,
    microphone: Readable,
    *,
    loudspeakers: int = 1,
    source_channel: int | None = None,
    channel: int | None = None,
    microphones: bool = False,
    method: str = "auto",
    taps: int | None = None,
    offset: int | None = None,
    drift: float | None = None,
    edges: str | None = None,
    repeats: int | None = None,
    dc: float | None = None,
    clip: float | None = None,
    bandwidth: float | None = None,
    k: int | None = None,
    dimension: int | str | None = None,
    neighbours: Pairs | None = None,
    segments: int | None = None,
) -> tuple[Estimate, Signals]:
    """`identify` for two files: the estimate, and the signals that it came from.

    Parameters
    ----------
    source, microphone
        What was played and what was heard: audio, MAT or NPZ files, at any two sample rates.
    loudspeakers
        How many channels of the source were played. A model fixes it.
    source_channel, channel
        The channel to use of the source and of the microphone file, from 0.
    microphones
        Keep every channel of the microphone file, as a model of several microphones does.

    The other parameters are those of `identify`.

    Examples
    --------
    >>> import numpy as np
    >>> import soundfile
    >>> import sysid_core as sysid
    >>> x = np.random.default_rng(0).uniform(-0.5, 0.5, 4000)
    >>> soundfile.write("played.wav", x, 8000)
    >>> soundfile.write("heard.wav", np.convolve(x, [0.5, -0.25]), 8000)
    >>> estimate, signals = sysid.identify_files(None, "played.wav", "heard.wav", taps=2)
    >>> estimate.response.round(2).tolist(), signals.fs
    ([0.5, -0.25], 8000.0)
    """
    if model and loudspeakers not in (1, model.training.loudspeakers):
        count = model.training.loudspeakers
        raise ValueError(f"loudspeakers = {loudspeakers}, but the model was trained on {count}.")
    signals = read_signals(
        source,
        microphone,
        loudspeakers=model.training.loudspeakers if model else loudspeakers,
        source_channel=source_channel,
        channel=channel,
        microphones=microphones or (model is not None and model.training.microphones > 1),
    )
    x, y, heard = signals.x, signals.microphone, File.of(microphone)
    seconds = max(x.size / signals.fs, y.size / signals.microphone_fs)
    heard.check_size([round(seconds * (model.training.fs if model else signals.fs))])
    try:
        found = identify(
            model,
            x,
            y,
            fs=signals.fs,
            microphone_fs=signals.microphone_fs,
            method=method,
            taps=taps,
            offset=offset,
            drift=drift,
            edges=edges,
            repeats=repeats,
            dc=dc,
            clip=clip,
            bandwidth=bandwidth,
            k=k,
            dimension=dimension,
            neighbours=neighbours,
            segments=segments,
        )
    except ValueError as error:
        raise heard.error(str(error)) from error
    return found, signals
