"""Clusters reduced to their mean and few principal rows, from which a whole set can be learned."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sysid_core.arrays import Floats, Ints
from sysid_core.linalg.lapack import add_outer_products
from sysid_core.models.eigenspectrum import ROUNDING, Eigenspectrum, eigenpairs
from sysid_core.models.pca import centred, covariance_factor
from sysid_core.models.training import TrainingSet
from sysid_core.parallel import batches, serial_blas, thread_map

PLENTY = 20  # responses a dimension, from which leaving some out changes no eigenvalue much


@dataclass(frozen=True, eq=False)
class Condensed:
    """`count` responses as their mean (D,) and the rows F = Λ^½ Ψᵀ (r, D) with Σ = FᵀF."""

    count: int
    mean: Floats
    factor: Floats
    eigenvalues: Floats


def condensed(training: TrainingSet, members: list[Ints]) -> Iterator[Condensed]:
    """Each cluster in turn, without the directions that the set's covariance would round away."""

    def of(cluster: Floats) -> Condensed:
        factor = covariance_factor(centred(cluster), least=ROUNDING * len(members))
        return Condensed(len(cluster), cluster.mean(axis=0), *factor)

    def piece(batch: slice) -> list[Condensed]:
        ends = np.cumsum([len(rows) for rows in members[batch]])
        return list(map(of, np.split(training.rows(np.concatenate(members[batch])), ends[:-1])))

    return itertools.chain.from_iterable(thread_map(piece, batches(len(members), 5)))


def is_redundant(training: TrainingSet, members: list[Ints]) -> bool:
    """Whether a left-out response would show nothing new: there are plenty, or even the smallest
    cluster spans half as many directions as it has members. Noise in a measurement rules out the
    latter."""
    if len(training) >= PLENTY * training.size:
        return True
    smallest = next(condensed(training, [min(members, key=len)]))
    return 2 * (len(smallest.factor) + 1) <= smallest.count


@serial_blas
def pooled_pca(clusters: Iterable[Condensed], *, centred: bool) -> Eigenspectrum:
    """`global_pca` of a redundant set, by the law of total covariance:

    n Σ = Σ_c n_c (F_cᵀ F_c + (h̄_c − h̄)(h̄_c − h̄)ᵀ).
    """
    counts, means, held = [], [], []
    scatter: Floats | None = None
    for cluster in clusters:
        counts.append(cluster.count)
        means.append(cluster.mean)
        held.append(cluster.factor * np.sqrt(cluster.count))
        if sum(map(len, held)) + (0 if scatter is not None else len(means)) >= len(cluster.mean):
            scatter = np.zeros((len(cluster.mean),) * 2) if scatter is None else scatter
            add_outer_products(scatter, np.vstack(held))
            held = []
    mean = np.average(means, axis=0, weights=counts) * centred
    rows = np.vstack([*held, np.sqrt(counts)[:, None] * (means - mean)])
    if scatter is None:  # fewer rows than dimensions
        values, mixtures = eigenpairs(rows @ rows.T)
        vectors = np.linalg.qr(rows.T @ mixtures)[0]
    else:
        add_outer_products(scatter, rows)
        values, vectors = eigenpairs(scatter + np.tril(scatter, -1).T)
    values /= sum(counts)
    return Eigenspectrum(mean, vectors.T.copy(), values, expected=values, outside=0.0)
