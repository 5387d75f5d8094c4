"""What one look at the signals settles: where the response lies, and how often it was played."""

from dataclasses import dataclass, replace

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.recording.arrival import Look
from sysid_core.recording.choices import Choices
from sysid_core.recording.extent import MARGIN, extended
from sysid_core.recording.rows import Window
from sysid_core.recording.source import LONGEST_SECONDS, SourceSignal
from sysid_core.recording.timing import Timing

_LEAD_SECONDS = 0.003  # ahead of the first sound, for a band-limited pulse's ringing
_SHORTEST_SECONDS = 0.016  # of a response whose length is not given
_UNSEEN_SECONDS = 0.064  # its length, if it cannot be seen
_EARLY_SECONDS = 0.25  # ahead of the first sound, as between two microphones in one room
_ECHO_SECONDS = 0.5  # after the strongest sound, within which a lone echo is looked for


@dataclass(frozen=True, eq=False)
class Sighting:
    """A look under one timing. `peak` is the response's clearest lag, or None if it has none."""

    timing: Timing
    choices: Choices
    look: Look
    peak: int | None

    @classmethod
    def of(cls, source: SourceSignal, y: Floats, timing: Timing, choices: Choices) -> Sighting:
        look = Look.at(source, timing.heard(y))
        lags = look.clear
        if (first := choices.lag(timing)) is not None:
            lags = lags[(lags >= first - 1) & (lags < first + (choices.taps or np.inf))]
        return cls(timing, choices, look, look.strongest(lags))

    @property
    def shows_drift(self) -> bool:
        """Whether the recording holds any frequency of the source more than once."""
        source, first = self.look.source, -(self.peak or 0)
        x = source.x[:, max(first, 0) : max(first + self.look.y.shape[1], 0)]
        is_cut = 0 < x.shape[1] < 0.9 * source.x.shape[1] and x.any()
        return not (SourceSignal(x, x.shape[1], source.fs) if is_cut else source).is_lone_sweep

    def with_repeats(self, x: Floats) -> Sighting:
        """Of all the playings of the raw source x together, from the first on."""
        if self.peak is None:
            return self
        playings = self.look.playings(self.peak)
        if self.choices.offset is not None:
            playings = [one for one in playings if one[0] >= 0]
        playings = playings[: self.choices.repeats]
        if playings == [(0, 1)]:
            return self
        first = playings[0][0]
        timing = replace(self.timing, playings=tuple((at - first, gain) for at, gain in playings))
        look = Look.at(
            SourceSignal(timing.played(x), self.look.y.shape[1], timing.fs), self.look.heard
        )
        near = np.abs(look.clear - self.peak - first) <= self._samples(_LEAD_SECONDS)
        return Sighting(timing, self.choices, look, look.strongest(look.clear[near]))

    def _samples(self, seconds: float) -> int:
        return round(seconds * self.timing.fs)

    @property
    def asked(self) -> Window:
        """The lags that the choices give, with nothing seen."""
        x, first = self.look.x, round(self.choices.lag(self.timing) or 0)
        usual = min(self._samples(_UNSEEN_SECONDS), min(x.shape[1], self.look.y.shape[1]) // 4)
        return Window(first, first + (self.choices.taps or usual // len(x) + 1))

    @property
    def least(self) -> Window:
        """The lags that a fit starts with."""
        asked = self.asked
        if self.peak is None or (self.choices.taps and asked.first <= self.peak < asked.stop):
            return asked
        first = self.look.onset(self.peak) - self._samples(_LEAD_SECONDS)
        return Window(first, self.peak + self._samples(_SHORTEST_SECONDS))

    @property
    def most(self) -> Window:
        """The lags that a response could have. A sweep's harmonics come ahead of it, and so ahead
        of its next period too."""
        if self.peak is None:
            return self.asked
        source, onset = self.look.source, self.look.onset(self.peak)
        early = min(self._samples(_EARLY_SECONDS), source.period / 16)
        late = min(self._samples(LONGEST_SECONDS), 0.9 * source.period)
        if source.is_swept:
            early, late = self._samples(4 * _LEAD_SECONDS), min(late, 0.6 * source.period)
        return Window(onset - round(early), onset + round(late))

    @property
    def likely(self) -> Window:
        """The lags over which the response shows before any fit."""
        least, most, clear = self.least, self.most, self.look.clear
        if self.peak is None or least == self.asked:
            return least
        # An echo that comes after a silence shows only as a clear lag.
        echoes = clear[clear < min(most.stop, self.peak + self._samples(_ECHO_SECONDS))]
        last = max(least.stop, int(echoes.max()) + 1)
        start = Window(
            least.first, last + max(int(MARGIN * (last - least.first)), self.look.source.hop)
        )
        reaches = [
            extended(start, most, y, self.look.source, range(len(y))) for y in self.look.heard
        ]
        return Window(least.first, max(window.stop for window in reaches))
