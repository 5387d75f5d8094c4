"""Kalman filters in each frequency bin: the canceller's quick members."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from sysid_core.arrays import Floats, Spectra
from sysid_core.compiled import compiled
from sysid_core.streaming.framing import TINY, Framing

# Tuned on double talk in simulated and measured rooms, and on one real call.
_CHANGES = (3e-5, 3e-2)  # of the path's power in a hop, for each filter
_FALL = 0.4  # of the path's expected power, from hop to hop of lag
_PRIOR = 1.0  # of the microphone's power over the far end's
_FLOOR = 0.002  # of the prior: the least power that a path is taken to have
_NOISE = 0.4  # of the recent error's power, which also holds echo
_DOUBT, _KEEP = 4.0, 0.7  # after a jump: the variance, in path powers, and the share of path kept
_NEARBY = 33  # bins over which a path's power is averaged
_MOST_FRAMES = 16
_MOST_WORK = 300_000  # covariances in a filter; past that, the highest bins are left out


class Bank:
    """In each bin, Y(t) = Σ w(c, l) X(c, t − l) + near end, over loudspeakers c and frames l.

    Each filter takes w for a random walk at its own rate, and keeps w's full covariance.
    """

    def __init__(self, framing: Framing, loudspeakers: int, taps: int) -> None:
        self._framing, self._loudspeakers = framing, loudspeakers
        self._frames = min(-(-taps // framing.hop) + 1, _MOST_FRAMES)
        size = self._frames * loudspeakers
        pairs = size * (size + 1) // 2
        self._bins = min(framing.bins, _MOST_WORK // pairs)
        # Real and imaginary parts apart and bins last, so that the loops become vector code.
        self._far = np.zeros((2, size, self._bins))
        self._paths = np.zeros((len(_CHANGES), 2, size, self._bins))
        self._covariances = np.zeros((len(_CHANGES), 2, pairs, self._bins))
        self._diagonal = np.cumsum(np.arange(1, size + 1)) - 1
        self._prior = np.zeros(size)
        self.lag = 0

    def __len__(self) -> int:
        return len(_CHANGES)

    def restart(self, gain: float) -> None:
        """Forget the path, and expect one whose power is about `gain`."""
        self._paths[:] = self._covariances[:] = self._prior[:] = 0
        self.expect(gain)

    def expect(self, gain: float) -> None:
        """Allow for a stronger path than was expected so far."""
        profile = _FALL ** np.maximum(np.arange(self._frames) - 2, 0) + 0.01
        prior = np.repeat(_PRIOR * gain * profile, self._loudspeakers)
        self._covariances[:, 0, self._diagonal] += np.maximum(prior - self._prior, 0)[:, None]
        self._prior = prior

    def doubt(self) -> None:
        """The path has jumped, to one of about the same power."""
        powers = abs(uniform_filter1d(np.sum(self._paths[0] ** 2, axis=0), _NEARBY))
        self._covariances[:, 0, self._diagonal] += _DOUBT * powers
        self._paths *= _KEEP

    def move(self, lag: int, far: Floats) -> None:
        """Start the filters `lag` samples back in `far`, whose last hop they have yet to see."""
        self.lag, hop = lag, self._framing.hop
        for back in range(self._frames, 0, -1):
            self._see(self._framing.spectrum(far[:, : far.shape[1] - lag - back * hop]))

    def _see(self, spectra: Spectra) -> None:
        count = self._loudspeakers
        self._far[:, count:] = self._far[:, :-count]
        self._far[0, :count] = spectra.real[:, : self._bins]
        self._far[1, :count] = spectra.imag[:, : self._bins]

    def predict(self, far: Spectra, echoes: Spectra) -> None:
        """Write each filter's echo into `echoes` (filters, bins), given the far end at `lag`."""
        self._see(far)
        _predict(self._paths, self._far, echoes)

    def update(self, errors: Spectra, noise: Floats, slip: float) -> None:
        """`noise` (bins,) is the near end's power, and `slip` the samples of drift in a hop."""
        turn = self._framing.delayed(slip)
        noise = _NOISE * noise + TINY
        for index, change in enumerate(_CHANGES):
            _update(
                self._paths[index], self._covariances[index], self._far, errors[index],
                noise, change, _FLOOR * self._prior, turn,
            )  # fmt: skip


@compiled(fastmath=True)
def _predict(paths: Floats, far: Floats, echoes: Spectra) -> None:
    for f in range(len(paths)):
        for i in range(far.shape[1]):
            wr, wi, xr, xi = paths[f, 0, i], paths[f, 1, i], far[0, i], far[1, i]
            for k in range(far.shape[2]):
                echoes[f, k] += complex(wr[k], wi[k]) * complex(xr[k], xi[k])


@compiled(fastmath=True, error_model="numpy")
def _update(
    path: Floats, covariance: Floats, far: Floats, error: Spectra, noise: Floats,
    change: float, floor: Floats, turn: Spectra,
) -> None:  # fmt: skip
    """g = P x*, s = xᵀg + noise, w += g e / s, P += Q − g gᴴ / s, on P's lower triangle."""
    size, bins = far.shape[1:]
    g, scale = np.zeros((2, size, bins)), np.zeros(bins)
    for i in range(size):
        for j in range(i + 1):
            pr, pi = covariance[0, i * (i + 1) // 2 + j], covariance[1, i * (i + 1) // 2 + j]
            gr, gi, xr, xi = g[0, i], g[1, i], far[0, j], far[1, j]
            for k in range(bins):
                gr[k] += pr[k] * xr[k] + pi[k] * xi[k]
                gi[k] += pi[k] * xr[k] - pr[k] * xi[k]
            if j < i:
                gr, gi, xr, xi = g[0, j], g[1, j], far[0, i], far[1, i]
                for k in range(bins):
                    gr[k] += pr[k] * xr[k] - pi[k] * xi[k]
                    gi[k] -= pi[k] * xr[k] + pr[k] * xi[k]
    for i in range(size):
        for k in range(bins):
            scale[k] += far[0, i, k] * g[0, i, k] - far[1, i, k] * g[1, i, k]
    for k in range(bins):
        scale[k] = 1 / (1.000001 * abs(scale[k]) + noise[k])  # rounding must not overshoot
    for i in range(size):
        ar, ai = g[0, i], g[1, i]
        for j in range(i + 1):
            pr, pi = covariance[0, i * (i + 1) // 2 + j], covariance[1, i * (i + 1) // 2 + j]
            br, bi = g[0, j], g[1, j]
            for k in range(bins):
                pr[k] -= (ar[k] * br[k] + ai[k] * bi[k]) * scale[k]
                pi[k] -= (ai[k] * br[k] - ar[k] * bi[k]) * scale[k]
        wr, wi, variance = path[0, i], path[1, i], covariance[0, i * (i + 3) // 2]
        for k in range(bins):
            w = (complex(wr[k], wi[k]) + complex(ar[k], ai[k]) * (scale[k] * error[k])) * turn[k]
            wr[k], wi[k] = w.real, w.imag
            strength = w.real * w.real + w.imag * w.imag + floor[i]
            if variance[k] < 4 * strength:  # or a long silence would leave it knowing nothing
                variance[k] += change * strength
