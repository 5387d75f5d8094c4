"""Solving R h = b: by Levinson, conjugate gradients or a dense factor, whichever suits R."""

import contextlib
import functools

import numpy as np
from scipy.linalg import solve_triangular

from sysid_core.arrays import Floats
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.lapack import cholesky, cholesky_solve, lower_inverse
from sysid_core.linalg.operator import Operator, Product
from sysid_core.linalg.toeplitz import levinson
from sysid_core.parallel import checkpoint

MOST_DENSE = 4096  # unknowns
LIGHT_RIDGE = 0.03  # of the one that would suit a flat response: it only keeps silent bands finite
_SINGULAR = 1e-13  # eigenvalues this far below the largest are rounding


def conjugate_gradients(
    apply: Product, right: Floats, precondition: Product, tolerance: float, most_steps: int = 2000
) -> Floats:
    """Solve a positive semi-definite system for each row of `right` (n, D) at once.

    Stops when rᵀM⁻¹r, which is near the error's energy, is `tolerance` or less in every row.
    """
    solution, residual = np.zeros_like(right), right.copy()
    direction = precondition(residual)
    size = np.vecdot(residual, direction)
    for _ in range(most_steps):
        active = size > tolerance
        if not active.any():
            break
        checkpoint()
        image = apply(direction)
        curvature = np.vecdot(direction, image)
        step = np.divide(size, curvature, out=np.zeros_like(size), where=active & (curvature > 0))
        solution += step[:, None] * direction
        residual -= step[:, None] * image
        smoothed = precondition(residual)
        previous, size = size, np.vecdot(residual, smoothed) * (step > 0)
        direction = smoothed + (size / np.where(previous > 0, previous, 1))[:, None] * direction
    return solution


def ridge_steps(
    source: Operator, right: Floats, ridge: float, steps: int, damping: float = 0
) -> Floats:
    """A few steps towards the h (D,) with (R + ridge) h = right.

    `damping` is added to the preconditioner's ridge alone.
    """
    precondition = source.spectral_inverse(ridge + damping)
    return conjugate_gradients(
        lambda v: source.apply(v) + ridge * v, right[None], precondition, 0, steps
    )[0]


def solve(source: Operator, right: Floats, most_steps: int = 2000) -> tuple[Floats, int]:
    """The h (D,) of least norm with R h = right, and the rank of R.

    Past MOST_DENSE unknowns, R is taken to have full rank; if it has not, h is just a solution.
    """
    rights = np.split(right, len(source.parts))
    solved = [_solved(*one, most_steps) for one in zip(source.parts, rights, strict=True)]
    return np.concatenate([h for h, _ in solved]), sum(rank for _, rank in solved)


def _solved(source: Excitation, right: Floats, most_steps: int) -> tuple[Floats, int]:
    if source.is_toeplitz and source.channels == 1:
        solution, error = levinson(source.lags[0, 0, source.taps - 1 :], right)
        if error > 1e-7:
            return solution, source.size
    rank = min(source.size, source.n_rows)
    if source.size > MOST_DENSE:
        precondition = source.spectral_inverse(1e-10 * source.trace / source.size)
        tolerance = 1e-24 * float(right @ precondition(right))
        found = conjugate_gradients(source.apply, right[None], precondition, tolerance, most_steps)
        return found[0], rank
    if is_flat(source):
        # With no preconditioner, the steps stay in R's range, so the norm is least.
        tolerance = 1e-26 * float(right @ right)
        solution = conjugate_gradients(source.apply, right[None], np.copy, tolerance, 150)[0]
        if np.sum((source.apply(solution) - right) ** 2) < 100 * tolerance:
            return solution, rank
    inverse, rank = _dense_inverse(source)
    return inverse(right), rank


def inverse_trace(source: Operator) -> float:
    """tr(R⁻¹); infinite if R is singular."""
    return sum(map(_inverse_trace, source.parts))


def _inverse_trace(source: Excitation) -> float:
    if source.size > 2 * MOST_DENSE:
        raise ValueError(f"χ needs a dense inverse, and {source.size} unknowns is past its 8192.")

    def compute() -> float:
        factor = _factor(source)
        return np.inf if factor is None else float(np.linalg.norm(lower_inverse(factor)) ** 2)

    return source.derived("inverse trace", compute)


def is_flat(source: Operator) -> bool:
    """Whether the source is long and white enough for R to be well conditioned."""

    def compute() -> bool:
        powers = np.linalg.eigvalsh(np.dstack([part.spectra for part in source.parts]).T)
        return bool(source.n_rows > 2 * source.size and powers.max() < 100 * powers.min())

    return source.derived("flat", compute)


def _factor(source: Excitation) -> Floats | None:
    """L for R = L Lᵀ; None if R is singular to rounding."""

    def compute() -> Floats | None:
        with contextlib.suppress(np.linalg.LinAlgError):
            factor = cholesky(source.dense())
            probes = np.random.default_rng(0).standard_normal((source.size, 4))
            images = solve_triangular(factor, probes, lower=True, check_finite=False)
            if np.mean(images**2) * source.trace < 1 / _SINGULAR:  # E ‖L⁻¹z‖² = tr(R⁻¹)
                return factor
        return None

    return source.derived("factor", compute)


def _dense_inverse(source: Excitation) -> tuple[Product, int]:
    """R's pseudo-inverse as a function, and R's rank."""

    def compute() -> tuple[Product, int]:
        if (factor := _factor(source)) is not None:
            return functools.partial(cholesky_solve, factor), source.size
        values, vectors = np.linalg.eigh(source.dense())
        kept = values > _SINGULAR * values[-1]
        values, vectors = values[kept], vectors[:, kept]
        return lambda right: vectors @ (right @ vectors / values), len(values)

    return source.derived("inverse", compute)
