"""Measuring a room in Chromium, with a file as its microphone."""

import re

import pytest
import soundfile
from playwright.sync_api import expect
from rooms_heard import RATE, T60, heard, room

expect.set_options(timeout=30_000)

# Notes each microphone that is opened and the peak of each sound that is played.
SPY = """() => {
    const devices = navigator.mediaDevices, open = devices.getUserMedia.bind(devices);
    const {start} = AudioBufferSourceNode.prototype;
    Object.assign(window, {tracks: [], asked: [], peaks: []});
    devices.getUserMedia = async wish => {
        if (window.refusal) throw new DOMException("", refusal);
        const stream = await open(wish);
        tracks.push(...stream.getTracks());
        asked.push(tracks.at(-1).getSettings());
        return stream;
    };
    AudioBufferSourceNode.prototype.start = function () {
        peaks.push(this.buffer.getChannelData(0).reduce((a, b) => Math.max(a, b)));
        start.call(this);
    };
}"""


@pytest.fixture(scope="module")
def browser_flags(tmp_path_factory):
    path = tmp_path_factory.mktemp("microphone") / "room.wav"
    # The file starts when the microphone opens, which on a busy machine is long before the take.
    soundfile.write(path, 10 * heard(room(), latency=RATE // 2), RATE, "PCM_16")
    return (
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={path}%noloop",
    )


def test_a_room_is_measured_twice_and_the_microphone_is_always_released(visit):
    visitor = visit("?page=measurements&trials=1")
    page = visitor.page
    page.evaluate(SPY)
    measure = page.get_by_role("button", name="Measure this room")

    def shows(text):
        expect(page.get_by_text(text).first).to_be_visible()

    def is_released():
        return page.evaluate("tracks.every(track => track.readyState === 'ended')")

    for refusal, words in (("NotAllowedError", "was refused"), ("NotFoundError", "No microphone")):
        page.evaluate("name => { window.refusal = name }", refusal)
        measure.click()
        shows(words)
    page.evaluate("window.refusal = null")

    for take in ("Take 1", "Take 2"):
        kept = page.get_by_text(f"{take}, with no training")
        for _ in range(5):  # on a busy machine the fake microphone has gaps, like a real one
            measure.click()
            expect(page.get_by_role("button", name="Stop")).to_be_visible()
            expect(kept.or_(page.get_by_text("without gaps"))).to_be_visible()
            assert is_released()
            if kept.count():
                break
        expect(kept).to_be_visible()
    shows(re.compile("Take 2 .* Take 1"))
    visitor.wait()
    seconds = re.search(r"takes ([\d.]+) s", visitor.captions()["Decay"]["reading"])[1]
    assert float(seconds) == pytest.approx(T60, rel=0.2)
    assert max(page.evaluate("peaks")) == pytest.approx(10 ** (-30 / 20), rel=0.05)
    for name in ("echoCancellation", "noiseSuppression", "autoGainControl"):
        assert {one[name] for one in page.evaluate("asked")} == {False}

    for role, name in (("button", "Stop"), ("tab", "Sweeps")):
        measure.click()
        shows("Recording. Keep still")
        assert not is_released()
        page.get_by_role(role, name=name).click()
        visitor.wait_until(is_released)
    page.get_by_role("tab", name="Your measurements").click()
    page.get_by_role("button", name="Remove Take 2").click()
    shows("Take 1, with no training")
    expect(page.get_by_text("Take 3")).to_have_count(0)

    page.evaluate("Object.defineProperty(window, 'isSecureContext', {value: false}), 0")
    measure.click()
    shows("localhost or HTTPS")
