"""The clocks of the two files, and the one working clock that both are brought to."""

from dataclasses import dataclass

import numpy as np
import soxr
from scipy.fft import irfft, next_fast_len, rfft

from sysid_core.arrays import Floats, excerpt, onto_bins

# Of a signal's amplitude, kept above the common band: least squares then finds the little that is
# there, where it would otherwise be free to find anything.
_LEAK = 1e-3
_GUARD = 4096  # samples of silence, in which a sharp filter's ringing dies down


def retimed(signals: Floats, ratio: float = 1, delay: float = 0, band: float = 0.5) -> Floats:
    """(..., samples), `delay` samples later, cut above `band` cycles a sample, at `ratio` times
    the rate.

    A usual resampler fades out the top twentieth of the band, which would then be taken for part
    of the response. So it runs at twice the rate here, where that part is empty.
    """
    if (ratio, delay) == (1, 0) and band >= 0.5:
        return signals
    samples = signals.shape[-1]
    length = 2 * next_fast_len(
        (samples + min(_GUARD, 2 * samples)) // 2 + int(abs(delay)), real=True
    )
    mean = signals.mean(axis=-1, keepdims=True)  # as a step at each end, it would ring
    spectra = rfft(signals - mean, length)
    spectra[..., int(band * length) + 1 :] *= _LEAK
    spectra[..., int(ratio / 2 * length) + 1 :] = 0
    if delay:
        spectra *= np.exp(-2j * np.pi * delay / length * np.arange(spectra.shape[-1]))
    if ratio == 1:
        return irfft(spectra, length)[..., :samples] + mean
    spectra[..., -1] /= 2
    doubled = soxr.resample(2 * irfft(spectra, 2 * length).T, 1, ratio, quality="VHQ").T
    return doubled[..., : 2 * max(round(samples * ratio), 1) : 2] + mean


def filtered(signals: Floats, gains: Floats) -> Floats:
    """With no delay, by gains at even steps from 0 Hz to half the rate."""
    samples = signals.shape[-1]
    length = 2 * next_fast_len(samples // 2 + 2 * len(gains), real=True)
    return irfft(rfft(signals, length) * onto_bins(gains, length // 2 + 1))[..., :samples]


@dataclass(frozen=True)
class Timing:
    """Rates are in Hz; `fs` is the working one, and `bandwidth` the top of the common band.

    `drift` is the share by which the microphone's clock runs fast, and `delay` the fraction of a
    working sample by which its signal is moved earlier. The source was played once for each of
    `playings`: (start in working samples, gain).
    """

    fs: float
    source_fs: float
    microphone_fs: float
    bandwidth: float
    drift: float = 0.0
    delay: float = 0.0
    playings: tuple[tuple[float, float], ...] = ((0.0, 1.0),)

    @property
    def _step(self) -> float:
        """Microphone samples in a working sample."""
        return self.microphone_fs * (1 + self.drift) / self.fs

    def played(self, x: Floats, *, whole_band: bool = False) -> Floats:
        """The source (loudspeakers, samples) on the working clock, with its repeats."""
        band = 0.5 if whole_band else self.bandwidth / self.source_fs
        x = retimed(x, self.fs / self.source_fs, 0, band)
        if len(self.playings) == 1:
            return x
        whole = np.zeros((len(x), x.shape[1] + round(self.playings[-1][0])))
        for start, gain in self.playings:
            first = round(start)
            whole[:, first : first + x.shape[1]] += gain * retimed(x, delay=start - first)
        return whole

    def heard(self, y: Floats) -> Floats:
        """Microphone signals (..., samples) on the working clock."""
        band = self.bandwidth / self.microphone_fs
        return retimed(y, 1 / self._step, -self.delay * self._step, band)

    def as_recorded(self, modelled: Floats, lag: int, samples: int) -> Floats:
        """`heard` undone, for signals whose first sample lies at `lag` on the working clock."""
        ahead = int(np.ceil(_GUARD * self._step))  # so that a cut at the start does not ring
        placed = excerpt(modelled, -lag - _GUARD, int(samples / self._step) + 2 * _GUARD)
        delay = self.delay + ahead / self._step - _GUARD
        return excerpt(retimed(placed, self._step, delay, self.bandwidth / self.fs), ahead, samples)
