"""Mixing the members' echo estimates, bin by bin, by how little each has lately left."""

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.compiled import compiled
from sysid_core.streaming.framing import TINY, power

# Tuned on double talk in simulated and measured rooms.
_KEPT = 0.7  # of the scores, from hop to hop
_NEIGHBOURS = 16  # bins on each side
_SHARPNESS = 20.0
_DEEPEST = 1e-8  # of the first member's mean error power: differences below it do not count


class Mix:
    """Weights ∝ exp(−sharpness × mean log error power), over recent hops and nearby bins."""

    def __init__(self, members: int, bins: int) -> None:
        self._scores = np.zeros((members, bins))
        self._weights = np.ones((members, bins), np.float32)
        self.losses = np.zeros(members)  # the last frame's mean log error power, less the first's

    def step(self, errors: Spectra) -> Spectra:
        """The mix (bins,) of errors (members, bins)."""
        powers = power(errors)
        powers /= powers[0].mean() + TINY
        logs = np.log(np.clip(powers, _DEEPEST, 1 / _DEEPEST).astype(np.float32))
        logs -= logs[0]
        self.losses = logs.mean(axis=1, dtype=float)
        self._weights = np.exp(_exponents(self._scores, logs, _KEPT, _NEIGHBOURS, _SHARPNESS))
        return self.held(errors)

    def held(self, errors: Spectra) -> Spectra:
        """The mix with the weights as they are."""
        return _weighted_mean(errors, self._weights)


@compiled(fastmath=True, error_model="numpy")
def _weighted_mean(errors: Spectra, weights: Floats) -> Spectra:
    mean = np.empty(errors.shape[1], np.complex128)
    for k in range(len(mean)):
        total, weight = 0j, 0.0
        for m in range(len(errors)):
            total += weights[m, k] * errors[m, k]
            weight += weights[m, k]
        mean[k] = total * (1 / weight)
    return mean


@compiled(fastmath=True)
def _exponents(scores: Floats, logs: Floats, kept: float, reach: int, sharpness: float) -> Floats:
    members, bins = logs.shape
    sums, exponents = np.zeros(bins + 1), np.empty((members, bins), np.float32)
    for m in range(members):
        for k in range(bins):
            sums[k + 1] = sums[k] + logs[m, k]
        for k in range(bins):
            low, high = max(k - reach, 0), min(k + reach + 1, bins)
            near = (sums[high] - sums[low]) / (high - low)
            scores[m, k] = kept * scores[m, k] + (1 - kept) * near
    for k in range(bins):
        best = scores[0, k]
        for m in range(members):
            best = min(best, scores[m, k])
        for m in range(members):
            exponents[m, k] = max(sharpness * (best - scores[m, k]), -50.0)
    return exponents
