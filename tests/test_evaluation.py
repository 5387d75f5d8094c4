"""`evaluate`: prediction against sampling theory, and the MSE against that of least squares."""

import json

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import sysid_core as sysid
from sysid_core.cli.evaluate import evaluate as command
from sysid_core.experiments.folds import folds_of
from sysid_core.experiments.played import played_for
from sysid_core.experiments.spacing import Miss, Prediction

FS, C = 8000, 343
QUICK = {"methods": ["ls"], "snrs": [0], "trials": 8}


def plane_waves(shape, spacing):
    """300 echoes from all directions, exactly delayed, on a regular grid."""
    rng = np.random.default_rng(0)
    points = spacing * np.indices(shape).reshape(3, -1).T
    directions = rng.normal(size=(3, 300))
    directions /= np.linalg.norm(directions, axis=0)
    delays = rng.uniform(0.006, 0.026, 300) + (points - points.mean(axis=0)) @ directions / C
    phases = np.exp(-2j * np.pi * delays[..., None] * np.fft.rfftfreq(256, 1 / FS))
    return sysid.TrainingSet(np.fft.irfft(rng.normal(size=300) @ phases), FS, points)


@pytest.mark.parametrize(
    ("shape", "spacing"), [((40, 1, 1), 0.08), ((24, 1, 1), 0.16), ((9, 9, 1), 0.12)]
)
def test_the_spacing_suffices_up_to_about_half_a_wavelength(shape, spacing):
    found = sysid.evaluate(plane_waves(shape, spacing), **QUICK).prediction
    assert found.spacing == pytest.approx(spacing)
    assert 0.75 < found.limit / (C / 2 / spacing) < 1.1
    assert 0.75 < found.needed_spacing / (C / FS) < 1.1
    assert found.expected_error_db == pytest.approx(found.error_db, abs=1.5)


def test_a_dense_line_suffices_and_shuffled_positions_do_not(rng):
    dense = plane_waves((30, 1, 1), 0.02)
    assert "for the whole band, up to 4.0 kHz" in str(sysid.evaluate(dense, **QUICK))
    unrelated = sysid.TrainingSet(rng.normal(size=(30, 256)), FS, dense.positions)
    found = sysid.evaluate(unrelated, **QUICK).prediction
    assert found.limit is None
    assert "check the positions" in found.advice


def test_neither_bass_nor_odd_nor_silent_bands_set_the_limit():
    errors = np.array([0, 0, -20, -20, -5, -20, -20, 0, 0, -15, 0, 0])
    edges = 100.0 * 2 ** np.arange(13)
    held = np.diff(edges) * np.where(np.arange(12) < 11, 1, 1e-5)
    found = Prediction(0.1, edges, (Miss(held, held * 10 ** (errors / 10), 1, 1),))
    assert found.limit == pytest.approx(np.mean(found.bands[6:8]))
    assert found.top == edges[11]
    assert "Below 400 Hz" in str(found)


def test_positions_left_out_together_are_few_and_far_apart(rng):
    chosen = np.sort(rng.choice(100, 24, replace=False))
    folds = folds_of(np.arange(100.0)[:, None], chosen)
    assert sorted(np.concatenate(folds)) == list(range(24))
    assert len(folds) <= 5
    assert all(len(fold) <= 8 and np.all(np.diff(chosen[fold]) > 3) for fold in folds)


@pytest.mark.parametrize("shape", [(), (2, 2)])
def test_a_short_model_is_judged_against_the_tail(rng, shape):
    responses = rng.normal(size=(8, *shape, 200)) * np.repeat([1, 0.1], 100)
    found = sysid.evaluate(
        sysid.TrainingSet(responses, FS), methods=["ls"], snrs=[60], model_taps=100
    )
    assert found.curves["ls"].level()[0] == pytest.approx(-20, abs=1)
    assert "100 taps judged against all 200" in str(found)
    assert found.prediction is None
    assert "known positions" in str(found)


@pytest.mark.parametrize("shape", [(), (2,), (3, 2)])
def test_a_source_at_its_own_rate_gives_the_error_of_theory(rng, shape):
    loudspeakers = shape[-1] if shape else 1
    training = sysid.TrainingSet(rng.normal(size=(8, *shape, 100)), FS)
    source = 1e-6 * rng.normal(size=(loudspeakers, 40_000))
    found = sysid.evaluate(training, source=source, source_fs=2 * FS, **QUICK)
    assert found.samples == 20_000
    theory = 10 * np.log10(100 * loudspeakers / 20_099)
    assert found.curves["ls"].level()[0] == pytest.approx(theory, abs=0.7)


def test_a_long_source_is_played_in_excerpts_that_are_no_pauses(rng):
    source = rng.normal(size=300 * 100) * np.repeat([1, 1e-4, 1], [1000, 28_000, 1000])
    played = played_for(sysid.TrainingSet(rng.normal(size=(4, 20)), 100), source, None)
    excerpts = [played.draw(rng) for _ in range(20)]
    assert all(one.shape == (1, 3000) and one.std() > 0.1 for one in excerpts)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": np.zeros(999)}, "is silent"),
        ({"source": np.pad(np.ones(50), 500)}, "sounds for 50 samples"),
        ({"source": np.ones((2, 999))}, r"needs \(1, samples\)"),
        ({"source": np.full(999, np.nan)}, "source"),
        ({"source_fs": 8000}, "was not given"),
        ({"model_taps": 101}, "model's taps"),
    ],
)
def test_bad_options_name_their_cause(rng, options, cause):
    with pytest.raises(ValueError, match=cause):
        sysid.evaluate(sysid.TrainingSet(rng.normal(size=(4, 100)), FS), **options)


def test_the_command_plays_a_file_through_responses_or_raw_recordings(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    training, x = plane_waves((12, 1, 1), 0.08), 0.1 * rng.normal(size=2 * FS)
    sysid.save_model(sysid.fit(training), "m.npz")
    soundfile.write("x.wav", x, FS, "FLOAT")
    (tmp_path / "raw").mkdir()
    for index, h in enumerate(training.responses[:4]):
        soundfile.write(f"raw/{index}.wav", 0.05 * np.convolve(x, h), FS, "FLOAT")

    def run(line):
        words = f"{line} --source x.wav --methods ls --trials 3 --json".split()
        return CliRunner().invoke(command, words, catch_exceptions=False)

    found = json.loads(run("m.npz --plot-spacing bands.svg").stdout)
    assert (found["samples"], found["source"]) == (2 * FS, "your source")
    assert found["prediction"]["spacing_m"] == pytest.approx(0.08)
    assert (tmp_path / "bands.svg").exists()
    found = json.loads(run("raw --raw --taps 256").stdout)
    assert (found["response_taps"], found["prediction"]) == (256, None)
    assert "give --raw" in run("raw --taps 256").stderr
