"""An unknown talker: the experiment, its page, and what the lesson says of them."""

from dataclasses import replace

import numpy as np
import pytest
from sysid_dashboard.pages.talker import TalkerPage, TalkerSettings
from sysid_dashboard.runtime import links

import sysid_core as sysid
from sysid_core.arrays import decibels
from sysid_core.experiments.talker import (
    MICROPHONE,
    REGION,
    TALKER_SNRS,
    Array,
    Heard,
    Talk,
    heard,
    talker_errors,
)
from sysid_core.parallel import last

BOTH = "auto", "whitening"
PAIR = Talk(Array(2), noise_source=None)


def test_each_microphone_of_the_cross_has_its_own_response():
    array, point = Array(4, 0.2), [3.0, 3.0, 1.0]
    places = [(2.0, 1.9, 1.6), (2.2, 1.9, 1.6), (2.1, 1.8, 1.6), (2.1, 2.0, 1.6)]
    expected = [sysid.simulate(array.scene.room, place, [point])[0] for place in places]
    np.testing.assert_allclose(array.responses(np.array([point]))[0], expected, atol=1e-9)


def test_the_outputs_snr_counts_distortion_as_noise(rng):
    speech = rng.standard_normal(100)
    found = Heard(PAIR, speech, {"quieter": 0.9 * speech}, {}, {}, 1)
    assert found.output_snr("quieter") == pytest.approx(20)


def test_two_microphones_tell_apart_two_places_on_one_cone():
    cosine = np.cos(np.radians(20.3)) * np.cos(np.radians(3.3))
    for elevation in 3.3, 18.6:
        angles = np.degrees(np.arccos(cosine / np.cos(np.radians(elevation)))), elevation
        found = last(heard(replace(PAIR, angles=angles), ("auto",), 0))
        np.testing.assert_allclose(found.angles[0], angles, atol=1)
        assert found.degrees_off == pytest.approx(np.hypot(*found.angles[0] - angles), rel=0.1)
        np.testing.assert_allclose(REGION.centres[found.likelihood.argmax()], angles, atol=3)


def test_the_page_opens_on_a_beamformer_that_training_makes_far_better():
    state = TalkerSettings()
    results = list(heard(state.talk, BOTH, state.snr))
    found = results[-1]
    assert [(list(one.found), one.progress) for one in results] == [(["auto"], 0.5), ([*BOTH], 1)]
    assert found.degrees_off < 1
    assert found.output_snr(MICROPHONE) == pytest.approx(state.snr, abs=1)
    assert found.output_snr("auto") > max(found.output_snr("whitening") + 6, state.snr + 15)


def test_outside_the_region_auto_falls_back_on_the_recording():
    found = last(heard(Talk(angles=(70, 10.3)), BOTH, -10))
    assert not found.talk.is_trained
    assert found.found["auto"].trust < 0.7
    assert decibels(found.errors["auto"] / found.errors["whitening"]) < 1


def test_the_curves_are_the_errors_of_single_recordings():
    results = list(talker_errors(PAIR, ("whitening",), 2))
    errors = results[-1].curves["whitening"].mse
    assert [one.progress for one in results] == [0.5, 1]
    assert errors[1, 2] == last(heard(PAIR, ("whitening",), TALKER_SNRS[2], 1)).errors["whitening"]
    assert np.all(errors[0] != errors[1])
    assert np.all(errors[:, 0] > 10 * errors[:, -1])


def test_clicks_stay_in_the_region_and_the_room_and_travel_in_a_link():
    sender, receiver = TalkerSettings(noise_source=False), TalkerSettings()
    for card, click in {"map": (60, 7.77), "plan": (-1, 2.345678)}.items():
        sender.drag(**TalkerPage.views[card].point(sender, *click))
    links.restore(receiver, links.query_of(sender))
    assert receiver.talk == Talk(angles=(48, 7.8), noise_source=(0.1, 2.35))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Array(5), "microphones"),
        (lambda: Array(spacing=0), "spacing"),
        (lambda: Talk(seconds=0.1), "duration"),
        (lambda: Talk(angles=(np.nan, 0)), "azimuth"),
        (lambda: Talk(noise_source=(5, 1)), "noise source"),
        (lambda: last(heard(PAIR, (), 0)), "at least one method"),
        (lambda: TalkerSettings().enter(methods=[]), "at least one method"),
    ],
)
def test_impossible_settings_name_their_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
