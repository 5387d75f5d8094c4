"""A quick fit that needs no model, by which everything about a recording is judged."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from sysid_core.arrays import Floats, Spectra, onto_bins
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.frames import spectra_of
from sysid_core.linalg.pieces import in_pieces
from sysid_core.linalg.solvers import LIGHT_RIDGE, conjugate_gradients
from sysid_core.recording.noise import Noise

_SLACK = 0.002  # the share of the fit's own error that the solver may add
_ROUNDING = 1e-14  # of the recording's energy
_MOST_REWEIGHINGS, _SETTLED = 6, 0.5  # a fit has settled once it moves by this share of its error
_WORK = 6_000_000  # rows × steps for one weighted fit; a longer recording is better conditioned


@dataclass(frozen=True, eq=False)
class Pilot:
    """y = A `response` + a constant + noise at one microphone, by weighted least squares.

    `noise` and `spectra` are in multiples of `unit`, the recording's root mean square.
    `correlation` is Aᵀ(y − its mean).
    """

    source: Excitation
    y: Floats
    correlation: Floats
    response: Floats
    unit: float
    noise: Noise

    @classmethod
    def fitted(cls, source: Excitation, y: Floats, start: Floats, hop: int) -> Pilot:
        """In white noise, from the response `start`."""
        centred, rows = y - y.mean(), source.n_rows
        energy = max(float(centred @ centred), _ROUNDING * float(y @ y), 1e-60)
        right, sums = source.correlate(centred), source.sums

        def normal(v: Floats) -> Floats:
            return source.apply(v) - np.multiply.outer(v @ sums, sums / rows)

        def variance_left(h: Floats) -> float:
            left = max(energy - h @ (2 * right - normal(h)), _ROUNDING * energy)
            return min(left / max(rows - source.size, rows / 8), energy / rows)

        response, variance = start, variance_left(start)
        for _ in range(8):  # the ridge follows the noise down
            ridge = LIGHT_RIDGE * source.trace * variance / energy
            response = (
                response
                + conjugate_gradients(
                    lambda v, ridge=ridge: normal(v) + ridge * v,  # type: ignore[misc]
                    (right - normal(response) - ridge * response)[None],
                    source.spectral_inverse(ridge),
                    _SLACK * source.size * variance,
                    60,
                )[0]
            )
            previous, variance = variance, variance_left(response)
            if variance > previous / 2:
                break
        noise = Noise.white(variance * rows / energy, hop + 1)
        return cls(source, y, right, response, float(np.sqrt(energy / rows)), noise)

    @property
    def modelled(self) -> Floats:
        return self.y - self.dc - self.residual

    @property
    def explained(self) -> float:
        """The modelled signal's energy."""
        return float(self.source.energy(self.response))

    @functools.cached_property
    def dc(self) -> float:
        return float(self.y.mean() - self.source.sums @ self.response / len(self.y))

    @functools.cached_property
    def residual(self) -> Floats:
        residual = self.source.convolve(self.response)
        residual += self.dc
        return np.subtract(self.y, residual, out=residual)

    @functools.cached_property
    def left(self) -> float:
        """The residual's energy."""
        return float(self.residual @ self.residual)

    @functools.cached_property
    def spectra(self) -> Spectra:
        """Of the modelled signal and of the residual, (2, frames, bins)."""
        both, residual = np.empty((2, len(self.y)), np.float32), self.residual

        def fill(some: slice) -> None:
            left = residual[some] / self.unit
            both[:, some] = (self.y[some] - self.dc) / self.unit - left, left

        in_pieces(fill, len(self.y), 2)
        return spectra_of(both, len(self.noise.seen) - 1)

    @property
    def gradient(self) -> Floats:
        """AᵀW times the residual. In white noise that needs no pass over the recording."""
        source, unit = self.source, self.unit
        if not self.noise.is_white:
            return source.correlate(self.noise.weighed(self.residual / unit)) / unit
        constant = source.sums @ self.response / source.n_rows
        image = source.apply(self.response) - constant * source.sums
        return (self.correlation - image) / unit * self.noise.weights / unit

    @property
    def _precision(self) -> float:
        """Of the prior on each tap that the ridge stands for."""
        return LIGHT_RIDGE * self.source.trace / (self.source.n_rows * self.unit**2)

    @functools.cached_property
    def information(self) -> Floats:
        """The inverse of a tap's variance, if the noise were everywhere as in each bin."""
        spectra = np.trace(self.source.spectra).real / self.source.channels
        return onto_bins(spectra, len(self.noise.seen)) / (self.noise.seen * self.unit**2)

    @property
    def tap_variances(self) -> Floats:
        """The same as variances (loudspeakers, bins), which loudspeakers that are alike raise."""
        spectra = self.source.spectra.T + 1e-12 * self.source.trace * np.eye(self.source.channels)
        inverse = np.linalg.inv(spectra).diagonal(axis1=1, axis2=2).real.T
        return np.array([onto_bins(one, len(self.variances)) for one in inverse]) * self.variances

    @functools.cached_property
    def determined(self) -> Floats:
        """How far the recording, not the ridge, fixes each mix of loudspeakers in each bin."""
        powers = np.maximum(np.linalg.eigvalsh(self.source.spectra.T), 0).T
        information = (
            np.array([onto_bins(one, len(self.variances)) for one in powers]) / self.variances
        )
        information[:, self.noise.used :] = 0
        return information / (information + self._precision)

    @property
    def freedom(self) -> Floats:
        """The parameters that the recording determines in each bin."""
        return self.determined.sum(axis=0) * (self.source.size / self.determined.size)

    @property
    def variances(self) -> Floats:
        """The energy, in y, of the error of one parameter in each bin."""
        return self.noise.seen * self.unit**2

    @property
    def error(self) -> float:
        """The expected ‖A (ĥ − h)‖²."""
        return float(self.freedom @ self.variances)

    def reweighed(self, leverage: Floats, used: int, *, once: bool) -> Pilot:
        """Fitted again in the noise that its residual shows, until the fit no longer moves."""
        pilot = self
        for _ in range(_MOST_REWEIGHINGS):
            fitted = leverage * (pilot.freedom / pilot.freedom.max()).astype(np.float32)
            fitted += 1e-20
            modelled, left = pilot.spectra
            if (noise := Noise.of(modelled, left, fitted, used, once=once)) is None:
                break
            before, pilot = pilot, pilot._in_noise(noise)
            change = self.source.energy(pilot.response - before.response)
            if noise.weights.ndim < 2 or change < _SETTLED * pilot.error:
                break
        return pilot

    def _in_noise(self, noise: Noise) -> Pilot:
        weighed = replace(self, noise=noise)
        right = weighed._pull(self.residual) - self._precision * self.response
        return replace(weighed, response=self.response + weighed._solved(right))

    def _pull(self, signal: Floats) -> Floats:
        """AᵀW s, less the constant."""
        weighed = self.noise.weighed((signal - signal.mean()) / self.unit)
        return self.source.correlate(weighed - weighed.mean()) / self.unit

    def _solved(self, right: Floats) -> Floats:
        source, ridge = self.source, self._precision
        # The preconditioner is far off for the notes that an intruder covers, so stop late.
        slack = _SLACK if self.noise.weights.ndim == 2 else 25 * _SLACK
        return conjugate_gradients(
            lambda v: self._pull(source.convolve(v[0])) + ridge * v,
            right[None],
            source.spectral_inverse(ridge, 1 / self.variances),
            slack * source.size,
            int(np.clip(_WORK // source.n_rows, 15, 100)),
        )[0]

    def hidden_error(self) -> float:
        """What `error` misses in noise that varies: a note that is played only under an intruder is
        far less certain than its bin. Found by fitting made-up noise of the same outline."""
        if self.noise.weights.ndim < 2:
            return 0.0
        white = np.random.default_rng(0).standard_normal(self.source.n_rows)
        drawn = replace(self.noise, weights=np.sqrt(self.noise.weights)).weighed(white)
        mistake = self._solved(self.source.correlate(drawn) / self.unit)
        return max(float(self.source.energy(mistake)) - self.error, 0.0)
