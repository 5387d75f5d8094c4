"""What a recording says about a response, whichever method estimated it."""

from dataclasses import dataclass

import numpy as np

from sysid_core.arrays import Floats, onto_bins
from sysid_core.linalg.frames import power, smoothed
from sysid_core.recording.examination import Examination
from sysid_core.recording.pilot import Pilot
from sysid_core.recording.prepared import Prepared

_FOLLOWS = 5  # its loudest tiles are the first that a fit takes up
_FEW = 30  # parameters, with which a model may find a response that cannot be seen
_FOUND = 30  # noise variances that they must explain, beyond three each
_GUESSED = 1 / 64  # of the energy restored to a clipped sweep, at its worst in simulations
_BAND = 10**-3.5  # of the source's strongest frequency: excited, however loud the noise is


@dataclass(frozen=True)
class Check:
    """`error`, `tail` and `varying` are shares of the energy of x ∗ h, and `unexplained` of y's.

    `band` is in cycles a sample.
    """

    found: bool
    noise_variance: float
    unexplained: float
    error: float
    tail: float
    varying: float
    band: tuple[float, float]


@dataclass(frozen=True)
class _Energies:
    """In y: x ∗ h, and the parts of an estimate's error. `tail` is part of `bias`."""

    signal: float
    variance: float
    bias: float = 0.0
    varying: float = 0.0
    tail: float = 0.0


def check(prepared: Prepared, responses: Floats, parameters: float) -> Check:
    """Judge responses (microphones, loudspeakers, taps) that have this many free parameters."""
    rows = prepared.rows
    left = sum(
        _energy(y - rows.source.convolve(one)) for y, one in zip(rows.y, responses, strict=True)
    )
    noise = left / max(rows.y.size - parameters, 1)
    if prepared.is_fitted:
        parts = _against_the_pilots(prepared, responses, parameters)
    else:
        variance = parameters * noise
        modelled = float(rows.source.energy(responses.reshape(len(responses), -1)).sum())
        parts = _Energies(max(modelled - variance, variance / 100), variance)
    signal = parts.signal + 1e-300
    error = (parts.variance + parts.bias + parts.varying) / signal
    unexplained = _unexplained(prepared, left + 2 * parts.variance)
    found = (
        prepared.is_clear or unexplained < 0.5 or _is_recognised(prepared, responses, parameters)
    )
    return Check(
        found,
        noise,
        unexplained,
        error if found else max(error, 1.0),
        min(parts.tail / signal, 1.0),
        parts.varying / signal,
        _band(prepared, signal),
    )


def _energy(signals: Floats) -> float:
    return float(np.vecdot(signals, signals).sum())


def _against_the_pilots(prepared: Prepared, responses: Floats, parameters: float) -> _Energies:
    """The error has three parts: the variance in the noise as it is, whatever else parts the
    responses from the model-free fit (a tail, or a wrong model), and the path's own changes."""
    found, whole = prepared.examination, prepared.whole
    variance = _variance(found, responses, parameters)
    bias = found.beyond_chance(found.distance(responses) + variance, 1)
    # An intruder leaks into a fit as far as that is free to follow it.
    freedom = min(_FOLLOWS * parameters / responses.size, 1)
    variance += freedom * sum(_intrusion(found, pilot) for pilot in found.pilots)
    if prepared.clipped:  # the loudest samples would have told the most
        variance /= (1 - prepared.clipped) ** 3
        # At its high end a sweep has no samples to spare, so what was restored is a guess.
        bias += found.source.is_swept * found.restored * _GUESSED
    scale, lost, tail = found.rows.count / whole.rows.count, 0.0, 0.0
    if whole is not found and (lost := whole.lost_by(found) * scale / found.spare):
        # The taps that are there make up for part of a tail, if the source is predictable.
        tail = float(np.clip(whole.outside(found.window) * scale, lost, 4 * lost))
    varying = whole.variation.total * scale if prepared.is_clear else 0.0
    return _Energies(found.signal + lost + varying, variance, bias + lost, varying, tail)


def _unexplained(prepared: Prepared, left: float) -> float:
    """Of the whole recording, given what is `left` in its rows. Samples that depend on an unknown
    part of the source cannot be held against the response."""
    found, rows = prepared.examination, prepared.rows
    start = prepared.window.first + rows.start
    first = start if prepared.edges.before else 0
    stop = start + rows.count if prepared.edges.after else found.y.shape[1]
    heard = _energy(found.y[:, first:stop] - prepared.dc)
    explained = max(_energy(rows.y) - left, 0) / (heard + 1e-300)
    if found.timing.bandwidth < found.timing.microphone_fs / 2:  # nothing above it is predicted
        explained *= min(found.y.var(axis=1).sum() / found.recorded.var(axis=1).sum(), 1)
    return max(1 - explained, 0.0)


def _is_recognised(prepared: Prepared, responses: Floats, parameters: float) -> bool:
    """A model can find a response that is too faint to be seen. A freer fit could not be told
    from chance, nor can any in noise that varies."""
    if not prepared.is_fitted or parameters > _FEW:
        return False
    equations = prepared.weighted
    explained = equations.energy - equations.residual_energy(responses.ravel())
    is_steady = all(pilot.noise.weights.ndim < 2 for pilot in prepared.examination.pilots)
    return is_steady and explained > (3 * parameters + _FOUND) * (equations.noise_variance or 0)


def _intrusion(found: Examination, pilot: Pilot) -> float:
    """A sweep cannot tell an intruder from an echo, so whatever sounded at other times may have
    sounded during its response too."""
    if not found.source.is_swept:
        return pilot.hidden_error()
    return max(pilot.left * (1 / found.spare - 1) - pilot.error, 0.0)


def _variance(found: Examination, responses: Floats, parameters: float) -> float:
    """Each parameter costs the noise at its frequency, and goes where the signal is clearest."""
    variances = np.concatenate([pilot.variances for pilot in found.pilots])
    freedom = np.concatenate([pilot.freedom for pilot in found.pilots])
    gains = power(np.fft.rfft(responses, 2 * responses.shape[-1])).sum(axis=1)
    bins = found.source.hop + 1
    gains = smoothed(gains, gains.shape[1] // bins // 2)
    gains += 0.1 * gains.mean()  # a band may look empty only because its noise is loud
    clarity = np.concatenate(
        [
            onto_bins(one, bins) * pilot.information
            for one, pilot in zip(gains, found.pilots, strict=True)
        ]
    )
    # A decaying response stands above the noise for a time that grows with the log of the SNR.
    clarity /= responses.shape[-1]
    spans = np.log1p(np.logspace(-10, 10, 61)[:, None] * (clarity / (clarity.mean() or 1) + 1e-30))
    counts = np.minimum(spans / np.log(3 + 10 * clarity.mean()), 1) * freedom
    chosen = counts[np.argmin(np.abs(np.log(counts.sum(axis=1) / max(parameters, 1e-3))))]
    # That is too hopeful for a fit that is nearly free, since low notes are noisy but ring long.
    evenly = min(1.5 * np.sqrt(parameters / freedom.sum()), 1)
    shares = evenly * freedom / freedom.sum() + (1 - evenly) * chosen / chosen.sum()
    return parameters * float(shares @ variances)


def _band(prepared: Prepared, signal: float) -> tuple[float, float]:
    """Where the source is strong, or else heard above the noise through an average response."""
    found = prepared.examination
    source = np.trace(prepared.rows.source.spectra).real
    excited = source > _BAND * source.max()
    if prepared.is_fitted:
        level = signal / len(found.pilots) / found.rows.source.trace
        clearest = np.max([pilot.information for pilot in found.pilots], axis=0)
        octaves = source * np.arange(len(source))  # a sweep has as much energy in each
        excited |= (octaves > _BAND * octaves.max()) & (
            onto_bins(level * clearest, len(source)) > 1
        )
    cycles = np.flatnonzero(excited) / (2 * len(source) - 2)
    return float(cycles[0]), min(float(cycles[-1]), found.timing.bandwidth / found.timing.fs)
