"""Recordings as they come from real rooms and real sound cards."""

import dense
import numpy as np
import pytest
import soxr
from scipy import interpolate, signal

import sysid_core as sysid
from sysid_core.acoustics.signals import source_signal
from sysid_core.recording import findings

AZIMUTH = 57.9


def running(rng, h, snr=20, samples=12_000, x=None):
    x = rng.normal(size=samples) if x is None else x
    return x, dense.heard(x, h, snr, rng)[: len(x)]


def misalignment(estimate, h):
    return dense.db(np.sum((estimate.response - h) ** 2) / np.sum(h**2))


@pytest.mark.parametrize("offset", [40, -40, 640, -640, 3000])
@pytest.mark.parametrize(("kind", "snr"), [("noise", 0), ("noise", 30), ("speech", 20)])
def test_start_offset_is_found_reported_and_overridable(arc_model, rng, offset, kind, snr):
    h = dense.on_arc(AZIMUTH)
    x, y = running(rng, h, snr, x=source_signal(kind, 30_000, 16_000, rng))
    x, y = x[4000:26_000], y[4000 - offset : 25_000]
    estimate = sysid.identify(arc_model, x, y)
    assert estimate.offset == offset
    assert f"{abs(offset)} samples" in estimate.notes[0]
    assert misalignment(estimate, h) < -25
    assert sysid.identify(arc_model, x, y, offset=0, method="ls").offset == 0
    assert misalignment(sysid.identify(arc_model, x, y, offset=offset), estimate.response) < -90


def test_without_a_model_a_response_that_starts_too_early_is_brought_into_view(rng):
    x, y = running(rng, dense.on_arc(AZIMUTH))
    estimate = sysid.identify(None, x, y[640:], method="ls", taps=1024)
    assert estimate.offset == 70 - 640 - 64  # the direct sound, at tap 70, is put at 1024 / 16


@pytest.mark.parametrize("trained", [True, False])
def test_narrow_sources_do_not_blow_up_and_name_their_band(arc_model, rng, trained):
    h = dense.on_arc(AZIMUTH) * (1 if trained else np.cos(np.arange(1024) / 50))
    low = signal.sosfilt(
        signal.ellip(12, 0.1, 90, 3400, fs=16_000, output="sos"), rng.normal(size=12_000)
    )
    for x, band in ((low, (0, 3450)), (np.sin(np.pi / 8 * np.arange(12_000)), (1000, 1000))):
        estimate = sysid.identify(arc_model, *running(rng, h, x=x))
        assert np.sum(estimate.response**2) < 4 * np.sum(h**2)
        assert estimate.band == pytest.approx(band, abs=120)
        assert any("excited only" in note for note in estimate.notes)


@pytest.mark.parametrize("method", ["nlms", "auto", "kernel", "ls"])
@pytest.mark.parametrize(("level", "samples"), [(1e-5, 2000), (0, 96_000)])
def test_faint_input_leaves_the_estimate_alone(rng, method, level, samples):
    h = rng.normal(size=64) * 0.9 ** np.arange(64)
    x = np.r_[rng.normal(size=2000), level * rng.normal(size=samples)]
    y = signal.lfilter(h, 1, x) + 0.02 * rng.normal(size=len(x))
    assert misalignment(sysid.identify(None, x, y, method=method, taps=64), h) < -25


def test_clock_drift_is_corrected_and_named(arc_model, rng):
    h = dense.on_arc(AZIMUTH)
    x, y = running(rng, h, 30, 176_000)
    fine = interpolate.CubicSpline(np.arange(4 * len(y)) / 4, signal.resample(y, 4 * len(y)))
    estimate = sysid.identify(arc_model, x, fine(np.arange(len(y) - 20) * (1 - 40e-6)))
    assert estimate.findings == (findings.ClockDrift(pytest.approx(40, abs=0.05)),)
    assert misalignment(estimate, h) < -40
    assert sysid.identify(arc_model, x, y).findings == ()


@pytest.mark.parametrize("snr", [20, 40])
def test_the_tail_is_not_a_changed_room_and_counts_in_the_predicted_error(arc_model, rng, snr):
    actual, found = [], []
    for azimuth in rng.uniform(0, 90, 10):
        h = dense.on_arc(azimuth, taps=3000)
        x, y = running(rng, h, snr, 6000)
        found.append(sysid.identify(arc_model, x, y))
        actual.append(dense.leakage(x, h, found[-1].response))
    assert min(one.trust for one in found) > 0.8
    assert dense.db([one.predicted_error for one in found]) == pytest.approx(
        dense.db(actual), abs=1
    )


def test_another_sample_rate_is_resampled_and_said_so(arc_model, rng):
    h = dense.on_arc(AZIMUTH)
    x, y = (soxr.resample(one, 16_000, 48_000, "VHQ") for one in running(rng, h))
    estimate = sysid.identify(arc_model, x, y, fs=48_000)
    assert "48000 Hz" in estimate.notes[0]
    assert misalignment(estimate, h) < -35


def test_a_recording_shorter_than_the_response_works_with_the_learned_methods(arc_model, rng):
    h = dense.on_arc(AZIMUTH)
    x, y = running(rng, h, samples=600)
    assert misalignment(sysid.identify(arc_model, x, y), h) < -30
    assert misalignment(sysid.identify(arc_model, x, y, method="global-pca"), h) < -15
    with pytest.raises(ValueError, match="600 usable samples for 1024"):
        sysid.identify(arc_model, x, y, method="ls")


def test_a_noiseless_recording_is_exact(arc_model, rng):
    x, h = rng.normal(size=5000), rng.normal(size=1024)
    assert misalignment(sysid.identify(arc_model, x, np.convolve(x, h)), h) < -100
