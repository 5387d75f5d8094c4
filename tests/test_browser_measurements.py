import io
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from sysid_dashboard.widgets import uploads

import sysid_core as sysid

PAGE = ("Your measurements", "Responses")


def wav(name, samples):
    soundfile.write(stream := io.BytesIO(), samples, 8000, "FLOAT", format="WAV")
    return {"name": name, "mimeType": "audio/wav", "buffer": stream.getvalue()}


def drop(visitor, slot, files):
    visitor.page.locator(f".drop-{slot} input[type=file]").set_input_files(files)


def test_files_in_model_and_response_out_and_private(visit, rng):
    owner, other = visit(), visit()
    for visitor in (owner, other):
        visitor.open(*PAGE)
    assert owner.captions()["Responses"]["basis"] == "simulated example"
    responses, x = rng.normal(size=(6, 64)) * 0.9 ** np.arange(64), rng.normal(size=4000)
    table = "x;y;z\n" + "\n".join(f"0,{i};1;1" for i in range(6))
    files = [wav(f"{i}.wav", h) for i, h in enumerate(responses)]
    drop(
        owner,
        "responses",
        [*files, {"name": "p.csv", "mimeType": "text/csv", "buffer": table.encode()}],
    )
    drop(owner, "source", [wav("x.wav", x)])
    drop(owner, "microphone", [wav("y.wav", np.convolve(x, responses[2])[:4000])])
    owner.page.get_by_text("6 responses of 64 taps at 8000 Hz, with positions").wait_for()
    owner.page.get_by_text("position (0.2, 1, 1) m").wait_for()
    np.testing.assert_allclose(owner.plotted("Estimate", "Auto"), responses[2], atol=1e-4)
    assert soundfile.read(owner.download("Response"))[0] == pytest.approx(responses[2], abs=1e-4)
    np.testing.assert_allclose(
        sysid.load_model(owner.download("Model")).training.responses, responses, atol=1e-6
    )
    assert "288 responses" in other.captions()["Responses"]["reading"]


def test_a_bad_file_is_named_as_text(visit):
    visitor = visit()
    visitor.open(*PAGE)
    name = "<img src=x onerror=alert(1)>*a*:material-home:.wav"
    drop(visitor, "responses", [{"name": name, "mimeType": "audio/wav", "buffer": b"nothing"}])
    visitor.page.get_by_text(f"{name}: cannot be read as audio").wait_for()
    assert visitor.page.locator("img[src=x]").count() == 0


def test_the_server_refuses_an_upload_past_its_limit(monkeypatch):
    monkeypatch.setattr(uploads, "MOST_BYTES", 10)
    received, refusals = [], []
    dropper = uploads.Dropper(received.append, refusals.append)
    for chunk in (1, 2, 3):
        data = {"name": "big.wav", "chunk": chunk, "total_chunks": 3, "data": b"123456"}
        dropper._process_event(SimpleNamespace(event_name="upload_event", data=data))
    assert received == []
    assert [message.split(":")[0] for message in refusals] == ["big.wav"]
