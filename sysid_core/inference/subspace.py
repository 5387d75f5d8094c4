"""Least squares within the leading components of a PCA model, for every dimension at once."""

import functools

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.cache import Memo
from sysid_core.compiled import compiled
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.lapack import cholesky, lower_inverse
from sysid_core.linalg.operator import Operator
from sysid_core.models.eigenspectrum import Eigenspectrum
from sysid_core.models.pca import Pca


class Projection:
    """A source seen through a PCA model: G = Ψ R Ψᵀ = L Lᵀ, with Ψ's rows the basis.

    The leading d × d block of L is the factor for d components, so one factor serves every d.
    """

    def __init__(self, source: Operator, pca: Pca) -> None:
        self.gram = source.gram(pca.basis)
        factor = cholesky(self.gram)
        self.inverse_factor = lower_inverse(factor)
        self.mean_image = source.apply(pca.mean)
        if isinstance(pca, Eigenspectrum):
            # What an unseen response adds to each squared innovation: from within the basis,
            # and on average from outside it, where it acts like noise.
            self.expected_squares = pca.expected @ factor**2
            self.leak = pca.outside * self._leak(source, pca.basis) if pca.outside else 0.0

    def _leak(self, source: Operator, basis: Floats) -> float:
        probes = np.random.default_rng(0).standard_normal((8, source.size))
        probes -= probes @ basis.T @ basis
        innovations = source.apply(probes) @ basis.T @ self.inverse_factor.T
        return float(np.sum(innovations**2) / len(basis) / np.sum(probes**2))

    @functools.cached_property
    def shrinkage(self) -> Memo:
        """Room for the factors of G + σ² Λ⁻¹ at two noise levels."""
        return Memo(2 * self.gram.nbytes + 1024)


class SubspaceFit:
    """Koren's Eq. (8) and Fozunbal's Eq. (12): h = h̄ + Ψᵀ (Ψ R Ψᵀ)⁻¹ Ψ (b − R h̄).

    The leading Ψᵀ, absent from the printed Eq. (8), maps d weights to D taps. `innovations` are
    L⁻¹ Ψ (b − R h̄): component i takes innovations[i]² off the residual, and white noise of
    variance σ² adds σ² to each square.
    """

    def __init__(self, equations: NormalEquations, pca: Pca) -> None:
        self.equations, self.pca = equations, pca
        self.projection = equations.source.derived(pca, lambda: Projection(equations.source, pca))
        unexplained = equations.b - self.projection.mean_image
        self.right = pca.basis @ unexplained
        self.innovations = self.projection.inverse_factor @ self.right
        self._mean_residual = equations.energy - pca.mean @ (equations.b + unexplained)

    def response(self, d: int) -> Floats:
        weights = self.innovations[:d] @ self.projection.inverse_factor[:d, :d]
        return self.pca.mean + weights @ self.pca.basis[:d]

    def residual_energy(self, d: int) -> float:
        explained = self.innovations[:d] @ self.innovations[:d]
        return self.equations.above_rounding(self._mean_residual - explained)

    def squared_distances(self, weights: Floats) -> Floats:
        """‖w_d − weights‖² for d = 0 … r, where w_d are the weights fitted with d components."""
        return _squared_distances(self.projection.inverse_factor, self.innovations, weights)


@compiled(fastmath=True)
def _squared_distances(inverse_factor: Floats, innovations: Floats, weights: Floats) -> Floats:
    gap = -weights
    distances = np.empty(len(weights) + 1)
    distances[0] = (gap * gap).sum()
    for d in range(len(weights)):
        total = 0.0
        for i in range(len(weights)):
            gap[i] += innovations[d] * inverse_factor[d, i]
            total += gap[i] * gap[i]
        distances[d + 1] = total
    return distances
