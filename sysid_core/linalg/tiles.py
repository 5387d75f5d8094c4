"""Time-frequency tiles, in which a source and a decaying prior are nearly diagonal."""

import functools

import numpy as np
from scipy.linalg import toeplitz

from sysid_core.arrays import Floats
from sysid_core.linalg.operator import Operator

_DESCRIBED = 0.01  # of the mean power: what lies below it costs no bits


class Tiles:
    """The MDCT Φ of each channel's response, with ΦᵀΦ = I. Cells run (channel, frame, bin)."""

    def __init__(self, channels: int, taps: int, longer: int = 1) -> None:
        """Frames are about √taps apart, times `longer`."""
        self.channels, self.taps = channels, taps
        hop = self.hop = longer * 2 ** max(1, int(np.log2(taps) / 2 + 0.5))
        self._blocks = -(-taps // hop)
        self.shape = (channels, self._blocks + 1, hop)
        n, k = np.arange(2 * hop)[:, None] + 0.5, np.arange(hop) + 0.5
        self._atoms = (
            np.sqrt(2 / hop)
            * np.sin(np.pi * n / (2 * hop))
            * np.cos(np.pi / hop * (n + hop / 2) * k)
        )
        _, frame, band = np.indices(self.shape).reshape(3, -1)
        self.time, self.frequency = frame / self._blocks, (band + 0.5) / hop  # each from 0 to 1

    def forward(self, vectors: Floats) -> Floats:
        """(..., D) to (..., cells)."""
        rows = vectors.reshape(-1, self.taps)
        if spare := self._blocks * self.hop - self.taps:
            rows = np.pad(rows, ((0, 0), (0, spare)))
        blocks, shape = rows.reshape(-1, self.hop), (len(rows), self._blocks, self.hop)
        cells = np.zeros((len(rows), *self.shape[1:]))
        cells[:, 1:] = (blocks @ self._atoms[: self.hop]).reshape(shape)
        cells[:, :-1] += (blocks @ self._atoms[self.hop :]).reshape(shape)
        return cells.reshape(*vectors.shape[:-1], len(self.time))

    def inverse(self, cells: Floats) -> Floats:
        """(..., cells) to (..., D)."""
        both = (cells.reshape(-1, self.hop) @ self._atoms.T).reshape(
            -1, self._blocks + 1, 2, self.hop
        )
        rows = (both[:, 1:, 0] + both[:, :-1, 1]).reshape(len(both), -1)[:, : self.taps]
        return rows.reshape(*cells.shape[:-1], self.channels * self.taps)

    def excitation(self, source: Operator) -> Floats:
        """ρ ≈ diag(Φ R Φᵀ): the source's energy in each cell, (cells,)."""

        def compute() -> Floats:
            hop, last = self.hop, self._blocks
            taps = np.arange(-hop, last * hop, hop)[:, None] + np.arange(2 * hop)
            inside = (taps >= 0) & (taps < self.taps)
            cells = np.empty(self.shape)
            paths = [(part, one) for part in source.parts for one in range(part.channels)]
            for channel, (part, one) in enumerate(paths):
                seen = part.diagonal[one]
                lags = np.pad(part.lags[one, one, self.taps - 1 :], (0, 2 * hop))
                block = toeplitz(lags[: 2 * hop]) / (lags[0] or 1)
                cells[channel] = np.sum(self._atoms * (block @ self._atoms), axis=0)
                for frame in {0, last - 1, last}:  # cut by the ends of the response
                    atoms = self._atoms * inside[frame, :, None]
                    cells[channel, frame] = np.sum(atoms * (block @ atoms), axis=0)
                cells[channel] *= seen[np.clip(taps[:, hop // 2], 0, self.taps - 1), None]
            return np.maximum(cells.ravel(), 1e-12 * cells.max())

        return source.derived(f"tiles of {self.hop}", compute)


@functools.lru_cache(16)
def tiles_of(channels: int, taps: int, longer: int = 1) -> Tiles:
    return Tiles(channels, taps, longer)


def sparsest_tiles(responses: Floats, taps: int) -> Tiles:
    """Those in which responses (n, D) of known variances take the fewest bits to describe.

    Distinct echoes favour short frames, and a loudspeaker's resonances long ones.
    """
    resolution = _DESCRIBED * np.mean(responses**2) + 1e-300

    def bits(tiles: Tiles) -> float:
        return float(np.log1p(np.mean(tiles.forward(responses) ** 2, axis=0) / resolution).sum())

    return min(
        (tiles_of(responses.shape[1] // taps, taps, longer) for longer in (1, 2, 4)), key=bits
    )
