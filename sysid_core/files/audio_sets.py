"""Audio files of impulse responses, as one set."""

import math

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.files.access import File
from sysid_core.files.audio import read_audio
from sysid_core.files.contents import Contents, Hints, chosen_channels
from sysid_core.models.time_axis import cut, first_arrival
from sysid_core.parallel import checkpoint

# A diffuse decay stays loud for T60 / 21, so this is past a T60 of 4 s.
_SUSTAINED_SECONDS = 0.2
_STRAY_RATIO = 10  # times as long loud as the set's median
_LEVEL_SHARE = 0.4  # of its length: a sweep stays loud for 2/3, Gaussian noise for only 1/3


def read_audio_set(files: list[File], hints: Hints) -> Contents:
    """One response from each file or, from a lone file, one from each channel."""
    if len(files) == 1:
        return _from_channels(files[0], hints)
    responses: list[Floats] = []
    lengths, loud = [], []
    longest = 0
    for file in files:
        checkpoint()
        samples, rate = read_audio(file)
        hints.check_known_layout(file, rate)
        whole = chosen_channels(file, samples[None], hints)[0]
        axes = whole.shape[:-1]
        if not responses:
            fs, first_axes = rate, axes
        if (rate, axes) != (fs, first_axes):
            raise file.error(
                f"has {math.prod(axes)} channel(s) at {rate:g} Hz, but {files[0].name} has "
                f"{math.prod(first_axes)} at {fs:g} Hz."
            )
        lengths.append(whole.shape[-1])
        loud.append(_loud_samples(whole))
        # The taps may yet be counted from the first arrival, if a silence leads up to it.
        responses.append(whole[..., : hints.taps and first_arrival(whole) + hints.taps].copy())
        if responses[-1].shape[-1] > longest:
            file.check_size((len(files), *axes, longest := responses[-1].shape[-1]))
    _refuse_strays(files, np.array(loud), np.array(lengths), fs)
    notes = ["Each file is one response, with time along its samples."]
    if min(lengths) < min(max(lengths), hints.taps or math.inf):
        notes.append(f"They have {min(lengths)} to {max(lengths)} samples; zeros fill the shorter.")
    if np.median(loud) > _SUSTAINED_SECONDS * fs:
        notes.append("They do not decay as responses do. If they are recordings, give --source.")
    return Contents(cut(responses, np.zeros(len(files), int), longest), fs, notes=tuple(notes))


def _from_channels(file: File, hints: Hints) -> Contents:
    samples, fs = read_audio(file)
    hints.check_known_layout(file, fs)
    for option, is_given in (
        ("--microphones", hints.microphones),
        ("--loudspeakers", hints.loudspeakers),
        ("--channel", hints.channel is not None),
    ):
        if is_given:
            raise file.error(f"is one position only. {option} needs a file for each.")
    if len(samples) == 1:
        raise file.error(
            "is one response, and training needs several. Add those of other positions."
        )
    note = f"Each of its {len(samples)} channels is one response, with time along the samples."
    return Contents(samples[:, None, None], fs, notes=(note,))


def _loud_samples(signals: Floats) -> float:
    """(Σ e)² / Σ e²: over how many samples the energy e is spread."""
    energy = np.square(signals / (np.abs(signals).max() or 1)).sum(axis=(0, 1))
    return float(energy.sum() ** 2 / (energy @ energy or 1))


def _refuse_strays(files: list[File], loud: Floats, lengths: Floats, fs: float) -> None:
    """The sweep that was played is often left among the responses."""
    sustained = (loud > _SUSTAINED_SECONDS * fs) | (loud > _LEVEL_SHARE * lengths)
    if (strays := sustained & (loud > _STRAY_RATIO * np.median(loud))).any():
        raise files[int(strays.argmax())].error(
            "does not decay as the other responses do: is it the signal that was played? "
            "Move it away, or name the files to read."
        )
