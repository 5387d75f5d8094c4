"""A coarse index of a training set, to find the region that a response comes from."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from sysid_core.arrays import Floats, Ints
from sysid_core.models.training import TrainingSet
from sysid_core.parallel import batches, thread_map

_TIGHT = 0.3  # a cluster's variance over its energy, below which its mean stands for it


class Anchors:
    """The means of tight clusters, or else the responses themselves.

    directions (m, D) have unit norm; members are each anchor's training rows; positions (m, 3).
    """

    def __init__(
        self,
        training: TrainingSet,
        directions: NDArray[np.float32],
        members: list[Ints],
        positions: Floats | None,
    ) -> None:
        self._training = training
        self.directions, self.members, self.positions = directions, members, positions
        self.nbytes = directions.nbytes

    def matches(self, responses: Floats) -> Floats:
        """The squared cosines (..., m) between responses (..., D) and the anchors."""
        return (unit(responses).astype(np.float32) @ self.directions.T).astype(float) ** 2

    def ranked(self, response: Floats, count: int) -> Ints:
        """The `count` anchors most parallel to a response (D,)."""
        return np.argsort(-self.matches(response), kind="stable")[:count]

    def nearest_rows(self, response: Floats, count: int) -> Ints:
        """The `count` training rows most parallel to a response, nearest first."""
        ranked = [self.members[index] for index in self.ranked(response, count)]
        if len(self.members) == len(self._training):
            return np.concatenate(ranked)
        enough = max(6, int(np.searchsorted(np.cumsum(list(map(len, ranked))), 2 * count)) + 1)
        rows = np.concatenate(ranked[:enough])
        cosines = unit(self._training.rows(rows)) @ response
        return rows[np.argsort(-np.abs(cosines), kind="stable")[:count]]


def unit(vectors: Floats) -> Floats:
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(norms > 0, norms, 1)


def anchors_of(
    training: TrainingSet, clusters: list[Ints] | None, means: Callable[[], Floats]
) -> Anchors:
    """`clusters` holds the rows of each labelled cluster, and `means` gives their means."""
    if clusters and _are_tight(training, clusters):
        members, directions = clusters, unit(means())
    else:
        rows = np.arange(len(training))
        members, directions = list(rows[:, None]), np.empty((len(rows), training.size), np.float32)

        def fill(batch: slice) -> None:
            directions[batch] = unit(training.rows(rows[batch]))

        list(thread_map(fill, batches(len(rows), 256)))
    positions = training.positions
    if positions is not None and len(members) < len(training):
        positions = np.array([positions[rows].mean(axis=0) for rows in members])
    return Anchors(training, directions, members, positions)


def _are_tight(training: TrainingSet, clusters: list[Ints]) -> bool:
    sample = [training.rows(rows[:64]) for rows in clusters[:: 1 + len(clusters) // 5]]
    return sum(one.var(axis=0).sum() for one in sample) < _TIGHT * sum(
        (one**2).mean(axis=0).sum() for one in sample
    )
