"""One account of a recording (timing, lags and edges), and what model-free fits make of it."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from sysid_core.arrays import Floats, excerpt
from sysid_core.linalg.equations import FEWEST_SPARE_ROWS, WeightedEquations
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.stack import stacked
from sysid_core.recording.clipping import Clipping
from sysid_core.recording.pilot import Pilot
from sysid_core.recording.rows import Edges, Rows, Window
from sysid_core.recording.source import SourceSignal
from sysid_core.recording.timing import Timing, filtered
from sysid_core.recording.variation import Variation, between_sweeps, variation_of

ROUNDING = 1e-10  # of a recording's energy


@dataclass(frozen=True, eq=False)
class Examination:
    """`recorded` (microphones, samples) is on the microphone's clock and y on the working one.
    `start` (microphones, loudspeakers, taps) is where the fits begin. Noise is taken as white
    unless it `is_weighed`. `earlier` is the excitation of the account before, if it was as long.
    """

    timing: Timing
    source: SourceSignal
    recorded: Floats
    clippings: list[Clipping]
    y: Floats
    window: Window
    edges: Edges
    start: Floats | None = None
    is_weighed: bool = False
    earlier: Excitation | None = None

    @functools.cached_property
    def rows(self) -> Rows:
        return Rows.of(self.source.x, self.y, self.window, self.edges, self.earlier)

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
        pilots = [
            Pilot.fitted(source, y, start.ravel(), self.source.hop)
            for y, start in zip(self.rows.y, starts, strict=True)
        ]
        return self._weighed(pilots) if self.is_weighed else pilots

    def _weighed(self, pilots: list[Pilot]) -> list[Pilot]:
        hop, taps, once = self.source.hop, self.window.taps, self.source.is_lone_sweep
        centres = self.rows.start + hop * np.arange(-(-self.rows.count // hop) + 1)
        # Each frame sees the source over the response's length, blurred by the frame itself.
        leverage = self.source.share_between(centres - taps - hop, centres + hop)
        leverage *= taps / hop / (leverage.sum(axis=0) + 1e-30)
        used = min(round(2 * hop * self.timing.bandwidth / self.timing.fs), hop) + 1
        return [pilot.reweighed(leverage, used, once=once) for pilot in pilots]

    def responses(self, window: Window) -> Floats:
        """The fits at these lags, (microphones, loudspeakers, taps)."""
        fitted = np.reshape(
            [one.response for one in self.pilots], (len(self.y), -1, self.window.taps)
        )
        return excerpt(fitted, window.first - self.window.first, window.taps)

    def holds(self, window: Window, edges: Edges | None = None, fullest: float = 1.0) -> bool:
        """Whether a fit over these lags has rows to spare, at up to `fullest` unknowns a row."""
        rows = (edges or self.edges).rows(self.source.x.shape[1], self.y.shape[1], window)
        return len(self.source.x) * window.taps + FEWEST_SPARE_ROWS <= fullest * len(rows)

    def refitted(
        self, window: Window, edges: Edges | None = None, timing: Timing | None = None
    ) -> Examination:
        """Another account, whose fits start from these."""
        timing = timing or self.timing
        return replace(
            self,
            timing=timing,
            y=self.y if timing == self.timing else timing.heard(self.recorded),
            window=window,
            edges=edges or self.edges,
            start=self.responses(window),
            earlier=self.rows.source if window.taps == self.window.taps else None,
        )

    def declipped(self) -> Examination:
        """With the clipped samples restored."""
        if not any(len(clipping.places) for clipping in self.clippings):
            return self
        starts = replace(self, is_weighed=False, earlier=self.rows.source).responses(self.window)
        timing, heard = self.timing, self.heard

        def refit(microphone: int, recorded: Floats) -> tuple[Floats, float]:
            y = timing.heard(recorded)[heard.start : heard.stop]
            pilot = Pilot.fitted(self.rows.source, y, starts[microphone].ravel(), self.source.hop)
            starts[microphone].flat = pilot.response
            modelled = timing.as_recorded(pilot.modelled, heard.start, len(recorded)) + pilot.dc
            left = np.delete(recorded - modelled, self.clippings[microphone].places)
            return modelled, float(
                np.clip(left.var(), ROUNDING * pilot.variances[0], pilot.variances[0])
            )

        recorded = self.recorded.copy()
        for index, clipping in enumerate(self.clippings):
            if len(clipping.places):
                recorded[index] = clipping.restored(
                    recorded[index], functools.partial(refit, index)
                )
        y = timing.heard(recorded)
        return replace(self, recorded=recorded, y=y, start=starts, earlier=self.rows.source)

    @property
    def restored(self) -> float:
        """The energy that was added to clipped samples."""
        pairs = zip(self.clippings, self.recorded, strict=True)
        return sum(float(np.sum((y[one.places] - one.values) ** 2)) for one, y in pairs)

    def weighed(self) -> Examination:
        """With the noise taken as it is in time and frequency, unless it proves to be white."""
        if self.is_weighed:
            return self
        pilots = self._weighed(self.pilots)
        if all(pilot.noise.is_white for pilot in pilots):
            return self
        weighed = replace(self, is_weighed=True)
        vars(weighed).update(rows=self.rows, pilots=pilots)  # no need to fit again
        return weighed

    @functools.cached_property
    def weighted(self) -> WeightedEquations:
        """The weighted likelihood's expansion about the fit p: its exact gradient AᵀW (y − A p),
        and for AᵀW A the Toeplitz matrix of the source filtered by 1/√(the noise that it sees)."""
        plain = self.rows.source
        noise = float(np.mean([np.exp(np.log(one.variances).mean()) for one in self.pilots]))
        parts, rights, energies = [], [], []
        for pilot in self.pilots:
            part, gains = plain, np.sqrt(noise / pilot.variances)
            if not np.allclose(gains, 1):
                part = Excitation(filtered(plain.x, gains), plain.taps, plain.start, plain.stop)
            pull, image = noise * pilot.gradient, part.apply(pilot.response)
            parts.append(part)
            rights.append(image + pull)
            left = noise * (plain.n_rows - pilot.freedom.sum())
            energies.append(pilot.response @ (image + 2 * pull) + left)
        fits = self.responses(self.window).ravel()
        return WeightedEquations(
            stacked(parts), np.concatenate(rights), np.array(energies), noise, fits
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

    @functools.cached_property
    def signal(self) -> float:
        """The energy of x ∗ h in the rows, as far as the path holds still."""
        return sum(max(one.explained - one.error, one.error / 100) for one in self.pilots)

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

    def lost_by(self, narrower: Examination) -> float:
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
        is_beyond = energy - expected > 5 * scatter + 0.2 * expected + ROUNDING * self.signal
        return energy - expected if is_beyond else 0.0
