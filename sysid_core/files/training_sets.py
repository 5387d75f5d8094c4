"""From whatever a user points at to one training set."""

import contextlib
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted, ns

from sysid_core.arrays import Floats, whole_number
from sysid_core.files import audio
from sysid_core.files.access import File, FileError, Readable, checked_zip
from sysid_core.files.contents import Contents, Hints
from sysid_core.files.numeric import read_numeric
from sysid_core.files.positions import read_positions
from sysid_core.models.training import TrainingSet

_CONTAINERS = {".sofa", ".mat", ".npy", ".npz"}
_TABLES = {".csv", ".tsv", ".txt"}


def read_training(
    inputs: Readable | Iterable[Readable], positions: Readable | None = None, **hints: Any
) -> TrainingSet:
    """Read responses from SOFA, MAT, NPY or NPZ files, audio files, or a folder or zip of them.

    `positions` is a CSV table; one among the inputs, or a positions.csv in the folder or zip, is
    used too. The keywords are the fields of `Hints`.
    """
    told = Hints(**hints)
    if told.taps is not None:
        whole_number(told.taps, "taps", 1, 2**31)
    with contextlib.ExitStack() as archives:
        given = [inputs] if isinstance(inputs, File | str | os.PathLike) else inputs
        files = [file for one in given for file in _expanded(one, archives)]
        tables = [File.of(positions)] if positions else [f for f in files if f.suffix in _TABLES]
        files = natsorted(
            (f for f in files if f.suffix not in _TABLES),
            lambda f: f.name,
            alg=ns.IGNORECASE | ns.PATH,
        )
        if not files:
            only = f"{tables[0].name}: is a table, and " if tables else ""
            raise FileError(f"{only}no file of responses was given.")
        if len(tables) > 1:
            raise tables[1].error(
                f"is a second table beside {tables[0].name}. Choose one with --positions."
            )
        table = read_positions(tables[0]) if tables else None
        is_audio = not any(file.suffix in _CONTAINERS for file in files)
        found = audio.read_audio_set(files, told) if is_audio else _joined(files, told)
    responses, points, clusters = found.responses[..., : told.taps], found.positions, found.clusters
    if table:
        rows = table.rows_for(files if len(files) == len(responses) else None, len(responses))
        points = table.points[rows] + np.multiply(found.origin, table.about_origin)
        clusters = clusters if table.clusters is None else table.clusters[rows]
    responses = np.ascontiguousarray(_shortest_form(responses))
    responses.flags.writeable = False  # spares the training set a copy
    try:
        return TrainingSet(responses, found.fs, points, clusters, found.origin)
    except ValueError as error:
        raise files[0].error(str(error)) from error


def _shortest_form(responses: Floats) -> Floats:
    """(n, microphones, loudspeakers, taps) without the axes that a training set can do without."""
    _, microphones, loudspeakers, _ = responses.shape
    if microphones > 1:
        return responses
    return responses[:, 0] if loudspeakers > 1 else responses[:, 0, 0]


def _expanded(source: Readable, archives: contextlib.ExitStack) -> list[File]:
    """A file as it is, or what is worth reading in a folder or zip."""
    file = File.of(source)
    if not isinstance(source, File) and Path(source).is_dir():
        inside = {
            p.relative_to(source).as_posix(): File.of(p)
            for p in Path(source).rglob("*")
            if p.is_file()
        }
    elif file.suffix == ".zip":
        with file.reading("a zip archive"):
            archive = checked_zip(file, archives.enter_context(file.open()))
        names = [name for name in archive.namelist() if not name.endswith("/")]
        inside = {n: File(f"{file.name}/{n}", functools.partial(archive.open, n)) for n in names}
    else:
        return [file]
    hidden = (".", "__MACOSX")
    shown = [
        f for name, f in inside.items() if not any(p.startswith(hidden) for p in name.split("/"))
    ]
    usable = [one for one in shown if one.suffix in _CONTAINERS | audio.SUFFIXES]
    if not usable:
        raise file.error("holds no audio, SOFA, MAT, NPY or NPZ file.")
    depth = min(len(one.path.parts) for one in usable)
    top = [one for one in usable if len(one.path.parts) == depth]
    if all(one.suffix in audio.SUFFIXES for one in top):
        top = [one for one in usable if one.suffix in audio.SUFFIXES]
    elif len(top) > 1:
        names = sorted(one.path.name for one in top if one.suffix in _CONTAINERS)
        raise file.error(
            f"holds {len(top)} files that may be different sets, such as {names[0]}. "
            "Name the ones to read."
        )
    return top + [one for one in shown if one.path.name.lower() == "positions.csv"]


def _joined(files: list[File], hints: Hints) -> Contents:
    from sysid_core.files.sofa import read_sofa  # h5py is slow to import

    parts: list[Contents] = []
    for file in files:
        if file.suffix not in _CONTAINERS:
            raise file.error("cannot be joined with SOFA, MAT, NPY or NPZ files.")
        parts.append(part := (read_sofa if file.suffix == ".sofa" else read_numeric)(file, hints))
        first = parts[0]
        if (part.fs, part.responses[..., : hints.taps].shape[1:]) != (
            first.fs,
            first.responses[..., : hints.taps].shape[1:],
        ):
            raise file.error(f"differs from {files[0].name} in its sample rate, channels or taps.")
        file.check_size([sum(one.responses.size for one in parts)])
    if len(parts) == 1:
        return parts[0]

    def joined(arrays: list[Any]) -> Any:
        return None if any(array is None for array in arrays) else np.concatenate(arrays)

    # Each file's labels are its own: cluster 1 of two files is two clusters.
    labels = [
        None if p.clusters is None else [f"{i}:{c}" for c in p.clusters]
        for i, p in enumerate(parts)
    ]
    responses = joined([part.responses[..., : hints.taps] for part in parts])
    return Contents(
        responses, first.fs, joined([p.positions for p in parts]), joined(labels), first.origin
    )
