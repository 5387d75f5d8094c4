"""The source signal as an operator: A h = x ∗ h and R = AᵀA, by FFT. A is never formed."""

import functools

import numpy as np
from numpy.fft import irfft, rfft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import next_fast_len

from sysid_core.arrays import Floats, Spectra, onto_bins
from sysid_core.linalg.operator import Operator, Product


class Excitation(Operator):
    """Rows `start` to `stop` of the full convolution with x, (loudspeakers, samples).

    Koren calls this matrix Xᵀ and Fozunbal A. All rows make R block Toeplitz; leaving rows out at
    either end takes one edge term off it. Vectors have D = loudspeakers × taps entries.
    """

    def __init__(self, x: Floats, taps: int, start: int = 0, stop: int | None = None) -> None:
        self.x, samples = x, x.shape[1]
        full = samples + taps - 1
        self.start, self.stop = start, full if stop is None else stop
        super().__init__(len(x), taps, self.stop - start)
        self.is_toeplitz = self.n_rows == full
        # A long source is cut into blocks, whose FFTs stay in the cache.
        self._long = next_fast_len(min(full, max(8 * taps, 2**14)), real=True)
        self._short = 2 * next_fast_len(taps, real=True)
        self._hop = self._long - taps + 1
        n_blocks = -(-samples // self._hop)
        blocks = x if n_blocks == 1 else np.pad(x, ((0, 0), (0, n_blocks * self._hop - samples)))
        self._blocks = rfft(blocks.reshape(self.channels, n_blocks, -1), self._long)
        windows = self._blocks if n_blocks == 1 else map(self._windows, x)
        ahead = np.stack([self._correlations(one) for one in windows], axis=1)
        # lags[a, b, taps − 1 + l] = Σₙ x_a(n) x_b(n + l)
        self.lags = np.concatenate([ahead.swapaxes(0, 1)[..., :0:-1], ahead], axis=2)
        self._cross_spectra = self._transformed(self.lags)
        # Each edge: the samples that the left-out rows see, and where those rows lie in their
        # convolution with h.
        seen = max(0, self.stop - taps + 1)
        edges = [(x[:, :start], 0, start), (x[:, seen:], self.stop - seen, full - seen)]
        self._edges = [(part, first, last) for part, first, last in edges if last > first]
        self._edge_length = next_fast_len(
            max([taps] + [e[0].shape[1] + taps for e in self._edges]), real=True
        )
        self._edge_spectra = [rfft(part, self._edge_length) for part, _, _ in self._edges]

    @property
    def parts(self) -> list["Excitation"]:
        return [self]

    def _windows(self, signal: Floats, start: int = 0) -> Spectra:
        """The spectra of what each block of x reaches in a signal that begins at row `start`."""
        placed = np.zeros((self._blocks.shape[1] - 1) * self._hop + self._long)
        placed[start : start + len(signal)] = signal
        return rfft(sliding_window_view(placed, self._long)[:: self._hop])

    def _correlations(self, windows: Spectra) -> Floats:
        summed = np.array([(one.conj() * windows).sum(axis=0) for one in self._blocks])
        return irfft(summed, self._long)[:, : self.taps]

    def convolve(self, response: Floats) -> Floats:
        spectra = rfft(response.reshape(self.channels, self.taps), self._long)
        pieces = irfft((spectra[:, None] * self._blocks).sum(axis=0), self._long)
        if len(pieces) > 1:  # overlap and add
            pieces = np.vstack([pieces, np.zeros(self._long)])
            pieces[1:, : self.taps - 1] += pieces[:-1, self._hop :]
            pieces = pieces[:, : self._hop]
        return pieces.ravel()[self.start : self.stop]

    def correlate(self, y: Floats) -> Floats:
        return self._correlations(self._windows(y, self.start)).ravel()

    def apply(self, vectors: Floats) -> Floats:
        shaped = vectors.reshape(-1, self.channels, self.taps)
        result = self._filtered(self._cross_spectra, shaped)
        if self._edges:
            spectra = rfft(shaped, self._edge_length)
            left_out = np.zeros_like(spectra)
            for (_, first, last), edge in zip(self._edges, self._edge_spectra, strict=True):
                rows = irfft((spectra * edge).sum(axis=1), self._edge_length)
                rows[:, :first] = rows[:, last:] = 0
                left_out += rfft(rows)[:, None] * edge.conj()
            result = result - irfft(left_out, self._edge_length)[..., : self.taps]
        return result.reshape(vectors.shape)

    @property
    def diagonal(self) -> Floats:
        """The energy of x that each tap sees, (loudspeakers, taps)."""

        def compute() -> Floats:
            running = np.pad(np.cumsum(self.x**2, axis=1), ((0, 0), (1, 0)))
            ends = np.array([self.start, self.stop])[:, None] - np.arange(self.taps)
            before, through = running[:, np.clip(ends, 0, self.x.shape[1])].swapaxes(0, 1)
            return through - before

        return self.derived("diagonal", compute)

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
            return self._transformed(self._faded_lags() * window)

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

    def _transformed(self, lags: Floats) -> Spectra:
        circular = np.zeros((self.channels, self.channels, self._short))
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
