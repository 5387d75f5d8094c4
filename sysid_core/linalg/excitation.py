"""The source signal as an operator: A h = x ∗ h and R = AᵀA, by FFT. A is never formed."""

import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.fft import irfft, rfft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import next_fast_len

from sysid_core.arrays import Floats
from sysid_core.cache import size_in_bytes
from sysid_core.parallel import batches

Value = TypeVar("Value")
Spectra = NDArray[np.complexfloating]


class Excitation:
    """Rows `start` to `stop` of the full convolution with x, (loudspeakers, samples).

    Koren calls this matrix Xᵀ and Fozunbal A. All rows make R block Toeplitz; leaving rows out at
    either end takes one edge term off it. Vectors have D = loudspeakers × taps entries.
    """

    def __init__(self, x: Floats, taps: int, start: int = 0, stop: int | None = None) -> None:
        self.x, self.taps = x, taps
        self.channels, samples = x.shape
        self.size = self.channels * taps
        full = samples + taps - 1
        self.start, self.stop = start, full if stop is None else stop
        self.n_rows = self.stop - start
        self.is_toeplitz = self.n_rows == full
        # A long source is cut into blocks, whose FFTs stay in the cache.
        self._long = next_fast_len(min(full, max(8 * taps, 2**14)), real=True)
        self._short = next_fast_len(2 * taps - 1, real=True)
        self._hop = self._long - taps + 1
        n_blocks = -(-samples // self._hop)
        blocks = x if n_blocks == 1 else np.pad(x, ((0, 0), (0, n_blocks * self._hop - samples)))
        self._blocks = rfft(blocks.reshape(self.channels, n_blocks, -1), self._long)
        windows = self._blocks if n_blocks == 1 else map(self._windows, x)
        ahead = np.stack([self._correlations(one) for one in windows], axis=1)
        # lags[a, b, taps − 1 + l] = Σₙ x_a(n) x_b(n + l)
        self.lags = np.concatenate([ahead.swapaxes(0, 1)[..., :0:-1], ahead], axis=2)
        circular = np.zeros((self.channels, self.channels, self._short))
        circular[..., np.arange(1 - taps, taps)] = self.lags
        self._cross_spectra = rfft(circular)
        # Each edge: the samples that the left-out rows see, and where those rows lie in their
        # convolution with h.
        seen = max(0, self.stop - taps + 1)
        edges = [(x[:, :start], 0, start), (x[:, seen:], self.stop - seen, full - seen)]
        self._edges = [(part, first, last) for part, first, last in edges if last > first]
        self._edge_length = next_fast_len(
            max([taps] + [e[0].shape[1] + taps for e in self._edges]), real=True
        )
        self._edge_spectra = [rfft(part, self._edge_length) for part, _, _ in self._edges]
        self._shared: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
        self._own: dict[str, Any] = {}

    def _windows(self, signal: Floats, start: int = 0) -> Spectra:
        """The spectra of what each block of x reaches in a signal that begins at row `start`."""
        placed = np.zeros((self._blocks.shape[1] - 1) * self._hop + self._long)
        placed[start : start + len(signal)] = signal
        return rfft(sliding_window_view(placed, self._long)[:: self._hop])

    def _correlations(self, windows: Spectra) -> Floats:
        summed = np.array([(one.conj() * windows).sum(axis=0) for one in self._blocks])
        return irfft(summed, self._long)[:, : self.taps]

    def derived(self, key: object, compute: Callable[[], Value]) -> Value:
        """What follows from this source alone (`key` is a name) or with one part of a model.

        Recordings of one source at several noise levels share it.
        """
        store: Any = self._own if isinstance(key, str) else self._shared
        if key not in store:
            store[key] = compute()
        return store[key]

    @property
    def nbytes(self) -> int:
        """Its own arrays, and all that has been derived from it so far."""
        return size_in_bytes(vars(self))

    def convolve(self, response: Floats) -> Floats:
        """A h, shape (n_rows,)."""
        spectra = rfft(response.reshape(self.channels, self.taps), self._long)
        pieces = irfft((spectra[:, None] * self._blocks).sum(axis=0), self._long)
        if len(pieces) > 1:  # overlap and add
            pieces = np.vstack([pieces, np.zeros(self._long)])
            pieces[1:, : self.taps - 1] += pieces[:-1, self._hop :]
            pieces = pieces[:, : self._hop]
        return pieces.ravel()[self.start : self.stop]

    def correlate(self, y: Floats) -> Floats:
        """Aᵀy for y (n_rows,), shape (D,)."""
        return self._correlations(self._windows(y, self.start)).ravel()

    def apply(self, vectors: Floats) -> Floats:
        """R v for each v in (..., D)."""
        shaped = vectors.reshape(-1, self.channels, self.taps)
        product = _mix(self._cross_spectra, rfft(shaped, self._short))
        result = irfft(product, self._short)[..., : self.taps]
        if self._edges:
            spectra = rfft(shaped, self._edge_length)
            left_out = np.zeros_like(spectra)
            for (_, first, last), edge in zip(self._edges, self._edge_spectra, strict=True):
                rows = irfft((spectra * edge).sum(axis=1), self._edge_length)
                rows[:, :first] = rows[:, last:] = 0
                left_out += rfft(rows)[:, None] * edge.conj()
            result = result - irfft(left_out, self._edge_length)[..., : self.taps]
        return result.reshape(vectors.shape)

    def energy(self, vectors: Floats) -> Floats:
        """‖x ∗ v‖² = vᵀR v for each v in (..., D)."""
        return np.maximum((vectors * self.apply(vectors)).sum(axis=-1), 0)

    def gram(self, basis: Floats) -> Floats:
        """B R Bᵀ for rows B (r, D), with a ridge at rounding level so that it always factors."""
        gram = np.empty((len(basis), len(basis)))
        for rows in batches(len(basis), 128):  # symmetric: half the products will do
            gram[rows, : rows.stop] = self.apply(basis[rows]) @ basis[: rows.stop].T
            gram[: rows.start, rows] = gram[rows, : rows.start].T
        gram.flat[:: len(basis) + 1] += 1e-14 * self.trace * np.einsum("ij,ij->i", basis, basis)
        return gram

    @property
    def diagonal(self) -> Floats:
        """The energy of x that each tap sees, (loudspeakers, taps)."""

        def compute() -> Floats:
            running = np.pad(np.cumsum(self.x**2, axis=1), ((0, 0), (1, 0)))
            ends = np.array([self.start, self.stop])[:, None] - np.arange(self.taps)
            before, through = running[:, np.clip(ends, 0, self.x.shape[1])].swapaxes(0, 1)
            return through - before

        return self.derived("diagonal", compute)

    @property
    def trace(self) -> float:
        return float(self.diagonal.sum())

    def dense(self) -> Floats:
        """R as a (D, D) matrix, from R[i+1, j+1] = R[i, j] + (row gained) − (row lost)."""
        channels, taps = self.channels, self.taps
        matrix = np.empty((channels, taps, channels, taps))
        if self.is_toeplitz:
            matrix[:] = sliding_window_view(self.lags, taps, axis=2)[..., ::-1].swapaxes(1, 2)
            return matrix.reshape(self.size, self.size)
        first_taps = np.zeros((channels, channels, taps))
        first_taps[..., 0] = np.eye(channels)
        border = self.apply(first_taps.reshape(channels, -1)).reshape(channels, channels, taps)
        matrix[:, 0], matrix[..., 0] = border, border.transpose(1, 2, 0)
        padded = np.pad(self.x, ((0, 0), (taps, taps)))
        gained, lost = (padded[:, row + 1 : row + taps][:, ::-1] for row in (self.start, self.stop))
        for i in range(taps - 1):
            change = gained[:, i, None, None] * gained - lost[:, i, None, None] * lost
            matrix[:, i + 1, :, 1:] = matrix[:, i, :, :-1] + change
        return matrix.reshape(self.size, self.size)

    def smoothed_spectra(self) -> Spectra:
        """Cross-spectra (frequencies, loudspeakers, loudspeakers) of T. Chan's circulant near R."""
        weighted = self.lags * (1 - np.abs(np.arange(1 - self.taps, self.taps)) / self.taps)
        circular = weighted[..., self.taps - 1 :].copy()
        circular[..., 1:] += weighted[..., : self.taps - 1]
        return rfft(circular).transpose(2, 0, 1)

    def circulant_inverse(self, ridge: float) -> Callable[[Floats], Floats]:
        """v ↦ roughly (R + ridge)⁻¹ v, in two FFTs."""
        spectra = self.derived("spectra", self.smoothed_spectra) + ridge * np.eye(self.channels)
        inverse = (1 / spectra if self.channels == 1 else np.linalg.inv(spectra)).transpose(1, 2, 0)

        def solve(vectors: Floats) -> Floats:
            shaped = vectors.reshape(-1, self.channels, self.taps)
            return irfft(_mix(inverse, rfft(shaped)), self.taps).reshape(vectors.shape)

        return solve


def _mix(matrices: Spectra, spectra: Spectra) -> Spectra:
    """Multiply (n, b, f) by one (a, b) matrix for each frequency, giving (n, a, f)."""
    mixed = matrices[:, 0] * spectra[:, :1]
    for channel in range(1, spectra.shape[1]):
        mixed += matrices[:, channel] * spectra[:, channel : channel + 1]
    return mixed
