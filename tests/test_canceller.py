"""The streaming canceller, on calls whose echo is known."""

import itertools
import json
import pickle

import numpy as np
import pytest
import soundfile
import studio
from calls import cancelled, double_talk, loudest_quarter_db, removed_db
from click.testing import CliRunner
from studio import FS

import sysid_core as sysid
from sysid_core.cli import main
from sysid_core.streaming.guard import Guard


def call(rng, seconds=2.0, kind="speech", late=0, snr=40):
    """The far end, its echo and the microphone."""
    x = studio.source(kind, round(seconds * FS), rng)
    echo = studio.through(x, np.r_[np.zeros(late + 30), studio.decay(600, rng)])[: len(x)]
    return x, echo, studio.noisy(echo, snr, rng)


def subspace_model(rng, fs=FS):
    """Responses of 256 taps with 8 degrees of freedom, and one more of them."""
    responses = rng.normal(size=(41, 8)) @ [studio.decay(256, rng) for _ in range(8)]
    return sysid.fit(sysid.TrainingSet(responses[1:], fs)), responses[0]


def test_neither_the_blocks_nor_the_levels_nor_a_refused_block_matter(rng):
    x, _, y = call(rng, 1)
    whole = sysid.EchoCanceller(None, FS).process(x, y)
    canceller, pieces = sysid.EchoCanceller(None, FS), []
    for a, b in itertools.pairwise([0, 0, 1, 256, 300, 5000, 5001, FS]):
        for far, heard, cause in (
            (x[:9], np.full(9, np.nan), "NaN"),
            (x[:9], y[:8], "equally long"),
            (np.ones((9, 2)), y[:9], "time last"),
            (x[:9], np.ones((2, 9)), "one channel"),
        ):
            with pytest.raises(ValueError, match=cause):
                canceller.process(far, heard)
        pieces.append(canceller.process(x[a:b], y[a:b]))
        assert len(pieces[-1]) == b - a
    np.testing.assert_array_equal(np.concatenate(pieces), whole)
    scaled = sysid.EchoCanceller(None, FS).process(x * 3e4, y * 1e-7)
    assert studio.error_db(scaled * 1e7 + 1e-30, whole) < -60


@pytest.mark.parametrize("fs", [8000, 11_250, 44_100, 48_000])
def test_with_a_silent_far_end_the_microphone_passes_within_64_ms(rng, fs):
    canceller, y = sysid.EchoCanceller(None, fs), rng.normal(size=fs // 4)
    output = canceller.process(0 * y, y)
    assert canceller.latency <= 0.064 * fs
    np.testing.assert_allclose(output[canceller.latency :], y[: -canceller.latency], atol=1e-12)


def test_the_guard_holds_whatever_the_estimate(rng):
    y = rng.normal(size=8000) * np.repeat(10.0 ** rng.integers(-6, 1, 16), 500)
    y[3000:5500] = 0
    guard, padded = Guard(8000), np.pad(y, (0, 300))
    hops = [padded[n : n + 400] for n in range(0, 8000, 100)]
    output = [
        guard.subtract(heard, rng.normal(size=100) * 10 ** rng.uniform(-7, 1)) for heard in hops
    ]
    assert 0 < loudest_quarter_db(np.concatenate(output), y, 8000) <= 1


def test_a_faint_start_and_a_muted_microphone_are_never_louder(rng):
    x = np.r_[rng.integers(-1, 2, 8000) / 32768, 0.1 * rng.normal(size=32_000)]
    y = studio.noisy(studio.through(x, studio.decay(600, rng))[: len(x)], 30, rng)
    y[26_000:31_000] = 0
    output = cancelled(None, x, y)
    assert loudest_quarter_db(output, y) <= 1
    assert removed_db(y, output, 36_000) > 25


def test_a_second_of_delay_is_found(rng):
    x, _, y = call(rng, 3.5, late=FS)
    canceller = sysid.EchoCanceller(None, FS)
    output = canceller.process(x, y)
    assert canceller.delay == pytest.approx(FS + 30, abs=1)
    assert removed_db(y, output, 3 * FS) > 20


def test_clock_drift_is_measured_and_followed(rng):
    x, echo, _ = call(rng, 4)
    y = studio.noisy(studio.sampled(echo, len(x), ppm=150), 40, rng)
    canceller = sysid.EchoCanceller(None, FS)
    output = canceller.process(x, y)
    assert canceller.drift == pytest.approx(150, abs=10)
    assert removed_db(y, output, 3 * FS) > 28


def test_double_talk_and_a_jump_leave_the_near_end_whole(rng):
    x, before, _ = call(rng, 4)
    after = studio.through(x, np.r_[np.zeros(70), studio.decay(600, rng)])
    echo = np.r_[before[:24_000], after[24_000 : len(x)]]
    near = studio.source("speech", len(x), rng)[::-1] * echo.std() / 0.1
    assert removed_db(echo, cancelled(None, x, echo + near) - near, 3 * FS) > 18


@pytest.mark.parametrize(("count", "own"), [(2, 0), (2, 0.1), (8, 1)])
def test_loudspeakers_may_play_the_same(rng, count, own):
    x = rng.normal(size=12_000) + own * rng.normal(size=(count, 12_000))
    echo = sum(np.convolve(one, studio.decay(100, rng))[:12_000] for one in x)
    y = studio.noisy(echo, 40, rng)
    assert removed_db(y, cancelled(None, x, y, 8000, taps=128), 9000) > 33


def test_a_model_converges_at_once_and_a_wrong_one_costs_nothing(rng):
    (model, h), (wrong, _) = subspace_model(rng), subspace_model(rng)
    x = studio.source("speech", FS, rng)
    echo = studio.through(x, 50 * h)[:FS]
    y = studio.noisy(echo, 30, rng)
    none, right, misled = (
        removed_db(echo, cancelled(one, x, y) - (y - echo), FS // 4) for one in (None, model, wrong)
    )
    assert right > none + 10
    assert misled > none - 1


def test_cancel_echo_yields_aligned_blocks_and_stays_in_the_chosen_dimension(rng):
    (model, h), x = subspace_model(rng), rng.normal(size=6500)
    y = np.convolve(x, h)
    blocks = list(sysid.cancel_echo(model, x, y, dimension=3))
    assert [len(left) for left, _ in blocks] == [2000, 2000, 2000, 500]
    mean, basis = model.spectrum.mean, model.spectrum.basis[:3]
    found = blocks[-1][1] - mean
    np.testing.assert_allclose(found, basis @ found @ basis, atol=1e-5)
    assert studio.error_db(basis @ found, basis @ (h - mean)) < -10  # the rest acts as noise
    assert studio.error_db(list(sysid.cancel_echo(None, x, y, taps=256))[-1][1], h) < -40


def test_memory_does_not_grow(rng):
    canceller, sizes = sysid.EchoCanceller(None, 8000, taps=64), []
    for x in rng.normal(size=(2, 8192)):
        canceller.process(x, x)
        canceller._untrained.fit._work = iter(())  # a generator has no pickle
        sizes.append(len(pickle.dumps(canceller)))
    assert sizes[1] < sizes[0] + 100


def test_measured_calls(data):
    x, y = studio.pair(data, "real_calls/farend_singletalk_")
    output = cancelled(None, x, y)
    y = y[: len(output)]
    assert removed_db(y, output) > 15
    assert removed_db(y, output, len(y) // 2) > 24
    x, echo, near = double_talk(data, 1, jumps=False)
    assert removed_db(echo, cancelled(None, x, echo + near) - near) > 17.3


def test_the_command_keeps_the_microphones_rate_and_length(rng, tmp_path):
    model, h = subspace_model(rng)
    x = studio.source("speech", 24_000, rng) / 10
    y = studio.sampled(studio.through(x, h), 12_345, ratio=0.5, late=200)
    names = [str(tmp_path / name) for name in ("model.npz", "far.wav", "heard.wav", "out.wav")]
    sysid.save_model(model, names[0])
    soundfile.write(names[1], x, FS, "FLOAT")
    soundfile.write(names[2], y, 8000, "FLOAT")
    result = CliRunner().invoke(main, ["cancel", *names[:3], "-o", names[3], "--json"])
    output, rate = soundfile.read(names[3])
    assert (len(output), rate) == (len(y), 8000)
    assert json.loads(result.output)["removed_db"] == pytest.approx(removed_db(y, output), abs=0.1)
    assert removed_db(y[:12_000], output[:12_000], 8000) > 20
    refused = CliRunner().invoke(main, ["cancel", *names[1:3], "-o", names[2]])
    assert "also an input" in refused.output
