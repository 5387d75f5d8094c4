"""Each lesson's answer against its own plots and against theory.

Every step is opened at its defaults and at each try of docs/teaching.md. Its check reads the
plots as a student would, and returns the numbers that the answer has to quote.
"""

import functools
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import pytest
from sysid_dashboard.lessons.equations import typeset
from sysid_dashboard.lessons.facts import filled
from sysid_dashboard.pages.lessons import LessonsPage, steps

from sysid_core.experiments.results import LABELS

MANUAL = (Path(__file__).parents[1] / "docs" / "teaching.md").read_text("utf-8")
TRIES = re.findall(r"^\| (\d\.\d) \| .+ \| `(.+)` \| (.+) \|$", MANUAL, re.MULTILINE)
VERDICTS = {  # at the defaults
    "1.1": "1024 ÷ 6023 ÷ SNR",
    "1.2": "Fitting fewer numbers",
    "2.1": "the lines win",
    "2.2": "**No.**",
    "3.1": "both find it",
    "3.2": "No method can",
    "3.3": "A better SNR is no cure",
    "4.1": "at this angle little is lost",
    "4.2": "Your d = 100",
    "4.3": "It is right while they differ",
    "5.1": "Training has ruled out",
    "5.2": "it about keeps up",
    "6.1": "reaches the bound",
    "6.2": "temperature is only one more unknown",
    "6.3": "does not make up for a wrong model",
    "7.1": "Only the trained canceller keeps up",
    "7.2": "At the end it has the source",
    "8.1": "**Yes:**",
    "8.2": "training is worth **about",
    "9.1": "The more a method knows",
}
LS, LOCAL, PRINTED, AUTO = (LABELS[n] for n in ("ls", "local-pca", "local-pca-printed", "auto"))
NUMBER = r"(?<![\w(.])−?\d+(?:\.\d+)?"


def db(ratio):
    return 10 * np.log10(ratio)


def numbers(text):
    return [float(one.replace("−", "-")) for one in re.findall(NUMBER, text)]


class Screen:
    """What a student sees of one step: its settings, its charts in order, and its answer."""

    def __init__(self, step, query):
        page = LessonsPage()
        page.restore({"step": step, **dict(parse_qsl(query))})
        page.start()
        assert page.settings.problem == page.answer.object == ""
        page.reveal.value = True
        self.settings, self.answer = page.settings, page.answer.object
        self.charts = [card.chart for card in page.board.cards.values()]

    def series(self, name, card=0):
        (layer,) = (one for one in self.charts[card].layers if one.name == name)
        return layer.points[:2]

    def at(self, name, x=None, card=0):
        """A curve's height, by default at the chosen SNR."""
        return np.interp(self.settings.snr if x is None else x, *self.series(name, card))

    def says(self, words, *, only_if):
        assert (words in self.answer) == bool(only_if), f"{words!r} in {self.answer!r}"


@functools.cache
def screen(step, query=""):
    return Screen(step, query)


def least_squares(s):
    assert s.at(LS) == pytest.approx(db(1024 / 6023) - s.settings.snr, abs=0.15)
    assert s.at(LS, 0) - s.at(LS, 10) == pytest.approx(10, abs=0.01)
    s.says("guessing silence", only_if=s.at(LS) > 0)
    return [s.at(LS), 1024, 6023]


def longer_or_fewer(s):
    doubled = screen("1.2").at(LS) - screen("1.2", "samples=10000").at(LS)
    assert doubled == pytest.approx(db(11023 / 6023), abs=0.2)
    s.says("Fitting fewer", only_if=s.at(LS) - s.at(LOCAL) > doubled)
    return [s.at(LS), s.at(LOCAL)]


def helix(s):
    plane, _, lines = numbers(s.charts[0].reading)
    t = np.linspace(0, 5 * np.pi, 600)
    variances = np.linalg.eigvalsh(np.cov([np.sin(t), np.cos(t), t / 4]))
    assert plane == pytest.approx(100 * variances[0] / variances.sum(), abs=0.5)
    s.says("the lines win", only_if=lines < plane)
    s.says("the plane wins", only_if=s.settings.pieces < 3)
    return [plane, lines]


def curve_of_responses(s):
    plane, _, lines = numbers(s.charts[0].reading)
    drawn = np.transpose(s.series("Responses"))
    strides = np.linalg.norm(np.diff(drawn, axis=0), axis=1)
    assert strides.max() < 0.02 * np.ptp(drawn)  # one unbroken curve
    scene, azimuths = s.settings.scene(), np.linspace(0, 2 * s.settings.clusters, 200)
    walk = scene.responses(scene.points(np.c_[azimuths, 0 * azimuths]))
    variances = np.linalg.svd(walk - walk.mean(axis=0), compute_uv=False) ** 2
    assert plane == pytest.approx(100 * variances[2:].sum() / variances.sum(), abs=0.5)
    s.says("**No.**", only_if=plane > 10)
    s.says("almost straight", only_if=lines < plane)
    return [plane, lines]


def lowest_beside(s, name, azimuth):
    x, y = s.series(name)
    return y[abs(x - azimuth) <= 2].min()


def two_distances(s):
    names, source = ("Affinity", "Euclidean distance"), s.settings.azimuth
    dips = [lowest_beside(s, name, source) for name in names]
    picks = [x[y.argmin()] for x, y in map(s.series, names)]
    finds = [abs(pick - source) < 3 for pick in picks]
    s.says("Euclidean distance dips deeper", only_if=dips[1] < min(dips[0], 0.9))
    s.says("both find it", only_if=all(finds))
    s.says("only the affinity", only_if=finds == [True, False])
    return dips + picks


def mirror(s):
    dips = [lowest_beside(s, "Affinity", azimuth) for azimuth in (21, 69)]
    scene = s.settings.scene()
    here, mirrored = scene.responses(scene.points(np.array([[21.0, 0], [69, 0]])))
    s.says("No method can", only_if=np.allclose(here, mirrored, atol=1e-6))
    s.says("Now they differ", only_if=dips[1] > 5 * dips[0])
    return dips


def printed_rule(s):
    s.says("no cure", only_if=s.at(PRINTED, 40) > 10)
    s.says("This spread cures it", only_if=s.at(PRINTED, 40) == 0)
    s.says("little harm", only_if=s.at(LOCAL) > 10)
    if s.at(LOCAL) > 10:  # within reach of the noise in 25 weights, so the model still fits
        assert s.at(LOCAL, card=1) < db(25 / 6023) - s.settings.snr + 2
    return [s.at(name, card=card) for name in (PRINTED, LOCAL) for card in (0, 1)]


def slant(s):
    truth, estimate = (np.ravel(s.series(name)) for name in ("Truth", "Estimate"))
    distance, (left, right) = np.linalg.norm(truth - estimate), s.charts[0].x_range
    assert left < estimate[0] < right
    assert distance == pytest.approx(1 / np.cos(np.radians(s.settings.theta)))
    assert numbers(s.charts[0].reading) == [1, round(distance, 2)]
    return [truth[1], distance]


def best_d(s):
    d, total = s.series("Total")
    return [d[total.argmin()], total.min()]


def tradeoff(s):
    quiet, noisy = screen("4.2"), screen("4.2", "snr=0")
    lifts = (noisy.series(n)[1] - quiet.series(n)[1] for n in ("Estimation", "Approximation"))
    for lift, expected in zip(lifts, (20, 0), strict=True):
        np.testing.assert_allclose(lift, expected, atol=1e-6)
    assert best_d(noisy)[0] < best_d(quiet)[0]
    (yours,), _ = s.series("Your d")
    s.says("stops there", only_if=yours < s.settings.d)
    s.says("default rule", only_if=s.series("Default rule")[1] < best_d(s)[1] - 0.05)
    return [*best_d(s), yours, s.at("Total", yours)]


def threshold(s):
    (d,), (level,) = s.series("Eq. (19)")
    s.says("too cautious", only_if=d < best_d(s)[0] and level > best_d(s)[1] + 1)
    s.says("is right", only_if=level < best_d(s)[1] + 1)
    s.says("default rule", only_if=s.series("Default rule")[1] < best_d(s)[1] - 0.05)
    return [d, level, *best_d(s)]


def after_move(s, name):
    return s.at(name, [3.25, 3.375]).mean()


def stereo(s):
    before, after, kept = s.at(LS, 3), after_move(s, LS), after_move(s, "Global PCA")
    wrong, right = (s.at(name, 3, card=1) for name in (LS, "Global PCA"))
    s.says("The echo comes back", only_if=after < before - 10)
    s.says("a wrong response", only_if=-wrong < before - 10)  # it cancels better than it knows
    s.says("ruled out", only_if=right < wrong - 6)
    return [before, after, kept, wrong, right]


def two_cures(s):
    rectified, trained = after_move(s, "Rectified least squares"), after_move(s, "Global PCA")
    s.says("falls short", only_if=rectified < trained - 3)
    (distortion,) = numbers(s.charts[2].reading)
    # x + α (x + |x|) / 2 is (1 + α/2) x + α |x| / 2, and |x| varies less than x does.
    alpha = s.settings.rectifier
    assert -5 < distortion - db((alpha / (2 + alpha)) ** 2) < 0
    return [rectified, trained, distortion]


def bound(s):
    limit = s.at("Cramér-Rao bound")
    assert limit == pytest.approx(-db(6023) - s.settings.snr)
    s.says("the price of fitting 25", only_if=abs(s.at(LOCAL) - limit - db(25)) < 2)
    s.says("by chance", only_if=s.at(AUTO) < limit)
    s.says("short of the bound", only_if=s.at(AUTO) > limit + 3)
    assert s.at(AUTO) > limit + db(1 - 3 * np.sqrt(2 / 100))  # chance: χ² with 100 degrees
    return [limit, s.at(LOCAL), s.at(LOCAL) - limit, s.at(AUTO)]


def warmer(s):
    s.says("Local PCA is worse", only_if=s.at(LOCAL) > s.at(LS))
    s.says("Auto is better", only_if=s.at(AUTO) < s.at(LS) - 1)
    s.says("one more unknown", only_if=s.at(AUTO) < s.at(LS) - 10)
    return [s.at(LS), s.at(LOCAL), s.at(AUTO)]


def person(s):
    corner = screen("6.3", "person_x=0.4&person_y=0.4")
    assert screen("6.3").at(LOCAL) > corner.at(LOCAL) + 10
    s.says("does not make up", only_if=s.at(LOCAL, 30) - s.at(LOCAL, 40) < 1)
    s.says("keeps what still helps", only_if=s.at(AUTO) < s.at(LS) - 1)
    return [s.at(LOCAL), s.at(LS), s.at(LOCAL, 40), s.at(AUTO)]


def removed(s):
    """NLMS, untrained and trained, which end the first card's reading."""
    return numbers(s.charts[0].reading)[-3:]


def moving(s):
    nlms, untrained, trained = removed(s)
    s.says("Only the trained", only_if=trained > 40 and max(nlms, untrained) < 20)
    still, walking = removed(screen("7.1", "speed=0")), removed(screen("7.1"))
    assert np.all(np.subtract(still, walking)[:2] > 5)
    return [nlms, untrained, trained]


def off_the_map(s):
    (times, trained), (_, untrained) = s.series("Trained"), s.series("Untrained")
    s.says("no harm", only_if=np.all((trained > untrained - 2)[times > 1]))
    s.says("it has the source", only_if=trained[-1] > untrained[-1] + 20)
    assert trained[times > 1].min() < 20  # it did leave the arc
    return [
        trained[times > 1].min(),
        trained[-1],
        untrained[-1],
        *numbers(s.charts[1].reading)[-1:],
    ]


def locating(s):
    def direction(name):
        azimuth, elevation = np.radians(np.ravel(s.series(name)))
        return np.r_[np.cos(elevation) * np.r_[np.cos(azimuth), np.sin(azimuth)], np.sin(elevation)]

    off = np.degrees(np.arccos(direction("Talker") @ direction("Found by Auto")))
    s.says("**Yes:**", only_if=off < 1)
    s.says("Other places", only_if="ambiguous" in s.charts[0].reading)
    return [off, s.at("Covariance whitening", card=1), s.at(AUTO, card=1)]


def beamformer(s):
    snr = {label.split(":")[0]: numbers(label)[0] for label in s.charts[0].sounds}
    worth = snr[AUTO] - snr["Covariance whitening"]
    s.says("inside the trained region", only_if=worth > 10)
    s.says("leans mostly", only_if=s.settings.azimuth == 70)
    return [*snr.values(), worth]


def summary(s):
    levels = [s.at(name) for name in (LS, LABELS["global-pca"], LOCAL, AUTO)]
    assert np.all(np.diff(levels) < -3)
    assert f"**{AUTO}**" in s.answer
    return levels


CHECKS = {
    "1.1": least_squares, "1.2": longer_or_fewer,
    "2.1": helix, "2.2": curve_of_responses,
    "3.1": two_distances, "3.2": mirror, "3.3": printed_rule,
    "4.1": slant, "4.2": tradeoff, "4.3": threshold,
    "5.1": stereo, "5.2": two_cures,
    "6.1": bound, "6.2": warmer, "6.3": person,
    "7.1": moving, "7.2": off_the_map,
    "8.1": locating, "8.2": beamformer,
    "9.1": summary,
}  # fmt: skip
CASES = sorted([(step, "", VERDICTS[step]) for step in steps()] + TRIES)


@pytest.mark.parametrize(("step", "query", "verdict"), CASES, ids=[" ".join(c[:2]) for c in CASES])
def test_an_answer_is_true_for_what_is_on_the_screen(step, query, verdict):
    s = screen(step, query)
    assert verdict in s.answer
    read_off = np.array(CHECKS[step](s), float)
    given = [
        getattr(s.settings, name)
        for name in [*steps()[step].controls, "trials"]
        if hasattr(s.settings, name)
    ]
    quoted = np.zeros(len(read_off), bool)
    for written in re.findall(NUMBER, s.answer):
        (number,), digits = numbers(written), len(written.partition(".")[2])
        matches = abs(read_off - number) <= 0.6 * 10.0**-digits
        assert matches.any() or number in given, f"{written} is not on the screen: {s.answer}"
        quoted |= matches
    assert quoted.all(), f"{read_off[~quoted]} is missing from: {s.answer}"


def test_every_try_of_the_manual_is_read_and_every_lesson_has_one():
    rows = MANUAL.split("## What to try")[1].split("\n## ")[0]
    assert len(TRIES) == len(re.findall(r"^\| \d", rows, re.MULTILINE))
    assert {step for step, *_ in TRIES} == set(steps()) - {"9.1"}


@pytest.mark.parametrize(
    ("x", "expected"),
    [(-0.04, "x is 0.0, low. Odd."), (-2, "x is −2.0, low. Odd."), (2, "x is 2.0, two."),
     (3, "x is 3.0, high. Odd.")],
)  # fmt: skip
def test_only_the_first_branch_that_holds_is_shown(x, expected):
    template = (
        "x is {of[x]:.1f},\nif of[x] < 1: low.\nelif of[x] < 2.5 and not off: two.\nelse: high.\n"
        "if of[x] != 2: Odd."
    )
    assert filled(template, {"of": {"x": x}, "off": False}) == expected


def test_a_condition_that_cannot_be_read_is_named():
    with pytest.raises(ValueError, match="a => 1"):
        filled("if a => 1: words", {"a": 1})


def test_a_link_that_hides_a_quoted_method_gets_a_sentence():
    assert "leave out" in screen("1.2", "methods=ls").answer


def test_every_step_has_an_equation_in_outlines_and_for_screen_readers():
    for step in steps().values():
        text = typeset(step.text)
        assert "$" not in text
        assert re.search(r'<svg .*<path .* d="M.{500}.*<math', text)


def test_reading_the_lessons_loads_no_typesetter():
    code = (
        "import sys; from sysid_dashboard.pages.lessons import steps; steps(); "
        "sys.exit(bool({'latex2mathml', 'matplotlib.mathtext'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_course_has_a_beginning_and_an_end():
    page = LessonsPage()
    back, forward = page.sidebar[1]
    assert (back.disabled, forward.disabled) == (True, False)
    page.restore({"step": "8.2"})
    forward.clicks += 1
    assert (page.link()["step"], back.disabled, forward.disabled) == ("9.1", False, True)
    forward.clicks += 1
    assert page.link()["step"] == "9.1"
