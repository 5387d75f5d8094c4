"""Folders, zips and tables of positions, and the account of how they were read."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from scipy import signal

import sysid_core as sysid
from sysid_core.cli import main
from sysid_core.files.access import File

FS = 8000
H = (np.random.default_rng(3).normal(size=(4, 200)) * 0.9 ** np.arange(200)).astype(np.float32)
NAMES = ["ir0", "ir1", "ir2", "ir3"]
FIXTURES = Path(__file__).parent / "fixtures"
REW = "* Impulse Response data saved by REW V5.31\n* IR is not normalised\n0.5\n0.1\n"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def folder(names=NAMES, responses=H):
    for name, response in zip(names, responses, strict=True):
        Path(f"d/{name}").parent.mkdir(exist_ok=True, parents=True)
        soundfile.write(f"d/{name}.wav", response, FS, "FLOAT")
    return "d"


def table(heading, cells, xs):
    rows = [f"{cell},{x},0,0" for cell, x in zip(cells, xs, strict=True)]
    Path("d/positions.csv").write_text("\n".join([f"{heading},x,y,z", *rows]), "utf-8")


def printed(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False).output


@pytest.mark.parametrize("heading", ["Name", "Recording", "Datei", "File name", ""])
@pytest.mark.parametrize("form", ["{}.wav", "{}", "C:\\old\\{}.WAV"])
def test_file_names_are_matched_under_any_heading(heading, form):
    folder()
    table(heading, [form.format(name) for name in NAMES[::-1]], [3, 2, 1, 0])
    training, account = sysid.read_measurements("d")
    assert (training.positions[:, 0].tolist(), account.matching.column) == ([0, 1, 2, 3], heading)


def test_a_folder_for_each_position_is_named_by_the_folder():
    folder([f"{name}/response" for name in NAMES])
    table("Place", NAMES[::-1], [3, 2, 1, 0])
    assert sysid.read_training("d").positions[:, 0].tolist() == [0, 1, 2, 3]


def test_a_misspelt_name_does_not_turn_into_matching_by_order():
    folder()
    table("Name", ["ir3", "ir2", "ir1", "ir_0"], range(4))
    with pytest.raises(ValueError, match="'ir_0', which matches 0"):
        sysid.read_training("d")


def test_matching_by_order_is_said_aloud():
    folder("1234")
    table("Number", range(4), range(4))
    assert "matched by order" in printed("train d -o m.npz")
    assert "matched by order" in printed("evaluate d --methods ls --trials 1")


@pytest.mark.parametrize(
    "names",
    [
        ["x_1.1", "x_1.15", "x_1.2", "x_10"],
        ["a_-10deg", "a_-5deg", "a_0deg", "a_5deg"],
        ["az-10", "az-5", "az0", "az+5"],
        ["take-1", "take-2", "take-10", "take-11"],
        ["p1.1", "p1.2", "p1.10", "p2.1"],
    ],
)
def test_names_are_ordered_by_value(names):
    folder(names)
    table("note", "....", range(4))
    np.testing.assert_array_equal(sysid.read_training("d").responses, H)


def test_a_table_that_may_follow_another_order_is_refused():
    folder(["a_-10", "a_-5", "a_0", "a_5"])
    table("note", "....", [0, 5, -5, -10])
    with pytest.raises(ValueError, match="Add a column with each row's file name"):
        sysid.read_training("d")


@pytest.mark.parametrize("name", ["libreoffice.xlsx", "libreoffice.csv", "libreoffice_de.csv"])
def test_tables_that_libreoffice_saved(name):
    folder(["Tür", "ir1", "ir2", "ir3"])
    shutil.copy(FIXTURES / f"positions_{name}", f"d/positions{Path(name).suffix}")
    expected = [[1.25, -0.5, 1.2], [2.5, 0, 1.2], [0.001, 3, 1.2], [1.5, 2, 1.2]]
    np.testing.assert_allclose(sysid.read_training("d").positions, expected)


def test_a_dropped_folder_is_read_as_the_one_on_disk():
    folder([f"{name}/ir" for name in NAMES])
    table("Name", NAMES, range(4))
    Path("d/README.txt").write_text("Measured on Monday.")
    Path("d/.DS_Store").write_text("")
    np.save("d/mic_positions.npy", np.ones((4, 3)))
    sysid.save_model(sysid.fit(sysid.TrainingSet(H, FS)), "d/model.npz")
    paths = [path for path in Path("d").rglob("*") if path.is_file()]
    for inputs in ("d", [File.in_memory(path.as_posix(), path.read_bytes()) for path in paths]):
        training, account = sysid.read_measurements(inputs)
        np.testing.assert_array_equal(training.responses, H)
        skipped = {Path(one.name).name for one in account.skipped}
        assert skipped == {"README.txt", "mic_positions.npy", "model.npz"}
        assert account.matching.column == "Name"


def test_training_into_the_folder_works_twice():
    folder()
    printed("train d -o d/model.npz")
    assert "model.npz: a model, not a measurement" in printed("train d -o d/model.npz")


def test_two_sets_in_a_folder_are_not_merged():
    Path("d").mkdir()
    for name in "ab":
        np.savez(f"d/{name}.npz", h=H, fs=FS)
    with pytest.raises(ValueError, match="different sets"):
        sysid.read_training("d")


@pytest.mark.parametrize("seconds", [0.1, 2])
def test_a_stray_sweep_is_refused_by_name(seconds):
    sweep = signal.chirp(np.arange(0, seconds, 1 / FS), 20, seconds, 3000)
    with pytest.raises(ValueError, match=r"sweep\.wav: does not decay"):
        sysid.read_training(folder([*NAMES, "sweep"], [*H, sweep]), taps=100)


def test_a_lead_in_is_cut_before_the_taps_are_counted():
    pulses = np.eye(4, 200)
    training, account = sysid.read_measurements(
        folder(responses=np.pad(pulses, ((0, 0), (FS, 0)))), taps=128
    )
    np.testing.assert_array_equal(training.responses, np.eye(4, 128, 32))
    assert "lead-in of 7968 taps" in str(account)


def test_taps_that_would_lose_one_response_are_refused():
    with pytest.raises(ValueError, match=r"ir3\.wav: its sound arrives as late as tap 150"):
        sysid.read_training(folder(responses=np.eye(200)[[0, 1, 2, 150]]), taps=100)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"fs": 44_100}, "8000 Hz"), ({"variable": "h"}, "--variable"), ({"time_axis": 0}, "--time")],
)
def test_options_that_do_not_fit_audio_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        sysid.read_training(folder(), **options)


def test_a_model_keeps_its_settings():
    sysid.save_model(sysid.fit(sysid.TrainingSet(H, FS), 3, centred=False), "a.npz")
    printed("train a.npz -o b.npz")
    model = sysid.load_model("b.npz")
    assert (model.k, model.centred) == (3, False)


@pytest.mark.parametrize(
    ("word", "encoding", "slash"),
    [
        ("Tu\u0308r", "utf-8", "/"),
        ("Tür", "cp437", "\\"),
        ("Sø", "cp850", "/"),
        ("зал", "cp866", "/"),
    ],
)
def test_zips_from_macos_and_windows(word, encoding, slash):
    folder()
    table("file", [f"{word}{i}.wav" for i in range(4)], range(4))
    raw = f"{slash}{word}".encode(encoding)
    stand_in = "@" * len(raw)  # zipfile itself would flag the names as UTF-8
    with zipfile.ZipFile("a.zip", "w") as archive:
        for i in range(4):
            archive.write(f"d/ir{i}.wav", f"d{stand_in}{i}.wav")
            archive.writestr(f"__MACOSX/d{stand_in}{i}.wav", "a resource fork")
        archive.write("d/positions.csv")
    Path("a.zip").write_bytes(Path("a.zip").read_bytes().replace(stand_in.encode(), raw))
    training = sysid.read_training("a.zip")
    np.testing.assert_array_equal(training.responses, H)
    assert training.positions[:, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("inputs", ["d", "d/a.txt", ["d/a.txt", "d/b.txt"]])
def test_a_rew_text_export_asks_for_wav(inputs):
    Path("d").mkdir()
    for name in "ab":
        Path(f"d/{name}.txt").write_text(REW)
    with pytest.raises(ValueError, match=r"a\.txt: is a text export of REW\. Export WAV"):
        sysid.read_training(inputs)
