"""`local-pca` and `local-pca-printed`: find the cluster by its covariance, then solve within it."""

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.inference.subspace import SubspaceFit
from sysid_core.linalg.equations import NormalEquations
from sysid_core.models.affinity import Affinity
from sysid_core.models.local_frame import spread_about
from sysid_core.models.model import Model
from sysid_core.models.pca import centred, covariance_factor

_CANDIDATES = 3


def affinity_of(model: Model, crude_responses: Floats) -> Affinity:
    """Sec. 3.2: compare the covariance of least-squares estimates (L′, D) with every cluster's."""
    factor, eigenvalues = covariance_factor(centred(crude_responses), model.k)
    known = model.signatures
    return Affinity(known.eigenvalues, known.scale, known.products(factor), eigenvalues)


def estimate(model: Model, equations: NormalEquations, options: Options) -> Estimate:
    """Eq. (5) on covariances of unit norm; then the best fit of the three nearest clusters."""
    return _best_of(model, equations, options, scaled=True, candidates=_CANDIDATES)


def estimate_as_printed(model: Model, equations: NormalEquations, options: Options) -> Estimate:
    """Eq. (5) to the letter, which favours clusters of small covariance."""
    return _best_of(model, equations, options, scaled=False, candidates=1)


def _best_of(
    model: Model, equations: NormalEquations, options: Options, *, scaled: bool, candidates: int
) -> Estimate:
    if options.affinity is None:
        raise ValueError(
            "The local methods find the source from how its response varies, which one pair of "
            "signals does not show. Give neighbours=[(x1, y1), ...], or segments=50 to cut a long "
            "recording into sub-intervals."
        )
    distances = options.affinity.distances(options.k, scaled=scaled)
    rivals = np.argsort(distances, kind="stable")[:_CANDIDATES].tolist()
    nearest = rivals[:candidates]
    fits = {index: SubspaceFit(equations, model.cluster(index)) for index in nearest}
    best = min(fits, key=lambda index: fits[index].residual_energy(options.k))
    dimension = min(options.k, len(fits[best].innovations))
    # The best fit is the better model, but the best affinity is the better position.
    position, uncertainty = model.centre(nearest[0]), None
    if (points := model.training.positions) is not None:
        uncertainty = spread_about(
            position, points[np.concatenate([model.members[i] for i in rivals])]
        )
    response = fits[best].response(dimension)
    return Estimate(response, dimension, position, best, position_uncertainty=uncertainty)
