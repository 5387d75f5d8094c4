"""MAT v7.3, which is HDF5, in the form that SciPy gives the older versions."""

from typing import IO, Any

import h5py
import numpy as np

from sysid_core.files.access import File
from sysid_core.files.hdf5 import attribute, check_inside, datasets


def read_tree(file: File, stream: IO[bytes]) -> dict[str, Any]:
    """Structs are dicts, cells are arrays of objects, and what cannot be read is None."""
    total = 0

    def value(item: h5py.HLObject) -> Any:
        nonlocal total
        if "MATLAB_object_decode" in item.attrs or "MATLAB_sparse" in item.attrs:
            return None
        if isinstance(item, h5py.Group):
            own = [key for key in item if isinstance(item.get(key, getlink=True), h5py.HardLink)]
            return {key: value(item[key]) for key in own if not key.startswith("#")}
        if item.attrs.get("MATLAB_empty") or item.shape is None:
            return np.empty(0)
        check_inside(file, item)
        # Counted as they are read, since many cells can refer to one array.
        file.check_size([total := total + item.size * -(-item.dtype.itemsize // 8)])
        stored = np.asarray(item[()]).T  # MATLAB stores arrays transposed
        if h5py.check_ref_dtype(item.dtype):
            cells = np.empty(stored.shape, object)
            for index, reference in np.ndenumerate(stored):
                cells[index] = value(root[reference])
            return cells
        if stored.dtype.names == ("real", "imag"):
            return stored["real"] + 1j * stored["imag"]
        if (kind := attribute(item, "MATLAB_class")) == "char":
            rows = np.atleast_2d(stored).astype("<u2")
            return np.array([row.tobytes().decode("utf-16-le", "replace") for row in rows])
        if stored.dtype.kind not in "iuf":
            return None
        return stored.astype(bool) if kind == "logical" else stored

    with h5py.File(stream) as root:
        datasets(file, root)  # refuses oversized chunks before any is unpacked
        return value(root)
