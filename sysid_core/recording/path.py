"""The way from the source's file to the microphone's, as it was identified."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import Floats
from sysid_core.linalg.excitation import Excitation
from sysid_core.recording.signals import checked_source
from sysid_core.recording.timing import Timing


@dataclass(frozen=True, eq=False)
class SignalPath:
    """`responses` (microphones, loudspeakers, taps) start at `lag` on the working clock.

    They were found from a source of `played` samples and a recording of shape `recorded`.
    """

    responses: Floats
    lag: int
    timing: Timing
    played: int
    recorded: tuple[int, ...]

    def convolved(self, played: Floats) -> Floats:
        """(microphones, rows) on the working clock, from `lag` on."""
        source = Excitation(played, self.responses.shape[-1])
        return np.array([source.convolve(one) for one in self.responses])

    def predict(self, x: ArrayLike) -> Floats:
        source, timing = checked_source(x), self.timing
        if len(source) != self.responses.shape[1]:
            raise ValueError(
                f"x has {len(source)} channel(s), but the response is from "
                f"{self.responses.shape[1]} loudspeaker(s)."
            )
        ratio, heard = timing.microphone_fs / timing.source_fs, self.recorded[-1]
        samples = max(
            heard + (source.shape[1] - self.played) * ratio, min(heard, source.shape[1] * ratio)
        )
        modelled = timing.as_recorded(
            self.convolved(timing.played(source, whole_band=True)), self.lag, round(samples)
        )
        return modelled.reshape(*self.recorded[:-1], -1)
