import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from scipy import signal

import sysid_core as sysid
from sysid_core.cli import main
from sysid_core.models.time_axis import cut, first_arrival, time_axis

FS, LEAD = 16_000, 32
MICROPHONES = [(1.0, 1.2, 1.1), (0.6, 1.5, 1.1)]
POSITIONS = np.array([(2.0, 1.9, 1.4), (2.9, 2.2, 1.4), (3.4, 3.3, 1.4)])
SYNCHRONOUS, BY_HAND = [700] * 3, [9000, -2500, 21_234]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def room():
    """(positions, microphones, taps)"""
    box = sysid.Room(size=(4, 4, 3), t60=0.15)
    return np.stack([sysid.simulate(box, m, POSITIONS, fs=FS, taps=2400) for m in MICROPHONES], 1)


def run(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def record(responses, latencies, kind="noise", rate=FS, ppm=0):
    """Play a signal through (n, microphones, taps), and record it at 40 dB SNR into takes/."""
    run(f"signal {kind} --fs {FS} --seconds 5 --silence 0.5 -o played.wav")
    x, rng = soundfile.read("played.wav")[0], np.random.default_rng(3)
    Path("takes").mkdir()
    for index, (h, latency) in enumerate(zip(responses, latencies, strict=True)):
        y = signal.fftconvolve(x[None], h)
        y = np.pad(y, ((0, 0), (max(latency, 0), 0)))[:, max(-latency, 0) :]
        y = np.pad(y, ((0, 0), (0, 125_000 - y.shape[1])))  # so that 8 ppm is one whole sample
        y = signal.resample(y, round(125_000 * rate / FS * (1 + ppm / 1e6)), axis=1)
        y += rng.normal(size=y.shape) * y.std() / 100
        soundfile.write(f"takes/{index}.wav", y.T, rate, "FLOAT")


def write_positions():
    rows = [f"{index}.wav,{x},{y},{z}" for index, (x, y, z) in enumerate(POSITIONS)]
    Path("takes/positions.csv").write_text("\n".join(["file,x,y,z", *reversed(rows)]))


def compared(found, truth):
    """The lag of the truth at tap 0 of each (microphones, taps), and the worst error in dB there.

    The error is that of 100 Hz to 7 kHz, which every signal and sample rate here covers.
    """
    lags, errors = [], []
    band = signal.firwin(401, [100, 7000], pass_zero=False, fs=FS)[None]
    for estimate, h in zip(found, truth, strict=True):
        taps = estimate.shape[1]
        lags.append(int(signal.correlate(h[0], estimate[0]).argmax()) - taps + 1)
        expected = np.pad(h, ((0, 0), (taps, taps)))[:, taps + lags[-1] :][:, :taps]
        wrong, whole = (signal.fftconvolve(one, band) for one in (estimate - expected, expected))
        errors.append(10 * np.log10(np.sum(wrong**2) / np.sum(whole**2)))
    return np.array(lags), max(errors)


def travel(microphones):
    """The samples from each position to the nearest of these microphones."""
    return np.linalg.norm(POSITIONS[:, None] - microphones, axis=2).min(axis=1) / 343 * FS


@pytest.mark.parametrize("kind", ["sweep", "noise"])
def test_synchronous_recordings_keep_the_delays_between_positions(room, kind):
    record(room[:, :1], SYNCHRONOUS, kind)
    write_positions()
    shutil.move("played.wav", "takes")
    command = "train takes --source takes/played.wav --taps 1000 -o takes/model.npz"
    sysid.save_model(sysid.fit(sysid.TrainingSet(room, FS)), "takes/model.npz")  # no recording
    summary = run(command).stdout
    assert "Read 3 recordings" in summary
    assert "Skipped takes/played.wav: the source itself" in summary
    assert "delays between positions are kept" in summary
    training = sysid.load_model("takes/model.npz").training
    assert (training.shape, training.fs) == ((1000,), FS)
    np.testing.assert_array_equal(training.positions, POSITIONS)
    lags, error = compared(training.responses[:, None], room[:, :1])
    assert np.ptp(lags) == 0
    assert lags[0] == pytest.approx(travel(MICROPHONES[:1]).min() - LEAD, abs=4)
    assert error < -30


def test_recorders_started_by_hand_keep_only_the_delays_between_microphones(room):
    record(room, BY_HAND)
    summary = run("train takes --source played.wav --microphones -o model.npz").stdout
    assert "later in takes/2.wav than in takes/1.wav" in summary
    assert "delays between positions are lost" in summary
    lags, error = compared(sysid.load_model("model.npz").training.responses[:, :, 0], room)
    np.testing.assert_allclose(lags, travel(MICROPHONES) - LEAD, atol=4)
    assert error < -30


def test_a_zip_from_a_recorder_with_another_rate_and_clock(room):
    record(room, [0, 0, 0], "sweep", rate=48_000, ppm=80)
    shutil.copy("played.wav", "takes/copy.wav")
    archive = shutil.make_archive("takes", "zip", "takes")
    training, account = sysid.read_measurements(archive, source="played.wav", channel=1)
    assert (len(training), training.fs, account.survey.axis.synchronous) == (3, FS, True)
    np.testing.assert_allclose([abs(one.drift) for one in account.survey.estimates], 80, atol=1)
    assert compared(training.responses[:, None], room[:, 1:])[1] < -20


def test_the_source_may_have_several_channels(room, rng):
    x = rng.normal(size=(2, 40_000)) / 10
    soundfile.write("played.wav", x.T, FS, "FLOAT")
    for index, h in enumerate(room):
        soundfile.write(f"both{index}.wav", signal.fftconvolve(x, h, axes=1).sum(0), FS, "FLOAT")
        soundfile.write(f"one{index}.wav", signal.fftconvolve(x[1], h[1]), FS, "FLOAT")
    both = sysid.read_training(Path().glob("both*"), source="played.wav", loudspeakers=True)
    assert compared(both.responses, room)[1] < -30
    one = sysid.read_training(Path().glob("one*"), source="played.wav", source_channel=1)
    assert compared(one.responses[:, None], room[:, 1:])[1] < -30


def test_the_summary_names_the_noisiest_recording(room, rng):
    record(room[:, :1], SYNCHRONOUS)
    y = soundfile.read("takes/1.wav")[0]
    soundfile.write("takes/1.wav", y + rng.normal(size=len(y)) * y.std() / 3, FS, "FLOAT")
    summary = run("train takes --source played.wav -o model.npz").stdout
    assert "The worst recording is takes/1.wav" in summary


def test_a_recording_without_the_source_is_refused_by_name(room, rng):
    record(room[:, :1], SYNCHRONOUS)
    soundfile.write("takes/1.wav", rng.normal(size=90_000) / 100, FS)
    result = run("train takes --source played.wav -o model.npz")
    assert (result.exit_code, Path("model.npz").exists()) == (1, False)
    assert "takes/1.wav: does not contain the source played.wav" in result.stderr


def test_taps_that_end_before_an_arrival_are_refused(room):
    record(room[:, :1], SYNCHRONOUS)
    with pytest.raises(ValueError, match=r"2\.wav: its sound arrives .* past --taps 64"):
        sysid.read_training("takes", source="played.wav", taps=64)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("takes --source played.wav", "--channel, from 0 to 1, or keep them all"),
        ("takes --source played.wav --fs 8000", "--fs does not apply"),
        ("takes --source-channel 0", "needs --source"),
        ("takes --source played.wav --source-channel 1", "none is number 1"),
        ("takes --source played.wav --source-channel 0 --loudspeakers", "only one of them"),
        ("takes/0.wav played.wav --source played.wav --channel 0", "1 recording(s)"),
        ("takes silent.wav --source played.wav --channel 0", "silent.wav: is silent"),
        ("takes --source silent.wav --channel 0", "silent.wav: is silent"),
        ("takes mono.wav --source played.wav --microphones", "but mono.wav has 1"),
        ("takes --source played.wav -o played.wav", "would be overwritten"),
    ],
)
def test_what_does_not_fit_is_refused_in_one_line(room, arguments, message):
    record(room, SYNCHRONOUS)
    soundfile.write("silent.wav", np.zeros(100), FS)
    soundfile.write("mono.wav", np.ones(100) / 2, FS)
    result = run(f"train -o model.npz {arguments}")
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert message in result.stderr


@pytest.mark.parametrize(("latencies", "kept"), [(SYNCHRONOUS, True), (BY_HAND, False)])
def test_both_ears_in_a_measured_room(data, latencies, kept):
    truth = sysid.read_training(data / "surrey_room_a", microphones=True).responses[::18, :, 0]
    record(truth, latencies, "sweep")
    training, account = sysid.read_measurements("takes", source="played.wav", microphones=True)
    lags, error = compared(training.responses[:, :, 0], truth)
    assert account.survey.axis.synchronous == kept
    assert not kept or np.ptp(lags) == 0
    assert error < -30


@pytest.mark.parametrize(
    ("milliseconds", "metres", "synchronous"),
    [(45, None, True), (55, None, False), (20, 1, False), (5, 1, True), (85, 30, True)],
)
def test_positions_say_how_far_apart_arrivals_may_be(milliseconds, metres, synchronous):
    arrivals = np.array([500 + 16 * milliseconds, 500])
    positions = None if metres is None else np.array([[metres, 0, 0], [0, 0, 0]])
    axis = time_axis(arrivals, FS, positions, None)
    assert axis.synchronous == synchronous
    np.testing.assert_array_equal(axis.starts + LEAD, [500, 500] if synchronous else arrivals)


def test_the_first_arrival_is_not_the_loudest_and_may_be_at_any_microphone():
    assert first_arrival(np.array([[0.01, 0, 0, 0, 1], [0, 0, -0.3, 0, 0]])) == 2


def test_responses_are_padded_at_either_end():
    np.testing.assert_array_equal(
        cut([np.array([1.0, 2, 3])] * 4, np.array([-2, 1, -9, 9]), 4),
        [[0, 0, 1, 2], [2, 3, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]],
    )
