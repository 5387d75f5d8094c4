"""What reading a training set did, as values and as sentences."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sysid_core.files.survey import Survey

# Wraps a stream of estimates, whose number it is told, as a progress bar does.
Progress = Callable[[Iterable[Any], int], Iterable[Any]]
_MOST_NAMES = 5  # in one sentence; the values keep them all


@dataclass(frozen=True)
class Skipped:
    """A file among the inputs that was not read, and why.

    >>> import sysid_core as sysid
    >>> print(sysid.Account(("a.sofa",), (sysid.Skipped("notes.txt", "a document"),)))
    Read a.sofa.
    Skipped notes.txt: a document.
    """

    name: str
    reason: str


@dataclass(frozen=True)
class Matching:
    """`column` is the heading of the table's file names, or None if rows were taken in order.

    >>> import sysid_core as sysid
    >>> print(sysid.Matching("positions.csv", column="file"))
    Positions from positions.csv were matched by name, in the column 'file'.
    """

    table: str
    column: str | None

    def __str__(self) -> str:
        if self.column is None:
            return (
                f"Positions from {self.table} were matched by order, not by name: "
                "its first row went to the first response read, and so on."
            )
        return f"Positions from {self.table} were matched by name, in the column {self.column!r}."


@dataclass(frozen=True, eq=False)
class Account:
    """How files became a training set. Printing it gives the summary.

    read : the files, in the responses' order
    skipped : the other files, each with its reason
    notes : what the readers did, such as which axis they took for time
    matching : how a table's rows were matched, if there was a table
    survey : how raw recordings became responses, if the files were such
    k, centred : the settings of a model file, if that was the input

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> np.savez("room.npz", responses=np.eye(6, 64), fs=8000)
    >>> print(sysid.read_measurements("room.npz")[1])
    Read room.npz...
    """

    read: tuple[str, ...]
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    matching: Matching | None = None
    survey: "Survey | None" = None  # noqa: UP037  (`inspect.signature` would look it up)
    k: int | None = None
    centred: bool = True

    def __str__(self) -> str:
        kind = "recordings" if self.survey else "files"
        count = f"{len(self.read)} {kind}, in this order: " if len(self.read) > 1 else ""
        reasons: dict[str, list[str]] = {}
        for one in self.skipped:
            reasons.setdefault(one.reason, []).append(one.name)
        lines = [
            f"Read {count}{some_of(self.read)}.",
            *(f"Skipped {some_of(names)}: {reason}." for reason, names in reasons.items()),
            *self.notes,
            self.matching,
            self.survey,
        ]
        return "\n".join(str(line) for line in lines if line)


def some_of(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMES:
        names = [*names[:3], f"{len(names) - 4} more", names[-1]]
    return ", ".join(names)
