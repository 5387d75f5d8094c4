"""The lag at which a response lines up with the training set."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sysid_core.arrays import Floats, excerpt, onto_bins
from sysid_core.linalg.frames import smoothed
from sysid_core.linalg.resampling import derivative
from sysid_core.linalg.tiles import tiles_of
from sysid_core.models.model import Model
from sysid_core.recording.examination import Examination
from sysid_core.recording.rows import Window
from sysid_core.recording.timing import retimed

_FEW, _MANY = 3, 24  # neighbours: many match more closely, but may also mimic a delay
_EACH = 8  # of them from one cluster
_STEPS, _LINEAR = 6, 0.003  # samples, up to which one of Gauss-Newton's steps is exact
# Of a model's misfit, what may look like a delay. More is allowed for where the files line up to
# the sample, since they then most likely share a clock.
_LIKE_A_DELAY = (0.01, 0.5)
_DEVIATIONS = 3  # by which a lag must differ from a whole number
_EVIDENCE = 30  # noise variances, below which a response tells nothing about its match
_GOOD = 0.2  # of the response: with no more than this missed at lag 0, no other is searched for
SLIGHT_DELAY_SECONDS = 0.001  # up to which `auto` also follows a delay by itself
_IN_PLACE_SECONDS = 0.004  # a source may have moved by over a metre before an offset is assumed


def trained_lag(model: Model, found: Examination, peak: int) -> float:
    """The lag, to a fraction of a sample, at which the response lines up with the training set.

    A source that has moved shifts the direct sound just as an offset does. So a lag is believed
    only if it halves what the training responses miss of the *whole* response, with the decay
    flattened, or if the response lies far out of place. A slight lag must leave next to nothing:
    a step of a few centimetres and a change of temperature together mimic one.
    """
    fitted, taps = _Fitted(model, found), model.training.taps
    arrivals = model.learned(
        "arrivals", lambda: np.unique(np.abs(model.anchors.directions).argmax(axis=1) % taps)
    )
    here = fitted.missed(0)
    start = 0 if here < _GOOD else fitted.likeliest_lag(arrivals)
    lag, deviation = fitted.refined(start, _MANY)
    if round(lag) and (closer := fitted.refined(start, _FEW))[1] < deviation:
        lag, deviation = closer
    if abs(lag - round(lag)) < _DEVIATIONS * deviation:
        lag = round(lag)
    if not round(lag) or not 0 <= peak < taps:
        return lag
    is_slight = abs(lag) < SLIGHT_DELAY_SECONDS * model.training.fs
    if fitted.missed(lag, cautious=is_slight) < (min(here / 2, _GOOD) if is_slight else here / 2):
        return lag
    margin = _IN_PLACE_SECONDS * model.training.fs
    is_in_place = arrivals[0] - margin <= peak <= arrivals[-1] + margin
    kept, moved = (found.outside(Window(first, first + taps)) for first in (0, round(lag)))
    return 0 if (kept <= 2 * moved if is_in_place else kept < moved) else lag


class _Fitted:
    """The pilots' responses (channels, lags), to be compared with training responses in tiles."""

    def __init__(self, model: Model, found: Examination) -> None:
        self._model, self._found, self.taps = model, found, model.training.taps
        self._nearest_at: dict[float, Floats] = {}
        responses = found.responses(found.window)
        self._first, self._responses = found.window.first, responses.reshape(-1, found.window.taps)
        self._tiles = tiles = tiles_of(len(self._responses), self.taps)
        variances = np.concatenate([pilot.tap_variances for pilot in found.pilots]) / found.spare
        noise = np.array([onto_bins(one, 2 * tiles.hop + 1)[1::2] for one in variances])[:, None]
        self._noise = np.broadcast_to(noise, tiles.shape).ravel()
        # Where the source was weak the fits are mostly noise, which this leaves out.
        rough = found.weighted.rough_response(found.weighted.noise_variance)
        self._faded = rough.reshape(self._responses.shape)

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
        windows = sliding_window_view(halves, self.taps, axis=2)[:, :, starts + self.taps].swapaxes(
            1, 2
        )
        products = windows.reshape(2 * len(starts), -1) @ self._model.anchors.directions.T
        half, index = divmod(int(np.abs(products).max(axis=1).argmax()), len(starts))
        return self._first + int(starts[index]) + half / 2

    def _nearest(self, lag: float) -> Floats:
        if lag not in self._nearest_at:
            anchors = self._model.anchors
            ranked = anchors.ranked(self._at(self._faded, lag), _MANY)
            rows = np.concatenate([anchors.members[index][:_EACH] for index in ranked])[:_MANY]
            self._nearest_at[lag] = self._model.training.rows(rows)
        return self._nearest_at[lag]

    def missed(self, lag: float, *, cautious: bool = False) -> float:
        """The share that the nearest training responses leave, once the noise is taken off and no
        tile counts for more than the average one. `cautious` adds twice its standard deviation."""
        tiles, noise = self._tiles, self._noise
        cells, basis = (
            tiles.forward(self._at(self._responses, lag)),
            tiles.forward(self._nearest(lag)),
        )
        outline = smoothed(np.mean(basis[:8] ** 2, axis=0).reshape(tiles.shape)).ravel() + 1e-300
        expected = outline * (np.sum(self._faded**2) / outline.sum())
        weights = expected / (expected + noise) / (expected + noise + expected.mean())
        gram = basis * weights @ basis.T
        left = cells - _solved(gram, basis @ (weights * cells)) @ basis
        signal, chance = (
            weights @ (cells**2 - noise),
            np.sum((weights * noise) ** 2) / (weights @ noise),
        )
        missed = weights @ (left**2 - noise) + len(basis) * chance
        missed += cautious * 2 * np.sqrt(2 * np.sum((weights * noise) ** 2))
        return float(np.clip(missed / signal, 0, 1)) if signal > _EVIDENCE * chance else 1.0

    def refined(self, lag: float, count: int) -> tuple[float, float]:
        """The lag at which a mix of `count` neighbours is likeliest, and its standard deviation.

        A stretch of time, as in warmer air, is fitted too, so that it does not pass for a delay.
        """
        equations, window = self._found.weighted, self._found.window
        source, noise = equations.source, equations.noise_variance
        chance = source.size * np.mean([pilot.determined**2 for pilot in self._found.pilots])
        for step in range(_STEPS):
            if step < 2:
                nearest = self._nearest(lag)[:count].reshape(-1, source.channels, self.taps)
            placed = excerpt(nearest, window.first - round(lag), window.taps)
            basis = retimed(placed, delay=lag - round(lag)).reshape(len(placed), -1)
            images = source.apply(basis)
            modelled = _solved(basis @ images.T, basis @ equations.b) @ basis
            slope = derivative(modelled.reshape(source.channels, -1))
            moves = np.reshape([slope, slope * (np.arange(*window) - lag)], (2, -1))
            basis, images = np.vstack([moves, basis]), np.vstack([source.apply(moves), images])
            gram, right = basis @ images.T, basis @ equations.b
            amounts = _solved(gram, right)
            # A misfit that the noise hides may still be there.
            misfit = float(source.energy(equations.guess - amounts @ basis)) - noise * chance
            misfit = max(misfit, 0.0) + noise * np.sqrt(source.size)
            share = _LIKE_A_DELAY[not round(lag)]
            variance = (noise + share * misfit) * abs(_solved(gram, np.eye(len(gram))[0])[0])
            lag -= float(np.clip(amounts[0], -0.5, 0.5))
            if abs(amounts[0]) < max(np.sqrt(variance), _LINEAR):
                break
        return lag, float(np.sqrt(variance))


def _solved(gram: Floats, right: Floats) -> Floats:
    return np.linalg.solve(gram + np.diag(1e-13 * gram.diagonal() + 1e-300), right)
