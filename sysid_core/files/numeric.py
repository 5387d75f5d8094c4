"""MAT, NPY and NPZ files: named arrays, among which the responses must be found."""

import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.files.access import File
from sysid_core.files.contents import (
    Contents,
    Hints,
    check_finite,
    chosen_channels,
    chosen_microphones,
)
from sysid_core.files.model_file import model_contents
from sysid_core.files.npy import read_npy, read_npz
from sysid_core.models.training import MOST_LOUDSPEAKERS, MOST_MICROPHONES

_RATE_NAMES = {"fs", "sr", "rate", "samplerate", "samplingrate", "samplingfrequency"}
_COMPRESSED = 15  # MAT v5's tag for a zlib stream


def _read_mat(file: File, stream: IO[bytes]) -> dict[str, np.ndarray]:
    from scipy.io import loadmat, matlab

    if matlab.matfile_version(stream)[0] == 2:
        import h5py

        from sysid_core.files.hdf5 import attribute, datasets

        with h5py.File(stream) as root:  # MATLAB stores arrays transposed
            return {
                name.replace("/", "."): one[()].T
                for name, one in datasets(file, root).items()
                if not name.startswith("#") and attribute(one, "MATLAB_class") != "char"
            }
    file.check_size([sum(_unpacked_sizes(stream)) // 8])
    stream.seek(0)
    return dict(_flattened(loadmat(stream, simplify_cells=True), ""))


def _unpacked_sizes(stream: IO[bytes]) -> Iterator[int]:
    """The bytes of each MAT v5 variable, from its first tag; SciPy tells only outer shapes."""
    stream.seek(126)
    if (order := {b"IM": "<II", b"MI": ">II"}.get(stream.read(2))) is None:
        return
    while len(tag := stream.read(8)) == 8:
        (kind, size), start = struct.unpack(order, tag), stream.tell()
        if kind == _COMPRESSED:
            tag = zlib.decompressobj().decompress(stream.read(4096), 8)
        yield struct.unpack(order, tag)[1]
        stream.seek(start + size)


def _flattened(value: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    """Arrays inside structs, named as in MATLAB; those of a cell or struct array are stacked."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(inner, f"{name}.{key}".lstrip("."))
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        parts = [dict(_flattened(inner, name)) for inner in value]
        for key in parts[0] if parts else ():
            if all(key in part and part[key].shape == parts[0][key].shape for part in parts):
                yield key, np.stack([part[key] for part in parts])
    elif isinstance(value, np.ndarray | int | float):
        yield name, np.asarray(value)


def read_numeric(file: File, hints: Hints) -> Contents:
    with file.reading(file.suffix[1:].upper()) as stream:
        if file.suffix == ".npy":
            arrays = {"": read_npy(file, stream)}
        else:
            arrays = (read_npz if file.suffix == ".npz" else _read_mat)(file, stream)
    if "format_version" in arrays:
        return model_contents(file, arrays, hints)
    by_role = {name.rsplit(".", 1)[-1].lower(): array for name, array in arrays.items()}
    positions, clusters = by_role.get("positions"), by_role.get("clusters")
    name = _variable(file, {n: a for n, a in arrays.items() if a is not positions}, hints)
    responses = _responses(file, arrays[name], positions, hints)
    if positions is not None and positions.shape != (len(responses), 3):
        positions = positions.T
    origin = by_role["origin"].ravel() if np.size(by_role.get("origin", 0)) == 3 else np.zeros(3)
    labels = None if clusters is None else clusters.ravel()
    return Contents(responses, hints.fs or _rate(file, arrays), positions, labels, origin)


def _responses(file: File, stored: np.ndarray, positions: Floats | None, hints: Hints) -> Floats:
    """The stored array as (n, microphones, loudspeakers, taps)."""
    has_channels = hints.microphones or hints.loudspeakers or hints.channel is not None
    # With all four axes, one of length 1 tells microphones from loudspeakers.
    is_whole = has_channels and stored.ndim == 4 and len(stored) > 1
    array = np.asarray(stored if is_whole else stored.squeeze(), float)
    check_finite(file, array)
    array = np.moveaxis(array, _time_axis(file, array, hints), -1)
    if array.ndim == 4 and has_channels:
        return chosen_microphones(file, array, hints)
    if array.ndim == 3 and (has_channels or min(array.shape[:2]) <= MOST_LOUDSPEAKERS):
        swap = not hints.loudspeakers and _receivers_first(array, positions)
        return chosen_channels(file, array.swapaxes(0, 1) if swap else array, hints)
    if array.ndim > 4 and hints.microphones:
        raise file.error(
            f"has shape {stored.shape}; --microphones needs (n, microphones, taps) or "
            "(n, microphones, loudspeakers, taps)."
        )
    return array.reshape(-1, 1, 1, array.shape[-1])  # a list or a grid of positions


def _receivers_first(array: Floats, positions: Floats | None) -> bool:
    """Whether three axes are (receivers, n, taps), as the positions or else the lengths suggest."""
    first, second, _ = array.shape
    if positions is not None and positions.shape in ((first, 3), (second, 3)):
        return len(positions) != first
    return first < second and (first <= MOST_LOUDSPEAKERS or second > MOST_MICROPHONES)


def _variable(file: File, arrays: dict[str, np.ndarray], hints: Hints) -> str:
    matrices = {n: a for n, a in arrays.items() if a.dtype.kind in "iuf" and a.squeeze().ndim >= 2}
    likely = [name for name, a in matrices.items() if sorted(a.shape)[-2] > 3] or list(matrices)
    if hints.variable in matrices:
        return hints.variable
    if hints.variable is None and len(likely) == 1:
        return likely[0]
    shown = matrices or arrays
    found = ", ".join(
        f"{name} {array.dtype} {array.shape}".strip() for name, array in shown.items()
    )
    if not matrices:
        raise file.error(f"holds no real matrix of responses; found {found or 'nothing'}.")
    raise file.error(f"holds {found}. Choose the responses with --variable NAME.")


def _time_axis(file: File, array: Floats, hints: Hints) -> int:
    """Responses decay with time, whereas their energy is about even from one to the next."""
    if hints.time_axis is not None:
        if not -array.ndim <= hints.time_axis < array.ndim:
            raise file.error(f"has shape {array.shape}, with no axis {hints.time_axis}.")
        return hints.time_axis
    axes = range(array.ndim)
    energies = [np.einsum(array, axes, array, axes, [axis]) for axis in axes]
    unevenness = np.array([np.mean(one**2) / (np.mean(one) ** 2 or 1) for one in energies])
    *_, second, first = np.argsort(unevenness)
    # NumPy's own convention stands unless the data plainly contradict it.
    if file.suffix != ".mat" and unevenness[-1] * 1.5 >= unevenness[first]:
        return -1
    if unevenness[first] > 2 * unevenness[second] and array.shape[first] >= 32:
        return int(first)
    raise file.error(
        f"has shape {array.shape}, and which axis is time is unclear. Give --time-axis, from 0."
    )


def _rate(file: File, arrays: dict[str, np.ndarray]) -> float:
    rates = {
        float(rate)
        for name, array in arrays.items()
        if name.rsplit(".", 1)[-1].lower().replace("_", "") in _RATE_NAMES
        and array.dtype.kind in "iuf"
        for rate in np.unique(array)[:3]
    }
    if len(rates) != 1:
        found = f"the sample rates {sorted(rates)}" if rates else "no sample rate"
        raise file.error(f"states {found}. Give it in Hz with --fs.")
    return rates.pop()
