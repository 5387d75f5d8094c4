"""What a stretch of signal tells of a response, taken to be separate for each tile.

A tile is one frequency bin of one frame of the response. It has a matrix over the loudspeakers,
so information has the shape (frames, loudspeakers, loudspeakers, bins).
"""

import numpy as np

from sysid_core.arrays import Floats, Spectra, excerpt
from sysid_core.compiled import compiled
from sysid_core.streaming.framing import Framing, halved_spectra, overlapped


class ResponseTiles:
    """An orthogonal split of responses (..., taps) into (..., frames, bins)."""

    def __init__(self, framing: Framing, taps: int) -> None:
        self._window, self._half, self._taps = framing.sine, framing.size // 2, taps
        self.frames = -(-taps // self._half) + 1

    def _padded(self, responses: Floats) -> Floats:
        return excerpt(responses, -self._half, (self.frames + 1) * self._half)

    def split(self, responses: Floats) -> Spectra:
        return halved_spectra(self._padded(responses), self._window)

    def join(self, tiles: Spectra) -> Floats:
        return overlapped(tiles, self._window)[..., self._half : self._half + self._taps]

    def means(self, values: Floats) -> Floats:
        """(frames,) of values (taps,), weighted as each frame weights its taps."""
        halves = self._padded(np.stack([values, np.ones(self._taps)])).reshape(2, -1, self._half)
        rising, falling = self._window.reshape(2, -1) ** 2
        sums = halves[:, :-1] @ rising + halves[:, 1:] @ falling
        return sums[0] / sums[1]


@compiled(fastmath=True)
def gathered(far: Spectra, weights: Floats, first: int, stop: int) -> Spectra:
    """Σ weights(m) X*(m − l) Xᵀ(m − l) over the frames m from `first` to `stop`, for each lag l.

    `far` (loudspeakers, frames, bins) ends with `weights` (frames, bins), and starts earlier.
    """
    channels, bins = len(far), far.shape[2]
    lags = far.shape[1] - len(weights) + 1
    sums = np.zeros((lags, channels, channels, bins), np.complex64)
    for lag in range(lags):
        for i in range(channels):
            for j in range(i + 1):
                row = sums[lag, i, j]
                for m in range(first, stop):
                    a, b, w = far[i, m + lags - 1 - lag], far[j, m + lags - 1 - lag], weights[m]
                    for k in range(bins):
                        product = a[k].conjugate() * b[k]
                        row[k] += complex(w[k] * product.real, w[k] * product.imag)
                for k in range(bins):
                    sums[lag, j, i, k] = row[k].conjugate()
    return sums


def applied(information: Spectra, tiles: Spectra) -> Spectra:
    """Each tile's matrix times tiles (loudspeakers, frames, bins)."""
    return np.einsum("lijk,jlk->ilk", information, tiles)


@compiled(fastmath=True, error_model="numpy")
def inverted(information: Spectra, ridges: Floats) -> Spectra:
    """The inverse of each matrix plus its frame's ridge, by Gauss-Jordan elimination."""
    inverse = information.copy()
    frames, channels, _, bins = inverse.shape
    factor = np.empty(bins, np.complex128)
    for frame in range(frames):
        a = inverse[frame]
        for i in range(channels):
            for k in range(bins):  # a little more, as identical channels are singular to rounding
                a[i, i, k] = 1.0001 * a[i, i, k].real + ridges[frame]
        for p in range(channels):
            for k in range(bins):
                factor[k], a[p, p, k] = 1 / a[p, p, k].real, 1
            for j in range(channels):
                for k in range(bins):
                    a[p, j, k] *= factor[k]
            for i in range(channels):
                if i != p:
                    for k in range(bins):
                        factor[k], a[i, p, k] = a[i, p, k], 0
                    for j in range(channels):
                        for k in range(bins):
                            a[i, j, k] -= factor[k] * a[p, j, k]
    return inverse
