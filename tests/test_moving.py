"""A moving source: its sound, its paths, the experiment and the page."""

import numpy as np
import pytest
from sysid_dashboard.pages.moving import MovingSettings
from sysid_dashboard.runtime import links

from sysid_core.acoustics.motion import moving_echo
from sysid_core.estimators import nlms
from sysid_core.experiments.moving import Followed, MovingCall, followed
from sysid_core.experiments.settings import Scene
from sysid_core.experiments.walks import PATHS, Walk

SCENE, FS = Scene(), 16_000


def off_arc(points):
    return np.abs(np.linalg.norm(points - SCENE.mic, axis=-1) - SCENE.distance)


@pytest.mark.parametrize(("path", "speed"), [("jump", 0.5), ("excursion", 2.0), ("still", 0.5)])
def test_moving_echo_matches_a_response_simulated_for_each_sample(path, speed, rng):
    x, positions = rng.standard_normal(9001), Walk(path, speed).positions(9001)
    some = np.r_[0:9001:25, 4495:4505]
    past = np.lib.stride_tricks.sliding_window_view(np.pad(x, (1023, 0)), 1024)[some, ::-1]
    expected = np.sum(SCENE.responses(positions[some]) * past, axis=1)
    error = moving_echo(SCENE.responses, positions, x)[some] - expected
    assert error @ error < 1e-6 * (expected @ expected)


def test_moving_echo_needs_a_position_for_each_sample():
    with pytest.raises(ValueError, match="one position for each sample"):
        moving_echo(SCENE.responses, np.ones((5, 3)), np.ones(6))


def test_nlms_errors_follow_the_textbook_recursion(rng):
    x, y, h, expected = rng.standard_normal(60), rng.standard_normal(60), np.zeros(4), []
    for n in range(60):
        past = np.pad(x, (3, 0))[n : n + 4]
        expected.append(y[n] - h @ past)
        h += 0.5 * expected[-1] * past / (past @ past + 0.01 * 4 * np.mean(x**2))
    np.testing.assert_allclose(nlms.cancelled(x[None], y, 4), expected, atol=1e-12)


@pytest.mark.parametrize("path", PATHS)
def test_a_walk_keeps_its_speed_and_only_an_excursion_leaves_the_arc(path):
    positions = Walk(path, 0.4, [(3.6, 1.9), (2.1, 3.4)]).positions(6 * FS)
    speeds = FS * np.linalg.norm(np.diff(positions, axis=0), axis=1)
    assert np.median(speeds) == pytest.approx(0.4 * (path != "still"), abs=1e-4)
    assert np.sum(speeds > 0.41) == (path == "jump")
    assert off_arc(positions).max() == pytest.approx(0.3 * (path == "excursion"), abs=1e-3)


def test_clicks_snap_to_the_arc_and_keep_clear_of_walls_and_microphone():
    walk = Walk()
    for click in [(3.7, 1.8), (3.65, 1.9), (-1, 5), (2.1, 1.9), (3.9, 3.9), (1, 1)]:
        walk = Walk("drawn", 2, walk.extended(*click))
    assert walk.waypoints == ((3.6, 1.9), (0.1, 3.9), (2.4, 1.9), (3.9, 3.9), (1, 1))
    positions = SCENE.room.points_inside(walk.positions(10 * FS), "Source")
    assert np.linalg.norm(positions - SCENE.mic, axis=1).min() > 0.299


def test_echo_removed_is_counted_against_the_known_near_end(rng):
    echo, near = rng.standard_normal((2, 2 * FS))
    output = near + echo * np.repeat([0.1, 0.01], FS)
    times, nowhere = np.array([1.0, 2.0]), np.zeros((2, 3))
    found = Followed(MovingCall(), echo, echo + near, {"trained": output}, times, nowhere, nowhere)
    assert found.removed_db("trained") == pytest.approx(40)
    np.testing.assert_allclose(found.removed_over_time("trained"), [20, 40])


def test_only_the_trained_canceller_keeps_up_with_a_walk():
    results = list(followed(MovingCall(seconds=3)))
    progress, found = [one.progress for one in results], results[-1]
    assert np.all(np.diff(progress) > 0)
    assert progress[-1] == 1
    assert found.removed_db("trained") > 40
    assert max(found.removed_db("nlms"), found.removed_db("untrained")) < 20
    assert found.locked > 0.8
    assert found.median_error < 0.002


def test_a_link_carries_the_drawn_path_and_bad_waypoints_are_refused():
    sender, receiver = MovingSettings(), MovingSettings()
    sender.enter(path="drawn", waypoints="3.6,1.9 1,1")
    links.restore(receiver, links.query_of(sender))
    assert receiver.walk.waypoints == ((3.6, 1.9), (1, 1))
    for text, cause in {
        "1;2": "as x,y",
        "5,1": "wall",
        "2,2": "microphone",
        "nan,1": "NaN",
    }.items():
        with pytest.raises(ValueError, match=cause):
            receiver.enter(waypoints=text)
