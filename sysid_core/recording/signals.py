"""What must hold of two signals before anything is looked for in them."""

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.acoustics.simulator import MOST_TAPS
from sysid_core.arrays import Floats, finite_samples, whole_number
from sysid_core.models.model import Model
from sysid_core.models.training import MOST_LOUDSPEAKERS, MOST_MICROPHONES


def checked_source(x: ArrayLike) -> Floats:
    """x as (loudspeakers, samples), in float64."""
    return _channels(x, "The source x", "loudspeakers", MOST_LOUDSPEAKERS)


def checked_signals(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """x as (loudspeakers, samples) and y as (microphones, samples), in float64."""
    source = checked_source(x)
    microphones = _channels(y, "The microphone signal y", "microphones", MOST_MICROPHONES)
    if not source.any():
        raise ValueError("The source x is silent: it has no sample other than zero.")
    for index, signal in enumerate(microphones):
        if not np.ptp(signal):
            where = f" in channel {index}" * (len(microphones) > 1)
            raise ValueError(f"The microphone signal y is silent{where}: its samples never change.")
    return source, microphones


def _channels(values: ArrayLike, name: str, kind: str, most: int) -> Floats:
    signals = np.atleast_2d(finite_samples(values, name))
    if signals.ndim != 2 or len(signals) > most or not signals.size:
        raise ValueError(
            f"{name} has shape {np.shape(values)}; it must be (samples,) or ({kind}, samples), "
            f"with time last and at most {most} {kind}."
        )
    return signals


def response_taps(model: Model | None, x: Floats, y: Floats, taps: int | None) -> int | None:
    """The length of the response if it is settled, once the signals are known to suit the model."""
    if model is None:
        return None if taps is None else whole_number(taps, "taps", 1, MOST_TAPS)
    training = model.training
    for name, signals, count, kind in (
        ("source", x, training.loudspeakers, "loudspeaker"),
        ("recording", y, training.microphones, "microphone"),
    ):
        if len(signals) != count:
            raise ValueError(
                f"The {name} has {len(signals)} channel(s), but the model was trained on "
                f"{count} {kind}(s)."
            )
    if taps not in (None, training.taps):
        raise ValueError(f"taps = {taps}, but the model's responses have {training.taps}.")
    return training.taps
