"""Which of the files that a user points at are read, and why the others are not."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sysid_core.files import audio
from sysid_core.files.access import File, FileError, Readable
from sysid_core.files.account import Skipped, some_of
from sysid_core.files.archives import members
from sysid_core.files.containers import CONTAINERS
from sysid_core.files.model_file import is_model
from sysid_core.files.name_order import by_value
from sysid_core.files.positions import has_positions, read_points

_TABLES = {".csv", ".tsv", ".xlsx", ".xls", ".ods"}
_DOCUMENTS = {".txt", ".md", ".pdf", ".png", ".jpg", ".json", ".m", ".py", ".ini", ".db", ".mdat"}
_HIDDEN = (".", "__MACOSX", "~$")  # the last is Excel's lock on an open table
_FOREIGN = "not audio, SOFA, MAT, NPY or NPZ"
_MODEL = "a model, not a measurement"
_OTHER_TABLE = "a table, which is used only if --positions names it"


@dataclass
class Listing:
    """`unnamed` are the SOFA, MAT, NPY or NPZ files that only a folder or zip put together."""

    files: list[File] = field(default_factory=list)
    table: File | None = None
    skipped: list[Skipped] = field(default_factory=list)
    unnamed: list[File] = field(default_factory=list)

    def without(self, files: list[File], test: Callable[[File], bool], reason: str) -> list[File]:
        """The files that fail the test. The others are recorded as skipped."""
        kept = []
        for file in files:
            if test(file):
                self.skipped.append(Skipped(file.name, reason))
            else:
                kept.append(file)
        return kept


@contextlib.contextmanager
def listed(
    inputs: Readable | Iterable[Readable], positions: Readable | None, *, recordings: bool
) -> Iterator[Listing]:
    """The files in order, and their table. Zips stay open meanwhile."""
    given = [inputs] if isinstance(inputs, File | str | os.PathLike) else list(inputs)
    listing = Listing()
    with contextlib.ExitStack() as opened:
        loose, folders = _gathered(given, opened)
        named_tables = [file for file in loose if _is_table(file)]
        found_tables: list[File] = []
        for name, inside in folders:
            shown = [
                file
                for path, file in sorted(inside.items())
                if not any(part.startswith(_HIDDEN) and part != "." for part in path.split("/"))
            ]
            tables = [
                f for f in shown if f.suffix in _TABLES and f.path.stem.lower() == "positions"
            ]
            found_tables += tables
            others = [file for file in shown if file not in tables]
            listing.files += _from_folder(name, others, listing, recordings)
        listing.files += _from_loose([f for f in loose if f not in named_tables], listing)
        if not listing.files:
            raise _nothing_to_read(loose)
        tables = [File.of(positions)] if positions else named_tables or found_tables
        if len(tables) > 1:
            raise tables[1].error(
                f"is a second table beside {tables[0].name}. Choose one with --positions."
            )
        if tables:
            listing.table = table = tables[0]
            unused = named_tables + found_tables
            listing.without(unused, lambda _: True, f"the positions are those of {table.name}")
            used = os.path.abspath(table.name)
            listing.skipped = [s for s in listing.skipped if os.path.abspath(s.name) != used]
        listing.files = by_value(listing.files)
        yield listing


def _gathered(
    given: list[Readable], opened: contextlib.ExitStack
) -> tuple[list[File], list[tuple[str, dict[str, File]]]]:
    """The files named one by one, and each folder's name with its files by relative path."""
    loose: list[File] = []
    dropped: list[File] = []
    folders: list[tuple[str, dict[str, File]]] = []
    for source in given:
        file = File.of(source)
        if not isinstance(source, File) and Path(source).is_dir():
            paths = (path for path in Path(source).rglob("*") if path.is_file())
            inside = {path.relative_to(source).as_posix(): File.of(path) for path in paths}
            folders.append((file.name, inside))
        elif isinstance(source, File) and len(file.path.parts) > 1 and len(given) > 1:
            dropped.append(file)  # a browser hands over a folder as files with relative paths
        elif file.suffix == ".zip":
            folders.append((file.name, members(file, opened)))
        else:
            loose.append(file)
    if dropped:
        parents = [file.path.parent.parts for file in dropped]
        common = os.path.commonprefix(parents)  # noqa: RUF071 (it compares whole parts here)
        inside = {"/".join(file.path.parts[len(common) :]): file for file in dropped}
        folders.append(("/".join(common) or "The folder", inside))
    return loose, folders


def _is_table(file: File) -> bool:
    if audio.is_rew_text(file):
        return False
    return file.suffix in _TABLES or (file.suffix == ".txt" and has_positions(file))


def _from_loose(files: list[File], listing: Listing) -> list[File]:
    """All are read, but for what comes along when a whole folder is selected."""
    files = listing.without(files, audio.is_rew_text, f"it {audio.REW_ADVICE}")
    if len(files) + len(listing.files) > 1:
        files = listing.without(files, _is_document, _FOREIGN)
    if any(file.suffix in audio.SUFFIXES for file in files + listing.files):
        files = listing.without(files, _is_model, _MODEL)
    return files


def is_companion(name: str) -> bool:
    """Whether a file of this name is a table or a document, and so holds no responses."""
    file = File.in_memory(name, b"")
    return file.suffix in _TABLES or _is_document(file)


def _is_document(file: File) -> bool:
    name = file.path.name.upper()
    return file.suffix in _DOCUMENTS or name.startswith(("._", ".DS_STORE", "README", "LICENSE"))


def _from_folder(name: str, shown: list[File], listing: Listing, recordings: bool) -> list[File]:
    """The audio files at any depth, unless a file of arrays lies above them all."""
    files = listing.without(shown, audio.is_rew_text, f"it {audio.REW_ADVICE}")
    files = listing.without(files, lambda f: f.suffix in _TABLES, _OTHER_TABLE)
    files = listing.without(files, lambda f: f.suffix not in audio.SUFFIXES | CONTAINERS, _FOREIGN)
    if not files:
        exports = [file for file in shown if audio.is_rew_text(file)]
        if exports:
            raise _nothing_to_read(exports)
        raise FileError(f"{name}: holds no audio, SOFA, MAT, NPY or NPZ file.")
    if not all(map(_is_model, files)):
        files = listing.without(files, _is_model, _MODEL)
    if len(files) > 1:
        files = listing.without(files, _is_points, _OTHER_TABLE)
    sounds = [file for file in files if file.suffix in audio.SUFFIXES]
    depth = min((len(file.path.parts) for file in files), default=0)
    top = {file for file in files if len(file.path.parts) == depth}
    if sounds and (recordings or top <= set(sounds)):
        return listing.without(
            files, lambda f: f.suffix in CONTAINERS, "the audio was read instead"
        )
    if len(top) > 1 and any(file.suffix in audio.SUFFIXES for file in top):
        raise different_sets(sorted(top, key=lambda f: (f.suffix in audio.SUFFIXES, f.name)))
    files = listing.without(
        files, lambda f: f not in top, "deeper in the folder than what was read"
    )
    if len(files) > 1 and not recordings:
        listing.unnamed += files
    return files


def _is_model(file: File) -> bool:
    return file.suffix == ".npz" and is_model(file)


def _is_points(file: File) -> bool:
    return file.suffix == ".npy" and read_points(file) is not None


def different_sets(files: list[File]) -> FileError:
    return files[0].error(
        f"lies among {len(files)} files that may be different sets: "
        f"{some_of([file.path.name for file in files])}. Name the ones to read."
    )


def _nothing_to_read(files: list[File]) -> FileError:
    for file in files:
        if audio.is_rew_text(file):
            return file.error(f"{audio.REW_ADVICE}.")
    names = f"{some_of([file.name for file in files])}: " if files else ""
    return FileError(f"{names}no file of responses was given.")
