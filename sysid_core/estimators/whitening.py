"""Coloured noise made white, by filtering both signals alike."""

import numpy as np

from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.toeplitz import levinson

_ORDERS = (1, 2, 4, 8, 16, 32)


def whitened(equations: NormalEquations) -> NormalEquations:
    """Fit an autoregression to the least-squares residual, of the order that BIC prefers."""
    source, longest = equations.source, _ORDERS[-1]
    if equations.noise_variance is None or source.n_rows < source.size + 20 * longest:
        return equations
    residual = equations.y - source.convolve(equations.least_squares()[0])
    lags = np.correlate(np.pad(residual, (0, longest)), residual)
    if lags[0] <= equations.above_rounding(0):
        return equations
    lags[0] *= 1 + 1e-6  # whiten by no more than 60 dB
    predictors = [levinson(lags[:order], lags[1 : order + 1])[0] for order in _ORDERS]
    spare = source.n_rows - source.size
    costs = [
        spare * np.log(1 - one @ lags[1 : len(one) + 1] / lags[0]) + len(one) * np.log(spare)
        for one in predictors
    ]
    if min(costs) > -20:
        return equations
    taps = np.concatenate([[1], -predictors[int(np.argmin(costs))]])
    x = np.array([np.convolve(channel, taps) for channel in source.x])
    filtered = Excitation(x, source.taps, source.start + len(taps) - 1, source.stop)
    return NormalEquations(filtered, np.convolve(equations.y, taps, "valid"))
