"""Koren's training sets: clusters of perturbed sources around the points of a grid."""

import functools
from collections.abc import Iterator

import numpy as np

from sysid_core.acoustics.layouts import Grid
from sysid_core.arrays import Floats, Ints
from sysid_core.cache import Section, shared, stage
from sysid_core.experiments.settings import MOST_COMPONENTS, PERTURBATIONS, REACH, Scene
from sysid_core.experiments.sketches import sketched
from sysid_core.models.condensed import PLENTY, Condensed
from sysid_core.models.model import Model
from sysid_core.models.training import LazyResponses, TrainingSet

_MOST_HELD = 2**24  # values; a larger set is simulated again whenever a part of it is needed


def perturbed(centres: Floats, grid: Grid, spread: float, rng: np.random.Generator) -> Floats:
    """Each centre (m, 2), then 50 Gaussian perturbations of its free angles: (m, 51, 2) degrees."""
    offsets = np.clip(rng.standard_normal((len(centres), PERTURBATIONS + 1, 2)), -REACH, REACH)
    offsets[:, 0] = 0
    return centres[:, None] + spread * grid.free * offsets


def _simulated(scene: Scene, points: Floats, rows: Ints) -> Floats:
    return scene.responses(points[rows])


@stage
def cluster_angles(grid: Grid, spread: float, seed: int) -> Floats:
    """The training sources of each cluster, (m, 51, 2) degrees."""
    return perturbed(grid.centres, grid, spread, np.random.default_rng([seed, 0]))


def training_set(scene: Scene, grid: Grid) -> TrainingSet:
    angles = cluster_angles(grid, scene.spread, scene.seed)
    points = scene.points(angles.reshape(-1, 2))
    responses: Floats | LazyResponses
    if len(points) * scene.taps <= _MOST_HELD:
        responses = scene.responses(points)
        responses.flags.writeable = False
    else:
        load = functools.partial(_simulated, scene, points)  # unlike a lambda, it can be pickled
        responses = LazyResponses((len(points), scene.taps), load)
    labels = np.repeat(np.arange(len(angles)), PERTURBATIONS + 1)
    return TrainingSet(responses, scene.fs, points, labels, origin=scene.mic)


class _SceneModel(Model):
    """What it learns about single places lies in the shared cache. So a class in thirty rooms
    loses the places of past trials first, and not whole models."""

    def __init__(self, scene: Scene, grid: Grid) -> None:
        super().__init__(training_set(scene, grid), MOST_COMPONENTS, centred=True)
        self._scene, self._grid, self._parts = scene, grid, Section(shared)

    def condensed_clusters(self) -> Iterator[Condensed]:
        """Of plentiful responses that are not held, from sketches. A chosen cluster is still
        simulated whole."""
        scene, training = self._scene, self.training
        if not isinstance(training.responses, LazyResponses) or len(training) < PLENTY * scene.taps:
            return super().condensed_clusters()
        return sketched(scene, scene.points(cluster_angles(self._grid, scene.spread, scene.seed)))


@stage
def trained(scene: Scene, grid: Grid) -> Model:
    """One model for every k."""
    return _SceneModel(scene, grid)
