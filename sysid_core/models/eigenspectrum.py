"""Principal components of a whole training set, and what unseen responses need of them."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from sysid_core.arrays import Floats
from sysid_core.linalg.lapack import add_outer_products
from sysid_core.models.pca import Pca
from sysid_core.models.training import TrainingSet
from sysid_core.parallel import batches, thread_map

_FOLDS = 4
ROUNDING = 1e-13  # of the largest variance
_MOST_VALUES = 2**26  # in one scatter matrix: 8192 × 8192


@dataclass(frozen=True, eq=False)
class Eigenspectrum(Pca):
    """`expected` (r,) is the energy that left-out responses have along each eigenvector, and
    `outside` their energy beyond all of them. The eigenvalues themselves understate both."""

    expected: Floats
    outside: float

    @property
    def notable(self) -> Floats:
        """`expected` for the leading components that a canceller needs: down to 60 dB below all."""
        total = self.expected.sum()
        return np.maximum(self.expected[: np.sum(self.expected > 1e-6 * total)], 1e-7 * total)

    @property
    def all_eigenvalues(self) -> Floats:
        """The eigenvalues with their trailing zeros, (D,)."""
        return np.pad(self.eigenvalues, (0, len(self.mean) - len(self.eigenvalues)))


def global_pca(training: TrainingSet, *, centred: bool) -> Eigenspectrum:
    """Koren's Eq. (4) if `centred`, else Fozunbal's Eq. (7): Λ = (1/n) Σ h hᵀ."""
    n, size = len(training), training.size
    if min(n, size) ** 2 > _MOST_VALUES:
        raise ValueError(
            f"Global PCA of {n} responses with {size} values each is past the limit of 8192 "
            "dimensions. Use fewer taps, or the default method."
        )
    counts = [len(range(fold, n, _FOLDS)) for fold in range(min(n, _FOLDS))]
    reference = training.rows(np.arange(1))[0] * centred  # subtracted first, against cancellation
    span = None
    if n < size:  # work in the n coordinates that the responses span
        span = np.linalg.qr((training.rows(np.arange(n)) - reference).T)[0]

    totals = [np.zeros(min(n, size)) for _ in counts]
    scatters = [np.zeros((min(n, size),) * 2) for _ in counts]

    def add_to_fold(responses: Floats, fold: int) -> None:
        block = responses[fold::_FOLDS] - reference
        block = block if span is None else block @ span
        totals[fold] += block.sum(axis=0)
        add_outer_products(scatters[fold], block)

    for rows in batches(n, _FOLDS * 768):
        responses = training.rows(np.arange(rows.start, rows.stop))
        list(thread_map(functools.partial(add_to_fold, responses), range(len(counts))))
    shift = sum(totals) / n * centred
    for count, total, scatter in zip(counts, totals, scatters, strict=True):
        scatter.flat[:: len(scatter) + 1] /= 2  # a triangle: half of the symmetric matrix
        scatter -= np.outer(total - count * shift / 2, shift)
        scatter += scatter.T.copy()
    eigenvalues, vectors = eigenpairs(functools.reduce(np.add, scatters) / n)
    expected, outside = _cross_validate(eigenvalues, vectors, scatters, counts)
    if len(eigenvalues) == size or outside < ROUNDING * eigenvalues.sum():
        outside = 0.0
    if span is not None:
        shift, vectors = span @ shift, span @ vectors
    return Eigenspectrum(reference + shift, vectors.T.copy(), eigenvalues, expected, outside)


def eigenpairs(covariance: Floats) -> tuple[Floats, Floats]:
    """The non-zero eigenvalues (r,), descending, and eigenvectors (D, r)."""
    largest = covariance.diagonal().max()
    factor, pivots, rank, _ = lapack.dpstrf(covariance.T, tol=ROUNDING * largest, lower=True)
    if rank < len(covariance) // 2:  # a pivoted Cholesky factor finds a small span quickly
        columns = np.tril(factor[:, :rank])[np.argsort(pivots)]
        span, triangle = np.linalg.qr(columns)
        eigenvalues, vectors = np.linalg.eigh(triangle @ triangle.T)
        vectors = span @ vectors
    else:
        eigenvalues, vectors = np.linalg.eigh(covariance)
    kept = np.flatnonzero(eigenvalues > ROUNDING * largest)[::-1]
    return eigenvalues[kept], vectors[:, kept]


def _cross_validate(
    eigenvalues: Floats, vectors: Floats, scatters: list[Floats], counts: list[int]
) -> tuple[Floats, float]:
    """Each fold's energy along the eigenvectors of the other folds, averaged."""
    if not len(eigenvalues):
        return eigenvalues, 0.0
    whole = np.diag(eigenvalues * sum(counts))

    def held_out(fold: int) -> tuple[Floats, float]:
        own = vectors.T @ scatters[fold] @ vectors
        values, others = np.linalg.eigh(whole - own)
        energy = np.einsum("ij,ij->j", others, own @ others)[::-1] / counts[fold]
        unseen = values[::-1] < ROUNDING * whole[0, 0]
        beyond = energy[unseen].sum()
        if unseen.any():  # the other folds miss these directions: no richer than their last ones
            seen = energy[~unseen]
            last = seen[-1 - len(seen) // 10 :].mean() if len(seen) else np.inf
            energy[unseen] = min(beyond / unseen.sum(), last) / 2
        return energy, beyond - energy[unseen].sum()

    # A large set's first two folds already hold enough responses.
    used = range(len(counts) if len(eigenvalues) <= 512 else min(2, len(counts)))
    energies, beyond = zip(*thread_map(held_out, used), strict=True)
    expected = np.maximum(np.mean(energies, axis=0), 0)
    return expected, float(max(np.mean(beyond), 0))
