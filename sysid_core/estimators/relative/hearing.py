"""A recording of several microphones, seen in frames of any length with its noise made white."""

import functools

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.estimators.relative import noise
from sysid_core.linalg.frames import power, smoothed, spectra_of

_EXCERPT_SECONDS = 6  # enough to choose a frame length, and to test a model
_FEWEST_FRAMES = 12
# A cell holds speech as far as it and so many bins on each side exceed the noise by so many of its
# standard deviations. Cells that are loud by chance would blur every direction.
_REACH, _DEVIATIONS = 3, 3.5


class Hearing:
    """`ys` is (microphones, samples), and `quiet` a stretch of noise alone, if there is one."""

    def __init__(self, ys: Floats, fs: float, quiet: Floats | None = None) -> None:
        level = ys.std() or 1
        self.ys, self.fs = (ys - ys.mean(axis=1, keepdims=True)) / level, fs
        self.quiet = None if quiet is None else (quiet - quiet.mean(axis=1, keepdims=True)) / level
        self._frames: dict[int, Frames] = {}

    def hop_near(self, samples: float) -> int:
        """A power of two, or less if the recording is short."""
        most = self.ys.shape[1] // _FEWEST_FRAMES
        return 2 ** max(2, min(round(np.log2(samples)), most.bit_length() - 1))

    def frames(self, hop: int) -> "Frames":
        if hop not in self._frames:
            self._frames[hop] = Frames(self, hop)
        return self._frames[hop]

    @property
    def excerpt(self) -> "Hearing":
        """The loudest few seconds."""
        return self if self.ys.shape[1] <= _EXCERPT_SECONDS * self.fs else self._loudest

    @functools.cached_property
    def _loudest(self) -> "Hearing":
        length = int(_EXCERPT_SECONDS * self.fs)
        energy = np.cumsum(np.einsum("mn,mn->n", self.ys, self.ys))
        first = int(np.argmax(energy[length:] - energy[:-length]))
        quiet = None if self.quiet is None else self.quiet[:, :length]
        return Hearing(self.ys[:, first : first + length], self.fs, quiet)


def by_bin(signals: Floats, hop: int) -> Spectra:
    """Short-time spectra of (M, samples), as (bins, M, frames) in single precision."""
    return np.ascontiguousarray(spectra_of(signals.astype(np.float32), hop).transpose(2, 0, 1))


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
