"""Array types and the checks that every public entry point shares."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[Any]  # float64; NumPy's stubs lose track of that through most linear algebra
Ints = NDArray[np.intp]
Spectra = NDArray[Any]  # complex


def finite_floats(values: ArrayLike, name: str) -> Floats:
    """Convert to float64 (so integer samples cannot overflow) and refuse NaN and infinity."""
    raw = np.asarray(values)
    if raw.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {raw.dtype} values.")
    array = np.asarray(raw, dtype=np.float64, order="C")
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{name} holds NaN or infinite values, first at index {index}.")
    return array


def finite_samples(values: ArrayLike, name: str) -> Floats:
    """`finite_floats` for sound, where an unsigned type does not say which value is silence."""
    raw = np.asarray(values)
    if raw.dtype.kind == "u":
        middle = 2 ** (8 * raw.dtype.itemsize - 1)
        raise ValueError(
            f"{name} holds unsigned {raw.dtype} samples, whose silence is usually {middle}. "
            f"Convert them first: (samples - {middle}.0) / {middle}."
        )
    return finite_floats(raw, name)


def within(value: float, name: str, least: float, most: float) -> float:
    """Return `value`, or name the limits and the nearest value inside them."""
    if not least <= value <= most:
        raise ValueError(
            f"{name} = {value} is outside the limits {least} to {most}. "
            f"The nearest value that works is {most if value > most else least}."
        )
    return value


def whole_number(value: float, name: str, least: int, most: int) -> int:
    """Return `value` as an int, or say which whole numbers are allowed."""
    within(value, name, least, most)
    if value != int(value):
        raise ValueError(f"{name} = {value} must be a whole number, such as {round(value)}.")
    return int(value)


def decibels(power: ArrayLike) -> Floats:
    """10 log₁₀ of a power ratio, floored at −300 dB so that zero stays plottable."""
    return 10 * np.log10(np.maximum(power, 1e-30))


def one_of(value: str, name: str, choices: Iterable[str]) -> str:
    """Return `value` if it is among `choices`; otherwise list them."""
    options = list(choices)
    if value not in options:
        raise ValueError(f"{name} = {value!r} is unknown. Choose from: {', '.join(options)}.")
    return value


def onto_bins(values: Floats, count: int) -> Floats:
    """Values at even steps from 0 Hz to half the rate, interpolated to `count` such steps."""
    return np.interp(np.linspace(0, 1, count), np.linspace(0, 1, len(values)), values)


def excerpt(signals: Floats, first: int, length: int) -> Floats:
    """`length` samples from `first` on, with silence where the signals have none."""
    part = np.zeros((*signals.shape[:-1], length), signals.dtype)
    start, stop = max(first, 0), min(first + length, signals.shape[-1])
    if stop > start:
        part[..., start - first : stop - first] = signals[..., start:stop]
    return part
