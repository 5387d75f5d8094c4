"""A pair of signals, checked, with the rows of the convolution that can be relied on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.acoustics.simulator import MOST_TAPS
from sysid_core.arrays import Floats, finite_floats, one_of, whole_number
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.excitation import Excitation
from sysid_core.models.model import Model
from sysid_core.models.training import MOST_LOUDSPEAKERS

EDGES = ("full", "running")


def checked_signals(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """x as (loudspeakers, samples) and y as (samples,), in float64."""
    source = np.atleast_2d(finite_floats(x, "The source x"))
    microphone = finite_floats(y, "The microphone signal y")
    if source.ndim != 2 or len(source) > MOST_LOUDSPEAKERS:
        raise ValueError(
            f"x has shape {np.shape(x)}; it must be (samples,) or (loudspeakers, samples), with "
            f"time last and at most {MOST_LOUDSPEAKERS} loudspeakers."
        )
    if microphone.ndim != 1:
        raise ValueError(f"y has shape {microphone.shape}; it must be one channel, (samples,).")
    for name, signal in (("The source x", source), ("The microphone signal y", microphone)):
        if not signal.any():
            raise ValueError(f"{name} is silent: it has no sample other than zero.")
    return source, microphone


def response_taps(model: Model | None, channels: int, taps: int | None) -> int:
    """The length of the response to estimate, once the source is known to suit the model."""
    if model is None:
        if taps is None:
            raise ValueError("Without a model, give the response's length as taps.")
        return whole_number(taps, "taps", 1, MOST_TAPS)
    training = model.training
    if channels * training.taps != training.size:
        raise ValueError(
            f"The source has {channels} channel(s), but the model was trained on "
            f"{training.size // training.taps} loudspeaker(s)."
        )
    if taps not in (None, training.taps):
        raise ValueError(f"taps = {taps}, but the model's responses have {training.taps}.")
    return training.taps


@dataclass(frozen=True, eq=False)
class Recording:
    """`y` holds the rows of the full convolution with x (loudspeakers, samples) from `start` on."""

    x: Floats
    y: Floats
    taps: int
    start: int

    @classmethod
    def of(
        cls, x: Floats, y: Floats, taps: int, edges: str | None = None, offset: int = 0
    ) -> "Recording":
        """With `edges` "full", x is taken as silent outside its samples. With "running" it is
        unknown there, so the rows that depend on it are left out. y[offset] is row 0."""
        samples, full = x.shape[1], x.shape[1] + taps - 1
        first, last = max(0, -offset), len(y) - offset
        start, stop = max(first, taps - 1), min(samples, last)
        if edges is None:
            edges = "full" if full in (len(y), last) or stop - start < taps else "running"
        if one_of(edges, "edges", EDGES) == "full":
            start, stop = first, min(full, last)
        if stop <= start or not y[start + offset : stop + offset].any() or not x[:, :stop].any():
            raise ValueError(
                f"The signals have no sound in common: x has {samples} samples and y {len(y)}, for "
                f"{taps} taps with edges = {edges!r} and offset = {offset}."
            )
        return cls(x, y[start + offset : stop + offset], taps, start)

    def part(self, first: int, length: int) -> "Recording":
        return Recording(self.x, self.y[first : first + length], self.taps, self.start + first)

    def equations(self) -> NormalEquations:
        stop = self.start + len(self.y)
        first = max(0, self.start - self.taps + 1)
        source = Excitation(self.x[:, first:stop], self.taps, self.start - first, stop - first)
        return NormalEquations(source, self.y)

    def segments(self, count: int) -> list["Recording"]:
        """Koren's L′ sub-intervals."""
        whole_number(count, "segments", 2, 1000)
        length, unknowns = len(self.y) // count, len(self.x) * self.taps
        if length < unknowns:
            raise ValueError(
                f"{count} segments of this recording have {length} samples each, fewer than the "
                f"{unknowns} unknown taps. It allows at most {len(self.y) // unknowns} segments."
            )
        return [self.part(first, length) for first in range(0, count * length, length)]
