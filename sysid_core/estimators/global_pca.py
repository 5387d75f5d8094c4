"""`global-pca`: least squares in the leading components of the whole training set."""

import numpy as np

from sysid_core.arrays import Floats, decibels, one_of, whole_number
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.inference.subspace import MANY, SubspaceFit
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.lapack import cholesky, cholesky_solve, product
from sysid_core.linalg.solvers import conjugate_gradients, inverse_trace, is_flat
from sysid_core.models.dimension import Bound
from sysid_core.models.eigenspectrum import Eigenspectrum
from sysid_core.models.model import Model


def estimate(model: Model, equations: NormalEquations, options: Options) -> Estimate:
    """Fozunbal's Eq. (12), at a given dimension or at one chosen from the recording."""
    fit = SubspaceFit(equations, model.spectrum)
    dimension = choose_dimension(fit, model.spectrum, options.dimension)
    return Estimate(fit.response(dimension), dimension)


def choose_dimension(fit: SubspaceFit, spectrum: Eigenspectrum, rule: int | str | None) -> int:
    """A number, "eq17", "eq19", or None for the default rule; never more than the set spans."""
    rank = len(spectrum.eigenvalues)
    if not isinstance(rule, str | None):
        return min(whole_number(rule, "dimension", 0, len(spectrum.mean)), rank)
    noise = fit.equations.noise_variance or _likeliest_noise(fit, spectrum)
    if rule is None:
        return _nearest_to_wiener(fit, spectrum, noise)
    source = fit.equations.source
    bound = Bound(spectrum.all_eigenvalues, source.trace, inverse_trace(source), noise)
    eq17 = one_of(rule, "dimension", ["eq17", "eq19"]) == "eq17"
    return min(bound.dimension_eq17 if eq17 else bound.dimension_eq19, rank)


def _nearest_to_wiener(fit: SubspaceFit, spectrum: Eigenspectrum, noise: float) -> int:
    """The d whose solution is nearest the posterior mean under the cross-validated eigenvalues,
    extended while the innovations exceed twice the variance that those predict."""
    expected = spectrum.expected
    if not len(expected):
        return 0
    noise += fit.projection.leak
    d = int(np.argmin(fit.squared_distances(_wiener_weights(fit, expected, noise))))
    predicted = noise + fit.projection.expected_squares
    surplus = np.cumsum(fit.innovations[d:] ** 2 / predicted[d:] - 2)
    return d + int(np.argmax(np.concatenate([[0], surplus])))


def _wiener_weights(fit: SubspaceFit, expected: Floats, noise: float) -> Floats:
    """w = (G + σ² Λ⁻¹)⁻¹ Ψ (b − R h̄), over the components that rise near the noise."""
    gram = fit.projection.gram
    # Steps of 1 dB change no choice that matters, and let similar recordings share a factor.
    noise = 10 ** (round(float(decibels(noise))) / 10)
    audible = np.flatnonzero(expected * gram.diagonal() > 0.01 * noise)
    weights = np.zeros(len(expected))
    if not len(audible):
        return weights
    used = audible[-1] + 1
    gram, right = gram[:used, :used], fit.right[:used]
    penalty = noise / np.maximum(expected[:used], 1e-20 * expected.max())
    if used > MANY and is_flat(fit.equations.source):  # G is then nearly diagonal
        diagonal = gram.diagonal() + penalty
        weights[:used] = conjugate_gradients(
            lambda w: product(w, gram) + penalty * w,
            right[None],
            lambda r: r / diagonal,
            0.01 * noise,
            100,
        )[0]
    else:
        factor = fit.projection.shrinkage.get(noise, lambda: cholesky(gram + np.diag(penalty)))
        weights[:used] = cholesky_solve(factor, right)
    return weights


def _likeliest_noise(fit: SubspaceFit, spectrum: Eigenspectrum) -> float:
    """With no rows to spare for a residual: the σ² of greatest marginal likelihood."""
    root = np.sqrt(spectrum.expected)
    powers, vectors = np.linalg.eigh(root[:, None] * fit.projection.gram * root)
    squares = ((root * fit.right) @ vectors) ** 2
    energy, n_rows = fit.residual_energy(0), fit.equations.source.n_rows
    noise = energy / n_rows * np.logspace(0, -8, 41)[:, None]
    powers = np.maximum(powers, 0)
    misfit = (energy - (squares / (powers + noise)).sum(axis=1)) / noise[:, 0]
    cost = misfit + np.log1p(powers / noise).sum(axis=1) + n_rows * np.log(noise[:, 0])
    return float(noise[np.argmin(cost), 0])
