"""The rows of the convolution that a recording holds, and that can be relied on."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

from sysid_core.arrays import Floats, whole_number
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.stack import stacked


class Window(NamedTuple):
    """The lags that a response covers: tap j lies `first` + j samples after the source."""

    first: int
    stop: int

    @property
    def taps(self) -> int:
        return self.stop - self.first

    def joined(self, other: Window) -> Window:
        return Window(min(self.first, other.first), max(self.stop, other.stop))


class Edges(NamedTuple):
    """Whether the source went on, unknown, before its first sample and after its last."""

    before: bool
    after: bool

    def __str__(self) -> str:
        if self.before == self.after:
            return "running" if self.before else "full"
        return f"running {'before' if self.before else 'after'}"

    def rows(self, samples: int, heard: int, window: Window) -> range:
        """The rows that depend on known samples alone, and that lie within the recording."""
        start = max(-window.first, (window.taps - 1) * self.before, 0)
        return range(
            start, min(heard - window.first, samples + (window.taps - 1) * (not self.after))
        )


EDGES = {"full": Edges(False, False), "running": Edges(True, True)}


def edges_by_length(samples: int, heard: int, window: Window) -> Edges:
    """Full if the recording is just as long as the convolution, or too short to spare the edges."""
    is_whole = samples + window.taps - 1 in (heard, heard - window.first)
    is_short = len(EDGES["running"].rows(samples, heard, window)) < window.taps
    return EDGES["full" if is_whole or is_short else "running"]


@dataclass(frozen=True, eq=False)
class Rows:
    """y (microphones, rows) is the convolution with x (loudspeakers, samples), from row `start`.

    `earlier` is an excitation by the same x, whose transforms are used again if they fit.
    """

    x: Floats
    y: Floats
    taps: int
    start: int
    earlier: Excitation | None = None

    @classmethod
    def of(
        cls, x: Floats, y: Floats, window: Window, edges: Edges, earlier: Excitation | None = None
    ) -> Rows:
        rows = edges.rows(x.shape[1], y.shape[1], window)
        heard = y[:, window.first + rows.start :][:, : len(rows)]
        if (
            not rows
            or not heard.any()
            or not x[:, max(rows.start - window.taps, 0) : rows.stop].any()
        ):
            raise ValueError(
                f"The signals have no sound in common: x has {x.shape[1]} samples and y "
                f"{y.shape[1]}, for {window.taps} taps at an offset of {window.first}."
            )
        return cls(x, heard, window.taps, rows.start, earlier)

    @property
    def count(self) -> int:
        return self.y.shape[1]

    @functools.cached_property
    def source(self) -> Excitation:
        stop = self.start + self.count
        first = max(0, self.start - self.taps + 1)
        x, rows, earlier = self.x[:, first:stop], (self.start - first, stop - first), self.earlier
        # Equal interfaces mean one view of the same memory.
        if (
            earlier
            and earlier.taps == self.taps
            and earlier.x.__array_interface__ == x.__array_interface__
        ):
            return earlier.with_rows(*rows)
        return Excitation(x, self.taps, *rows)

    def equations(self) -> NormalEquations:
        return NormalEquations(stacked([self.source] * len(self.y)), self.y.ravel())

    def segments(self, count: int) -> list[Rows]:
        """Koren's L′ sub-intervals."""
        whole_number(count, "segments", 2, 1000)
        length, unknowns = self.count // count, len(self.x) * self.taps
        if length < unknowns:
            raise ValueError(
                f"{count} segments of this recording have {length} samples each, fewer than the "
                f"{unknowns} unknown taps. It allows at most {self.count // unknowns} segments."
            )
        return [
            Rows(self.x, self.y[:, first : first + length], self.taps, self.start + first)
            for first in range(0, count * length, length)
        ]
