"""A response's level against frequency."""

import numpy as np
from scipy.fft import next_fast_len

from sysid_core.arrays import Floats, decibels

_LOWEST_HZ = 20
_BANDS_AN_OCTAVE = 12
_POINTS = 400
_LEAST_SAMPLES = 2**15  # zeros pad a short response, so that the low bands hold a bin


def frequency_response(response: Floats, fs: float) -> tuple[Floats, Floats]:
    """Frequencies in Hz, and |H|² of a response (taps,) in dB, averaged over 1/12 octave."""
    length = next_fast_len(max(len(response), _LEAST_SAMPLES), real=True)
    power = np.abs(np.fft.rfft(response, length)) ** 2
    centres = np.geomspace(min(_LOWEST_HZ, fs / 100), fs / 2, _POINTS)
    half_band = 2 ** (0.5 / _BANDS_AN_OCTAVE)
    low, high = (np.round(centres * edge * length / fs) for edge in (1 / half_band, half_band))
    means = [
        power[int(first) : int(last) + 1].mean() for first, last in zip(low, high, strict=True)
    ]
    return centres, decibels(means)
