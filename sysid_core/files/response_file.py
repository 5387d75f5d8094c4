"""An estimated response as a file, at its true scale."""

import io
import os
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from sysid_core.arrays import Floats, within
from sysid_core.files.access import FileError, replacing

FORMATS = (".wav", ".npy", ".mat", ".csv", ".sofa")
_MARK = "An impulse response from room-sysid"


def is_response(path: str) -> bool:
    """Whether this is a WAV file that `write_response` wrote."""
    try:
        with soundfile.SoundFile(path) as wav:
            return bool(wav.comment == _MARK)
    except soundfile.SoundFileError:
        return False


def response_format(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise FileError(f"{path}: a response is written as {', '.join(FORMATS)}.")
    return suffix


def write_response(response: Floats, fs: float, stream: IO[bytes], suffix: str) -> None:
    """`response` is (taps,), (loudspeakers, taps) or (microphones, loudspeakers, taps).

    NPY keeps that shape, and SOFA has receivers and emitters. The others have one column a path:
    microphone 0 from each loudspeaker, then microphone 1, and so on.
    """
    shape = np.shape(response)
    if not 1 <= len(shape) <= 3 or 0 in shape or max(shape) > shape[-1]:
        raise ValueError(
            f"response has shape {shape}; it must be (taps,), (loudspeakers, taps) or "
            "(microphones, loudspeakers, taps), with time last and longest."
        )
    if (dtype := np.asarray(response).dtype).kind not in "if":
        raise ValueError(f"response is {dtype}; it must be real and signed, with silence at 0.")
    within(fs, "The sample rate fs (Hz)", 1, 10_000_000)
    encoded = io.BytesIO()  # the libraries' callbacks would swallow the error of a full disk
    _encode(np.asarray(response, dtype if dtype.kind == "f" else float), fs, encoded, suffix)
    stream.write(encoded.getbuffer())


def wav_bytes(samples: Floats, fs: float) -> bytes:
    """The content of a float WAV file."""
    write_response(samples, fs, stream := io.BytesIO(), ".wav")
    return stream.getvalue()


def _encode(response: Floats, fs: float, stream: IO[bytes], suffix: str) -> None:
    columns = response.reshape(-1, response.shape[-1]).T
    if suffix == ".wav":
        with soundfile.SoundFile(
            stream, "w", round(fs), columns.shape[1], "FLOAT", format="WAV"
        ) as wav:
            wav.comment = _MARK
            wav.write(columns)
    elif suffix == ".npy":
        np.save(stream, response)
    elif suffix == ".mat":
        from scipy.io import savemat

        savemat(stream, {"response": columns, "fs": float(fs)})
    elif suffix == ".sofa":
        from sysid_core.files.sofa_writer import write_sofa

        write_sofa(response.reshape((1, 1, *response.shape)[-3:]), fs, stream)
    else:
        header = ",".join(["time_s", *(f"response_{index}" for index in range(columns.shape[1]))])
        table = np.column_stack([np.arange(len(columns)) / fs, columns])
        np.savetxt(stream, table, "%.17g", ",", header=header, comments="")


def save_response(response: Floats, fs: float, path: str | os.PathLike[str]) -> None:
    """Write a response at its true scale, as float WAV, NPY, MAT, CSV or SOFA, by extension.

    `response` is (taps,), (loudspeakers, taps) or (microphones, loudspeakers, taps), and `fs` is in
    Hz. `path` holds the old file or the whole new one.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> sysid.save_response(np.array([1, -0.5]), 8000, "response.npy")
    >>> np.load("response.npy").tolist()
    [1.0, -0.5]
    """
    suffix = response_format(path)
    with replacing(path) as stream:
        write_response(response, fs, stream, suffix)
