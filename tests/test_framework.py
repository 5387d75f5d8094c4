"""The dashboard's settings as parameters, and the shape of its code."""

import ast
import asyncio
import graphlib
import re
import subprocess
import sys
import threading
from pathlib import Path

import panel as pn
import pytest
import sysid_dashboard
from bokeh.document import Document
from panel.io.state import set_curdoc
from sysid_dashboard.figures import Chart, Layer
from sysid_dashboard.pages.room_settings import RoomSettings
from sysid_dashboard.plotting import elements
from sysid_dashboard.runtime import links
from sysid_dashboard.runtime.panel_internals import is_displayed
from sysid_dashboard.widgets import card
from sysid_dashboard.widgets.address import Address
from sysid_dashboard.widgets.controls import Controls

ROOT = Path(sysid_dashboard.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in ROOT.rglob("*.py")
}


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from [node.module, *(f"{node.module}.{one.name}" for one in node.names)]
        elif isinstance(node, ast.Import):
            yield from (one.name for one in node.names)


def test_no_imports_form_a_cycle_even_inside_functions():
    graph = {name: MODULES.keys() & imported(tree) for name, tree in MODULES.items()}
    assert "sysid_dashboard.pages.room" in graph["sysid_dashboard.shell"]
    graphlib.TopologicalSorter(graph).prepare()


def test_one_module_holds_every_private_member_of_panel():
    kinds = (pn.custom.JSComponent, pn.widgets.FileDropper, pn.viewable.Viewer, pn.state)
    names = {"_models", "_tornado", "_get_default", *(name for kind in kinds for name in dir(kind))}
    private = {name for name in names if re.fullmatch(r"_[a-z]\w*[a-z]", name)}  # not IPython's
    users = {
        module: found
        for module, tree in MODULES.items()
        for node in ast.walk(tree)
        if (found := private & {getattr(node, field, "") for field in ("attr", "name", "id")})
    }
    assert users.keys() == {"sysid_dashboard.runtime.panel_internals"}, users


def test_a_component_writes_to_its_models_and_spares_those_of_a_closed_page():
    address, document = Address(print), Document()
    assert not is_displayed(address)
    document.add_root(model := address.get_root(document))
    address.show({"k": "3"})
    assert is_displayed(address)
    assert model.data.place["query"] == "k=3"
    document.models.destroy()
    address.show({"k": "4"})


def test_remembered_defaults_are_bokehs_own_and_yield_to_a_theme():
    code = """
from bokeh.models import Line, Plot
from sysid_dashboard.runtime.panel_internals import remember_defaults

before = Line().properties_with_values()
remember_defaults()
first, themed, second = Line(), Line(), Line()
themed.apply_theme({"line_width": 7})
first.tags.append("mine")
assert [one.line_width for one in (themed, first, themed, second)] == [7, 1, 7, 1]
assert second.properties_with_values() == before
assert Plot().x_range is not Plot().x_range
"""
    subprocess.run([sys.executable, "-c", code], check=True)  # it changes Bokeh for good


def test_a_card_waits_for_holoviews_off_the_event_loop_and_shows_the_last_chart(monkeypatch):
    monkeypatch.setattr(card, "is_connected", lambda: True)
    document, shown = Document(), card.Card("Map")
    busy, done = threading.Event(), threading.Event()

    def export():
        with elements.loaded("bokeh"):
            busy.set()
            done.wait(20)

    async def visitor():
        threading.Thread(target=export).start()
        busy.wait()
        with set_curdoc(document):
            for reading in ("old", "new"):
                shown.show(Chart("x", "y", [Layer("line", "", [0], [0])], reading, live=False))
            await asyncio.sleep(0.1)
            assert (shown.body, document.session_callbacks) == (None, [])
            done.set()
            while len(document.session_callbacks) < 2:
                await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(visitor(), 60))
    for later in document.session_callbacks:
        later.callback()
    assert shown.caption["reading"] == "new"
    assert shown.body.object is shown.chart.element


def test_assigning_a_setting_redraws_and_panel_binds_to_it():
    app = sysid_dashboard.app(trials=2)
    settings, room = app.settings, next(iter(app.page.board.cards.values()))
    bound = pn.panel(pn.bind(lambda t60: f"{t60} s", settings.param.t60))
    controls = pn.Param(settings, parameters=["t60", "k"])
    settings.t60 = 0.4
    assert "T60 0.4 s" in room.chart.reading
    assert bound.object() == "0.4 s"
    slider = controls.layout[-1]
    assert (slider.start, slider.end, slider.label) == (1, 50, "Components k")
    slider.value = 7
    assert settings.k == 7
    with pytest.raises(ValueError, match="milliseconds"):
        settings.t60 = 300
    assert settings.t60 == 0.4


@pytest.mark.parametrize(
    ("name", "typed"), [("width", 0), ("mic_x", 5), ("mic_z", -1), ("t60", 0), ("height", 99)]
)
def test_advice_works_in_the_field_that_was_typed_in(name, typed):
    settings = RoomSettings()
    settings.attempt(settings.enter, **{name: typed})
    assert settings.problem.count("nearest") == 1
    advised = re.search(r"works is (\S+)\.$", settings.problem)[1]
    settings.enter(**{name: advised})
    assert getattr(settings, name) == float(advised) != getattr(RoomSettings, name)


def test_a_box_takes_what_its_slider_takes_and_no_nan():
    settings = RoomSettings()
    settings.enter(width="3")
    assert settings.distance < 1.5
    with pytest.raises(ValueError, match=r"^T60 \(s\) needs a number\.$"):
        settings.enter(t60="nan")


def test_the_azimuth_gives_way_to_the_second_experiment_and_springs_back():
    settings = RoomSettings()
    settings.drag(azimuth=86)
    settings.experiment = "azimuth-elevation"
    assert settings.note == "Source azimuth (°) gave way from 86 to 45."
    settings.experiment = "azimuth"
    assert (settings.azimuth, settings.note) == (86, "")


def test_a_material_disables_t60():
    controls = Controls(settings := RoomSettings(), ["t60"])
    assert controls.shown["unused"] == []
    settings.enter(simulator="pyroomacoustics", material="brickwork")
    assert controls.shown["unused"] == ["t60"]


def test_a_link_of_the_first_release_opens_whole():
    link = (
        "width=2.5&length=7.0&height=2.8&t60=0.11&snr=-3.0&k=7&spread=0.5&azimuth=45&elevation=3.0"
        "&experiment=azimuth-elevation&paper_map=True&methods=ls,auto&statistic=median"
        "&inspected=auto&mic_x=1.3125&mic_y=3.325&mic_z=1.28&distance=1.187&taps=512&samples=4000"
        "&trials=3&seed=9&simulator=pyroomacoustics&material=carpet_cotton&air_absorption=True"
        "&high_pass=False"
    )
    settings, query = RoomSettings(), dict(pair.split("=") for pair in link.split("&"))
    links.restore(settings, query)
    assert (settings.problem, links.query_of(settings)) == ("", query | {"azimuth": "45.0"})


def test_the_first_screen_waits_for_no_slow_library():
    code = "import sys, sysid_dashboard.shell; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "sysid_dashboard.pages.talker" in loaded.stdout.split()
    slow = {"scipy.signal", "holoviews", "matplotlib", "panel_material_ui", "numba"}
    assert not slow & set(loaded.stdout.split())
