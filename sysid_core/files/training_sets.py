"""From whatever a user points at to one training set."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sysid_core.arrays import Floats, Ints
from sysid_core.files.access import File, Readable
from sysid_core.files.account import Account, Progress
from sysid_core.files.audio_sets import read_audio_set
from sysid_core.files.containers import CONTAINERS, read_containers
from sysid_core.files.contents import Contents, Hints
from sysid_core.files.listing import Listing, different_sets, listed
from sysid_core.files.matching import matched
from sysid_core.files.model_file import is_model, load_model
from sysid_core.files.positions import PositionTable, read_positions
from sysid_core.files.shortening import shortened
from sysid_core.models.training import TrainingSet


def read_measurements(
    inputs: Readable | Iterable[Readable],
    positions: Readable | None = None,
    *,
    channel: int | None = None,
    microphones: bool = False,
    loudspeakers: bool = False,
    variable: str | None = None,
    time_axis: int | None = None,
    fs: float | None = None,
    taps: int | None = None,
    source: Readable | None = None,
    source_channel: int | None = None,
    progress: Progress | None = None,
) -> tuple[TrainingSet, Account]:
    """A training set, and an account of what was read, skipped and matched.

    It takes the parameters of `read_training`. With `source`, `progress(estimates, count)` may wrap
    the stream of the recordings' estimates, as a progress bar does.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> np.savez("room.npz", responses=np.eye(6, 64), fs=8000)
    >>> training, account = sysid.read_measurements("room.npz", taps=32)
    >>> training.shape, account.read
    ((32,), ('room.npz',))
    """
    if source is None and source_channel is not None:
        raise ValueError("--source-channel needs --source, the file that was played.")
    hints = Hints(channel, loudspeakers, variable, time_axis, fs, taps, microphones)
    with listed(inputs, positions, recordings=source is not None) as listing:
        table = read_positions(listing.table) if listing.table else None
        if source is None:
            found, account = _from_responses(listing, table, hints)
        else:
            found, account = _from_recordings(
                listing, table, hints, File.of(source), source_channel, progress
            )
    return _training_set(found, listing.files[0]), account


def read_training(
    inputs: Readable | Iterable[Readable],
    positions: Readable | None = None,
    *,
    channel: int | None = None,
    microphones: bool = False,
    loudspeakers: bool = False,
    variable: str | None = None,
    time_axis: int | None = None,
    fs: float | None = None,
    taps: int | None = None,
    source: Readable | None = None,
    source_channel: int | None = None,
) -> TrainingSet:
    """Read measured responses, or raw recordings, as a training set.

    Parameters
    ----------
    inputs
        SOFA, MAT, NPY, NPZ or audio files, or a folder or zip of them.
    positions
        A CSV or XLSX table. One among the inputs, or named positions in the folder, is used too.
    channel
        The receiver to keep, from 0.
    microphones, loudspeakers
        Keep all channels, as microphones or as loudspeakers.
    variable, time_axis, fs
        For MAT and NumPy files: the array, such as "out.image", its axis of time, and the sample
        rate in Hz if the file states none.
    taps
        Keep only this many taps.
    source, source_channel
        The audio file that was played, and its channel. The inputs are then raw recordings of it,
        and the responses have its sample rate.

    Examples
    --------
    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> np.savez("room.npz", responses=np.eye(6, 64), fs=8000)
    >>> sysid.read_training("room.npz")
    6 responses of 64 taps at 8000 Hz, with no positions
    """
    return read_measurements(
        inputs,
        positions,
        channel=channel,
        microphones=microphones,
        loudspeakers=loudspeakers,
        variable=variable,
        time_axis=time_axis,
        fs=fs,
        taps=taps,
        source=source,
        source_channel=source_channel,
    )[0]


def _from_responses(
    listing: Listing, table: PositionTable | None, hints: Hints
) -> tuple[Contents, Account]:
    files = listing.files
    account = Account(tuple(file.name for file in files), tuple(listing.skipped))
    if len(files) == 1 and is_model(files[0]):
        model = load_model(files[0])
        hints.check_known_layout(files[0], model.training.fs)
        account = replace(account, k=model.k, centred=model.centred)
    has_arrays = any(file.suffix in CONTAINERS for file in files)
    found = (read_containers if has_arrays else read_audio_set)(files, hints)
    if listing.unnamed and len(found.responses) > len(files):  # not one file a position
        raise different_sets(listing.unnamed)
    found = shortened(found, hints.taps, files)
    account = replace(account, notes=found.notes)
    if table is None:
        return found, account
    if found.positions is not None:
        account = replace(account, notes=(*found.notes, "The table replaces the stored positions."))
    rows, matching = matched(table, files, len(found.responses))
    return _placed(found, table, rows), replace(account, matching=matching)


def _from_recordings(
    listing: Listing,
    table: PositionTable | None,
    hints: Hints,
    source: File,
    source_channel: int | None,
    progress: Progress | None,
) -> tuple[Contents, Account]:
    from sysid_core.files.survey import Recordings  # the estimators are slow to import

    recordings = Recordings(listing.files, source, source_channel, hints)
    if table is None:
        matching = None
        found, survey = recordings.responses(None, progress)
    else:
        rows, matching = matched(table, recordings.files, len(recordings.files))
        found, survey = recordings.responses(table.points[rows], progress)
        found = _placed(found, table, rows)
    skipped = (*recordings.skipped, *listing.skipped)
    return found, Account(survey.names, skipped, matching=matching, survey=survey)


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
