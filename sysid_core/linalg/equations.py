"""The normal equations R h = b of one recording: all that a batch estimator sees of it."""

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.linalg.operator import Operator
from sysid_core.linalg.solvers import is_flat, ridge_steps, solve

FEWEST_SPARE_ROWS = 32  # for a usable estimate of the noise
_ROUNDING = 1e-14  # of the recording's energy


class NormalEquations:
    """y = A h + noise, with R = AᵀA in `source`, b = Aᵀy and `energy` = ‖y‖²; y is (n_rows,)."""

    guess: Floats | None = None  # near the least-squares response, if one is at hand
    _solved: tuple[Floats, int] | None = None

    def __init__(self, source: Operator, y: Floats) -> None:
        self.source, self.y = source, y
        self.b = source.correlate(y)
        self.energy = float(y @ y)

    def each_microphone(self) -> list[NormalEquations]:
        parts = self.source.parts
        if len(parts) == 1:
            return [self]
        return [
            NormalEquations(*one) for one in zip(parts, np.split(self.y, len(parts)), strict=True)
        ]

    def least_squares(self) -> tuple[Floats, int]:
        """The least-squares response (D,) of least norm, and the rank of R.

        A large, badly conditioned problem is solved only as far as its residual needs.
        """
        if self._solved is None:
            self._solved = solve(self.source, self.b, most_steps=150)
        return self._solved

    def rough_response(self, noise: float = 0.0) -> Floats:
        """A quick ridge solution that fades out where the noise wins; fit for searching."""
        source = self.source
        ridge = source.trace * max(noise / self.energy, 1e-5 / source.size)
        if is_flat(source):
            return source.spectral_inverse(ridge)(self.b)
        return ridge_steps(source, self.b, ridge, 20, 1e-2 * source.trace / source.size)

    def residual_energy(self, response: Floats) -> float:
        """‖y − A h‖², no smaller than its own rounding error."""
        explained = response @ (2 * self.b - self.source.apply(response))
        return self.above_rounding(self.energy - explained)

    def above_rounding(self, energy: float | Floats) -> float:
        return float(np.maximum(energy, _ROUNDING * self.energy))

    @property
    def noise_variance(self) -> float | None:
        """σ² = ‖y − A h_LS‖² / (rows − rank), which needs no model; None if no rows are spare."""
        if self.source.n_rows < self.source.size + FEWEST_SPARE_ROWS:
            return None
        response, rank = self.least_squares()
        return self.above_rounding(self.energy - response @ self.b) / (self.source.n_rows - rank)


class WeightedEquations(NormalEquations):
    """Equations whose noise has been made white, of a known variance. They hold no signal y."""

    guess: Floats

    def __init__(
        self, source: Operator, b: Floats, energies: Floats, noise: float, guess: Floats
    ) -> None:
        """`energies` has one value for each microphone."""
        self.source, self.b, self.energy = source, b, float(energies.sum())
        self._energies, self._noise, self.guess = energies, noise, guess

    def each_microphone(self) -> list[NormalEquations]:
        parts = self.source.parts
        rights, guesses = np.split(self.b, len(parts)), np.split(self.guess, len(parts))
        return [
            WeightedEquations(part, rights[i], self._energies[[i]], self._noise, guesses[i])
            for i, part in enumerate(parts)
        ]

    @property
    def noise_variance(self) -> float:
        return self._noise
