"""Responses that were measured one by one, put on one time axis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.room import Room
from sysid_core.arrays import Floats, Ints, excerpt

_ONSET = 0.1  # of the peak: ISO 3382-1 starts a response 20 dB below its maximum
_ROOM_SECONDS = 0.05  # 17 m of path; people start a recorder far less evenly than that
_SLACK_SECONDS = 0.003  # 1 m of path, for an onset that a head or a turned loudspeaker hides
# What is kept ahead of the first arrival, for the ringing of a band-limited pulse.
_LEAD_SECONDS, _LEAST_LEAD = 0.002, 32


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """Where each response is cut. Lags are in samples after the source.

    arrivals : (n,) the lag of each first arrival
    starts : (n,) the lag that becomes tap 0
    conflict : two responses whose arrivals are too far apart for one clock, if there are any
    """

    arrivals: Ints
    starts: Ints
    conflict: tuple[int, int] | None

    @property
    def synchronous(self) -> bool:
        """Whether all are cut at one lag, which keeps the delays between positions."""
        return self.conflict is None


def first_arrival(response: Floats) -> int:
    """The tap at which sound first reaches any microphone of (..., taps)."""
    level = np.abs(response).max(axis=tuple(range(response.ndim - 1)))
    return int(np.argmax(level >= _ONSET * level.max()))


def time_axis(arrivals: Ints, fs: float, positions: Floats | None, taps: int | None) -> TimeAxis:
    """One start for all if sound's travel can explain the arrivals, and otherwise one for each."""
    conflict = _conflict(arrivals / fs, positions)
    firsts = arrivals if conflict else np.full_like(arrivals, arrivals.min())
    return TimeAxis(arrivals, firsts - lead_taps(fs, taps), conflict)


def lead_taps(fs: float, taps: int | None) -> int:
    """How many taps to keep ahead of the first arrival."""
    lead = max(round(_LEAD_SECONDS * fs), _LEAST_LEAD)
    return lead if taps is None else min(lead, taps // 4)  # or a short response would be all lead


def _conflict(seconds: Floats, positions: Floats | None) -> tuple[int, int] | None:
    """The pair that most exceeds |tᵢ − tⱼ| ≤ |pᵢ − pⱼ| / c, wherever the fixed end stands."""

    def excess(row: int) -> Floats:
        if positions is None:
            return seconds - seconds[row] - _ROOM_SECONDS
        travel = np.linalg.norm(positions - positions[row], axis=1) / Room.c
        return seconds - seconds[row] - travel - _SLACK_SECONDS

    early = max(range(len(seconds)), key=lambda row: excess(row).max())
    late = int(excess(early).argmax())
    return (early, late) if excess(early)[late] > 0 else None


def cut(responses: Sequence[Floats], firsts: Ints, taps: int) -> Floats:
    """(n, ..., taps), from tap `firsts[i]` of each response, with zeros beyond its two ends."""
    stacked = np.zeros((len(responses), *responses[0].shape[:-1], taps))
    for row, response, first in zip(stacked, responses, firsts, strict=True):
        row[:] = excerpt(response, first, taps)
    return stacked
