"""How much later than the source the microphone's file starts."""

import numpy as np
import scipy  # loads ndimage on first use
from numpy.fft import irfft, rfft
from scipy.fft import next_fast_len

from sysid_core.arrays import Floats, signed_lag
from sysid_core.estimators.recording import Recording
from sysid_core.models.anchors import anchors_of, nearest_responses, unit
from sysid_core.models.model import Model

_EXCERPT = 2**17  # samples searched, from the loudest part; offsets may reach a quarter of it
_DIRECT = 12  # taps either side of the direct sound
_CLEAR_PEAK = 6.0  # in deviations of the deconvolution's noise


def find_offset(model: Model | None, x: Floats, y: Floats, taps: int, edges: str | None) -> int:
    """The samples to drop from the start of y (negative: from x) so that the response lines up.

    A source that merely moved also shifts the direct sound, and undoing that would corrupt the
    estimate. So an offset is believed only if the *reflections* then match the training set, or if
    the response lay far out of place and least squares fits clearly better for the shift.
    """
    lagged, band = _deconvolved(x, y, taps)
    strength = np.abs(lagged).max(axis=0)
    peak = signed_lag(int(np.argmax(strength)), len(strength))
    noise = 1.48 * np.median(np.abs(lagged[:, np.arange(peak - taps, peak) % len(strength)]))
    if model is None:
        clear = strength[peak] > _CLEAR_PEAK * noise
        guess = 0 if 0 <= peak < taps or not clear else peak - taps // 16
    else:
        guess, matches = _against_training(model, lagged, band, peak, noise)
        if matches or strength[peak] < _CLEAR_PEAK * noise:
            return guess * matches
    if guess == 0:
        return 0
    before, after = (
        Recording.of(x, y, taps, "running" if len(y) > 3 * taps else edges, offset)
        .equations()
        .noise_variance
        for offset in (0, guess)
    )
    return guess if before and after and after < 0.95 * before else 0


def _deconvolved(x: Floats, y: Floats, taps: int) -> tuple[Floats, Floats]:
    """A rough response at every lag (loudspeakers, circular), and the band it was seen through."""
    start = 0
    if (shared := min(x.shape[1], len(y))) > _EXCERPT:
        blocks = x[0, : shared - shared % _EXCERPT].reshape(-1, _EXCERPT)
        start = int(np.argmax(np.vecdot(blocks, blocks))) * _EXCERPT
    x, y = x[:, start : start + _EXCERPT], y[start : start + _EXCERPT]
    length = next_fast_len(max(x.shape[1] + len(y), 4 * taps), real=True)
    source = rfft(x, length)
    power = scipy.ndimage.uniform_filter1d(np.abs(source) ** 2, max(8, length // 512), axis=1)
    inverse = 1 / (power + 1e-3 * power.mean() + 1e-300)
    return irfft(rfft(y, length) * source.conj() * inverse, length), (power * inverse).mean(axis=0)


def _against_training(
    model: Model, lagged: Floats, band: Floats, peak: int, noise: float
) -> tuple[int, bool]:
    """The best offset and whether its reflections match; if not, 0 unless far out of place."""
    anchors, taps = anchors_of(model), model.training.taps

    def windows(offsets: np.ndarray) -> Floats:
        places = (offsets[:, None] + np.arange(taps)) % lagged.shape[1]
        return lagged[:, places].swapaxes(0, 1).reshape(len(offsets), -1)

    here = windows(np.zeros(1, int))[0]
    arrivals = model.learned(
        "arrivals", lambda: np.unique(np.abs(anchors.directions).argmax(axis=1) % taps)
    )
    if np.abs(arrivals - peak).min() <= 1 and anchors.ranked(here, 1)[1][0] > 0.3:
        return 0, True
    strength = np.abs(lagged).max(axis=0)
    peaks = signed_lag(np.argpartition(strength, -4)[-4:], len(strength))
    offsets = np.union1d(peaks[:, None, None] - arrivals[:, None] + np.arange(-1, 2), [0])
    scale = strength.max() or 1
    scores = np.abs((windows(offsets) / scale).astype(np.float32) @ anchors.directions.T).max(
        axis=1
    )
    best = int(offsets[np.argmax(scores)])
    if best and scores.max() ** 2 > 1.5 * scores[offsets == 0][0] ** 2:
        found = windows(np.array([best]))[0]
        nearest = model.training.rows(nearest_responses(model, found, 12))
        match, usual = _likeness(found, nearest, band, taps, noise)
        # A shift of a few periods or less also fits many reflections of a source that has moved.
        needed = np.clip(usual / 2, 0.2, 0.35) if abs(best) * band.mean() >= 5 else 0.7
        if match > needed:
            return best, True
    margin = 0.01 * model.training.fs
    in_place = max(0, arrivals[0] - margin) <= peak <= min(arrivals[-1] + margin, taps - 1)
    return 0 if in_place else best, False


def _likeness(
    found: Floats, nearest: Floats, band: Floats, taps: int, noise: float
) -> tuple[float, float]:
    """The share of its reflections that the nearest training responses explain: for `found`, and
    for one of their own. The direct sound and the slow drift are left out."""
    shaped = nearest.reshape(len(nearest), -1, taps)
    passed = np.interp(np.linspace(0, 1, taps + 1), np.linspace(0, 1, len(band)), band)
    both = np.concatenate(
        [found.reshape(1, -1, taps), irfft(rfft(shaped, 2 * taps) * passed)[..., :taps]]
    )
    both = both - scipy.ndimage.uniform_filter1d(both, 2 * _DIRECT + 1)
    direct = np.abs(np.arange(taps) - np.abs(shaped[0]).argmax(axis=1)[:, None]) <= _DIRECT
    both = (both * ~direct).reshape(len(both), -1)
    both[1:] *= np.linalg.norm(both[0]) / (np.linalg.norm(both[1]) or 1)
    # Flatten the decay down to the noise: a few strong early echoes can agree by chance.
    weights = 1 / (
        scipy.ndimage.uniform_filter1d(np.mean(both[1:] ** 2, axis=0), 64).clip(0)
        + 4 * noise**2
        + 1e-4 * np.mean(both[0] ** 2)
        + 1e-300
    )
    flat = both * np.sqrt(weights)

    def explained(target: Floats, others: Floats) -> float:
        return float(np.sum((np.linalg.lstsq(others.T, target, rcond=1e-2)[0] @ others) ** 2))

    total = float(flat[0] @ flat[0])
    signal = max(total - 0.9 * noise**2 * weights.sum(), 0.2 * total, 1e-300)
    return explained(flat[0], flat[1:]) / signal, explained(unit(flat[1]), flat[2:])
