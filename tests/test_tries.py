"""What the one-click experiments of the further pages promise is what then appears."""

import numpy as np
import pytest
from sysid_dashboard.figures.wording import effect, fold
from sysid_dashboard.pages.changes import ChangesPage
from sysid_dashboard.pages.moving import MovingPage
from sysid_dashboard.pages.sweeps import SweepsPage
from sysid_dashboard.pages.talker import TalkerPage
from sysid_dashboard.shell import PAGES


def tried(page, label, cards, **fewer):
    (one,) = (one for one in page.tries if one.label == label)
    return page.charts(cards, **one.changes, **fewer).values()


def lines(chart):
    return {layer.name: np.asarray(layer.y) for layer in chart.layers if layer.kind == "line"}


def test_decibels_in_words():
    assert [fold(one) for one in (3, -21.4, 43.3)] == ["2-fold", "140-fold", "21,000-fold"]
    assert effect(30) == "cuts the error 1,000-fold"
    assert effect(-10) == "raises the error 10-fold"
    assert "as it is" in effect(0.5)


@pytest.mark.parametrize("name", sorted(set(PAGES) - {"lessons"}))
def test_every_page_asks_offers_and_explains(name):
    page = PAGES[name]
    assert page.question
    assert all(view.help for view in page.views.values())
    for one in page.tries:
        page.settings_type().enter(**one.changes)


@pytest.mark.parametrize(
    ("label", "auto_gains", "local_gains"),
    [("Change nothing", 20, True), ("Warm the air", 8, False), ("Let a person in", 0.3, False)],
)
def test_changes(label, auto_gains, local_gains):
    (chart,) = tried(ChangesPage, label, ["errors"], trials=2, methods=["ls", "local-pca", "auto"])
    plain, local, auto = (lines(chart)[name] for name in ("Least squares", "Local PCA", "Auto"))
    at = 3  # 20 dB SNR
    assert plain[at] - auto[at] > auto_gains
    assert (auto < plain + 0.5).all()
    assert (local[at] < plain[at]) == local_gains
    assert ("Local PCA cuts" if local_gains else "Local PCA raises") in chart.reading


def test_moving():
    still = lines(*tried(MovingPage, "Stand still", ["removed"]))
    assert still["Untrained"][-1] > 30
    assert still["Trained"][5] > still["Untrained"][5] + 10
    removed, position = map(lines, tried(MovingPage, "Talk over it", ["removed", "position"]))
    middle = slice(26, 40)
    assert removed["NLMS"][middle].mean() < 5 < 30 < removed["Trained"][middle].mean()
    assert np.nanmedian(position["Error"][middle]) < 2
    is_known = np.isfinite(lines(*tried(MovingPage, "Leave the arc", ["position"]))["Tracked"])
    assert is_known[:10].any()
    assert is_known.mean() < 0.8
    assert is_known[-10:].any()


def test_talker():
    def marks(chart):
        return {layer.name: np.r_[layer.x, layer.y] for layer in chart.layers[1:]}

    (pair,) = tried(TalkerPage, "Two microphones", ["map"], methods=["auto"])
    np.testing.assert_allclose(marks(pair)["Found by Auto"], marks(pair)["Talker"], atol=1)
    (away,) = tried(TalkerPage, "Walk away", ["map"], methods=["auto"])
    assert float(away.reading.split()[-1].rstrip(".")) < 0.5


def test_sweeps():
    (chart,) = tried(SweepsPage, "How many components?", ["left"], trials=4)
    errors = np.asarray(chart.layers[0].z)  # (SNR, k)
    assert errors[0].argmin() < errors[-1].argmin()
    local, plain = tried(SweepsPage, "Does the echo matter?", ["left", "right"], trials=4, steps=2)
    assert np.ptp(plain.layers[0].y) < 0.5
    assert (np.asarray(local.layers[0].y) < np.asarray(plain.layers[0].y) - 5).all()
