"""Where the source is heard in the recording, if it is, and how often."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from sysid_core.arrays import Floats, Ints, excerpt
from sysid_core.linalg.bands import Bands
from sysid_core.linalg.frames import levelled, power, single_precision, spectra_of
from sysid_core.recording.source import SourceSignal

_RARE = 8.0  # nats by which a peak must be less likely than the highest that chance would give
_BLOCK = 256  # lags that are pooled, to find a response that has no one strong peak
_BANDS = 64  # in which a correlation's colour is judged
_EXCERPT, _MOST_EXCERPTS = 2**16, 4  # samples, which 300 ppm smears by only 20
_ONSET = 0.01  # of the peak's energy, as in ISO 3382
_EARLIEST_SECONDS = 0.03  # by which the first sound may precede the strongest
_REPEAT_SECONDS = 0.2  # between playings at least; anything sooner is an echo
_REPEAT_GAIN = 0.3  # the least that another playing has
_REPEAT_LIKENESS = (0.5, 0.9)  # of a part and of a whole playing; another loudspeaker has less
_SAME_GAIN = 0.05  # within which two playings were equally loud


@dataclass(frozen=True, eq=False)
class Look:
    """One look at the whole of both signals.

    x and y are levelled, and `heard` is y as it was. `clear` are the lags at which they agree
    beyond chance, the clearest first, and `scores` the energy of their correlation there.
    """

    source: SourceSignal
    heard: Floats
    x: Floats
    y: Floats
    clear: Ints
    scores: Floats

    @classmethod
    def at(cls, source: SourceSignal, y: Floats) -> Look:
        spectra = (spectra_of(single_precision(one), source.hop) for one in y)
        heard = np.array([levelled(one, y.shape[1]) for one in spectra])
        return cls(source, y, source.levelled, heard, *_clear_lags(source.levelled, heard))

    @functools.cached_property
    def _strengths(self) -> dict[int, float]:
        """The energy in y of the lags around each block that holds a clear one."""
        blocks = np.unique(self.clear // _BLOCK)
        lags = _BLOCK * blocks[:, None] + np.arange(-_BLOCK, 2 * _BLOCK)
        pictures = (self.source.correlated(single_precision(one), lags) for one in self.heard)
        energies = np.sum([np.sum(picture**2, axis=(0, 2)) for picture in pictures], axis=0)
        return dict(zip(blocks.tolist(), energies, strict=True))

    def strongest(self, lags: Ints) -> int | None:
        """The clearest of these clear lags, in the stretch that explains the most of y.

        Levelling makes a sweep's harmonics as clear as the response, but not as strong. Drift
        splits a repeating source's peak, but leaves its energy.
        """
        if not len(lags):
            return None
        is_spread = np.abs(lags - lags[0]).max() > _EARLIEST_SECONDS * self.source.fs
        if is_spread and (self.source.is_swept or np.isfinite(self.source.period)):
            best = _BLOCK * max(np.unique(lags // _BLOCK).tolist(), key=self._strengths.__getitem__)
            lags = lags[np.abs(lags - best) < 2 * _BLOCK + _EARLIEST_SECONDS * self.source.fs]
        return int(lags[0])

    def in_an_excerpt(self) -> int | None:
        """The lag of a part of the source: drift smears a long recording's peak out of sight."""
        x = self.source.x[0]
        if min(len(x), self.y.shape[1]) < 4 * _EXCERPT:
            return None
        blocks = x[: len(x) - len(x) % _EXCERPT].reshape(-1, _EXCERPT)
        for some in np.array_split(np.arange(len(blocks)), _MOST_EXCERPTS):
            first = int(some[np.argmax(np.vecdot(blocks[some], blocks[some]))]) * _EXCERPT
            if len(lags := _clear_lags(self.x[:, first : first + _EXCERPT], self.y[:1])[0]):
                return int(lags[0]) - first
        return None

    def onset(self, peak: int) -> int:
        """The lag of the first sound at any microphone."""
        near = (self.clear >= peak - _EARLIEST_SECONDS * self.source.fs) & (self.clear <= peak)
        return int(self.clear[near & (self.scores >= _ONSET * self.scores[near].max())].min())

    def playings(self, peak: int) -> list[tuple[float, float]]:
        """Each playing of the source in y, as (delay after the one at `peak`, gain), in order."""
        x, y, fs = self.source.x, self.heard, self.source.fs
        least = 1e-3 * max(x.max(), -x.min())
        is_loud = ((x > least) | (x < -least)).any(axis=0)
        loud = is_loud.argmax(), len(is_loud) - 1 - is_loud[::-1].argmax()
        apart = max(0.97 * (loud[-1] - loud[0]), _REPEAT_SECONDS * fs)
        reach = int(_REPEAT_SECONDS * fs / 2)

        def response_at(lag: int) -> Floats:
            """From that playing alone, so that all playings have the same faults."""
            parts, lags = excerpt(y, lag, x.shape[1] + reach), np.arange(-reach, reach)
            return np.array(
                [self.source.correlated(single_precision(one), lags) * one.std() for one in parts]
            )

        found, lags = [(0.0, 1.0)], self.clear[np.abs(self.clear - peak) > apart]
        first = response_at(peak) if len(lags) else None
        while first is not None and (lag := self.strongest(lags)) is not None:
            delay, gain, likeness = _compared(first, response_at(lag))
            is_whole = lag + loud[0] >= 0 and lag + loud[-1] < y.shape[1]
            if gain < _REPEAT_GAIN or likeness < _REPEAT_LIKENESS[bool(is_whole)]:
                break
            differs = is_whole and abs(gain - 1) > _SAME_GAIN
            found.append((lag - peak + delay, gain if differs else 1))
            lags = lags[np.abs(lags - lag) > apart]
        return sorted(found)


def _clear_lags(x: Floats, y: Floats) -> tuple[Ints, Floats]:
    """Those at which a pair of levelled channels correlates beyond chance, with their scores."""
    count = x.shape[1] + y.shape[1]
    bands = Bands.holding(count + _BLOCK)
    nats = np.log(count * len(x) * len(y)) + _RARE
    sources, found = bands.forward(x), []
    np.conjugate(sources, out=sources)
    for heard in y:
        late = bands.forward(heard, delay=x.shape[1])  # so that no lag is negative
        for source in sources:
            cross = source * late
            powers = power(cross).mean(axis=0, dtype=float)
            lags = bands.inverse(cross)[: count + -count % _BLOCK].reshape(-1, _BLOCK)
            pooled = np.vecdot(lags, lags) / _BLOCK
            # If the response fills many lags, or the files overlap little, one of these is low.
            chance = max(
                powers.mean() / max(x.shape[1], y.shape[1]), np.quantile(pooled, 0.75), 1e-30
            )
            tail = nats / _freedom(powers)  # Laurent and Massart's bound on a chi-squared variable
            filled = pooled > chance * (1 + 2 * np.sqrt(tail) + 2 * tail)
            squares = np.square(lags, out=lags)
            least = np.where(filled, pooled, np.float32(2 * nats * chance))
            kept = np.flatnonzero(squares > least[:, None])
            found.append((kept - x.shape[1], squares.ravel()[kept] / np.float32(chance)))
    lags, scores = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(-scores, kind="stable")
    if len(found) > 1:  # each lag once, with its best score
        order = order[np.sort(np.unique(lags[order], return_index=True)[1])]
    return lags[order], scores[order]


def _freedom(powers: Floats) -> float:
    """The independent values in a block of lags, given the power in each band of their spectrum."""
    edges = np.linspace(0, len(powers), min(len(powers), 2 * _BANDS), endpoint=False).astype(int)
    powers = np.add.reduceat(powers, edges) / np.diff(edges, append=len(powers))
    return _BLOCK * (powers.mean() / (np.sqrt(np.mean(powers**2)) or 1)) ** 2 / 2 + 1


def _compared(first: Floats, second: Floats) -> tuple[float, float, float]:
    """The delay and gain that turn the first responses into the second, and their likeness without
    the noise. Both are centred on their peaks."""
    length = 2 * next_fast_len(first.shape[-1], real=True)
    one, other = rfft(np.array([first, second], float), length)
    cross, turns = (other * one.conj()).sum(axis=(0, 1)), 2 * np.pi * np.fft.rfftfreq(length)
    delay = (np.argmax(irfft(cross, 4 * length)) / 4 + length / 2) % length - length / 2
    for _ in range(3):  # Newton's steps
        turned = cross * np.exp(1j * turns * delay)
        delay -= (turns @ turned.imag) / (turns**2 @ turned.real)
    moved = irfft(other * np.exp(1j * turns * delay))[..., : first.shape[-1]]
    overlap, energies = np.sum(first * moved), np.array([np.sum(first**2), np.sum(moved**2)])
    # Ahead of the response, the two differ by their noise alone.
    gaps = (first - moved * np.sqrt(energies[0] / energies[1]))[..., : first.shape[-1] // 3]
    energies *= max(1 - 1.5 * np.sum(gaps**2) / energies[0], 0.2)
    return float(delay), float(overlap / energies[0]), float(overlap / np.sqrt(energies.prod()))
