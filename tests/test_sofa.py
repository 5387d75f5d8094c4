"""SOFA files that sofar writes and validates, against places worked out by hand from AES69."""

import io
import shutil

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sysid_core as sysid
from sysid_core.files.response_file import FORMATS, write_response

sofar = pytest.importorskip("sofar")
pytestmark = pytest.mark.filterwarnings("ignore:Detected preliminary")

H = np.random.default_rng(69).normal(size=(4, 4, 3, 64)) * 0.85 ** np.arange(64)
LINE = np.outer(np.arange(4), [0.1, 0, 0])
SPHERICAL = "degree, degree, metre"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(h, convention="GeneralFIR", name="a.sofa", **entries):
    sofa = sofar.Sofa(convention)
    sofa.Data_IR = h.swapaxes(2, 3) if sofa.GLOBAL_DataType == "FIR-E" else h
    sofa.Data_Delay = np.zeros(h.shape[:-1])
    sofa.ReceiverPosition = np.zeros((h.shape[1], 3))
    sofa.EmitterPosition = np.zeros((h.shape[2] if h.ndim == 4 else 1, 3, 1))
    for key in ("Source", "Receiver", "Emitter"):
        setattr(sofa, f"{key}Position_Type", "cartesian")
        setattr(sofa, f"{key}Position_Units", "metre")
    if convention.startswith("SingleRoom"):
        sofa.MeasurementDate = np.zeros(len(h))
        sofa.SourcePosition = sofa.ListenerPosition = np.zeros((len(h), 3))
        for key in [k for k in vars(sofa) if k.startswith(("ReceiverD", "EmitterD"))]:
            sofa.delete(key)
        for part in ("Receiver", "Emitter"):
            for key in ("View", "Up", "View_Type", "View_Units"):
                if hasattr(sofa, part + key):
                    sofa.delete(part + key)
    for key, value in entries.items():
        setattr(sofa, key, value)
    sofar.write_sofa(name, sofa)
    return name


@pytest.mark.parametrize(
    ("up", "y_axis"), [([0, 0, 1], [-1, 0, 0]), ([1, 0, 0], [0, 0, 1]), ([0, 1, 2], [-1, 0, 0])]
)
def test_receivers_lie_in_the_listeners_frame(up, y_axis):
    name = written(
        H[:1, :, 0],
        "SingleRoomSRIR",
        ListenerPosition=[[2, 2, 1]],
        ListenerView=[0, 3, 0],
        ListenerUp=up,
        ReceiverPosition=(LINE + np.array([0, 0.5, 0]))[..., None],
    )
    expected = [2, 2, 1] + LINE[:, [1, 0, 2]] + np.multiply(y_axis, 0.5)
    assert_allclose(sysid.read_training(name).positions, expected, atol=1e-12)
    with pytest.raises(ValueError, match=r"single measurement.*leave out --channel"):
        sysid.read_training(name, channel=2)


def test_a_moving_emitter_lies_in_the_sources_frame():
    name = written(
        H[:, :1, 0],
        "SingleRoomSRIR",
        SourcePosition=np.tile([1, 1, 1], (4, 1)),
        SourceView=[0, -1, 0],
        EmitterPosition=LINE.T[None],
    )
    assert_allclose(sysid.read_training(name).positions, 1 - LINE[:, [1, 0, 2]], atol=1e-12)


def test_a_moving_receiver_in_spherical_coordinates():
    places = np.array([[0, 0, 1], [90, 0, 1], [180, 0, 2], [0, 90, 1]])
    name = written(
        H[:, :2, 0],
        "SingleRoomSRIR",
        ReceiverPosition=np.stack([np.ones((3, 4)), places.T]),
        ReceiverPosition_Type="spherical",
        ReceiverPosition_Units=SPHERICAL,
    )
    expected = [[1, 0, 0], [0, 1, 0], [-2, 0, 0], [0, 0, 1]]
    assert_allclose(sysid.read_training(name, channel=1).positions, expected, atol=1e-12)


@pytest.mark.parametrize("up", [[0, 90, 1], [0, 0, 1]])
def test_a_turning_head_sees_the_emitters_go_round_the_other_way(up):
    name = written(
        H[:, :2, :2],
        "SingleRoomMIMOSRIR",
        EmitterPosition=np.array([[2, 1, 0], [2, -1, 0]])[..., None],
        ListenerView=[[azimuth, 0, 1] for azimuth in (0, 90, 180, 270)],
        ListenerUp=up,
        ListenerView_Type="spherical",
        ListenerView_Units=SPHERICAL,
    )
    training = sysid.read_training(name, channel=1)
    assert_array_equal(training.responses, H[:, 1, :2])
    assert_allclose(training.positions, [[2, 0, 0], [0, -2, 0], [-2, 0, 0], [0, 2, 0]], atol=1e-12)


@pytest.mark.parametrize("moving", ["SourcePosition", "ListenerPosition"])
def test_one_file_a_position_with_harmonic_receivers(moving):
    names = [
        written(
            H[i : i + 1, :, 0, : 64 - i],
            name=f"{i}.sofa",
            ReceiverPosition_Type="spherical harmonics",
            ReceiverPosition_Units=SPHERICAL,
            **{moving: LINE[i]},
        )
        for i in range(4)
    ]
    training = sysid.read_training(names, channel=3)
    assert_array_equal(training.responses[:, :60], H[:, 3, 0, :60])
    assert_allclose(training.positions, LINE)
    assert sysid.read_training(names, microphones=True).responses.shape == (4, 4, 1, 64)
    with pytest.raises(ValueError, match="--channel"):
        sysid.read_training(names)


def test_no_positions_if_both_move():
    name = written(H[:, :1, 0], SourcePosition=LINE + 1, ListenerPosition=-LINE)
    assert sysid.read_training(name).positions is None


@pytest.mark.parametrize("shape", [(1, 4, 1), (4, 4, 1), (4, 4, 3)])
def test_every_shape_of_delay(shape):
    delays = np.random.default_rng(1).integers(0, 9, shape)
    name = written(H, "SingleRoomMIMOSRIR", Data_Delay=delays)
    found = sysid.read_training(name, microphones=True).responses
    for path, delay in np.ndenumerate(np.broadcast_to(delays, H.shape[:3])):
        assert_allclose(found[path], np.pad(H[path], (delay, delays.max() - delay)), atol=1e-12)


def test_a_fractional_delay_moves_a_smooth_pulse():
    def pulse(centre, taps):
        return np.exp(-(((np.arange(taps) - centre) / 4) ** 2))

    name = written(np.tile(pulse(30, 64), (2, 1, 1)), Data_Delay=[[0.5], [2.25]])
    expected = [pulse(30.5, 67), pulse(32.25, 67)]
    assert_allclose(sysid.read_training(name).responses, expected, atol=1e-9)


@pytest.mark.parametrize(
    "hint",
    [{"channel": 1}, {"fs": 8000}, {"variable": "h"}, {"time_axis": 0}, {"loudspeakers": True}],
)
def test_options_that_do_not_fit_are_refused(hint):
    with pytest.raises(ValueError, match="--" + next(iter(hint)).replace("_", "-")):
        sysid.read_training(written(H[:, :1, 0]), **hint)


@pytest.mark.parametrize("h", [H[0, 0, 0], H[0, 0], H[0, :, :1], H[0], H[0, :3]])
def test_a_saved_response_is_valid_and_pyfar_opens_it(h):
    pyfar = pytest.importorskip("pyfar")
    sysid.save_response(h, 16_000, "h.sofa")
    assert sofar.read_sofa("h.sofa").verify(issue_handling="return", mode="write") is None
    signal, *_ = pyfar.io.read_sofa("h.sofa")
    full = h.reshape((1, 1, *h.shape)[-3:])
    assert signal.sampling_rate == 16_000
    assert_array_equal(signal.time.squeeze(), full.swapaxes(0, 1).squeeze())  # emitters first
    twice = sysid.read_training(["h.sofa", shutil.copy("h.sofa", "g.sofa")], microphones=True)
    assert_array_equal(twice.rows([0])[0], h.ravel())


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_full_disk_is_an_os_error(suffix):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        write_response(H[0], 8000, Full(), suffix)


@pytest.mark.parametrize("h", [H[0, 0, 0][:, None], H[0, 0].T, np.full(64, 128, np.uint8)])
def test_columns_and_unsigned_samples_are_not_saved(h):
    with pytest.raises(ValueError, match=r"time last|signed"):
        sysid.save_response(h, 8000, "h.wav")


def test_radians_centimetres_and_delays_before_zero():
    angles = np.column_stack([np.arange(4) * np.pi / 2, np.zeros(4), np.full(4, 150)])
    name = written(H[:, :1, 0], SourcePosition=angles, Data_Delay=[[-2], [0], [1], [0]])
    with h5py.File(name, "r+") as file:  # sofar writes only the units that AES69 prefers
        file["SourcePosition"].attrs.update(Type="spherical", Units="radian, radian, centimetre")
    training = sysid.read_training(name)
    assert_allclose(training.positions[:2], [[1.5, 0, 0], [0, 1.5, 0]], atol=1e-12)
    for row, late in enumerate([0, 2, 3, 2]):
        assert_allclose(training.responses[row], np.pad(H[row, 0, 0], (late, 3 - late)), atol=1e-12)
