import base64
import io

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

import sysid_core as sysid

FS = 8000
expect.set_options(timeout=30_000)


def named(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def wav(name, samples):
    soundfile.write(stream := io.BytesIO(), samples, FS, "FLOAT", format="WAV")
    return named(name, stream.getvalue())


def npz(name, **arrays):
    np.savez(stream := io.BytesIO(), **arrays)
    return named(name, stream.getvalue())


def table(step):
    return "file,x,y,z\n" + "".join(f"{i}.wav,{i * step},1,1\n" for i in range(6))


def zone(visitor, slot):
    return visitor.page.locator(f".drop-{slot}")


def pick(visitor, slot, *files):
    with visitor.page.expect_file_chooser() as chooser:
        zone(visitor, slot).get_by_role("button", name="File").first.click()
    chooser.value.set_files(list(files))


def drop_folder(visitor, folder):
    """As from a file manager: the browser itself makes the folder's entries."""
    box = zone(visitor, "responses").bounding_box()
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    session = visitor.page.context.new_cdp_session(visitor.page)
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": box["x"] + 20, "y": box["y"] + 15, "data": data}
        session.send("Input.dispatchDragEvent", event)


def button(visitor, name):
    return visitor.page.get_by_role("button", name=name, exact=True)


def sees(visitor, text):
    expect(visitor.page.get_by_text(text).first).to_be_in_viewport()


def played(visitor, label):
    address = visitor.page.get_by_label(label, exact=True).get_attribute("src")
    return soundfile.read(io.BytesIO(base64.b64decode(address.split(",")[1])))[0]


@pytest.fixture
def responses(rng):
    return rng.normal(size=(6, 64)) * 0.9 ** np.arange(64)


@pytest.fixture
def visitor(visit):
    return visit("?page=measurements&trials=1&channel=1&loudspeakers=False")  # as 0.1.0 wrote it


def test_a_dropped_folder_is_listed_edited_and_private(visitor, visit, responses, rng, tmp_path):
    (folder := tmp_path / "room").mkdir()
    for i, h in enumerate(responses):
        soundfile.write(folder / f"{i}.wav", h, FS, "FLOAT")
    (folder / "README.txt").write_text("Six responses.")
    (folder / "positions.csv").write_text(table(0.1))
    drop_folder(visitor, folder)
    sees(visitor, "6 responses of 64 taps at 8000 Hz, with positions")
    sees(visitor, "Skipped room/README.txt")
    sees(visitor, "Add a recording in step 2")
    expect(button(visitor, "Response")).to_be_disabled()
    assert len(sysid.load_model(visitor.download("Model")).training) == 6

    x = rng.normal(size=4000)
    pick(visitor, "source", wav("x.wav", x))
    sees(visitor, "Add what was heard")
    pick(visitor, "microphone", wav("y.wav", np.convolve(x, responses[2])[:4000]))
    sees(visitor, "position (0.2, 1, 1) m")
    pick(visitor, "responses", named("positions.csv", table(0.2).encode()))
    sees(visitor, "position (0.4, 1, 1) m")

    visitor.open("Local PCA", "Room")
    visitor.open("Your measurements", "Estimate")
    np.testing.assert_allclose(visitor.plotted("Estimate", "Auto"), responses[2], atol=1e-4)
    assert soundfile.read(visitor.download("Response"))[0] == pytest.approx(responses[2], abs=1e-4)
    for name in ("positions.csv", "0.wav"):
        button(visitor, f"Remove room/{name}").click()
    sees(visitor, "5 responses of 64 taps")
    saved = sysid.load_model(visitor.download("Model")).training.responses
    np.testing.assert_allclose(saved, responses[1:], atol=1e-6)
    sees(visit("?page=measurements&trials=1"), "288 responses")


def test_each_file_has_its_own_answers_and_sets_do_not_merge_unasked(visitor, responses, rng):
    ears = np.stack([responses[::-1], responses], axis=1)
    pick(visitor, "responses", npz("ears.npz", h=ears))
    zone(visitor, "responses").get_by_label("Which channel").select_option("Channel 1")
    visitor.page.get_by_label("What is the sample rate").fill(str(FS))
    visitor.page.keyboard.press("Enter")
    sees(visitor, "6 responses of 64 taps at 8000 Hz")
    x = rng.normal(size=4000)
    pick(visitor, "source", wav("x.wav", x))
    pick(visitor, "microphone", wav("y.wav", np.convolve(x, responses[2])))
    assert soundfile.read(visitor.download("Response"))[0] == pytest.approx(responses[2], abs=1e-4)

    pick(visitor, "responses", npz("other.npz", h=responses[:4], fs=16_000))
    sees(visitor, "Is other.npz a new set")
    expect(button(visitor, "Model")).to_be_disabled()
    button(visitor, "Replace the set").click()
    sees(visitor, "4 responses of 64 taps at 16000 Hz")
    expect(zone(visitor, "responses")).not_to_contain_text("ears.npz")
    button(visitor, "Clear").click()
    expect(button(visitor, "Model")).to_be_disabled()


def test_a_late_recording_alone_gives_a_response_and_aligned_players(visitor, responses, rng):
    x = 0.1 * rng.normal(size=8000)
    name = "<img src=x onerror=alert(1)>*a*:material-home:.wav"
    pick(visitor, "source", wav("x.wav", x))
    pick(visitor, "microphone", named(name, b"nothing"))
    sees(visitor, f"{name}: cannot be read as audio")
    assert visitor.page.locator("img[src=x]").count() == 0
    pick(visitor, "microphone", wav("y.wav", rng.normal(size=8000)))
    sees(visitor, "The microphone does not contain this source")
    expect(button(visitor, "Response")).to_be_disabled()

    y = np.concatenate([np.zeros(3500), np.convolve(x, responses[0]), np.zeros(500)])
    pick(visitor, "microphone", wav("y.wav", y + 1e-4 * rng.normal(size=len(y))))
    sees(visitor, "Explained: 99.9")
    visitor.wait()
    hertz, level = (np.array(visitor.plotted("Frequency response", "Auto", c)) for c in "xy")
    truth = np.exp(-2j * np.pi * np.outer(hertz, np.arange(64)) / FS) @ responses[0]
    assert np.median(abs(level - 20 * np.log10(abs(truth)))) < 0.1
    for card in ("Decay", "Listen"):
        visitor.page.get_by_label(card, exact=True).scroll_into_view_if_needed()
    sees(visitor, "Sound takes 0.01 s to die away")
    visitor.wait_until(lambda: len(played(visitor, "Microphone")) < len(y))
    heard, modelled = (played(visitor, n) for n in ("Microphone", "Source through the estimate"))
    assert heard.std() > 0.1
    np.testing.assert_allclose(modelled, heard, atol=2e-3)
