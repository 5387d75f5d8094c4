import dense
import numpy as np
import pytest
from scipy import linalg, signal

import sysid_core as sysid
from sysid_core.linalg import solvers
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.lapack import cholesky, lower_inverse
from sysid_core.linalg.toeplitz import levinson


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("rows", [(0, 102), (12, 90), (0, 90), (5, 97), (0, 7)])
def test_operator_matches_the_dense_matrix(rng, channels, rows):
    x = rng.normal(size=(channels, 90))
    A, source = dense.matrix(x, 13)[slice(*rows)], Excitation(x, 13, *rows)
    vectors, y = rng.normal(size=(4, source.size)), rng.normal(size=len(A))
    for actual, expected in [
        (source.convolve(vectors[0]), A @ vectors[0]),
        (source.correlate(y), A.T @ y),
        (source.apply(vectors), vectors @ A.T @ A),
        (source.gram(vectors), vectors @ A.T @ A @ vectors.T),
        (source.dense(), A.T @ A),
        (source.diagonal.ravel(), np.diag(A.T @ A)),
    ]:
        np.testing.assert_allclose(actual, expected, atol=1e-8)


def test_a_long_source_in_blocks_matches_direct_convolution(rng):
    x, h, y = rng.normal(size=(2, 49_100)), rng.normal(size=(2, 40)), rng.normal(size=49_139)
    source, clean = Excitation(x, 40), signal.fftconvolve(x, h, axes=1).sum(axis=0)
    np.testing.assert_allclose(source.convolve(h), clean, atol=1e-9)
    for actual, heard in ((source.correlate(y), y), (source.apply(h.ravel()), clean)):
        expected = [np.correlate(heard, channel) for channel in x]
        np.testing.assert_allclose(actual, np.ravel(expected), atol=1e-7)


@pytest.mark.parametrize("size", [1, 2, 64, 65, 200])
@pytest.mark.parametrize(("precision", "error"), [(np.float64, 1e-12), (np.float32, 1e-5)])
def test_levinson_matches_scipy(rng, size, precision, error):
    x, right = signal.lfilter([1], [1, -0.9], rng.normal(size=500)), rng.normal(size=size)
    lags = np.correlate(x, x, "full")[499:][:size]
    found = levinson(lags.astype(precision), right.astype(precision))[0]
    np.testing.assert_allclose(found, linalg.solve_toeplitz(lags, right), atol=error)


def sources(rng):
    white = rng.normal(size=(2, 600))
    return {
        "white": white[0],
        "coloured": signal.lfilter([1], [1, -0.95], white[0]),
        "tone": np.sin(0.3 * np.arange(600)),
        "stereo": white,
        "identical": white[[0, 0]],
        "delayed copy": np.array([white[0], np.roll(white[0], 3)]),
    }


@pytest.mark.parametrize("edges", ["full", "running"])
@pytest.mark.parametrize("kind", sources(np.random.default_rng(0)))
def test_least_squares_is_the_minimum_norm_solution(rng, kind, edges):
    x = sources(rng)[kind]
    y = rng.normal(size=623 if edges == "full" else 600)
    rows = slice(None) if edges == "full" else slice(23, 600)
    expected = np.linalg.lstsq(dense.matrix(x, 24)[rows], y[rows], rcond=1e-8)[0]
    actual = sysid.identify(None, x, y, method="ls", taps=24, offset=0).response
    assert actual.shape == (*x.shape[:-1], 24)
    np.testing.assert_allclose(actual.ravel(), expected, atol=1e-7)


def test_iterative_solver_of_large_problems_is_exact(rng, monkeypatch):
    monkeypatch.setattr(solvers, "MOST_DENSE", 10)
    x = signal.lfilter([1], [1, -0.95], rng.normal(size=(2, 600)))
    A, y = dense.matrix(x, 24)[23:600], rng.normal(size=577)
    actual, _ = solvers.solve(Excitation(x, 24, 23, 600), A.T @ y)
    np.testing.assert_allclose(actual, np.linalg.lstsq(A, y)[0], atol=1e-9)


def test_a_cut_from_a_running_signal_has_no_edge_bias(rng):
    x, h = rng.normal(size=9000), rng.normal(size=256)
    y = np.convolve(x, h)
    estimate = sysid.identify(None, x[3000:5000], y[3000:5600], method="ls", taps=256)
    np.testing.assert_allclose(estimate.response, h, atol=1e-9)


def test_int16_samples_do_not_overflow(rng):
    x = rng.integers(-30_000, 30_000, 2000).astype(np.int16)
    estimate = sysid.identify(None, x, np.roll(x, 2), method="ls", taps=4)
    np.testing.assert_allclose(estimate.response, [0, 0, 1, 0], atol=1e-10)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.zeros(99), np.ones(99), "source x is silent"),
        (np.ones(99), np.r_[np.ones(98), np.nan], r"y holds NaN .* \[98\]"),
        (np.ones((99, 2)), np.ones(99), "time last"),
        (np.arange(20.0), np.arange(20.0), "20 usable samples for 32"),
    ],
)
def test_bad_signals_are_refused_by_name(x, y, message):
    with pytest.raises(ValueError, match=message):
        sysid.identify(None, x, y, method="ls", taps=32)


@pytest.mark.parametrize("size", [0, 1, 70])
def test_factor_and_inverse_match_numpy_and_spare_their_input(rng, size):
    root = rng.standard_normal((size, 2 * size))
    matrix = np.asfortranarray(root @ root.T)
    factor = cholesky(matrix)
    np.testing.assert_allclose(lower_inverse(factor) @ factor, np.eye(size), atol=1e-12)
    np.testing.assert_allclose(factor, np.linalg.cholesky(matrix), atol=1e-12)


def test_an_indefinite_matrix_has_no_factor():
    with pytest.raises(np.linalg.LinAlgError, match="row 2"):
        cholesky(np.array([[1.0, 2.0], [2.0, 1.0]]))
