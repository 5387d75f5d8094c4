"""What `identify` finds in a recording by itself, and how each choice is overridden."""

import numpy as np
import pytest
import studio
from scipy import signal
from studio import FS, db, decay, error_db, least_squares_db, noisy, sampled, source, through

import sysid_core as sysid
from sysid_core.recording import findings

TAPS = 400
MARGIN = 3  # dB over least squares that is told the length, the offset and the clock


def identify(x, y, **options):
    return sysid.identify(None, x, y, fs=FS, **options)


def found(estimate, kind):
    return [one for one in estimate.findings if isinstance(one, kind)]


def peak(estimate):
    return estimate.offset + np.argmax(abs(estimate.response))


def assert_as_good_as_least_squares(estimate, x, clean, snr=40, taps=TAPS):
    assert error_db(estimate.predict(x), clean) < least_squares_db(taps, len(clean), snr) + MARGIN


@pytest.fixture
def x(rng):
    return source("noise", 2 * FS, rng)


@pytest.fixture
def h(rng):
    return decay(TAPS, rng)


@pytest.mark.parametrize("kind", studio.SOURCES)
def test_any_source_gives_the_response(rng, h, kind):
    x = source(kind, 2 * FS, rng)
    clean = np.pad(through(x, h), (3000, 2000))
    estimate = identify(x, noisy(clean, 40, rng))
    assert peak(estimate) == 3000
    assert_as_good_as_least_squares(estimate, x, clean)
    assert not estimate.drift
    assert studio.problems(estimate) == []


@pytest.mark.parametrize("method", ["auto", "ls"])
def test_a_sweep_keeps_its_decay_when_the_recorder_is_left_running(rng, method):
    x = source("exponential sweep", 2 * FS, rng)
    clean = np.pad(through(x, studio.from_line(0.2)), (0, FS // 2))
    estimate = identify(x, noisy(clean, 40, rng), taps=1024, method=method)
    actual = error_db(estimate.predict(x), clean)
    assert actual < least_squares_db(1024, len(clean), 40) + 1  # −56 dB
    assert db(estimate.predicted_error) == pytest.approx(actual, abs=2)


def test_harmonics_stay_out_of_a_sweeps_response(rng, h):
    x = source("exponential sweep", 3 * FS, rng)
    fine = signal.resample(x, 4 * len(x)) / abs(x).max()  # so that the harmonics do not alias
    second = np.real(signal.hilbert(fine) ** 2) / 2  # the square, without its DC
    harmonics = abs(x).max() * signal.resample(0.1 * second + 0.1 * fine**3, len(x))
    y = noisy(np.pad(through(x + harmonics, h), FS), 50, rng)
    estimate = identify(x, y)
    # sin³ = (3 sin − sin 3·) / 4, so the cube also raises the fundamental.
    linear = (1 + 0.1 * 3 / 4) * np.pad(through(x, h), FS)
    assert error_db(y, linear) > -30
    assert error_db(estimate.predict(x), linear) < -40
    assert FS - estimate.offset < 3 * FS * np.log(2) / np.log(0.49 * FS / 20) / 2  # half way to 2f


@pytest.mark.parametrize(("trained", "late"), [(False, 41_234), (True, 150_001), (False, -9000)])
def test_the_source_is_found_wherever_it_is(rng, x, trained, late):
    h = studio.from_line(0.31)
    clean = np.pad(through(x, h), (max(late, 0), 2000))[max(-late, 0) :]
    estimate = sysid.identify(studio.line_model() if trained else None, x, noisy(clean, 40, rng))
    assert peak(estimate) == late + np.argmax(abs(h))
    assert_as_good_as_least_squares(estimate, x, clean, taps=1024)


def test_repeats_are_all_used_unless_fewer_are_asked_for(rng, x, h):
    starts, once = (0, 40_000, 75_500, 120_001), through(x, h)
    clean = sum(np.pad(once, (500 + start, 125_000 - start)) for start in starts)
    y = noisy(clean, 20, rng)
    every, one = identify(x, y), identify(x, y, repeats=1)
    assert found(every, findings.Repeats) == [findings.Repeats(pytest.approx(starts, abs=0.1))]
    assert_as_good_as_least_squares(every, x, clean, snr=20)
    assert not found(one, findings.Repeats)
    errors = [error_db(e.predict(x)[500:][: len(once)], once) for e in (one, every)]
    assert errors[0] - errors[1] == pytest.approx(db(4), abs=1.5)


@pytest.mark.parametrize("microphone_fs", [8000, 44_100, 48_000])
def test_two_rates_are_as_good_as_one_within_the_lower_rates_band(rng, x, h, microphone_fs):
    ratio, top = microphone_fs / FS, min(FS, microphone_fs) / 2
    clean = sampled(through(x, h), round(36_000 * ratio), late=1000, ratio=ratio)
    estimate = identify(x, noisy(clean, 40, rng), microphone_fs=microphone_fs)
    inside = [studio.below(y, 0.9 * top / microphone_fs) for y in (estimate.predict(x), clean)]
    actual = error_db(*inside)
    assert actual < least_squares_db(TAPS * min(ratio, 1), len(clean), 40) + MARGIN
    assert db(estimate.predicted_error) == pytest.approx(actual, abs=4)
    assert 0.9 * top <= estimate.band[1] <= top
    assert [one.microphone_fs for one in found(estimate, findings.Resampled)] == [microphone_fs]


@pytest.mark.parametrize("microphone_fs", [8000, 48_000])
def test_two_rates_keep_the_models_advantage(rng, x, microphone_fs):
    ratio = microphone_fs / FS
    clean = sampled(through(x, studio.from_line(0.31)), round(34_000 * ratio), ratio=ratio)
    y = noisy(clean, 20, rng)
    estimate = sysid.identify(studio.line_model(), x, y, fs=FS, microphone_fs=microphone_fs)
    inside = [studio.below(y, 0.45 / max(ratio, 1)) for y in (estimate.predict(x), clean)]
    assert error_db(*inside) < least_squares_db(1024 * min(ratio, 1), len(y), 20) - 12
    assert estimate.trust > 0.8


@pytest.mark.parametrize(("late", "gain"), [(100.5, 1), (100, 10), (-33.3, -0.2)])
def test_a_fractional_delay_and_a_gain_keep_the_models_advantage(rng, x, late, gain):
    clean = gain * sampled(through(x, studio.from_line(0.31)), 34_000, late=late)
    estimate = sysid.identify(studio.line_model(), x, noisy(clean, 20, rng))
    assert error_db(estimate.predict(x), clean) < least_squares_db(1024, len(clean), 20) - 12
    assert estimate.trust > 0.8
    assert estimate.position == pytest.approx(studio.on_line(0.31), abs=0.002)
    assert studio.problems(estimate) == []


@pytest.mark.parametrize("seconds", [1, 2, 5])
@pytest.mark.parametrize("trained", [False, True])
def test_a_lone_sweep_shows_no_drift(rng, seconds, trained):
    x = source("exponential sweep", seconds * FS, rng)
    y = noisy(through(x, studio.from_line(0.31)), 40, rng)
    estimate = sysid.identify(studio.line_model() if trained else None, x, y, fs=FS)
    assert not found(estimate, findings.ClockDrift)
    assert not estimate.drift if trained else estimate.drift is None
    assert studio.problems(estimate) == []


def test_drift_is_found_or_taken_as_given(rng, x, h):
    clean = sampled(through(x, studio.smoothed(h)), 34_000, late=700, ppm=-220)
    y = noisy(clean, 30, rng)
    own, given, none = (identify(x, y, drift=drift) for drift in (None, -220, 0))
    assert own.drift == pytest.approx(-220, abs=0.2)
    assert (given.drift, none.drift) == (pytest.approx(-220), 0)
    assert_as_good_as_least_squares(own, x, clean, snr=30)
    assert_as_good_as_least_squares(given, x, clean, snr=30)
    assert error_db(none.predict(x), clean) > -6  # the clocks part by seven samples


def test_clipped_samples_are_named_and_kept_out(rng, x, h):
    clean = through(x, h)
    level = 1.514 * clean.std()  # which 13% of Gaussian samples pass
    y = np.clip(noisy(clean, 40, rng), -level, level)
    for estimate in (identify(x, y), identify(x, y, clip=level)):
        assert studio.problems(estimate) == [findings.Clipped(pytest.approx(0.13, abs=0.01))]
        assert_as_good_as_least_squares(estimate, x, clean)
        assert db(estimate.predicted_error) > error_db(estimate.predict(x), clean) - 4
    ignored = identify(x, y, clip=np.inf)
    assert not found(ignored, findings.Clipped)
    # Bussgang: a clipper's linear gain is the share of the samples that it passes.
    assert error_db(ignored.predict(x), clean) == pytest.approx(db(0.13**2), abs=1.5)


def test_a_dc_offset_costs_nothing(rng, x, h):
    x -= x.mean()  # or else the taps could explain some of a constant
    clean = through(x, h)
    y = noisy(clean, 40, rng) + 0.2
    own = identify(x, y)
    assert found(own, findings.DcOffset) == [findings.DcOffset(pytest.approx(0.2, abs=1e-3))]
    assert_as_good_as_least_squares(own, x, clean)
    assert_as_good_as_least_squares(identify(x, y, dc=0.2), x, clean)
    kept = identify(x, y, dc=0, taps=TAPS, offset=0, method="ls")
    assert kept.unexplained == pytest.approx(0.2**2 / np.mean(y**2), abs=0.03)


def test_given_taps_and_offset_cut_out_that_part_of_the_response(rng, x, h):
    y = noisy(np.pad(through(x, h), (1000, 0)), 40, rng)
    estimate = identify(x, y, taps=500, offset=970, method="ls")
    assert estimate.offset == 970
    assert error_db(estimate.response, np.pad(h, (30, 70))) < least_squares_db(500, len(y), 40) + 1


@pytest.mark.parametrize(("edges", "other"), [("full", "running"), ("running", "full")])
def test_edges_are_found_or_taken_as_given(rng, h, edges, other):
    long = source("noise", 12_000, rng)
    x = long[2000:10_000]
    y = noisy(through(x, h) if edges == "full" else through(long, h)[2000:10_400], 60, rng)
    own, told = (identify(x, y, taps=TAPS, offset=0, method="ls", edges=e) for e in (None, other))
    assert (own.edges, told.edges) == (edges, other)
    assert error_db(own.response, h) < least_squares_db(TAPS, len(x), 60) + 1.5
    assert error_db(told.response, h) > (-50 if other == "full" else error_db(own.response, h))


def test_nothing_above_a_given_bandwidth_is_used(rng, x, h):
    clean = through(x, h)
    hiss = rng.normal(size=len(clean))
    estimate = identify(x, noisy(clean, 40, rng) + hiss - studio.below(hiss, 0.3), bandwidth=3000)
    assert 2700 <= estimate.band[1] <= 3000
    predicted = estimate.predict(x)
    assert error_db(studio.below(predicted, 2700 / FS), studio.below(clean, 2700 / FS)) < -45
    assert error_db(studio.below(predicted, 3300 / FS), predicted) < -40


def test_the_band_of_a_full_sweep_is_all_that_stands_above_the_noise(rng, h):
    x = 0.1 * signal.chirp(np.arange(96_000) / 48_000, 3, 2, 24_000, "logarithmic", phi=-90)
    estimate = sysid.identify(None, x, noisy(through(x, h), 40, rng), fs=48_000)
    assert estimate.band[0] < 50
    assert estimate.band[1] > 23_000
    assert not found(estimate, findings.NarrowBand)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 5}, "k does not apply to the method 'auto'"),
        ({"method": "ls", "dimension": 5}, "dimension does not apply to the method 'ls'"),
        ({"method": "global-pca", "segments": 4}, "segments does not apply"),
        ({"method": "nlms", "neighbours": []}, "neighbours does not apply"),
        ({"method": "local-pca", "dimension": "eq17"}, "only to global-pca"),
        ({"taps": 512}, "1024"),
        ({"edges": "open"}, "edges"),
        ({"repeats": 0}, "repeats"),
        ({"clip": -1}, "clip"),
        ({"drift": np.nan}, "drift"),
        ({"bandwidth": 9000}, "bandwidth"),
        ({"microphone_fs": 48_000}, "needs the source's rate"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(x, h, options, message):
    with pytest.raises(ValueError, match=message):
        sysid.identify(studio.line_model(), x, through(x, h), **options)
