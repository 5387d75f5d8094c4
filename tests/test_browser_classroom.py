import os
import shutil
from pathlib import Path

import driver
import numpy as np
import pytest

MSE = "MSE against SNR"


def test_a_lesson_by_keyboard_on_a_tablet(visit):
    visitor = visit("?page=lessons&step=4.1", size=(820, 1100))
    page = visitor.page
    page.locator(".equation svg").first.wait_for()
    page.get_by_role("button", name="Show the answer").press("Space")
    page.get_by_text("the estimate is 1.15 from the truth. As").wait_for()
    visitor.slide("theta", "Home")
    page.get_by_text("the estimate is 1.00 from the truth. As").wait_for()
    assert page.get_by_label("Fitting within a model").bounding_box()["width"] > 400
    page.get_by_role("button", name="Next").press("Enter")
    page.get_by_label("Error against dimension").wait_for()


def test_copy_link_pin_and_exports(visit):
    visitor = visit("?trials=3&seed=5&k=oops")
    visitor.page.get_by_text("k=oops").wait_for()
    before = visitor.plotted(MSE, "Local PCA")
    visitor.page.get_by_role("button", name="Pin").click()
    visitor.page.get_by_text("Pinned: At 10 dB SNR, training").wait_for()
    visitor.slide("k", "Home")
    assert visitor.plotted(MSE, "Local PCA, pinned") == before != visitor.plotted(MSE, "Local PCA")
    assert "seed=5" in visitor.download("Script").read_text("utf-8")
    with visitor.page.expect_download() as started:
        visitor.page.get_by_label(MSE, exact=True).get_by_label("Export").select_option(".svg")
    assert "<svg" in Path(started.value.path()).read_text("utf-8")
    visitor.page.get_by_role("button", name="Copy link").click()
    box = visitor.page.get_by_label("Link to this page")
    friend = visit("?" + box.input_value().split("?")[1])
    assert friend.plotted(MSE, "Local PCA") == visitor.plotted(MSE, "Local PCA")


def test_sweep_page_draws_theory_for_least_squares(visit):
    visitor = visit("?page=sweeps&x=k&y=snr&steps=2&trials=2&method=ls")
    with visitor.page.expect_download() as started:
        visitor.page.get_by_role("region", name="Least squares").get_by_label(
            "Export"
        ).first.select_option(".csv")
    table = np.loadtxt(
        started.value.path(), delimiter=",", skiprows=1, usecols=(2, 3), encoding="utf-8"
    )
    assert table[:, 1] == pytest.approx(10 * np.log10(1024 / 6023) - table[:, 0], abs=0.5)
    assert (
        visitor.page.get_by_role("region", name="Least squares")
        .locator("canvas")
        .first.is_visible()
    )


def test_sliders_work_in_jupyterlab(browser, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "notebooks/4-exercises.ipynb", tmp_path)
    command = (
        "jupyter", "lab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port={port}",
        "--IdentityProvider.token=test", "--expose-app-in-browser", "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    )  # fmt: skip
    private = {
        f"JUPYTER{kind}_DIR": str(tmp_path / kind)
        for kind in ("_CONFIG", "_RUNTIME", "LAB_WORKSPACES")
    }
    with driver.serve(*command, cwd=tmp_path, env=os.environ | private) as (url, _):
        visitor = driver.Visitor(browser, f"{url}lab/tree/4-exercises.ipynb?token=test")
        page = visitor.page
        page.get_by_text("| Idle").wait_for()
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        page.get_by_text("50 of 50 trials").wait_for()
        page.locator(".drag-snr input").press("End")
        page.get_by_text("At 40 dB SNR, training").wait_for()
        visitor.wait_until(lambda: visitor.plotted(MSE, "Current SNR", "x") == [40])
        page.locator(".drag-k input").press("Home")
        visitor.wait_until(lambda: visitor.plotted(MSE, "Local PCA")[-1] > -20)
        visitor.box("snr").click()
        page.keyboard.press("Control+a")
        page.keyboard.type("23")
        page.keyboard.press("Enter")
        page.get_by_text("At 23 dB SNR, training").wait_for()
        visitor.box("snr").fill("99")
        page.keyboard.press("Enter")
        page.get_by_text("The nearest value that works is 40.").wait_for()
        page.close()
        assert [r for r in visitor.requests if r.startswith("http") and not r.startswith(url)] == []
