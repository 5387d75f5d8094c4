"""The spectrum of a whole long signal, as a table with one column for each narrow band.

Cooley and Tukey's split: short FFTs down the columns of the folded signal, a turn of each value,
and short FFTs along the rows. They stay in the cache and are vectorised, so that millions of
samples take a third of one long FFT's time, and can share the cores.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy.fft import fft, ifft, irfft, next_fast_len, rfft

from sysid_core.arrays import Floats, Spectra, excerpt
from sysid_core.linalg.pieces import in_pieces

_WIDEST, _FEWEST = 512, 256  # bins in a band, and bands: a short signal has narrower ones
_TURNED = 16  # rows that share one table of turns


class Bands(NamedTuple):
    """A DFT of 2 · `width` · `columns` samples, whose entry [i, j] is bin i + 2 · `width` · j.

    i runs from 0 to `width`. The bins between two columns mirror those of another, since the
    signal is real. A product of two tables is a circular convolution.
    """

    width: int
    columns: int

    @classmethod
    def holding(cls, samples: int) -> Bands:
        width = next_fast_len(max(2, min(_WIDEST, samples // _FEWEST)), real=True)
        return cls(width, next_fast_len(-(-samples // (2 * width)), real=True))

    @property
    def length(self) -> int:
        return 2 * self.width * self.columns

    def forward(self, signals: Floats, delay: int = 0) -> Spectra:
        """(..., samples), late by `delay`, to (..., width + 1, columns) in single precision."""
        lead, rows = signals.shape[:-1], -(-(delay + signals.shape[-1]) // self.columns)
        folded = excerpt(signals, -delay, rows * self.columns).reshape(*lead, rows, self.columns)
        spectra = np.empty((*lead, self.width + 1, self.columns), np.complex64)

        def down(some: slice) -> None:
            spectra[..., some] = rfft(folded[..., some], 2 * self.width, axis=-2)

        def along(some: slice) -> None:
            turned = spectra[..., some, :] * self._turns(some)
            spectra[..., some, :] = fft(turned, overwrite_x=True)

        in_pieces(down, self.columns, 2 * self.width)
        in_pieces(along, self.width + 1, self.columns)
        return spectra

    def inverse(self, spectra: Spectra) -> Floats:
        """(..., width + 1, columns) to (..., length). It overwrites the spectra."""
        folded = np.empty((*spectra.shape[:-2], 2 * self.width, self.columns), np.float32)

        def along(some: slice) -> None:
            rows = ifft(spectra[..., some, :], overwrite_x=True)
            np.multiply(rows, self._turns(some).conj(), out=spectra[..., some, :])

        def down(some: slice) -> None:
            folded[..., some] = irfft(spectra[..., some], axis=-2)

        in_pieces(along, self.width + 1, self.columns)
        in_pieces(down, self.columns, 2 * self.width)
        return folded.reshape(*spectra.shape[:-2], -1)

    def _turns(self, some: slice) -> Spectra:
        """exp(−2πj i n / length) for these rows i and all columns n."""
        coarse, fine = np.divmod(np.arange(some.start, some.stop), _TURNED)
        by_coarse, by_fine = _turn_tables(self)
        return by_coarse[coarse] * by_fine[fine]


@functools.lru_cache(2)
def _turn_tables(bands: Bands) -> list[Spectra]:
    angles = -2j * np.pi / bands.length * np.arange(bands.columns)
    rows = np.arange(0, bands.width + 1, _TURNED), np.arange(_TURNED)
    return [np.exp(np.outer(some, angles)).astype(np.complex64) for some in rows]
