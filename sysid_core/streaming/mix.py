"""Mixing the members' echo estimates, bin by bin, by how little each has lately left."""

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.compiled import compiled
from sysid_core.linalg.frames import power
from sysid_core.streaming.framing import TINY

# Tuned on double talk in simulated and measured rooms.
_KEPT = 0.7  # of the scores, from hop to hop
_NEIGHBOURS = 16  # bins on each side
_SHARPNESS = 20.0
_DEEPEST = 1e-8  # of the first member's mean error power: differences below it do not count
# Tuned on moving sources and wrong models in Koren's room. The limits are in nats.
_PRESENT_KEPT, _RECORD_KEPT, _RECORD_WEIGHT = 0.25, 0.99, 12.0
_BEST_RECORD, _WORST_RECORD = -0.75, 0.25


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
        scores = self._scored(logs)
        exponents = _SHARPNESS * (scores.min(axis=0) - scores).astype(np.float32)
        self._weights = np.exp(np.maximum(exponents, -50))
        return self.held(errors)

    def _scored(self, logs: Floats) -> Floats:
        _score(self._scores, logs, _KEPT, _NEIGHBOURS)
        return self._scores

    def held(self, errors: Spectra) -> Spectra:
        """The mix with the weights as they are."""
        return _weighted_mean(errors, self._weights)


class ModelMix(Mix):
    """Of the untrained output and a model's. A near-end talker makes the two look alike, so the
    model's record over the last seconds counts too. The present counts at once, as it may fail."""

    def __init__(self, bins: int) -> None:
        super().__init__(2, bins)
        self._record = np.zeros((2, bins))

    def _scored(self, logs: Floats) -> Floats:
        _score(self._scores, logs, _PRESENT_KEPT, _NEIGHBOURS)
        self._record += (1 - _RECORD_KEPT) * (_RECORD_WEIGHT * self._scores - self._record)
        np.minimum(self._record, _WORST_RECORD, out=self._record)
        return self._scores + np.maximum(self._record, _BEST_RECORD)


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
def _score(scores: Floats, logs: Floats, kept: float, reach: int) -> None:
    members, bins = logs.shape
    sums = np.zeros(bins + 1)
    for m in range(members):
        for k in range(bins):
            sums[k + 1] = sums[k] + logs[m, k]
        for k in range(bins):
            low, high = max(k - reach, 0), min(k + reach + 1, bins)
            near = (sums[high] - sums[low]) / (high - low)
            scores[m, k] = kept * scores[m, k] + (1 - kept) * near
