import csv
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner

import sysid_core as sysid
from sysid_core.cli import main
from sysid_core.experiments import koren, sweep
from sysid_core.experiments.settings import Experiment, Scene

OVER = {"t60": [0.05, 0.3], "k": [5, 20]}
OPTIONS = {"base": sweep.Cell(trials=3), "methods": ["ls", "local-pca", "auto"]}


@pytest.fixture(scope="module")
def rows():
    return sysid.sweep(OVER, **OPTIONS).rows


def test_a_cell_is_the_experiment_and_an_impossible_one_has_its_cause(rows):
    settings = Experiment(Scene(sysid.Room((4, 4, 3.5), 0.3)), k=20, trials=3, snrs=(10,))
    assert len(rows) == 12
    assert rows[-2]["mean_mse_db"] == koren.run(settings).curves["local-pca"].level()[0][0]
    assert rows[0]["mean_mse_db"] is None
    assert "shortest T60" in rows[0]["error"]


def test_an_interrupted_sweep_resumes_without_repeating_a_cell(rows, tmp_path, monkeypatch):
    path, run_cell, ran = tmp_path / "sweep.csv", sweep.run_cell, []
    list(itertools.islice(sweep.sweeps(OVER, path=path, **OPTIONS), 4))
    monkeypatch.setattr(
        sweep, "run_cell", lambda cell, names: ran.append(cell) or run_cell(cell, names)
    )
    assert sysid.sweep(OVER, path=path, **OPTIONS).rows == rows
    assert [(cell.t60, cell.k) for cell in ran] == [(0.3, 20)]
    sysid.sweep({"snr": [0]}, path=path, **OPTIONS)
    assert len(path.read_text("utf-8").splitlines()) == 1 + 12 + 3


def test_threads_give_the_same_rows(rows):
    with ThreadPoolExecutor(3) as pool:
        assert sysid.sweep(OVER, executor=pool, **OPTIONS).rows == rows


def test_a_local_dask_cluster_gives_the_same_rows(rows):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        assert sysid.sweep(OVER, executor=client.get_executor(), **OPTIONS).rows == rows


def test_command_writes_a_tidy_table_and_a_map_and_spares_other_files(tmp_path):
    table, page = tmp_path / "sweep.csv", tmp_path / "map.html"
    command = [
        "sweep",
        "samples=3000,6000",
        "snr=0:20:3",
        "trials=3",
        "--methods",
        "ls",
        "-o",
        str(table),
    ]
    assert (
        CliRunner().invoke(main, [*command, "--plot", str(page)], catch_exceptions=False).exit_code
        == 0
    )
    with table.open(encoding="utf-8-sig") as file:
        found = np.array(
            [[row[n] for n in ("samples", "snr", "mean_mse_db")] for row in csv.DictReader(file)],
            float,
        )
    np.testing.assert_allclose(
        found[:, 2], 10 * np.log10(1024 / (found[:, 0] + 1023)) - found[:, 1], atol=0.4
    )
    assert len(found) == 6
    assert "Mean MSE (dB)" in page.read_text("utf-8")
    table.write_text("my,notes\n")
    assert "is not a table" in CliRunner().invoke(main, command).stderr
    assert table.read_text() == "my,notes\n"


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ";").replace(".", ",").encode("cp1252"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.rstrip().encode(),
        lambda text: (text + "azimuth,4.0,4.0,3.5,0.").encode(),  # a write that was cut short
    ],
)
def test_a_table_resumes_after_a_spreadsheet_or_a_crash(resave, tmp_path, monkeypatch):
    path, options = tmp_path / "sweep.csv", {"base": sweep.Cell(trials=1), "methods": ["ls"]}
    first = sysid.sweep({"snr": [0, 2.5]}, path=path, **options).rows
    path.write_bytes(resave(path.read_text("utf-8-sig")))
    more = sysid.sweep({"snr": [0, 2.5, 5]}, path=path, **options).rows
    monkeypatch.delattr(sweep.koren, "run")
    assert sysid.sweep({"snr": [0, 2.5, 5]}, path=path, **options).rows == more
    assert more[:2] == first
    assert len(path.read_text("utf-8").splitlines()) == 4
