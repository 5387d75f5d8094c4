"""The first screen in Chromium: what is plotted is what the core computes for those settings."""

import io
from pathlib import Path

import driver
import numpy as np
import pytest
from matplotlib.image import imread

import sysid_core as sysid
from sysid_core.experiments import koren
from sysid_core.experiments.settings import Experiment, Scene

MSE = "MSE against SNR"


def expected(scene, **settings):
    results = koren.run(Experiment(scene, methods=("local-pca",), **settings))
    return results.curves["local-pca"].level()[0]


def test_opens_on_the_papers_result_with_four_cards_in_sight(visit):
    visitor = visit()
    theory = 10 * np.log10(1024 / 6023) - np.arange(-20, 41, 10)
    np.testing.assert_allclose(visitor.plotted(MSE, "Least squares"), theory, atol=0.2)
    np.testing.assert_allclose(visitor.plotted(MSE, "Local PCA"), expected(Scene()))
    image = np.reshape(visitor.plotted("Affinity", "Distance", "z"), (45, 45))
    row, column = np.unravel_index(image.argmin(), image.shape)
    assert abs(2 * column + 1 - 40.2) <= 2
    assert abs(row + 0.5 - 16.6) <= 1
    for title in ("Room", MSE, "Affinity", "Cumulative eigenvalues"):
        box = visitor.page.get_by_label(title, exact=True).bounding_box()
        assert box["x"] + box["width"] <= 1400
        assert box["y"] + box["height"] <= 900


def test_curves_are_named_on_the_plot_or_in_the_legend_and_the_room_fills_its_frame(visit):
    visitor = visit("?trials=2")
    card = visitor.page.get_by_label(MSE, exact=True)
    names = sorted(name for _, _, name in visitor.captions()[MSE]["legend"])
    for width, height in ((1400, 900), (1280, 720)):
        visitor.page.set_viewport_size({"width": width, "height": height})
        visitor.page.wait_for_timeout(500)
        visitor.wait()
        labels = card.locator(".labels span").all_inner_texts()
        listed = card.locator(".legend > span:visible").all_inner_texts()
        assert len(labels) >= 2
        assert sorted(labels + [entry.lstrip("━╍●") for entry in listed]) == names
        (left, bottom), (right, top) = (visitor.pixel("Room", at, at) for at in (0, 4))
        assert right - left == pytest.approx(bottom - top, rel=0.02)
        plot = visitor.page.get_by_label("Room", exact=True).locator(".body").bounding_box()
        assert right - left > 0.5 * plot["width"]


def test_each_slider_redraws_its_own_result(visit):
    visitor = visit()
    visitor.page.get_by_text("More settings", exact=True).click()
    visitor.type("trials", 4)
    before = visitor.plotted("Cumulative eigenvalues", "Threshold η")[0]
    visitor.slide("snr")
    assert visitor.plotted("Cumulative eigenvalues", "Threshold η")[0] == pytest.approx(before - 1)
    visitor.slide("k", "Home")
    np.testing.assert_allclose(visitor.plotted(MSE, "Local PCA"), expected(Scene(), k=1, trials=4))
    for name, scene in [
        ("t60", Scene(sysid.Room((4, 4, 3.5), 0.21))),
        ("spread", Scene(sysid.Room((4, 4, 3.5), 0.21), spread=0.25)),
        ("width", Scene(sysid.Room((4.1, 4, 3.5), 0.21), (2.1525, 1.9, 1.6), spread=0.25)),
        ("length", Scene(sysid.Room((4.1, 4.1, 3.5), 0.21), (2.1525, 1.9475, 1.6), spread=0.25)),
        ("height", Scene(sysid.Room((4.1, 4.1, 3.6), 0.21), (2.1525, 1.9475, 1.6457), spread=0.25)),
    ]:
        visitor.page.locator(f".drag-{name} input").press("ArrowRight")
        wanted = expected(scene, k=1, trials=4)
        visitor.wait_until(
            lambda wanted=wanted: np.allclose(visitor.plotted(MSE, "Local PCA"), wanted)
        )


def test_a_burst_of_moves_ends_on_the_last_and_leaves_another_visitor_alone(visit):
    mover, other = visit(), visit()
    for _ in range(6):
        mover.page.locator(".drag-t60 input").press("ArrowRight")
    other.slide("snr")
    mover.page.get_by_text("room with T60 0.26 s").wait_for()
    mover.wait()
    np.testing.assert_allclose(
        mover.plotted(MSE, "Local PCA"), expected(Scene(sysid.Room((4, 4, 3.5), 0.26)))
    )
    np.testing.assert_allclose(other.plotted(MSE, "Local PCA"), expected(Scene()))


def test_a_refused_value_is_explained_and_the_plots_stay(visit):
    visitor = visit()
    before = visitor.captions()
    visitor.box("t60").fill("300")
    visitor.page.keyboard.press("Enter")
    why = visitor.page.get_by_text("for 300 milliseconds, give 0.3")
    assert 0 < why.bounding_box()["y"] - visitor.box("t60").bounding_box()["y"] < 60
    assert visitor.captions() == before
    visitor.type("t60", 0.3)
    why.wait_for(state="detached")


def test_choices_apply_or_are_taken_back_and_a_material_disables_t60(visit):
    visitor = visit("?trials=1&taps=256&samples=500&methods=ls")
    page = visitor.page
    page.get_by_text("More settings", exact=True).click()
    page.get_by_role("checkbox", name="Global PCA", exact=True).check()
    page.get_by_role("checkbox", name="High-pass").uncheck()
    page.wait_for_url("**methods=ls,global-pca&*high_pass=False")
    walls = page.get_by_role("combobox", name="Walls")
    walls.select_option("Brickwork")
    page.locator(".set-material").get_by_text("need the pyroomacoustics simulator").wait_for()
    assert walls.input_value() == "sabine"
    assert visitor.box("t60").is_enabled()
    page.get_by_role("combobox", name="Simulator").select_option("pyroomacoustics")
    walls.select_option("Brickwork")
    visitor.wait_until(visitor.box("t60").is_disabled)
    assert page.get_by_role("slider", name="T60").is_disabled()
    page.get_by_role("combobox", name="Simulator").select_option("built-in")
    visitor.wait_until(visitor.box("t60").is_enabled)
    assert walls.input_value() == "sabine"


def test_clicking_the_map_and_dragging_on_the_floor_move_the_source(visit):
    visitor = visit()
    visitor.page.mouse.click(*visitor.pixel("Affinity", 70, 30))
    visitor.wait_until(lambda: abs(visitor.plotted("Affinity", "Source", "x")[0] - 70) < 1)
    assert visitor.plotted("Affinity", "Source")[0] == pytest.approx(30, abs=1)
    visitor.wait()  # the floor plan's axes must stand still before its pixels are read
    visitor.page.mouse.move(*visitor.pixel("Room", 2.5, 3.1))
    visitor.page.mouse.down()
    visitor.page.mouse.move(*visitor.pixel("Room", 3.4, 2.2), steps=5)
    visitor.page.mouse.up()
    visitor.wait_until(lambda: abs(visitor.plotted("Room", "Source")[0] - 2.2) < 0.05)


def test_panel_serve_runs_the_same_app(browser):
    command = ("panel", "serve", "dashboard", "--address", "127.0.0.1", "--port", "{port}")
    with driver.serve(*command, cwd=Path(__file__).parents[1]) as (url, _):
        visitor = driver.Visitor(browser, url + "?page=lessons&step=3.3")
        visitor.page.get_by_role("heading", name="3.3").wait_for()
        visitor.wait()
        visitor.open("Local PCA", "Room")
        visitor.page.reload()
        visitor.wait()
        np.testing.assert_allclose(visitor.plotted(MSE, "Local PCA"), expected(Scene()))
        visitor.page.go_back()
        visitor.page.get_by_role("heading", name="3.3").wait_for()
        visitor.page.close()


def test_axes_and_colour_bar_follow_the_theme_and_plots_fill_a_closed_drawers_place(visit):
    visitor = visit("?theme=dark&trials=2")
    page, plot = visitor.page, visitor.page.get_by_label("Affinity", exact=True).locator(".body")

    def margins():  # they hold only the axis's text, and the colour bar's
        pixels = imread(io.BytesIO(plot.screenshot()))[..., :3].mean(axis=2)
        return pixels[:, :40], pixels[:, -22:]

    assert all(one.mean() < 0.25 and one.max() > 0.8 for one in margins())
    page.get_by_label("Toggle theme").click()
    visitor.wait_until(lambda: all(one.mean() > 0.75 and one.min() < 0.3 for one in margins()))
    page.get_by_label("Show or hide the controls").click()
    page.get_by_role("slider", name="Width").wait_for(state="hidden")
    visitor.wait_until(lambda: visitor.pixel("Affinity", 0, 0)[0] < 100)


def test_a_long_drag_ends_on_its_last_value_and_a_slider_shows_what_gave_way(visit):
    visitor = visit("?trials=2")
    page = visitor.page
    slider = page.get_by_role("slider", name="SNR")
    slider.hover()
    box = slider.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 5, box["y"] + box["height"] / 2, steps=40)
    page.mouse.up()
    page.get_by_text("At 40 dB SNR").first.wait_for()
    assert visitor.box("snr").input_value() == "40"
    visitor.slide("t60", "Home")  # Sabine allows this room no less than 0.103 s
    assert page.get_by_role("slider", name="T60").input_value() == "0.11"
