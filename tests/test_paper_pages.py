"""The papers' two pages say what their plots show, as they open and in each experiment."""

import numpy as np
import pytest
from sysid_dashboard import figures
from sysid_dashboard.figures.chart import Chart, Layer
from sysid_dashboard.pages.dimension import DimensionPage
from sysid_dashboard.pages.room import RoomPage

from sysid_core.experiments.results import Curve
from sysid_core.experiments.simulated_recording import white_recording


def tried(page, label, cards, **fewer):
    (changes,) = (one.changes for one in page.tries if one.label == label)
    return page.charts(cards, **changes, **fewer).values()


def drawn(chart, name, axis="y"):
    (layer,) = (one for one in chart.layers if one.name == name)
    return np.asarray(getattr(layer, axis), float)


def test_luck_is_what_a_linear_fit_loses_beyond_its_expected_error():
    rng = np.random.default_rng(0)
    directions, lucks = rng.standard_normal((2, 8)), []
    for _ in range(400):
        recording = white_recording(directions[0], 93, rng)  # M = 100
        columns = np.transpose([recording.source.convolve(one) for one in directions])
        heard = recording.clean + np.sqrt(recording.noise_variance(10)) * recording._noise
        fitted = np.linalg.lstsq(columns, heard)[0] @ directions
        lucks.append(recording.luck(directions, (10,))[0])
        assert recording.mse(fitted) - lucks[-1] == pytest.approx(2 / (100 * 10))
    assert abs(np.mean(lucks)) < 3 * np.std(lucks) / np.sqrt(400)


def test_luck_leaves_the_median_alone_and_never_makes_a_mean_negative():
    curve = Curve(np.ones((1, 2)), np.ones(2), luck=np.array([[0.9, 2.0]]))
    np.testing.assert_allclose(curve.level()[0], [-10, 0], atol=1e-9)
    np.testing.assert_allclose(curve.level("median")[0], 0, atol=1e-9)


@pytest.mark.parametrize(
    ("snr", "verdict"), [(10, "reaches the bound"), (-20, "Noise hides"), (40, "model now limits")]
)
def test_auto_stays_on_its_bound_or_says_why_not(snr, verdict):
    (chart,) = RoomPage.charts(["mse"], snr=snr, methods=["ls", "auto"]).values()
    excess = drawn(chart, "Auto") - drawn(chart, "Cramér-Rao bound")
    assert excess.min() > -0.3
    assert verdict in chart.reading
    assert (excess[(snr + 20) // 10] < 1) == (snr == 10)


def test_drowned_in_noise_only_the_trained_methods_work():
    (chart,) = tried(RoomPage, "Drown it in noise", ["mse"], trials=4)
    assert drawn(chart, "Least squares")[1] > 0
    assert max(drawn(chart, name)[1] for name in ("Global PCA", "Local PCA", "Auto")) < -5


def test_one_component_flattens_local_pca():
    (chart,) = tried(RoomPage, "Keep too few", ["mse"], trials=4)
    assert np.ptp(drawn(chart, "Local PCA")[2:]) < 1


def test_a_mirrored_room_has_two_peaks():
    (chart,) = tried(RoomPage, "Mirror the room", ["map"])
    nearest = drawn(chart, "Distance", "z").min(axis=0)  # at azimuths of 1°, 3°, …
    assert sorted(2 * np.argsort(nearest)[:2] + 1) == [25, 65]


@pytest.mark.parametrize(("snr", "misses"), [(10, False), (-20, True)])
def test_a_map_that_misses_says_so(snr, misses):
    plan, chart = RoomPage.charts(["room", "map"], snr=snr).values()
    off = drawn(chart, "Found by Local PCA") - drawn(chart, "Source")
    assert (abs(off[0]) > 1) == ("misses" in chart.reading) == ("misses" in plan.reading) == misses


@pytest.mark.parametrize("paper_map", [False, True])
def test_the_trained_region_has_the_area_of_its_sector(paper_map):
    state = RoomPage.settings_type(paper_map=paper_map)
    plan = figures.floor_plan(state.target(state.map_grid))
    x, low, high = (drawn(plan, "Trained region", axis) for axis in "xyz")
    area = np.pi * 1.5**2 * (1 - 0.5) / (8 if paper_map else 4)  # cos² 45° = 0.5
    assert np.trapezoid(high - low, x) == pytest.approx(area, rel=0.02)


def test_a_plan_has_the_shape_of_its_layers():
    def aspect(x, y):
        return Chart("x", "y", [Layer("line", "", x, y)], equal_axes=True).aspect

    assert aspect([0, np.nan, 6], [1, np.nan, 5]) == 1.5
    assert aspect([0, 6], [1, 1]) == aspect([], []) == 3


def best_d(**settings):
    return drawn(DimensionPage.charts(["tradeoff"], **settings)["tradeoff"], "Best fixed d", "x")


def test_the_dimension_page_opens_on_an_effect_to_see_and_hear():
    chart, heard = DimensionPage.charts(["tradeoff", "residuals"]).values()
    assert drawn(chart, "Total")[-1] > drawn(chart, "Best fixed d") + 10
    assert best_d(correlation=50) < best_d() - 10
    plain, trained = (heard.sounds[name][24_000:32_000] for name in ("Least squares", "Global PCA"))
    louder = 20 * np.log10(plain.std() / trained.std())
    assert louder > 15
    assert f"{louder:.0f} dB louder" in heard.reading


def test_the_dimension_pages_experiments():
    chart, removed = tried(DimensionPage, "Unlike channels", ["tradeoff", "reduction"])
    assert drawn(removed, "Least squares")[24:30].min() > 35
    assert drawn(chart, "Best fixed d", "x") > best_d() + 10
    usual = DimensionPage.charts(["tradeoff", "eigenvalues"])
    chart, eigenvalues = tried(DimensionPage, "Add noise", ["tradeoff", "eigenvalues"])
    assert drawn(eigenvalues, "Threshold η") > drawn(usual["eigenvalues"], "Threshold η")
    assert (drawn(chart, "Estimation") > drawn(usual["tradeoff"], "Estimation")).all()
    assert drawn(chart, "Best fixed d", "x") < best_d() - 50
    (removed,) = tried(DimensionPage, "Keep too few", ["reduction"])
    assert drawn(removed, "Global PCA").max() < 30  # the noise is 40 dB down


def test_a_d_past_the_rank_and_a_rule_that_beats_the_best_are_explained():
    (chart,) = DimensionPage.charts(["tradeoff"], d=1000).values()
    assert f"of {drawn(chart, 'Your d', 'x')[0]:.0f} components" in chart.reading
    assert "Your d = 1000 can use only those" in chart.reading
    assert drawn(chart, "Default rule") < drawn(chart, "Best fixed d")
    assert "for each recording" in chart.details
