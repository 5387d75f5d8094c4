from dataclasses import replace

import dense
import numpy as np
import pytest
from scipy import signal

import sysid_core as sysid
from sysid_core.acoustics.layouts import ARC, Grid, to_angles
from sysid_core.acoustics.signals import source_signal
from sysid_core.experiments import conference, koren, tradeoff
from sysid_core.experiments.settings import Experiment, Scene
from sysid_core.experiments.training import trained
from sysid_core.inference.posterior import Inference, Prior
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.tiles import Tiles
from sysid_core.parallel import last

ROWS, SCENE = 6023, Scene()
PATCH = Grid("patch", (9.0, 9.0), (9, 9))


def trials(model, truth, snr, count, rng, methods=("auto",)):
    """For each method, its MSE and its estimates on the same random recordings."""
    errors, estimates = {name: [] for name in methods}, {name: [] for name in methods}
    for _ in range(count):
        h, x = truth(), rng.normal(size=5000)
        y = dense.heard(x, h, snr, rng)[:ROWS]
        for name in methods:
            estimates[name].append(sysid.identify(model, x, y, method=name))
            errors[name].append(dense.leakage(x, h, estimates[name][-1].response))
    return {name: dense.db(values) for name, values in errors.items()}, estimates


def on_grid(grid, rng, scene=SCENE):
    return lambda: scene.responses(scene.points(rng.random(2) * grid.span))[0]


@pytest.mark.parametrize("taps", [5, 64, 100])
def test_tiles_keep_energy_and_invert(rng, taps):
    tiles, vectors = Tiles(2, taps), rng.normal(size=(3, 2 * taps))
    cells = tiles.forward(vectors)
    np.testing.assert_allclose(np.sum(cells**2), np.sum(vectors**2))
    np.testing.assert_allclose(tiles.inverse(cells), vectors, atol=1e-12)


def test_posterior_matches_the_dense_formula(rng):
    x, y = signal.lfilter([1], [1, -0.8], rng.normal(size=(1, 400))), rng.normal(size=463)
    inference = Inference(NormalEquations(Excitation(x, 64), y))
    Phi = inference.tiles.forward(np.eye(64)).T
    mean, factor, kappa = rng.normal(size=64), rng.normal(size=(3, 64)), rng.random(len(Phi)) / 100
    posterior = inference.exact(Prior(Phi @ mean, factor @ Phi.T, kappa), probes=200)
    A, Sigma = dense.matrix(x, 64), factor.T @ factor + Phi.T * kappa @ Phi
    gain = Sigma @ A.T @ np.linalg.inv(A @ Sigma @ A.T + inference.noise * np.eye(463))
    gap = A @ (inference.tiles.inverse(posterior.cells) - mean - gain @ (y - A @ mean))
    assert gap @ gap < 0.1 * inference.noise
    assert posterior.dimension == pytest.approx(np.trace(A @ gain), rel=0.03)


@pytest.mark.parametrize(("grid", "count"), [(ARC, 300), (PATCH, 120)])
@pytest.mark.parametrize("snr", [-10, 20])
def test_near_the_bound_and_knows_its_error(rng, grid, count, snr):
    mse, found = trials(trained(SCENE, grid), on_grid(grid, rng), snr, count, rng)
    assert mse["auto"] < dense.db(grid.free.sum() / ROWS) - snr + 2
    assert dense.db([one.predicted_error for one in found["auto"]]) == pytest.approx(
        mse["auto"], abs=1.2
    )
    assert not any(one.offset for one in found["auto"])


def test_reports_position_noise_and_trust(arc_model, rng):
    x, h = rng.normal(size=5000), dense.on_arc(33.3)
    estimate = sysid.identify(arc_model, x, dense.heard(x, h, 10, rng))
    np.testing.assert_allclose(to_angles(estimate.position, SCENE.mic), [33.3, 0], atol=0.03)
    assert estimate.noise_variance == pytest.approx(np.mean(np.convolve(x, h) ** 2) / 10, rel=0.08)
    assert (estimate.trust, round(estimate.dimension, 1), estimate.notes) == (1, 1, ())
    assert (estimate.temperature_change, estimate.decay_change) == (None, None)


@pytest.mark.parametrize("extent", [(0.3, 0, 0), (0.1, 0.1, 0), (0.04, 0.04, 0.04)])
def test_positions_on_a_line_a_surface_and_in_a_volume(rng, extent):
    def draw(count):
        return (1, 3, 1.2) + rng.random((count, 3)) * extent

    points = draw(800)
    model = sysid.fit(sysid.TrainingSet(SCENE.responses(points), 16_000, points))
    mse, _ = trials(model, lambda: SCENE.responses(draw(1))[0], 0, 25, rng)
    assert mse["auto"] < dense.db(np.count_nonzero(extent) / ROWS) + 4


@pytest.mark.parametrize("labels", [True, False])
def test_without_positions_it_beats_local_pca(arc_model, rng, labels):
    known = arc_model.training
    model = sysid.fit(
        sysid.TrainingSet(known.responses, 16_000, clusters=known.clusters if labels else None)
    )
    mse, found = trials(model, on_grid(ARC, rng), 10, 40, rng)
    assert mse["auto"] < dense.db(25 / ROWS) - 10 - 4
    assert found["auto"][0].position is None


CHANGES = {
    "1 cm off": replace(SCENE, distance=1.51),
    "6 cm off": replace(SCENE, distance=1.56),
    "50 cm off": replace(SCENE, distance=1.0),
    "warmer": replace(SCENE, room=replace(SCENE.room, c=346)),
    "T60 up": replace(SCENE, room=replace(SCENE.room, t60=0.3)),
    "T60 down": replace(SCENE, room=replace(SCENE.room, t60=0.103)),
    "other simulator": replace(SCENE, simulator="pyroomacoustics"),
    "wrong room": replace(SCENE, room=sysid.Room((7, 5, 3), 0.6), distance=0.6),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("snr", [-10, 20, 70])
def test_never_worse_than_least_squares_in_a_changed_room(arc_model, rng, change, snr):
    mse, found = trials(
        arc_model, on_grid(ARC, rng, CHANGES[change]), snr, 4, rng, ("auto", "global-pca")
    )
    assert mse["auto"] < dense.db(1024 / ROWS) - snr + 0.5
    if snr == 70:
        for estimate in found["auto"] + found["global-pca"]:
            assert estimate.trust < 0.5
            assert "explains this recording poorly" in estimate.notes[0]


@pytest.mark.parametrize("gain", [10, -1, -1e-6])
def test_gain_and_polarity_cost_one_parameter(arc_model, rng, gain):
    mse, _ = trials(arc_model, lambda: gain * on_grid(ARC, rng)(), 10, 20, rng)
    assert mse["auto"] < dense.db(2 / ROWS) - 10 + 3


def test_stereo_beats_the_best_single_dimension(rng):
    near = conference.NearEnd(size=400)
    study = tradeoff.Study(near, 0.9983, trials=8)
    best = last(tradeoff.tradeoffs(study, 20)).rules()["hindsight"][1]
    x, truths = conference.far_end(near, 0.9983, study.samples), near.left_out(8)
    model = sysid.fit(sysid.TrainingSet(near.training_set().responses, near.fs), centred=False)
    found = [
        sysid.identify(model, x, dense.heard(x, h, 20, rng)[: study.samples]).response
        for h in truths
    ]
    assert dense.db(np.sum((found - truths) ** 2) / np.sum(truths**2)) < best - 2


LOW_PASS = signal.butter(12, 3400, fs=16_000, output="sos")
HARD = {
    "speech": lambda rng: source_signal("speech", 16_000, 16_000, rng),
    "low-passed": lambda rng: signal.sosfilt(LOW_PASS, rng.normal(size=5000)),
    "coloured noise": lambda rng: rng.normal(size=5000),
    "short": lambda rng: rng.normal(size=500),
}


@pytest.mark.parametrize("case", HARD)
@pytest.mark.parametrize("distance", [1.5, 1.55])
def test_hard_recordings_match_the_best_other_method_on_a_fresh_signal(
    arc_model, rng, case, distance
):
    methods = ["auto", "global-pca", "kernel", "nlms"] + ["ls"] * (case != "short")
    errors = []
    for azimuth in (12.3, 41.7, 77.1):
        h, x, fresh = (
            dense.on_arc(azimuth, replace(SCENE, distance=distance)),
            HARD[case](rng),
            HARD[case](rng),
        )
        clean = signal.fftconvolve(x, h)[: 500 if case == "short" else None]
        noise = signal.lfilter(
            [1], [1, -0.95 * (case == "coloured noise")], rng.normal(size=len(clean))
        )
        y = clean + 0.1 * clean.std() * noise / noise.std()
        errors.append(
            [
                dense.leakage(fresh, h, sysid.identify(arc_model, x, y, method=m).response)
                for m in methods
            ]
        )
    auto, *others = 10 * np.log10(np.mean(errors, axis=0))
    assert auto < min(others) + 1


def test_kernel_is_as_good_as_a_dense_dc_prior_tuned_on_a_grid(rng):
    taps, errors = np.arange(128), []

    def dc(scale, decay, correlation):
        return (
            scale
            * decay ** ((taps + taps[:, None]) / 2)
            * correlation ** np.abs(taps - taps[:, None])
        )

    grid = [dc(c, d, r) for c in (0.3, 1, 3) for d in (0.92, 0.95, 0.97) for r in (0.4, 0.7, 0.9)]
    for _ in range(8):
        h, x = np.linalg.cholesky(dc(1, 0.95, 0.7)) @ rng.normal(size=128), rng.normal(size=300)
        A = dense.matrix(x, 128)
        y = A @ h + 4 * rng.normal(size=len(A))
        outputs = [A @ K @ A.T + 16 * np.eye(len(A)) for K in grid]
        best = np.argmin([y @ np.linalg.solve(C, y) + np.linalg.slogdet(C)[1] for C in outputs])
        exact = grid[best] @ A.T @ np.linalg.solve(outputs[best], y)
        ours = sysid.identify(None, x, y, method="kernel", taps=128).response
        errors.append([np.sum((ours - h) ** 2), np.sum((exact - h) ** 2)])
    assert np.diff(10 * np.log10(np.mean(errors, axis=0)))[0] > -1


def test_nlms_is_pyroomacoustics_filter_on_a_steady_signal(rng):
    from pyroomacoustics.adaptive import NLMS

    x, h, peer = rng.normal(size=3000), rng.normal(size=64), NLMS(64, mu=0.5)
    y = dense.heard(x, h, 20, rng)[:3000]
    for pair in zip(x, y, strict=True):
        peer.update(*pair)
    ours = sysid.identify(None, x, y, method="nlms", taps=64, edges="full").response
    assert np.linalg.norm(ours - peer.w) < 0.05 * np.linalg.norm(peer.w - h)


def test_experiments_run_the_same_auto_as_identify(arc_model):
    experiment = Experiment(methods=("auto",), trials=1)
    recording = koren.random_target(experiment, 0).recording()
    estimate = sysid.identify(arc_model, recording.source.x[0], recording.equations(10).y)
    assert koren.run(experiment).curves["auto"].mse[0, 3] == pytest.approx(
        recording.mse(estimate.response), rel=1e-3
    )
