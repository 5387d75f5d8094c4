"""Takes of a room, from the samples that a browser sends to the cards."""

import gc
import weakref

import numpy as np
import pytest
from click.testing import CliRunner
from rooms_heard import RATE, T60, heard, room
from scipy.signal import butter, sosfilt
from sysid_dashboard import server
from sysid_dashboard.figures.takes import decay_verdict, take_changes
from sysid_dashboard.pages.measurements import MeasurementsPage
from sysid_dashboard.widgets import recorder

from sysid_core.files.browser_takes import changes_db, take_of


def measure(page, samples):
    page.recorder.receive({"rate": RATE, "level": "Quiet", "samples": samples.astype("<f4").data})


def test_neither_latency_nor_volume_changes_a_take():
    takes = [
        take_of(heard(room(), latency, level), RATE, level)
        for latency, level in ((4000, -30), (4301, -18), (20_000, -30))  # thirds of a tap apart
    ]
    assert changes_db(takes).max() < -25
    assert np.linalg.norm(takes[1].response) == pytest.approx(
        np.linalg.norm(takes[0].response), 0.02
    )
    assert [one.decay.t60 for one in takes] == pytest.approx([T60] * 3, rel=0.05)
    assert "can be trusted" in decay_verdict(takes[0])


def test_a_change_of_the_treble_is_found_there():
    treble = sosfilt(butter(8, 1500, "high", fs=RATE, output="sos"), np.pad(room(1)[1:], (1, 0)))
    takes = {
        name: take_of(heard(one), RATE, -30)
        for name, one in (("A", room()), ("B", room() + 3 * treble))
    }
    assert "still like A at 125, 250, 500, 1000 Hz," in take_changes(takes).reading


@pytest.mark.parametrize(("noise", "words"), [(1e-3, "rough"), (2e-2, "too faint")])
def test_a_noisy_decay_time_is_not_trusted(noise, words):
    assert words in decay_verdict(take_of(heard(room(), noise=noise), RATE, -30))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda y: 0 * y, "only silence"),
        (lambda y: heard(0 * room(), noise=1e-3), "Unmute the loudspeaker"),
        (lambda y: np.clip(50 * y, -1, 1), "clipped"),
        (lambda y: np.clip(y, -0.02, 0.02), "clipped"),
        (lambda y: np.insert(y, 3 * RATE, np.zeros(128)), "without gaps"),
        (lambda y: y[:RATE], "length"),
    ],
)
def test_a_spoilt_take_is_refused_in_plain_words(spoil, words):
    with pytest.raises(ValueError, match=words):
        take_of(spoil(heard(room())), RATE, -30)


def test_earlier_takes_train_the_newest_and_outlast_the_example(monkeypatch):
    page = MeasurementsPage(None, ["estimate", "responses", "movement"])
    for latency in (4000, 4301, 5000):  # close enough to pass for the travel of sound
        measure(page, heard(room(), latency))
    page.start()
    feeds = page.board.feeds
    first, *later = feeds["model"].result.model.training.responses
    assert len(later) == 2
    assert np.sum((later - first) ** 2) < 0.02 * first @ first
    assert feeds["estimate"].result.estimate.trust > 0.5
    assert feeds["estimate"].result.estimate.predicted_error < 1e-5  # no ringing is cut off
    assert [one.name for one in page.settings.prior_training.responses.files] == [
        "Take 1.wav",
        "Take 2.wav",
    ]
    monkeypatch.setattr(recorder, "MOST_TAKES", 3)
    measure(page, heard(room()))
    assert "the limit" in page.recorder.notice

    page.settings.example = True
    assert len(feeds["model"].result.model.training) == 288
    page.recorder.receive({"remove": "Take 2"})
    assert list(feeds["movement"].result) == ["Take 1", "Take 3"]
    assert feeds["estimate"].result.estimate.trust is None
    take = weakref.ref(page.recorder.takes["Take 1"])
    page.close()
    gc.collect()
    assert take() is None


def test_the_experiments_keep_a_visitors_files_and_show_what_they_say():
    page = MeasurementsPage()
    page.slots["source"].zone.receive({"batch": "b", "names": ["x.wav"], "sizes": [1]})
    page.slots["source"].zone.receive({"batch": "b", "start": 0, "chunk": b"1"})
    errors = []
    for index in (0, 1):
        page.main[0].receive(index)
        found = next(page.computations["estimate"].request(page.settings).results())
        errors.append(found.estimate.predicted_error)
    assert errors[1] > 2 * errors[0]
    page.main[0].receive(1)
    assert [one.name for one in page.settings.used.source.files] == ["x.wav"]


def test_a_bad_certificate_is_named(tmp_path):
    (path := tmp_path / "class.pem").write_text("no certificate")
    for option, words in (("--certificate", "must be a PEM"), ("--key", "needs --certificate")):
        assert words in CliRunner().invoke(server.main, [option, str(path)]).output
