"""The wave field among a few hundred training positions."""

import abc
import itertools
from collections.abc import Iterator

import numpy as np

from sysid_core.acoustics.room import Room
from sysid_core.arrays import Floats, Ints
from sysid_core.linalg.frames import signals_of, smoothed, spectra_of
from sysid_core.linalg.pieces import in_pieces
from sysid_core.models.process import NUGGETS, Basis, Processes, distances_between, wave_kernel
from sysid_core.parallel import thread_map

_DENSE = 1e-4  # of a typical tap's power: if one kernel misses less, more would gain nothing
_ALL_WAVES = 1.0, 0.05  # that kernel's wavenumber and width, over those of half the sample rate
_BRIDGED = 12.0  # radians of the shortest wave between clusters, across which that kernel holds
_LONGEST_HOP = 128  # samples; each of as many frequencies costs an eigendecomposition
# The wavenumbers that a frame may choose from, over that of sound. A direct sound, or a head three
# metres from its source, varies far more slowly than a room's echoes.
_SLOWER = 2.0 ** -np.arange(7)[:, None]
_UNRELATED = 4.0  # radians between nearest positions, past which all kernels predict as little
_CONSTANT = 0.15, 0.45  # a tap's mean is faded in between these shares of its power


class Patch(abc.ABC):
    """Responses as Gaussian processes over position, about a mean. `points` is (n, 3).

    Each of `parts` holds some `columns`. Their kernels differ in the wavenumber alone.
    """

    def __init__(
        self, points: Floats, mean: Floats, parts: list[Processes], columns: list[Ints]
    ) -> None:
        self.points, self._mean, self._parts = points, mean, parts
        self._wavenumbers = np.array([part.wave[0] for part in parts])[:, None, None]
        self._order = np.argsort(np.concatenate(columns))

    @abc.abstractmethod
    def _as_responses(self, values: Floats) -> Floats:
        """(m, columns) to (m, D)."""

    def _joined(self, pieces: list[Floats]) -> Floats:
        return self._as_responses(
            pieces[0] if len(pieces) == 1 else np.hstack(pieces)[:, self._order]
        )

    def _kernels(
        self, distances: Floats, some: slice = slice(None)
    ) -> Iterator[tuple[Processes, Floats]]:
        kernels = wave_kernel(distances, self._wavenumbers[some], self._parts[0].wave[1])
        return zip(self._parts[some], kernels, strict=True)

    def responses(self, points: Floats) -> Floats:
        """The expected responses (m, D) at points (m, 3)."""
        distances = distances_between(points, self.points)

        def means(some: slice) -> list[Floats]:
            return [part.means(kernel) for part, kernel in self._kernels(distances, some)]

        pieces = in_pieces(means, len(self._parts), distances.size)
        return self._mean + self._joined(list(itertools.chain(*pieces)))

    def misses(self, rows: Ints) -> Floats:
        """These training responses, each less what the others predict of it: (len(rows), D)."""
        return self._joined([part.misses(rows) for part in self._parts])

    def errors(self, point: Floats, count: int) -> Floats:
        """Samples (count, D) of the error at a point (3,): the misses at the nearest training
        positions, rescaled to the processes' variance here."""
        distances = distances_between(point[None], self.points)
        nearest = np.argsort(distances[0], kind="stable")[:count]
        return self._joined(
            [part.errors(kernel, nearest) for part, kernel in self._kernels(distances)]
        )


def patch_of(points: Floats, responses: Floats, fs: float, spacing: float) -> Patch:
    """Learn from responses (n, channels, taps) at points (n, 3), in clusters `spacing` m apart."""
    distances, top = distances_between(points, points), np.pi * fs / Room.c
    if top * spacing < _BRIDGED:
        by_tap = _ByTap(points, responses.reshape(len(points), -1), distances, top)
        if by_tap.is_enough:
            return by_tap
    return _ByFrequency(points, responses, distances, top)


class _ByTap(Patch):
    """Where positions are far closer than a wavelength, one kernel holds all frequencies. Each tap
    has its own nugget: the last ones bend sharply whenever an echo crosses the end."""

    def __init__(self, points: Floats, responses: Floats, distances: Floats, top: float) -> None:
        basis, mean = Basis(distances, *np.multiply(_ALL_WAVES, top)), responses.mean(axis=0)
        rotated = basis.rotated(responses - mean)
        part = Processes(basis, rotated, basis.costs(rotated).argmin(axis=0))
        super().__init__(points, mean, [part], [np.arange(len(mean))])
        some = np.arange(0, len(points), 1 + len(points) // 16)
        missed, power = (np.sum(one**2, axis=0) for one in (self.misses(some), responses[some]))
        self.is_enough = bool(np.mean(missed > _DENSE * power) < 0.25)

    def _as_responses(self, values: Floats) -> Floats:
        return values


class _ByFrequency(Patch):
    """Each bin of a short-time spectrum has the kernel of its own frequency, or a slower one, and
    its own nugget: those of the highest marginal likelihood over a few neighbouring bins."""

    def __init__(self, points: Floats, responses: Floats, distances: Floats, top: float) -> None:
        self._taps = responses.shape[-1]
        hop = min(_LONGEST_HOP, 2 ** max(1, int(np.log2(self._taps / 3))))
        mean = _constant_part(responses)
        values = _by_bin(responses, mean, hop)
        self._shape = (responses.shape[1], values.shape[2] // (2 * responses.shape[1]), hop + 1)
        bins, step = np.arange(hop + 1), top / hop
        spacing = np.median(np.where(distances > 0, distances, np.inf).min(axis=1))
        rungs = np.rint(np.minimum(_SLOWER * bins, _UNRELATED / (step * spacing))).astype(int)
        # A cost only chooses among a few kernels, whatever a column's scale: single precision does.
        norms = np.sqrt(np.einsum("bnc,bnc->bc", values, values))[:, None]
        scaled = np.divide(values, np.where(norms > 0, norms, 1), out=np.empty_like(values, "f"))
        costs = np.empty((len(_SLOWER), len(NUGGETS), values.shape[2] // 2, len(bins)))

        def tried(rung: int) -> tuple[int, Basis]:
            basis = Basis(distances, step * rung, step / 2)  # a sine window's spectral width
            rotation = basis.vectors.T.astype(np.float32)
            for band in np.flatnonzero((rungs == rung).any(axis=0)):
                each = basis.costs(rotation @ scaled[band])
                costs[rungs[:, band] == rung, ..., band] = each[:, ::2] + each[:, 1::2]
            return rung, basis

        bases = dict(thread_map(tried, np.unique(rungs)))
        pooled = smoothed(costs.reshape(-1, *costs.shape[2:]), 1 + hop // 40)
        choice, nuggets = np.divmod(pooled.argmin(axis=0).repeat(2), len(NUGGETS))
        frame, band, half = np.indices((*costs.shape[2:], 2)).reshape(3, -1)
        chosen = rungs[choice, band]
        columns = {rung: np.flatnonzero(chosen == rung) for rung in np.unique(chosen)}

        def learned(rung: int) -> Processes:
            own, basis = columns[rung], bases[rung]
            rotated = basis.rotated(values[band[own], :, 2 * frame[own] + half[own]].T)
            return Processes(basis, rotated, nuggets[own])

        parts = list(thread_map(learned, columns))
        super().__init__(points, mean.ravel(), parts, list(columns.values()))

    def _as_responses(self, values: Floats) -> Floats:
        spectra = np.ascontiguousarray(values).view(complex).reshape(len(values), *self._shape)
        return signals_of(spectra, self._taps).reshape(len(values), -1)


def _by_bin(responses: Floats, mean: Floats, hop: int) -> Floats:
    """Short-time spectra about the mean, (bins, n, channels × frames × 2): real, then imaginary."""
    count, channels, taps = responses.shape
    spectra = np.empty((hop + 1, count, channels, -(-taps // hop) + 1), complex)

    def transform(some: slice) -> None:
        spectra[:, some] = np.moveaxis(spectra_of(responses[some] - mean, hop), -1, 0)

    in_pieces(transform, count, 4 * channels * taps)
    return spectra.view(float).reshape(hop + 1, count, -1)


def _constant_part(responses: Floats) -> Floats:
    """The mean where it stands out, as a direct sound does on an arc about the microphone.
    Elsewhere it is chance, and no wave."""
    mean = responses.mean(axis=0)
    share = smoothed(mean**2, 2) / (smoothed(np.mean(responses**2, axis=0), 2) + 1e-300)
    return mean * np.interp(share, _CONSTANT, (0, 1))
