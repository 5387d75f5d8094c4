"""The sound file that a command writes."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sysid_core.arrays import Floats


def check_sound_name(output: str) -> None:
    if Path(output).suffix.lower() not in (".wav", ".flac"):
        raise ValueError(f"{output}: the output is written as .wav or .flac.")


def save_unclipped(samples: Floats, fs: float, output: str) -> float:
    """Returns the gain, which is below 1 if the samples pass the file's full scale."""
    from sysid_core.files.audio import save_audio

    gain = 1 / max(float(abs(samples).max()), 1)
    save_audio(gain * samples, round(fs), output)
    return gain


def scaling_note(gain: float) -> str:
    return f" It was then scaled by {gain:.3g}, so as not to clip." if gain < 1 else ""
