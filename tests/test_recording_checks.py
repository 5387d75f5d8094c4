"""What an estimate says of itself, against what is known of the recording."""

import numpy as np
import pytest
import studio
from studio import FS, db, decay, error_db, least_squares_db, noisy, sampled, source, through

import sysid_core as sysid
from sysid_core.recording import findings

EARS = (studio.MICROPHONE, (2.6, 1.2, 1.4))


def kinds(estimate):
    return {type(one) for one in estimate.findings}


@pytest.mark.parametrize("snr", [0, 15, 40])
def test_unexplained_is_the_noises_share_without_the_gain_of_overfitting(rng, snr):
    x = source("noise", 6000, rng)  # a fit of 1500 taps takes up a fifth of the noise: 1 dB
    y = noisy(through(x, decay(1500, rng)), snr, rng)
    estimate = sysid.identify(None, x, y, taps=1500, offset=0, method="ls")
    assert -0.3 < db(estimate.unexplained * (1 + 10 ** (snr / 10))) < 1.2


@pytest.mark.parametrize(("ratio", "ppm"), [(1, 0), (3, 0), (1, 150), (44_100 / FS, -80)])
def test_predict_follows_the_microphones_clock_on_another_and_longer_source(rng, ratio, ppm):
    h = studio.smoothed(decay(300, rng))
    x, other = source("noise", 2 * FS, rng), source("music", 3 * FS, rng)
    clock = {"late": 900, "ratio": ratio, "ppm": ppm}
    y = noisy(sampled(through(x, h), round(34_000 * ratio), **clock), 30, rng)
    estimate = sysid.identify(None, x, y, fs=FS, microphone_fs=round(FS * ratio))
    expected = sampled(through(other, h), round(50_000 * ratio), **clock)
    assert error_db(estimate.predict(other), expected) < -40
    with pytest.raises(ValueError, match="2 channel"):
        estimate.predict([x, x])
    assert db(estimate.unexplained) == pytest.approx(-30, abs=0.5)


@pytest.mark.parametrize("kind", ["noise", "speech"])
def test_a_second_talker_is_weighed_down_and_the_error_is_honest(rng, kind):
    x = source(kind, 4 * FS, rng)
    clean = through(x, decay(600, rng))
    y = noisy(clean, 40, rng) + studio.second_talker(clean, rng)
    auto, plain = (sysid.identify(None, x, y, taps=700, method=name) for name in ("auto", "ls"))
    errors = [error_db(one.predict(x), clean) for one in (auto, plain)]
    assert errors[0] < errors[1] - 10
    assert db([auto.predicted_error, plain.predicted_error]) == pytest.approx(errors, abs=4)
    assert not kinds(auto) & {findings.PathVaries, findings.ClockDrift}


@pytest.mark.parametrize("trained", [False, True])
def test_a_path_that_moves_is_named_as_that_and_not_as_drift(rng, trained):
    x = source("noise", 3 * FS, rng)
    clean = studio.moving(x, studio.from_line(np.linspace(0.1, 0.4, 60)))
    estimate = sysid.identify(studio.line_model() if trained else None, x, noisy(clean, 30, rng))
    assert findings.PathVaries in kinds(estimate)
    assert findings.ClockDrift not in kinds(estimate)
    assert db(estimate.predicted_error) == pytest.approx(
        error_db(estimate.predict(x), clean), abs=4
    )


def test_a_tail_is_found_with_speech(rng):
    h = sysid.simulate(sysid.Room((6, 5, 3), t60=1), (4, 2, 1.4), [(1.5, 3, 1.6)], taps=8192)[0]
    x = source("speech", 6 * FS, rng)
    clean = through(x, h)
    estimate = sysid.identify(None, x, noisy(clean, 40, rng), fs=FS, taps=1024)
    actual = error_db(estimate.predict(x), clean)
    assert [type(one) for one in studio.problems(estimate)] == [findings.Tail]
    assert db([estimate.tail, estimate.predicted_error]) == pytest.approx([actual] * 2, abs=3)


@pytest.mark.parametrize("kind", ["noise", "speech"])
def test_a_short_source_is_not_taken_for_a_tail(rng, kind):
    x = source(kind, 3 * 1024, rng)
    y = noisy(through(x, studio.from_line(0.2)), 30, rng)
    estimate = sysid.identify(None, x, y, taps=1024)
    assert studio.problems(estimate) == []
    assert estimate.tail < 1e-3


@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.parametrize(
    ("played", "heard"), [("noise", "noise"), ("speech", "music"), ("exponential sweep", "speech")]
)
def test_a_source_that_is_not_there_has_no_position_trust_or_drift(rng, trained, played, heard):
    x, y = source(played, 2 * FS, rng), source(heard, 2 * FS + 1500, rng)
    estimate = sysid.identify(studio.line_model() if trained else None, x, y, fs=FS)
    assert not estimate.found
    assert findings.SourceNotFound in kinds(estimate)
    assert findings.ClockDrift not in kinds(estimate)
    assert (estimate.position, estimate.position_uncertainty) == (None, None)
    assert estimate.trust == (0 if trained else None)


@pytest.mark.parametrize("snr", [-10, 10])
def test_position_uncertainty_is_the_size_of_the_true_distance(rng, snr):
    distances, stated = [], []
    for along in rng.uniform(0.05, 0.45, 16):
        x = source("noise", 5000, rng)
        y = noisy(through(x, studio.from_line(along)), snr, rng)
        estimate = sysid.identify(studio.line_model(), x, y)
        distances.append(np.linalg.norm(estimate.position - studio.on_line(along)))
        stated.append(estimate.position_uncertainty)
    assert 0.5 < np.linalg.norm(distances) / np.linalg.norm(stated) < 2


@pytest.fixture(scope="module")
def two_microphones():
    along = np.linspace(0, 0.5, 200)
    responses = np.stack([studio.from_line(along, ear, 512) for ear in EARS], axis=1)
    return sysid.TrainingSet(responses[:, :, None], FS, studio.on_line(along))


@pytest.mark.parametrize("trained", [False, True])
def test_microphones_share_one_offset_drift_and_position(rng, two_microphones, trained):
    h = np.array([studio.from_line(0.31, ear, 512) for ear in EARS])
    x = studio.below(source("noise", 2 * FS, rng), 0.45)
    clean = sampled(through(x, h), 36_000, late=2000, ppm=90)
    model = sysid.fit(two_microphones) if trained else None
    estimate = sysid.identify(model, x, noisy(clean, 20, rng), fs=FS)
    assert estimate.drift == pytest.approx(90, abs=0.5)
    peaks = estimate.offset + np.argmax(abs(estimate.response), axis=1)
    assert peaks == pytest.approx(2000 + np.argmax(abs(h), axis=1), abs=1)
    bound = least_squares_db(512, 36_000, 20) + (-10 if trained else 3)
    assert error_db(estimate.predict(x), clean) < bound
    if trained:
        assert estimate.position == pytest.approx(studio.on_line(0.31), abs=0.002)
        with pytest.raises(ValueError, match="microphone"):
            sysid.identify(model, x, clean[0])


def test_evaluate_takes_a_microphone_axis(two_microphones):
    result = sysid.evaluate(two_microphones, methods=["ls", "auto"], trials=4, snrs=[10])
    plain, auto = (result.curves[name].level()[0][0] for name in ("ls", "auto"))
    assert plain == pytest.approx(least_squares_db(512, result.samples + 511, 10), abs=0.5)
    assert auto < plain - 12


def test_the_summary_is_in_plain_words(rng):
    x = studio.below(source("noise", 2 * FS, rng), 0.48)
    y = noisy(sampled(through(x, decay(300, rng)), 34_000, late=1000, ppm=50), 10, rng)
    estimate = sysid.identify(None, x, y, fs=FS, taps=400, offset=950, drift=50, edges="full")
    explained, clock, length = estimate.summary().splitlines()[1:4]
    words = explained.split()
    assert explained == (
        f"Explained: {words[1]} of the microphone's energy; the rest is {words[-3]} dB down."
    )
    assert float(words[1].removesuffix("%")) == pytest.approx(100 * 10 / 11, abs=0.5)
    assert float(words[-3]) == pytest.approx(db(11), abs=0.3)
    assert clock == "Offset: 950 samples. Clock drift: 50.0 ppm, corrected."
    assert length.startswith("Length: 400 taps (25 ms at 16000 Hz). Edges: full. Band: ")
