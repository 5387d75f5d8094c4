"""What the loudspeakers play in an evaluation: white noise, or the user's own signal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.acoustics.signals import resampled
from sysid_core.arrays import Floats, finite_samples, within
from sysid_core.models.training import TrainingSet

_LONGEST_SECONDS = 30  # holds a usual sweep whole; a trial's time grows with the length
_QUIET = 0.01  # of the loudest excerpt's energy, below which an excerpt is a pause


@dataclass(frozen=True, eq=False)
class Played:
    """Each trial plays `samples` of `signal` (loudspeakers, length), or of white noise if None."""

    loudspeakers: int
    samples: int
    signal: Floats | None = None

    def __str__(self) -> str:
        if self.signal is None:
            return "white noise"
        length = self.signal.shape[1]
        return "your source" + (f", drawn from its {length}" if length > self.samples else "")

    def draw(self, rng: np.random.Generator) -> Floats:
        if self.signal is None:
            return rng.standard_normal((self.loudspeakers, self.samples))
        starts = np.unique(np.linspace(0, self.signal.shape[1] - self.samples, 64).astype(int))
        excerpts = [self.signal[:, start : start + self.samples] for start in starts]
        energies = np.array([np.einsum("ij,ij", one, one) for one in excerpts])
        return excerpts[rng.choice(np.flatnonzero(energies >= _QUIET * energies.max()))]


def played_for(training: TrainingSet, source: ArrayLike | None, fs: float | None) -> Played:
    """`source` is (samples,) or (loudspeakers, samples), at `fs` or else at the set's rate."""
    loudspeakers, unknowns = training.loudspeakers, training.loudspeakers * training.taps
    if source is None:
        if fs is not None:
            raise ValueError("source_fs is the sample rate of source, which was not given.")
        return Played(loudspeakers, max(5000, 3 * unknowns))
    x = np.atleast_2d(finite_samples(source, "source"))
    if x.shape[:-1] != (loudspeakers,):
        raise ValueError(
            f"The source has shape {x.shape}; this set needs ({loudspeakers}, samples), "
            "with a signal of its own for each loudspeaker."
        )
    if not x.any(axis=1).all():
        whose = "A channel of the source" if x.any() else "The source"
        raise ValueError(f"{whose} is silent: every sample is zero.")
    sounding = np.flatnonzero(x.any(axis=0))
    x = x[:, sounding[0] : sounding[-1] + 1] / abs(x).max()
    if fs is not None:
        x = resampled(x, training.fs / within(fs, "The sample rate source_fs (Hz)", 1, 10_000_000))
    if (length := x.shape[1]) < unknowns:
        raise ValueError(
            f"The source sounds for {length} samples at {training.fs:g} Hz, too few for "
            f"{unknowns} taps. Give a longer signal, or fewer taps."
        )
    longest = max(round(_LONGEST_SECONDS * training.fs), 3 * unknowns)
    return Played(loudspeakers, min(length, longest), x / np.sqrt(np.mean(x**2)))
