"""The canceller with a wave field. The moving echo comes from the image method."""

from dataclasses import replace

import numpy as np
import pytest
from calls import cancelled, removed_db
from tracking import SCENE, along_the_arc, followed

import sysid_core as sysid
from sysid_core.acoustics.motion import moving_echo
from sysid_core.acoustics.signals import source_signal

FS = 16_000
TIME = np.arange(3 * FS) / FS


@pytest.fixture(scope="module")
def speech():
    return source_signal("speech", len(TIME), FS, np.random.default_rng(0))


def run(model, x, path, rng, responses_at=SCENE.responses):
    echo = moving_echo(responses_at, path, x)
    result = followed(model, x, echo, echo.std() * 10**-1.5 * rng.normal(size=len(x)), path)
    return echo[: len(result.left)], result


@pytest.mark.parametrize("change", ["jump", "silence"])
def test_the_position_is_found_again(arc_model, speech, rng, change):
    path = along_the_arc(0.3 + 0.3 * TIME + 0.9 * (TIME > 1.3))
    x = speech * (np.abs(TIME - 1.3) > 0.4) if change == "silence" else speech
    echo, result = run(arc_model, x, path, rng)
    assert removed_db(echo, result.left, 2 * FS) > 40
    assert np.median(result.errors[-40:]) < 0.002


def test_a_late_inverted_and_louder_microphone_is_followed(arc_model, speech, rng):
    path = along_the_arc(0.5 + 0.1 * TIME)
    echo = -20 * np.pad(moving_echo(SCENE.responses, path, speech), (3000, 0))[: len(TIME)]
    late = np.pad(path, ((3000, 0), (0, 0)), "edge")
    result = followed(arc_model, speech, echo, 0.03 * echo.std() * rng.normal(size=len(echo)), late)
    assert removed_db(echo[: len(result.left)], result.left, 2 * FS) > 35
    assert np.nanmedian(result.errors[-40:]) < 0.002


def test_a_circle_on_a_table(speech, rng):
    def responses_at(points):
        return SCENE.responses(points, 512)

    points = np.array([1, 2.4, 1.2]) + rng.random((400, 3)) * (0.2, 0.2, 0)
    model = sysid.fit(sysid.TrainingSet(responses_at(points), FS, points))
    path = np.array([1.1, 2.5, 1.2]) + 0.06 * np.c_[np.cos(2 * TIME), np.sin(2 * TIME), 0 * TIME]
    echo, result = run(model, speech, path, rng, responses_at)
    assert removed_db(echo, result.left, FS) > 30
    assert np.nanmedian(result.errors) < 0.002


@pytest.mark.parametrize(
    "scene",
    [
        replace(SCENE, distance=1.2),
        replace(SCENE, room=replace(SCENE.room, c=346)),
        replace(SCENE, room=sysid.Room((7, 5, 3), 0.5)),
    ],
)
def test_a_wrong_field_costs_under_a_decibel(arc_model, speech, rng, scene):
    echo = np.convolve(speech, scene.responses(scene.points(np.array([33.0, 0])))[0])[: len(TIME)]
    near = echo.std() * (0.03 * rng.normal(size=len(echo)) + speech[::-1] * (TIME > 2))
    ours, plain = (cancelled(model, speech, echo + near) - near for model in (arc_model, None))
    for first in (0, FS, 2 * FS):
        assert removed_db(echo, ours, first) > removed_db(echo, plain, first) - 1


def test_a_source_is_found_among_thousands_of_dense_positions(speech, rng):
    places = (1, 3, 1.5) + rng.random((4201, 3)) * (0.3, 0.2, 0)
    h = SCENE.responses(places)
    canceller = sysid.EchoCanceller(sysid.fit(sysid.TrainingSet(h[1:], FS, places[1:])), FS)
    echo = np.convolve(speech, h[0])[: len(speech)]
    canceller.process(speech, echo + echo.std() * 10**-1.5 * rng.normal(size=len(echo)))
    assert np.linalg.norm(canceller.position - places[0]) < 0.002
