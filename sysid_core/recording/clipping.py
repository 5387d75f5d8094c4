"""Clipped samples: only a bound on each is known, so each is replaced by its expected value."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy  # loads special on first use

from sysid_core.arrays import Floats, Ints

_AT_THE_LIMIT = 1e-4  # of the range: a few steps of a 16-bit file
_FEWEST = 4  # samples at one limit
_MOST_STEPS, _MEMORY = 30, 6
_SETTLED = 0.02  # of the noise's energy in the clipped samples


@dataclass(frozen=True, eq=False)
class Clipping:
    """The `places` of one signal's clipped samples, their recorded `values`, and the `signs` of
    the way in which the true ones lie beyond them."""

    places: Ints
    values: Floats
    signs: Floats

    @classmethod
    def of(cls, y: Floats, level: float | None = None) -> Clipping:
        """Samples of at least `level`. By default, those at an extreme value that is commoner than
        the whole hundredth of the range next to it, which no smooth distribution gives."""
        signs, lowest, highest = np.zeros(len(y), np.int8), y.min(), y.max()
        for sign, limit, beyond in ((1, highest, np.greater_equal), (-1, lowest, np.less_equal)):
            if level is not None:
                signs[beyond(y, sign * level)] = sign
                continue
            near = np.flatnonzero(beyond(y, limit - sign * 0.01 * (highest - lowest)))
            at = near[np.abs(y[near] - limit) <= _AT_THE_LIMIT * (highest - lowest)]
            if len(at) >= max(_FEWEST, len(near) - len(at)) and 2 * len(at) < len(y) * 0.9:
                signs[at] = sign
        places = np.flatnonzero(signs != 0)
        return cls(places, y[places], signs[places].astype(float))

    def restored(self, y: Floats, refit: Callable[[Floats], tuple[Floats, float]]) -> Floats:
        """y with the clipped samples that agree with its own fit, by expectation-maximisation.

        `refit(y)` gives the modelled signal and the noise's variance. Loud samples hold much of the
        energy, so plain steps are slow; Anderson's mixing of the last few speeds them up.
        """
        y, guesses, gaps = y.copy(), [], []
        for _ in range(_MOST_STEPS):
            modelled, variance = refit(y)
            guesses.append(self._expected(modelled[self.places], np.sqrt(variance)))
            gaps.append(guesses[-1] - y[self.places])
            if np.mean(gaps[-1] ** 2) < _SETTLED * variance:
                break
            guesses, gaps = guesses[-_MEMORY:], gaps[-_MEMORY:]
            mix = np.linalg.lstsq(np.diff(gaps, axis=0).T, gaps[-1], rcond=1e-6)[0]
            beyond = (guesses[-1] - mix @ np.diff(guesses, axis=0) - self.values) * self.signs
            y[self.places] = self.values + self.signs * np.maximum(beyond, 0)
        return y

    def _expected(self, modelled: Floats, deviation: float) -> Floats:
        """The mean of a normal variable, given that it lies beyond the recorded value."""
        short = (self.values - modelled) * self.signs / deviation
        hazard = np.sqrt(2 / np.pi) / scipy.special.erfcx(np.maximum(short, -25) / np.sqrt(2))
        return modelled + self.signs * deviation * hazard
