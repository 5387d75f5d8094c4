import json
import os
import pickle
import subprocess
from dataclasses import replace

import dense
import numpy as np
import pytest
from click.testing import CliRunner
from driver import program

import sysid_core as sysid
from sysid_core.acoustics.layouts import ARC, Grid
from sysid_core.acoustics.room import Room
from sysid_core.cli import main
from sysid_core.experiments import koren
from sysid_core.experiments.affinity_maps import affinity_maps
from sysid_core.experiments.example import example
from sysid_core.experiments.settings import HINDSIGHT, PAPER_METHODS, Experiment, Scene
from sysid_core.experiments.simulated_recording import neighbour_errors
from sysid_core.experiments.training import trained, training_set

SNRS, ROWS = np.arange(-20, 41, 10), 5000 + 1024 - 1


@pytest.fixture(scope="module")
def curves():
    return koren.run(Experiment(methods=(*PAPER_METHODS, HINDSIGHT))).curves


def test_least_squares_and_local_pca_meet_their_theory(curves):
    np.testing.assert_allclose(curves["ls"].level()[0], 10 * np.log10(1024 / ROWS) - SNRS, atol=0.2)
    np.testing.assert_allclose(
        curves["local-pca"].level()[0][2:], 10 * np.log10(25 / ROWS) - SNRS[2:], atol=1
    )


def test_global_pca_chooses_as_well_as_hindsight(curves):
    assert np.all(curves["global-pca"].level()[0] < curves[HINDSIGHT].level()[0] + 0.5)
    assert curves["global-pca"].level()[0][3] < curves["ls"].level()[0][3] - 8


def test_the_printed_rule_often_picks_a_wrong_cluster_at_any_snr(curves):
    assert np.all(curves["local-pca-printed"].wrong_cluster > 0.15)
    assert np.all(curves["local-pca"].wrong_cluster[3:] <= 0.02)


def test_hindsight_curve_is_the_error_of_global_pca_at_that_dimension(arc_model, curves):
    recording = koren.random_target(Experiment(), 0).recording()
    x, d = recording.source.x[0], int(curves[HINDSIGHT].dimension[3])
    estimate = sysid.identify(
        arc_model, x, recording.equations(10).y, method="global-pca", dimension=d
    )
    assert curves[HINDSIGHT].mse[0, 3] == pytest.approx(
        dense.leakage(x, recording.truth, estimate.response)
    )


def test_stored_neighbour_errors_have_the_variance_of_least_squares(rng):
    traces = [
        np.trace(np.linalg.inv((A := dense.matrix(rng.normal(size=300), 64)).T @ A))
        for _ in range(50)
    ]
    assert np.sum(neighbour_errors(0, 0, 300, 64) ** 2) == pytest.approx(np.sum(traces), rel=0.1)


def test_two_angles_are_found_on_a_patch_of_the_sphere():
    patch = Grid("patch", (9.0, 9.0), (9, 9))
    results = koren.run(Experiment(grid=patch, methods=("local-pca",), trials=20, snrs=(10,)))
    assert results.curves["local-pca"].level()[0] == pytest.approx(dense.db(25 / ROWS) - 10, abs=1)
    assert results.bound_db == pytest.approx(dense.db(2 / ROWS) - 10)


def test_an_anechoic_room_whose_clusters_have_no_directions_gives_results():
    scene = replace(Scene(), room=sysid.Room((4, 4, 3.5), absorption=1))
    results = koren.run(Experiment(scene, ARC, trials=2))
    assert all(np.isfinite(curve.mse).all() for curve in results.curves.values())


def test_command_gives_the_same_numbers_on_any_number_of_threads():
    command = [program("sysid"), "experiment", "azimuth", "--seed", "3", "--trials", "6", "--json"]
    one, three = (
        subprocess.check_output(
            command, env=os.environ | {"NUMBA_NUM_THREADS": n, "OPENBLAS_NUM_THREADS": n}
        )
        for n in "13"
    )
    assert one == three
    assert (
        json.loads(one)["methods"]
        == koren.run(Experiment(Scene(seed=3), trials=6)).to_dict()["methods"]
    )


def test_command_prints_a_table_and_names_a_bad_method():
    table = CliRunner().invoke(main, ["experiment", "azimuth", "--methods", "ls", "--trials", "2"])
    assert "-17.7" in next(line for line in table.stdout.splitlines() if "theory" in line)
    refused = CliRunner().invoke(main, ["experiment", "azimuth", "--methods", "lms"])
    assert refused.exit_code == 1
    assert "'lms' is unknown" in refused.stderr


def test_a_chosen_source_owes_nothing_to_those_chosen_before_it():
    methods = ("ls", "global-pca", "local-pca", "auto")
    for scene, samples, azimuth, snr in [
        (Scene(taps=256), 1000, 20, 10),
        (Scene(taps=256), 1000, 20, 30),
        (Scene(taps=256), 1000, 61, 30),
        (Scene(taps=256), 1500, 61, 30),
        (Scene(taps=256, seed=1), 1000, 61, 30),
        (Scene(Room((5, 4, 3), 0.3), taps=256), 1000, 61, 30),
    ]:
        target = koren.Target(scene, ARC, (azimuth, 0), samples, trial=0)
        found = example(target, methods, 10, snr)
        for name in methods:
            alone = koren.estimates(target, target.recording(), name, 10, (snr,))[0]
            np.testing.assert_allclose(found.estimates[name].response, alone.response, atol=1e-12)


@pytest.mark.parametrize(("spread", "k"), [(0.05, 5), (0.2, 2), (2, 25)])
def test_the_live_map_is_equation_5_of_fully_simulated_clusters(spread, k):
    scene, grid = Scene(spread=spread, taps=512), Grid("patch", (10.0, 5.0), (5, 5))
    target = koren.Target(scene, grid, (4.4, 2.2), 5000, 0)

    def unit_covariance(responses, rank):
        _, singular, vectors = np.linalg.svd(responses - responses.mean(0), full_matrices=False)
        covariance = vectors[:rank].T * singular[:rank] ** 2 @ vectors[:rank]
        return covariance / np.linalg.norm(covariance)

    wanted = unit_covariance(target.crude_responses(20), k)
    clusters = training_set(scene, grid).responses.reshape(25, 51, -1)
    expected = [np.sum((unit_covariance(one, min(k, 5)) - wanted) ** 2) for one in clusters]
    first, again = (list(affinity_maps(target, k, 20)) for _ in range(2))
    assert (len(first), len(again)) == (25, 1)
    for maps in (first, again):
        np.testing.assert_allclose(maps[-1].scaled, expected, atol=0.003)


def test_a_sphere_learned_from_sketches_has_the_spectrum_of_all_its_responses(monkeypatch):
    scene, grid = Scene(taps=250, seed=5), Grid("patch", (10.0, 10.0), (10, 10))
    monkeypatch.setattr("sysid_core.experiments.training._MOST_HELD", 0)
    model = pickle.loads(pickle.dumps(trained(scene, grid)))
    responses = scene.responses(model.training.positions)
    rows, found = responses - responses.mean(axis=0), model.spectrum
    values = np.linalg.svd(rows, compute_uv=False) ** 2 / len(rows)
    strong = np.count_nonzero(values > 1e-6 * values[0])
    np.testing.assert_allclose(found.eigenvalues[:strong], values[:strong], rtol=0.05)
    assert np.sum((rows - rows @ found.basis.T @ found.basis) ** 2) < 1e-10 * np.sum(rows**2)


def test_a_scenes_model_weighs_little_more_than_its_responses_however_many_places_it_has_seen():
    """Or thirty rooms would push each other's whole models out of the shared cache."""
    experiment = Experiment(Scene(seed=11), methods=("auto", "local-pca"), trials=8, snrs=(10,))
    koren.run(experiment)
    assert trained(experiment.scene, ARC).nbytes < 1.2 * 45 * 51 * 1024 * 8
