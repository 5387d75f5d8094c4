"""Koren et al., Eq. (5): a local covariance as the signature of a position."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sysid_core.arrays import Floats
from sysid_core.models.condensed import Condensed
from sysid_core.models.pca import centred, leading_mixtures

FEWEST_COMPONENTS = 5
_MOST_ROWS = 10_000  # over all clusters; larger sets keep fewer components each
_NEGLIGIBLE = 1e-4  # of a cluster's first eigenvalue


@dataclass(frozen=True, eq=False)
class Signatures:
    """For m clusters: means (m, D), factors Λ^½ Ψᵀ / `scale` (m, r, D) and eigenvalues (m, r)."""

    means: NDArray[np.float32]
    factors: NDArray[np.float32]
    eigenvalues: Floats
    scale: float

    @classmethod
    def joined(cls, parts: Sequence[Signatures]) -> Signatures:
        scale, width = max(one.scale for one in parts), max(one.factors.shape[1] for one in parts)
        means = np.concatenate([one.means for one in parts])
        factors = np.zeros((len(means), width, means.shape[1]), np.float32)
        eigenvalues = np.zeros((len(means), width))
        for one, stop in zip(parts, np.cumsum([len(one.means) for one in parts]), strict=True):
            own = np.s_[stop - len(one.means) : stop, : one.factors.shape[1]]
            np.multiply(one.factors, np.float32(one.scale / scale), out=factors[own])
            eigenvalues[own] = one.eigenvalues
        return cls(means, factors, eigenvalues, scale)

    def products(self, vectors: Floats) -> Floats:
        """Each vector (n, D) with every row of every factor, (n, m·r), in units of scale²."""
        rows = self.factors.reshape(-1, self.factors.shape[-1])
        return (vectors / self.scale).astype(np.float32) @ rows.T


class SignatureBuilder:
    """Gathers the signatures of `count` clusters of `size` values, with at most k components."""

    def __init__(self, count: int, size: int, k: int) -> None:
        width = min(k, max(FEWEST_COMPONENTS, _MOST_ROWS // count))
        self._means = np.empty((count, size), np.float32)
        self._factors = np.zeros((count, width, size), np.float32)
        self._eigenvalues = np.zeros((count, width))

    def watch(self, clusters: Iterable[Condensed]) -> Iterator[Condensed]:
        """Sign the clusters on their way to somebody else."""
        for index, cluster in enumerate(clusters):
            rank = min(self._factors.shape[1], len(cluster.factor))
            self._means[index] = cluster.mean
            self._factors[index, :rank] = cluster.factor[:rank]
            self._eigenvalues[index, :rank] = cluster.eigenvalues[:rank]
            yield cluster

    def finish(self, clusters: Iterable[Condensed] = ()) -> Signatures:
        """The signatures of these clusters, or of those that were watched."""
        for _ in self.watch(clusters):
            pass
        eigenvalues = self._eigenvalues
        used = max(1, (eigenvalues > _NEGLIGIBLE * eigenvalues[:, :1]).sum(axis=1).max())
        scale = float(np.sqrt(eigenvalues.max())) or 1.0  # keeps single precision in range
        factors = self._factors[:, :used] / np.float32(scale)
        return Signatures(self._means, factors, eigenvalues[:, :used], scale)


class Affinity:
    """Distances from one target covariance to every cluster's, at any rank up to the target's.

    ‖Σᵢ − Σ‖² = ‖Λᵢ‖² + ‖Λ‖² − 2‖Fᵢ Fᵀ‖², so no D × D matrix is formed.
    `clusters` (m, r) and `scale` are the eigenvalues and the scale of their `Signatures`,
    `products` (K, m·r) is F Fᵢᵀ from those, and `eigenvalues` (K,) are the target's.
    """

    def __init__(
        self, clusters: Floats, scale: float, products: Floats, eigenvalues: Floats
    ) -> None:
        n_clusters, width = clusters.shape
        # Rank j + 1 adds row j and column j of each cluster's table of squared products.
        added = np.zeros((max(len(products), width), n_clusters), np.float32)
        for column in range(width):
            squares = products[:, column::width] ** 2
            added[column : len(squares)] += squares[column:]
            added[column] += squares[:column].sum(axis=0)
        self._overlaps = np.tri(len(added), dtype=np.float32) @ added  # quicker than cumsum
        self._unit = scale**4
        self._cluster_eigenvalues = clusters
        self._eigenvalues = eigenvalues

    def distances(self, k: int, *, scaled: bool) -> Floats:
        """Eq. (5) at rank k, shape (m,). `scaled` first gives each covariance unit norm."""
        overlap = self._overlaps[:k][-1].astype(float) * self._unit
        clusters = (self._cluster_eigenvalues[:, :k] ** 2).sum(axis=1)
        target = (self._eigenvalues[:k] ** 2).sum()
        if scaled:
            norms = np.sqrt(clusters * target)
            return np.maximum(2 - 2 * overlap / np.where(norms > 0, norms, 1), 0)
        return np.maximum(clusters + target - 2 * overlap, 0)

    @property
    def nbytes(self) -> int:
        return self._overlaps.nbytes


class NoisyTarget:
    """The affinity of responses + σ errors, both (n, D), for any σ, from one large product.

    The responses enter it by their few principal rows.
    """

    def __init__(self, clusters: Signatures, responses: Floats, errors: Floats) -> None:
        self._eigenvalues, self._scale = clusters.eigenvalues, clusters.scale
        self._signal, self._noise = centred(responses), centred(errors)
        mixtures, powers = leading_mixtures(self._signal, None)
        self._mixtures = mixtures[powers >= _NEGLIGIBLE**2 * powers[0]]
        self._products = clusters.products(np.vstack([self._mixtures @ self._signal, self._noise]))

    def affinity(self, deviation: float) -> Affinity:
        leading, eigenvalues = leading_mixtures(self._signal + deviation * self._noise, None)
        weights = np.hstack([leading @ self._mixtures.T, deviation * leading], dtype=np.float32)
        return Affinity(self._eigenvalues, self._scale, weights @ self._products, eigenvalues)
