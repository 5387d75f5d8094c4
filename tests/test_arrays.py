"""MAT, NPY and NPZ files, laid out as MATLAB and NumPy mean them."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

import sysid_core as sysid
from sysid_core.files.access import File
from sysid_core.files.containers import read_containers
from sysid_core.files.contents import Hints
from sysid_core.files.numeric import read_signal

H = np.random.default_rng(7).normal(size=(10, 12, 96)) * 0.85 ** np.arange(96)
GRID = np.stack(np.meshgrid(np.arange(10.0), np.arange(12.0), [1.0], indexing="ij"), -1)[:, :, 0]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def v5(**variables):
    savemat("a.mat", variables)
    return "a.mat"


def v73(**variables):
    def put(group, name, value):
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            for key, inner in value.items():
                put(item, key, inner)
        elif isinstance(value, str):
            item, kind = (
                group.create_dataset(name, data=[[ord(c)] for c in value], dtype="u2"),
                "char",
            )
        elif (value := np.atleast_2d(value).T).dtype == object:
            refs = [put(hidden, str(len(hidden)), inner).ref for inner in value.flat]
            data = np.array(refs, h5py.ref_dtype).reshape(value.shape)
            item, kind = group.create_dataset(name, data=data), "cell"
        else:
            item, kind = group.create_dataset(name, data=value), "double"
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File("a.mat", "w", userblock_size=512) as root:
        hidden = root.create_group("#refs#")
        for name, value in variables.items():
            put(root, name, value)
    with Path("a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return "a.mat"


def npz(**variables):
    np.savez("a.npz", **variables)
    return "a.npz"


def cell(items):
    return np.fromiter(items, object)


@pytest.mark.parametrize(("write", "order"), [(v5, "F"), (v73, "F"), (npz, "C")])
@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("time", [0, 2])
def test_each_response_of_a_grid_has_its_own_position(write, order, listed, time):
    points = np.column_stack([GRID[..., i].ravel(order) for i in range(3)]) if listed else GRID
    name = write(h=np.moveaxis(H, 2, time), fs=8000, positions=points, clusters=GRID[..., 0])
    training = sysid.read_training(name)
    x, y, _ = training.positions.astype(int).T
    assert_array_equal(training.responses, H[x, y])
    assert_array_equal(training.clusters, x)


@pytest.mark.parametrize("write", [v5, v73])
def test_a_grid_of_cells(write):
    points = GRID.swapaxes(0, 1).reshape(-1, 3)
    name = write(h=cell(H.reshape(120, -1)).reshape(10, 12), fs=8000, positions=points)
    assert_array_equal(sysid.read_training(name).responses, H.swapaxes(0, 1).reshape(120, -1))


@pytest.mark.parametrize("write", [v5, v73])
def test_ragged_cells_and_cluster_names(write):
    names = ["left", "rätt"] * 6
    name = write(h=cell(h[: 96 - i] for i, h in enumerate(H[0])), fs=8000, clusters=cell(names))
    training = sysid.read_training(name)
    assert_array_equal(training.responses, H[0] * (np.arange(96) < 96 - np.arange(12)[:, None]))
    assert training.clusters.tolist() == names


@pytest.mark.parametrize("write", [v5, v73])
def test_a_struct_keeps_its_own_rate_and_positions(write):
    sets = {k: {"h": H[i], "fs": 8000 + i, "positions": GRID[i]} for i, k in enumerate("ab")}
    training = sysid.read_training(write(**sets), variable="a.h")
    assert training.fs == 8000
    assert_array_equal(training.positions, GRID[0])


@pytest.mark.parametrize("h", [H, H[:4, :6], H[:, :9]])
def test_a_channel_is_picked_from_the_second_axis(h):
    assert_array_equal(sysid.read_training(npz(h=h, fs=8000), channel=1).responses, h[:, 1])


def test_one_array_file_a_position():
    for i in range(4):
        np.savez(f"{i}.npz", h=H[i, :3], fs=8000, positions=GRID[i, 0])
    training = sysid.read_training([f"{i}.npz" for i in range(4)], channel=2)
    assert_array_equal(training.responses, H[:4, 2])
    assert_array_equal(training.positions, GRID[:4, 0])


@pytest.mark.parametrize(
    ("variables", "hints", "message"),
    [
        ({"h": H}, {"channel": 99}, "none is number 99"),
        ({"h": H[0]}, {"channel": 1}, "none is number 1"),
        ({"h": H[0]}, {"microphones": True}, "no axis of channels"),
        ({"h": H[0]}, {"fs": 16_000}, "8000 Hz.*--fs"),
        ({"h": H[:4]}, {"channel": 0}, "4 positions of 12 channels, or 12 of 4"),
        ({"h": H, "positions": GRID.swapaxes(0, 1)}, {}, "on a grid of"),
        ({"h": H, "positions": GRID[0, :7]}, {}, "7 positions for 10 × 12"),
        ({"h": (128 + 20 * H[0]).astype(np.uint8)}, {}, "uint8"),
        ({"h": H[0] * 1j, "n": np.arange(9)}, {}, "no real matrix"),
        ({"h": cell([*H[0], np.empty(0)])}, {}, "1 of 13 cells empty"),
    ],
)
def test_what_does_not_fit_is_refused(variables, hints, message):
    with pytest.raises(ValueError, match=rf"a\.mat: .*{message}"):
        sysid.read_training(v5(fs=8000, **variables), **hints)


def test_the_reader_says_what_it_did():
    name = v5(ir=H, fs=8000, positions=GRID)
    notes = " ".join(read_containers([File.of(name)], Hints()).notes)
    for fact in ("Read ir", "Time is axis 2", "column-major", "variable positions"):
        assert fact in notes


@pytest.mark.parametrize("write", [v5, v73, npz])
def test_a_recording_at_the_scale_of_audio(write):
    pcm = np.tile(np.array([[16384, -32768]], np.int16), (50, 1))
    samples, fs = read_signal(File.of(write(y=pcm, Fs=8000, t=np.arange(50.0))))
    assert_array_equal(samples, [[0.5] * 50, [-1] * 50])
    assert fs == 8000
    with pytest.raises(ValueError, match=r"several signals: x .*, y "):
        read_signal(File.of(write(x=H[0, 0], y=H[0, 1], fs=8000)))
    with pytest.raises(ValueError, match="no sample rate"):
        read_signal(File.of(write(y=H[0, 0])))
