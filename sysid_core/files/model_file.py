"""Model files: a versioned NPZ of the training data, with no pickle and no estimator's cache."""

import os
import zipfile
from typing import IO, Any

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.files.access import File, Readable, replacing
from sysid_core.files.contents import Contents, Hints, chosen_microphones
from sysid_core.files.npy import read_npz
from sysid_core.models.model import Model, fit
from sysid_core.models.training import TrainingSet

# Format 2 adds the microphone axis. A model without one is written as 1, for older releases.
NEWEST_VERSION = 2
_OPTIONAL = ("positions", "clusters")
_KIND = "a model (it is damaged, or not a model file)"


def write_model(model: Model, stream: IO[bytes]) -> None:
    training = model.training
    held = training.responses
    File.in_memory("The model", b"").check_size(held.shape)  # or it could not be loaded again
    responses = held if isinstance(held, np.ndarray) else held[np.arange(len(training))]
    arrays: dict[str, Any] = {
        "format_version": 2 if len(held.shape) == 4 else 1,
        "responses": _narrowest(responses),
        "fs": training.fs,
        "origin": training.origin,
        "k": model.k,
        "centred": model.centred,
    }
    known = {name: value for name in _OPTIONAL if (value := getattr(training, name)) is not None}
    # Listed, so that a damaged index cannot pass for a model that never had positions.
    np.savez(stream, optional=np.array(list(known), str), **arrays, **known)


def _narrowest(responses: Floats) -> Floats:
    """In single precision if that loses nothing, as for all that came from usual audio files."""
    with np.errstate(over="ignore"):
        is_single = all(np.array_equal(one, one.astype(np.float32)) for one in responses)
    return responses.astype(np.float32, copy=False) if is_single else responses


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model atomically: `path` holds the old file or the whole new one.

    >>> import sysid_core as sysid
    >>> training = sysid.TrainingSet([[1, 0.5, 0], [1, 0.4, 0]], fs=8000)
    >>> sysid.save_model(sysid.fit(training), "model.npz")
    """
    with replacing(path) as stream:
        write_model(model, stream)


def is_model(file: Readable) -> bool:
    """Whether this is a model file, of any version. Only its index is read."""
    try:
        with File.of(file).open() as stream, zipfile.ZipFile(stream) as archive:
            return {"format_version.npy", "responses.npy"} <= set(archive.namelist())
    except OSError, ValueError, NotImplementedError, zipfile.BadZipFile:
        return False


def load_model(source: Readable) -> Model:
    """Read a model that gives the same estimates as the one that was saved.

    >>> import sysid_core as sysid
    >>> training = sysid.TrainingSet([[1, 0.5, 0], [1, 0.4, 0]], fs=8000)
    >>> sysid.save_model(sysid.fit(training, k=5), "model.npz")
    >>> sysid.load_model("model.npz")
    Model(2 responses of 3 taps at 8000 Hz, with no positions, k=5, centred=True)
    """
    file = File.of(source)
    with file.reading(_KIND) as stream:
        arrays = read_npz(file, stream)
        return fit(_training(file, arrays), int(arrays["k"]), centred=bool(arrays["centred"]))


def model_settings(file: File) -> tuple[float, int, bool]:
    """A model's sample rate, its k and whether it is centred, without reading its responses."""
    with file.reading(_KIND) as stream:
        arrays = read_npz(file, stream, without="responses")
        _check_version(file, arrays)
        return float(arrays["fs"]), int(arrays["k"]), bool(arrays["centred"])


def model_contents(file: File, arrays: dict[str, np.ndarray], hints: Hints) -> Contents:
    """A model file's training data. Its axes are known, so all stay unless a channel is chosen."""
    with file.reading(_KIND):
        training = _training(file, arrays)
    responses = np.asarray(training.responses).reshape(len(training), *training.full_shape)
    if hints.channel is not None:
        responses = chosen_microphones(file, responses, hints)
    fs = hints.fs or training.fs
    return Contents(responses, fs, training.positions, training.clusters, training.origin)


def _check_version(file: File, arrays: dict[str, np.ndarray]) -> None:
    if "format_version" not in arrays:
        raise file.error(
            "is not a model file: it has no format version. Make one with `sysid train`."
        )
    if not 1 <= (version := int(arrays["format_version"])) <= NEWEST_VERSION:
        raise file.error(
            f"has format version {version}, and this release reads versions 1 to "
            f"{NEWEST_VERSION}. A newer file needs a newer room-sysid."
        )


def _training(file: File, arrays: dict[str, np.ndarray]) -> TrainingSet:
    _check_version(file, arrays)
    arrays["responses"].flags.writeable = False
    optional = {str(name): arrays[name] for name in arrays["optional"]}
    return TrainingSet(
        arrays["responses"], float(arrays["fs"]), origin=arrays["origin"], **optional
    )
