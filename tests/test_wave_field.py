"""The wave field, and what `auto` gains by it in measured and changed rooms."""

import gc
import weakref
from dataclasses import replace

import dense
import numpy as np
import pytest
from scipy import signal

import sysid_core as sysid
from sysid_core.estimators.auto.warp import Warp
from sysid_core.experiments.settings import Scene
from sysid_core.linalg.resampling import at_times
from sysid_core.models.process import NUGGETS, Basis, Processes, distances_between, wave_kernel

SCENE, ROWS = Scene(), 6023


def identified(model, truths, snr, rng):
    """The mean gain over least squares, whose error is D / (M SNR), and the estimates."""
    errors, estimates = [], []
    for h in truths:
        x = rng.normal(size=5000)
        estimates.append(sysid.identify(model, x, dense.heard(x, h, snr, rng)))
        errors.append(dense.leakage(x, h, estimates[-1].response))
    return dense.db(1024 / ROWS) - snr - dense.db(errors), estimates


def on_the_arc(rng, count, distance=1.5, warmer=0.0, t60=0.2):
    room = replace(SCENE.room, t60=t60, c=343 * np.sqrt(1 + warmer / 293.15))
    scene = replace(SCENE, distance=distance, room=room)
    return [dense.on_arc(azimuth, scene) for azimuth in rng.uniform(0, 90, count)]


def line(count, step):
    return np.array([0.5, 3.0, 1.2]) + np.outer(np.arange(count) * step, [1, 0, 0])


def test_a_process_is_the_textbook_one(rng):
    points, point, values = rng.random((12, 3)), rng.random((1, 3)), rng.normal(size=(12, 1))

    def kernel(a, b):
        apart = np.linalg.norm(a[:, None] - b, axis=2)
        return np.sinc(7 * apart / np.pi) * np.exp(-(apart**2) / 2)

    basis, nugget = Basis(distances_between(points, points), 7, 1), 9
    process = Processes(basis, basis.rotated(values), np.array([nugget]))
    K = kernel(points, points) + NUGGETS[nugget] * np.eye(12)
    expected = kernel(point, points) @ np.linalg.solve(K, values)
    np.testing.assert_allclose(
        process.means(wave_kernel(distances_between(point, points), 7, 1)), expected
    )
    miss = values[0] - K[0, 1:] @ np.linalg.solve(K[1:, 1:], values[1:])
    np.testing.assert_allclose(process.misses(np.array([0]))[0], miss)


def test_a_change_moves_a_pulse_as_its_formula_says():
    def pulse(t):
        return np.exp(-(((t - 200) / 6) ** 2)) * np.cos(2 * t)

    t, change = np.arange(512), Warp(gain=-2, delay=1.3, stretch=0.01, growth=0.7)
    changed = change.applied(pulse(t)[None], 512)[0]
    expected = -2 * np.exp(0.7 * t / 512) * 1.01 * pulse(1.01 * t - 1.3)
    np.testing.assert_allclose(changed, expected, atol=1e-3)
    for name, slope in zip(change._fields, change.slopes(changed, 512), strict=True):
        nudged = change._replace(**{name: getattr(change, name) + 1e-7})
        difference = (nudged.applied(pulse(t)[None], 512)[0] - changed) / 1e-7
        assert np.linalg.norm(slope - difference) < 0.02 * np.linalg.norm(difference)


def test_predictions_on_the_arc_are_the_simulator_s(arc_model, rng):
    points = SCENE.points(np.c_[rng.uniform(1, 89, 5), np.zeros(5)])
    truths, predicted = SCENE.responses(points), arc_model.predict(points)
    assert dense.db(np.sum((predicted - truths) ** 2) / np.sum(truths**2)) < -50
    assert arc_model.expected_error(points).max() < 1e-5
    np.testing.assert_allclose(arc_model.predict(points[0]), predicted[0], atol=1e-7)


def test_a_sparse_line_is_predicted_up_to_half_a_wavelength_and_knows_its_error():
    points = line(40, 0.06)
    model = sysid.fit(sysid.TrainingSet(SCENE.responses(points), 16_000, points))
    between = line(80, 0.03)[17:-16:2]
    truths, predicted = SCENE.responses(between), model.predict(between)
    missed, whole = (signal.welch(one, 16_000)[1].sum(0) for one in (truths - predicted, truths))
    share = np.fft.rfftfreq(256, 1 / 16_000) / (343 / 0.12)  # of the limit, c / 2d
    assert dense.db((missed / whole)[(share > 0.1) & (share < 0.8)]) < -20
    assert dense.db((missed / whole)[share > 1.5]) > -2
    measured = np.sum((truths - predicted) ** 2) / np.sum(truths**2)
    assert dense.db(model.expected_error(between)) == pytest.approx(dense.db(measured), abs=1.5)
    assert model.expected_error([3.5, 0.5, 3.0]) > 0.9


def test_several_microphones_and_loudspeakers_share_one_position(rng):
    fixed = rng.uniform(1.5, 2.5, (4, 3))

    def heard(points):
        paths = [sysid.simulate(SCENE.room, one, points, 8000, 256) for one in fixed]
        return np.stack(paths, axis=1).reshape(-1, 2, 2, 256)

    points, place = line(40, 0.015), line(2, 0.3071)[1]
    model, h = sysid.fit(sysid.TrainingSet(heard(points), 8000, points)), heard([place])[0]
    assert model.predict([place]).shape == (1, 2, 2, 256)
    x = rng.normal(size=(2, 3000))
    estimate = sysid.identify(model, x, [dense.heard(x, one, 0, rng) for one in h])
    assert np.linalg.norm(estimate.position - place) < 0.002
    assert dense.db(np.sum((estimate.response - h) ** 2) / np.sum(h**2)) < -25  # ls: −8


def test_predicting_names_what_is_missing(arc_model):
    unplaced = sysid.fit(sysid.TrainingSet(arc_model.training.responses[:9], 16_000))
    with pytest.raises(ValueError, match="no positions"):
        unplaced.predict([1, 2, 3])
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        arc_model.predict([1, 2])
    with pytest.raises(ValueError, match="NaN"):
        arc_model.expected_error([1, 2, np.nan])


@pytest.mark.parametrize("repeats", [1, 30])
@pytest.mark.parametrize("places", [1, 2, 3, 7])
def test_a_handful_of_positions_does_no_harm(rng, places, repeats):
    points = np.repeat(rng.uniform(1, 1.8, (places, 3)), repeats + (places == 1), axis=0)
    responses = SCENE.responses(points) + 1e-4 * rng.normal(size=(len(points), 1024))
    model = sysid.fit(sysid.TrainingSet(responses, 16_000, points))
    assert identified(model, SCENE.responses(points[:1]), 0, rng)[0] > 15
    assert identified(model, SCENE.responses([[3, 1, 2]] * 2), 20, rng)[0] > -0.5


@pytest.mark.parametrize("placed", [True, False])
def test_a_recording_from_a_trained_seat_of_a_sparse_set(rng, placed):
    points = line(12, 0.25)
    model = sysid.fit(
        sysid.TrainingSet(SCENE.responses(points), 16_000, points if placed else None)
    )
    gained, (estimate, *_) = identified(model, SCENE.responses(points[4:9]), 10, rng)
    assert gained > 23
    if placed:
        np.testing.assert_array_equal(estimate.position, points[4])
    assert identified(model, SCENE.responses(points[4:9] + 0.0005), 10, rng)[0] > 5


def test_scattered_positions_in_a_cube(rng):
    points = np.array([1, 2.8, 1.2]) + 0.2 * rng.random((310, 3))
    model = sysid.fit(sysid.TrainingSet(SCENE.responses(points[10:]), 16_000, points[10:]))
    assert identified(model, SCENE.responses(points[:10]), 0, rng)[0] > 12


@pytest.mark.parametrize("warmer", [-5, 1, 5])
@pytest.mark.parametrize(("snr", "gain"), [(0, 15), (20, 8), (40, 3)])
def test_warmer_air_is_followed_and_reported(arc_model, rng, warmer, snr, gain):
    gained, estimates = identified(arc_model, on_the_arc(rng, 4, warmer=warmer), snr, rng)
    assert gained > gain
    assert [one.temperature_change for one in estimates] == pytest.approx([warmer] * 4, abs=0.2)
    assert ("warmer" if warmer > 0 else "colder") in str(estimates[0])


@pytest.mark.parametrize("t60", [0.15, 0.25])
def test_another_t60_is_followed_and_reported(arc_model, rng, t60):
    def eyring(t60):
        """dB a second: c S / 4V reflections, each of which keeps 1 − α of the energy."""
        return 343 * 88 / (4 * 56) * 10 * np.log10(1 - 0.1611 * 56 / (88 * t60))

    gained, estimates = identified(arc_model, on_the_arc(rng, 6, t60=t60), 10, rng)
    assert gained > 7
    for one in estimates:
        assert one.decay_change == pytest.approx(eyring(t60) - eyring(0.2), rel=0.25)
        assert one.temperature_change is None


def test_a_step_and_a_draught_pass_for_neither_an_offset_nor_a_heatwave(arc_model, rng):
    for _ in range(16):
        step, warmer = rng.uniform(0.015, 0.05) * rng.choice([-1, 1]), rng.uniform(0, 3)
        truths = on_the_arc(rng, 1, 1.5 + step, -np.sign(step) * warmer, rng.uniform(0.11, 0.16))
        gained, (estimate,) = identified(arc_model, truths, 10, rng)
        assert gained > -0.5
        assert (estimate.offset, estimate.temperature_change) == (0, None)
        assert estimate.position_uncertainty > abs(step) / 3


def test_a_source_that_came_nearer_in_a_drier_room(arc_model, rng):
    for truth in on_the_arc(rng, 8, distance=1.2, warmer=2, t60=0.11):
        assert identified(arc_model, [truth], 0, rng)[0] > 2


@pytest.mark.parametrize("tones", [[100], [1000], [440, 1200], [200, 300, 400, 500]])
def test_a_few_tones_name_no_position(arc_model, rng, tones):
    (h,), x = (
        on_the_arc(rng, 1),
        np.sin(2 * np.pi * np.outer(tones, np.arange(8000)) / 16_000).sum(0),
    )
    estimate = sysid.identify(arc_model, x[2000:], dense.heard(x, h, 30, rng)[2000:8000])
    assert estimate.position is None
    assert estimate.response @ estimate.response < 4 * h @ h


def test_the_floor_at_high_snr(arc_model, rng):
    assert identified(arc_model, on_the_arc(rng, 30), 40, rng)[0] > 20


@pytest.fixture(scope="module")
def freja(data):
    """A model of seven in eight positions, and the other responses."""
    responses = sysid.read_training(data / "kth_freja", taps=1024).responses
    kept = np.arange(100) % 8 != 4
    training = sysid.TrainingSet(responses[kept], 11_250, line(100, 0.03)[kept])
    return sysid.fit(training), responses[~kept]


@pytest.mark.parametrize(("snr", "gain"), [(-10, 18.5), (0, 10), (10, 4.2), (30, 0)])
def test_a_measured_room(freja, rng, snr, gain):
    gained, estimates = identified(*freja, snr, rng)
    assert gained > gain
    assert not any(one.temperature_change or one.decay_change for one in estimates)


def test_a_measured_room_in_warmer_air(freja, rng):
    model, truths = freja
    warm = at_times(truths[:4], np.arange(1024) * np.sqrt(1 + 2 / 293.15))
    gained, estimates = identified(model, warm, 0, rng)
    assert gained > 9
    assert [one.temperature_change for one in estimates] == pytest.approx([2] * 4, abs=0.3)


def test_a_used_model_is_freed_without_the_garbage_collector(rng):
    """A server collects rarely, and drops models from its cache all the time."""
    places = np.linspace((1, 3, 1.5), (1.1, 3, 1.5), 30)
    h = sysid.simulate(sysid.Room((4, 4, 3.5), t60=0.2), (2.1, 1.9, 1.6), places, taps=256)
    model, x = sysid.fit(sysid.TrainingSet(h, 16_000, places)), rng.normal(size=2000)
    training = weakref.ref(model.training)
    gc.disable()
    try:
        estimate = sysid.identify(model, x, np.convolve(x, h[7]) + rng.normal(size=2255) / 100)
        del model
        assert estimate.position is not None
        assert training() is None
    finally:
        gc.enable()
