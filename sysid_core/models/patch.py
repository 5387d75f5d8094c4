"""The wave field among a few hundred training positions."""

import abc
from collections.abc import Iterator

import numpy as np

from sysid_core.acoustics.room import Room
from sysid_core.arrays import Floats, Ints
from sysid_core.linalg.frames import signals_of, smoothed, spectra_of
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

    def _kernels(self, distances: Floats) -> Iterator[tuple[Processes, Floats]]:
        return zip(
            self._parts,
            wave_kernel(distances, self._wavenumbers, self._parts[0].wave[1]),
            strict=True,
        )

    def responses(self, points: Floats) -> Floats:
        """The expected responses (m, D) at points (m, 3)."""
        kernels = self._kernels(distances_between(points, self.points))
        return self._mean + self._joined([part.means(kernel) for part, kernel in kernels])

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
        spectra = spectra_of(responses - mean, hop)
        self._shape, values = spectra.shape[1:], spectra.view(float).reshape(len(points), -1)
        bins = np.broadcast_to(np.arange(hop + 1)[:, None], (*self._shape, 2)).ravel()
        step = top / hop
        spacing = np.median(np.where(distances > 0, distances, np.inf).min(axis=1))
        rungs = np.rint(np.minimum(_SLOWER * bins, _UNRELATED / (step * spacing))).astype(int)
        costs = np.empty((len(_SLOWER), len(NUGGETS), len(bins)))

        def tried(rung: int) -> tuple[int, Basis]:
            basis = Basis(distances, step * rung, step / 2)  # a sine window's spectral width
            choices, columns = np.nonzero(rungs == rung)
            distinct, repeats = np.unique(columns, return_inverse=True)
            costs[choices, :, columns] = basis.costs(basis.rotated(values[:, distinct])).T[repeats]
            return rung, basis

        bases = dict(thread_map(tried, np.unique(rungs)))
        pooled = smoothed(costs.reshape(-1, *self._shape, 2).sum(axis=-1), 1 + hop // 40)
        choice, nuggets = np.divmod(pooled.argmin(axis=0).repeat(2), len(NUGGETS))
        chosen = rungs[choice, np.arange(len(bins))]
        columns = {rung: np.flatnonzero(chosen == rung) for rung in np.unique(chosen)}
        parts = [
            Processes(bases[rung], bases[rung].rotated(values[:, own]), nuggets[own])
            for rung, own in columns.items()
        ]
        super().__init__(points, mean.ravel(), parts, list(columns.values()))

    def _as_responses(self, values: Floats) -> Floats:
        spectra = np.ascontiguousarray(values).view(complex).reshape(len(values), *self._shape)
        return signals_of(spectra, self._taps).reshape(len(values), -1)


def _constant_part(responses: Floats) -> Floats:
    """The mean where it stands out, as a direct sound does on an arc about the microphone.
    Elsewhere it is chance, and no wave."""
    mean = responses.mean(axis=0)
    share = smoothed(mean**2, 2) / (smoothed(np.mean(responses**2, axis=0), 2) + 1e-300)
    return mean * np.interp(share, _CONSTANT, (0, 1))
