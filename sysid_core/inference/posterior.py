"""A Gaussian prior on the response, its exact posterior, and its tuning by marginal likelihood.

h = mean + factorᵀ w + Φᵀ (√κ u), with w and u standard normal: a few learned directions, and a
diffuse part of variance κ in each time-frequency tile.
"""

import copy
from dataclasses import dataclass, replace

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.inference.variances import VarianceFamily
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.solvers import conjugate_gradients
from sysid_core.linalg.tiles import Tiles, tiles_of

_SLACK = 0.002  # the share of the estimate's own error that the solver may add
_PLAYED = 1e-4  # of the strongest frequency's power
_FAINT = 0.02  # a tile's determined share, below which the probes show mostly their own noise


@dataclass(frozen=True, eq=False)
class Prior:
    """All in tiles: mean (cells,), factor (r, cells) and κ (cells,)."""

    mean: Floats
    factor: Floats
    kappa: Floats

    @classmethod
    def diffuse(cls, kappa: Floats) -> Prior:
        return cls(np.zeros(len(kappa)), np.zeros((0, len(kappa))), kappa)


@dataclass(frozen=True, eq=False)
class Posterior:
    """The posterior mean in tiles, with its diffuse part and its weights w. `determined` and
    `determined_weights` say how far the recording, not the prior, fixed each, from 0 to 1.
    `noise` is the variance of a sample that goes with it."""

    cells: Floats
    diffuse: Floats
    determined: Floats
    weights: Floats
    determined_weights: Floats
    noise: float

    @property
    def dimension(self) -> float:
        return max(float(self.determined_weights.sum() + self.determined.sum()), 0)


def _each_times(rows: Floats, matrix: Floats) -> Floats:
    """rows @ matrix, one row at a time: for so few, BLAS would spend longer packing the matrix."""
    return (rows[:, None] @ matrix)[:, 0]


class Inference:
    """One recording, seen in tiles. `noise` is its variance per sample."""

    def __init__(self, equations: NormalEquations, tiles: Tiles | None = None) -> None:
        self.equations, self.source = equations, equations.source
        self.tiles = tiles or tiles_of(self.source.channels, self.source.taps)
        self.excitation = self.tiles.excitation(self.source)
        self.noise = equations.noise_variance or 0.02 * equations.energy / self.source.n_rows

    def assuming(self, noise: float) -> Inference:
        """The same recording, in noise of this variance."""
        other = copy.copy(self)
        other.noise = noise
        return other

    @property
    def tile_noise(self) -> Floats:
        """The variance of least squares in each tile: σ²/ρ, and more as D nears the rows."""
        return self.noise / self.excitation / max(1 - self.source.size / self.source.n_rows, 0.3)

    @property
    def redundancy(self) -> float:
        """How many tiles count as one because the source correlates them: ‖R̃‖² / D, where R̃ is
        Φ R Φᵀ with a unit diagonal. About 1 for white noise, and more for speech or stereo."""

        def compute() -> float:
            roots = np.sqrt(self.excitation)
            probes = np.random.default_rng(0).choice([-1.0, 1.0], (2, len(roots)))
            images = self.tiles.forward(self.source.apply(self.tiles.inverse(probes / roots)))
            return max(float(np.mean((images / roots) ** 2)), 1)

        return self.source.derived(f"redundancy in {self.tiles.hop}", compute)

    @property
    def breadth(self) -> int:
        """How many frequencies, of about as many as there are taps, the source plays."""
        powers = np.trace(self.source.parts[0].spectra).real
        return int(np.sum(powers > _PLAYED * powers.max()))

    def noise_left_by(self, response: Floats, dimension: float) -> float:
        """The known variance or, if the recording is too short to show one, this fit's residual."""
        spare = max(self.source.n_rows - dimension, 1)
        return self.equations.noise_variance or self.equations.residual_energy(response) / spare

    def gradient(self, cells: Floats) -> Floats:
        """Φ (b − R h): what the response leaves unexplained in each tile."""
        return self.tiles.forward(self.equations.b - self.source.apply(self.tiles.inverse(cells)))

    def first_look(self, level: Floats) -> Floats:
        """The tiles as recorded, by a prior that just keeps unexcited bands finite.

        `level` (cells,) is the logarithm of that prior's outline.
        """
        outline = np.exp(level - level.max())
        outline += outline.mean()
        kappa = outline * 10 * self.equations.energy / (outline @ self.excitation)
        cells = self.exact(Prior.diffuse(kappa), probes=0).cells
        return cells + self.gradient(cells) / self.excitation

    def roughly_tuned(self, prior: Prior, shape: VarianceFamily, observed: Floats) -> Prior:
        """Refit κ as if R were diagonal in tiles: quick, and good enough to start from."""
        noise = self.tile_noise
        weighted = prior.factor / (prior.kappa + noise)
        covariance = np.linalg.inv(np.eye(len(weighted)) + weighted @ prior.factor.T)
        learned = prior.mean + covariance @ (weighted @ (observed - prior.mean)) @ prior.factor
        leverage = np.sum(prior.factor * (covariance @ weighted), axis=0)
        return replace(
            prior,
            kappa=shape.likeliest((observed - learned) ** 2, 1 - leverage, noise, prior.kappa),
        )

    def rough_dimension(self, kappa: Floats) -> float:
        return float(np.sum(kappa / (kappa + self.tile_noise)))

    def exact(self, prior: Prior, probes: int, start: Floats | None = None) -> Posterior:
        """Solve (BᵀRB + σ²) v = Bᵀ(b − R mean) for v = (w, u) by conjugate gradients.

        Random ±1 probes, solved alongside, give the diagonal of σ² (BᵀRB + σ²)⁻¹: the share of
        each that the recording leaves undetermined. `start` is a guess at the diffuse part.
        """
        rank, factor, roots = len(prior.factor), prior.factor, np.sqrt(prior.kappa)

        def to_cells(v: Floats) -> Floats:
            return _each_times(v[:, :rank], factor) + v[:, rank:] * roots

        def from_cells(cells: Floats) -> Floats:
            return np.hstack([_each_times(cells, factor.T), cells * roots]) / self.noise

        def data_term(v: Floats) -> Floats:
            return from_cells(
                self.tiles.forward(self.source.apply(self.tiles.inverse(to_cells(v))))
            )

        # The preconditioner is the same system with R diagonal, inverted by blocks.
        precision = self.excitation / self.noise
        diagonal = 1 + prior.kappa * precision
        coupling = precision * roots / diagonal
        schur = np.linalg.inv(np.eye(rank) + factor * (precision / diagonal) @ factor.T)

        def precondition(r: Floats) -> Floats:
            w = (r[:, :rank] - _each_times(r[:, rank:] * coupling, factor.T)) @ schur
            return np.hstack([w, r[:, rank:] / diagonal - _each_times(w, factor) * coupling])

        signs = np.random.default_rng(0).choice([-1.0, 1.0], (probes, rank + len(roots)))
        right = np.vstack([from_cells(self.gradient(prior.mean)[None]), signs])
        guess = np.zeros_like(right)
        guess[0, rank:] = 0 if start is None else start / roots
        if probes:
            guess[1:] = precondition(signs)
        if guess.any():
            right -= data_term(guess) + guess
        most_steps = 400 if self.source.size <= 4096 else 120 if start is None else 50
        tolerance = 0.02 + 1e-24 * self.equations.energy / self.noise
        tolerance += _SLACK * max(self.rough_dimension(prior.kappa) - 100, 0)
        v = guess + conjugate_gradients(
            lambda v: data_term(v) + v, right, precondition, tolerance, most_steps
        )
        determined = (1 - signs * v[1:]).sum(axis=0) / max(probes, 1)
        cells = prior.mean + to_cells(v[:1])[0]
        return Posterior(
            cells,
            v[0, rank:] * roots,
            determined[rank:],
            v[0, :rank],
            determined[:rank],
            self.noise,
        )

    def _refitted(
        self, kappa: Floats, posterior: Posterior, shape: VarianceFamily
    ) -> tuple[Floats, float]:
        """Fit diagonal data that share the exact likelihood's gradient and dimension at this κ.

        Returns the next κ, and the error that it promises to save, in noise variances.
        """
        noises = self.tile_noise * np.logspace(-1, 3, 25)[:, None]
        shares = kappa / (kappa + noises)
        best = np.argmin(np.abs(shares.sum(axis=1) - posterior.determined.sum()))
        squares = (posterior.diffuse / shares[best]) ** 2
        weights = np.maximum(posterior.determined + _FAINT, 0) / (shares[best] + _FAINT)
        better = shape.likeliest(squares, weights, noises[best], kappa)
        change, moved = np.log(better / kappa), better / (better + noises[best]) - shares[best]
        saving = float(moved**2 @ (1 + better / noises[best]))
        # The diagonal is only locally right, so limit the step where it matters.
        size = np.sqrt(np.average(change**2, weights=shares[best] + 1e-300))
        return kappa * np.exp(change / max(1, size / 1.5)), saving

    def tuned(self, prior: Prior, shape: VarianceFamily) -> Posterior:
        """Alternate exact posteriors with refits of κ, until these promise next to nothing.

        Their fixed points are the marginal likelihood's stationary points. The noise is tuned
        too if the recording is too short to leave a residual.
        """
        inference = self
        for _ in range(12 if self.source.size <= 4096 else 2):
            posterior = inference.exact(prior, probes=4 if self.source.size <= 2048 else 1)
            kappa, gain = inference._refitted(prior.kappa, posterior, shape)
            if self.equations.noise_variance is None:
                noise = self.noise_left_by(self.tiles.inverse(posterior.cells), posterior.dimension)
                spare = max(self.source.n_rows - posterior.dimension, 1)
                gain += spare * np.log(noise / inference.noise) ** 2 / 4
                inference = self.assuming(noise)
            if gain < 1 + 0.005 * posterior.dimension:
                break
            prior = replace(prior, kappa=kappa)
        return replace(posterior, noise=inference.noise)
