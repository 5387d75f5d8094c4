"""`nlms`: the adaptive filter of most echo cancellers, in one pass over the recording."""

import numpy as np
from numba import uint64

from sysid_core.arrays import Floats
from sysid_core.compiled import compiled
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.linalg.equations import NormalEquations
from sysid_core.models.model import Model

STEP = 0.5
REGULARISER = 0.01  # of the input's mean energy in the filter


def estimate(model: Model | None, equations: NormalEquations, options: Options) -> Estimate:
    """h ← h + μ e x / (‖x‖² + δ) for each sample.

    δ holds the estimate while the input is faint. pyroomacoustics' filter has none, so noise
    destroys its estimate there.
    """
    (source,) = equations.source.parts
    padded = np.pad(source.x, ((0, 0), (source.taps, source.taps + 1)))[:, source.start :]
    regulariser = REGULARISER * source.trace / source.n_rows
    backwards = _adapt(np.ascontiguousarray(padded), equations.y, source.taps, regulariser)
    return Estimate(backwards[:, ::-1].ravel(), source.size)


@compiled(fastmath=True)
def _adapt(x: Floats, y: Floats, taps: int, regulariser: float) -> Floats:
    """x has one sample more at each end, since one sweep both ends a step and starts the next."""
    weights, step = np.zeros((len(x), taps)), 0.0
    for n in range(uint64(len(y) + 1)):
        predicted, energy = 0.0, regulariser
        for channel in range(len(x)):
            for i in range(uint64(taps)):
                weights[channel, i] += step * x[channel, n + i]
                sample = x[channel, n + i + uint64(1)]
                predicted += weights[channel, i] * sample
                energy += sample * sample
        if n < len(y):
            step = STEP * (y[n] - predicted) / energy
    return weights
