"""`kernel`: regularised least squares under a decaying prior, with no training responses."""

import numpy as np

from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.inference.posterior import Inference, Prior
from sysid_core.inference.variances import VarianceFamily
from sysid_core.linalg.equations import NormalEquations
from sysid_core.models.model import Model

_CORRELATIONS = np.array([0, -0.5, 0.2, 0.4, 0.6, 0.8, 0.9, 0.97, 0.995])[:, None]


def estimate(model: Model | None, equations: NormalEquations, options: Options) -> Estimate:
    """The posterior mean under the DC kernel, K(i, j) = c λ^((i + j)/2) ρ^|i − j|.

    In a tile at time t and frequency ω its variance is c λᵗ / (1 − 2ρ cos ω + ρ²). c, λ and ρ
    maximise the marginal likelihood; the TC kernel is the case ρ = √λ.
    """
    inference = Inference(equations)
    tiles = inference.tiles
    spectra = 1 - 2 * _CORRELATIONS * np.cos(np.pi * tiles.frequency) + _CORRELATIONS**2
    features = np.array([np.ones_like(tiles.time), tiles.time])
    shape = VarianceFamily(-np.log(spectra), features, np.array([0, 0.003]))
    observed = inference.first_look(shape.offsets[0])
    prior = inference.roughly_tuned(Prior.diffuse(0 * observed), shape, observed)
    posterior = inference.tuned(prior, shape)
    return Estimate(
        tiles.inverse(posterior.cells), posterior.dimension, noise_variance=posterior.noise
    )
