"""How a room and its equipment may have changed since training."""

from typing import NamedTuple

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.linalg.resampling import at_times, derivative


class Warp(NamedTuple):
    """h(t) becomes gain · exp(growth · t / taps) · (1 + stretch) · h((1 + stretch) t − delay).

    t and `delay` are in samples. Faster sound makes `stretch` positive, and a longer T60 `growth`.
    """

    gain: float = 1.0
    delay: float = 0.0
    stretch: float = 0.0
    growth: float = 0.0

    def applied(self, responses: Floats, taps: int) -> Floats:
        """To responses (n, D)."""
        if self == UNCHANGED:
            return responses
        t, channels = np.arange(taps), responses.reshape(-1, taps)
        if self.delay or self.stretch:
            channels = (1 + self.stretch) * at_times(channels, (1 + self.stretch) * t - self.delay)
        return (channels * np.exp(self.growth / taps * t)).reshape(responses.shape) * self.gain

    def slopes(self, warped: Floats, taps: int) -> Floats:
        """The derivatives (4, D) of a changed response (D,) by the four fields."""
        t, channels = np.arange(taps), warped.reshape(-1, taps)
        ahead = (derivative(channels) - self.growth / taps * channels) / (1 + self.stretch)
        slopes = [channels / self.gain, -ahead, channels + t * ahead, t / taps * channels]
        return np.reshape(slopes, (4, -1))


UNCHANGED = Warp()
