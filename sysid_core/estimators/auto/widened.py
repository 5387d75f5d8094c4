"""The widest prior: the nearest responses, plus a diffuse part for all that they miss."""

from dataclasses import replace

import numpy as np
import scipy  # loads ndimage on first use

from sysid_core.arrays import Floats
from sysid_core.estimators.auto.candidate import SURPRISE, Candidate
from sysid_core.estimators.auto.neighbours import Neighbourhood, shortfall
from sysid_core.estimators.posterior import Inference, Prior
from sysid_core.estimators.variances import Shape, hats
from sysid_core.linalg.tiles import Tiles
from sysid_core.models.anchors import nearest_responses
from sysid_core.models.model import Model

_FIRST_POOL, _LARGEST_POOL = 64, 1024
_REACHES = (1, 3, 10, 40, 300)  # the rank at which a neighbour counts half


def outline(cells: Floats, tiles: Tiles) -> Floats:
    """The mean energy of responses (n, cells) in each tile, smoothed, with a mean of 1."""
    energy = scipy.ndimage.uniform_filter1d(
        np.mean(cells**2, axis=0).reshape(tiles.shape), 3, axis=2
    ).ravel()
    return energy / (energy.mean() or 1) + 1e-5


def _shape(energy: Floats, tiles: Tiles) -> Shape:
    """The neighbours' outline, free to flatten and to bend in time and in frequency."""
    level = np.log(energy)
    bends = (
        hats(np.sqrt(tiles.time), np.linspace(0, 1, 7)),
        hats(tiles.frequency, np.linspace(0, 1, 6)),
    )
    last_frames = tiles.time > 1 - 2.5 / tiles.shape[1]  # where echoes cross the end
    features = np.vstack([np.ones_like(level), level - level.mean(), last_frames, *bends])
    return Shape(level[None], features, np.array([0, 15, 0.05, *[1] * (len(features) - 3)]))


def fit(model: Model, inference: Inference, rough: Floats, loudness: float) -> Candidate:
    """Choose the neighbourhood, start the diffuse part roughly, then tune and solve exactly."""
    tiles = inference.tiles

    def nearest(count: int) -> Floats:
        return model.training.rows(nearest_responses(model, rough, count))

    first = tiles.forward(nearest(_FIRST_POOL))
    shape = _shape(outline(first, tiles), tiles)
    observed = inference.first_look(shape)
    alone = inference.roughly_tuned(Prior.diffuse(0 * observed), shape, observed)

    def refined(cells: Floats, kappa: Floats) -> tuple[Prior, bool]:
        """The next prior, and whether a larger pool is likely to help."""
        weighted = cells / (kappa + inference.tile_noise)
        terms = weighted @ cells.T, weighted @ observed, loudness
        best = _likeliest(len(cells), *terms)
        may_grow = len(cells) < min(_LARGEST_POOL, len(model.training)) and (
            best.evidence.max() > _likeliest(len(cells) // 2, *terms).evidence.max() + SURPRISE
        )
        return inference.roughly_tuned(_prior(best, cells, kappa), shape, observed), may_grow

    if inference.source.parts[0].channels == 1:
        count, (prior, grow) = len(first), refined(first, refined(first, alone.kappa)[0].kappa)
        while grow:
            prior, grow = refined(tiles.forward(nearest(count := 4 * count)), prior.kappa)
    else:
        prior = _across_channels(model, nearest(_FIRST_POOL), inference, loudness, alone.kappa)
    posterior = inference.tuned(prior, shape)
    trust = 1 - posterior.determined.sum() / max(inference.rough_dimension(alone.kappa), 1)
    return Candidate(
        tiles.inverse(posterior.cells), posterior.dimension, trust=float(np.clip(trust, 0, 1))
    )


def _across_channels(
    model: Model, pool: Floats, inference: Inference, loudness: float, kappa: Floats
) -> Prior:
    """Tiles miss the correlation between channels, so weigh the pool by R itself, counting what
    it cannot explain as noise. The whole set's covariance fills in the rest."""
    equations, source, tiles = inference.equations, inference.source, inference.tiles
    gram = source.gram(pool)
    missed = shortfall(gram, inference.noise, loudness)
    noise = inference.noise + 4 * missed / source.size
    best = _likeliest(len(pool), gram / noise, pool @ equations.b / noise, loudness)
    # Both start from above: a part that starts too small is slow to grow.
    share = min(1, 10 * source.size * noise / equations.energy)
    local, spectrum = _prior(best, tiles.forward(pool), 0.01 * share * kappa), model.spectrum
    variances = share * loudness * spectrum.expected
    used = variances * source.trace / source.size > 0.01 * inference.noise
    whole = tiles.forward(spectrum.basis[used]) * np.sqrt(variances[used, None])
    return replace(local, factor=np.vstack([whole, local.factor]), adjustable=len(whole))


def _likeliest(count: int, gram: Floats, right: Floats, loudness: float) -> Neighbourhood:
    tapers = (
        1 / (1 + (np.arange(count) / reach) ** 2) for reach in _REACHES if count < 200 * reach
    )
    options = (Neighbourhood(gram, right, loudness, taper) for taper in tapers)
    return max(options, key=lambda option: option.evidence.max())


def _prior(neighbourhood: Neighbourhood, cells: Floats, kappa: Floats) -> Prior:
    mean, factor = neighbourhood.likeliest()
    return Prior(mean @ cells, factor @ cells, kappa)
