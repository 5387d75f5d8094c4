"""Clock drift: a delay that grows in step with time, alike for the whole response."""

import itertools

import numpy as np
from scipy.fft import fft, next_fast_len

from sysid_core.arrays import Floats, Spectra
from sysid_core.linalg.frames import hop_for, power, spectra_of
from sysid_core.linalg.pieces import in_pieces
from sysid_core.recording.arrival import Look
from sysid_core.recording.pilot import Pilot
from sysid_core.recording.variation import Variation

MOST_DRIFT = 330e-6  # searched: 300 ppm, and room for a peak's far side
_HOP_SECONDS = 0.05  # frames hold the early response, and drift little within themselves
_DEVIATIONS = 5.0  # before drift is believed
_PARTS = 12
_OVER_VARIATION = 8  # the direct sound seldom outweighs the echoes by more
_LARGE = 0.2  # of the sound


def searched_drift(look: Look, peak: int) -> float:
    """The drift that makes the response sharpest; 0 unless it is clearly sharper than with none.

    Under a drift d, the cross-spectrum at frequency f turns by f d cycles a sample. So its
    spectrum over time, summed along that line through all frequencies, peaks at d.
    """
    first = max(0, -peak)
    samples = min(look.x.shape[1], look.y.shape[1] - peak) - first
    hop = hop_for(_HOP_SECONDS, look.source.fs, samples)
    played = spectra_of(look.x[:, first : first + samples], hop)
    heard = spectra_of(look.y[:, first + peak : first + peak + samples], hop)
    length = next_fast_len(2 * played.shape[1])
    turning = np.zeros((hop + 1, length), np.float32)

    def transform(some: slice) -> None:
        for x, y in itertools.product(played[..., some], heard[..., some]):
            turning[some] += power(fft((x.conj() * y).T, length))

    in_pieces(transform, hop + 1, length)
    level = turning.mean(axis=1, keepdims=True)
    turning *= 1 / (level + 0.01 * level.mean() + 1e-30)
    count = int(MOST_DRIFT * length * hop) + 2
    steps = np.arange(-count, count + 1)  # each turns the top frequency by half a line
    sharpness = _along_lines(turning, steps / (2.0 * hop))
    best = int(np.argmax(sharpness[1:-1])) + 1
    scatter = np.sqrt(2 * np.sum(turning.mean(axis=1) ** 2))
    if sharpness[best] - sharpness[count] < _DEVIATIONS * scatter:
        return 0.0
    before, top, after = sharpness[best - 1 : best + 2]
    between = np.clip((before - after) / (2 * (before - 2 * top + after) or 1), -1, 1)
    return float(steps[best] + between) / (length * hop)


def _along_lines(turning: Floats, slopes: Floats) -> Floats:
    """Σ turning[f, −slope f] over bins f for each slope, interpolated and wrapped around."""
    reach = int(np.abs(slopes).max() * len(turning)) + 1
    lines = np.arange(-reach, reach + 2)

    def summed(some: slice) -> Floats:
        unwrapped = turning[some].take(lines, axis=1, mode="wrap")
        places = np.multiply.outer(np.arange(some.start, some.stop), -slopes, dtype=np.float32)
        whole = np.floor(places)
        starts = reach + len(lines) * np.arange(len(places))[:, None]
        at = whole.astype(np.intp) + starts
        below, above = unwrapped.take(at), unwrapped.ravel()[1:].take(at)
        return (below + (places - whole) * (above - below)).sum(axis=0).astype(float)

    return np.sum(in_pieces(summed, len(turning), 4 * len(slopes)), axis=0)


def remaining_drift(pilots: list[Pilot]) -> tuple[float, float]:
    """Gauss-Newton's step for the drift that the fits have left, and its standard deviation.

    A delay d t adds −j ω d t Ŷ to the residual. The fit has absorbed it at each frequency's mean t.
    """
    pulls, stiffnesses = 0, 0
    for pilot in pilots:
        modelled, left = pilot.spectra
        pull, stiffness = _by_frame(modelled, left, pilot.noise.weights)
        pulls, stiffnesses = pulls + pull, stiffnesses + stiffness
    stiffness = np.sum(stiffnesses) + 1e-300
    step = np.sum(pulls) / stiffness
    # If the path varies, the parts of the recording disagree by more than the noise explains.
    parts = np.array_split(pulls - step * stiffnesses, _PARTS)
    variance = max(stiffness, 1.3 * sum(part.sum() ** 2 for part in parts))
    return float(step), float(np.sqrt(variance) / stiffness)


def _by_frame(modelled: Spectra, left: Spectra, weights: Floats) -> Floats:
    """Each frame's share of that step's numerator and of its denominator, (2, frames)."""
    weights, energy = np.broadcast_to(weights, left.shape), power(modelled)
    energy *= weights
    frames, bins = (np.arange(count, dtype=np.float32) for count in left.shape)
    middle = frames @ energy / (energy.sum(axis=0) + 1e-30)

    def shares(some: slice) -> list[Floats]:
        slopes = (frames[some, None] - middle) * (np.pi * bins)
        pulls = np.vecdot(slopes * weights[some], (modelled[some] * left[some].conj()).imag)
        return [pulls, np.vecdot(slopes * slopes, energy[some])]

    return np.hstack(in_pieces(shares, *left.shape), dtype=float)


def is_evident(drift: float, deviation: float) -> bool:
    return abs(drift) > _DEVIATIONS * deviation


def holds_up(drift: float, pilots: list[Pilot], left: Variation) -> bool:
    """A moving microphone also shifts the direct sound, but leaves the echoes varying. So a drift
    must explain far more than still varies; a large one is forgiven a path that jumped."""
    explained, whole = _explained_by(drift, pilots), sum(one.explained for one in pilots)
    return is_evident(drift, remaining_drift(pilots)[1]) and (
        explained > _OVER_VARIATION * left.suspected
        or explained > max(_LARGE * whole, _OVER_VARIATION * left.restless)
    )


def _explained_by(drift: float, pilots: list[Pilot]) -> float:
    """The energy that the fits would lose if this drift were left in the recording."""
    lost = 0.0
    for pilot in pilots:
        energy: Floats = power(pilot.spectra[0])
        frames, bins = (np.arange(count, dtype=np.float32) for count in energy.shape)
        phases = np.outer(np.pi * float(drift) * frames, bins)
        total = energy.sum(axis=0, dtype=float) + 1e-30
        # total − |Σ energy · exp(j phase)|² / total, with nothing that cancels for a slight drift
        short = 2 * (energy * np.sin(phases / 2) ** 2).sum(axis=0, dtype=float)
        aside = (energy * np.sin(phases)).sum(axis=0, dtype=float)
        lost += float(np.sum(2 * short - (short**2 + aside**2) / total)) * pilot.unit**2
    return lost
