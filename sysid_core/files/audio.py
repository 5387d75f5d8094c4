"""Audio files, each read by the library for its kind."""

import io
import os
import re
from pathlib import Path
from typing import IO

import soundfile

from sysid_core.arrays import Floats
from sysid_core.files import compressed_audio
from sysid_core.files.access import File, FileError, replacing
from sysid_core.files.audio_headers import finished
from sysid_core.files.contents import check_finite

SUFFIXES = {f".{name.lower()}" for name in soundfile.available_formats()} - {".raw"}
SUFFIXES |= {".aif", ".aifc", ".oga", ".opus", ".snd", ".wave", ".bwf"} | compressed_audio.SUFFIXES
ARRAY_SUFFIXES = {".mat", ".npz"}  # these can hold a signal together with its sample rate
REW_ADVICE = (
    "is a text export of REW. Export WAV instead: File > Export > Export impulse response as WAV"
)
_UNKNOWN_LENGTH = 2**63 - 1  # libsndfile's count for a FLAC that came through a pipe


def read_audio(file: File) -> tuple[Floats, float]:
    """Samples (channels, frames), with full scale at 1, and the sample rate."""
    if file.suffix in ARRAY_SUFFIXES:
        from sysid_core.files.numeric import read_signal

        return read_signal(file)
    if is_rew_text(file):
        raise file.error(f"{REW_ADVICE}.")
    read = compressed_audio.decode if file.suffix in compressed_audio.SUFFIXES else _read_sound
    with file.reading("audio") as stream:
        samples, fs = read(file, stream)
    check_finite(file, samples)
    return samples, fs


def is_rew_text(file: File) -> bool:
    """Room EQ Wizard names itself in the comments that open its text files."""
    if file.suffix not in (".txt", ".frd", ".csv"):
        return False
    with file.reading("text") as stream:
        return bool(re.match(rb"\W*\*.*(\bREW\b|Room EQ Wizard)", stream.read(200)))


def _read_sound(file: File, stream: IO[bytes]) -> tuple[Floats, float]:
    with soundfile.SoundFile(finished(file, stream)) as sound:
        if sound.frames != _UNKNOWN_LENGTH:
            file.check_size((sound.frames, sound.channels))
            return sound.read(sound.frames, always_2d=True).T, float(sound.samplerate)
    return compressed_audio.decode(file, stream)


def save_audio(samples: Floats, fs: int, path: str | os.PathLike[str]) -> None:
    """Write (frames,) or (channels, frames) atomically, as 24-bit PCM, which any player opens."""
    if (suffix := Path(path).suffix.lower()) not in (".wav", ".flac"):
        raise FileError(f"{path}: a signal is written as .wav or .flac.")
    encoded = io.BytesIO()  # libsndfile's callbacks would swallow the error of a full disk
    soundfile.write(encoded, samples.T, fs, "PCM_24", format=suffix[1:])
    with replacing(path) as stream:
        stream.write(encoded.getbuffer())
