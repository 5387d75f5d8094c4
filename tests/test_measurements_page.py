"""The page "Your measurements", worked through the messages that a browser sends."""

import gc
import io
import pickle
import weakref

import numpy as np
import pytest
import soundfile
from sysid_dashboard import figures
from sysid_dashboard.pages.measurements import MeasurementsPage
from sysid_dashboard.pages.measurements.wording import remark
from sysid_dashboard.runtime.own_data import Identified, Trained
from sysid_dashboard.widgets import shelf

import sysid_core as sysid
from sysid_core.acoustics.frequency_response import frequency_response
from sysid_core.experiments.evaluation import Evaluation
from sysid_core.experiments.results import Outcome
from sysid_core.files.access import File, FileError, Question
from sysid_core.files.model_file import write_model

FS = 8000


def written(write, *arguments, **options):
    write(stream := io.BytesIO(), *arguments, **options)
    return stream.getvalue()


def wav(samples):
    return written(soundfile.write, np.transpose(samples), FS, "FLOAT", format="WAV")


def announce(page, slot, files):
    sizes = [len(content) for content in files.values()]
    page.slots[slot].zone.receive({"batch": "b", "names": list(files), "sizes": sizes})
    return b"".join(files.values())


def send(page, slot, start, chunk):
    page.slots[slot].zone.receive({"batch": "b", "start": start, "chunk": chunk})


def drop(page, slot, files):
    send(page, slot, 0, announce(page, slot, files))


def answer(page, slot, option, text):
    page.slots[slot].zone.receive({"option": option, "answer": text})


def said(page, slot):
    return " ".join(one["text"] for one in page.slots[slot].zone.remarks)


def questions(page, slot):
    remarks = page.slots[slot].zone.remarks
    return [
        (one["file"], one["option"]) for one in remarks if one["is_problem"] and "option" in one
    ]


def result(page, source):
    return page.board.feeds[source].result


@pytest.fixture
def page():
    page = MeasurementsPage(None, ["estimate", "responses"])
    page.slots["source"].zone.receive({"action": "clear"})  # spares the example's estimate
    page.start()
    yield page
    page.close()


@pytest.fixture
def responses(rng):
    return rng.normal(size=(38, 64)) * 0.9 ** np.arange(64)


def test_there_is_no_model_until_the_last_file_has_arrived(page, responses):
    stream = announce(page, "responses", {f"{i}.wav": wav(h) for i, h in enumerate(responses)})
    cut = 12 * len(stream) // 38 + 5
    send(page, "responses", 0, stream[:cut])
    send(page, "responses", 0, stream[:cut])  # again, as a view that is drawn anew sends it
    assert page.slots["responses"].zone.transfer["count"] == "12 of 38"
    assert not isinstance(result(page, "model"), Trained)
    send(page, "responses", cut, stream[cut:])
    np.testing.assert_allclose(result(page, "model").model.training.responses, responses, atol=1e-6)


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_FILES"])
def test_the_limits_count_the_files_that_are_already_there(page, monkeypatch, limit):
    monkeypatch.setattr(shelf, limit, 2)
    page.slots["responses"].zone.receive({"action": "clear"})
    for name in "abbc":
        drop(page, "responses", {f"{name}.txt": b"1"})
    assert list(page.slots["responses"].shelf.files) == ["a.txt", "b.txt"]
    announce(page, "responses", {"c.txt": b"1"})
    assert "past the limit" in page.slots["responses"].zone.transfer["notice"]


def test_more_bytes_than_were_announced_are_refused(page):
    announce(page, "source", {"x.wav": b"1"})
    send(page, "source", 0, b"12")
    assert "larger than was announced" in page.slots["source"].zone.transfer["notice"]
    assert page.slots["source"].shelf.files == {}


def test_a_second_set_joins_only_when_told_to(page, responses):
    for name in "ab":
        drop(page, "responses", {f"{name}.npz": written(np.savez, h=responses, fs=FS)})
    assert not isinstance(result(page, "model"), Trained)
    page.slots["responses"].zone.receive({"action": "add"})
    assert len(result(page, "model").model.training) == 76
    assert "2 files were joined" in said(page, "responses")


def test_a_model_keeps_its_settings_and_a_newer_one_is_refused(page, responses):
    model = sysid.fit(sysid.TrainingSet(responses, FS), k=3, centred=False)
    content = written(lambda stream: write_model(model, stream))
    drop(page, "responses", {"m.npz": content})
    loaded = result(page, "model").model
    assert (loaded.k, loaded.centred) == (3, False)
    newer = dict(np.load(io.BytesIO(content))) | {"format_version": 99}
    drop(page, "responses", {"m.npz": written(np.savez, **newer)})
    assert "has format version 99" in said(page, "responses")


def test_questions_come_in_turn_and_their_answers_leave_with_the_file(page, responses):
    content = written(np.savez, left=responses, right=responses[:9])
    for _ in range(2):
        drop(page, "responses", {"a.npz": content})
        for option, text in (("variable", "right"), ("fs", "8000")):
            assert questions(page, "responses") == [("a.npz", option)]
            assert "--" not in said(page, "responses")
            answer(page, "responses", option, text)
        assert "9 responses of 64 taps at 8000 Hz" in said(page, "responses")
    answer(page, "responses", "fs", "nan")
    assert "sample rate" in page.slots["responses"].zone.transfer["notice"]


def test_files_of_one_name_are_asked_apart_and_all_channels_can_be_kept(page, responses, rng):
    x, h = rng.normal(size=(2, 4000)), responses[:4].reshape(2, 2, -1)
    y = [sum(map(np.convolve, x, paths, strict=True)) for paths in h]
    drop(page, "source", {"audio.wav": wav(x)})
    drop(page, "microphone", {"audio.wav": wav(y)})
    page.settings.taps = 64
    assert questions(page, "source") == []
    answer(page, "microphone", "channel", "microphones")
    assert questions(page, "source") == [("audio.wav", "source_channel")]
    answer(page, "source", "source_channel", "loudspeakers")
    np.testing.assert_allclose(result(page, "estimate").estimate.response, h, atol=1e-3)
    layers = next(iter(page.board.cards.values())).chart.layers
    assert layers[1].name == "Microphone 0, loudspeaker 1"


def test_raw_recordings_become_a_training_set(page, responses, rng):
    x = rng.normal(size=4000)
    heard = {f"{i}.wav": wav(np.convolve(x, h)) for i, h in enumerate(responses[:3])}
    drop(page, "responses", heard)
    drop(page, "played", {"x.wav": wav(x)})
    files = [File.in_memory(*one) for one in heard.items()]
    expected = sysid.read_training(files, source=File.in_memory("x.wav", wav(x)))
    np.testing.assert_allclose(result(page, "model").model.training.responses, expected.responses)


def test_a_method_that_needs_training_says_so(page, responses, rng):
    x = rng.normal(size=4000)
    drop(page, "source", {"x.wav": wav(x)})
    drop(page, "microphone", {"y.wav": wav(np.convolve(x, responses[0]))})
    page.settings.method = "local-pca"
    assert page.settings.lack.startswith("Local PCA needs training")
    page.settings.method = "ls"
    for taps in (None, 1):
        page.settings.taps = taps
        assert isinstance(result(page, "estimate"), Identified)


def test_a_set_of_two_microphones_takes_both_channels_of_a_recording(page, responses, rng):
    ears, x = responses.reshape(19, 2, -1), rng.normal(size=4000)
    drop(page, "responses", {f"{i}.wav": wav(pair) for i, pair in enumerate(ears)})
    answer(page, "responses", "channel", "microphones")
    drop(page, "source", {"x.wav": wav(x)})
    drop(page, "microphone", {"y.wav": wav([np.convolve(x, h) for h in ears[3]])})
    found = result(page, "estimate").estimate.response
    np.testing.assert_allclose(found.reshape(2, -1), ears[3], atol=1e-3)


@pytest.mark.parametrize(
    ("auto_db", "start", "end"),
    [
        ((-14, -3), "Yes. Training cuts the error 25-fold in the most noise", "3.0 dB below."),
        ((-14, 2), "In some noise. Training cuts", "at 20 dB it is 2.0 dB above."),
        ((-0.5, -0.1), "Hardly. Training changes little", "0.1 dB below."),
    ],
)
def test_whether_training_helps_is_a_sentence_with_the_legends_names(auto_db, start, end):
    levels = {"kernel": np.zeros(2), "auto": np.array(auto_db)}
    outcome = {name: Outcome(10 ** (level / 10), np.ones(2)) for name, level in levels.items()}
    chart = figures.left_out_errors(Evaluation((-10, 20), 5000, (outcome, outcome), 2))
    assert chart.reading.startswith(start)
    assert chart.details.endswith(end)
    assert all(layer.name in chart.reading for layer in chart.layers if layer.legend)


def test_closing_frees_the_uploads(page, responses):
    drop(page, "responses", {"a.npz": written(np.savez, h=responses, fs=FS)})
    upload = weakref.ref(page.settings.inputs.responses)
    page.close()
    gc.collect()
    assert upload() is None
    assert page.slots["responses"].shelf.files == {}


@pytest.mark.parametrize(
    ("advice", "words"),
    [
        ("a: is unclear. Give --time-axis, from 0.", "a: is unclear."),
        ("a: is a second table. Choose one with --positions.", "Remove one of them."),
        ("a: states 8 Hz, not 9. Leave out --fs.", "Clear the answer for the sample rate."),
        ("take--fs.wav: is silent.", "take--fs.wav: is silent."),
    ],
)
def test_advice_is_in_the_words_of_the_page(advice, words):
    assert remark(advice)["text"].endswith(words)


def test_a_question_survives_the_way_to_another_process():
    error = pickle.loads(pickle.dumps(FileError("a: why", "a", Question("fs"))))
    assert (str(error), error.file, error.question) == ("a: why", "a", Question("fs"))


def test_frequency_response_of_a_two_tap_filter():
    hertz, level = frequency_response(np.array([1, 0.5]), FS)
    expected = 10 * np.log10(1.25 + np.cos(2 * np.pi * hertz / FS))
    np.testing.assert_allclose(level, expected, atol=0.05)


def test_a_call_is_cancelled_once_asked_for_and_downloads_whole(rng):
    page = MeasurementsPage(None, ["removed", "call"])
    x = 0.1 * rng.standard_normal(3 * FS)
    y = np.convolve(x, [0, 0, 0.5, -0.2])[: len(x)] + 1e-4 * rng.standard_normal(len(x))
    drop(page, "source", {"far.wav": wav(x)})
    drop(page, "microphone", {"near.wav": wav([x, y])})
    page.start()
    cards, button = page.board.cards.values(), page._downloads["call"]
    assert not any(card.visible for card in cards)
    page.settings.cancel = True
    assert button.disabled
    assert questions(page, "microphone") == [("near.wav", "channel")]
    answer(page, "microphone", "channel", "microphones")
    assert "one microphone" in said(page, "microphone")
    answer(page, "microphone", "channel", "1")
    output, rate = soundfile.read(button.callback())
    assert (len(output), rate, button.disabled) == (len(y), FS, False)
    ninth = slice(2 * FS, 9 * FS // 4)  # quarter second
    removed = 10 * np.log10(np.var(y[ninth]) / np.var(output[ninth]))
    assert removed > 30
    assert next(iter(cards)).chart.layers[0].y[8] == pytest.approx(removed, abs=0.05)
