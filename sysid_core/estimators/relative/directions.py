"""Directions a(f) = (H₁(f), H₂(f), …), shaped (bins, microphones), whose scale is arbitrary."""

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.linalg.frames import power


def normalised(directions: Spectra) -> Spectra:
    return directions / (np.linalg.norm(directions, axis=-1, keepdims=True) + 1e-300)


def on_bins(directions: Spectra, n_fft: int) -> Spectra:
    """Unit directions at even steps from 0 Hz to half the rate, interpolated to an FFT's bins."""
    unit = normalised(directions)
    turns = np.angle(np.vecdot(unit[:-1], unit[1:]))
    unit = unit * np.exp(-1j * np.r_[0, np.cumsum(turns)])[:, None]  # each in phase with the last
    return normalised(interpolated(unit, n_fft))


def interpolated(values: Spectra, n_fft: int, some: slice = slice(None)) -> Spectra:
    """Linearly along the first axis, from even steps up to half the rate to an FFT's bins."""
    places = np.arange(n_fft // 2 + 1)[some] * (2 * (len(values) - 1) / n_fft)
    below = np.minimum(places.astype(int), len(values) - 2)
    share = (places - below).astype(values.real.dtype).reshape(-1, *[1] * (values.ndim - 1))
    return values[below] * (1 - share) + values[below + 1] * share


def off_share(directions: Spectra, others: Spectra) -> Floats:
    """sin² of the angle between them in each bin: the share of one that lies off the other."""
    return np.maximum(1 - power(np.vecdot(normalised(directions), normalised(others))), 0)
