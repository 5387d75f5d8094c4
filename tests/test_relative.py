"""An unknown talker: against theory, and against covariance whitening from the textbook."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import talker
from click.testing import CliRunner
from scipy import signal
from studio import FS, db, error_db
from talker import N_FFT, mean_db, model_of, on_arc, peer_db, responses, talk

import sysid_core as sysid
from sysid_core.cli import main
from sysid_core.estimators.relative.steering import Steering

PLACES, GRID = on_arc([17.3, 44.6, 71.2]), on_arc(np.arange(0, 90, 0.5))
METHODS = list(sysid.RELATIVE_METHODS)


@pytest.fixture(scope="module")
def model():
    return talker.arc_model(2)


@pytest.fixture(scope="module")
def one():
    return talk(responses(PLACES)[0], 10, 0)


def talks(h, snr):
    return [talk(each, snr, seed) for seed, each in enumerate(h)]


def delays(microphones):
    """Microphone m hears the talker m samples late."""
    return np.eye(microphones, 32)


@pytest.mark.parametrize(("snr", "gain", "degrees"), [(-10, 8, 1), (0, 18, 0.1), (10, 18, 0.1)])
def test_the_arc_is_far_below_the_textbook(model, snr, gain, degrees):
    places = on_arc(np.linspace(7.3, 82.6, 10)) if snr < 0 else PLACES  # errors scatter there
    heard = talks(responses(places), snr)
    found = [sysid.identify_relative(model, each.ys) for each in heard]
    assert (
        db(np.mean(list(map(talker.Talk.error_of, heard, found, strict=True))))
        < peer_db(heard) - gain
    )
    distances = np.linalg.norm([each.position for each in found] - places, axis=1)
    assert np.median(distances) < talker.SCENE.distance * np.radians(degrees)


@pytest.mark.parametrize(
    ("method", "excess"), [("whitening", 1.5), ("nonstationarity", 3), ("local-pca", -4)]
)
def test_the_rivals_are_fair(model, method, excess):
    heard = talks(responses(PLACES), -5)
    assert mean_db(model, heard, method) < peer_db(heard) + excess


@pytest.mark.parametrize("method", ["auto", "nonstationarity"])
@pytest.mark.parametrize("microphones", [2, 5, 16])
def test_delays_give_their_phases_and_the_array_gain(method, microphones):
    heard = talk(delays(microphones), 10, 1, 1.5)
    found = sysid.identify_relative(None, heard.ys, FS, method=method, reference=1)
    true = np.exp(-2j * np.pi * np.outer(np.arange(microphones) - 1, np.fft.rfftfreq(256)))
    assert np.median(abs(found.transfer(256) - true)[::2, 3:50]) < 0.15
    assert error_db(found.enhance(heard.clean), heard.clean[1]) < -20
    assert heard.output_snr(found) == pytest.approx(10 + db(microphones), abs=1)


def test_the_beamformer_is_the_textbook_formula(rng):
    a, mixing = rng.normal(size=3), rng.normal(size=(3, 3))
    covariance, ys = mixing @ mixing.T, rng.normal(size=(3, 150_000))
    steering = Steering(np.tile(a + 0j, (9, 1)), np.tile(covariance + 0j, (9, 1, 1)), 8)
    weights = np.linalg.solve(covariance, a / a[2])
    expected = weights @ ys / (weights @ a / a[2])
    np.testing.assert_allclose(sysid.Relative(steering, 2, FS).enhance(ys), expected, atol=1e-9)


@pytest.mark.parametrize("n_fft", [2, 3, 7, 255, 4097])
def test_transfer_is_on_the_bins_of_any_fft(n_fft):
    h = np.array([[1, 0.3, 0], [0.2, -0.5, 0.7]])
    steering = Steering(np.fft.rfft(h, 1024).T, np.tile(np.eye(2), (513, 1, 1)), 512)
    true = h @ np.exp(-2j * np.pi * np.outer(range(3), np.fft.rfftfreq(n_fft)))
    found = sysid.Relative(steering, 0, FS).transfer(n_fft)
    np.testing.assert_allclose(found, true / true[0], atol=1e-3)


@pytest.mark.parametrize("snr", [-10, 20])
@pytest.mark.parametrize("change", ["warmer", "outside"])
def test_a_wrong_model_costs_under_a_decibel(model, change, snr):
    places = on_arc([17.3, 44.6, 71.2], 1.2) if change == "outside" else PLACES
    room = replace(talker.SCENE.room, c=345 if change == "warmer" else 343)
    heard = talks(responses(places, room=room), snr)
    assert mean_db(model, heard) < mean_db(None, heard) + 1


def test_a_talker_far_from_the_trained_region_is_not_placed_confidently(model):
    places = on_arc([150, 200, 260])
    for place, heard in zip(places, talks(responses(places), 10), strict=True):
        found = sysid.identify_relative(model, heard.ys)
        assert found.trust < 0.3
        assert not talker.is_confidently_wrong(found, place)


@pytest.mark.parametrize("snr", [0, 30])
def test_mirror_images_are_ambiguous(snr):
    """Both microphones lie in a plane of the room's symmetry."""
    room, centre = sysid.Room((4, 4, 3), t60=0.12), np.array([2.1, 2, 1.4])

    def heard_from(degrees):
        turns = np.radians(degrees)
        places = centre + 1.2 * np.c_[np.cos(turns), np.sin(turns), 0 * turns]
        pair = [sysid.simulate(room, (x, 2, 1.4), places, taps=512) for x in (2.05, 2.15)]
        return np.stack(pair, axis=1), places

    h, both = heard_from([50.3, -50.3])
    mirrored = model_of(*heard_from(np.r_[-70:-30, 30:70]))
    found = sysid.identify_relative(mirrored, talk(h[0], snr, 0).ys)
    assert found.ambiguous
    assert "ambiguous" in str(found)
    named = np.vstack([found.position, found.alternatives])
    assert np.linalg.norm(named[:, None] - both, axis=2).min(axis=0).max() < 0.02
    assert found.position_uncertainty > 0.5


def test_a_head_is_far_below_the_textbook_and_owns_up_to_front_and_back(data):
    head, h, places = talker.ears(data / "kemar", 256)
    heard = talks(h[:16], -10)
    assert mean_db(head, heard) < peer_db(heard) - 12
    found = [sysid.identify_relative(head, each.ys) for each in talks(h[:8], -20)]
    assert any(each.ambiguous for each in found)
    assert not any(map(talker.is_confidently_wrong, found, places[:8], strict=True))
    assert not sysid.identify_relative(head, talk(h[0], 20, 0).ys).ambiguous


def test_a_measured_room_costs_under_a_decibel(data):
    room, h, _ = talker.ears(data / "surrey_room_a", 2048)
    heard = talks(h[:2], 0)
    assert mean_db(room, heard) < mean_db(None, heard) + 1


def test_a_second_source_is_removed_as_with_the_true_responses():
    four = model_of(responses(GRID, 4), GRID)
    heard = talk(responses(PLACES, 4)[1], 0, 0, other=responses(talker.NOISE_PLACES, 4)[0])
    snrs = []
    for quiet in (None, heard.quiet, heard.quiet[:, : FS // 4]):
        found = sysid.identify_relative(four, heard.ys, noise=quiet)
        snrs.append(heard.output_snr(found))
        assert snrs[-1] > heard.output_snr(talker.steered_truly(found, heard.h)) - 1
    assert snrs[1] > snrs[0] > 12
    assert snrs[2] > snrs[0] - 1
    for seed, other in enumerate(responses(talker.NOISE_PLACES, 4), 3):
        assert sysid.identify_relative(four, talk(heard.h, 0, seed, other=other).ys).trust > 0.95


@pytest.mark.parametrize(("method", "most"), [("auto", -28), ("local-pca", -17)])
@pytest.mark.parametrize("rate", [8000, 44_100])
def test_a_model_serves_another_rate(model, one, method, most, rate):
    ys = signal.resample_poly(one.clean, rate, FS, axis=1)
    ys += 0.3 * ys.std() * np.random.default_rng(0).normal(size=ys.shape)
    found = sysid.identify_relative(model, ys, rate, method=method)
    transfer = np.fft.rfft(one.h, N_FFT)  # above 3.4 kHz, which both rates hold, none is judged
    transfer[:, :1700] = found.transfer(round(N_FFT * rate / FS))[:, :1700]
    assert db(one.error(transfer)) < most


@pytest.mark.parametrize("method", ["auto", "local-pca"])
def test_a_model_without_positions_helps_and_names_none(method):
    heard, unplaced = talks(responses(PLACES[:2]), -5), model_of(responses(GRID), None)
    assert mean_db(unplaced, heard, method) < peer_db(heard) - 3
    found = sysid.identify_relative(unplaced, heard[0].ys, method=method)
    assert (found.position, found.ambiguous) == (None, False)


@pytest.mark.parametrize("method", METHODS)
def test_levels_and_offsets_change_nothing(model, one, method):
    usual = sysid.enhance(model, one.ys, method=method)
    for level in (1e-12, 1e12):
        found = sysid.identify_relative(model, level * (one.ys + 1), method=method)
        np.testing.assert_allclose(found.enhance(one.ys), usual, atol=0.01 * usual.std())


def test_digital_silence_is_not_taken_for_the_noise(model, one):
    padded = np.pad(one.ys, ((0, 0), (3 * FS, FS))) + 0.01
    for trained in (None, model):
        plain, found = (sysid.identify_relative(trained, ys, FS) for ys in (one.ys, padded))
        assert db(one.error_of(found)) < max(db(one.error_of(plain)) + 2, -40)


@pytest.mark.parametrize("method", METHODS)
def test_identical_channels_pass_unchanged(model, one, method):
    ys = one.ys[[0, 0]]
    output = sysid.enhance(model, ys, method=method)
    assert np.isfinite(output).all()
    if method != "local-pca":  # which cannot leave its training set
        assert error_db(output, ys[0]) < -30


@pytest.mark.parametrize("method", METHODS)
def test_noise_alone_and_the_shortest_recording_are_not_amplified(model, one, method):
    for ys in (one.noise, one.ys[:, : FS // 4]):
        assert sysid.enhance(model, ys, method=method).std() < 1.1 * ys[0].std()


def test_a_long_recording_is_judged_where_the_talker_speaks(monkeypatch, one):
    monkeypatch.setattr("sysid_core.estimators.relative.hearing._MOST_VALUES", one.ys.size)
    ys = np.hstack([one.quiet, one.quiet[::-1], one.ys])
    assert db(one.error_of(sysid.identify_relative(None, ys, FS))) < peer_db([one]) + 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda ys: {"ys": ys[0]}, "microphones, samples"),
        (lambda ys: {"ys": ys.T}, "time last"),
        (lambda ys: {"ys": ys[:, :100]}, "100 samples"),
        (lambda ys: {"ys": ys * [[1], [0]]}, "silent in channel 1"),
        (lambda ys: {"ys": ys * np.nan}, "NaN|finite"),
        (lambda ys: {"ys": ys[[0, 1, 1]]}, "trained on 2"),
        (lambda ys: {"noise": ys[:1]}, "noise has shape"),
        (lambda ys: {"reference": 2}, "reference"),
        (lambda ys: {"method": "music"}, "whitening"),
        (lambda ys: {"frame": 3}, "frame"),
        (lambda ys: {"fs": 0}, "sample rate"),
        (lambda ys: {"model": None}, "give the sample rate"),
        (lambda ys: {"model": None, "fs": FS, "method": "local-pca"}, "needs a model"),
    ],
)
def test_bad_input_is_named(model, one, change, message):
    with pytest.raises(ValueError, match=message):
        sysid.identify_relative(**({"model": model, "ys": one.ys} | change(one.ys)))


def command(*words):
    return CliRunner().invoke(main, ["enhance", *map(str, words)])


def written(path, signals, rate=FS):
    soundfile.write(path, signals.T, rate, "FLOAT")
    return path


def test_the_command_takes_a_model_and_noise_and_does_not_clip(tmp_path, one):
    sysid.save_model(model_of(responses(GRID), GRID), tmp_path / "m.npz")
    level, output = 3 / abs(one.ys).max(), tmp_path / "out.wav"
    heard = written(tmp_path / "in.wav", level * one.ys)
    quiet = written(tmp_path / "quiet.wav", level * one.quiet)
    words = tmp_path / "m.npz", heard, "--noise", quiet, "--reference", 1
    summary = json.loads(command(*words, "-o", output, "--json").output)
    assert summary["position"] == pytest.approx(PLACES[0], abs=0.01)
    enhanced = soundfile.read(output)[0] / level / summary["gain"]
    assert error_db(enhanced, one.clean[1]) < error_db(one.ys[1], one.clean[1]) - 2
    assert "also an input" in command(*words, "-o", quiet).output
    assert "at least one recording" in command(words[0], "-o", output).output


def test_the_command_says_what_is_amiss_in_its_files(tmp_path, one):
    ys, output = one.ys / abs(one.ys).max(), tmp_path / "out.wav"
    first = written(tmp_path / "a.wav", ys[0].clip(-0.4, 0.4))
    second = written(tmp_path / "b.wav", signal.resample_poly(ys[1, :-800], 2, 1), 2 * FS)
    said = command(first, second, "-o", output).output
    assert all(part in said for part in ("a.wav is clipped", "b.wav was resampled", "1.950 s"))
    assert soundfile.info(output).frames == 2 * FS - 800
    silent = written(tmp_path / "c.wav", 0 * ys[0])
    assert "c.wav: is silent" in command(first, silent, "-o", output).output
    assert "has one channel" in command(first, "-o", output).output
    assert "--noise has 1" in command(first, second, "--noise", first, "-o", output).output
    assert "first file of a pattern" in command("-o", first, second, silent).output


def test_a_real_array_as_four_files_or_one(data, tmp_path, rng):
    files = sorted((data / "array_speech").glob("*.wav"))
    ys = np.array([soundfile.read(file)[0] for file in files])
    command(*files, "-o", tmp_path / "four.wav")
    command(written(tmp_path / "in.wav", ys), "-o", tmp_path / "one.wav")
    four, single = (soundfile.read(tmp_path / name)[0] for name in ("four.wav", "one.wav"))
    np.testing.assert_allclose(four, single, atol=1e-6)
    assert error_db(four, ys[0]) < -12
    noisy = ys + ys.std() * rng.normal(size=ys.shape)
    assert error_db(sysid.enhance(None, noisy, FS), ys[0]) < error_db(noisy[0], ys[0]) - 3
