"""Principal components of one cluster."""

from dataclasses import dataclass

import numpy as np

from sysid_core.arrays import Floats

_ROUNDING = 1e-14  # singular values this far below the responses' norm are not directions


@dataclass(frozen=True, eq=False)
class Pca:
    """An affine subspace: mean (D,), orthonormal rows `basis` (r, D), descending eigenvalues."""

    mean: Floats
    basis: Floats
    eigenvalues: Floats


def local_pca(responses: Floats, k: int) -> Pca:
    """Koren et al., Sec. 3.1: the mean and up to k eigenvectors of Σ = (1/n) Σ (h − h̄)(h − h̄)ᵀ.

    By SVD of the centred responses (n, D): the smallest directions are the ones that reach
    between clusters, and a Gram matrix would lose them below −160 dB.
    """
    mean = responses.mean(axis=0)
    vectors, singular, _ = np.linalg.svd((responses - mean).T, full_matrices=False)
    rank = min(k, int(np.count_nonzero(singular > _ROUNDING * np.linalg.norm(responses))))
    return Pca(mean, vectors.T[:rank].copy(), singular[:rank] ** 2 / len(responses))


def covariance_factor(
    rows: Floats, k: int | None = None, least: float = 0
) -> tuple[Floats, Floats]:
    """The leading rows of F = Λ^½ Ψᵀ, so that FᵀF ≈ Σ = CᵀC for `rows` C, and their eigenvalues.

    At most k, and none under `least` times the first. From the n × n Gram matrix: quick, and exact
    enough wherever small eigenvalues count little.
    """
    leading, eigenvalues = leading_mixtures(rows, k)
    kept = eigenvalues >= least * eigenvalues[0]
    return leading[kept] @ rows, eigenvalues[kept]


def centred(responses: Floats) -> Floats:
    """Rows C (n, D) with Σ = CᵀC."""
    return (responses - responses.mean(axis=0)) / np.sqrt(len(responses))


def leading_mixtures(rows: Floats, k: int | None) -> tuple[Floats, Floats]:
    """The k leading eigenvectors (k, n) of C Cᵀ, and their eigenvalues."""
    eigenvalues, vectors = np.linalg.eigh(rows @ rows.T)
    return np.ascontiguousarray(vectors.T[::-1][:k]), np.maximum(eigenvalues[::-1][:k], 0)
