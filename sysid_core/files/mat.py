"""MAT files as named arrays: SciPy reads up to v7, and h5py reads v7.3."""

import struct
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np

from sysid_core.files.access import File

_COMPRESSED = 15  # MAT v5's tag for a zlib stream


@dataclass(frozen=True, eq=False)
class Variable:
    """An array, with what its storage shows: which axis is time, or why it cannot be used."""

    values: np.ndarray
    time_axis: int | None = None
    padded: bool = False
    fault: str = ""


def read_mat(file: File, stream: IO[bytes]) -> dict[str, Variable]:
    """Every array, under its name in MATLAB. Those of a cell or struct array are stacked."""
    from scipy.io import matlab

    if matlab.matfile_version(stream)[0] == 2:
        from sysid_core.files.mat73 import read_tree  # h5py is slow to import

        return dict(_flattened(file, read_tree(file, stream), ""))
    file.check_size([sum(_unpacked_sizes(stream)) // 8])
    found = _loaded(file, stream, true_classes=False)
    # MATLAB packs whole-numbered doubles as integers. SciPy can restore their class, but then
    # drops imaginary parts, so only the arrays in doubt are taken from that second reading.
    if packed := [n for n, v in found.items() if v.values.dtype.kind in "iu" and v.values.size > 3]:
        with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
            restored = _loaded(file, stream, true_classes=True)
        found |= {name: restored[name] for name in packed}
    return found


def _loaded(file: File, stream: IO[bytes], *, true_classes: bool) -> dict[str, Variable]:
    from scipy.io import loadmat, matlab

    stream.seek(0)
    tree = {}
    for name, value in loadmat(stream, mat_dtype=true_classes).items():
        if isinstance(value, matlab.MatlabOpaque) and name == "None":  # its name is inside it
            name = value[0][0].decode()
        if not name.startswith("__"):
            tree[name] = value
    return dict(_flattened(file, tree, ""))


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


def _flattened(file: File, value: Any, name: str) -> Iterator[tuple[str, Variable]]:
    if type(value) is np.ndarray and value.dtype.names:  # each field of a struct is like a cell
        value = {key: value[key] for key in value.dtype.names}
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(file, inner, f"{name}.{key}".lstrip("."))
    elif type(value) is not np.ndarray:
        fault = "is a MATLAB object or is sparse. Save it as an array, or text with cellstr"
        yield name, Variable(np.empty(0), fault=fault)
    elif value.dtype != object:
        yield name, Variable(np.char.rstrip(value) if value.dtype.kind == "U" else value)
    elif value.size == 1:
        yield from _flattened(file, value.item(), name)
    else:
        cells = [dict(_flattened(file, inner, name)) for inner in value.flat]
        for key in dict.fromkeys(key for cell in cells for key in cell):
            parts = [cell.get(key, Variable(np.empty(0))) for cell in cells]
            yield key, _stacked(file, parts, value.squeeze().shape)


def _stacked(file: File, parts: list[Variable], grid: tuple[int, ...]) -> Variable:
    """The cells along leading axes. Only time can differ in length, and is padded with zeros."""
    arrays = [part.values.squeeze() for part in parts]
    unusable = Variable(np.empty(0))
    if empty := sum(not array.size for array in arrays):
        return replace(unusable, fault=f"has {empty} of {len(arrays)} cells empty or unreadable")
    if len({(array.ndim, array.dtype.kind == "U") for array in arrays}) > 1:
        return replace(unusable, fault="has cells of different kinds")
    shapes = np.array([array.shape for array in arrays], int)
    longest, ragged = shapes.max(axis=0), np.flatnonzero(np.ptp(shapes, axis=0))
    if len(ragged) > 1:
        return replace(unusable, fault="has cells that differ in more than their length")
    file.check_size((len(arrays), *longest))
    stacked = np.zeros((len(arrays), *longest), np.result_type(*{a.dtype for a in arrays}))
    for index, array in enumerate(arrays):
        stacked[index, ...][tuple(slice(length) for length in array.shape)] = array
    time = int(ragged[0]) - len(longest) if len(ragged) else -1 if len(longest) == 1 else None
    padded = len(ragged) > 0 or any(part.padded for part in parts)
    return Variable(stacked.reshape(*grid, *longest), time, padded)
