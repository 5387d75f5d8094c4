"""The files of one drop zone, as the server holds them. The limits are enforced here."""

import bisect
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

from sysid_core.files.access import Question
from sysid_core.files.listing import is_companion

MOST_BYTES, MOST_FILES = 400_000_000, 5000
_LONGEST_NAME = 1000


@dataclass
class Arrival:
    """Files on their way, as one stream of bytes. `ends` are where each file ends in it."""

    batch: str
    names: list[str]
    ends: list[int]
    received: bytearray = field(default_factory=bytearray)

    @property
    def complete(self) -> int:
        return bisect.bisect_right(self.ends, len(self.received))

    def contents(self) -> dict[str, bytes]:
        spans, stream = itertools.pairwise([0, *self.ends]), memoryview(self.received)
        return {name: bytes(stream[a:b]) for name, (a, b) in zip(self.names, spans, strict=True)}


@dataclass(frozen=True)
class Answer:
    """It lasts as long as the `file` that it was given for."""

    file: str
    question: Question
    value: int | float | str


class Shelf:
    """`offered` files have arrived, but may be a second set: they wait for `settle`."""

    def __init__(self, *, multiple: bool) -> None:
        self.multiple = multiple
        self.clear()

    def clear(self) -> None:
        self.files: dict[str, bytes] = {}
        self.offered: dict[str, bytes] = {}
        self.answers: dict[str, Answer] = {}
        self.arrival: Arrival | None = None

    @property
    def is_settled(self) -> bool:
        return not (self.arrival or self.offered)

    def expect(self, batch: str, names: list[str], sizes: list[int]) -> None:
        """Make room for these files, or raise ValueError before any of them is sent."""
        if not self.is_settled:
            raise ValueError("Finish or cancel the last files first, then add these again.")
        if not names or len(names) != len(sizes) or min(sizes) < 0:
            raise ValueError("There is no file in what was dropped.")
        if len(names) > 1 and not self.multiple:
            raise ValueError(f"One file goes here, not {len(names)}.")
        if max(map(len, names)) > _LONGEST_NAME:
            raise ValueError(f"A file's name is longer than {_LONGEST_NAME} characters.")
        if len(set(names)) < len(names):
            raise ValueError("Two of these files have the same name. Drop their folders.")
        replaced = set(map(self._place_of, names))
        kept = [len(one) for name, one in self.files.items() if name not in replaced]
        held = sizes + (kept if self.multiple else [])
        if sum(held) > MOST_BYTES or len(held) > MOST_FILES:
            advice = " Remove some first." if len(held) > len(sizes) else ""
            raise ValueError(
                f"Not added: that would make {len(held)} file(s) and {sum(held) / 1e6:.0f} MB, "
                f"past the limit of {MOST_FILES} files and {MOST_BYTES // 10**6} MB.{advice}"
            )
        self.arrival = Arrival(batch, names, list(itertools.accumulate(sizes)))

    def receive(self, batch: str, start: int, chunk: bytes) -> None:
        """A chunk that was not asked for, such as one of a cancelled batch, is dropped."""
        arrival = self.arrival
        if not arrival or (batch, start) != (arrival.batch, len(arrival.received)):
            return
        if start + len(chunk) > arrival.ends[-1]:
            self.arrival = None
            raise ValueError("Not added: the files are larger than was announced.")
        arrival.received += chunk
        if arrival.complete == len(arrival.names):
            self.arrival, self.offered = None, arrival.contents()
            if not self._may_be_second_set():
                self.settle(keep=self.multiple)

    def settle(self, *, keep: bool) -> None:
        """Take the offered files, beside the present ones or in their place."""
        if offered := self.offered:
            if not keep:
                self.clear()
            self.offered = {}
            self.put({self._place_of(name): content for name, content in offered.items()})

    def cancel(self) -> None:
        self.arrival, self.offered = None, {}

    def put(self, contents: Mapping[str, bytes]) -> None:
        self.answers = {k: one for k, one in self.answers.items() if one.file not in contents}
        self.files = self.files | dict(contents)

    def remove(self, name: str) -> None:
        self.answers = {k: one for k, one in self.answers.items() if one.file != name}
        self.files = {other: one for other, one in self.files.items() if other != name}

    def holder_of(self, name: str) -> str:
        """The listed file that a reader means: itself, its zip, or else the first with data."""
        if name in self.files:
            return name
        archives = (one for one in self.files if name.startswith(one))
        data = (one for one in self.files if not is_companion(one))
        return next(itertools.chain(archives, data, self.files), "")

    def _place_of(self, name: str) -> str:
        """A file that is picked alone replaces the one file of that name in a folder."""
        if name in self.files or "/" in name:
            return name
        same = [one for one in self.files if one.endswith(f"/{name}")]
        return same[0] if len(same) == 1 else name

    def _may_be_second_set(self) -> bool:
        new = [name for name in self.offered if self._place_of(name) not in self.files]
        old = self.files.keys() - set(map(self._place_of, self.offered))
        # Two sets often share some of their names, so replacing many but not all is asked too.
        adds = not all(map(is_companion, new)) or sum(not is_companion(n) for n in self.offered) > 1
        return self.multiple and adds and not all(map(is_companion, old))
