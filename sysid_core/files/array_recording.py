"""A recording of several microphones: one file of many channels, or one file each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.files.access import File, Readable
from sysid_core.files.audio import read_audio
from sysid_core.recording.clipping import Clipping
from sysid_core.recording.timing import retimed


@dataclass(frozen=True, eq=False)
class ArrayRecording:
    """`signals` (microphones, samples) at `fs` Hz, and sentences on what is amiss in the files."""

    signals: Floats
    fs: float
    notes: list[str]


def read_array_recording(sources: Sequence[Readable], fs: float | None = None) -> ArrayRecording:
    """Every channel of every file in order, at `fs` or the first file's rate, cut to the shortest.

    The files are taken to start at the same moment.
    """
    parts, notes = [], []
    for source in sources:
        file = File.of(source)
        signals, rate = read_audio(file)
        signals, fs = np.ascontiguousarray(signals), fs or rate
        for channel, signal in enumerate(signals):
            where = f" in channel {channel}" if len(signals) > 1 else ""
            if not signal.size or not np.ptp(signal):
                raise file.error(f"is silent{where}. Leave that microphone out.")
            if clipped := len(Clipping.of(signal).places):
                notes.append(f"{file.name} is clipped{where}, in {clipped:,} samples.")
        if rate != fs:
            file.check_size([round(signals.size * fs / rate)])
            notes.append(
                f"{file.name} was resampled from {rate:g} to {fs:g} Hz. "
                "Microphones of one array must share a clock."
            )
        parts.append((file, retimed(signals, fs / rate)))
    if fs is None:
        raise ValueError("Give at least one recording.")
    shortest, samples = min(((file, one.shape[1]) for file, one in parts), key=lambda p: p[1])
    if any(one.shape[1] > samples for _, one in parts):
        notes.append(f"All were cut to the {samples / fs:.3f} s of {shortest.name}.")
    cut = [one[:, :samples] for _, one in parts]
    return ArrayRecording(np.vstack(cut) if len(cut) > 1 else cut[0], fs, notes)
