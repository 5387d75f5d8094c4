"""Commands destroy nothing, and fail in one line."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import sysid_core as sysid
from sysid_core.cli import main
from sysid_core.files.access import FileError, replacing
from sysid_core.files.sweep_table import SweepTable

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, signals or resource limits")


def run(words):
    return CliRunner().invoke(main, words.split())


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    Path("d").mkdir()
    for index in range(3):
        response = rng.normal(size=400) * np.exp(-np.arange(400) / 40) / 4
        soundfile.write(f"d/ir{index}.wav", response, 16_000)
    Path("d/positions.csv").write_text("x,y,z\n1,1,1\n2,1,1\n3,1,1\n")


@posix
@pytest.mark.parametrize(
    "words",
    [
        "train d -o d/ir0.wav",
        "train d -o d/positions.csv",
        "train -o d/ir0.wav d/ir1.wav d/ir2.wav",
        "train d -o hard.wav",
        "train d -o other.npz",
        "train models -o models/m.npz",
        "evaluate d --plot hard.png",
        "identify -o d/ir0.wav d/ir1.wav d/ir2.wav",
        "identify d/ir0.wav d/ir1.wav -o hard.wav",
        "identify soft.wav d/ir1.wav -o d/ir0.wav",
    ],
)
def test_no_name_for_an_input_is_overwritten(words):
    os.link("d/ir0.wav", "hard.wav")
    os.link("d/ir0.wav", "hard.png")
    os.symlink("d/ir0.wav", "soft.wav")
    np.savez("other.npz", responses=np.eye(3))
    Path("models").mkdir()
    sysid.save_model(sysid.fit(sysid.TrainingSet(np.eye(3), 8000)), "models/m.npz")
    before = contents()
    assert "would be overwritten" in run(words).stderr
    assert contents() == before


def test_a_model_beside_its_data_is_replaced():
    assert [run("train d -o d/model.npz").exit_code for _ in range(2)] == [0, 0]


def test_two_outputs_need_two_names():
    assert "same file" in run("sweep t60=0.2,0.3 -o T.png --plot t.png").stderr


@posix
@pytest.mark.parametrize(
    ("words", "name"), [("train d -o", "m.npz"), ("signal noise --seconds 1 -o", "s.wav")]
)
def test_a_full_disk_is_one_line_and_keeps_the_old_file(words, name):
    assert run(f"{words} {name}").exit_code == 0
    before = contents()
    failed = python(
        "import resource; from sysid_core.cli import main\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
        f"main({[*words.split(), name]})"
    )
    assert failed.stderr == f"Error: {name}: cannot be written: File too large\n"
    assert contents() == before


def test_a_sweep_table_keeps_no_part_of_a_failed_write(monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    table = SweepTable("t.csv", ["t60"])
    table.add([{"t60": 0.2}])
    before = contents()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FileError, match=r"t\.csv: cannot be written: No space"):
        table.add([{"t60": 0.3}])
    assert contents() == before


def test_too_little_memory_is_one_line(monkeypatch):
    monkeypatch.setattr(sysid.Model, "__init__", lambda *_, **__: bytearray(2**62))
    assert run("train d -o m.npz").stderr == "Error: d: not enough memory\n"


def test_a_later_write_clears_a_dead_draft_and_spares_a_live_one():
    python(
        "import os; from sysid_core.files.access import replacing\nwith replacing('a'): os._exit(1)"
    )
    assert len(list(Path().glob(".*.part"))) == 1
    with replacing("b"), replacing("c" * 250):
        pass
    assert sorted(os.listdir()) == ["b", "c" * 250, "d"]


def test_an_earlier_response_is_replaced_wherever_the_output_is_named(rng):
    x = rng.normal(size=4000) / 10
    soundfile.write("played.wav", x, 16_000)
    for gain in (0.5, 0.25):
        soundfile.write("recorded.wav", gain * x, 16_000, "FLOAT")
        assert run("identify -o out.wav played.wav recorded.wav").exit_code == 0
        assert soundfile.read("out.wav")[0].max() == pytest.approx(gain, rel=0.01)
