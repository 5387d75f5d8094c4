"""Levinson's recursion, compiled."""

import numpy as np
from numpy import uint64

from sysid_core.arrays import Floats
from sysid_core.compiled import compiled

_STRIDE = 64  # loops run on over zeros to a multiple of this, so that none ends in scalar steps


@compiled(error_model="numpy", fastmath=True)
def levinson(lags: Floats, right: Floats) -> tuple[Floats, float]:
    """Solve T h = right for the symmetric Toeplitz T whose first row is `lags`, both (D,).

    It works in their precision, and also returns the last prediction error over lags[0]; near
    zero, T is singular and h is not to be used. The predictor is kept forwards and backwards so
    that the loop vectorises; SciPy's `solve_toeplitz` is ten times slower and holds the GIL.
    """
    size = len(lags)
    work = np.zeros((4, size + _STRIDE), lags.dtype)
    forward, backward, solution, reversed_lags = work[0], work[1], work[2], work[3]
    reversed_lags[1 : size + 1] = lags[::-1]
    forward[0] = backward[size - 1] = 1
    error, zero = lags[0], forward[-1]
    solution[0] = right[0] / error
    mismatch, fitted = reversed_lags[size - 1], solution[0] * reversed_lags[size - 1]
    for order in range(1, size):
        reflection = -mismatch / error
        error += reflection * mismatch
        if error <= 1e-14 * lags[0]:
            return solution[:size].copy(), 0.0
        step = (right[order] - fitted) / error
        start, mismatch, fitted = uint64(size - 1 - order), zero, zero
        for i in range(uint64((order // _STRIDE + 1) * _STRIDE)):
            ahead = forward[i] + reflection * backward[start + i]
            behind = backward[start + i] + reflection * forward[i]
            tap = solution[i] + step * behind
            forward[i], backward[start + i], solution[i] = ahead, behind, tap
            mismatch += ahead * reversed_lags[start + i]  # both for the next order
            fitted += tap * reversed_lags[start + i]
    return solution[:size].copy(), error / lags[0]
