"""Every figure as a HoloViews object and as a file, against its own data."""

import csv
import io
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import holoviews as hv
import nbclient
import nbformat
import numpy as np
import pytest
from bokeh import models as bk
from matplotlib.colors import to_hex
from sysid_dashboard import figures
from sysid_dashboard.figures import Chart, Layer
from sysid_dashboard.runtime.own_data import Identified

import sysid_core as sysid
from sysid_core.acoustics.layouts import ARC, Grid
from sysid_core.acoustics.person import Person
from sysid_core.experiments import changes, echo, example, fozunbal, geometry, koren, tradeoff
from sysid_core.experiments.affinity_maps import affinity_maps, trained_affinity
from sysid_core.experiments.conference import NearEnd
from sysid_core.experiments.moving import MovingCall, followed
from sysid_core.experiments.settings import Experiment, Scene
from sysid_core.experiments.sweep import Cell, Sweep
from sysid_core.experiments.talker import Array, Talk, heard, talker_errors
from sysid_core.experiments.walks import Walk
from sysid_core.parallel import last
from sysid_core.streaming.calls import cancel_call

ROW = vars(Cell(snr=-5)) | {"error": ""}


def swept(levels, over=None):
    """A finished sweep over T60 and k with these four errors for each method."""
    cells = [{"t60": t60, "k": k} for t60 in (0.2, 0.9) for k in (2, 10)]
    rows = [
        ROW | cell | {"method": method, "mean_mse_db": level}
        for method, values in levels.items()
        for cell, level in zip(cells, values, strict=False)
    ]
    return Sweep(over or {"t60": [0.2, 0.9], "k": [2, 10]}, rows, 1)


SWEEP = swept({"ls": [-10.5, -11, -12, -13], "auto": [-30, -31, -32, -39.5]})


@pytest.fixture(scope="module")
def charts():
    scene, near = Scene(taps=256), NearEnd(size=40, taps=200)
    results = koren.run(Experiment(scene, methods=("ls", "local-pca"), samples=600, trials=2))
    target = koren.Target(scene, ARC, (30.0, 0.0), 600, 0)
    sphere = replace(target, grid=Grid("sphere", (90, 45), (9, 5)), angles=(30.0, 10.0))
    one, decay = example.example(target, ("ls",), 5, 10), example.decay(scene)
    arc, seen = trained_affinity(target, 5, 10), last(affinity_maps(sphere, 5, 10))
    traded = last(tradeoff.tradeoffs(tradeoff.Study(near, samples=900, trials=2), 20))
    echoes = last(echo.echoes(echo.Call(near, seconds=1), rectifier=0))
    changed = last(changes.stream(changes.RoomChange(), ("ls", "global-pca"), 1))
    warm = changes.RoomChange(warmer=2)
    warmed = last(changes.stream(warm, ("auto",), 1))
    points = scene.points(ARC.centres[:12])
    training = sysid.TrainingSet(scene.responses(points), fs=16_000, positions=points)
    estimate, spectrum = one.estimates["ls"], (np.array([50.0, 99]), np.array([-3.0, 1]))
    own = Identified(estimate, "ls", 16_000, {"Recorded": one.truth}, spectrum, decay)
    walk = Walk("drawn", waypoints=[(3.6, 1.9), (2.1, 3.4)])
    walked = last(followed(MovingCall(walk, double_talk=True, seconds=2)))
    call = last(cancel_call(None, walked.echo[:8000], walked.microphone[:8000], 16_000))
    talk = Talk(Array(2), seconds=0.5)
    talked = last(heard(talk, ("auto",), 0))
    calls = {
        "affinity_curve": [arc],
        "affinity_map": [seen],
        "beamformer_sounds": [talked],
        "call_echo_removed": [call],
        "call_sounds": [call],
        "changed_room": [changes.RoomChange(person=Person(1, 1))],
        "found_change": [warm, warmed.trials[0][3]["auto"], 20, warmed],
        "cumulative_eigenvalues": [one.bound, 20],
        "distance_against_affinity": [arc, geometry.euclidean_distances(target, 10)],
        "echo_reduction_over_time": [echoes],
        "echo_removed_while_moving": [walked],
        "eigenvalue_shares": [fozunbal.Eigenvalues({"plain": 0.8 ** np.arange(50)})],
        "energy_decay": [decay, scene],
        "error_against_dimension": [traded, 10],
        "errors_after_change": [changed],
        "estimate_decay": [own],
        "estimate_sounds": [own],
        "estimate_spectrum": [own],
        "estimated_response": [estimate, "ls", 16_000],
        "floor_plan": [sphere, seen, decay],
        "left_out_bands": [sysid.evaluate(training, methods=["ls"], trials=2)],
        "left_out_errors": [sysid.evaluate(training, methods=["ls"], trials=2)],
        "manifold": [geometry.helix(1)],
        "misalignment_over_time": [echoes],
        "moving_sounds": [walked],
        "mse_curves": [results, 10, "mean", one],
        "position_over_time": [walked],
        "rectifier_sounds": [echoes],
        "relative_errors": [last(talker_errors(talk, ("whitening",), 1))],
        "residual_sounds": [echoes],
        "response_and_error": [one.truth, estimate.response, "ls", 16_000],
        "response_change": [changes.compared(changes.RoomChange(farther=-0.5))],
        "slant": [geometry.Slant(1, 1, 40)],
        "sweep_map": [SWEEP, "auto"],
        "talker_likelihood": [talked],
        "talker_plan": [talk, talked],
        "training_eigenvalues": [0.5 ** np.arange(9)],
        "training_positions": [training],
        "training_responses": [training],
        "trust_after_change": [changed],
        "walked_path": [walk, walked],
        "wrong_clusters": [results],
    }
    return {name: getattr(figures, name)(*arguments) for name, arguments in calls.items()}


def table(chart):
    return list(csv.DictReader(io.StringIO(chart.exported(".csv").decode("utf-8-sig"))))


def test_every_figure_has_its_data_in_holoviews_and_in_its_table(charts):
    assert set(charts) == set(figures.__all__) - {"Chart", "Layer"}
    for chart in charts.values():
        drawn, rows = list(chart.holoviews()), table(chart)
        for layer, element in zip(chart.layers, drawn, strict=False):
            column = "z" if np.size(layer.z) else "y" if np.size(layer.y) else "x"
            expected = np.asarray(getattr(layer, column), float)
            saved = [float(row[column]) for row in rows if row["series"] == layer.name]
            np.testing.assert_array_equal(saved, expected.ravel())
            held = element.dimension_values(element.dimensions()[-1], flat=expected.ndim == 1)
            held = np.unique(held) if layer.kind == "rule" else held
            np.testing.assert_array_equal(held, expected if expected.size else np.nan)
        assert len(drawn) == max(len(chart.layers), 1)


def test_every_figure_keeps_its_axes_in_both_back_ends(charts):
    for name, chart in charts.items():
        if not chart.layers:
            continue
        drawn = chart.holoviews()
        plot, axes = hv.render(drawn, "bokeh"), hv.render(drawn, "matplotlib").axes[0]
        labels = chart.x_label, chart.y_label
        assert (plot.below[0].axis_label, plot.left[0].axis_label) == labels, name
        assert (axes.get_xlabel(), axes.get_ylabel()) == labels, name
        listed = [one.name for one in chart.layers if one.legend and one.kind != "image"]
        if len(listed) > 1:
            assert [text.get_text() for text in axes.get_legend().texts] == listed, name
            assert [item.label.value for item in plot.legend[0].items] == listed, name
        for wanted, span, limits in [
            (chart.x_range, plot.x_range, axes.get_xlim()),
            (chart.y_range, plot.y_range, axes.get_ylim()),
        ]:
            if wanted:
                assert (span.start, span.end) == pytest.approx(wanted), name
                assert limits == pytest.approx(wanted), name


def test_every_picture_shows_the_colours_of_its_curves(charts):
    for name, chart in charts.items():
        seen = chart.exported(".svg").decode()
        for layer in chart.layers:
            if layer.kind != "image" and layer.legend:
                assert to_hex(layer.colour) in seen, (name, layer.name)


def test_the_second_axis_survives_overlay_and_layout(charts):
    chart = charts["cumulative_eigenvalues"]
    both = chart.holoviews() * hv.Curve([(0, 5), (0.01, 50)]) + charts["slant"].holoviews()
    root = hv.render(both, "bokeh")
    (plot,) = (one for one in root.select({"type": bk.Plot}) if one.extra_y_ranges)
    right = plot.extra_y_ranges["right"]
    assert (right.start, right.end) == chart.right_range
    assert (plot.y_range.start, plot.y_range.end) == chart.y_range
    assert sum(one.y_range_name == "right" for one in plot.renderers) == 2
    axes = hv.render(both, "matplotlib").axes
    (twin,) = (one for one in axes if one.get_ylabel() == chart.right_label)
    assert twin.get_ylim() == chart.right_range


@pytest.mark.parametrize("method", ["ls", "auto"])
def test_sweep_maps_share_a_scale_and_say_what_they_are(method):
    chart = figures.sweep_map(SWEEP, method)
    for drawn in (chart.element, chart.holoviews()):
        colours = hv.render(drawn, "bokeh").select_one({"type": bk.ColorBar}).color_mapper
        assert (colours.low, colours.high) == (-40, -10)
    assert hv.render(chart.holoviews(), "matplotlib").axes[1].get_ylim() == (-40, -10)
    assert f"<!-- {chart.title} -->" in chart.exported(".svg").decode()
    row = table(chart)[0]
    assert (row["method"], row["snr"], row["trials"], "t60" in row) == (method, "-5", "50", False)


@pytest.mark.parametrize("ks", [[2, 10], [7], [1, 5, 10], [-20, -10, 0]])
def test_each_cell_of_a_map_lies_at_its_values(ks):
    levels = np.add.outer(ks, [100.0, 200])
    drawn = Chart("a", "k", [Layer("cells", "z", [9, 10], ks, levels)]).holoviews()
    quads = hv.render(drawn, "bokeh").renderers[0].data_source.data
    axes = hv.render(drawn, "matplotlib").axes[0]
    corners = axes.collections[0].get_coordinates()
    for (row, column), level in np.ndenumerate(levels):
        a, k = 9 + column, ks[row]
        inside = (quads["left"] < a) & (a < quads["right"])
        assert quads["z"][inside & (quads["bottom"] < k) & (k < quads["top"])].tolist() == [level]
        assert (corners[row, column] < (a, k)).all()
        assert (corners[row + 1, column + 1] > (a, k)).all()
    np.testing.assert_array_equal(axes.collections[0].get_array(), levels)
    assert axes.get_yticks().tolist() == ks


def test_sweeps_with_little_to_show():
    empty = figures.sweep_map(swept({}), "ls")
    assert not list(hv.render(empty.element, "bokeh").select({"type": bk.ColorBar}))
    assert figures.sweep_map(swept({"ls": [-7] * 4}), "ls").colour_range == (-8, -6)
    curves = [figures.sweep_map(swept(one, {"k": [2, 10]}), "ls") for one in ({}, {"ls": [-7]})]
    assert curves[1].layers[1].kind == "points"
    for chart in (empty, *curves):
        assert chart.exported(".pdf").startswith(b"%PDF")
        assert not re.search(rb"(?m)^\s*<script[^>]* src=", chart.exported(".html"))


def test_a_notebook_draws_charts_and_layouts_without_holoviews_extension():
    cells = [
        "import numpy as np; from sysid_dashboard import extension, figures; extension()",
        "chart = figures.training_eigenvalues(0.5 ** np.arange(9)); chart",
        "chart.holoviews() + chart.holoviews()",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    for cell in nbclient.execute(notebook, timeout=120).cells[1:]:
        assert "Eigenvalue (dB)" in cell.outputs[-1].data["text/html"]


def test_text_stays_text_in_a_spreadsheet():
    (row,) = table(Chart("-x", "y", [Layer("line", "=1+1", [-1], [2])], settings={"file": "@a"}))
    assert [row[n] for n in ("series", "x", "x_label", "file")] == ["'=1+1", "-1.0", "'-x", "'@a"]


def test_edge_values_give_sentences(charts):
    assert "rectifier is off" in charts["rectifier_sounds"].reading
    assert "1 line misses" in charts["manifold"].reading
    assert charts["errors_after_change"].basis.endswith("1 of 1 trial")
    assert 0 < charts["response_change"].x_range[0] < 1000 * 1.0 / 343 - 0.5
    untrained = last(changes.stream(changes.RoomChange(), ("ls",), 1))
    assert figures.trust_after_change(untrained).reading.startswith("None of these")


def test_a_wall_material_is_named_and_its_decay_does_not_depend_on_the_cut():
    scene = Scene(sysid.Room((4, 4, 3.5), material="carpet_cotton"), simulator="pyroomacoustics")
    decay = example.decay(scene)
    assert 10 ** (decay.cut_off_db / 10) == pytest.approx(0.026, abs=0.002)
    target = koren.Target(scene, Grid("sphere", (90, 45), (9, 5)), (30.0, 0.0), 600, 0)
    plan = figures.floor_plan(target, decay=decay)
    assert "walls of carpet" in plan.reading
    assert "measured T60" in plan.details
    short, long = (scene.responses(scene.points(np.zeros(2)), taps)[0] for taps in (1024, 2048))
    np.testing.assert_allclose(short, long[:1024], atol=1e-3 * abs(long).max())


def test_a_pinned_curve_stays_in_view():
    def chart(level):
        return Chart("x", "y", [Layer("line", "a", [0], [level])], y_range=(level - 5, level + 5))

    both = chart(0).with_pinned(chart(-40))
    assert both.y_range == (-45, 5)
    assert [layer.name for layer in both.layers] == ["a", "a, pinned"]
    assert len(figures.sweep_map(SWEEP, "ls").with_pinned(chart(0)).layers) == 1


def test_exports_in_threads_equal_those_made_alone(charts):
    some = [charts[name] for name in ("cumulative_eigenvalues", "sweep_map")]
    alone = [chart.exported(".png") for chart in some]
    with ThreadPoolExecutor(4) as pool:
        pages = [pool.submit(chart.exported, ".html") for chart in some]
        assert list(pool.map(lambda chart: chart.exported(".png"), some * 2)) == alone * 2
        assert all(page.result() for page in pages)


@pytest.mark.parametrize(
    "setup", ["", "hv.extension('bokeh'); mpl.use('svg'); mpl.interactive(True)"]
)
def test_an_export_leaves_the_process_as_it_was(setup):
    program = f"""
import sys
from sysid_dashboard.figures import Chart, Layer
chart = Chart("x", "y", [Layer("line", "a", [0, 1], [1, 2])])
chart.exported(".csv")
assert "holoviews" not in sys.modules
import holoviews as hv, matplotlib as mpl, matplotlib.pyplot as plt
{setup}
def state():
    return hv.Store.current_backend, dict(dict.items(mpl.rcParams)), plt.get_fignums()
before = state()
chart.exported(".html"), chart.exported(".png")
assert state() == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)
