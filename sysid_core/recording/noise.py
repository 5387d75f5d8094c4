"""The noise as it is in time and frequency, from what a fit leaves."""

from dataclasses import dataclass

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.linalg.frames import power, signals_of, smoothed, spectra_of
from sysid_core.linalg.pieces import in_pieces

# log(mean) − mean(log) of a power is about what weighing by it gains, in nepers. Steady noise
# gives 0.09 over the 3 × 3 cells that are pooled.
_UNSTEADY, _COLOURED = 0.2, 0.03
# Of those pooled cells, and its value for steady noise. Chosen on a real call and on simulated
# double talk: a lower one gains more against a talker, and explains less of a real echo.
_QUANTILE, _AT_QUANTILE = 0.4, 0.84
_AROUND = 8  # bins, over which a voice has several harmonics
_HOLE = 0.01  # of the median: beside a steep filter's edge, frames leak more than the noise
_RANGE = 1e-7  # of the mean power: nothing quieter is believed
_ROUNDING = 1e-14  # of the recording's power


@dataclass(frozen=True, eq=False)
class Noise:
    """`weights` are the inverse of the noise's power: a number if it is white, (bins,) if it is
    steady, or (frames, bins). `seen` (bins,) is the steady power that a weighted fit of this
    source would be as certain in. Only the first `used` bins hold anything."""

    weights: Floats
    seen: Floats
    used: int

    @classmethod
    def white(cls, variance: float, bins: int) -> Noise:
        return cls(np.array(1 / variance, np.float32), np.full(bins, variance), bins)

    @classmethod
    def of(
        cls, modelled: Spectra, residual: Spectra, leverage: Floats, used: int, *, once: bool
    ) -> Noise | None:
        """From the spectra (frames, bins) of a fit and of its residual, in the first `used` bins.
        None if it is white. `leverage` is the share of each cell's noise that the fit took up,
        and `once` says that the source plays each frequency only once.
        """
        bins, share, left = residual.shape[1], leverage[:, :used], power(residual[:, :used])
        spare = 1 - share
        np.clip(spare, 0.05, 1, out=spare)
        telling = spare >= np.minimum(0.35, spare.mean(axis=0))  # a sweep's own cells are empty
        telling[[0, -1]] = False  # partly outside the recording
        floor = _RANGE * left.mean() + _ROUNDING
        np.divide(left, spare, out=left, where=telling)
        left += floor
        counts = np.maximum(telling.sum(axis=0, dtype=np.float32), 1)
        steady = left.sum(axis=0, where=telling) / counts + _RANGE * left.mean()
        local = _pooled(left)
        if _unevenness(np.divide(local, smoothed(steady), out=spare)[telling]) > _UNSTEADY:
            usual = _usual(local, telling, np.abs(modelled[:, :used]))
            # The fit has taken up its share of an intruder, who still shows in the bins around.
            level = np.maximum(local + np.minimum(share, 1) * smoothed(local, _AROUND), usual)
            if once:  # no cell can stand in for another, and harmonics fill the earlier ones
                later = telling & (np.arange(len(share))[:, None] > share.argmax(axis=0))
                level = np.maximum(
                    smoothed((left * later).sum(axis=0) / (later.sum(axis=0) + 4), 2), usual
                )
        elif _unevenness(steady) > _COLOURED + 1 / counts.mean() or used < bins:
            level = smoothed(steady, min(int(40 / counts.mean()), 3))
        else:
            return None
        # Above the common band there is neither noise nor anything to learn.
        weights = np.full((*level.shape[:-1], bins), 1e-6 / level.max(), np.float32)
        weights[..., :used] = 1 / np.maximum(level, _HOLE * np.median(level))
        return cls(
            weights, leverage.sum(axis=0, dtype=float) / (leverage * weights).sum(axis=0), used
        )

    @property
    def is_white(self) -> bool:
        return not self.weights.ndim

    def weighed(self, signal: Floats) -> Floats:
        """W s, for the symmetric W that is about the inverse of the noise's covariance."""
        if self.is_white:
            return signal * self.weights
        spectra = spectra_of(signal.astype(np.float32), len(self.seen) - 1)
        spectra *= self.weights
        return signals_of(spectra, len(signal)).astype(float)


def _pooled(cells: Floats) -> Floats:
    """The mean over 3 × 3 cells."""
    pooled = np.empty_like(cells)

    def fill(some: slice) -> None:
        first = max(some.start - 1, 0)
        wider = smoothed(smoothed(cells[first : some.stop + 1]), axis=0)
        pooled[some] = wider[some.start - first : some.stop - first]

    in_pieces(fill, *cells.shape)
    return pooled


def _unevenness(powers: Floats) -> float:
    return float(np.log(powers.mean()) - np.log(powers).mean()) if powers.size else 0.0


def _usual(local: Floats, telling: Floats, loudness: Floats) -> Floats:
    """The noise at each frequency while the source is heard and nothing else intrudes.

    No cell is trusted more than that: what a real path leaves grows with the sound, and the
    faintest cells would otherwise decide the fit.
    """
    votes = telling * (loudness / (loudness.mean(axis=0) + 1e-30) + 0.1)
    order = np.argsort(np.ascontiguousarray(local.T), axis=1)
    running = np.cumsum(np.take_along_axis(votes.T, order, axis=1), axis=1)
    bins = np.arange(len(order))
    chosen = order[bins, (running >= _QUANTILE * running[:, -1:]).argmax(axis=1)]
    return np.exp(smoothed(np.log(local[chosen, bins]), 2)) / _AT_QUANTILE
