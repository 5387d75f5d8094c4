"""Files on disk, in a zip or in memory, read within limits and written whole or not at all."""

import contextlib
import contextvars
import io
import math
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from sysid_core.files.drafts import clear_abandoned, draft_for

MOST_FILES = 200_000
# Numbers in one file or training set, unpacked. A server lowers it for its visitors.
most_values = contextvars.ContextVar("most_values", default=250_000_000)


@contextlib.contextmanager
def at_most(values: int) -> Iterator[None]:
    """Lower `most_values` meanwhile."""
    token = most_values.set(min(values, most_values.get()))
    try:
        yield
    finally:
        most_values.reset(token)


def cause_of(error: Exception) -> str:
    """An error in a few words, without its number or its file."""
    if isinstance(error, MemoryError):
        return f"not enough memory ({error})" if str(error) else "not enough memory"
    return str(getattr(error, "strerror", None) or getattr(error, "error_string", None) or error)


@dataclass(frozen=True)
class Question:
    """The keyword that would settle an ambiguous file, and its values if they can be listed.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> np.save("room.npy", np.eye(6, 64))
    >>> try:
    ...     sysid.read_training("room.npy")
    ... except sysid.FileError as error:
    ...     print(error.question.option)
    fs
    """

    option: str
    choices: tuple[int | float | str, ...] = ()


class FileError(ValueError):
    """A file that cannot be used. The message names it and the cause.

    If a keyword would settle an ambiguous file, `question` says which.

    >>> import sysid_core as sysid
    >>> try:
    ...     sysid.load_model("missing.npz")
    ... except sysid.FileError as error:
    ...     print(error.file)
    missing.npz
    """

    def __init__(self, message: str, file: str = "", question: Question | None = None) -> None:
        super().__init__(message)
        self.file, self.question = file, question


@dataclass(frozen=True, eq=False)
class File:
    """What every reader takes in place of a path. The name's extension tells the format.

    >>> import io
    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> np.save(stream := io.BytesIO(), np.eye(6, 64))
    >>> sysid.read_training(sysid.File.in_memory("upload.npy", stream.getvalue()), fs=8000)
    6 responses of 64 taps at 8000 Hz, with no positions
    """

    name: str
    open: Callable[[], IO[bytes]]

    @classmethod
    def in_memory(cls, name: str, content: bytes) -> File:
        return cls(name, lambda: io.BytesIO(content))

    @classmethod
    def of(cls, source: Readable) -> File:
        return (
            source
            if isinstance(source, File)
            else cls(str(source), lambda: Path(source).open("rb"))
        )

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name.replace("\\", "/"))

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @contextlib.contextmanager
    def reading(self, kind: str) -> Iterator[IO[bytes]]:
        """The open file. Whatever goes wrong meanwhile becomes one line that names it."""
        try:
            with self.open() as stream:
                yield stream
        except FileError, CancelledError:
            raise
        except MemoryError as error:  # no fault of the file's
            raise self.error(f"cannot be read: {cause_of(error)}") from error
        except Exception as error:  # parsers raise all sorts on a damaged file
            raise self.error(f"cannot be read as {kind}: {cause_of(error)}") from error

    def error(self, cause: str, question: Question | None = None) -> FileError:
        return FileError(" ".join(f"{self.name}: {cause}".splitlines()), self.name, question)

    def check_size(self, shape: Iterable[int]) -> None:
        """Refuse an array of this shape before it is allocated."""
        if (count := math.prod(map(int, shape))) > most_values.get():
            raise self.error(
                f"unpacks to {count:,} values, past the limit of {most_values.get():,}."
            )


Readable = File | str | os.PathLike[str]


def checked_zip(file: File, stream: IO[bytes]) -> zipfile.ZipFile:
    """An archive whose stated sizes, which `zipfile` holds it to, are within the limits."""
    archive = zipfile.ZipFile(stream)
    if len(archive.infolist()) > MOST_FILES:
        raise file.error(f"holds more than {MOST_FILES:,} files.")
    file.check_size([sum(entry.file_size for entry in archive.infolist()) // 8])
    return archive


@contextlib.contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """A lack of space, memory or permission meanwhile becomes one line that names the file."""
    try:
        yield
    except (OSError, MemoryError) as error:
        raise FileError(f"{path}: cannot be written: {cause_of(error)}") from error


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Write beside `path`, and take its place only once everything is on disk."""
    target = Path(path)
    with writing(target):
        if target.exists() and not target.is_file():
            raise OSError("it is a folder or a device")
        clear_abandoned(target.parent)  # first, since they may be what fills the disk
        draft = draft_for(target)
        try:
            with draft.open("w+b") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()
