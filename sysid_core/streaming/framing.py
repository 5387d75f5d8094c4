"""The short-time spectra in which the canceller works, and its memory of the signals."""

import numpy as np
from scipy.fft import irfft, prev_fast_len, rfft

from sysid_core.arrays import Floats, Spectra
from sysid_core.compiled import compiled

TINY = 1e-200  # keeps digital silence out of denominators
HOPS = 4  # in a frame
_HOP_SECONDS = 0.016


class Framing:
    """Hann frames of at most 64 ms, a quarter of a frame apart."""

    def __init__(self, fs: float) -> None:
        self.fs, self.hop = fs, prev_fast_len(int(_HOP_SECONDS * fs), real=True)
        self.size = HOPS * self.hop
        self.bins = self.size // 2 + 1
        self.sine = np.sin(np.pi * (np.arange(self.size) + 0.5) / self.size)
        self.window = self.sine**2
        self.radians = 2 * np.pi * np.arange(self.bins) / self.size

    def spectrum(self, signals: Floats) -> Spectra:
        """Of the last frame of signals (..., samples)."""
        return rfft(signals[..., -self.size :] * self.window)

    def delayed(self, samples: float) -> Spectra:
        """The factor (bins,) that delays a frame by a small fraction of its length."""
        return turns(-samples * self.radians[1], self.bins)

    def sound(self, spectrum: Spectra) -> Floats:
        """A frame that adds up with its neighbours to the signal."""
        return irfft(spectrum) * self.window / 1.5


def halved_spectra(signals: Floats, window: Floats) -> Spectra:
    """(..., frames, bins) of frames that overlap by half and fill signals (..., samples)."""
    signals = np.ascontiguousarray(signals)
    half, (*outer, step) = len(window) // 2, signals.strides
    shape = (*signals.shape[:-1], signals.shape[-1] // half - 1, 2 * half)
    return rfft(np.ndarray(shape, signals.dtype, signals, 0, (*outer, half * step, step)) * window)


def overlapped(spectra: Spectra, window: Floats) -> Floats:
    """The transpose of `halved_spectra`, over the frame's length."""
    frames, half = irfft(spectra) * window, len(window) // 2
    sound = np.zeros((*frames.shape[:-2], frames.shape[-2] + 1, half), frames.dtype)
    sound[..., :-1, :] = frames[..., :half]
    sound[..., 1:, :] += frames[..., half:]
    return sound.reshape(*frames.shape[:-2], -1)


@compiled(fastmath=True)
def turns(angle: float, count: int) -> Spectra:
    """exp(i angle k) for k below `count`, by a recurrence that is far quicker than exp."""
    factors, step = np.ones(count, np.complex128), complex(np.cos(angle), np.sin(angle))
    for k in range(1, count):
        factors[k] = factors[k - 1] * step
    return factors


class History:
    """The last `length` samples of a signal (..., samples), with silence before its start."""

    def __init__(self, *shape: int) -> None:
        self._length = self._stop = shape[-1]
        self._store = np.zeros((*shape[:-1], 2 * self._length))

    @property
    def samples(self) -> Floats:
        """A view, good until the next `push`."""
        return self._store[..., self._stop - self._length : self._stop]

    def push(self, block: Floats) -> None:
        count = block.shape[-1]
        if self._stop + count > 2 * self._length:
            self._store[..., : self._length] = self.samples
            self._stop = self._length
        self._store[..., self._stop : self._stop + count] = block
        self._stop += count
