"""Numeric arrays from HDF5, the container of SOFA and of MAT v7.3."""

import math

import h5py
import numpy as np

from sysid_core.files.access import File


def datasets(file: File, root: h5py.File) -> dict[str, h5py.Dataset]:
    """The numeric datasets stored in the file itself: links to other files are never followed."""
    found = {}

    def visit(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "iuf" and item.shape is not None:
            check_inside(file, item)
            found[name] = item

    root.visititems(visit)
    file.check_size([sum(max(one.size, math.prod(one.chunks or [0])) for one in found.values())])
    return found


def check_inside(file: File, item: h5py.Dataset) -> None:
    if item.external or item.is_virtual:
        raise file.error(f"keeps {item.name.lstrip('/')} in another file, which is not read.")


def attribute(item: h5py.HLObject, name: str) -> str:
    value = item.attrs.get(name, "")
    if isinstance(value, h5py.Empty):  # netCDF's empty text
        return ""
    if isinstance(value, np.ndarray) and value.size == 1:  # netCDF's variable-length text
        value = value.item()
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).lower()
