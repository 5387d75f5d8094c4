"""What a source signal can show: when it plays each frequency, and whether it is periodic."""

import functools

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from sysid_core.arrays import Floats, Ints, Spectra
from sysid_core.linalg.frames import hop_for, power, single_precision, spectra_of

LONGEST_SECONDS = 5.0  # of a response whose length is not given
_HOP_SECONDS = 0.016  # short enough to follow speech
_EXCITED = 3e-5  # of the strongest frequency's energy: a pink spectrum of four decades passes
_SWEPT = 0.15  # a frequency's spread in time over the whole signal's, below which it comes once
_NARROW = 0.03  # of the band, which a sweep stays within in one frame
_SMOOTHING = 512  # bins over which the source is whitened
_PERIODIC = 0.25  # a correlation with itself that four playings at uneven gaps would reach
_SHORTEST_PERIOD = 512  # samples; anything shorter is a pitch


class SourceSignal:
    """x (loudspeakers, samples) on the working clock, as heard in a recording of `heard` samples.

    `energy` (frames, bins) is its energy in each cell of the short-time spectra with `hop`.
    """

    def __init__(self, x: Floats, heard: int, fs: float) -> None:
        self.x, self.fs = x, fs
        self.hop = hop_for(_HOP_SECONDS, fs, min(x.shape[1], heard))
        self._scaled = single_precision(x)
        self._filters: dict[int, tuple[Spectra, Floats]] = {}

    @functools.cached_property
    def energy(self) -> Floats:
        """Relative to the source's mean power."""
        return power(spectra_of(self._scaled, self.hop)).mean(axis=0) + np.float32(1e-20)

    @functools.cached_property
    def share_played(self) -> Floats:
        """The share of each frequency's energy that comes before each frame, (frames + 1, bins)."""
        running = np.zeros((len(self.energy) + 1, self.hop + 1), np.float32)
        for frame, energy in enumerate(self.energy):  # far quicker than a cumsum down the columns
            np.add(running[frame], energy, out=running[frame + 1])
        return running / running[-1]

    def share_between(self, first: np.ndarray, stop: np.ndarray) -> Floats:
        """The share of each frequency's energy between two samples, (len(first), bins)."""
        frames = np.clip(np.array([first, stop]) / self.hop + 0.5, 0, len(self.energy) - 1e-6)
        whole, part = frames.astype(int), (frames[..., None] % 1).astype(np.float32)
        before = self.share_played[whole] * (1 - part) + self.share_played[whole + 1] * part
        return np.maximum(before[1] - before[0], 0)

    @functools.cached_property
    def _excited(self) -> Floats:
        """Each excited frequency's energy as shares of its whole, (frames, frequencies)."""
        totals = self.energy.sum(axis=0)
        excited = totals > _EXCITED * totals.max()
        return self.energy[:, excited] / totals[excited]

    @functools.cached_property
    def is_lone_sweep(self) -> bool:
        """Whether each frequency comes only once."""
        mean, square = np.arange(len(self.energy), dtype=float) ** [[1], [2]] @ self._excited
        variance = square - mean**2
        overall = self.energy.sum(axis=1, dtype=float)
        whole = np.cov(np.arange(len(overall)), aweights=overall, ddof=0)
        return bool(np.median(variance) < _SWEPT**2 * max(whole, mean.var()))

    @functools.cached_property
    def is_swept(self) -> bool:
        """Whether it plays one frequency at a time, once or more."""
        loudness = self.energy.sum(axis=1)
        flat = self._excited[loudness > 0.3 * loudness.mean()]
        widths = flat.sum(axis=1) ** 2 / (np.vecdot(flat, flat) + 1e-30)
        return self.is_lone_sweep or bool(np.median(widths) < _NARROW * self.hop)

    def _whitened(self, least: int) -> tuple[Spectra, Floats]:
        """From a transform of at least `least` samples: the conjugate spectra over the root of the
        energy around each frequency, and that root."""
        for length, known in self._filters.items():
            if least <= length <= 1.5 * least:
                return known
        length = 2 * next_fast_len(int(0.53 * least) + 1, real=True)
        spectra = rfft(self._scaled, length).conj()
        energy, width = power(spectra), max(2, min(_SMOOTHING, length // 256))
        around = np.add.reduceat(energy, np.arange(0, energy.shape[1], width), axis=1) / width
        around = np.repeat(around + 1e-6 * (around.mean() or 1), width, axis=1)[
            :, : energy.shape[1]
        ]
        # A lone sweep's own spectrum is smooth, and its ripple would look like faint echoes.
        roots = np.sqrt(energy + 0.01 * around if self.is_lone_sweep else around)
        self._filters[length] = spectra / roots, roots
        return self._filters[length]

    @functools.cached_property
    def period(self) -> float:
        """The lag at which the source resembles itself; no longer response can be told apart."""
        samples = self.x.shape[1]
        longest = min(samples, round(2 * LONGEST_SECONDS * self.fs))
        likeness = np.abs(irfft(power(self._whitened(samples + longest)[0]).sum(axis=0))[:longest])
        alike = np.flatnonzero(likeness[_SHORTEST_PERIOD:] > _PERIODIC * likeness[0])
        return int(alike[0]) + _SHORTEST_PERIOD if len(alike) else np.inf

    def correlated(self, y: Floats, lags: Ints, *, flat: bool = False) -> Floats:
        """y (samples,) with the whitened source: a rough response at these lags, in which white
        noise keeps its power. Shape (loudspeakers, *lags.shape).

        `flat` makes it a regularised spectral division, which the source's colour does not smear.
        """
        reach = max(self.x.shape[1] + max(lags.max(), 0), len(y) - min(lags.min(), 0)) + 1
        spectra, roots = self._whitened(reach)
        cross = rfft(y.astype(np.float32, copy=False), 2 * spectra.shape[1] - 2) * spectra
        if flat:
            cross *= np.sqrt(np.mean(roots**2)) / roots
        return irfft(cross).take(lags, axis=-1, mode="wrap")
