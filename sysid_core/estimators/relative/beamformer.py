"""The MVDR beamformer: the least noise that leaves the talker as the reference hears it."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from sysid_core.arrays import Floats, Spectra
from sysid_core.estimators.relative.directions import interpolated, on_bins

_FINER = 4  # times the coarser of the directions' and the noise's resolution


def mvdr(directions: Spectra, noise: Spectra, reference: int) -> Floats:
    """Filters (M, L), centred on tap L / 2, for w = Φ⁻¹a · conj(a_ref) / (aᴴΦ⁻¹a).

    `directions` (bins, M) and the noise's covariance Φ (bins, M, M) run up to half the rate.
    """
    length = 2 * _FINER * (min(len(directions), len(noise)) - 1)
    a = on_bins(directions, length)
    weights = np.linalg.solve(interpolated(noise, length), a[..., None])[..., 0]
    weights *= (a[:, reference].conj() / (np.vecdot(a, weights).real + 1e-300))[:, None]
    return np.roll(irfft(weights.conj().T), length // 2, axis=1)


def summed(filters: Floats, ys: Floats) -> Floats:
    """Signals (M, samples) through centred filters (M, L), added up: (samples,), with no delay."""
    samples, half = ys.shape[1], filters.shape[1] // 2
    length = next_fast_len(samples + 2 * half, real=True)
    spectrum = sum(
        rfft(y, length) * rfft(taps, length) for y, taps in zip(ys, filters, strict=True)
    )
    return irfft(spectrum, length)[half : half + samples]
