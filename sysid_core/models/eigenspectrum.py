"""Principal components of a whole training set, and what unseen responses need of them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from sysid_core.arrays import Floats
from sysid_core.linalg.lapack import add_outer_products
from sysid_core.models.pca import Pca
from sysid_core.models.training import TrainingSet
from sysid_core.parallel import batches, checkpoint, thread_map

_FOLDS = 4
ROUNDING = 1e-13  # of the largest variance
_MOST_VALUES = 2**26  # in one scatter matrix: 8192 × 8192
_LARGE = 2048  # dimensions, past which the last two folds share a scatter matrix, to spare memory
_MANY = 512  # components, past which the first two folds already hold enough responses
_BATCH = 2**21  # values that are loaded at once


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


class _Fold:
    """The `count` of some vectors, their `total`, and the lower triangle of Σ v vᵀ in `scatter`."""

    def __init__(self, size: int) -> None:
        self.count, self.total, self.scatter = 0, np.zeros(size), np.zeros((size, size))

    def add(self, rows: Floats) -> None:
        self.count += len(rows)
        self.total += rows.sum(axis=0)
        add_outer_products(self.scatter, rows)

    def along(self, vectors: Floats, centre: Floats) -> Floats:
        """Vᵀ Σ (v − centre)(v − centre)ᵀ V, for directions V (size, r)."""
        image = np.empty_like(vectors)
        for rows in batches(len(image), 256):  # of the triangle, with half its diagonal
            image[rows] = self.scatter[rows, : rows.stop] @ vectors[: rows.stop]
            image[rows] -= self.scatter.diagonal()[rows, None] / 2 * vectors[rows]
        half = vectors.T @ image
        half -= np.outer((self.total - self.count * centre / 2) @ vectors, centre @ vectors)
        return half + half.T


def check_size(training: TrainingSet) -> None:
    n, size = len(training), training.size
    if min(n, size) ** 2 > _MOST_VALUES:
        raise ValueError(
            f"Global PCA of {n} responses with {size} values each is past the limit of 8192 "
            "dimensions. Use fewer taps, or the default method."
        )


def global_pca(training: TrainingSet, *, centred: bool) -> Eigenspectrum:
    """Koren's Eq. (4) if `centred`, else Fozunbal's Eq. (7): Λ = (1/n) Σ h hᵀ."""
    n, size = len(training), training.size
    reference = training.rows(np.arange(1))[0] * centred  # subtracted first, against cancellation
    span = None
    if n < size:  # work in the n coordinates that the responses span
        span, coordinates = np.linalg.qr((training.rows(np.arange(n)) - reference).T)
    is_shared = min(n, size) > _LARGE
    owners = np.minimum(np.arange(n) % _FOLDS, 2 if is_shared else _FOLDS)

    def gathered(index: int) -> _Fold:
        fold, own = _Fold(min(n, size)), np.flatnonzero(owners == index)
        for some in batches(len(own), max(_BATCH // size, 1)):
            checkpoint()
            rows = own[some]
            fold.add(training.rows(rows) - reference if span is None else coordinates.T[rows])
        return fold

    # The last fold may be twice as large, so it starts first.
    folds = list(thread_map(gathered, np.unique(owners)[::-1]))[::-1]
    shift = np.sum([fold.total for fold in folds], axis=0) / n * centred
    covariance = folds.pop().scatter if is_shared else np.zeros_like(folds[0].scatter)
    for rows in batches(len(covariance), 64):
        total = sum((fold.scatter[rows] for fold in folds), covariance[rows])
        covariance[rows] = total / n - np.outer(shift[rows], shift)
    eigenvalues, vectors = eigenpairs(covariance)
    del covariance
    held_out = folds[: 2 if len(eigenvalues) > _MANY else None]
    expected, outside = _cross_validate(eigenvalues * n, vectors, shift, held_out)
    if len(eigenvalues) == size or outside < ROUNDING * eigenvalues.sum():
        outside = 0.0
    if span is not None:
        shift, vectors = span @ shift, span @ vectors
    return Eigenspectrum(reference + shift, vectors.T.copy(), eigenvalues, expected, outside)


def eigenpairs(covariance: Floats) -> tuple[Floats, Floats]:
    """Non-zero eigenvalues (r,), descending, and eigenvectors (D, r), from the lower triangle."""
    largest = covariance.diagonal().max()
    factor, pivots, rank, _ = lapack.dpstrf(covariance.T, tol=ROUNDING * largest, lower=False)
    if rank < len(covariance) // 2:  # a pivoted Cholesky factor finds a small span quickly
        columns = np.triu(factor[:rank]).T[np.argsort(pivots)]
        del factor
        span, triangle = np.linalg.qr(columns)
        eigenvalues, vectors = np.linalg.eigh(triangle @ triangle.T)
        vectors = span @ vectors
    else:
        del factor
        eigenvalues, vectors = np.linalg.eigh(covariance)
    kept = np.flatnonzero(eigenvalues > ROUNDING * largest)[::-1]
    return eigenvalues[kept], vectors[:, kept]


def _cross_validate(
    energies: Floats, vectors: Floats, centre: Floats, folds: list[_Fold]
) -> tuple[Floats, float]:
    """Each fold's energy along the eigenvectors of the other folds, averaged.

    `energies` (r,) are those of all responses about the `centre`, along `vectors` (D, r).
    """
    if not len(energies):
        return energies, 0.0
    whole = np.diag(energies)

    def held_out(fold: _Fold) -> tuple[Floats, float]:
        own = fold.along(vectors, centre)
        values, others = np.linalg.eigh(whole - own)
        energy = np.einsum("ij,ij->j", others, own @ others)[::-1] / fold.count
        unseen = values[::-1] < ROUNDING * whole[0, 0]
        beyond = energy[unseen].sum()
        if unseen.any():  # the other folds miss these directions: no richer than their last ones
            seen = energy[~unseen]
            last = seen[-1 - len(seen) // 10 :].mean() if len(seen) else np.inf
            energy[unseen] = min(beyond / unseen.sum(), last) / 2
        return energy, beyond - energy[unseen].sum()

    along, beyond = zip(*thread_map(held_out, folds), strict=True)
    return np.maximum(np.mean(along, axis=0), 0), float(max(np.mean(beyond), 0))
