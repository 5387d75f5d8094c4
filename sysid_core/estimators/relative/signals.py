"""What must hold of a recording of several microphones."""

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import Floats, finite_samples
from sysid_core.models.model import Model

MOST_MICROPHONES = 16
_SHORTEST_SECONDS, FEWEST_SAMPLES = 0.25, 256


def checked_microphones(values: ArrayLike, name: str, count: int | None = None) -> Floats:
    """Signals as (microphones, samples) in float64; of `count` microphones, if that is settled."""
    signals = finite_samples(values, name)
    least, most = (2, MOST_MICROPHONES) if count is None else (count, count)
    if signals.ndim != 2 or not least <= len(signals) <= most or not signals.size:
        wanted = f"2 to {most}" if count is None else count
        raise ValueError(
            f"{name} has shape {signals.shape}; it must be (microphones, samples), "
            f"with time last and {wanted} microphones."
        )
    return signals


def checked_recording(values: ArrayLike, name: str, fs: float, count: int | None = None) -> Floats:
    """The same, and long enough, with sound in every channel."""
    signals = checked_microphones(values, name, count)
    if signals.shape[1] < (least := max(int(_SHORTEST_SECONDS * fs), FEWEST_SAMPLES)):
        raise ValueError(
            f"{name} has {signals.shape[1]} samples; it needs {least} ({least / fs:.2g} s)."
        )
    if len(silent := np.flatnonzero(np.ptp(signals, axis=1) == 0)):
        raise ValueError(
            f"{name} is silent in channel {silent[0]}: its samples never change. Leave it out."
        )
    return signals


def check_model(model: Model, microphones: int) -> None:
    training = model.training
    if training.microphones != microphones or training.loudspeakers != 1:
        raise ValueError(
            f"The recording has {microphones} microphones, but the model was trained on "
            f"{training.microphones} microphone(s) and {training.loudspeakers} loudspeaker(s). "
            f"It needs responses of shape (n, {microphones}, 1, taps) (--microphones)."
        )
