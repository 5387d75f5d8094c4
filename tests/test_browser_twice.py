"""What a visitor does a second time: return to a page, reload, go back, find the server again."""

from urllib.parse import parse_qsl, urlsplit

import driver
import pytest

MSE = "MSE against SNR"


def address(visitor):
    return dict(parse_qsl(urlsplit(visitor.page.evaluate("location.href")).query))


def at_step(visitor, number):
    visitor.page.get_by_role("heading", name=number).wait_for()
    visitor.wait_until(lambda: address(visitor).get("step") == number)
    visitor.wait()


def test_clicks_work_and_export_gives_one_file_after_a_page_change(visit):
    visitor = visit("?trials=2")
    page, downloads = visitor.page, []
    page.on("download", lambda download: downloads.append(download.suggested_filename))
    for azimuth in (70, 20):
        page.get_by_role("tab", name="Lessons").click()
        at_step(visitor, "1.1")
        visitor.open("Local PCA", "Affinity")
        page.wait_for_timeout(500)  # the plots settle into their places
        page.mouse.click(*visitor.pixel("Affinity", azimuth, 30))
        visitor.wait_until(lambda at=azimuth: abs(float(address(visitor)["azimuth"]) - at) < 1)
    visitor.wait()
    page.mouse.move(*visitor.pixel("Room", 3.3, 2.4))
    page.mouse.down()
    page.mouse.move(*visitor.pixel("Room", 2.6, 3.1), steps=5)
    page.mouse.up()
    visitor.wait_until(lambda: abs(visitor.plotted("Room", "Source")[0] - 3.1) < 0.05)
    visitor.wait()
    with page.expect_download():
        page.get_by_label(MSE, exact=True).get_by_label("Export").select_option(".csv")
    visitor.download("Script")
    assert downloads == ["mse-against-snr.csv", "reproduce.py"]


def test_a_click_picks_the_dimension_after_a_page_change(visit):
    card, visitor = "Error against dimension", visit("?page=dimension")
    visitor.page.get_by_role("tab", name="Lessons").click()
    at_step(visitor, "1.1")
    visitor.open("Optimal dimension", card)
    visitor.page.wait_for_timeout(500)  # the plots settle into their places
    visitor.page.mouse.click(*visitor.pixel(card, 100, visitor.plotted(card, "Total")[99]))
    visitor.wait_until(lambda: abs(int(visitor.box("d").input_value()) - 100) < 10)


def test_reload_back_and_forward_keep_page_step_settings_and_theme(visit):
    visitor = visit("?page=lessons&step=4.1")
    page, entries = visitor.page, visitor.page.evaluate("history.length")
    visitor.slide("theta")
    visitor.slide("theta")
    page.get_by_label("Toggle theme").click()
    visitor.wait_until(lambda: address(visitor).get("theme") == "dark")
    assert page.evaluate("history.length") == entries
    page.get_by_role("button", name="Copy link").click()
    page.get_by_role("button", name="Back").click()
    at_step(visitor, "3.3")
    page.go_back()
    at_step(visitor, "4.1")
    assert visitor.box("theta").input_value() == "32"
    page.reload()
    at_step(visitor, "4.1")
    assert (visitor.box("theta").input_value(), address(visitor)["theme"]) == ("32", "dark")
    page.go_forward()
    at_step(visitor, "3.3")
    visitor.open("Local PCA", "Room")
    page.go_back()
    at_step(visitor, "3.3")
    assert page.get_by_role("tab", selected=True).inner_text() == "Lessons"
    assert page.evaluate("history.length") == entries + 2


def test_a_pin_ends_with_its_step(visit):
    visitor = visit("?page=lessons&step=1.1")
    visitor.page.get_by_role("button", name="Pin", exact=True).click()
    visitor.page.get_by_role("button", name="Unpin").wait_for()
    visitor.page.get_by_role("button", name="Next").click()
    at_step(visitor, "1.2")
    visitor.page.get_by_role("button", name="Pin", exact=True).wait_for()
    assert visitor.page.get_by_text("Pinned:").count() == 0


def test_a_sweep_keeps_a_pinned_curve_and_exports_once(visit):
    visitor = visit("?page=sweeps&x=snr&y=none&steps=2&trials=1&method=ls&rival=global-pca")
    page, downloads = visitor.page, []
    page.on("download", lambda download: downloads.append(download))
    page.get_by_role("button", name="Pin", exact=True).click()
    page.get_by_text("Pinned:").first.wait_for()
    visitor.type("x_to", 20)
    with page.expect_download():
        page.get_by_label("Export").first.select_option(".csv")
    page.wait_for_timeout(300)
    assert [", pinned" in one.path().read_text("utf-8") for one in downloads] == [True]


def test_a_lost_server_is_shown_and_the_state_returns_behind_a_prefix(browser):
    command = ("sysid-dashboard", "--no-browser", "--port", "{port}", "--prefix", "/room")
    with driver.serve(*command) as (url, _):
        visitor = driver.Visitor(browser, url + "room/?page=lessons&step=4.1")
        at_step(visitor, "4.1")
        visitor.type("theta", 45)
        notice = visitor.page.get_by_text("The connection is lost")
        assert not notice.is_visible()
    notice.wait_for(timeout=3000)
    card = visitor.page.locator("section.card")
    assert card.evaluate("card => getComputedStyle(card).opacity") == "0.3"
    with driver.serve(*command, port=urlsplit(url).port):
        notice.wait_for(state="hidden")
        at_step(visitor, "4.1")
        assert visitor.box("theta").input_value() == "45"
        visitor.slide("theta")
        visitor.wait_until(lambda: float(address(visitor)["theta"]) == pytest.approx(46))
        visitor.page.close()


def test_a_phone_shows_plots_and_whole_readings(visit):
    page = visit("?trials=2&methods=ls,global-pca,local-pca,kernel,auto", size=(390, 800)).page
    page.get_by_role("slider", name="Width").wait_for(state="hidden")
    reading = page.get_by_label(MSE, exact=True).locator(".reading")
    assert reading.evaluate("text => text.scrollHeight <= text.clientHeight")
