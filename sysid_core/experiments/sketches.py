"""Clusters too many to simulate whole: in a tight one, a few sources give all the others."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from sysid_core.arrays import Floats
from sysid_core.experiments.settings import Scene
from sysid_core.models.condensed import Condensed
from sysid_core.models.pca import centred, covariance_factor
from sysid_core.parallel import batches, thread_map

_MISSED = 1e-4  # of a cluster's variance, at its worst source; Eq. (5) then moves by about 0.001


def sketched(scene: Scene, clusters: Floats) -> Iterator[Condensed]:
    """The mean and covariance of each cluster of source positions (m, n, 3), in metres."""

    def of(weights: Floats, responses: Floats) -> Condensed:
        factor = covariance_factor(np.linalg.qr(centred(weights), "r") @ responses)
        return Condensed(len(weights), weights.mean(axis=0) @ responses, *factor)

    def piece(batch: slice) -> list[Condensed]:
        chosen, weights = zip(*(_stand_ins(scene, one) for one in clusters[batch]), strict=True)
        ends = np.cumsum([len(points) for points in chosen])
        return list(
            map(of, weights, np.split(scene.responses(np.vstack(chosen)), ends[:-1]), strict=True)
        )

    return itertools.chain.from_iterable(thread_map(piece, batches(len(clusters), 21)))


def _stand_ins(scene: Scene, points: Floats) -> tuple[Floats, Floats]:
    """A few of the points (q, 3), and weights (n, q) that give all responses from theirs.

    Sound from all directions, white up to the wavenumber K, correlates as about
    exp(−K² d² / 18) over a short distance d. A pivoted Cholesky factor of that picks the points.
    """
    wavenumber = np.pi * scene.fs / scene.room.c
    moves = wavenumber * (points - points[0])
    squares = np.vecdot(moves, moves)
    correlation = np.exp((2 * moves @ moves.T - squares - squares[:, None]) / 18)
    factor, order, count, _ = lapack.dpstrf(correlation, tol=_MISSED * (1 - correlation.mean()))
    factor = np.triu(factor[:count])
    return points[order[:count] - 1], np.linalg.solve(factor[:, :count], factor).T
