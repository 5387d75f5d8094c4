"""A prepared recording: the equations that the methods get, and what was found on the way."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.linalg.equations import NormalEquations, WeightedEquations
from sysid_core.recording import findings
from sysid_core.recording.choices import Choices
from sysid_core.recording.examination import Examination
from sysid_core.recording.pilot import Pilot
from sysid_core.recording.rows import Edges, Rows, Window, edges_by_length
from sysid_core.recording.timing import Timing

_DC_PARTS, _DC_DEVIATIONS = 16, 7.0  # a constant must stand out from the means of these parts
_DC_WORTH_SAYING = 0.01  # of the recording's amplitude


@dataclass(frozen=True, eq=False)
class Prepared:
    """`window` holds the lags of the response to estimate, and `examination` covers just those if
    the rows allow it. `whole` covers all that the response reaches.

    `is_clear` says that the source could be seen in the recording without a model, and `can_drift`
    that drift was looked for.
    """

    examination: Examination
    whole: Examination
    window: Window
    choices: Choices
    is_clear: bool
    can_drift: bool

    @functools.cached_property
    def is_fitted(self) -> bool:
        """Whether a model-free fit covers the window; a short recording allows none."""
        found = self.examination
        return found.window == self.window and found.holds(self.window)

    @property
    def offset(self) -> int:
        """In samples of the source."""
        timing = self.examination.timing
        return round((self.window.first + timing.delay) * timing.source_fs / timing.fs)

    @property
    def fraction(self) -> float:
        """The working samples by which the window starts after the whole-numbered offset."""
        timing = self.examination.timing
        return round(
            self.window.first + timing.delay - self.offset * timing.fs / timing.source_fs, 9
        )

    @functools.cached_property
    def dc(self) -> Floats:
        """The constant at each microphone, (microphones, 1)."""
        found = self.examination
        if self.choices.dc is not None or not found.holds(found.window):
            return np.full((len(found.y), 1), self.choices.dc or 0.0)
        return np.array([[pilot.dc * _is_constant(pilot)] for pilot in found.pilots])

    @property
    def edges(self) -> Edges:
        found = self.examination
        if self.choices.edges or self.is_fitted:
            return found.edges
        return edges_by_length(found.source.x.shape[1], found.y.shape[1], self.window)

    @functools.cached_property
    def rows(self) -> Rows:
        found = self.examination
        if (found.window, found.edges) == (self.window, self.edges) and not self.dc.any():
            return found.rows
        earlier = found.rows.source if self.is_fitted else None
        return Rows.of(found.source.x, found.y - self.dc, self.window, self.edges, earlier)

    def rows_like(self, x: Floats, y: Floats) -> Rows:
        """Of other raw signals from the same equipment, played once."""
        timing = replace(self.examination.timing, playings=Timing.playings)
        x, y = timing.played(x), timing.heard(y) - self.dc
        edges = (
            self.edges
            if self.choices.edges
            else edges_by_length(x.shape[1], y.shape[1], self.window)
        )
        return Rows.of(x, y, self.window, edges)

    @functools.cached_property
    def equations(self) -> NormalEquations:
        """Those of the papers: every sample counts alike."""
        return self.rows.equations()

    @functools.cached_property
    def weighted(self) -> NormalEquations:
        """With the noise weighed in time and frequency, if a fit can show it."""
        if not self.is_fitted:
            return self.equations
        found = self.examination
        if len(found.pilots) > 1 or found.is_weighed:
            return found.weighted
        # Those of the papers, so that an experiment's result is the same.
        rows, (pilot,) = self.rows, found.pilots
        right = pilot.correlation + rows.y.mean() * rows.source.sums
        energies, noise = np.vecdot(rows.y, rows.y), float(pilot.variances[0])
        return WeightedEquations(rows.source, right, energies, noise, pilot.response)

    def findings(self) -> Iterator[findings.Finding]:
        found, timing = self.examination, self.examination.timing
        if not timing.fs == timing.source_fs == timing.microphone_fs:
            yield findings.Resampled(
                timing.source_fs, timing.microphone_fs, timing.fs, timing.bandwidth
            )
        if self.choices.offset is None and self.offset:
            yield findings.Offset(self.offset)
        if self.choices.drift is None and timing.drift:
            yield findings.ClockDrift(timing.drift * 1e6)
        if len(timing.playings) > 1:
            scale = timing.source_fs / timing.fs
            yield findings.Repeats(tuple(round(start * scale) for start, _ in timing.playings))
        largest = float(self.dc.flat[np.abs(self.dc).argmax()])
        if self.choices.dc is None and largest and abs(largest) > _DC_WORTH_SAYING * found.y.std():
            yield findings.DcOffset(largest)
        if share := self.clipped:
            yield findings.Clipped(share)

    @property
    def clipped(self) -> float:
        """The share of the samples that are clipped. A tone also returns to its extreme value, but
        the fit then does not want it any higher."""
        found = self.examination
        count = 0
        for clipping, y in zip(found.clippings, found.recorded, strict=True):
            if len(clipping.places):
                count += len(clipping.places) * bool(
                    np.mean(np.abs(y[clipping.places] - clipping.values)) > 1e-3 * np.ptp(y)
                )
        return count / found.recorded.size


def _is_constant(pilot: Pilot) -> bool:
    means = [part.mean() for part in np.array_split(pilot.residual, _DC_PARTS)]
    # A source with a steady mean of its own can stand in for the constant.
    x, taps = pilot.source.x, pilot.source.taps
    slow = np.add.reduceat(x, np.arange(0, max(x.shape[1] - taps, 1), taps), axis=1)[:, :-1]
    confusion = (
        1 + np.sum(slow.mean(axis=1) ** 2 / (slow.var(axis=1) + 1e-9 * x.var() + 1e-200))
        if slow.size
        else 1
    )
    least = _DC_DEVIATIONS * np.std(means) * np.sqrt(confusion / _DC_PARTS) + 1e-5 * pilot.unit
    return bool(abs(pilot.dc) > least)
