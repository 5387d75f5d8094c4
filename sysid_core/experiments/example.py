"""One chosen source, in detail: its estimates, its affinities and its room's decay."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.decay import Decay, measure_decay
from sysid_core.acoustics.layouts import Grid
from sysid_core.acoustics.simulator import most_taps
from sysid_core.arrays import Floats, Ints
from sysid_core.cache import shared, stage
from sysid_core.estimators.estimate import Estimate
from sysid_core.estimators.methods import METHODS
from sysid_core.estimators.solvers import inverse_trace
from sysid_core.experiments.koren import Target, affinities, estimates
from sysid_core.experiments.settings import Scene
from sysid_core.experiments.training import trained, training_set
from sysid_core.models.affinity import FEWEST_COMPONENTS, Affinity, Signatures, Signer
from sysid_core.models.dimension import Bound
from sysid_core.models.neighbourhoods import cluster_members
from sysid_core.models.pca import covariance_factor
from sysid_core.parallel import serial_blas

_STRIDE = 5  # a map is filled in by 5 × 5 interleaved coarse grids


@dataclass(frozen=True, eq=False)
class Example:
    """`bound` is Fozunbal's for this source signal, at the true noise level."""

    target: Target
    truth: Floats
    estimates: dict[str, Estimate]
    mse: dict[str, float]
    bound: Bound


@stage
@serial_blas
def example(target: Target, methods: tuple[str, ...], k: int, snr: float) -> Example:
    take = target.take()

    def estimate(name: str) -> Estimate:
        key = (Example, target, snr, name, k if METHODS[name].local else None)
        return shared.get(key, lambda: estimates(target, take, name, k, (snr,))[0])

    found = {name: estimate(name) for name in methods}
    signal = (inverse_trace, target.scene.seed, target.trial, target.samples, target.scene.taps)
    bound = Bound(
        trained(target.scene, target.grid).spectrum.all_eigenvalues,
        take.source.trace,
        shared.get(signal, lambda: inverse_trace(take.source)),
        take.noise_variance(snr),
    )
    mse = {name: take.mse(one.response) for name, one in found.items()}
    return Example(target, take.truth, found, mse, bound)


@dataclass(frozen=True, eq=False)
class AffinityMap:
    """Eq. (5) from a target to each cluster of its grid, (clusters,); NaN where not yet known."""

    target: Target
    scaled: Floats
    printed: Floats

    @property
    def progress(self) -> float:
        return float(np.isfinite(self.scaled).mean())

    def chosen(self, *, scaled: bool = True) -> Floats:
        """The angles of the nearest cluster so far."""
        return self.target.grid.centres[np.nanargmin(self.scaled if scaled else self.printed)]


@serial_blas
def trained_affinity(target: Target, k: int, snr: float) -> AffinityMap:
    """The distances that the local methods see."""
    affinity = affinities(target, (snr,))[0]
    return AffinityMap(target, *(affinity.distances(k, scaled=rule) for rule in (True, False)))


@functools.cache
def _coarse_grids(grid: Grid) -> list[Ints]:
    """The clusters of each interleaved grid, ordered so that the next fills the widest gaps."""
    cells = np.arange(len(grid.centres)).reshape(grid.cells[::-1])
    offsets = [(2, 2)]
    candidates = np.indices((_STRIDE, _STRIDE)).reshape(2, -1).T
    while len(offsets) < len(candidates):
        gaps = (candidates[:, None] - offsets + _STRIDE // 2) % _STRIDE - _STRIDE // 2
        offsets.append(tuple(candidates[(gaps**2).sum(axis=2).min(axis=1).argmax()]))
    return [cells[row::_STRIDE, column::_STRIDE].ravel() for row, column in offsets]


@stage
def _members(scene: Scene, grid: Grid) -> Ints:
    return np.array(cluster_members(training_set(scene, grid)))


@stage
def _coarse_signatures(scene: Scene, grid: Grid, part: int) -> Signatures:
    members = list(_members(scene, grid)[_coarse_grids(grid)[part]])
    return Signer(training_set(scene, grid), members, FEWEST_COMPONENTS).finish()


def affinity_maps(target: Target, k: int, snr: float) -> Iterator[AffinityMap]:
    """The map over a sphere at five components a cluster, coarse first and then ever finer."""
    with serial_blas:
        factor, eigenvalues = covariance_factor(target.crude_responses(snr), k)
        distances = np.full((2, len(target.grid.centres)), np.nan)
        for part, clusters in enumerate(_coarse_grids(target.grid)):
            known = _coarse_signatures(target.scene, target.grid, part)
            affinity = Affinity(known, known.products(factor), eigenvalues)
            distances[:, clusters] = [affinity.distances(k, scaled=rule) for rule in (True, False)]
            yield AffinityMap(target, *distances.copy())


@stage
def decay(scene: Scene) -> Decay:
    """The decay of one long response, from a source at 45°."""
    affordable = most_taps(scene.room, scene.fs, 1e6 if scene.simulator == "built-in" else 1e5)
    wanted = int(2 * (scene.room.t60 or 1) * scene.fs)
    taps = max(min(wanted, affordable), scene.taps * 5 // 4)
    response = scene.responses(scene.points(np.array([45.0, 0.0])), taps)[0]
    return measure_decay(response, scene.fs, scene.taps)
