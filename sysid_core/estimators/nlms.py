"""`nlms`: the adaptive filter of most echo cancellers, in one pass over the recording."""

import numpy as np
from numpy import uint64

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
    backwards, _ = _run(
        source.x, equations.y, source.taps, source.start, source.trace / source.n_rows
    )
    return Estimate(backwards[:, ::-1].ravel(), source.size)


def cancelled(x: Floats, y: Floats, taps: int) -> Floats:
    """The error e at each sample of y (samples,), for x (loudspeakers, samples) after silence."""
    return _run(x, y, taps, 0, taps * np.sum(x**2) / len(y))[1]


def _run(x: Floats, y: Floats, taps: int, start: int, energy: float) -> tuple[Floats, Floats]:
    padded = np.pad(x, ((0, 0), (taps, taps + 1)))[:, start:]
    return _adapt(np.ascontiguousarray(padded), y, taps, REGULARISER * energy)


@compiled(fastmath=True)
def _adapt(x: Floats, y: Floats, taps: int, regulariser: float) -> tuple[Floats, Floats]:
    """x has one sample more at each end, since one sweep both ends a step and starts the next."""
    weights, errors, step = np.zeros((len(x), taps)), np.empty(len(y)), 0.0
    for n in range(uint64(len(y) + 1)):
        predicted, energy = 0.0, regulariser
        for channel in range(len(x)):
            for i in range(uint64(taps)):
                weights[channel, i] += step * x[channel, n + i]
                sample = x[channel, n + i + uint64(1)]
                predicted += weights[channel, i] * sample
                energy += sample * sample
        if n < len(y):
            errors[n] = y[n] - predicted
            step = STEP * errors[n] / energy
    return weights, errors
