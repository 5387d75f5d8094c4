"""The pages past the first screen, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect
from sysid_dashboard.pages.dimension import DimensionSettings

from sysid_core.experiments import changes, tradeoff
from sysid_core.parallel import last

TRADEOFF = "Error against dimension"


def test_dimension_page_follows_each_slider_and_plays_sound(visit):
    visitor = visit()
    visitor.open("Optimal dimension", TRADEOFF)
    before = np.array(visitor.plotted(TRADEOFF, "Estimation"))
    visitor.slide("snr")
    np.testing.assert_allclose(visitor.plotted(TRADEOFF, "Estimation"), before - 1)
    visitor.slide("d")
    assert visitor.plotted(TRADEOFF, "Your d", "x") == [285]
    for name, key in (
        ("size", "Home"),
        ("correlation", "ArrowLeft"),
        ("loudspeakers", "ArrowRight"),
    ):
        visitor.slide(name, key)
    state = DimensionSettings(size=100, correlation=34, loudspeakers=3)
    found = last(tradeoff.tradeoffs(tradeoff.Study(state.near, state.shared_power), 41))
    np.testing.assert_allclose(visitor.plotted(TRADEOFF, "Total"), found.in_db(found.total[1:]))
    visitor.page.get_by_label("Listen to the rectifier", exact=True).scroll_into_view_if_needed()
    players = visitor.page.locator("audio")
    visitor.wait_until(lambda: players.count() == 7)
    visitor.wait_until(lambda: players.first.evaluate("audio => audio.duration") == 6)


def test_changes_page_shows_what_auto_follows_and_what_it_doubts(visit):
    visitor = visit()
    visitor.open("When the room changes", "Trust")
    methods = ("ls", "auto")
    expected = last(changes.stream(changes.RoomChange(warmer=2), methods, 8)).curves
    auto, plain = (
        np.array(visitor.plotted("Error after the change", m)) for m in ("Auto", "Least squares")
    )
    np.testing.assert_allclose(auto, expected["auto"].level()[0])
    assert np.all(auto < plain + 0.5)
    assert "+2.00 °C (true: +2.00 °C) in the air" in str(visitor.captions()["What Auto found"])
    visitor.page.get_by_text("More settings", exact=True).click()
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


def test_a_talker_and_a_noise_source_are_placed_by_clicks_and_reloaded(visit):
    query = "?page=talker&microphones=2&seconds=1&trials=1&methods=whitening&noise_source=false"
    visitor = visit(query + "&snr=0")
    page = visitor.page
    for card, click, setting in [
        ("Likelihood map", (12, 18), "azimuth=1"),
        ("Talker and noise", (1, 1), "noise_source=True"),
    ]:
        page.mouse.click(*visitor.pixel(card, *click))
        visitor.wait_until(lambda setting=setting: setting in page.url)
        visitor.wait()
    page.reload()
    visitor.wait()
    for card, mark, place, tolerance in [
        ("Likelihood map", "Found by Auto", [12, 18], 1),
        ("Talker and noise", "Noise source", [1, 1], 0.05),
    ]:
        drawn = [visitor.plotted(card, mark, column)[0] for column in "xy"]
        assert drawn == pytest.approx(place, abs=tolerance)
    visitor.wait_until(lambda: page.locator("audio").count() == 3)


def test_a_path_is_drawn_followed_reloaded_and_cleared(visit):
    plan = "Path on the floor plan"
    visitor = visit("?page=moving&seconds=2", size=(1280, 720))
    page = visitor.page
    for tab in page.get_by_role("tab").all():
        expect(tab).to_be_in_viewport(ratio=1)
    for count, click in enumerate([(3.65, 1.95), (2.1, 3.45)], 1):
        page.mouse.click(*visitor.pixel(plan, *click))
        visitor.wait_until(lambda count=count: page.url.count(",") == count)
        visitor.wait()
    page.reload()
    visitor.wait()
    x, y = (np.array(visitor.plotted(plan, "Tracked", column)) for column in "xy")
    assert np.nanmedian(np.hypot(x - 2.1, y - 1.9)) == pytest.approx(1.5, abs=0.002)
    start, end = np.array(visitor.plotted("Position over time", "True"))[[0, -1]]
    assert start < 6
    assert end - start == pytest.approx(np.degrees(0.5 * 1.92 / 1.5), abs=0.5)
    assert visitor.plotted("Echo removed", "Trained")[-1] > 35
    visitor.wait_until(lambda: page.locator("audio").count() == 4)
    page.get_by_role("button", name="Clear the path").click()
    visitor.wait_until(lambda: "," not in page.url)
    visitor.wait()
    assert np.ptp(visitor.plotted("Position over time", "True")) == 0
