"""NumPy's own files, with sizes checked before anything is allocated, and no pickle."""

from typing import IO

import numpy as np

from sysid_core.files.access import File, checked_zip


def read_npy(file: File, stream: IO[bytes]) -> np.ndarray:
    major, _ = np.lib.format.read_magic(stream)
    header = (
        np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    )
    shape, _, dtype = header(stream)
    file.check_size((*shape, -(-dtype.itemsize // 8)))
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)


def read_npz(file: File, stream: IO[bytes], without: str | None = None) -> dict[str, np.ndarray]:
    archive, arrays = checked_zip(file, stream), {}
    for name in archive.namelist():
        if (key := name.removesuffix(".npy")) != without:
            with archive.open(name) as member:
                arrays[key] = read_npy(file, member)
    return arrays
