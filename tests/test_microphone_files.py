from pathlib import Path

import h5py
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from scipy.io import loadmat, savemat

import sysid_core as sysid
from sysid_core.cli import main

FIXTURES = Path(__file__).parent / "fixtures"
# (n, microphones, loudspeakers, taps)
H = (np.random.default_rng(5).normal(size=(12, 3, 2, 80)) * 0.85 ** np.arange(80)).astype("f4")
ONE_LOUDSPEAKER = H[:, :, :1]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def wavs(h):
    Path("set").mkdir()
    for index, response in enumerate(h):
        soundfile.write(f"set/{index}.wav", response[:, 0].T, 8000, "FLOAT")
    return "set"


def sofa(stored, kind):
    with h5py.File("a.sofa", "w") as file:
        file["Data.IR"], file["Data.SamplingRate"] = stored, [8000]
        file.attrs["DataType"] = kind
    return "a.sofa"


def npz(stored, **others):
    np.savez("a.npz", h=stored, fs=8000, **others)
    return "a.npz"


def mat(stored):
    savemat("a.mat", {"h": stored, "fs": 8000})
    return "a.mat"


def model(h):
    sysid.save_model(sysid.fit(sysid.TrainingSet(h, 8000)), "m.npz")
    return "m.npz"


@pytest.mark.parametrize(
    ("shape", "counts"), [((80,), (1, 1)), ((2, 80), (1, 2)), ((3, 2, 80), (3, 2))]
)
def test_a_set_keeps_its_form_and_knows_its_counts(shape, counts):
    h = np.arange(4 * np.prod(shape)).reshape(4, *shape)
    training = sysid.TrainingSet(h, 8000)
    for one in (training, training.subset(np.arange(3))):
        assert (one.shape, (one.microphones, one.loudspeakers), one.taps) == (shape, counts, 80)
        np.testing.assert_array_equal(one.rows(np.array([2])), [h[2].ravel()])


@pytest.mark.parametrize(
    ("shape", "message"),
    [((2, 65, 1, 4), "microphones = 65"), ((2, 2, 9, 4), "loudspeakers = 9"), ((2,) * 5, "shape")],
)
def test_too_many_channels_or_axes_are_refused(shape, message):
    with pytest.raises(ValueError, match=message):
        sysid.TrainingSet(np.ones(shape), 8000)


@pytest.mark.parametrize(
    ("h", "write"),
    [
        (ONE_LOUDSPEAKER, wavs),
        (ONE_LOUDSPEAKER, lambda h: sofa(h[:, :, 0], "FIR")),
        (H, lambda h: sofa(h.swapaxes(2, 3), "FIR-E")),
        (H, npz),
        (H[:2, :, :1], npz),
        (ONE_LOUDSPEAKER, lambda h: npz(h[:, :, 0])),
        (H[:2, :, :1], lambda h: npz(h[:, :, 0], positions=np.eye(2, 3))),
        (ONE_LOUDSPEAKER, lambda h: mat(h[:, :, 0].T)),
        (H, lambda h: mat(np.moveaxis(h, -1, 0))),
        (H, model),
    ],
)
def test_every_container_gives_all_microphones_or_one(h, write):
    name = write(h)
    np.testing.assert_array_equal(sysid.read_training(name, microphones=True).responses, h)
    np.testing.assert_array_equal(sysid.read_training(name, channel=1).responses, h[:, 1].squeeze())


def test_one_microphone_does_not_turn_loudspeakers_into_microphones():
    for name in (npz(H[:, :1]), model(H[:, 0])):
        np.testing.assert_array_equal(
            sysid.read_training(name, microphones=True).responses, H[:, 0]
        )


def test_four_axes_are_a_grid_unless_told_otherwise_but_a_model_knows_its_own():
    assert sysid.read_training(npz(H)).responses.shape == (72, 80)
    np.testing.assert_array_equal(sysid.read_training(model(H)).responses, H)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("set --channel 0", "Give only one of them"),
        ("set --loudspeakers", "not both"),
        ("set/0.wav", "one position only"),
        ("set mono.wav", "3 channel(s) at 8000 Hz, but mono.wav has 1"),
    ],
)
def test_what_contradicts_microphones_is_refused(arguments, message):
    wavs(H)
    soundfile.write("mono.wav", H[0, 0, 0], 8000)
    result = CliRunner().invoke(main, f"train {arguments} --microphones -o m.npz")
    assert result.exit_code == 1
    assert message in result.stderr


@pytest.mark.parametrize(("h", "version"), [(H[:, 0, 0], 1), (H[:, 0], 1), (H[:, :1], 2), (H, 2)])
def test_only_a_microphone_axis_needs_format_2(h, version):
    with np.load(model(h)) as arrays:
        assert arrays["format_version"] == version
    np.testing.assert_array_equal(sysid.load_model("m.npz").training.responses, h)


def test_the_version_2_fixture_opens_whole():
    loaded = sysid.load_model(FIXTURES / "model_v2.npz")
    training = loaded.training
    np.testing.assert_array_equal(training.responses, np.arange(120).reshape(4, 3, 2, 5) / 8)
    np.testing.assert_array_equal(training.positions, np.arange(12).reshape(4, 3))
    assert (training.fs, training.origin.tolist(), training.clusters) == (8000, [1, 2, 3], None)
    assert (loaded.k, loaded.centred) == (2, True)


def test_a_response_is_written_microphone_by_microphone():
    for suffix in ("wav", "npy", "mat", "csv"):
        sysid.save_response(H[0], 8000, f"h.{suffix}")
    columns = np.column_stack([H[0, m, s] for m in range(3) for s in range(2)])
    np.testing.assert_array_equal(np.load("h.npy"), H[0])
    np.testing.assert_array_equal(soundfile.read("h.wav")[0], columns)
    np.testing.assert_array_equal(loadmat("h.mat")["response"], columns)
    np.testing.assert_array_equal(np.loadtxt("h.csv", delimiter=",", skiprows=1)[:, 1:], columns)
    with pytest.raises(ValueError, match=r"shape \(12, 3, 2, 80\)"):
        sysid.save_response(H, 8000, "all.wav")


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("kemar", (360, 2, 1, 512)),
        ("surrey_room_a", (37, 2, 1, 6259)),
        ("surrey_room_a/wav", (37, 2, 1, 6259)),
    ],
)
def test_both_ears_of_measured_sets_reach_the_model(data, name, shape):
    result = CliRunner().invoke(main, ["train", str(data / name), "--microphones", "-o", "m.npz"])
    assert "2 microphones" in result.stdout
    both = sysid.load_model("m.npz").training.responses
    assert both.shape == shape
    np.testing.assert_array_equal(
        both[:, 1, 0], sysid.read_training(data / name, channel=1).responses
    )
