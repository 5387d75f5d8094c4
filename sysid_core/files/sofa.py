"""SOFA (AES69) files of impulse responses."""

import h5py
import numpy as np
from numpy.fft import irfft, rfft

from sysid_core.acoustics.layouts import to_angles, to_cartesian
from sysid_core.arrays import Floats
from sysid_core.files.access import File
from sysid_core.files.contents import Contents, Hints, check_finite, chosen_microphones
from sysid_core.files.hdf5 import attribute, datasets


def read_sofa(file: File, hints: Hints) -> Contents:
    with file.reading("SOFA") as stream, h5py.File(stream) as root:
        data = datasets(file, root)
        if "Data.IR" not in data:
            kind = attribute(root, "DataType").upper() or "no SOFA data"
            raise file.error(f"holds {kind}, not impulse responses (FIR).")
        responses = data["Data.IR"][:].astype(float)
        if responses.ndim == 3:
            responses = responses[:, :, None]
        elif attribute(root, "DataType") == "fir-e":  # emitters last; the older FIRE has time last
            responses = responses.swapaxes(2, 3)
        check_finite(file, responses)
        if "Data.Delay" in data and (delays := data["Data.Delay"][:]).any():
            responses = _delayed(file, responses, delays.reshape(*delays.shape[:2], -1))
        rates = np.unique(data["Data.SamplingRate"][()])
        if len(rates) != 1:
            raise file.error(f"mixes the sample rates {rates.tolist()}.")
        source, listener = _points(data, "SourcePosition"), _points(data, "ListenerPosition")
        # One shot of a microphone array: each receiver is a position.
        if len(responses) == 1 and responses.shape[1] > 2 and not hints.microphones:
            receivers = listener + _points(data, "ReceiverPosition")
            known = receivers if len(receivers) == responses.shape[1] else None
            return Contents(responses.swapaxes(0, 1), rates[0], known, origin=source[0])
        positions, origin = _moving(source, listener, _points(data, "ListenerView"))
    return Contents(chosen_microphones(file, responses, hints), rates[0], positions, origin=origin)


def _points(data: dict[str, h5py.Dataset], name: str) -> Floats:
    """A position variable as Cartesian metres, (rows, 3)."""
    if name not in data:
        return np.zeros((1, 3))
    values = np.atleast_3d(np.atleast_2d(data[name][()]))[..., 0].astype(float)
    if attribute(data[name], "Type") != "spherical":
        return values
    angles = np.degrees(values[:, :2]) if "rad" in attribute(data[name], "Units") else values[:, :2]
    return to_cartesian(angles, values[:, 2])


def _moving(source: Floats, listener: Floats, view: Floats) -> tuple[Floats | None, Floats]:
    """The positions of whichever one moves, and the place of the other."""
    moves = [np.ptp(points, axis=0).max() > 1e-9 for points in (source, listener, view)]
    if moves == [True, False, False]:
        return source, listener[0]
    if moves == [False, True, False]:
        return listener, source[0]
    if moves == [False, False, True]:  # a turning head sees the source go round the other way
        distance = np.linalg.norm(source[0] - listener[0])
        angles = to_angles(source[0], listener[0]) - to_angles(view)
        return to_cartesian(angles, distance, listener[0]), listener[0]
    return None, listener[0]  # no one position determines the response


def _delayed(file: File, responses: Floats, delays: Floats) -> Floats:
    """Put back the onset delays, in samples, that SOFA stores apart."""
    taps = responses.shape[-1] + int(np.ceil(np.abs(delays).max()))
    file.check_size((*responses.shape[:-1], taps))
    turns = np.exp(-2j * np.pi * delays[..., None] * np.fft.rfftfreq(taps))
    return irfft(rfft(responses, taps) * turns, taps)
