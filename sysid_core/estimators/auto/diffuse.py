"""The prior's diffuse part κ: what training misses anyway, and what a changed room adds."""

import functools

import numpy as np
from numpy.typing import NDArray

from sysid_core.arrays import Floats
from sysid_core.estimators.auto.fit import Fit, Guess
from sysid_core.estimators.auto.observation import NEGLIGIBLE, Observation
from sysid_core.inference.variances import VarianceFamily, hats
from sysid_core.linalg.frames import smoothed
from sysid_core.linalg.tiles import Tiles

_STANDS_OUT = 0.2  # of the errors' remaining energy, for a direction of its own
_OVER_TIME = 0.3  # the share of κ taken from neighbouring frames; tuned on measured sets
_STRENGTHS = np.logspace(0.5, 5, 7)[:, None]  # of an added part, in noise variances
_QUIETEST = 1e-5  # of the outline's mean
_UNEXPECTED = 4  # standard deviations, before a frame counts as louder than in training
# The precisions of log κ's terms. The outline's exponent stays within about ±0.2 and each knot
# within ±3 dB; the ends are nearly free.
_EXPONENT, _KNOT, _END = 15.0, 1.0, 0.05


def misfit(seen: Observation, guess: Guess) -> tuple[Floats, Floats]:
    """What training misses at a guess: a factor (r, D), and the variance κ of the rest."""
    tiles, typical = seen.tiles, guess.loudness * guess.local.variances
    if seen.inference.rough_dimension(typical) < NEGLIGIBLE:
        return guess.local.factor, typical + 1e-300
    errors = guess.local.errors(guess.u)
    errors = errors * np.sqrt(guess.loudness / len(errors))
    energies, mixes = np.linalg.eigh(errors @ errors.T)
    errors, stands_out = mixes.T[::-1] @ errors, (energies > _STANDS_OUT * energies.cumsum())[::-1]
    count = int(np.cumprod(stands_out[: len(errors) // 3]).sum())
    kappa = np.sum(tiles.forward(errors[count:]) ** 2, axis=0)
    kappa += _OVER_TIME * (smoothed(kappa.reshape(tiles.shape), axis=1).ravel() - kappa)
    rounding = 1e-30 * guess.loudness * guess.local.outline.mean()
    return np.vstack([errors[:count], guess.local.factor]), kappa + rounding


def surprise(seen: Observation, response: Floats, kappa: Floats) -> float:
    """The log likelihood ratio for more than κ, from what a posterior mean leaves in each tile.

    With no more, each tile of Φ(b − R h) / σ² has the variance 1 / (σ²/ρ + κ), whatever the source.
    More may be added evenly, in step with the response's decay, or in the highest band alone.
    """
    inference, tiles = seen.inference, seen.tiles
    cells = tiles.forward(response)
    precisions = 1 / (inference.noise / inference.excitation + kappa)
    squares = (inference.gradient(cells) / inference.noise) ** 2 / precisions
    decaying = precisions * np.repeat((cells**2).reshape(-1, tiles.hop).mean(axis=1), tiles.hop)
    highest = slice(tiles.hop - 1, None, tiles.hop)
    ratios = []
    for shape, found in (
        (precisions, squares),
        (decaying, squares),
        (decaying[highest], squares[highest]),
    ):
        added = _STRENGTHS * (shape / (shape.sum() or 1))
        ratios.append((added / (1 + added)) @ found - np.log1p(added).sum(axis=1))
    return float(np.max(ratios)) / 2 / inference.redundancy


def diffuse_shape(seen: Observation, guess: Guess, known: Floats) -> VarianceFamily:
    """`known` plus the responses' outline, free to flatten and to bend in time and in frequency."""
    tiles = seen.tiles
    outline = smoothed(guess.loudness * guess.local.outline.reshape(tiles.shape))
    energy = _with_new_arrivals(seen, outline)
    level = np.log(energy / (energy.mean() or 1) + _QUIETEST).ravel()
    ends, knots = ends_of(tiles), _knots(tiles)
    features = np.array([np.ones_like(level), level - level.mean(), *ends, *knots])
    stiffness = np.array([0, _EXPONENT, *[_END] * len(ends), *[_KNOT] * len(knots)])
    return VarianceFamily(level[None], features, stiffness, known)


def fadings(seen: Observation, fit: Fit, added: Floats) -> Floats:
    """Directions (r, D) that scale a fit's mean at some times or frequencies, as far as the
    variance `added` to a typical tile puts it in doubt. A source that has moved keeps its bass."""
    doubt = np.median(added / (added + fit.guess.loudness * fit.guess.local.outline + 1e-300))
    return seen.tiles.inverse(doubt**0.5 * _knots(seen.tiles) * seen.tiles.forward(fit.mean))


@functools.lru_cache(16)
def ends_of(tiles: Tiles) -> NDArray[np.bool_]:
    """Masks of the last frames and the outermost bands, where a stretch cannot be followed."""
    _, frame, band = np.indices(tiles.shape).reshape(3, -1)
    last = [frame == frame.max() - back for back in range(3)]
    return np.array(last + [band == edge for edge in (0, 1, tiles.hop - 2, tiles.hop - 1)])


def _knots(tiles: Tiles) -> Floats:
    """Weights that interpolate over time, most finely at the start, and over frequency."""
    return np.vstack(
        [
            hats(np.sqrt(tiles.time), np.linspace(0, 1, 7)),
            hats(tiles.frequency, np.linspace(0, 1, 6)),
        ]
    )


def _with_new_arrivals(seen: Observation, energy: Floats) -> Floats:
    """An outline (channels, frames, bins), raised in frames that the recording shows to be louder.

    A source that has come nearer is heard where training was silent.
    """
    observed, noise = (
        one.reshape(energy.shape) for one in (seen.observed, seen.inference.tile_noise)
    )
    spectrum = energy.mean(axis=1, keepdims=True)
    spectrum = spectrum / (spectrum.mean() or 1) + _QUIETEST
    expected = energy + noise
    weights = spectrum / (expected / expected.mean()) ** 2
    total = np.sum(weights * spectrum, axis=2, keepdims=True)
    excess = np.sum(weights * (observed**2 - expected), axis=2, keepdims=True) / total
    deviation = expected.mean() * np.sqrt(2 * seen.inference.redundancy / total)
    return energy + spectrum * excess * (excess > _UNEXPECTED * deviation)
