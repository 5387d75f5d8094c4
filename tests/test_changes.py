"""A person in the room, the training spacing, and what the page says Auto found."""

import numpy as np
import pytest
from sysid_dashboard.pages.changes import ChangesPage, ChangesSettings

from sysid_core.acoustics.layouts import ARC
from sysid_core.acoustics.person import Person, simulate_with_person, transmission
from sysid_core.acoustics.room import Room
from sysid_core.acoustics.simulator import simulate
from sysid_core.experiments.changes import RoomChange, scores
from sysid_core.experiments.settings import Scene

DEAD = Room((4, 4, 3), absorption=1)
SOURCE, MIC = np.array([1, 1, 1.3]), np.array([3, 1, 1.3])


def round_a_strip(hertz, before, after, miss=0.0):
    """Babinet: the free wave, less the Fresnel integral over a strip 0.36 m wide."""
    focus = 343 / hertz * before * after / (before + after)
    across = np.linspace(miss - 0.18, miss + 0.18, 4001)
    return abs(
        1 - np.trapezoid(np.exp(1j * np.pi * across**2 / focus), across) / (1j * focus) ** 0.5
    )


@pytest.mark.parametrize(
    ("place", "image", "expected"),
    [
        ((2, 1), (3, 1, 1.3), round_a_strip(2000, 1, 1)),
        ((1.5, 1.1), (3, 1, 1.3), round_a_strip(2000, 0.5, 1.5, 0.1)),
        ((2, 1.19), (3, 1, 1.3), 1),  # beside the body
        ((3.5, 1), (3, 1, 1.3), 1),  # the body is behind the microphone
        ((0.5, 1), (3, 1, 1.3), 1),  # or behind the source
        ((2, 1), (3, 1, 4.7), 1),  # by the ceiling, over the head
        ((2, 1), (3, 1, -1.3), round_a_strip(2000, 2.69**0.5, 2.69**0.5)),  # by the floor
        # By the wall y = 0, which it meets at x = 2, and then through the body at (2.5, 0.5).
        ((2.5, 0.5), (3, -1, 1.3), round_a_strip(2000, 1.5 * 2**0.5, 0.5 * 2**0.5)),
        # To the wall x = 4 and back: twice through.
        ((3.5, 1), (5, 1, 1.3), round_a_strip(2000, 2.5, 1.5) * round_a_strip(2000, 3.5, 0.5)),
    ],
)
def test_only_paths_through_the_body_are_shadowed(place, image, expected):
    left = transmission(DEAD, Person(*place), SOURCE, np.array([image]).T, np.array([2000.0]))
    assert left.item() == pytest.approx(expected, rel=1e-5)


def change_in_spectrum(person):
    """What the person adds, relative to the direct sound, at each whole hertz."""
    empty = simulate(DEAD, MIC, SOURCE)[0]
    occupied = simulate_with_person(DEAD, person, MIC, SOURCE, 16_000, 1024)[0]
    return np.fft.rfft(occupied - empty, 16_000)[1:] / np.fft.rfft(empty, 16_000)[1:]


def echo(hertz, leg):
    """A sphere's a / 2 over two equal legs, relative to the 2 m of the direct sound."""
    k = 2 * np.pi * hertz / 343
    return 0.09 / (1 + (0.18 * k) ** -2) * 2 / leg**2 * np.exp(-1j * k * (2 * leg - 2))


@pytest.mark.parametrize("hertz", [500, 1000, 4000])
def test_the_response_has_the_echo_and_the_shadow(hertz):
    aside, between = (change_in_spectrum(Person(2, y))[hertz - 1] for y in (3, 1))
    assert aside == pytest.approx(echo(hertz, 5**0.5), rel=0.02)
    assert between == pytest.approx(round_a_strip(hertz, 1, 1) - 1 + echo(hertz, 1), abs=0.01)


def test_a_person_needs_room():
    with pytest.raises(ValueError, match="stands on the microphone or a source"):
        simulate_with_person(DEAD, Person(3.1, 1), MIC, SOURCE, 16_000, 1024)
    settings = ChangesSettings()
    with pytest.raises(ValueError, match=r"not 0\.1 m clear"):
        settings.enter(person=True, person_x=2.1, person_y=1.9)
    settings.drag(person=True, person_x=2.1, person_y=1.9)
    assert 0.28 <= np.hypot(settings.person_x - 2.1, settings.person_y - 1.9) < 0.33
    assert "gave way" in settings.note


def test_a_link_without_the_person_and_the_spacing_opens_korens_scene():
    page = ChangesPage()
    page.restore({"warmer": "0.0", "farther": "1.0", "t60_drift": "0.0", "snr": "20.0"})
    change = page.settings.change
    assert (change.grid, change.before, type(change.after)) == (ARC, Scene(), Scene)
    assert (change.after.distance, change.after.room.c) == (1.51, 343)


def test_sparse_training_costs_the_gain_and_no_more():
    sparse = RoomChange(spacing=0.6)
    np.testing.assert_allclose(sparse.grid.centres[:, 0], [11.25, 33.75, 56.25, 78.75])
    methods = ("ls", "local-pca", "auto")
    dense, far = (
        {m: np.mean([scores(one, methods, t, 20.0)[m].mse for t in range(3)]) for m in methods}
        for one in (RoomChange(), sparse)
    )
    assert dense["local-pca"] < dense["ls"] < far["local-pca"]
    assert far["auto"] < 1.1 * far["ls"]


def test_the_page_puts_what_was_found_beside_the_truth():
    def reading(**settings):
        return ChangesPage.charts(["found"], trials=1, methods=["ls"], **settings)["found"].reading

    assert "+2.00 °C (true: +2.00 °C) in the air, and no change" in reading()
    assert "no change (true: 0.00 °C)" in reading(warmer=0)
    assert "no echoes left" in reading(t60_drift=-50)
    # Eyring, with α from 0.5126 to 0.4101, at 134.75 reflections a second.
    longer = RoomChange(t60_drift=0.25)
    assert longer.decay_change == pytest.approx(1347.5 * np.log10(0.5899 / 0.4874), rel=0.002)
    found = scores(longer, ("auto",), 0, 20.0)["auto"].decay_change
    assert found == pytest.approx(longer.decay_change, rel=0.15)
