"""One recording as the search and the fit see it."""

import copy

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.inference.posterior import Inference

SURPRISE = 7.0  # nats of evidence before any change is believed
CLEAR = 3000  # the signal's energy in noise variances, from which it ranks responses well
NEGLIGIBLE = 0.1  # free parameters, below which a diffuse part is not worth solving for


class Observation:
    """`rough` (D,) fades out where the noise wins, and is fit for searching. `observed` (cells,) is
    one step from `sharp` towards the response as recorded, of variance `inference.tile_noise`."""

    def __init__(self, inference: Inference, rough: Floats, sharp: Floats) -> None:
        self.inference, self.tiles, self.rough = inference, inference.tiles, rough
        self._cells = self.tiles.forward(sharp)
        self._gradient = inference.gradient(self._cells)
        self.observed = self._cells + self._gradient / inference.excitation

    def assuming(self, noise: float) -> Observation:
        """The same recording, in noise of this variance."""
        other = copy.copy(self)
        other.inference = self.inference.assuming(noise)
        return other

    @property
    def signal(self) -> float:
        """The energy of y less that of its noise."""
        noise, equations = self.inference.noise, self.inference.equations
        return max(equations.energy - equations.source.n_rows * noise, 10 * noise)

    def loudness(self, outline: Floats) -> float:
        """The recording's energy over that of responses with this outline; 1 if it could be."""
        inference = self.inference
        noise, source, signal = inference.noise, inference.source, self.signal
        doubt = 3 * np.sqrt(2 * source.size * noise**2 + 4 * signal * noise)
        usual = max(float(outline @ inference.excitation), 1e-30 * signal)
        return float(np.clip(usual, signal - doubt, signal + doubt)) / usual

    def normal(self, rows: Floats, kappa: Floats) -> tuple[Floats, Floats]:
        """B W Bᵀ and B W z for responses B (r, D) and the recorded response z.

        W = (σ²R⁻¹ + κ)⁻¹ is taken as d R d / σ², with d² the noise's share of each tile. That is
        exact without κ, and whenever R is diagonal in the tiles.
        """
        inference, tiles, source = self.inference, self.tiles, self.inference.source
        right = inference.equations.b
        if inference.rough_dimension(kappa) > NEGLIGIBLE:
            damping = np.sqrt(inference.noise / (inference.noise + kappa * inference.excitation))
            rows = tiles.inverse(tiles.forward(rows) * damping)
            sharp, gradient = tiles.inverse(np.array([self._cells, self._gradient]) * damping)
            right = source.apply(sharp) + gradient
        return source.gram(rows) / inference.noise, rows @ right / inference.noise
