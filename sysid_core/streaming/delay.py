"""Finding how late the echo is, from phases alone."""

import numpy as np
from scipy.fft import irfft

from sysid_core.arrays import Floats, Spectra
from sysid_core.compiled import compiled
from sysid_core.linalg.frames import power
from sysid_core.streaming.framing import TINY, Framing

LONGEST_SECONDS = 1.1  # a second in the sound card, and the way through the room
_TOP_HZ = 4000  # speech has little above
_KEPT = 0.985  # of the sums from hop to hop: about a second
_CLEAR = 8.0  # times the correlation's RMS; unrelated voices reach about 6
_EVERY = 4  # hops between looks


class DelayFinder:
    """The phase transform's cross-correlation, summed recursively for each lag of whole hops."""

    def __init__(self, framing: Framing, loudspeakers: int) -> None:
        self._framing, self._steps = framing, 0
        self._bins = min(framing.bins, round(_TOP_HZ * framing.size / framing.fs))
        lags = round(LONGEST_SECONDS * framing.fs / framing.hop) + 1
        self._far = np.zeros((lags, loudspeakers, self._bins), np.complex64)
        self._sums = np.zeros_like(self._far)
        self._scores = np.zeros((lags, loudspeakers))
        self._last = -framing.size

    def step(self, far: Spectra, heard: Spectra) -> int | None:
        """The lag in samples of the strongest arrival, when two looks in a row agree on it."""
        self._steps += 1
        both = np.vstack([far, heard])[:, : self._bins]
        phases = (both / (abs(both) + TINY)).astype(np.complex64)
        newest = self._steps % len(self._far)
        self._far[newest] = phases[:-1]
        if not phases[-1].any():
            return None
        _correlate(self._far, newest, phases[-1], self._sums, self._scores)
        if self._steps % _EVERY or not self._scores.any():
            return None
        hops, loudspeaker = divmod(int(self._scores.argmax()), self._scores.shape[1])
        size = self._framing.size
        strength = power(irfft(self._sums[hops, loudspeaker], size))
        peak = int(strength.argmax())
        if strength[peak] <= _CLEAR**2 * strength.mean():
            self._last = -size
            return None
        lag = hops * self._framing.hop + (peak + size // 2) % size - size // 2
        agrees, self._last = abs(lag - self._last) <= 2, lag
        return lag if agrees else None


@compiled(fastmath=True)
def _correlate(far: Spectra, newest: int, heard: Spectra, sums: Spectra, scores: Floats) -> None:
    kept, rest = np.float32(_KEPT), np.float32(1e-12)  # the rest keeps sums from going denormal
    for lag in range(len(far)):
        for channel in range(far.shape[1]):
            x, row, score = far[newest - lag, channel], sums[lag, channel], np.float32(0)
            for k in range(len(heard)):
                value = kept * row[k] + heard[k] * x[k].conjugate() + rest
                row[k] = value
                score += value.real * value.real + value.imag * value.imag
            scores[lag, channel] = score if score > 1e-6 else 0
