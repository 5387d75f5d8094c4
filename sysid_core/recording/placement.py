"""Which lags the response that is returned covers."""

from dataclasses import dataclass, replace

import numpy as np

from sysid_core.arrays import Floats, onto_bins
from sysid_core.linalg.tiles import tiles_of
from sysid_core.models.anchors import anchors_of, nearest_responses
from sysid_core.models.model import Model
from sysid_core.recording.examination import Examination
from sysid_core.recording.frames import excerpt, smoothed
from sysid_core.recording.rows import Window
from sysid_core.recording.timing import filtered, retimed

_NEGLIGIBLE = 1e-3  # of the sound, which may be lost to leave a response where it lies
_NEIGHBOURS = 24
_EVIDENCE = 30  # variances of a tile that a delay must explain
_DEVIATIONS = 3.5  # by which a lag must differ from a whole number
_IN_PLACE_SECONDS = 0.01  # a source may have moved by 3 m before an offset is assumed


def untrained_window(found: Examination, onset: int, peak: int, taps: int | None) -> Window:
    """Lags from 0 if the response sits well there, or else from just ahead of its first sound."""
    natural = found.window
    in_place = Window(0, taps or max(natural.stop, 1))
    moved = Window(first := min(peak - taps // 16, onset), first + taps) if taps else natural
    if not 0 <= peak < in_place.stop:
        return moved
    lost = _NEGLIGIBLE * found.signal if taps else found.error / 3
    if onset < in_place.stop / 4:
        return moved if found.outside(Window(0, natural.stop)) > lost else in_place
    return in_place if taps and found.outside(in_place) <= lost else moved


def trained_lag(model: Model, found: Examination, peak: int) -> float:
    """The lag, to a fraction of a sample, at which the response lines up with the training set.

    A source that has moved shifts the direct sound just as an offset does. So a lag is believed
    only if it halves what the training responses miss of the *whole* response, with the decay
    flattened, or if the response lies far out of place.
    """
    fitted = _Fitted(model, found)
    here = fitted.match(0, 0)
    if here.missed < _EVIDENCE * here.variance and here.share < 0.01:
        return 0
    arrivals = model.learned(
        "arrivals",
        lambda: np.unique(np.abs(anchors_of(model).directions).argmax(axis=1) % fitted.taps),
    )
    there = fitted.match(fitted.likeliest_lag(arrivals), 4)
    if abs(there.lag - round(there.lag)) < _DEVIATIONS * there.deviation:
        there = replace(there, lag=round(there.lag))
    gain = min(here.share, 1) - there.share
    if gain > there.share and gain * there.signal > _EVIDENCE * there.variance:
        return there.lag
    margin = _IN_PLACE_SECONDS * model.training.fs
    is_in_place = (
        max(0, arrivals[0] - margin) <= peak <= min(arrivals[-1] + margin, fitted.taps - 1)
    )
    if is_in_place:
        return 0
    whole = round(there.lag)
    kept, moved = (found.outside(Window(first, first + fitted.taps)) for first in (0, whole))
    return 0 if 0 <= peak < fitted.taps and kept < moved else there.lag


@dataclass(frozen=True)
class _Match:
    """With the decay flattened: the response's energy, what the nearest training responses miss
    of it, and the variance that one free parameter would explain by chance. Noise is taken off."""

    lag: float
    deviation: float
    signal: float
    missed: float
    variance: float

    @property
    def share(self) -> float:
        return self.missed / self.signal


class _Fitted:
    """The pilots' responses (channels, lags), to be compared with training responses in tiles."""

    def __init__(self, model: Model, found: Examination) -> None:
        self._model, self.taps = model, model.training.taps
        responses = found.responses(found.window)
        self._first, self._responses = found.window.first, responses.reshape(-1, found.window.taps)
        self._tiles = tiles = tiles_of(len(self._responses), self.taps)
        variances = np.concatenate([pilot.tap_variances for pilot in found.pilots]) / found.spare
        noise = np.array([onto_bins(one, 2 * tiles.hop + 1)[1::2] for one in variances])[:, None]
        self._noise = np.broadcast_to(noise, tiles.shape).ravel()
        # Where the source was weak, the fit is mostly noise.
        level = found.signal / (found.rows.source.trace * len(responses))
        pairs = zip(self._responses, variances, strict=True)
        self._faded = np.array([filtered(one, level / (level + v)) for one, v in pairs])

    def _at(self, responses: Floats, lag: float) -> Floats:
        whole = round(lag)
        wide = excerpt(responses, whole - self._first - self.taps, 3 * self.taps)
        return retimed(wide, delay=whole - lag)[:, self.taps : -self.taps].ravel()

    def likeliest_lag(self, arrivals: np.ndarray) -> float:
        """To half a sample, among those that put a strong tap where training has its strongest."""
        strength = np.abs(self._faded).max(axis=0)
        peaks = np.argsort(strength)[-4:]
        starts = np.unique(peaks[:, None, None] - arrivals[:, None] + np.arange(-1, 2))
        padded = np.pad(self._faded / strength.max(), ((0, 0), (self.taps, self.taps + 1)))
        halves = np.array([padded, retimed(padded, delay=-0.5)], np.float32)
        windows = halves[..., starts[:, None] + self.taps + np.arange(self.taps)].swapaxes(1, 2)
        products = windows.reshape(2 * len(starts), -1) @ anchors_of(self._model).directions.T
        half, index = divmod(int(np.abs(products).max(axis=1).argmax()), len(starts))
        return self._first + int(starts[index]) + half / 2

    def match(self, lag: float, steps: int) -> _Match:
        """After some of Gauss-Newton's steps in the lag. A stretch of time, as in warmer air, is
        fitted alongside so that it does not pass for a delay."""
        tiles, noise, share, deviation = self._tiles, self._noise, 1.0, 0.0
        for step in range(steps + 1):
            if step < 2:
                rows = nearest_responses(self._model, self._at(self._faded, lag), _NEIGHBOURS)
                nearest = self._model.training.rows(rows)
                basis = tiles.forward(nearest)
                outline = smoothed(np.mean(basis[:8] ** 2, axis=0).reshape(tiles.shape)).ravel()
                outline += 1e-4 * outline.mean() + 1e-300
            cells = tiles.forward(self._at(self._responses, lag))
            sure = outline / (outline + noise * outline.sum() / (np.sum(self._faded**2) + 1e-300))
            expected = (
                outline * max(sure @ (cells**2 - noise), 0.1 * sure @ noise) / (sure @ outline)
            )
            # The flattening that tests a match, and the weights that fit it best.
            flat, best = expected / (expected + noise) ** 2, 1 / (share * expected + noise)
            weights = best if step < steps else flat
            modelled = _regression(basis, cells, weights) @ nearest
            slope = _derivative(modelled.reshape(-1, self.taps))
            moves = tiles.forward(np.array([slope, slope * np.arange(self.taps)]).reshape(2, -1))
            columns = np.vstack([moves[step == steps :], basis])
            amounts = _regression(columns, cells, weights)
            left = (cells - amounts @ columns) ** 2
            variance = float(
                flat**2 @ (left * noise + left**2 / 3) / (flat @ (left + noise) + 1e-300)
            )
            signal = max(float(flat @ (cells**2 - noise)), variance, 1e-300)
            missed = max(float(flat @ (left - noise)) + len(columns) * variance, 0)
            share = min(max(missed / signal, 1e-8), 1)
            if step < steps:
                lag -= float(np.clip(amounts[0], -0.5, 0.5))
                own = columns[0] - _regression(columns[1:], columns[0], weights) @ columns[1:]
                deviation = float(
                    np.sqrt((weights * own) ** 2 @ left) / (weights @ own**2 + 1e-300)
                )
        return _Match(lag, deviation, signal, missed, variance)


def _regression(rows: Floats, target: Floats, weights: Floats) -> Floats:
    gram = rows * weights @ rows.T
    gram += np.diag(1e-12 * gram.diagonal() + 1e-300)
    return np.linalg.solve(gram, rows @ (weights * target))


def _derivative(responses: Floats) -> Floats:
    taps = responses.shape[-1]
    turns = 2j * np.pi * np.fft.rfftfreq(2 * taps)
    return np.fft.irfft(np.fft.rfft(responses, 2 * taps) * turns)[..., :taps]
