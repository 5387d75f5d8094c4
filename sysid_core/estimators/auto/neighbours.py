"""A prior for sets without positions: the response is drawn like those most similar to it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.estimators.auto.observation import CLEAR, SURPRISE, Observation
from sysid_core.models.anchors import unit
from sysid_core.models.model import Model

# How many responses count. The second pool is tried only if the first one's largest clearly wins.
_COUNTS = (4, 8, 16, 32, 64), (64, 128, 256)
_SPREADS = np.logspace(-2, 3, 11)[:, None]  # the prior's covariance over the neighbours' own
_TAPER = 5  # of those that count, the one a fifth of the way down counts half
_NEAREST = 20  # responses that show the outline, and what the others miss

Products = Callable[[Floats, Floats], tuple[Floats, Floats]]


class _Choice(NamedTuple):
    """A prior's log marginal likelihood, and its mean (n,) and factor (r, n) as mixes of a pool."""

    evidence: float
    mean: Floats
    factor: Floats


class Neighbours:
    """The weighted mean and covariance of the responses nearest to `rough`.

    Marginal likelihood chooses how many count, from `products`, which gives H W Hᵀ and H W z for
    responses H and data z of precision W. It answers as a `Site` with no coordinates would.
    """

    centre = reach = np.zeros(0)
    step = 0.0

    def __init__(self, model: Model, seen: Observation, rough: Floats, products: Products) -> None:
        anchors, training, inference = model.anchors, model.training, seen.inference
        # In heavy noise, the responses nearest to `rough` would be those that resemble the noise.
        best = unit(training.rows(anchors.nearest_rows(rough, 1))[0])
        rough = unit(rough) + np.sign(best @ rough) * best * CLEAR * inference.noise / seen.signal
        for sizes in _COUNTS:
            pool = training.rows(anchors.nearest_rows(rough, max(sizes)))
            self.outline = np.mean(seen.tiles.forward(pool[:_NEAREST]) ** 2, axis=0)
            self._misses = _misses(pool)
            self.variances = np.mean(seen.tiles.forward(self._misses) ** 2, axis=0)
            loudness = seen.loudness(self.outline)
            louder = pool * loudness**0.5
            gram, right = products(louder, loudness * self.variances)
            counts = np.unique(np.minimum(sizes, len(gram)))
            choices = [_likeliest(gram[:n, :n], right[:n]) for n in counts]
            if len(gram) < max(sizes) or choices[-1].evidence < choices[-2].evidence + SURPRISE:
                break
        chosen = max(choices, key=lambda choice: choice.evidence)
        self._mean = chosen.mean @ pool[: len(chosen.mean)]
        self.factor = chosen.factor @ louder[: len(chosen.mean)]

    def at(self, u: Floats) -> Floats:
        return self._mean[None]

    def errors(self, u: Floats) -> Floats:
        return self._misses


def _misses(pool: Floats) -> Floats:
    """What all the others cannot explain of each of the nearest few."""
    gram = pool @ pool.T
    gram += 1e-13 * np.trace(gram) * np.eye(len(gram))
    inverse = np.linalg.solve(gram, np.eye(len(gram), min(_NEAREST, len(gram))))
    return (inverse / inverse.diagonal()).T @ pool


def _likeliest(gram: Floats, right: Floats) -> _Choice:
    """Over the spreads, for responses that count less with their rank, and a mean μ of any gain."""
    shares = 1 / (1 + (_TAPER * np.arange(len(gram)) / len(gram)) ** 2)
    shares /= shares.sum()
    deviations = (np.eye(len(gram)) - shares) * np.sqrt(shares)[:, None]
    powers, vectors = np.linalg.eigh(deviations @ gram @ deviations.T)
    powers, directions = np.maximum(powers, 0), vectors.T @ deviations
    data, mean = directions @ right, directions @ (gram @ shares)
    shrink = _SPREADS / (1 + _SPREADS * powers)
    # Products of μ and the data, once the directions are integrated out.
    mean_mean = np.maximum(shares @ gram @ shares - shrink @ mean**2, 0) + 1
    mean_data = right @ shares - shrink @ (mean * data)
    evidence = shrink @ data**2 - np.log1p(_SPREADS * powers).sum(axis=1)
    evidence = (evidence + mean_data**2 / mean_mean - np.log(mean_mean)) / 2
    spread = _SPREADS[evidence.argmax()]
    return _Choice(evidence.max(), shares, np.sqrt(spread) * directions[spread * powers > 0.02])
