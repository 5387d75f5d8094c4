"""Least squares within the leading components of a PCA model, for every dimension at once."""

import contextlib
import functools

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.cache import Memo
from sysid_core.compiled import compiled
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.lapack import cholesky, lower_inverse, product
from sysid_core.linalg.operator import Operator
from sysid_core.linalg.solvers import is_flat
from sysid_core.models.eigenspectrum import Eigenspectrum
from sysid_core.models.pca import Pca

MANY = 300  # components, from which a product of matrices outweighs all else
_EVEN = 3  # the most that G's mean eigenvalue may exceed their harmonic mean in single precision
_SINGLE_RANGE = 1e15  # of tr(R) either way, which leaves room for its products


def _factors(source: Operator, basis: Floats) -> tuple[Floats, Floats, Floats]:
    """G, L and L⁻¹: in single precision, at half the cost, if G is large and well conditioned."""

    def of(rows: Floats) -> tuple[Floats, Floats, Floats]:
        gram = source.gram(rows)
        return gram, (factor := cholesky(gram)), lower_inverse(factor)

    if len(basis) > MANY and 1 / _SINGLE_RANGE < source.trace < _SINGLE_RANGE and is_flat(source):
        with contextlib.suppress(np.linalg.LinAlgError):  # a periodic source only looks flat
            gram, factor, inverse = of(basis.astype(np.float32))
            if gram.trace() * np.vdot(inverse, inverse) < _EVEN * len(basis) ** 2:
                return gram, factor, inverse
    return of(basis)


class Projection:
    """A source seen through a PCA model: G = Ψ R Ψᵀ = L Lᵀ, with Ψ's rows the basis.

    The leading d × d block of L is the factor for d components, so one factor serves every d.
    """

    def __init__(self, source: Operator, pca: Pca) -> None:
        self.gram, factor, self.inverse_factor = _factors(source, pca.basis)
        self.mean_image = source.apply(pca.mean)
        if isinstance(pca, Eigenspectrum):
            # What an unseen response adds to each squared innovation: from within the basis,
            # and on average from outside it, where it acts like noise.
            self.expected_squares = product(pca.expected, factor**2)
            self.leak = pca.outside * self._leak(source, pca.basis) if pca.outside else 0.0

    def _leak(self, source: Operator, basis: Floats) -> float:
        probes = np.random.default_rng(0).standard_normal((8, source.size))
        probes -= probes @ basis.T @ basis
        innovations = product(source.apply(probes) @ basis.T, self.inverse_factor.T)
        return float(np.sum(innovations**2) / len(basis) / np.sum(probes**2))

    @functools.cached_property
    def shrinkage(self) -> Memo:
        """Room for the factors of G + σ² Λ⁻¹ at two noise levels."""
        return Memo(2 * 8 * self.gram.size + 1024)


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
        self.innovations = product(self.right, self.projection.inverse_factor.T)
        self._mean_residual = equations.energy - pca.mean @ (equations.b + unexplained)

    def response(self, d: int) -> Floats:
        equations, basis = self.equations, self.pca.basis[:d]
        inverse = self.projection.inverse_factor[:d, :d]
        response = self.pca.mean + product(self.innovations[:d], inverse) @ basis
        if inverse.dtype == np.float32:  # fitting what is left restores double precision
            left = basis @ (equations.b - equations.source.apply(response))
            response += product(product(left, inverse.T), inverse) @ basis
        return response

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
