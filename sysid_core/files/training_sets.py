"""From whatever a user points at to one training set."""

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from natsort import natsorted, ns

from sysid_core.arrays import Floats, Ints
from sysid_core.files import audio
from sysid_core.files.access import File, FileError, Readable, checked_zip
from sysid_core.files.containers import CONTAINERS, read_containers
from sysid_core.files.contents import Contents, Hints
from sysid_core.files.positions import PositionTable, read_positions
from sysid_core.models.training import TrainingSet

if TYPE_CHECKING:
    from sysid_core.files.survey import Progress, Survey

_TABLES = {".csv", ".tsv", ".txt"}


def read_training(
    inputs: Readable | Iterable[Readable],
    positions: Readable | None = None,
    *,
    source: Readable | None = None,
    source_channel: int | None = None,
    **hints: Any,
) -> TrainingSet:
    """Read responses from SOFA, MAT, NPY or NPZ files, audio files, or a folder or zip of them.

    `positions` is a CSV table; one among the inputs, or a positions.csv in the folder or zip, is
    used too. With `source`, the inputs are raw recordings of that audio file: see `read_survey`.
    The other keywords are the fields of `Hints`.
    """
    if source is not None:
        return read_survey(
            inputs, positions, source=source, source_channel=source_channel, **hints
        )[0]
    if source_channel is not None:
        raise ValueError("--source-channel needs --source, the file that was played.")
    told = Hints(**hints)
    with _listed(inputs, positions, CONTAINERS | audio.SUFFIXES) as (files, table):
        is_audio = not any(file.suffix in CONTAINERS for file in files)
        found = audio.read_audio_set(files, told) if is_audio else read_containers(files, told)
    found = replace(found, responses=found.responses[..., : told.taps])
    if table:
        count = len(found.responses)
        rows = table.rows_for(files if len(files) == count else None, count)
        found = _placed(found, table, rows)
    return _training_set(found, files[0])


def read_survey(
    inputs: Readable | Iterable[Readable],
    positions: Readable | None = None,
    *,
    source: Readable,
    source_channel: int | None = None,
    progress: "Progress | None" = None,
    **hints: Any,
) -> "tuple[TrainingSet, Survey]":
    """A training set from raw recordings of `source`, and an account of how it was made.

    The responses are at the source's sample rate. They keep the delays between positions if the
    recordings were synchronous with the playback; `survey.axis.synchronous` says whether they were.
    """
    from sysid_core.files.survey import Recordings  # the estimators are slow to import

    told = Hints(**hints)
    with _listed(inputs, positions, audio.SUFFIXES) as (files, table):
        recordings = Recordings(files, File.of(source), source_channel, told)
        if table is None:
            found, survey = recordings.responses(None, progress)
        else:
            rows = table.rows_for(recordings.files, len(recordings.files))
            found, survey = recordings.responses(table.points[rows], progress)
            found = _placed(found, table, rows)
    return _training_set(found, recordings.files[0]), survey


@contextlib.contextmanager
def _listed(
    inputs: Readable | Iterable[Readable], positions: Readable | None, suffixes: set[str]
) -> Iterator[tuple[list[File], PositionTable | None]]:
    """The files in natural order, and their table. Zips stay open meanwhile."""
    with contextlib.ExitStack() as archives:
        given = [inputs] if isinstance(inputs, File | str | os.PathLike) else inputs
        files = [file for one in given for file in _expanded(one, suffixes, archives)]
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
        yield files, read_positions(tables[0]) if tables else None


def _placed(found: Contents, table: PositionTable, rows: Ints) -> Contents:
    return replace(
        found,
        positions=table.points[rows] + np.multiply(found.origin, table.about_origin),
        clusters=found.clusters if table.clusters is None else table.clusters[rows],
    )


def _training_set(found: Contents, first: File) -> TrainingSet:
    responses = np.ascontiguousarray(_shortest_form(found.responses))
    responses.flags.writeable = False  # spares the training set a copy
    try:
        return TrainingSet(responses, found.fs, found.positions, found.clusters, found.origin)
    except ValueError as error:
        raise first.error(str(error)) from error


def _shortest_form(responses: Floats) -> Floats:
    """(n, microphones, loudspeakers, taps) without the axes that a training set can do without."""
    _, microphones, loudspeakers, _ = responses.shape
    if microphones > 1:
        return responses
    return responses[:, 0] if loudspeakers > 1 else responses[:, 0, 0]


def _expanded(source: Readable, suffixes: set[str], archives: contextlib.ExitStack) -> list[File]:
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
    usable = [one for one in shown if one.suffix in suffixes]
    if not usable:
        others = ", SOFA, MAT, NPY or NPZ" if suffixes & CONTAINERS else ""
        raise file.error(f"holds no audio{others} file.")
    depth = min(len(one.path.parts) for one in usable)
    top = [one for one in usable if len(one.path.parts) == depth]
    if all(one.suffix in audio.SUFFIXES for one in top):
        top = [one for one in usable if one.suffix in audio.SUFFIXES]
    elif len(top) > 1:
        names = sorted(one.path.name for one in top if one.suffix in CONTAINERS)
        raise file.error(
            f"holds {len(top)} files that may be different sets, such as {names[0]}. "
            "Name the ones to read."
        )
    return top + [one for one in shown if one.path.name.lower() == "positions.csv"]
