"""Following a wavering gain or timing, faster than a whole path can be learned again."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from sysid_core.arrays import Floats, Spectra
from sysid_core.linalg.frames import power
from sysid_core.streaming.framing import TINY

# Tuned on one real call, and on double talk in simulated and measured rooms.
_KEPT = 0.3  # of the sums, from hop to hop
_NEARBY = 7  # bins that share a factor
_STIFFNESS = 5.0  # the echo's power over the noise's at which half of a change is believed


class Trim:
    """A factor in each bin on an echo estimate, by weighted regression on the last few frames."""

    def __init__(self, bins: int) -> None:
        self.factor = np.ones(bins, complex)
        self._sums = np.zeros((3, bins))

    def update(self, echo: Spectra, error: Spectra, noise: Floats) -> None:
        product = echo.conj() * error
        self._sums *= _KEPT
        self._sums += np.array([product.real, product.imag, power(echo)]) / (noise + TINY)
        real, imaginary, strength = uniform_filter1d(self._sums, _NEARBY)
        self.factor = 1 + (real + 1j * imaginary) / (abs(strength) + _STIFFNESS)
