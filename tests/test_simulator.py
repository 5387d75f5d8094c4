import numpy as np
import pyroomacoustics as pra
import pytest
from dense import db

import sysid_core as sysid
from sysid_core.acoustics.layouts import to_angles, to_cartesian
from sysid_core.experiments.example import decay
from sysid_core.experiments.settings import Scene

KOREN, MIC, SOURCE = sysid.Room((4, 4, 3.5), t60=0.2), (2.1, 1.9, 1.6), (3.2, 2.8, 1.7)


def relative_db(actual, expected):
    return db(np.sum((actual - expected) ** 2) / np.sum(expected**2))


@pytest.mark.parametrize("high_pass", [True, False])
@pytest.mark.parametrize(
    ("fs", "taps"), [(1000, 90), (8000, 700), (11_250, 3200), (16_000, 1024), (44_100, 2000)]
)
def test_equals_rir_generator_in_random_rooms(fs, taps, high_pass):
    habets = pytest.importorskip("rir_generator")
    rng = np.random.default_rng(fs)
    for _ in range(3):
        size = rng.uniform(2.5, 8, 3)
        mic, source = rng.uniform(0.01, 0.99, (2, 3)) * size
        t60, c = rng.uniform(0.25, 1), rng.uniform(330, 350)
        expected = habets.generate(
            c, fs, mic, source, size, reverberation_time=t60, nsample=taps, hp_filter=high_pass
        )
        actual = sysid.simulate(sysid.Room(size, t60, c=c), mic, [source], fs, taps, high_pass)
        assert relative_db(actual[0], expected[:, 0]) < -220


def test_free_field_at_a_whole_delay_is_one_tap_of_one_over_four_pi_d():
    room = sysid.Room((9, 9, 9), absorption=1, c=320)
    h = sysid.simulate(room, (1, 1, 1), [(3, 1, 1)], taps=256, high_pass=False)[0]
    np.testing.assert_allclose(h, np.eye(256)[100] / (8 * np.pi), atol=1e-14)


def test_source_and_microphone_may_change_places():
    there, back = sysid.simulate(KOREN, MIC, [SOURCE]), sysid.simulate(KOREN, SOURCE, [MIC])
    assert relative_db(there, back) < -200


@pytest.mark.parametrize("taps", [1024, 3000])
def test_a_response_does_not_depend_on_its_batch(rng, taps):
    sources = rng.uniform(0.1, 3.4, (40, 3))
    alone = sysid.simulate(KOREN, MIC, sources[[17]], taps=taps)
    np.testing.assert_array_equal(sysid.simulate(KOREN, MIC, sources, taps=taps)[17], alone[0])


def test_pyroomacoustics_back_end_is_pyroomacoustics_aligned(monkeypatch):
    actual = sysid.simulate(KOREN, MIC, [SOURCE], high_pass=False, simulator="pyroomacoustics")[0]
    monkeypatch.setitem(pra.parameters._constants, "rir_hpf_enable", False)
    absorption, order = pra.inverse_sabine(0.2, KOREN.size)
    room = pra.ShoeBox(KOREN.size, fs=16_000, materials=pra.Material(absorption), max_order=order)
    room.add_source(SOURCE).add_microphone(MIC).compute_rir()
    assert relative_db(actual[:980], room.rir[0][0][40:1020] / (4 * np.pi)) < -70


@pytest.mark.parametrize("high_pass", [True, False])
def test_both_simulators_share_time_origin_and_scale(high_pass):
    ours, theirs = (
        sysid.simulate(KOREN, MIC, [SOURCE], high_pass=high_pass, simulator=name)
        for name in ("built-in", "pyroomacoustics")
    )
    assert relative_db(theirs, ours) < -23  # their sinc is 81 taps long and ours 128


def test_materials_and_air_absorb_but_keep_the_direct_path():
    def response(**walls):
        return sysid.simulate(
            sysid.Room(KOREN.size, **walls), MIC, [SOURCE], simulator="pyroomacoustics"
        )[0]

    brick, carpet = response(material="brickwork"), response(material="carpet_cotton")
    damped = response(material="brickwork", air_absorption=True)
    assert np.sum(carpet[500:] ** 2) < np.sum(damped[500:] ** 2) < np.sum(brick[500:] ** 2)
    assert np.argmax(carpet[:100]) == round(np.linalg.norm(np.subtract(MIC, SOURCE)) * 16_000 / 343)
    with pytest.raises(ValueError, match="pyroomacoustics"):
        sysid.simulate(sysid.Room(KOREN.size, material="brickwork"), MIC, [SOURCE])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: sysid.Room((4, 7, 2.8), t60=0.1), r"shortest T60 of 0\.107 s"),
        (lambda: sysid.Room((4, 7, 2.8), t60=-1), r"shortest T60 of 0\.107 s"),
        (lambda: sysid.Room((4, 7, 2.8), t60=300), r"milliseconds, give 0\.3"),
        (lambda: sysid.Room((4, 7, 2.8)), "exactly one of"),
        (
            lambda: sysid.simulate(
                sysid.Room((1, 1, 1), 0.2), [0.5] * 3, [[0.2] * 3], taps=100_000
            ),
            "limit",
        ),
        (lambda: sysid.simulate(KOREN, (5, 2, 1), [SOURCE]), r"\(5, 2, 1\).*wall x = 4"),
        (lambda: sysid.simulate(KOREN, MIC, [SOURCE, (1, -0.01, 1)]), "Source 1 .*wall y = 0"),
        (lambda: sysid.simulate(KOREN, MIC, [MIC]), "on the microphone"),
        (lambda: sysid.simulate(KOREN, MIC, [(1, np.nan, 1)]), "NaN"),
        (
            lambda: sysid.simulate(sysid.Room((30, 4, 3), 0.5), (1, 2, 1), [(24.6, 2, 1)]),
            "1101 taps",
        ),
    ],
)
def test_impossible_input_is_refused_by_name(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_a_source_one_millimetre_inside_is_accepted():
    assert sysid.simulate(KOREN, MIC, [(3.999, 2, 1)]).any()


def test_measured_decay_departs_from_sabine_as_reported():
    koren = decay(Scene())
    corridor = decay(Scene(sysid.Room((10, 3, 2.5), 0.3), (4, 1.2, 1.1), 1.2))
    assert koren.t60 == pytest.approx(0.16, abs=0.015)
    assert koren.cut_off_db == pytest.approx(-24, abs=1.5)
    assert 0.4 < corridor.t60 < 0.7


def test_angles_and_points_are_inverses():
    np.testing.assert_allclose(to_cartesian([90, 30], 2, (1, 1, 1)), [1, 1 + np.sqrt(3), 2])
    np.testing.assert_allclose(to_angles([1, 1 + np.sqrt(3), 2], (1, 1, 1)), [90, 30])
