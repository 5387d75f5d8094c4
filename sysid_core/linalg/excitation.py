"""The source signal as an operator: A h = x ∗ h and R = AᵀA, by FFT. A is never formed."""

import copy
import functools
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, next_fast_len, rfft

from sysid_core.arrays import Floats, Spectra, excerpt, onto_bins
from sysid_core.linalg.operator import Operator, Product
from sysid_core.linalg.pieces import in_pieces


class Excitation(Operator):
    """Rows `start` to `stop` of the full convolution with x, (loudspeakers, samples).

    Koren calls this matrix Xᵀ and Fozunbal A. All rows make R block Toeplitz; leaving rows out at
    either end takes one edge term off it. Vectors have D = loudspeakers × taps entries.
    """

    def __init__(self, x: Floats, taps: int, start: int = 0, stop: int | None = None) -> None:
        self.x, samples = x, x.shape[1]
        full = samples + taps - 1
        super().__init__(len(x), taps, full)
        # A long source is cut into blocks, whose FFTs stay in the cache.
        self._long = next_fast_len(min(full, max(8 * taps, 2**14)), real=True)
        self._short = 2 * next_fast_len(taps, real=True)
        self._hop = self._long - taps + 1
        n_blocks = -(-samples // self._hop)
        self._blocks = np.empty((self.channels, n_blocks, self._long // 2 + 1), complex)
        self._by_blocks(self._transform_blocks)
        if n_blocks == 1:
            ahead = irfft(self._blocks.conj() * self._blocks[:, 0], self._long)[..., :taps]
        else:
            ahead = np.stack([self._correlations(one, 0) for one in x], axis=1)
        # lags[a, b, taps − 1 + l] = Σₙ x_a(n) x_b(n + l)
        self.lags = np.concatenate([ahead.swapaxes(0, 1)[..., :0:-1], ahead], axis=2)
        self._take_rows(start, full if stop is None else stop)

    def with_rows(self, start: int, stop: int) -> Excitation:
        """Other rows of the same convolution, without another pass over x."""
        if (start, stop) == (self.start, self.stop):
            return self
        other = copy.copy(self)
        other._take_rows(start, stop)
        return other

    def _take_rows(self, start: int, stop: int) -> None:
        x, taps, full = self.x, self.taps, self.x.shape[1] + self.taps - 1
        super().__init__(len(x), taps, stop - start)  # which forgets all that was derived
        self.start, self.stop, self.is_toeplitz = start, stop, stop - start == full
        # Each edge: the samples that the left-out rows see, and where those rows lie in their
        # convolution with h.
        seen = max(0, self.stop - taps + 1)
        edges = [(x[:, :start], 0, start), (x[:, seen:], self.stop - seen, full - seen)]
        self._edges = [(part, first, last) for part, first, last in edges if last > first]
        longest = max([taps] + [part.shape[1] for part, _, _ in self._edges])
        self._length = 2 * next_fast_len((taps + longest + 1) // 2, real=True)
        self._edge_spectra = [rfft(part, self._length) for part, _, _ in self._edges]
        self._cross_spectra = self._transformed(self.lags, self._length)

    @property
    def parts(self) -> list[Excitation]:
        return [self]

    def _by_blocks[Result](self, work: Callable[[slice], Result]) -> list[Result]:
        return in_pieces(work, self._blocks.shape[1], self._long)

    def _transform_blocks(self, some: slice) -> None:
        part = excerpt(self.x, some.start * self._hop, (some.stop - some.start) * self._hop)
        self._blocks[:, some] = rfft(part.reshape(self.channels, -1, self._hop), self._long)

    def _correlations(self, signal: Floats, start: int) -> Floats:
        """Of x with a signal that begins at row `start`, (loudspeakers, taps)."""

        def summed(some: slice) -> Spectra:
            last = (some.stop - some.start - 1) * self._hop
            reached = excerpt(signal, some.start * self._hop - start, last + self._long)
            windows = sliding_window_view(reached, self._long)[:: self._hop] if last else [reached]
            return (self._blocks[:, some].conj() * rfft(windows)).sum(axis=1)

        return irfft(sum(self._by_blocks(summed)), self._long)[:, : self.taps]

    def convolve(self, response: Floats) -> Floats:
        spectra = rfft(response.reshape(self.channels, self.taps), self._long)
        if self._blocks.shape[1] == 1:
            whole = irfft((spectra * self._blocks[:, 0]).sum(axis=0), self._long)
            return whole[self.start : self.stop]
        rows, hop = np.empty((self._blocks.shape[1] + 1, self._hop)), self._hop

        def overhangs(some: slice) -> Floats:
            pieces = irfft(_mix(spectra[None], self._blocks[:, some].swapaxes(0, 1)), self._long)
            rows[some] = pieces[:, 0, :hop]
            return pieces[:, 0, hop:].copy()

        rows[-1] = 0
        rows[1:, : self.taps - 1] += np.vstack(self._by_blocks(overhangs))
        return rows.ravel()[self.start : self.stop]

    def correlate(self, y: Floats) -> Floats:
        return self._correlations(y, self.start).ravel()

    def apply(self, vectors: Floats) -> Floats:
        spectra = rfft(vectors.reshape(-1, self.channels, self.taps), self._length)
        images = _mix(self._cross_spectra.astype(spectra.dtype, copy=False), spectra)
        for (_, first, last), edge in zip(self._edges, self._edge_spectra, strict=True):
            left_out = irfft(_mix(edge[None], spectra))
            left_out[..., :first] = left_out[..., last:] = 0
            images -= rfft(left_out) * edge.conj()
        return irfft(images)[..., : self.taps].reshape(vectors.shape)

    @property
    def diagonal(self) -> Floats:
        """The energy of x that each tap sees, (loudspeakers, taps)."""
        return self.derived("diagonal", lambda: np.maximum(self._seen(squared=True), 0))

    @property
    def sums(self) -> Floats:
        """Aᵀ1: the sum of the samples that each tap sees, (D,)."""
        return self.derived("sums", lambda: self._seen(squared=False).ravel())

    def _seen(self, *, squared: bool) -> Floats:
        """Each tap sees one earlier sample than the tap before it, and one later sample fewer."""
        gained, lost = (
            excerpt(self.x, row - self.taps + 1, self.taps - 1)[:, ::-1] ** (1 + squared)
            for row in (self.start, self.stop)
        )
        inner = self.x[:, self.start : self.stop]
        first = np.vecdot(inner, inner) if squared else inner.sum(axis=1)
        return np.cumsum(np.column_stack([first, gained - lost]), axis=1)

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

    @property
    def spectra(self) -> Spectra:
        """Cross-spectra (loudspeakers, loudspeakers, frequencies) at the response's resolution.

        Parzen's lag window keeps them positive, and lets little leak into a silent band. Nor does
        an end of x that the rows leave out, which is faded.
        """

        def compute() -> Spectra:
            lag = np.abs(np.arange(1 - self.taps, self.taps)) / self.taps
            window = np.where(lag < 0.5, 1 - 6 * lag**2 * (1 - lag), 2 * (1 - lag) ** 3)
            return self._transformed(self._faded_lags() * window, self._short)

        return self.derived("spectra", compute)

    def _faded_lags(self) -> Floats:
        """Each end of x is weighed by the share of the taps that see it."""
        taps, samples, lags = self.taps, self.x.shape[1], self.lags
        if min(self.n_rows, samples) < 2 * taps:
            return lags
        for step, rows in ((1, self.start), (-1, samples + taps - 1 - self.stop)):
            if rows:
                end = self.x[:, ::step][:, : 2 * taps]
                seen = np.clip((np.arange(2 * taps) + taps - rows) / taps, 0, 1)
                both = rfft(
                    np.array([end * np.sin(np.pi / 2 * seen), end])[..., ::step], 2 * self._short
                )
                faded, whole = both.conj()[:, :, None] * both[:, None]
                lags = lags + irfft(faded - whole)[..., np.arange(1 - taps, taps)]
        return lags

    def _transformed(self, lags: Floats, length: int) -> Spectra:
        circular = np.zeros((self.channels, self.channels, length))
        circular[..., np.arange(1 - self.taps, self.taps)] = lags
        return rfft(circular)

    def spectral_inverse(self, ridge: float, gains: Floats | None = None) -> Product:
        """`gains`, at even steps from 0 Hz to half the rate, first weigh the source's power."""
        spectra = self.spectra.transpose(2, 0, 1)
        if gains is not None:
            spectra = spectra * onto_bins(gains, len(spectra))[:, None, None]
        # A response's ends leak from silent bands into loud ones, so those are raised only in part.
        level = np.abs(spectra).mean()
        spectra = spectra + (ridge + 0.1 * np.sqrt((ridge + 1e-16 * level) * level)) * np.eye(
            self.channels
        )
        inverse = (1 / spectra if self.channels == 1 else np.linalg.inv(spectra)).transpose(1, 2, 0)
        return functools.partial(self._filtered, inverse)

    def _filtered(self, matrices: Spectra, vectors: Floats) -> Floats:
        spectra = rfft(vectors.reshape(-1, self.channels, self.taps), self._short)
        return irfft(_mix(matrices, spectra), self._short)[..., : self.taps].reshape(vectors.shape)


def _mix(matrices: Spectra, spectra: Spectra) -> Spectra:
    """Multiply (n, b, f) by one (a, b) matrix for each frequency, giving (n, a, f)."""
    mixed = matrices[:, 0] * spectra[:, :1]
    for channel in range(1, spectra.shape[1]):
        mixed += matrices[:, channel] * spectra[:, channel : channel + 1]
    return mixed
