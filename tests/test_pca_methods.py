import dense
import numpy as np
import pytest

import sysid_core as sysid
from sysid_core.estimators.local_pca import affinity_of
from sysid_core.inference.subspace import SubspaceFit
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.excitation import Excitation
from sysid_core.models import eigenspectrum
from sysid_core.models.affinity import NoisyTarget
from sysid_core.models.pca import local_pca
from sysid_core.models.training import LazyResponses

TAPS = 16


@pytest.fixture
def clusters(rng):
    """Six clusters of 30 responses, each with a covariance of its own size and shape."""
    shapes = rng.normal(size=(6, TAPS, TAPS)) * np.linspace(0.05, 0.2, 6)[:, None, None]
    return rng.normal(size=(6, 1, TAPS)) + rng.normal(size=(6, 30, TAPS)) @ shapes


@pytest.fixture
def model(clusters):
    labels = np.repeat(list("abcdef"), 30)
    return sysid.fit(sysid.TrainingSet(clusters.reshape(-1, TAPS), 8000, clusters=labels), k=12)


def covariance(responses, k):
    _, values, vectors = dense.principal(responses)
    return vectors[:, :k] * values[:k] @ vectors[:, :k].T


@pytest.mark.parametrize("k", [1, 4, 12])
def test_affinity_is_equation_5(clusters, model, rng, k):
    target = clusters[2, :20] + 0.1 * rng.normal(size=(20, TAPS))
    own, others = covariance(target, k), [covariance(cluster, k) for cluster in clusters]
    printed = [np.sum((other - own) ** 2) for other in others]
    scaled = [np.sum((o / np.linalg.norm(o) - own / np.linalg.norm(own)) ** 2) for o in others]
    affinity = affinity_of(model, target)
    np.testing.assert_allclose(affinity.distances(k, scaled=False), printed, rtol=1e-4)
    np.testing.assert_allclose(affinity.distances(k, scaled=True), scaled, rtol=1e-4)


@pytest.mark.parametrize("method", ["local-pca", "local-pca-printed"])
@pytest.mark.parametrize("k", [3, 12])
def test_local_estimate_is_equation_8_in_the_right_cluster(clusters, model, rng, method, k):
    pairs = [(x := rng.normal(size=200), dense.heard(x, h, 30, rng)) for h in clusters[4]]
    (x, y), (mean, _, vectors) = pairs[0], dense.principal(clusters[4])
    estimate = sysid.identify(model, x, y, method=method, neighbours=pairs[1:], k=k)
    expected = dense.constrained(dense.matrix(x, TAPS), y, mean, vectors[:, :k])
    assert (estimate.cluster, estimate.dimension, estimate.position) == (4, k, None)
    np.testing.assert_allclose(estimate.response, expected, atol=1e-9)


def test_segments_of_one_recording_serve_as_neighbours(clusters, model, rng):
    x = rng.normal(size=30 * 200 + TAPS - 1)
    rows = dense.matrix(x, TAPS)[TAPS - 1 : len(x)].reshape(30, 200, TAPS)
    y = np.r_[np.zeros(TAPS - 1), np.einsum("snt,st->sn", rows, clusters[1]).ravel()]
    assert sysid.identify(model, x, y, method="local-pca", segments=30).cluster == 1
    with pytest.raises(ValueError, match="at most 375 segments"):
        sysid.identify(model, x, y, method="local-pca", segments=500)


def test_local_methods_refuse_a_lone_pair_and_a_k_past_the_ceiling(model, rng):
    x, y = rng.normal(size=(2, 900))
    with pytest.raises(ValueError, match=r"neighbours.*segments"):
        sysid.identify(model, x, y, method="local-pca")
    with pytest.raises(ValueError, match="k = 13"):
        sysid.identify(model, x, y, method="local-pca", segments=5, k=13)


def test_local_pca_keeps_tiny_directions_and_invents_none(rng):
    directions = np.linalg.qr(rng.normal(size=(64, 3)))[0].T
    responses = 1 + rng.normal(size=(20, 3)) * [1, 1e-5, 1e-10] @ directions
    basis = local_pca(responses, 25).basis
    np.testing.assert_allclose(np.abs(np.sum(basis * directions, axis=1)), 1, atol=1e-6)


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize(("n", "rank"), [(10, 40), (200, 40), (200, 9)])  # wide, tall, deficient
def test_global_estimate_is_equation_8(rng, centred, n, rank):
    responses = (1 + rng.normal(size=(n, rank))) @ rng.normal(size=(rank, 40))
    model = sysid.fit(sysid.TrainingSet(responses, 8000), centred=centred)
    mean, values, vectors = dense.principal(responses, centred)
    x, y = rng.normal(size=100), rng.normal(size=139)
    actual = sysid.identify(model, x, y, method="global-pca", dimension=7, offset=0).response
    np.testing.assert_allclose(model.spectrum.all_eigenvalues, values, atol=1e-9)
    np.testing.assert_allclose(
        actual, dense.constrained(dense.matrix(x, 40), y, mean, vectors[:, :7]), atol=1e-8
    )


@pytest.mark.parametrize("large", [2048, 5])  # four folds held out, or two
def test_held_out_energy_lies_along_the_other_folds_eigenvectors(rng, monkeypatch, large):
    monkeypatch.setattr(eigenspectrum, "_LARGE", large)
    responses = 3 + rng.normal(size=(203, 12)) * 0.7 ** np.arange(12)
    spectrum = sysid.fit(sysid.TrainingSet(responses, 8000)).spectrum
    centred, energies = responses - responses.mean(axis=0), []
    for fold in range(2 if large < 12 else 4):
        others = np.linalg.svd(np.delete(centred, np.s_[fold::4], axis=0))[2]
        energies.append(np.mean((centred[fold::4] @ others.T) ** 2, axis=0))
    np.testing.assert_allclose(spectrum.eigenvalues, np.linalg.svd(centred)[1] ** 2 / 203)
    np.testing.assert_allclose(spectrum.expected, np.mean(energies, axis=0))


def test_lazy_responses_give_the_same_model(clusters, model):
    responses = clusters.reshape(-1, TAPS)
    lazy = LazyResponses(responses.shape, lambda rows: responses[rows])
    other = sysid.fit(sysid.TrainingSet(lazy, 8000, clusters=model.training.clusters), k=12)
    np.testing.assert_array_equal(other.spectrum.basis, model.spectrum.basis)
    np.testing.assert_array_equal(other.signatures.factors, model.signatures.factors)


def test_editing_an_array_after_training_does_not_change_the_model(rng):
    responses = rng.normal(size=(20, 8))
    expected, model = responses.mean(axis=0), sysid.fit(sysid.TrainingSet(responses, 8000))
    responses[:] = 0
    np.testing.assert_allclose(model.spectrum.mean, expected)


def test_one_pass_over_lazy_responses_learns_both_models(rng):
    responses, loaded = rng.standard_normal((7000, 12)) * np.arange(1, 13), []

    def load(rows):
        loaded.extend(rows)
        return responses[rows]

    lazy = LazyResponses(responses.shape, load)
    model = sysid.fit(sysid.TrainingSet(lazy, 8000, clusters=np.arange(7000) // 50), k=12)
    _ = model.spectrum, model.signatures
    assert len(loaded) == len(responses)
    covariance = np.cov(responses.T, bias=True)
    np.testing.assert_allclose(model.spectrum.eigenvalues, np.linalg.eigvalsh(covariance)[::-1])
    each = [np.linalg.eigvalsh(np.cov(one.T, bias=True))[::-1] for one in np.split(responses, 140)]
    np.testing.assert_allclose(model.signatures.eigenvalues, each)


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize("taps", [12, 200])  # more, and fewer, principal rows than taps
def test_clusters_of_low_rank_pool_to_the_covariance_of_all_their_responses(rng, centred, taps):
    sizes = [20, 31, 12, 40, 25, 18, 16]
    shapes = rng.normal(size=(len(sizes), 3, taps)) * [[1], [1e-2], [1e-4]]
    responses = np.vstack(
        [
            rng.normal(size=taps) + rng.normal(size=(n, 3)) @ one
            for n, one in zip(sizes, shapes, strict=True)
        ]
    )
    labels = np.repeat(range(len(sizes)), sizes)
    training = sysid.TrainingSet(responses, 8000, clusters=labels)
    found = sysid.fit(training, centred=centred).spectrum
    rows = responses - centred * responses.mean(axis=0)
    values = np.linalg.svd(rows, compute_uv=False) ** 2 / len(rows)
    assert len(found.eigenvalues) == min(taps, 4 * len(sizes) - centred)
    np.testing.assert_allclose(found.eigenvalues, values[: len(found.eigenvalues)], rtol=1e-5)
    rebuilt = found.basis.T * found.eigenvalues @ found.basis
    np.testing.assert_allclose(rebuilt, rows.T @ rows / len(rows), atol=1e-12)
    np.testing.assert_allclose(found.mean, centred * responses.mean(axis=0), atol=1e-14)


def test_a_target_of_few_responses_meets_only_k_components_of_each_cluster(clusters, model, rng):
    crude = rng.normal(size=(4, TAPS))
    expected = [np.sum((covariance(one, 7) - covariance(crude, 7)) ** 2) for one in clusters]
    found = affinity_of(model, crude).distances(7, scaled=False)
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_noisy_clusters_are_still_cross_validated(rng):
    labels = np.repeat(range(4), 10)
    responses = rng.normal(size=(4, 200))[labels] + 0.1 * rng.normal(size=(40, 200))
    found = sysid.fit(sysid.TrainingSet(responses, 8000, clusters=labels)).spectrum
    assert found.outside == pytest.approx(0.01 * (200 - 39), rel=0.2)  # the noise that 39 miss


@pytest.mark.parametrize("deviation", [0, 0.3])
def test_affinity_in_noise_is_equation_5_of_the_noisy_responses(clusters, model, rng, deviation):
    responses = rng.normal(size=(20, 3)) @ clusters[2, :3]
    errors = rng.normal(size=responses.shape)
    found = NoisyTarget(model.signatures, responses, errors).affinity(deviation)
    target = covariance(responses + deviation * errors, 7)
    expected = [np.sum((covariance(one, 7) - target) ** 2) for one in clusters]
    np.testing.assert_allclose(found.distances(7, scaled=False), expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("period", "scale", "precision"),
    [(2000, 1, np.float32), (2000, 1e-20, np.float64), (340, 1, np.float64)],
)
def test_many_components_are_fitted_to_double_precision(rng, period, scale, precision):
    """The short period looks flat, but excites hardly more directions than are fitted."""
    spectrum = sysid.fit(sysid.TrainingSet(rng.normal(size=(331, 400)), 8000)).spectrum
    x = scale * np.resize(np.fft.irfft(np.exp(2j * np.pi * rng.random(period // 2 + 1))), 2000)
    A = dense.matrix(x, 400)[399:2000]
    y = A @ rng.normal(size=400)
    fit = SubspaceFit(NormalEquations(Excitation(x[None], 400, 399, 2000), y), spectrum)
    expected = dense.constrained(A, y, spectrum.mean, spectrum.basis[:320].T)
    assert fit.projection.gram.dtype == precision
    np.testing.assert_allclose(fit.response(320), expected, atol=1e-8)


@pytest.mark.parametrize("clusters", [None, np.arange(9000) // 50])
def test_global_pca_past_its_limit_is_refused_before_any_response_is_loaded(clusters):
    lazy = LazyResponses((9000, 9000), pytest.fail)
    with pytest.raises(ValueError, match="past the limit of 8192"):
        _ = sysid.fit(sysid.TrainingSet(lazy, 8000, clusters=clusters)).spectrum
