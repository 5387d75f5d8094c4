"""Levinson's recursion, compiled."""

import numpy as np
from numba import uint64

from sysid_core.arrays import Floats
from sysid_core.compiled import compiled


@compiled(error_model="numpy", fastmath=True)
def levinson(lags: Floats, right: Floats) -> tuple[Floats, float]:
    """Solve T h = right for the symmetric Toeplitz T whose first row is `lags`, both (D,).

    Also returns the last prediction error over lags[0]; near zero, T is singular and h is not to
    be used. The predictor is kept forwards and backwards so that every loop vectorises; SciPy's
    `solve_toeplitz` is ten times slower and holds the GIL.
    """
    size = len(lags)
    forward, backward, solution = np.zeros(size), np.zeros(size), np.zeros(size)
    reversed_lags = lags[::-1].copy()
    forward[0] = backward[-1] = 1.0
    error = lags[0]
    solution[0] = right[0] / error
    for order in range(1, size):
        start = uint64(size - 1 - order)
        mismatch, fitted = 0.0, 0.0
        for i in range(uint64(order)):
            mismatch += forward[i] * reversed_lags[start + i]
            fitted += solution[i] * reversed_lags[start + i]
        reflection = -mismatch / error
        error *= 1.0 - reflection * reflection
        if error <= 1e-14 * lags[0]:
            return solution, 0.0
        step = (right[order] - fitted) / error
        for i in range(uint64(order + 1)):
            ahead, behind = forward[i], backward[start + i]
            forward[i] = ahead + reflection * behind
            behind += reflection * ahead
            backward[start + i] = behind
            solution[i] += step * behind
    return solution, error / lags[0]
