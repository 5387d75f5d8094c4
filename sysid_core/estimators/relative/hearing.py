"""A recording of several microphones, seen in frames of any length with its noise made white."""

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.estimators.relative import noise
from sysid_core.estimators.relative.signals import FEWEST_SAMPLES
from sysid_core.linalg.frames import power, smoothed, spectra_of

_EXCERPT_SECONDS = 3, 6  # enough to choose a frame length, and to test a model
_MOST_VALUES = 2**23  # of a recording, that are used: a minute from eight microphones at 16 kHz
_EXCERPT_VALUES = 2**20
_FEWEST_FRAMES, _SILENT_SAMPLES = 12, 64
# A cell holds speech as far as it and so many bins on each side exceed the noise by so many of its
# standard deviations. Cells that are loud by chance would blur every direction.
_REACH, _DEVIATIONS = 3, 3.5


class Hearing:
    """`ys` is (microphones, samples), and `quiet` a stretch of noise alone, if there is one."""

    def __init__(self, ys: Floats, fs: float, quiet: Floats | None = None) -> None:
        most = _MOST_VALUES // len(ys)
        level = float(np.ptp(ys, axis=1).max()) or 1
        self.ys, self.fs = _loudest(_sounding(ys), most, level), fs
        self.quiet = None if quiet is None else _loudest(_sounding(quiet)[:, :most], most, level)
        self._frames: dict[int, Frames] = {}

    def hop_near(self, samples: float) -> int:
        """A power of two, or less if the recording is short."""
        most = self.ys.shape[1] // _FEWEST_FRAMES
        return 2 ** max(2, min(round(np.log2(samples)), most.bit_length() - 1))

    def frames(self, hop: int) -> Frames:
        if hop not in self._frames:
            self._frames[hop] = Frames(self, hop)
        return self._frames[hop]

    @property
    def excerpt(self) -> Hearing:
        """The loudest few seconds."""
        seconds = np.clip(_EXCERPT_VALUES / len(self.ys) / self.fs, *_EXCERPT_SECONDS)
        if self.ys.shape[1] <= (length := int(seconds * self.fs)):
            return self
        first = _loudest_start(self.ys, length)
        quiet = None if self.quiet is None else self.quiet[:, :length]
        return Hearing(self.ys[:, first : first + length], self.fs, quiet)


def _sounding(ys: Floats) -> Floats:
    """Without stretches of digital silence, which would be taken for the noise."""
    starts = np.arange(0, ys.shape[1], _SILENT_SAMPLES)
    changes = np.maximum.reduceat(ys, starts, axis=1) > np.minimum.reduceat(ys, starts, axis=1)
    sounds = np.repeat(changes.any(axis=0), _SILENT_SAMPLES)[: ys.shape[1]]
    return ys[:, sounds] if FEWEST_SAMPLES <= sounds.sum() < len(sounds) else ys


def _loudest_start(ys: Floats, length: int) -> int:
    if ys.shape[1] <= length:
        return 0
    energy = np.cumsum(sum((y - y.mean()) ** 2 for y in ys), dtype=float)
    return int(np.argmax(energy[length:] - energy[:-length]))


def _loudest(ys: Floats, length: int, level: float) -> Floats:
    """At most `length` samples, without their means, over `level`, in single precision."""
    first = _loudest_start(ys, length)
    return np.array(
        [((y - y.mean()) / level).astype(np.float32) for y in ys[:, first : first + length]]
    )


def by_bin(signals: Floats, hop: int) -> Spectra:
    """Short-time spectra of (M, samples), as (bins, M, frames) in single precision."""
    each = [spectra_of(one.astype(np.float32, copy=False), hop).T for one in signals]
    return np.stack(
        each, axis=1, out=np.empty((hop + 1, len(each), each[0].shape[1]), np.complex64)
    )


class Frames:
    """Frames of 2 · hop samples.

    spectra : (bins, M, frames)
    noise, root, whitener : (bins, M, M) the noise's covariance L Lᴴ, L and L⁻¹
    white : the spectra times L⁻¹
    speech : (bins, frames) the talker's power in `white`, where the noise has 1 a microphone
    """

    def __init__(self, hearing: Hearing, hop: int) -> None:
        self.hop, self.spectra = hop, by_bin(hearing.ys, hop)
        if hearing.quiet is not None and hearing.quiet.shape[1] >= 4 * hop:
            seen = by_bin(hearing.quiet, hop)[..., 1:-2]
            weights = np.ones((hop + 1, seen.shape[2]))
        else:
            seen = self.spectra[..., 1:-2]  # the outer frames are half empty
            weights = noise.pauses(seen, hearing.fs / (2 * hop))
        self.noise = noise.covariance(seen, weights)
        self.root = np.linalg.cholesky(self.noise)
        self.whitener = np.linalg.inv(self.root)
        self.white = self.whitener.astype(np.complex64) @ self.spectra
        microphones = len(hearing.ys)
        usual = microphones + _DEVIATIONS * np.sqrt(microphones / (2 * _REACH + 1))
        level = smoothed(power(self.white).sum(axis=1), _REACH, axis=0)
        self.speech = np.maximum(level - usual, 0)

    @property
    def wiener(self) -> Floats:
        """(bins, frames): the talker's share of each cell, along the talker's direction."""
        return self.speech / (self.speech + 1)

    def talker_with(self, reference: int, weights: Floats) -> Spectra:
        """Σₜ w (y yᴴ − Φ) e_ref, (bins, M): the talker's cross-spectra with one microphone."""
        heard = np.matvec(self.spectra, weights * self.spectra[:, reference].conj())
        return heard - weights.sum(axis=1, keepdims=True) * self.noise[..., reference]
