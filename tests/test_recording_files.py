"""`identify` on files: the command, and real sweeps, calls and arrays."""

import json

import numpy as np
import pytest
import soundfile
import studio
from click.testing import CliRunner
from scipy import signal
from studio import FS, db, decay, error_db, noisy, source, through

import sysid_core as sysid
from sysid_core.cli import main
from sysid_core.recording import findings


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run `sysid identify` into h.wav, on paths or on arrays that become files."""
    monkeypatch.chdir(tmp_path)

    def run(x, y, options=""):
        if isinstance(x, np.ndarray):
            soundfile.write("x.wav", x, FS, "FLOAT")
            soundfile.write("y.wav", y.T, FS, "FLOAT")
            x, y = "x.wav", "y.wav"
        return CliRunner().invoke(main, f'identify "{x}" "{y}" -o h.wav --json {options}')

    return run


def written(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout), soundfile.read("h.wav")[0].T


def test_the_command_fails_and_writes_nothing_without_the_source(command, rng, tmp_path):
    result = command(source("speech", 2 * FS, rng), 1e-4 * rng.normal(size=3 * FS))
    assert result.exit_code == 1
    assert "y.wav: The microphone does not contain this source" in result.stderr
    assert not (tmp_path / "h.wav").exists()


def test_the_command_keeps_the_delay_between_microphones(command, rng):
    x, h = source("noise", FS, rng), np.zeros((2, 500))
    h[0, 130:430], h[1, :300] = decay(300, rng), decay(300, rng)
    y = noisy(np.pad(through(x, h), ((0, 0), (5000, 0))), 40, rng)
    summary, response = written(command(x, y, "--microphones"))
    assert list(summary["offset"] + np.argmax(abs(response), axis=1)) == [5130, 5000]
    assert "channel" in command(x, y).stderr


def test_the_command_passes_its_overrides_on(command, rng):
    x, h = source("noise", FS, rng), decay(200, rng)
    y = noisy(np.pad(through(x, h), (300, 0)), 40, rng) + 0.1
    options = "--taps 256 --offset 290 --drift 0 --edges running --repeats 1 --dc 0.1 --clip inf"
    summary, response = written(command(x, y, options))
    assert [summary[name] for name in ("offset", "drift", "edges")] == [290, 0, "running"]
    assert error_db(response, np.pad(h, (10, 46))) < -55
    assert written(command(x, y, "--bandwidth 2000"))[0]["band"][1] <= 2000
    assert "k does not apply" in command(x, y, "--k 3").stderr


@pytest.mark.parametrize("options", ["", "--taps 8192"])
def test_a_real_sweep_gives_what_spectral_division_gives(command, data, options):
    folder = data / "sweep_room"
    summary, h = written(command(folder / "played.wav", folder / "microphone.wav", options))
    x, y = studio.pair(data, "sweep_room/")
    assert summary["offset"] + np.argmax(abs(h)) == 24_495
    assert not summary["drift"]
    if options:  # which cuts the room's decay short
        same = studio.divided(x, y)[summary["offset"] :][:8192]
        gaps = studio.third_octaves(h, 48_000) - studio.third_octaves(same, 48_000)
        assert abs(gaps).max() < 1
    else:
        assert studio.gap_to_division(h, x, y, 48_000) < 1


def test_a_real_sweep_without_its_silences_has_the_same_peak(data):
    files = (data / "sweep_room" / name for name in ("sweep_alone.wav", "microphone.wav"))
    estimate, _ = sysid.identify_files(None, *files, taps=24_000, offset=120_000, method="ls")
    assert abs(estimate.response).max() == pytest.approx(0.0033, abs=0.0002)
    assert np.argmax(abs(estimate.response)) == 24_495 + 96_000 - 120_000


def test_a_real_call_loses_20_db_of_echo_and_says_so_honestly(data):
    x, y = studio.pair(data, "real_calls/farend_singletalk_")
    estimate = sysid.identify(None, x, y, fs=FS)
    left = error_db(estimate.predict(x), y)
    assert left < -20
    assert abs(estimate.drift) == pytest.approx(125, abs=5)
    assert db(estimate.unexplained) == pytest.approx(left, abs=1.5)
    # What is left is error or noise, and the noise is heard alone in the quietest blocks.
    noise = np.quantile(np.var(y[: len(y) // 800 * 800].reshape(-1, 800), axis=1), 0.1)
    assert db(noise / np.var(y)) - 20 < db(estimate.predicted_error) < left + 3


def test_a_real_call_without_a_far_end_does_not_contain_it(data):
    estimate = sysid.identify(None, *studio.pair(data, "real_calls/nearend_singletalk_"), fs=FS)
    assert not estimate.found


def test_aligned_speech_is_not_shifted_by_a_sparse_measured_model(data, rng):
    responses = {azimuth: studio.two_ears(data, azimuth)[0, :2048] for azimuth in range(-90, 91, 5)}
    h = responses.pop(25)
    model = sysid.fit(sysid.TrainingSet(np.array(list(responses.values())), FS))
    x = soundfile.read(data / "speech/cmu_arctic_us_aew_a0001.wav")[0]
    clean = through(x, h)
    estimate = sysid.identify(model, x, noisy(clean, 30, rng))
    actual = error_db(through(x, estimate.response), clean)
    assert estimate.offset == 0
    assert actual < studio.least_squares_db(2048, len(clean), 30) + 1
    assert db(estimate.predicted_error) == pytest.approx(actual, abs=4)


def test_a_real_array_has_one_offset_and_keeps_its_delays(data):
    x, *y = (soundfile.read(data / f"array_speech/microphone_{n}.wav")[0] for n in (1, 3, 5, 7))
    estimate = sysid.identify(None, x, y, fs=FS)
    cross = signal.csd(x, np.array(y), nperseg=1024)[1]
    whitened = np.fft.fftshift(np.fft.irfft(cross / abs(cross)), axes=1)  # GCC-PHAT
    peaks = estimate.offset + np.argmax(abs(estimate.response), axis=1)
    assert peaks == pytest.approx(np.argmax(whitened, axis=1) - 512, abs=1)
    assert not any(isinstance(one, findings.ClockDrift) for one in estimate.findings)
