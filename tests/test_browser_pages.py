"""The pages past the first screen, in Chromium."""

import numpy as np
import pytest
from sysid_dashboard.pages.dimension import DimensionSettings

from sysid_core.experiments import changes, dimension
from sysid_core.parallel import last

TRADEOFF = "Error against dimension"


def test_dimension_page_follows_each_slider_and_plays_sound(visit):
    visitor = visit()
    visitor.open("Optimal dimension", TRADEOFF)
    before = np.array(visitor.plotted(TRADEOFF, "Estimation"))
    visitor.slide("snr")
    np.testing.assert_allclose(visitor.plotted(TRADEOFF, "Estimation"), before - 1)
    visitor.slide("d")
    assert visitor.plotted(TRADEOFF, "Your d", "x") == [245]
    for name, key in (
        ("size", "Home"),
        ("correlation", "ArrowLeft"),
        ("loudspeakers", "ArrowRight"),
    ):
        visitor.slide(name, key)
    state = DimensionSettings(size=100, correlation=24, loudspeakers=3)
    found = last(dimension.tradeoffs(dimension.Study(state.near, state.shared_power), 21))
    np.testing.assert_allclose(visitor.plotted(TRADEOFF, "Total"), found.in_db(found.total[1:]))
    visitor.page.get_by_label("Listen to the rectifier", exact=True).scroll_into_view_if_needed()
    players = visitor.page.locator("audio")
    visitor.wait_until(lambda: players.count() == 7)
    visitor.wait_until(lambda: players.first.evaluate("audio => audio.duration") == 6)


def test_changes_page_shows_what_auto_follows_and_what_it_doubts(visit):
    visitor = visit()
    visitor.open("When the room changes", "Trust")
    methods = ("ls", "auto")
    expected = last(changes.changed(changes.Change(warmer=2), methods, 8)).curves
    auto, plain = (
        np.array(visitor.plotted("Error after the change", m)) for m in ("Auto", "Least squares")
    )
    np.testing.assert_allclose(auto, expected["auto"].level()[0])
    assert np.all(auto < plain + 0.5)
    assert "temperature +2.00 °C (true: +2.00 °C)" in str(visitor.captions()["What Auto found"])
    visitor.page.get_by_text("More settings").click()
    visitor.type("trials", 1)
    visitor.type("warmer", 0)
    assert visitor.plotted("Trust", "Auto")[3] == pytest.approx(1, abs=0.05)
    for name, usual in {"farther": 0, "spacing": 5.2}.items():
        visitor.slide(name, "End")
        assert visitor.plotted("Trust", "Auto")[-1] < 0.2
        visitor.type(name, usual)
    visitor.page.get_by_label("Floor plan", exact=True).scroll_into_view_if_needed()
    visitor.page.mouse.click(*visitor.pixel("Floor plan", 1, 3))
    visitor.wait_until(lambda: "cylinder" in str(visitor.captions()["Floor plan"]))
    visitor.wait()
    assert np.mean(visitor.plotted("Floor plan", "Person")) == pytest.approx(3, abs=0.05)
    assert visitor.plotted("Trust", "Auto")[-1] < 0.5
