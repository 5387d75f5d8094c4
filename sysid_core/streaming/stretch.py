"""The last moments of a call as a weighted least-squares problem."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from sysid_core.arrays import Floats, Spectra
from sysid_core.compiled import compiled
from sysid_core.linalg.frames import power
from sysid_core.streaming.framing import Framing, halved_spectra, overlapped
from sysid_core.streaming.information import gathered

_DEEPEST = 1e-7  # of the microphone's mean power: the least noise that is believed
_SPREAD = 3  # bins on each side over which the noise is averaged
_SIDES = 0.25  # the weight in that average of the frame before, and of the one after
# Shares of each bin's and each frame's mean error that count as noise too. They bound the weights,
# which keeps the problem well conditioned. Tuned on double talk in simulated and measured rooms.
_WIDE, _BROAD = 0.01, 0.0003
_STEADY = 2.0  # times each bin's geometric mean: in steady noise, equal weights are best


class Stretch:
    """Σ |Y − STFT(x ∗ h)|² / N over frames and bins, in single precision.

    The convolution is exact. N is the power that `response` leaves around each frame and bin, so
    whatever a near-end talker covers counts for little. Frame m hears h `shifts[m]` samples late.
    `far` starts a whole number of half frames, and at least the response's length, before `heard`.
    """

    def __init__(
        self, framing: Framing, far: Floats, heard: Floats, response: Floats, shifts: Floats
    ) -> None:
        self._framing, self._taps = framing, response.shape[1]
        self._window = framing.window.astype(np.float32)
        far_peak, peak = abs(far).max(), abs(heard).max()
        self._unit = peak / far_peak
        far, heard = (far / far_peak).astype(np.float32), (heard / peak).astype(np.float32)
        self._rows = slice(far.shape[1] - len(heard), far.shape[1])
        self._size = next_fast_len(far.shape[1], real=True)
        self._far, self._far_frames = rfft(far, self._size), halved_spectra(far, self._window)
        self._echo = self.heard_through(response)
        spectra = halved_spectra(heard, self._window)
        floor = _DEEPEST * power(spectra).mean()
        silent = ~heard.reshape(len(spectra) + 1, 2, -1).any(axis=2).all(axis=1)
        muted = silent[:-1] | silent[1:]
        for frame, shift in zip(spectra, shifts, strict=True):
            frame *= framing.delayed(-shift)
        self.errors = spectra - self._echo
        left = power(self.errors)
        left += _STEADY * np.exp(np.log(left + floor).mean(axis=0))
        left += _WIDE * left.mean(axis=0) + _BROAD * left.mean(axis=1, keepdims=True)
        self.weights = _inverse_noise(left, floor, _SPREAD, _SIDES)
        self.weights[muted] = 0

    def heard_through(self, response: Floats) -> Spectra:
        spectrum = rfft((response / self._unit).astype(np.float32), self._size)
        echo = irfft((spectrum * self._far).sum(axis=0), self._size)
        return halved_spectra(echo[self._rows], self._window)

    def pull(self, errors: Spectra) -> Floats:
        """The transpose of `heard_through`, on the weighted errors: (loudspeakers, taps)."""
        sound = np.zeros(self._size, np.float32)
        sound[self._rows] = overlapped(self.weights * errors, self._window)
        lags = irfft(rfft(sound) * self._far.conj(), self._size)[:, : self._taps]
        return lags.astype(float) * (self._framing.size / 2 / self._unit)

    def information(self, first: int, stop: int) -> Spectra:
        """What these frames tell of each tile of the response."""
        sums = gathered(self._far_frames, self.weights, first, stop)
        return sums.astype(complex) * (self._framing.size / 2 / self._unit**2)

    def lateness(self) -> tuple[Floats, Floats]:
        """For each frame, the information on a further shift, and that times the best shift."""
        radians = self._framing.radians.astype(np.float32)
        slope = (self.weights * (self._echo * self.errors.conj()).imag) @ radians
        return ((self.weights * power(self._echo)) @ radians**2).astype(float), slope.astype(float)


@compiled(fastmath=True, error_model="numpy")
def _inverse_noise(powers: Floats, floor: float, spread: int, sides: float) -> Floats:
    frames, bins = powers.shape
    weights, row = np.empty_like(powers), np.empty(bins + 2 * spread)
    for m in range(frames):
        before, after = powers[max(m - 1, 0)], powers[min(m + 1, frames - 1)]
        for k in range(bins):
            row[k + spread] = (1 - 2 * sides) * powers[m, k] + sides * (before[k] + after[k])
        for k in range(spread):
            row[k], row[-1 - k] = row[2 * spread - k], row[-1 - 2 * spread + k]
        for k in range(bins):
            total = 0.0
            for j in range(2 * spread + 1):
                total += row[k + j]
            weights[m, k] = 1 / (total / (2 * spread + 1) + floor)
    return weights
