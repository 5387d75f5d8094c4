"""The noise's covariance between microphones, from a stretch of noise or from the pauses."""

import itertools

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.linalg.frames import power, smoothed
from sysid_core.parallel import batches

_PAUSE_HERTZ = 100  # on each side of a cell, over which a pause is judged
_QUIET, _PAUSE = 0.25, 1.4  # a pause lies within this factor of that quantile of the power
_REACHES = (0, 1, 3, 9, 27)  # bins on each side that may be pooled
_LOADINGS = (1e-5, 0.003, 0.1)  # of the correlation, that may be taken out
_QUIETEST = 1e-9  # of the mean power, so that an empty band is not singular
_TESTED_BINS = 128
_PIECE = 2**16  # cells that are weighted at once, to stay in the cache


def scatter(spectra: Spectra, weights: Floats) -> Spectra:
    """Σₜ w y yᴴ, (bins, M, M), for spectra (bins, M, frames) and weights (bins, frames)."""
    weights = weights[:, None].astype(spectra.real.dtype)
    pieces = batches(len(spectra), 1 + _PIECE // spectra[0].size)
    sums = [spectra[some] * weights[some] @ spectra[some].conj().mT for some in pieces]
    return np.concatenate(sums, dtype=complex)


def pauses(spectra: Spectra, hertz: float) -> Floats:
    """Weights (bins, frames), near 1 where only the steady noise sounds. Bins are `hertz` apart."""
    cells = power(spectra)
    cells = np.einsum("fmt,m->ft", cells, 1 / (cells.mean(axis=(0, 2)) + 1e-30))
    level = pooled(cells, max(2, round(_PAUSE_HERTZ / hertz)))
    level = smoothed(level, int(hertz > 10))
    usual = _PAUSE * np.quantile(level, _QUIET, axis=1, keepdims=True)
    return np.minimum(usual / (level + 1e-30), 1) ** 6 + 1e-30


def pooled(values: Floats, reach: int) -> Floats:
    """The sum of each bin, along the first axis, and `reach` on either side."""
    return _around(_running(values), reach, slice(None))


def _running(values: Floats) -> Floats:
    return np.cumulative_sum(
        values, axis=0, dtype=np.result_type(values, float), include_initial=True
    )


def _around(running: Floats, reach: int, some: slice) -> Floats:
    count = len(running) - 1
    bins = np.arange(count)[some]
    return running[np.minimum(bins + reach + 1, count)] - running[np.maximum(bins - reach, 0)]


def covariance(spectra: Spectra, weights: Floats) -> Spectra:
    """The weighted mean of y yᴴ, pooled over as many bins as best predicts held-out frames.

    Sensor noise is smooth and uncorrelated. A second source in the room differs from bin to bin.
    """
    is_first = np.cumsum(weights, axis=1) <= weights.sum(axis=1, keepdims=True) / 2
    halves = [weights * is_first, weights * ~is_first]
    sums, counts = (
        [scatter(spectra, half) for half in halves],
        [half.sum(axis=1) for half in halves],
    )
    some = slice(None, None, 1 + len(spectra) // _TESTED_BINS)
    running = [
        (_running(total), _running(count)) for total, count in zip(sums, counts, strict=True)
    ]
    means = {reach: [_mean(*half, reach, some) for half in running] for reach in _REACHES}

    def cost(choice: tuple[int, float]) -> float:
        fits = (_loaded(mean, choice[1]) for mean in means[choice[0]])
        return sum(
            _cost(fit, total[some], count[some])
            for fit, total, count in zip(fits, sums[::-1], counts[::-1], strict=True)
        )

    reach, loading = min([*itertools.product(_REACHES, _LOADINGS), (_REACHES[-1], 1.0)], key=cost)
    return _loaded(
        _mean(running[0][0] + running[1][0], running[0][1] + running[1][1], reach), loading
    )


def _mean(sums: Spectra, counts: Floats, reach: int, some: slice = slice(None)) -> Spectra:
    """From running sums."""
    return _around(sums, reach, some) / (_around(counts, reach, some)[:, None, None] + 1e-30)


def _loaded(covariances: Spectra, share: float) -> Spectra:
    """With this share of the correlation between microphones taken out."""
    identity = np.eye(covariances.shape[1])
    floor = _QUIETEST * np.einsum("fii->", covariances).real / len(covariances) + 1e-20
    return covariances * (1 - share + share * identity) + floor * identity


def _cost(covariances: Spectra, sums: Spectra, counts: Floats) -> float:
    """−log likelihood of Gaussian frames with these scatters."""
    misfit = np.einsum("fij,fji->", np.linalg.inv(covariances), sums).real
    return float(misfit + counts @ np.linalg.slogdet(covariances)[1])
