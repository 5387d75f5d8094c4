"""What a source signal can show: when it plays each frequency, and whether it is periodic."""

import functools

import numpy as np

from sysid_core.arrays import Floats, Ints, Spectra
from sysid_core.linalg.bands import Bands
from sysid_core.linalg.frames import hop_for, levelled, power, single_precision, spectra_of
from sysid_core.linalg.pieces import in_pieces

LONGEST_SECONDS = 5.0  # of a response whose length is not given
_HOP_SECONDS = 0.016  # short enough to follow speech
_EXCITED = 3e-5  # of the strongest frequency's energy: a pink spectrum of four decades passes
_SWEPT = 0.15  # a frequency's spread in time over the whole signal's, below which it comes once
_NARROW = 0.03  # of the band, which a sweep stays within in one frame
_UNPLAYED = 1e-5  # of its mean power: anything fainter is not levelled
_PERIODIC = 0.25  # a correlation with itself that four playings at uneven gaps would reach
_SHORTEST_PERIOD = 512  # samples; anything shorter is a pitch


class SourceSignal:
    """x (loudspeakers, samples) on the working clock, as heard in a recording of `heard` samples.

    `energy` (frames, bins) is its energy in each cell of the short-time spectra with `hop`,
    relative to its mean power, and `levelled` is x with all cells at one level.
    """

    def __init__(self, x: Floats, heard: int, fs: float) -> None:
        self.x, self.fs = x, fs
        self.hop = hop_for(_HOP_SECONDS, fs, min(x.shape[1], heard))
        self._scaled = single_precision(x)
        self._filters: dict[Bands, tuple[Spectra, Floats]] = {}
        spectra = spectra_of(self._scaled, self.hop)
        self.energy = power(spectra).mean(axis=0) + np.float32(1e-20)
        self.levelled = levelled(spectra, x.shape[1], _UNPLAYED)

    @functools.cached_property
    def share_played(self) -> Floats:
        """The share of each frequency's energy that comes before each frame, (frames + 1, bins)."""
        running = np.zeros((len(self.energy) + 1, self.hop + 1), np.float32)
        for frame, energy in enumerate(self.energy):  # far quicker than a cumsum down the columns
            np.add(running[frame], energy, out=running[frame + 1])
        running /= running[-1].copy()
        return running

    def share_between(self, first: np.ndarray, stop: np.ndarray) -> Floats:
        """The share of each frequency's energy between two samples, (len(first), bins)."""
        frames = np.clip(np.array([first, stop]) / self.hop + 0.5, 0, len(self.energy) - 1e-6)
        whole, part = frames.astype(int), (frames[..., None] % 1).astype(np.float32)
        played, shares = self.share_played, np.empty((len(first), self.hop + 1), np.float32)

        def fill(some: slice) -> None:
            at, beyond = whole[:, some], part[:, some]
            before = played[at] * (1 - beyond) + played[at + 1] * beyond
            np.maximum(before[1] - before[0], 0, out=shares[some])

        in_pieces(fill, len(first), 2 * self.hop)
        return shares

    @functools.cached_property
    def _excited(self) -> Floats:
        """Each excited frequency's energy as shares of its whole, (frames, frequencies)."""
        totals = self.energy.sum(axis=0)
        excited = totals > _EXCITED * totals.max()
        return self.energy.compress(excited, axis=1) / totals[excited]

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

    def _whitened(self, least: int) -> tuple[Bands, Spectra, Floats]:
        """A transform of at least `least` samples, the conjugate spectra over the root of the
        energy in each of its bands, and that root."""
        for bands in list(self._filters):
            if bands.length > 1.5 * least:  # the lags of interest only ever narrow
                del self._filters[bands]
            elif bands.length >= least:
                return bands, *self._filters[bands]
        bands = Bands.holding(int(1.06 * least))  # so that a longer response still fits
        spectra = bands.forward(self._scaled)
        energy = power(spectra)
        around = energy.mean(axis=1, keepdims=True)
        around += 1e-6 * (around.mean() or 1)
        # A lone sweep's own spectrum is smooth, and its ripple would look like faint echoes.
        roots = np.sqrt(energy + 0.01 * around if self.is_lone_sweep else around)
        np.conjugate(spectra, out=spectra)
        spectra *= 1 / roots
        self._filters[bands] = spectra, roots
        return bands, spectra, roots

    @functools.cached_property
    def period(self) -> float:
        """The lag at which the source resembles itself; no longer response can be told apart."""
        samples = self.x.shape[1]
        longest = min(samples, round(2 * LONGEST_SECONDS * self.fs))
        bands, spectra, _ = self._whitened(samples + longest)
        likeness = np.abs(bands.inverse(power(spectra).sum(axis=0) + 0j)[:longest])
        alike = np.flatnonzero(likeness[_SHORTEST_PERIOD:] > _PERIODIC * likeness[0])
        return int(alike[0]) + _SHORTEST_PERIOD if len(alike) else np.inf

    def correlated(self, y: Floats, lags: Ints, *, flat: bool = False) -> Floats:
        """y (samples,) with the whitened source: a rough response at these lags, in which white
        noise keeps its power. Shape (loudspeakers, *lags.shape).

        `flat` makes it a regularised spectral division, which the source's colour does not smear.
        """
        reach = max(self.x.shape[1] + max(lags.max(), 0), len(y) - min(lags.min(), 0)) + 1
        bands, spectra, roots = self._whitened(reach)
        cross = bands.forward(y) * spectra
        if flat:
            cross *= np.sqrt(np.mean(roots**2)) / roots
        return bands.inverse(cross).take(lags, axis=-1, mode="wrap")
