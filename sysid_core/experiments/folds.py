"""Which positions of a training set may be left out together."""

import numpy as np
import scipy  # loads spatial on first use

from sysid_core.arrays import Floats, Ints
from sysid_core.models.training import TrainingSet

_PLACES_FOR_EACH = 12  # a fit lacks at most one place in so many, so it learns nearly as much
_APART = 3.5  # spacings between those that it lacks, so that each keeps its neighbours


def places_of(training: TrainingSet) -> Ints:
    """One number for each position, shared by its repeats and by the members of its cluster."""
    known = training.positions if training.clusters is None else training.clusters
    if known is None:
        return np.arange(len(training))
    return np.unique(known, axis=0, return_inverse=True)[1].ravel()


def centres_of(training: TrainingSet, places: Ints) -> Floats:
    """Each place's mean position (places, 3). Without positions, its mean row number stands in."""
    points = training.positions
    axes = [np.arange(len(places))] if points is None else points.T
    return np.column_stack([np.bincount(places, axis) / np.bincount(places) for axis in axes])


def gaps_of(centres: Floats) -> Floats:
    """The distance from each place to the nearest one elsewhere; infinite if there is none."""
    return scipy.spatial.KDTree(np.unique(centres, axis=0)).query(centres, [2])[0][:, 0]


def folds_of(centres: Floats, chosen: Ints) -> list[list[int]]:
    """Indices into `chosen`, in few groups of places that lie well apart."""
    points, reach = centres[chosen], _APART * gaps_of(centres)[chosen]
    most = max(1, len(centres) // _PLACES_FOR_EACH)
    folds: list[list[int]] = [[] for _ in range(-(-len(chosen) // most))]
    for index, point in enumerate(points):
        free = [
            fold
            for fold in folds
            if len(fold) < most
            and np.all(
                np.linalg.norm(points[fold] - point, axis=1) > np.maximum(reach[fold], reach[index])
            )
        ]
        if free:
            min(free, key=len).append(index)
        else:
            folds.append([index])
    return folds
