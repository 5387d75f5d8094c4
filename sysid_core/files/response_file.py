"""An estimated response as a file, at its true scale."""

import os
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from sysid_core.arrays import Floats
from sysid_core.files.access import FileError, replacing

FORMATS = (".wav", ".npy", ".mat", ".csv")


def response_format(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise FileError(f"{path}: a response is written as {', '.join(FORMATS)}.")
    return suffix


def write_response(response: Floats, fs: float, stream: IO[bytes], suffix: str) -> None:
    """`response` is (taps,), (loudspeakers, taps) or (microphones, loudspeakers, taps).

    NPY keeps that shape. The others have one column a path: microphone 0 from each loudspeaker,
    then microphone 1, and so on.
    """
    shape = np.shape(response)
    if not 1 <= len(shape) <= 3 or 0 in shape:
        raise ValueError(
            f"response has shape {shape}; it must be (taps,), (loudspeakers, taps) or "
            "(microphones, loudspeakers, taps)."
        )
    columns = np.reshape(response, (-1, shape[-1])).T
    if suffix == ".wav":
        soundfile.write(stream, columns, round(fs), "FLOAT", format="WAV")
    elif suffix == ".npy":
        np.save(stream, response)
    elif suffix == ".mat":
        from scipy.io import savemat

        savemat(stream, {"response": columns, "fs": fs})
    else:
        header = ",".join(["time_s", *(f"response_{index}" for index in range(columns.shape[1]))])
        table = np.column_stack([np.arange(len(columns)) / fs, columns])
        np.savetxt(stream, table, "%.17g", ",", header=header, comments="")


def save_response(response: Floats, fs: float, path: str | os.PathLike[str]) -> None:
    """Write float WAV, NPY, MAT or CSV, by the extension, atomically. See `write_response`."""
    suffix = response_format(path)
    with replacing(path) as stream:
        write_response(response, fs, stream, suffix)
