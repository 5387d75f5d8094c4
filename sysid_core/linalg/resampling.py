"""Short band-limited signals between their samples."""

import numpy as np
from numpy.fft import irfft, rfft, rfftfreq
from scipy.fft import next_fast_len

from sysid_core.arrays import Floats

_FINER = 8  # a cubic through points this much closer errs by −65 dB at half the rate
_MARGIN = 64  # samples of silence at each end, in which ringing dies down


def at_times(signals: Floats, times: Floats) -> Floats:
    """Signals (..., samples) at `times` (any shape) in samples, with silence beyond their ends."""
    length = 2 * next_fast_len(signals.shape[-1] // 2 + _MARGIN, real=True)
    spectra = rfft(signals, length)
    spectra[..., -1] /= 2
    fine = irfft(spectra * _FINER, _FINER * length)
    places = _FINER * np.clip(times, 2 - _MARGIN, signals.shape[-1] + _MARGIN - 2)
    whole = np.floor(places).astype(np.intp)
    t = places - whole
    inner, outer = t * (t - 1) / 6, (t + 1) * (t - 2) / 2
    weights = -inner * (t - 2), outer * (t - 1), -outer * t, inner * (t + 1)
    terms = [weight * fine.take(whole + shift, -1) for shift, weight in enumerate(weights, -1)]
    return terms[0] + terms[1] + terms[2] + terms[3]


def derivative(signals: Floats) -> Floats:
    """The slope of signals (..., samples), in their units a sample."""
    samples = signals.shape[-1]
    return irfft(rfft(signals, 2 * samples) * (2j * np.pi * rfftfreq(2 * samples)))[..., :samples]
