"""A wider prior: the response is drawn like the training responses nearest to it."""

import numpy as np
from scipy.special import softmax

from sysid_core.arrays import Floats
from sysid_core.estimators.auto.candidate import SURPRISE, Candidate
from sysid_core.linalg.equations import NormalEquations

_COUNTS = (4, 8, 16, 32, 64)
_SPREADS = np.logspace(-2, 5, 15)[:, None]  # the prior's covariance over the neighbours' own


class Neighbourhood:
    """Gaussian priors on the weights c of n responses H, one for each spread and kind of gain.

    gram = H P Hᵀ and right = H P z, for data z of precision P. Counting the responses by `shares`,
    the prior has their mean μ and a multiple of their covariance.
    A free gain gives μ zero mean and the variance
    `loudness`, the recording's energy over a neighbour's. `evidence` (log marginal likelihood,
    less a constant), `weights` (posterior means) and `dimensions` have one row for each prior.
    """

    def __init__(self, gram: Floats, right: Floats, loudness: float, shares: Floats) -> None:
        n = self.count = len(shares)
        self._shares, self._loudness = shares / shares.sum(), loudness
        gram, right, roots = gram[:n, :n], right[:n], np.sqrt(self._shares)
        column = gram @ self._shares
        whole = column @ self._shares
        centred = (gram - column - column[:, None] + whole) * roots * roots[:, None]
        powers, vectors = np.linalg.eigh(centred)
        kept = powers > 1e-14 * whole
        self._powers, scaled = powers[kept], vectors[:, kept].T * roots
        self._directions = scaled - np.outer(scaled.sum(axis=1), self._shares)
        data, mean = self._directions @ right, self._directions @ column
        ratios = _SPREADS * loudness * self._powers
        shrink = _SPREADS * loudness / (1 + ratios)
        # Products of μ and z, once the directions are integrated out.
        mean_mean = np.maximum(whole - shrink @ mean**2, 0)
        mean_data = right @ self._shares - shrink @ (mean * data)
        common = shrink @ data**2 - np.log1p(ratios).sum(axis=1)
        gains = mean_data / (mean_mean + 1 / loudness)
        fixed = common + 2 * mean_data - mean_mean
        free = common + gains * mean_data - np.log1p(loudness * mean_mean) - SURPRISE / 2
        # No prior may expect a response many times stronger than its neighbours.
        excess = _SPREADS[:, 0] * self._powers.sum() > 30 * (whole + self._powers.sum())
        self.evidence = np.where(excess, -np.inf, [fixed, free]).ravel() / 2
        self.weights = np.vstack(
            [
                g * self._shares + shrink * (data - g * mean) @ self._directions
                for g in (1.0, gains[:, None])
            ]
        )
        self.dimensions = np.add.outer([0, 1], shrink @ self._powers).ravel()

    def likeliest(self) -> tuple[Floats, Floats]:
        """The mean (n,) and covariance factor (r, n) of the prior with the most evidence."""
        is_free, index = divmod(int(np.argmax(self.evidence)), len(_SPREADS))
        spread, average = _SPREADS[index] * self._loudness, self._shares
        factor = np.sqrt(spread) * self._directions[spread * self._powers > 0.02]
        if is_free:
            return 0 * average, np.vstack([np.sqrt(self._loudness) * average, factor])
        return average, factor


def fit(responses: Floats, equations: NormalEquations, noise: float, loudness: float) -> Candidate:
    """The posterior mean with no diffuse part, averaged over all those priors."""
    gram = equations.source.gram(responses)
    terms = gram / noise, responses @ equations.b / noise, loudness
    options = [
        Neighbourhood(*terms, np.ones(n)) for n in sorted({min(n, len(gram)) for n in _COUNTS})
    ]
    shares = softmax(np.concatenate([option.evidence for option in options]))
    each = np.zeros((len(shares), len(gram)))
    for rows, option in zip(np.split(each, len(options)), options, strict=True):
        rows[:, : option.count] = option.weights
    weights = shares @ each
    disagreement = shares @ np.vecdot((each - weights) @ gram, each - weights) / noise
    # Choosing the neighbours by the recording is one more parameter.
    dimension = (
        1 + disagreement + shares @ np.concatenate([option.dimensions for option in options])
    )
    return Candidate(weights @ responses, dimension, shortfall(gram, noise, loudness))


def shortfall(gram: Floats, noise: float, loudness: float) -> float:
    """What the other responses cannot explain of each of the nearest few, 1 / (G⁻¹)ᵢᵢ, in y."""
    ridged = gram + np.eye(len(gram)) * (1e-3 * noise / loudness + 1e-14 * np.trace(gram))
    left_out = 1 / np.linalg.solve(ridged, np.eye(len(gram), 4)).diagonal()
    return loudness * float(np.median(left_out))
