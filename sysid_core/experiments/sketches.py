"""A tight cluster's covariance from a few of its sources: good for a map, not for training."""

import numpy as np
from scipy.linalg import lapack

from sysid_core.arrays import Floats
from sysid_core.experiments.settings import Scene
from sysid_core.models.condensed import Condensed
from sysid_core.models.pca import centred, covariance_factor

_MISSED = 1e-3  # of a cluster's variance, at its worst source; Eq. (5) then moves by under 0.01


def sketched(scene: Scene, clusters: Floats, k: int) -> list[Condensed]:
    """The k leading components of each cluster of source positions (m, n, 3), in metres."""
    chosen, weights = zip(*(_stand_ins(scene, points) for points in clusters), strict=True)
    ends = np.cumsum([len(points) for points in chosen])
    simulated = np.split(scene.responses(np.concatenate(chosen)), ends[:-1])
    return [
        Condensed(
            len(mix),
            mix.mean(axis=0) @ responses,
            *covariance_factor(np.linalg.qr(centred(mix), "r") @ responses, k),
        )
        for mix, responses in zip(weights, simulated, strict=True)
    ]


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
