"""What release 0.1.0 wrote keeps opening, and what its notebooks import keeps its place.

That release wrote the fixtures: a link for each page at its defaults, with every setting changed
and for each lesson step; the "Script" of step 4.1; and the table of
`sysid sweep t60=0.05,0.3 k=5,20 trials=3 --methods ls,local-pca,auto`. Its model file is
`model_v1.npz`, which test_files.py opens.
"""

import csv
import pkgutil
import runpy
import shutil
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from sysid_dashboard.shell import PAGES

import sysid_core as sysid
from sysid_core.experiments import koren

RELEASE = Path(__file__).parent / "fixtures" / "release_0.1.0"
LINKS = [
    dict(parse_qsl(link.removeprefix("?"), keep_blank_values=True))
    for link in (RELEASE / "links.txt").read_text("utf-8").split()
]
ASKED_BESIDE_FILES = {
    "channel", "variable", "time_axis", "fs", "loudspeakers", "source_channel", "offset"
}  # fmt: skip
OVER = {"t60": [0.05, 0.3], "k": [5, 20]}
USED = {
    "sysid_core": "METHODS Estimate Model Room TrainingSet cancel_echo evaluate fit identify "
    "identify_files load_model read_training save_model save_response simulate sweep",
    "sysid_core.acoustics.layouts": "ARC SPHERE",
    "sysid_core.experiments.affinity_maps": "affinity_maps trained_affinity",
    "sysid_core.experiments.conference": "NearEnd far_end trained",
    "sysid_core.experiments.echo": "Call echoes",
    "sysid_core.experiments.example_files": "simulated_files",
    "sysid_core.experiments.fozunbal": "dimensions eigenvalues",
    "sysid_core.experiments.geometry": "Slant helix",
    "sysid_core.experiments.koren": "Target run",
    "sysid_core.experiments.settings": "HINDSIGHT PAPER_METHODS Experiment Scene",
    "sysid_core.experiments.training": "trained",
    "sysid_core.parallel": "last",
    "sysid_dashboard": "app extension figures",
    "sysid_dashboard.pages.changes": "ChangesPage",
    "sysid_dashboard.pages.dimension": "DimensionPage",
    "sysid_dashboard.pages.room": "RoomPage",
    "sysid_dashboard.pages.sweeps": "SweepsPage",
}


@pytest.mark.parametrize("module", USED)
def test_the_names_in_its_examples_and_scripts_are_where_they_were(module):
    for name in USED[module].split():
        assert pkgutil.resolve_name(f"{module}:{name}")


@pytest.mark.parametrize("link", LINKS, ids=lambda link: link.get("step", link["page"]))
def test_its_link_opens_with_every_setting(link):
    query = dict(link)
    page = PAGES[query.pop("page")]()
    page.restore(query)
    assert page.settings.problem == ""
    kept = {name: text for name, text in query.items() if name not in ASKED_BESIDE_FILES}
    assert (kept if link["page"] == "measurements" else query).items() <= page.link().items()
    page.close()


def test_its_script_runs(capsys):
    runpy.run_path(str(RELEASE / "script.txt"))
    assert capsys.readouterr().out.startswith("slant: ")


def scores(path):
    with path.open(encoding="utf-8-sig") as file:
        return [row["mean_mse_db"] and float(row["mean_mse_db"]) for row in csv.DictReader(file)]


@pytest.fixture
def table(tmp_path):
    return shutil.copy(RELEASE / "sweep.csv", tmp_path / "sweep.csv")


def test_its_finished_sweep_opens_without_running(table, monkeypatch):
    monkeypatch.delattr(koren, "run")
    methods = ["ls", "local-pca", "auto"]
    rows = sysid.sweep(OVER, base=sysid.Cell(trials=3), methods=methods, path=table).rows
    assert [row["mean_mse_db"] or "" for row in rows] == scores(RELEASE / "sweep.csv")


def test_its_interrupted_sweep_resumes_with_the_numbers_that_it_would_have_had(table):
    whole = scores(table)
    table.write_bytes(b"".join(table.read_bytes().splitlines(keepends=True)[:-3]))
    sysid.sweep(OVER, base=sysid.Cell(trials=3), methods=["ls", "local-pca"], path=table)
    assert scores(table)[:9] == whole[:9]
    assert scores(table)[9:] == pytest.approx(whole[9:11], abs=0.01)
