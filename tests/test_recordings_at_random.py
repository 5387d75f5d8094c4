"""Source, latency, rates, drift, edges and length drawn together."""

import numpy as np
import pytest
import studio
from studio import FS, db, decay, error_db, least_squares_db, noisy, sampled, source, through

import sysid_core as sysid

MARGIN = 3  # dB over least squares that is told everything that was drawn


@pytest.mark.parametrize("seed", range(30))
def test_random_recordings_reach_the_least_squares_error(seed):
    rng = np.random.default_rng([7, seed])
    kind = studio.SOURCES[seed % len(studio.SOURCES)]
    samples, taps = int(rng.integers(24_000, 48_000)), int(rng.integers(100, 1200))
    microphone_fs, snr = rng.choice([FS, FS, 8000, 44_100, 48_000]), rng.uniform(20, 40)
    is_sweep = "sweep" in kind  # which has its own ends, and alone cannot show drift
    ppm = rng.uniform(-300, 300) if rng.random() < 0.6 and not is_sweep else 0
    before, after = 6000 * rng.integers(2, size=2) * (not is_sweep)
    late = rng.uniform(0 if is_sweep else -3000, 12_000)
    whole = source(kind, int(before + samples + after), rng)
    x, ratio = whole[before : before + samples], microphone_fs / FS
    h = studio.smoothed(decay(taps, rng), ratio)
    clock = {"samples": round((late + samples + 3000) * ratio), "ratio": ratio, "ppm": ppm}
    y = noisy(sampled(through(whole, h), late=late - before, **clock), snr, rng)
    clean = sampled(through(x, h), late=late, **clock)

    estimate = sysid.identify(None, x, y, fs=FS, microphone_fs=microphone_fs)

    snr += db(np.mean(clean**2) / np.mean(y**2))
    bound = least_squares_db(len(h) * min(ratio, 1), len(y), snr) + MARGIN
    drawn = f"{kind}, {microphone_fs} Hz, {ppm:.1f} ppm, {late:.1f} late, edges {before} {after}"
    assert error_db(estimate.predict(x), clean) < bound, drawn
    assert (estimate.drift or 0) == pytest.approx(ppm, abs=1 if ppm else 0), drawn
    assert studio.problems(estimate) == [], drawn
