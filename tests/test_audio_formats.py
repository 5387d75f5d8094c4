"""Audio as phones, pipes and interrupted recorders leave it."""

import io
import struct

import av
import numpy as np
import pytest
import soundfile
from scipy import signal
from scipy.io import savemat

from sysid_core.files.access import File
from sysid_core.files.audio import read_audio

FS = 16_000
TONES = np.sin(np.outer([0.11, 0.23], np.arange(20_000)) * np.linspace(1, 2, 20_000))
PCM = (9000 * TONES).astype("<i2")
SAMPLES = PCM / 2**15


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def encoded(stream, container, codec, **options):
    with av.open(stream, "w", format=container, options=options) as output:
        track = output.add_stream(codec, rate=FS, layout="stereo")
        frame = av.AudioFrame.from_ndarray(PCM.T.reshape(1, -1), format="s16", layout="stereo")
        frame.sample_rate, frame.pts = FS, 0
        output.mux(track.encode(frame))
        output.mux(track.encode(None))
    return stream.getvalue()


def read(name, content):
    samples, fs = read_audio(File.in_memory(name, content))
    assert fs == FS
    return samples


@pytest.mark.parametrize(
    ("kind", "codec", "options"),
    [
        ("wav", "pcm_s16le", {}),
        ("wav", "pcm_s16le", {"rf64": "always"}),
        ("aiff", "pcm_s16be", {}),
        ("au", "pcm_s16be", {}),
        ("caf", "pcm_s16le", {}),
        ("flac", "flac", {}),
    ],
)
def test_audio_from_a_pipe_is_read_whole(kind, codec, options):
    content = encoded(Pipe(), kind, codec, **options)
    np.testing.assert_array_equal(read(f"a.{kind}", content), SAMPLES)


@pytest.mark.parametrize("kind", ["WAV", "RF64", "AIFF", "AU", "CAF", "W64"])
def test_a_recorder_that_never_closed_its_file(kind):
    stream = io.BytesIO()
    with soundfile.SoundFile(stream, "w", FS, 2, "PCM_16", format=kind) as sound:
        sound.write(PCM.T)
        content = stream.getvalue()
    np.testing.assert_array_equal(read(f"a.{kind}", content), SAMPLES)


def wav(riff, data, after=b""):
    form = struct.pack("<IHHIIHH", 16, 1, 2, FS, 4 * FS, 4, 16)
    head = b"RIFF%bWAVEfmt %bdata%b" % (struct.pack("<I", riff), form, struct.pack("<I", data))
    return head + PCM.T.tobytes() + after


@pytest.mark.parametrize(
    "content",
    [
        wav(0, 0),
        wav(36, 0),
        wav(0xFFFFFFFF, 0xFFFFFFFF),
        wav(4036, 4000),
        wav(80_344, 80_000, b"note" + struct.pack("<I", 300) + b"x" * 300),
    ],
    ids=["zeros", "empty", "largest", "stale", "a chunk follows"],
)
def test_the_samples_of_a_wav_are_all_read_and_nothing_else(content):
    np.testing.assert_array_equal(read("a.wav", content), SAMPLES)


def test_a_lossless_m4a_is_exact():
    np.testing.assert_array_equal(read("a.m4a", encoded(io.BytesIO(), "ipod", "alac")), SAMPLES)


def test_a_phones_m4a_starts_on_time():
    samples = read("a.m4a", encoded(io.BytesIO(), "ipod", "aac"))[:, : PCM.shape[1]]
    assert signal.correlate(samples[0], SAMPLES[0]).argmax() == PCM.shape[1] - 1
    assert np.std(samples - SAMPLES) < 0.1 * SAMPLES.std()


def test_a_damaged_m4a_is_named():
    with pytest.raises(ValueError, match=r"a\.m4a: cannot be read as audio"):
        read("a.m4a", b"not audio")


def test_a_recording_in_a_mat_file():
    savemat(stream := io.BytesIO(), {"y": SAMPLES.T, "Fs": FS})
    np.testing.assert_array_equal(read("a.mat", stream.getvalue()), SAMPLES)
