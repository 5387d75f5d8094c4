"""Links, exports and notebooks, without a browser."""

import csv
import gc
import io
import subprocess
import sys
import weakref
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import panel as pn
import pytest
import sysid_dashboard
from bokeh.models import Plot
from sysid_dashboard import figures
from sysid_dashboard.pages.room import RoomPage
from sysid_dashboard.pages.room_settings import RoomSettings
from sysid_dashboard.runtime import links

from sysid_core.experiments.geometry import Slant

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def test_a_link_restores_settings_that_are_possible_only_together():
    sender, receiver = RoomSettings(), RoomSettings()
    sender.enter(
        width=2.5, distance=0.8, mic_x=1, seed=2**32 - 1, methods=["auto"], high_pass=False
    )
    links.restore(receiver, links.query_of(sender))
    assert (receiver.values(), receiver.problem) == (sender.values(), "")


def test_bad_values_in_a_link_are_reported_and_the_others_apply():
    settings = RoomSettings()
    links.restore(
        settings,
        {"snr": "nan", "t60": "300", "k": "7", "mic_x": "9", "colour": "red", "width": "5"},
    )
    assert (settings.k, settings.width, settings.t60, settings.snr) == (7, 5, 0.2, 10)
    assert all(name in settings.problem for name in ("snr=nan", "t60=300", "mic_x=9", "colour=red"))


@pytest.fixture(scope="module")
def page():
    page = RoomPage()
    page.settings.enter(trials=3, snr=4, seed=9)
    page.start()
    return page


def test_the_exported_script_prints_the_pages_numbers(page):
    printed = subprocess.check_output(
        [sys.executable, "-X", "utf8", "-c", page.script()], encoding="utf-8"
    )
    assert all(card.chart.reading in printed for card in page.board.cards.values())


def test_every_figure_exports_its_data_and_a_picture(page):
    for card in page.board.cards.values():
        rows = list(csv.DictReader(io.StringIO(card.chart.exported(".csv").decode("utf-8-sig"))))
        for layer in card.chart.layers:
            column = "z" if layer.kind == "image" else "y"
            saved = [
                float(row[column]) for row in rows if row["series"] == layer.name and row[column]
            ]
            np.testing.assert_array_equal(saved, np.ravel(getattr(layer, column)))
        assert card.chart.exported(".pdf").startswith(b"%PDF")


def test_closing_a_page_frees_its_files():
    app = sysid_dashboard.app("measurements", trials=1)
    model = weakref.ref(app.page.board.feeds["model"].result)
    app.close()
    gc.collect()
    assert model() is None


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=180)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert printed.count("Correct.") == 4 * ("solutions" in path.name)
    assert printed.count("Not answered yet.") == 4 * ("exercises" in path.name)
    assert "Traceback" not in printed


def test_a_chart_from_a_bound_function_is_drawn_and_not_printed():
    sysid_dashboard.extension()
    theta = pn.widgets.IntSlider(value=0, end=80)
    bound = pn.bind(lambda degrees: figures.slant(Slant(1, 1, degrees)), theta)
    root = pn.Column(theta, bound).get_root()
    theta.value = 45
    assert root.select_one({"type": Plot}) is not None
    assert "the estimate is 1.41" in root.children[1].children[0].children[0].text
