"""The MVDR beamformer: the least noise that leaves the talker as the reference hears it."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from sysid_core.arrays import Floats, Spectra
from sysid_core.estimators.relative.directions import interpolated, on_bins
from sysid_core.parallel import batches

_BLOCK = 2**16  # samples that are filtered at once
_FINER = 4  # times the coarser of the directions' and the noise's resolution


def mvdr(directions: Spectra, noise: Spectra, reference: int) -> Floats:
    """Filters (M, L), centred on tap L / 2, for w = Φ⁻¹a · conj(a_ref) / (aᴴΦ⁻¹a).

    `directions` (bins, M) and the noise's covariance Φ (bins, M, M) run up to half the rate.
    """
    length = 2 * _FINER * (min(len(directions), len(noise)) - 1)
    a = on_bins(directions, length)
    weights = np.empty_like(a)
    for some in batches(len(a), _BLOCK // a.shape[1]):
        weights[some] = np.linalg.solve(interpolated(noise, length, some), a[some, :, None])[..., 0]
    weights *= (a[:, reference].conj() / (np.vecdot(a, weights).real + 1e-300))[:, None]
    return np.roll(irfft(weights.conj().T), length // 2, axis=1)


def summed(filters: Floats, ys: Floats) -> Floats:
    """Signals (M, samples) through centred filters (M, L), added up: (samples,), with no delay."""
    samples, taps = ys.shape[1], filters.shape[1]
    length = next_fast_len(min(samples, max(4 * taps, _BLOCK)) + taps, real=True)
    gains, output = rfft(filters, length), np.zeros(samples + length)
    for block in batches(samples, length - taps):
        spectrum = np.einsum("mf,mf->f", rfft(ys[:, block], length), gains)
        output[block.start : block.start + length] += irfft(spectrum, length)
    return output[taps // 2 : taps // 2 + samples]
