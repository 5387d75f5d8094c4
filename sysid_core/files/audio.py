"""Audio files, in any format that libsndfile reads."""

import io
import math
import os
from pathlib import Path

import numpy as np
import soundfile

from sysid_core.arrays import Floats
from sysid_core.files.access import File, FileError, replacing
from sysid_core.files.contents import Contents, Hints, check_finite, chosen_channels
from sysid_core.parallel import checkpoint

SUFFIXES = {f".{name.lower()}" for name in soundfile.available_formats()} - {".raw"}
SUFFIXES |= {".aif", ".aifc", ".oga", ".opus", ".snd", ".wave", ".bwf"}


def read_audio(file: File, frames: int | None = None) -> tuple[Floats, float]:
    """Samples (channels, frames), with full scale at 1, and the sample rate."""
    with file.reading("audio") as stream, soundfile.SoundFile(stream) as sound:
        wanted = min(sound.frames, frames or sound.frames)
        file.check_size((wanted, sound.channels))
        samples = sound.read(wanted, always_2d=True).T
    check_finite(file, samples)
    return samples, float(sound.samplerate)


def save_audio(samples: Floats, fs: int, path: str | os.PathLike[str]) -> None:
    """Write (frames,) or (channels, frames) atomically, as 24-bit PCM, which any player opens."""
    if (suffix := Path(path).suffix.lower()) not in (".wav", ".flac"):
        raise FileError(f"{path}: a signal is written as .wav or .flac.")
    encoded = io.BytesIO()  # libsndfile's callbacks would swallow the error of a full disk
    soundfile.write(encoded, samples.T, fs, "PCM_24", format=suffix[1:])
    with replacing(path) as stream:
        stream.write(encoded.getbuffer())


def read_audio_set(files: list[File], hints: Hints) -> Contents:
    """One response from each file or, from a lone file, one from each channel."""
    if len(files) == 1:
        if hints.microphones:
            raise files[0].error("is one position only. --microphones needs a file for each.")
        samples, fs = read_audio(files[0], hints.taps)
        return Contents(samples[:, None, None], fs)
    responses: list[Floats] = []
    longest = 0
    for file in files:
        checkpoint()
        samples, rate = read_audio(file, hints.taps)
        responses.append(chosen_channels(file, samples[None], hints)[0].copy())
        axes = responses[-1].shape[:-1]
        if len(responses) == 1:
            fs, first_axes = rate, axes
        if (rate, axes) != (fs, first_axes):
            raise file.error(
                f"has {math.prod(axes)} channel(s) at {rate:g} Hz, but {files[0].name} has "
                f"{math.prod(first_axes)} at {fs:g} Hz."
            )
        if samples.shape[1] > longest:
            file.check_size((len(files), *axes, longest := samples.shape[1]))
    stacked = np.zeros((len(files), *first_axes, longest))
    for row, response in zip(stacked, responses, strict=True):
        row[..., : response.shape[-1]] = response
    return Contents(stacked, fs)
