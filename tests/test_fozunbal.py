import json

import dense
import numpy as np
import pytest
from click.testing import CliRunner

import sysid_core as sysid
from sysid_core.acoustics.signals import distortion, half_wave
from sysid_core.cli import main
from sysid_core.experiments import conference, echo, tradeoff
from sysid_core.experiments.block_canceller import cancel_in_blocks
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.solvers import inverse_trace
from sysid_core.models.dimension import Bound
from sysid_core.parallel import last

D, NOISE = 40, 0.3
SMALL = conference.NearEnd(size=400, taps=120)


@pytest.fixture
def problem(rng):
    x = rng.normal(size=(1, 60)) + 0.5 * rng.normal(size=(2, 60))
    A, source = dense.matrix(x, D // 2), Excitation(x, D // 2)
    eigenvalues = 3 * 0.8 ** np.arange(D)
    return A.T @ A, eigenvalues, Bound(eigenvalues, source.trace, inverse_trace(source), NOISE)


def test_equations_9_and_13_to_15_and_19_to_the_letter(problem):
    R, eigenvalues, bound = problem
    inverse = np.trace(np.linalg.inv(R))
    chi, gamma = np.trace(R) * inverse, np.trace(R) / (D * NOISE)
    assert (bound.chi, bound.gamma) == pytest.approx((chi, gamma))
    for d in (0, 1, 17, D):
        rho, Q = d / D, eigenvalues[:d].sum() / eigenvalues.sum()
        app, est = (
            2 * (1 - Q) * eigenvalues.sum() * (1 + inverse * rho),
            2 * chi / (gamma * D) * rho,
        )
        actual = bound.share[d], bound.approximation[d], bound.estimation[d], bound.total[d]
        assert actual == pytest.approx((Q, app, est, app + est), abs=1e-12)
    assert bound.threshold == pytest.approx(chi / (gamma * D**2))
    assert bound.dimension_eq19 == np.sum(eigenvalues >= chi / (gamma * D**2))


def test_equation_17_changes_sign_at_the_chosen_dimension(problem):
    R, eigenvalues, bound = problem
    inverse, total = np.trace(np.linalg.inv(R)), eigenvalues.sum()

    def left_minus_right(d):
        slope, Q = D * eigenvalues[d - 1] / total, eigenvalues[:d].sum() / total
        right = 1 - Q + bound.chi / (bound.gamma * D * total * inverse)
        return slope - right / (d / D + 1 / inverse)

    assert (
        left_minus_right(bound.dimension_eq17 - 1) > 0 > left_minus_right(bound.dimension_eq17 + 1)
    )


def test_estimation_term_is_twice_the_monte_carlo_error_for_white_input(rng):
    x = rng.normal(size=4000)
    model = sysid.fit(sysid.TrainingSet(rng.normal(size=(200, D)), 8000), centred=False)
    source = Excitation(x[None], D)
    bound = Bound(model.spectrum.eigenvalues, source.trace, inverse_trace(source), NOISE)
    noises = np.sqrt(NOISE) * rng.normal(size=(300, source.n_rows))
    for d in (10, D):
        errors = [
            sysid.identify(model, x, y, method="global-pca", dimension=d, offset=0).response
            for y in noises
        ]
        assert np.mean(np.sum(np.square(errors), axis=1)) == pytest.approx(
            bound.estimation[d] / 2, rel=0.08
        )


def test_measured_terms_equal_their_dense_versions():
    study = tradeoff.Study(SMALL, 0.9, samples=900, trials=60)
    found, d = last(tradeoff.tradeoffs(study, 10)), 25
    A = dense.matrix(conference.far_end(SMALL, 0.9, 900), SMALL.taps)[:900]
    U = dense.principal(SMALL.training_set().responses.reshape(400, -1), centred=False)[2][:, :d]
    truths = SMALL.left_out(60).reshape(60, -1)
    errors = [np.sum((dense.constrained(A, A @ h, 0 * h, U) - h) ** 2) for h in truths]
    variance = np.mean((A @ truths.T) ** 2) / 10
    assert found.approximation[d] == pytest.approx(np.mean(errors), rel=1e-5)
    assert found.estimation[d] == pytest.approx(
        variance * np.trace(np.linalg.inv(U.T @ A.T @ A @ U)), rel=0.25
    )


@pytest.mark.parametrize("correlation", [0.64, 0.9983])
@pytest.mark.parametrize("snr", [0, 30])
def test_default_rule_is_within_half_a_decibel_of_hindsight(correlation, snr):
    rules = last(tradeoff.tradeoffs(tradeoff.Study(correlation=correlation), snr)).rules()
    assert rules["global-pca"][1] < rules["hindsight"][1] + 0.5
    if correlation > 0.9:
        assert rules["eq19"][1] > rules["hindsight"][1] + 2


@pytest.mark.parametrize("loudspeakers", [1, 3, 8])
def test_identical_channels_are_an_ordinary_input(rng, loudspeakers):
    near = conference.NearEnd(loudspeakers=loudspeakers, size=500, taps=120)
    model, truth = conference.trained(near), near.left_out(1)[0]
    x = np.tile(rng.normal(size=3000), (loudspeakers, 1))
    y = dense.heard(x, truth, 40, rng)
    plain = sysid.identify(None, x, y, method="ls", taps=120, offset=0).response
    learned = sysid.identify(
        model, x, y, method="global-pca", dimension=min(200, truth.size)
    ).response
    assert dense.db(np.sum((plain - truth.mean(axis=0)) ** 2) / np.sum(truth**2)) < -40
    assert dense.leakage(x[0], truth.sum(axis=0), learned.sum(axis=0)) < 1e-3
    assert np.isfinite(sysid.identify(model, x, y, method="global-pca").response).all()
    if loudspeakers > 1:
        assert sysid.identify(model, x, y, method="global-pca", dimension="eq19").dimension == 0


def test_rectifier_distortion_of_gaussian_noise(rng):
    x, alpha = rng.normal(size=(2, 400_000)), 0.5
    expected = (alpha / 2) ** 2 * (1 - 2 / np.pi) / (1 + alpha / 2) ** 2  # var |x| = 1 − 2/π
    assert distortion(x, half_wave(x, alpha)) == pytest.approx(expected, rel=0.02)
    np.testing.assert_allclose(
        half_wave(np.array([[1.0, -1], [1, -1]]), 0.5), [[1.5, -1], [1, -1.5]]
    )


def test_block_canceller_reaches_the_batch_solution_and_is_causal(rng):
    x, h = rng.normal(size=(2, 6000)), rng.normal(size=(2, 32))
    y = dense.heard(x, h, 20, rng)[:6000]
    blocks = list(cancel_in_blocks(None, x, y, taps=32, block=500))
    A = dense.matrix(x, 32)[:6000]
    np.testing.assert_allclose(blocks[-1][1].ravel(), np.linalg.lstsq(A, y)[0], atol=1e-6)
    np.testing.assert_allclose(blocks[3][0], (y - A @ blocks[2][1].ravel())[1500:2000], atol=1e-9)


@pytest.mark.parametrize("level", [1e-5, 0])
def test_block_canceller_holds_its_estimate_while_the_far_end_is_silent(rng, level):
    x, h = (
        rng.normal(size=20_000) * np.r_[np.ones(2000), np.full(18_000, level)],
        rng.normal(size=32),
    )
    y = np.convolve(x, h)[:20_000] + 0.05 * rng.normal(size=20_000)
    response = last(cancel_in_blocks(None, x, y, taps=32, block=500, memory=2000))[1]
    assert dense.db(np.sum((response - h) ** 2) / np.sum(h**2)) < -30


def test_when_the_talker_moves_least_squares_loses_the_echo_and_training_keeps_it():
    found = last(echo.echoes(echo.Call(correlation=0.9999, signal="noise", seconds=3)))
    before, after = (found.cancellers["ls"].reduction_db[block] for block in (11, 13))
    assert after < before - 8
    assert found.cancellers["rectifier"].reduction_db[13] > after + 5
    assert found.cancellers["global-pca"].reduction_db[13] > after + 10


def test_eigenvalues_command_needs_the_high_pass_off_for_the_papers_figure():
    result = json.loads(CliRunner().invoke(main, ["experiment", "eigenvalues", "--json"]).stdout)
    assert result["q_at_10_percent"]["high-pass off"] == pytest.approx(0.84, abs=0.04)
    assert result["q_at_10_percent"]["high-pass on"] < 0.6


def test_dimension_command_moves_the_optimum_left_as_chi_grows():
    result = json.loads(CliRunner().invoke(main, ["experiment", "dimension", "--json"]).stdout)
    chis, chosen = zip(
        *((c["chi_over_d_squared"], c["rules"]["eq19"]["d"]) for c in result["cases"]), strict=True
    )
    assert chis == pytest.approx((2, 20, 200), rel=0.25)
    assert chosen[0] > chosen[1] > chosen[2]
