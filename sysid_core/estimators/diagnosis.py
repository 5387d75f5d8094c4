"""What a recording says about an estimate's quality, whichever method made it."""

from dataclasses import replace

import numpy as np
from numpy.fft import irfft, rfft

from sysid_core.arrays import decibels, signed_lag
from sysid_core.estimators.estimate import Estimate
from sysid_core.estimators.recording import Recording
from sysid_core.estimators.whitening import whitened
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.excitation import Excitation

_BAND_DB = 35  # below the source's strongest frequency
_DEVIATIONS = 5  # before a residual counts as more than noise
_DRIFT_WINDOW = 2**15  # samples


def diagnosed(
    found: Estimate,
    recording: Recording,
    equations: NormalEquations,
    fs: float | None,
    *,
    learned: bool,
) -> Estimate:
    """`found` with its noise, predicted error, trust, tail, band and notes filled in."""
    found = with_error(found, equations, learned)
    notes = []
    if found.trust is not None and found.trust < 0.5:
        notes.append(
            f"The model explains this recording poorly (trust {found.trust:.2f}): the room or the "
            "position differs from training."
        )
    # Coloured noise can look like a tail, so look again once it is whitened.
    if (tail := _tail(found, equations)) and _tail(found, whitened(equations)):
        total = (found.predicted_error or 0) * (1 - tail) + tail
        found = replace(found, tail=tail, predicted_error=total)
        notes.append(
            f"The response outlasts its taps: {decibels(tail):.0f} dB of the sound comes later."
        )
    low, high = excited_band(equations.source)
    band = low * (fs or 1), high * (fs or 1)
    unit = "Hz" if fs else "cycles a sample"
    if high - low < 0.45:
        notes.append(
            f"The source excited only {band[0]:.4g} to {band[1]:.4g} {unit}; "
            "the recording says little about the response outside that band."
        )
    if drift := clock_drift(recording):
        notes.append(
            f"The fit is poor because the response slides during the recording. A likely cause is "
            f"clock drift of about {drift * 1e6:.0f} ppm between the two sound cards."
        )
    return replace(found, band=band, notes=tuple(notes))


def with_error(found: Estimate, equations: NormalEquations, learned: bool) -> Estimate:
    """A fit of d parameters leaves rank − d noise variances more than least squares does. Any
    excess is error that the model forced on it."""
    noise = found.noise_variance or equations.noise_variance
    if found.predicted_error is not None or noise is None:
        return found
    source, excess, expected = equations.source, 0.0, 1.0
    if equations.noise_variance:
        plain, rank = equations.least_squares()
        expected = max(rank - found.dimension, 1) * noise
        excess = float(source.energy(found.response - plain)) - expected
        excess *= excess > _DEVIATIONS * np.sqrt(2 * rank) * noise
    signal = max(equations.energy - source.n_rows * noise, noise)
    return replace(
        found,
        noise_variance=noise,
        predicted_error=(found.dimension * noise + excess) / signal,
        trust=expected / (expected + excess) if learned else None,
    )


def _tail(found: Estimate, equations: NormalEquations) -> float:
    """The share of the sound that the source explains at the lags just past the last tap."""
    source = equations.source
    if not equations.noise_variance or source.n_rows < 3 * source.size or source.taps < 64:
        return 0.0
    residual = equations.y - source.convolve(equations.least_squares()[0])
    later = source.correlate(np.concatenate([residual[source.taps :], np.zeros(source.taps)]))
    weighted = source.circulant_inverse(1e-3 * source.trace / source.size)(later)
    energies = (later * weighted).reshape(source.channels, -1).sum(axis=0)
    # Far lags hold next to no tail, so they measure what noise of any colour gives by chance.
    quarter = source.taps // 4
    chance = energies[-quarter:].mean()
    spread = energies[-quarter:].std() * np.sqrt(2 * quarter)
    if energies[:quarter].sum() - quarter * chance < (_DEVIATIONS + 2) * spread:
        return 0.0
    # Least squares took its share of the tail, and the shift lost some rows.
    kept = (1 - source.size / source.n_rows) * (1 - source.taps / source.n_rows)
    kept *= np.sqrt(source.trace / (source.taps * np.sum(source.x**2)))
    tail = (energies[: 2 * quarter] - chance).sum() / kept**2
    return float(np.clip(tail / (source.energy(found.response) + abs(tail)), 0, 1))


def excited_band(source: Excitation) -> tuple[float, float]:
    """The lowest and highest frequency that the source excites, in cycles a sample."""
    lags = np.trace(source.lags) * np.blackman(2 * source.taps + 1)[1:-1]
    power = np.abs(rfft(lags, 4 * source.taps))
    excited = np.flatnonzero(decibels(power / power.max()) > -_BAND_DB) / (4 * source.taps)
    return float(excited[0]), float(excited[-1])


def clock_drift(recording: Recording) -> float:
    """The samples by which the response slides for each sample recorded; 0 if it stands still."""
    length = min(len(recording.y) // 3, _DRIFT_WINDOW)
    if length < 4 * recording.taps * len(recording.x):
        return 0.0
    gap = len(recording.y) - length

    size = len(recording.x) * recording.taps
    ends = [recording.part(first, length).equations() for first in (0, gap)]
    quiet, loud = sorted(end.source.trace * end.energy for end in ends)
    if quiet <= 1e-6 * loud:
        return 0.0
    early, late = (rfft(end.rough_response(), 2 * size) for end in ends)
    overlap = irfft(early.conj() * late, 16 * size)  # in steps of an eighth of a sample
    step = signed_lag(int(np.argmax(overlap)), len(overlap))
    alike = 8 * size * overlap[step] > 0.3 * np.linalg.norm(early) * np.linalg.norm(late)
    return step / 8 / gap if alike and overlap[step] > 1.05 * overlap[0] else 0.0
