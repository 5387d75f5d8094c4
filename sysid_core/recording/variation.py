"""What the source still explains of a residual for a while: a path that varies."""

from typing import NamedTuple

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.linalg.frames import hop_for, power, single_precision, smoothed, spectra_of

_HOP_SECONDS = 0.064  # frames of twice this hold most of a room's response
_PARTS = (4, 8, 32)  # that the recording is cut into, for slow and for quick changes
_SURE, _SUSPECTED = 4.5, 2.0  # standard deviations
_SLOW = 5  # a steady movement's variance, over the squared change from one eighth to the next


class Variation(NamedTuple):
    """Energies in y. `total` is what the path's changes put there, if that is beyond doubt, and
    `suspected` on less evidence. `restless` leaves out changes that happen at once."""

    total: float
    suspected: float
    restless: float


def variation_of(x: Floats, residual: Floats, modelled: Floats, fs: float) -> Variation:
    """x (loudspeakers, rows) is the source as it arrives; the others, (rows,), are from a fit.

    In each part of the recording and each bin, the residual is regressed on the source twice, on
    frames that share no sample. Noise cancels from the product of the two, and a change stays.
    """
    hop = hop_for(_HOP_SECONDS, fs, len(residual) // 4)
    played = spectra_of(single_precision(x), hop)
    left = _explained(played, residual)
    if not left.any():
        return Variation(0, 0, 0)
    # Frames miss what lies past their length: as much as they miss of the fit itself.
    caught = np.clip(_explained(played, modelled)[1], 0.3, 1)
    return Variation(*np.minimum(left / caught, 1) * float(residual @ residual))


def between_sweeps(modelled: Spectra, residual: Spectra) -> float:
    """Sweeps give each bin too few frames to regress on. Their variation is the energy by which the
    residual is louder while they sound than at other times."""
    loudness, left = power(modelled), power(residual)
    sounding = loudness > 0.01 * loudness.max(axis=0)
    noise = (left * ~sounding).sum(axis=0) / np.maximum((~sounding).sum(axis=0), 1)
    total, expected = float(left[sounding].sum()), float(sounding.sum(axis=0) @ noise)
    return total - expected if total > 3 * expected else 0.0


def _explained(played: Spectra, signal: Floats) -> Floats:
    """The fields of a `Variation`, as shares of the signal's energy."""
    spectra = spectra_of(single_precision(signal), played.shape[-1] - 1)
    level = smoothed(power(spectra), 4)
    weights = 1 / (level + level.mean(axis=0) / 4 + 1e-20)  # against a second talker
    shares = np.zeros((len(played), 3))
    for source, share in zip(played, shares, strict=True):
        energy = power(source)
        cells = weights * source.conj() * spectra, weights * energy, energy
        for count in (count for count in _PARTS if len(spectra) >= 4 * count):
            changes, loudness = _regressions(*cells, count)
            terms = (_agreement(changes) * loudness).astype(float)
            pooled = np.add.reduceat(terms, np.arange(0, terms.shape[1], 2), axis=1)
            # Chance makes a term negative as often as positive. The root keeps a few loud bins from
            # hiding what many show.
            evidence = np.sum(np.sign(pooled) * np.sqrt(np.abs(pooled)))
            limits = np.array([_SURE, _SUSPECTED]) * np.sqrt(np.abs(pooled).sum())
            share[:2] = np.maximum(share[:2], terms.sum() * (evidence > limits))
            if count == 8:
                steps = _agreement(np.diff(changes, axis=0)) * np.minimum(
                    loudness[1:], loudness[:-1]
                )
                share[2] = np.clip(
                    _SLOW * count * np.quantile(steps.sum(axis=1), 0.25), 0, share[1]
                )
    return shares.sum(axis=0) / len(signal)


def _regressions(
    cross: Spectra, weights: Floats, energy: Floats, count: int
) -> tuple[Spectra, Floats]:
    """On every fourth frame of each part, (count, 4, bins), and that part's source energy."""
    edges = np.linspace(0, len(cross) // 4, count + 1).astype(int)[:-1]

    def summed(cells: np.ndarray) -> np.ndarray:
        fours = cells[: len(cells) - len(cells) % 4].reshape(-1, 4, cells.shape[1])
        return np.array([part.sum(axis=0) for part in np.split(fours, edges[1:])])

    totals = summed(weights)
    # Where one set of frames has little of the source, its regression would be mostly noise.
    totals += 0.05 * totals.mean(axis=1, keepdims=True) + 1e-30
    return summed(cross) / totals, summed(energy).sum(axis=1)


def _agreement(changes: Spectra) -> Floats:
    return (changes[:, :2] * changes[:, 2:].conj()).real.mean(axis=1)
