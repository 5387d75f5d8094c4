"""One source's affinity to every cluster of a grid."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.layouts import Grid
from sysid_core.arrays import Floats, Ints
from sysid_core.cache import shared
from sysid_core.experiments.koren import Target, affinities
from sysid_core.experiments.settings import Scene
from sysid_core.experiments.sketches import sketched
from sysid_core.experiments.training import cluster_angles
from sysid_core.models.affinity import (
    FEWEST_COMPONENTS,
    Affinity,
    NoisyTarget,
    SignatureBuilder,
    Signatures,
)
from sysid_core.parallel import serial_blas

_STRIDE = 5  # a map is filled in by 5 × 5 interleaved coarse grids


@dataclass(frozen=True, eq=False)
class AffinityMap:
    """Eq. (5) from a target to each cluster of its grid, (clusters,); NaN where not yet known."""

    target: Target
    scaled: Floats
    printed: Floats

    @property
    def progress(self) -> float:
        return float(np.isfinite(self.scaled).mean())

    @property
    def misses(self) -> bool:
        """Whether the nearest cluster so far is a wrong one."""
        return self.target.is_far(int(np.nanargmin(self.scaled)))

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


def _coarse_signatures(scene: Scene, grid: Grid, part: int) -> Signatures:
    def compute() -> Signatures:
        angles = cluster_angles(grid, scene.spread, scene.seed)[_coarse_grids(grid)[part]]
        builder = SignatureBuilder(len(angles), scene.taps, FEWEST_COMPONENTS)
        return builder.finish(sketched(scene, scene.points(angles)))

    return shared.get((_coarse_signatures, scene, grid, part), compute)


def _whole_signatures(scene: Scene, grid: Grid) -> Signatures | None:
    """Those of all coarse grids in turn, if none is still to be simulated."""
    key, count = (_whole_signatures, scene, grid), len(_coarse_grids(grid))
    if known := shared.peek(key):
        return known
    parts = [shared.peek((_coarse_signatures, scene, grid, part)) for part in range(count)]
    return shared.get(key, lambda: Signatures.joined(parts)) if all(parts) else None


@serial_blas
def _whole_affinity(target: Target, whole: Signatures, snr: float) -> Affinity:
    """Kept in two steps, since a class moves SNR and k about one source."""
    noisy = shared.get((NoisyTarget, target), lambda: NoisyTarget(whole, *target.neighbours()))
    return shared.get((NoisyTarget, target, snr), lambda: noisy.affinity(10 ** (-snr / 20)))


def affinity_maps(target: Target, k: int, snr: float) -> Iterator[AffinityMap]:
    """The map over a sphere at five components a cluster: coarse first and then ever finer, or
    all at once in a room that has been mapped before."""
    scene, grid = target.scene, target.grid
    distances = np.full((2, len(grid.centres)), np.nan)

    def extended(clusters: Ints, affinity: Affinity) -> AffinityMap:
        distances[:, clusters] = [affinity.distances(k, scaled=rule) for rule in (True, False)]
        return AffinityMap(target, *distances.copy())

    if whole := _whole_signatures(scene, grid):
        yield extended(np.concatenate(_coarse_grids(grid)), _whole_affinity(target, whole, snr))
        return
    for part, clusters in enumerate(_coarse_grids(grid)):
        with serial_blas:  # not across the yield: the caller's own work needs its threads
            noisy = NoisyTarget(_coarse_signatures(scene, grid, part), *target.neighbours())
            affinity = noisy.affinity(10 ** (-snr / 20))
        yield extended(clusters, affinity)
