import subprocess
import sys

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from scipy import signal

from sysid_core.cli import main


@pytest.fixture
def written(tmp_path):
    def write(*arguments):
        path = tmp_path / "played.wav"
        result = CliRunner().invoke(main, ["signal", *map(str, arguments), "-o", str(path)])
        assert result.exit_code == 0, result.output
        return soundfile.read(path)

    return write


def test_the_default_is_two_exponential_sweeps_among_three_silences(written):
    x, fs = written("sweep")
    before, first, between, second, after = np.split(x, np.array([2, 5, 7, 10]) * fs)
    assert (fs, len(x)) == (48_000, 12 * 48_000)
    assert not np.any([before, between, after])
    np.testing.assert_array_equal(second, first)
    chirp = signal.chirp(np.arange(3 * fs) / fs, 20, 3, fs / 2, "logarithmic", phi=-90)
    unfaded = slice(fs // 10, -fs // 100)
    np.testing.assert_allclose(first[unfaded], 10 ** (-6 / 20) * chirp[unfaded], atol=1e-6)
    assert np.abs(first[np.r_[:10, -10:0]]).max() < 0.01


@pytest.mark.parametrize("kind", ["sweep", "noise"])
def test_length_rate_and_level_are_as_asked(written, kind):
    x, fs = written(kind, "--fs", 44_100, "--seconds", 3.1, "--level", -20, "--silence", 0.25)
    assert (fs, len(x)) == (44_100, 136_710)
    assert np.abs(x).max() == pytest.approx(0.1, abs=1e-6)
    np.testing.assert_allclose(np.flatnonzero(x)[[0, -1]] / fs, [0.25, 2.85], atol=0.002)


def test_more_sweeps_share_the_length(written):
    x, fs = written("sweep", "--repeats", 3, "--seconds", 7, "--silence", 1, "--fs", 8000)
    periods = x[: 6 * fs].reshape(3, -1)
    assert periods.any()
    np.testing.assert_array_equal(periods[1:], periods[:-1])


def test_noise_is_seeded_never_repeats_and_does_not_clip_between_samples(written):
    x, _ = written("noise")
    np.testing.assert_array_equal(written("noise")[0], x)
    assert not np.array_equal(written("noise", "--seed", 1)[0], x)
    correlation = signal.correlate(x, x)[len(x) - 1 :]
    # At each other lag, N samples of white noise correlate with a deviation of at most 1 / √N.
    assert np.abs(correlation[1:]).max() / correlation[0] < 6 / np.sqrt(8 * 48_000)
    assert np.abs(signal.resample(x, 4 * len(x))).max() < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sweep --repeats 1 -o a.wav", "repeats = 1"),
        ("sweep --level 3 -o a.wav", "level"),
        ("sweep --fs 48 -o a.wav", "sample rate"),
        ("sweep --seconds 5 --silence 2 -o a.wav", "too short"),
        ("noise --seconds nan -o a.wav", "seconds = nan"),
        ("noise -o a.mp3", ".wav or .flac"),
        ("noise -o missing/a.wav", "cannot be written"),
    ],
)
def test_bad_options_are_one_line_and_write_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, f"signal {arguments}")
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_commands_load_without_numpy():
    program = "import sys, sysid_core.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
