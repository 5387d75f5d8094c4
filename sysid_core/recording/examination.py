"""Fit, look at what is left, and correct the length, the edges and the drift until all agree."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.linalg.equations import FEWEST_SPARE_ROWS
from sysid_core.recording.clipping import Clipping
from sysid_core.recording.drift import is_evident, remaining_drift
from sysid_core.recording.extent import extended
from sysid_core.recording.frames import excerpt
from sysid_core.recording.pilot import Pilot
from sysid_core.recording.rows import Edges, Rows, Window
from sysid_core.recording.source import Source
from sysid_core.recording.timing import Timing
from sysid_core.recording.variation import Variation, between_sweeps, variation_of

_MOST_ROUNDS = 8
_FULLEST = 0.7  # unknowns for each row, up to which a window grows
_GROWTH = 1.05  # below which a longer window is not worth another round
_LONG, _TRIM = 0.06, 0.5  # a window is tried at half its length, down to this share of the rows
_LOUDER = 1.5  # an edge's residual over the rest's, from which the source went on there
_ROUNDING = 1e-10  # of a recording's energy


@dataclass(frozen=True)
class Leeway:
    """What the recording may decide. The window stays within `lags`, and reaches lag `least`."""

    lags: Window
    least: int
    edges: bool
    drift: bool


@dataclass(frozen=True, eq=False)
class Examination:
    """One account of a recording, with the fits that follow from it.

    `recorded` (microphones, samples) is on the microphone's clock and y on the working one.
    `start` (microphones, loudspeakers, taps) is where the fits begin. Noise is taken as white
    until it is `weighed`.
    """

    timing: Timing
    source: Source
    recorded: Floats
    clippings: list[Clipping]
    y: Floats
    window: Window
    edges: Edges
    start: Floats | None = None
    weighed: bool = False

    @functools.cached_property
    def rows(self) -> Rows:
        return Rows.of(self.source.x, self.y, self.window, self.edges)

    @property
    def spare(self) -> float:
        """The share of the rows that the fits do not use up."""
        return max(1 - self.rows.source.size / self.rows.count, 0.1)

    @property
    def heard(self) -> range:
        """The samples of y that the rows hold."""
        first = self.window.first + self.rows.start
        return range(first, first + self.rows.count)

    @functools.cached_property
    def pilots(self) -> list[Pilot]:
        source = self.rows.source
        starts = np.zeros((len(self.y), source.size)) if self.start is None else self.start
        return [
            Pilot.fitted(source, y, start.ravel(), self.source.hop)
            for y, start in zip(self.rows.y, starts, strict=True)
        ]

    def responses(self, window: Window) -> Floats:
        """The fits at these lags, (microphones, loudspeakers, taps)."""
        fitted = np.reshape(
            [one.response for one in self.pilots], (len(self.y), -1, self.window.taps)
        )
        return excerpt(fitted, window.first - self.window.first, window.taps)

    def holds(self, window: Window) -> bool:
        """Whether there are rows to spare for a fit over these lags."""
        rows = self.edges.rows(self.source.x.shape[1], self.y.shape[1], window)
        return len(rows) >= len(self.source.x) * window.taps + FEWEST_SPARE_ROWS

    def refitted(
        self, window: Window, edges: Edges | None = None, timing: Timing | None = None
    ) -> "Examination":
        changed = replace(
            self, window=window, edges=edges or self.edges, start=self.responses(window)
        )
        if timing not in (None, self.timing):
            changed = replace(changed, timing=timing, y=timing.heard(self.recorded))
        changed = changed.declipped()
        return changed._reweighed() if self.weighed else changed

    def declipped(self) -> "Examination":
        """With the clipped samples restored."""
        if not any(len(clipping.places) for clipping in self.clippings):
            return self
        starts, timing, heard = self.responses(self.window), self.timing, self.heard

        def refit(microphone: int, recorded: Floats) -> tuple[Floats, float]:
            y = timing.heard(recorded)[heard.start : heard.stop]
            pilot = Pilot.fitted(self.rows.source, y, starts[microphone].ravel(), self.source.hop)
            starts[microphone].flat = pilot.response
            modelled = timing.as_recorded(pilot.modelled, heard.start, len(recorded)) + pilot.dc
            left = np.delete(recorded - modelled, self.clippings[microphone].places)
            return modelled, float(min(pilot.variances[0], left.var()))

        recorded = np.array(
            [
                clipping.restored(y, functools.partial(refit, index)) if len(clipping.places) else y
                for index, (clipping, y) in enumerate(
                    zip(self.clippings, self.recorded, strict=True)
                )
            ]
        )
        return replace(self, recorded=recorded, y=timing.heard(recorded), start=starts)

    @property
    def restored(self) -> float:
        """The energy that was added to clipped samples."""
        pairs = zip(self.clippings, self.recorded, strict=True)
        return sum(float(np.sum((y[one.places] - one.values) ** 2)) for one, y in pairs)

    def _reweighed(self) -> "Examination":
        hop, taps = self.source.hop, self.window.taps
        centres = self.rows.start + hop * np.arange(-(-self.rows.count // hop) + 1)
        # Each frame sees the source over the response's length, blurred by the frame itself.
        leverage = self.source.share_between(centres - taps - hop, centres + hop)
        leverage = (leverage * (taps / hop / (leverage.sum(axis=0) + 1e-30))).astype(np.float32)
        used = min(int(2 * hop * self.timing.bandwidth / self.timing.fs + 0.5), hop) + 1
        weighed = replace(self, weighed=True)
        pilots = [
            one.reweighed(leverage, used, once=self.source.is_lone_sweep) for one in self.pilots
        ]
        vars(weighed).update(rows=self.rows, pilots=pilots)
        return weighed

    def settled(self, leeway: Leeway) -> "Examination":
        """In white noise first, since a window that is too short leaves what looks like noise."""
        white = self._corrected(leeway)._reweighed()
        is_white = all(one.noise.is_white for one in white.pilots)
        return (white if is_white else white._corrected(replace(leeway, edges=False)))._trimmed(
            leeway.least
        )

    def _trimmed(self, least: int) -> "Examination":
        """Music resembles itself at many lags, and so draws the window on far past the response."""
        shorter = self.window._replace(stop=self.window.first + int(_TRIM * self.window.taps))
        if self.source.is_swept or shorter.stop < least or shorter.taps < _LONG * self.rows.count:
            return self
        if self.outside(shorter) > 10 * self.error or self.lost_by(
            trimmed := self.refitted(shorter)
        ):
            return self
        return trimmed._trimmed(least)

    def _corrected(self, leeway: Leeway) -> "Examination":
        now, has_moved = self, True
        for turn in range(_MOST_ROUNDS):
            edges = now._tested_edges(hopeful=not turn) if leeway.edges else now.edges
            timing = now._retimed() if leeway.drift and has_moved else now.timing
            window = now._grown(leeway.lags, edges) if has_moved else now.window
            # Taking in a silent edge changes little else.
            has_moved = (timing, window) != (now.timing, now.window) or sum(edges) > sum(now.edges)
            if not has_moved and edges == now.edges:
                break
            now = now.refitted(window, edges, timing)
        return now

    def _retimed(self) -> Timing:
        step, deviation = remaining_drift(self.pilots)
        if abs(step) < 2 * deviation if self.timing.drift else not is_evident(step, deviation):
            return self.timing
        return replace(self.timing, drift=self.timing.drift + step)

    def _grown(self, lags: Window, edges: Edges) -> Window:
        window = self.window
        for pilot in self.pilots:
            if pilot.residual.var() > _ROUNDING * pilot.unit**2:
                window = window.joined(
                    extended(self.window, lags, pilot.residual, self.source, self.heard)
                )
        window = self.affordable(window, lags, edges)
        is_earlier = window.first < self.window.first
        return window if is_earlier or window.taps > _GROWTH * self.window.taps else self.window

    def affordable(self, wanted: Window, lags: Window, edges: Edges) -> Window:
        """As much of a wider window as the lags and the rows allow."""
        first = min(max(wanted.first, lags.first), self.window.first)
        stop = min(wanted.stop, lags.stop)
        while stop > self.window.stop:
            rows = edges.rows(self.source.x.shape[1], self.y.shape[1], Window(first, stop))
            if len(self.source.x) * (stop - first) <= _FULLEST * len(rows):
                return Window(first, stop)
            stop -= 1 + (stop - first) // 16
        earlier = Window(first, self.window.stop)
        return earlier if replace(self, edges=edges).holds(earlier) else self.window

    def _tested_edges(self, *, hopeful: bool) -> Edges:
        """Only a fit that includes an edge can tell if it is silent. So if `hopeful`, any edge
        that might be is included, to be tested in the next round."""
        running = np.cumsum(np.sum(self.responses(self.window) ** 2, axis=(0, 1)))
        early, late = np.searchsorted(running, running[-1] * np.array([0.05, 0.9])).tolist()
        late, samples = max(late, early + 32), self.source.x.shape[1]
        probes = range(late), range(samples + early, samples + min(late, self.window.taps - 1))
        edges = Edges(
            *(
                (went_on and not hopeful) or self._is_unexplained(rows, went_on)
                for rows, went_on in zip(probes, self.edges, strict=True)
            )
        )
        return edges if replace(self, edges=edges).holds(self.window) else self.edges

    def _is_unexplained(self, rows: range, left_out: bool) -> bool:
        """Whether a source that is silent outside its samples leaves more in these rows than
        elsewhere."""
        start = max(rows.start, -self.window.first)
        y = self.y[:, self.window.first + start : max(self.window.first + rows.stop, 0)]
        if y.shape[1] < 8:
            return left_out
        probe = Rows(self.source.x, y, self.window.taps, start).source
        allowed = (_LOUDER + 6 * np.sqrt(2 / y.shape[1])) / self.spare
        return any(
            np.mean((one - probe.convolve(pilot.response) - pilot.dc) ** 2)
            > allowed * pilot.residual.var()
            + (0.1 * one.var() if left_out else 1e-6 * pilot.unit**2)
            for one, pilot in zip(y, self.pilots, strict=True)
        )

    @functools.cached_property
    def variation(self) -> Variation:
        if self.source.is_lone_sweep:
            return Variation(0, 0, 0)
        if self.source.is_swept:
            total = sum(between_sweeps(*one.spectra) * one.unit**2 for one in self.pilots)
            return Variation(total, *[max(total, self.error / 2)] * 2)
        strongest = int(np.abs(self.responses(self.window)).max(axis=(0, 1)).argmax())
        x = excerpt(self.source.x, self.rows.start - strongest, self.rows.count)
        each = [variation_of(x, one.residual, one.modelled, self.timing.fs) for one in self.pilots]
        return Variation(*np.sum(each, axis=0).tolist())

    @property
    def signal(self) -> float:
        """The energy of x ∗ h in the rows, as far as the path holds still."""
        return sum(
            max(one.modelled @ one.modelled - one.error, one.error / 100) for one in self.pilots
        )

    def outside(self, window: Window) -> float:
        """The energy in y that comes from beyond these lags; 0 unless it stands above chance.

        This is quick, but too high if the source lets some taps stand in for others.
        """
        taps = min(window.stop, self.window.stop) - max(window.first, self.window.first)
        if taps == self.window.taps:
            return 0.0
        inside = excerpt(self.responses(window), self.window.first - window.first, self.window.taps)
        # Some taps alone err by more than their share: the others' errors partly cancel theirs.
        share = (1 - max(taps, 0) / self.window.taps) / self.spare
        return self.beyond_chance(self.distance(inside), min(share, 1))

    def lost_by(self, narrower: "Examination") -> float:
        """The energy in y that a fit over fewer lags cannot explain; 0 unless beyond chance."""
        share = max(1 - narrower.window.taps / self.window.taps, 0)
        return self.beyond_chance(self.distance(narrower.responses(self.window)), share)

    def distance(self, responses: Floats) -> float:
        """‖A (responses − the fits)‖², over all microphones."""
        gaps = responses - self.responses(self.window)
        return float(self.rows.source.energy(gaps.reshape(len(gaps), -1)).sum())

    @property
    def error(self) -> float:
        return sum(pilot.error for pilot in self.pilots)

    def beyond_chance(self, energy: float, share: float) -> float:
        """An energy less the error of this share of the fits' taps; 0 if that could explain it."""
        expected = share * self.error
        scatter = np.sqrt(2 * share * sum(one.freedom @ one.variances**2 for one in self.pilots))
        is_beyond = energy - expected > 5 * scatter + 0.2 * expected + _ROUNDING * self.signal
        return energy - expected if is_beyond else 0.0
