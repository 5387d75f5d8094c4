"""The default: a model's direction at the likeliest position, unless the recording objects."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from sysid_core.arrays import Floats, Ints, Spectra, onto_bins
from sysid_core.estimators.relative import whitening
from sysid_core.estimators.relative.directions import interpolated, normalised, on_bins
from sysid_core.estimators.relative.hearing import Hearing, by_bin
from sysid_core.estimators.relative.locating import (
    Likelihood,
    Search,
    frames_for,
    known_bins,
    spectra_at,
)
from sysid_core.estimators.relative.noise import pooled
from sysid_core.estimators.relative.steering import RelativeOptions, Steering
from sysid_core.linalg.frames import power, smoothed
from sysid_core.models.model import Model

_FINER = 8  # times the frames' resolution, at which directions are kept
_EDGES = np.array([0, 250, 500, 1000, 2000, 4000, 8000])  # Hz, where the bands start
_CELL_SECONDS = 0.016  # between the frames in which the talker is told from the noise
_LOUD = 100  # noise variances, past which a cell counts no more
_OVERLAP = 2  # on a variance over cells, which overlap
# Coherent noise is whitened better in the pauses that it was estimated from than under the talker.
# Up to this share of it is therefore not counted as a miss. Tuned on a simulated second source.
_OVERFIT = 0.15
_DEVIATIONS = 2.2  # before the recording counts as contradicting the model


def estimate(model: Model, hearing: Hearing, options: RelativeOptions) -> Steering:
    """a = (1 − λ) a_model + λ a_recording, with one λ for each octave: the model's share of what
    the two miss of the talker, or 0 without evidence that the model misses anything."""
    training = model.training
    ratio = hearing.fs / training.fs
    frames = frames_for(model, hearing, options.hop)
    search = Search(model, Likelihood(model, frames, hearing.fs))
    response = search.response.reshape(training.microphones, training.taps)
    own = whitening.estimate(None, hearing, RelativeOptions())

    split = _Split(hearing.excerpt, round(ratio * training.taps), ratio)
    missed, deviations = split.off(spectra_at(response, ratio, split.length).T)
    shares, (overall, deviation) = np.zeros(len(missed)), _overall(missed, deviations)
    if (missed := _believed(missed, deviations)).any():
        own_missed, doubt = split.off(on_bins(own.directions, split.length))
        shares = missed / (missed + np.maximum(own_missed, 0) + doubt / 2)
        usual = np.average(shares, weights=(missed / deviations) ** 2)
        shares = np.where(missed > _DEVIATIONS * deviations, shares, usual * (missed > 0))

    n_fft = 2 * max(_FINER * frames.hop, own.hop)
    modelled, recorded = (
        normalised(spectra_at(response, ratio, n_fft).T),
        on_bins(own.directions, n_fft),
    )
    shares = shares[split.bands(len(modelled))]
    shares[known_bins(len(shares), ratio) :] = 1
    in_phase = recorded * np.exp(1j * np.angle(np.vecdot(recorded, modelled)))[:, None]
    spoken = np.sum(frames.speech * frames.wiener, axis=1) + 1e-9
    unwhitened = spoken * np.einsum("fii->f", frames.noise).real
    trust = 1 - float(np.average(onto_bins(shares, len(spoken)), weights=unwhitened))
    directions = modelled + shares[:, None] * (in_phase - modelled)
    known = known_bins(len(spoken), ratio)
    bands = split.bands(len(spoken))[:known]
    shown = float(np.average(np.minimum(missed, 1)[bands], weights=spoken[:known]))
    # A miss that the recording can neither show nor rule out must widen the position too.
    place = search.place(max(shown, min(max(overall, 0) + deviation, 1)))
    return Steering(directions, frames.noise, frames.hop, place, trust)


class _Split:
    """One long FFT of the whitened recording, which splits it exactly along any direction."""

    def __init__(self, hearing: Hearing, taps: int, ratio: float) -> None:
        self._fs, self._ratio = hearing.fs, ratio
        samples = hearing.ys.shape[1]
        self.length = 2 * next_fast_len(samples // 2 + taps + 1, real=True)
        self._hop = hearing.hop_near(_CELL_SECONDS * hearing.fs)
        self._whitener = interpolated(
            hearing.frames(self._hop).whitener.astype(np.complex64), self.length
        )
        self._y = np.matvec(self._whitener, rfft(hearing.ys, self.length).T)
        self._bands = self.bands(self._hop + 1)[: known_bins(self._hop + 1, ratio)]
        noise = hearing.frames(self._hop).noise[: len(self._bands)]
        spread = np.linalg.slogdet(noise)[1] - np.log(np.einsum("fii->fi", noise).real).sum(axis=1)
        self._coherence = 1 - np.exp(spread / noise.shape[1])[:, None]
        ends = min(taps, samples // 8)  # where the responses reach past the recording
        self._inside = slice(ends, samples - ends)

    def bands(self, bins: int) -> Ints:
        """Each bin's band. The last that the model knows is not left a sliver."""
        hertz = np.minimum(np.linspace(0, 1, bins), 0.7 / max(self._ratio, 1)) * self._fs / 2
        return np.searchsorted(_EDGES, hertz, side="right") - 1

    def off(self, directions: Spectra) -> tuple[Floats, Floats]:
        """In each band, the talker's power off a direction over that along it, and the standard
        deviation of that figure.

        What lies off it is the talker's as far as it rises and falls with what lies along it, so
        the noise's level need not be known.
        """
        a = normalised(np.matvec(self._whitener, directions.astype(np.complex64)))
        talker = np.vecdot(a, self._y)
        parts = irfft(np.vstack([talker, (self._y - a * talker[:, None]).T]), self.length)
        cells = power(
            by_bin(parts[:, self._inside], self._hop)[: len(self._bands), :, 1:-1]
        ).astype(float)
        along, off = cells[:, 0], cells[:, 1:].sum(axis=1)
        # A cell's neighbours tell how loud the talker is there, and share little of its noise.
        loud = np.maximum((3 * smoothed(pooled(along, 3)) - pooled(along, 1)) / 18 - 1, 0)
        weights = loud / (1 + loud / _LOUD)
        weights -= weights.mean(axis=1, keepdims=True)

        def by_band(values: Floats) -> Floats:
            return np.bincount(self._bands, values.sum(axis=1))

        # Where the talker is hardly heard, this keeps the figure finite.
        chance = np.sqrt(by_band(weights**2)) + 1e-30
        spoken = np.maximum(by_band(weights * along), chance)
        ratios = by_band(weights * off) / spoken
        left = off - ratios[self._bands, None] * along
        left = weights * (left - left.mean(axis=1, keepdims=True))
        allowed = _OVERFIT * self._coherence * off.mean(axis=1, keepdims=True)
        ratios -= by_band(np.maximum(weights, 0) * allowed) / spoken
        return ratios, np.sqrt(_OVERLAP * by_band(left**2)) / spoken + 1e-12


def _overall(found: Floats, deviations: Floats) -> tuple[float, float]:
    """One figure for all bands, and its standard deviation."""
    precisions = deviations**-2
    return float(np.average(found, weights=precisions)), float(precisions.sum() ** -0.5)


def _believed(found: Floats, deviations: Floats) -> Floats:
    """The bands' figures if together they clearly show a miss, or else any that does alone."""
    scores, (overall, deviation) = found / deviations, _overall(found, deviations)
    if max(scores.sum() / np.sqrt(len(found)), overall / deviation) < _DEVIATIONS:
        return np.where(scores > _DEVIATIONS + 1, found, 0)
    return np.maximum(found, max(overall, 0))
