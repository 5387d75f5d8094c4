"""`auto` with no model: a prior whose outline in time and frequency the recording shapes."""

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.inference.posterior import Inference, Prior
from sysid_core.inference.variances import VarianceFamily, hats
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.frames import smoothed
from sysid_core.linalg.solvers import LIGHT_RIDGE, ridge_steps
from sysid_core.linalg.tiles import Tiles
from sysid_core.models.model import Model

# The knots in frequency, as shares of half the rate: octaves, and more where converters roll off.
_PITCHES = np.array([0, 0.008, 0.016, 0.03, 0.06, 0.12, 0.25, 0.45, 0.65, 0.8, 0.9, 1])
_DECAYS = np.array([0, 0.02, 0.1, 0.4, 1])  # the frequencies at which the decay has its own rate
_BEND = 0.1  # the precision of each knot's log variance about the smooth outline: ±14 dB


def estimate(model: Model | None, equations: NormalEquations, options: Options) -> Estimate:
    """Unlike `kernel`'s, this outline can be silent before the sound arrives, ring longer at low
    frequencies, and follow a loudspeaker's band."""
    inference = Inference(equations)
    tiles = inference.tiles
    fitted, kept, noise = _lightly_regularised(inference)
    squares, noise = (fitted / kept) ** 2, noise / kept**2
    shape = _shape(tiles, int(np.argmax((squares / noise).reshape(tiles.shape).sum(axis=(0, 2)))))
    start = smoothed((squares - noise).reshape(tiles.shape), 3).ravel()
    usual = np.average(squares, weights=1 / noise)
    start = np.clip(start, np.minimum(noise / 10, usual), usual * tiles.shape[1] * kept + usual)
    kappa = shape.likeliest(squares, np.ones_like(noise), noise, start)
    determined = kappa / (kappa + noise)
    posterior = inference.exact(Prior.diffuse(kappa), probes=0, start=fitted * np.sqrt(determined))
    response = tiles.inverse(posterior.cells)
    return Estimate(response, float(determined.sum()), noise_variance=inference.noise)


def _lightly_regularised(inference: Inference) -> tuple[Floats, Floats, Floats]:
    """The tiles of a ridge solution, with the share of the truth and the noise that each holds."""
    equations, tiles, (source,) = inference.equations, inference.tiles, inference.source.parts
    ridge = LIGHT_RIDGE * source.trace * inference.noise / equations.energy
    fitted = equations.guess
    if fitted is None:
        fitted = ridge_steps(source, equations.b, ridge, 100)
    inverse = np.linalg.inv(source.spectra.T + ridge * np.eye(source.channels))
    passed = inverse @ source.spectra.T
    edges = np.arange(tiles.hop) * len(inverse) // tiles.hop
    widths = np.maximum(np.diff(edges, append=len(inverse)), 1)

    def in_tiles(matrices: Floats) -> Floats:
        means = np.add.reduceat(matrices.diagonal(axis1=1, axis2=2).real, edges).T / widths
        return np.broadcast_to(np.maximum(means, 1e-9 * means.max())[:, None], tiles.shape).ravel()

    spare = max(1 - source.size / source.n_rows, 0.3)
    return (
        tiles.forward(fitted),
        in_tiles(passed),
        in_tiles(passed @ inverse) * inference.noise / spare,
    )


def _shape(tiles: Tiles, loudest: int) -> VarianceFamily:
    """Knots in time crowd around the loudest frame."""
    last = tiles.shape[1] - 1
    gaps = 2 ** np.arange(int(np.log2(last)) + 2)
    frames = np.unique(np.clip([loudest, *(loudest - gaps), *(loudest + gaps)], 0, last))
    later: Floats = np.maximum(tiles.time - loudest / last, 0)
    bends = np.vstack(
        [
            hats(tiles.time, frames / last),
            hats(tiles.frequency, _PITCHES),
            3 * later * hats(tiles.frequency, _DECAYS),
        ]
    )
    features = np.vstack([np.ones_like(later), later, bends])
    return VarianceFamily(
        np.zeros((1, len(later))), features, np.array([0, 0.003, *[_BEND / 2] * len(bends)])
    )
