"""Signals to play through a loudspeaker, made so that their recording shows clock drift."""

import numpy as np

from sysid_core.arrays import Floats, whole_number, within

LOWEST_HZ = 20.0  # the end of hearing; anything lower only strains the loudspeaker
SECONDS = 12.0  # two sweeps of 3 s, with their silences
LEVEL_DB = -6.0  # of the peak; a converter overshoots between samples, and a resampler too
SILENCE_SECONDS = 2.0  # all but halls and churches have decayed by then
_SHORTEST_SECONDS = 0.1  # two periods of the lowest frequency
_MOST_SECONDS = 600.0  # more is likely to be milliseconds or samples
# Shares of a sweep's length, so that they cost the same part of the band at any length: a fifth
# of an octave at the bottom, and the last 1.4% below Nyquist.
_SWEEP_FADES = (0.02, 0.002)
_NOISE_FADE_SECONDS = 0.02  # too slow to be heard as a click


def repeated_sweep(
    fs: int,
    seconds: float = SECONDS,
    *,
    level: float = LEVEL_DB,
    silence: float | None = None,
    repeats: int = 2,
) -> Floats:
    """Exponential sweeps from 20 Hz to Nyquist, with silence before, between and after.

    Each is sin(2π f₁ L (exp(t / L) − 1)) with L = T / ln(f₂ / f₁), faded at both ends. In a lone
    sweep, drift is a delay that grows with frequency, which a room could cause too. The time from
    one sweep to the next tells them apart.

    Parameters
    ----------
    fs
        Sample rate in Hz.
    seconds
        The whole length, with the silences.
    level
        The peak, in dB relative to full scale.
    silence
        The seconds of each silence. By default 2, or less if they would fill over half the length.
    repeats
        The number of sweeps, at least 2.
    """
    repeats = whole_number(repeats, "repeats", 2, 100)
    samples, gap = _lengths(fs, seconds, silence, repeats)
    rise = samples / fs / np.log(fs / 2 / LOWEST_HZ)
    sweep = np.sin(2 * np.pi * LOWEST_HZ * rise * np.expm1(np.arange(samples) / fs / rise))
    fade_in, fade_out = (round(share * samples) for share in _SWEEP_FADES)
    return _laid_out(_faded(sweep, fade_in, fade_out), repeats, gap, round(seconds * fs), level)


def noise_burst(
    fs: int,
    seconds: float = SECONDS,
    *,
    level: float = LEVEL_DB,
    silence: float | None = None,
    seed: int = 0,
) -> Floats:
    """White Gaussian noise that never repeats, between two silences. See `repeated_sweep`."""
    samples, gap = _lengths(fs, seconds, silence, 1)
    noise = np.random.default_rng(whole_number(seed, "seed", 0, 2**63)).standard_normal(samples)
    fade = round(_NOISE_FADE_SECONDS * fs)
    return _laid_out(_faded(noise, fade, fade), 1, gap, round(seconds * fs), level)


def _lengths(fs: int, seconds: float, silence: float | None, sounds: int) -> tuple[int, int]:
    """The samples of each sound, and of each silence."""
    whole_number(fs, "The sample rate fs (Hz)", 1000, 384_000)
    within(seconds, "seconds", _SHORTEST_SECONDS, _MOST_SECONDS)
    if silence is None:
        silence = min(SILENCE_SECONDS, seconds / 2 / (sounds + 1))
    gap = round(within(silence, "silence (s)", 0, _MOST_SECONDS) * fs)
    samples = (round(seconds * fs) - (sounds + 1) * gap) // sounds
    if samples < round(_SHORTEST_SECONDS * fs):
        raise ValueError(
            f"seconds = {seconds:g} is too short for {sounds} sound(s) of at least "
            f"{_SHORTEST_SECONDS:g} s and {sounds + 1} silences of {silence:.3g} s. "
            "Give more seconds or less silence."
        )
    return samples, gap


def _faded(sound: Floats, fade_in: int, fade_out: int) -> Floats:
    """With raised-cosine ends of these many samples."""
    index = np.arange(len(sound))
    ramp = np.minimum(index / max(fade_in, 1), index[::-1] / max(fade_out, 1))
    return sound * np.sin(np.pi / 2 * np.minimum(ramp, 1)) ** 2


def _laid_out(sound: Floats, repeats: int, gap: int, total: int, level: float) -> Floats:
    """`repeats` times a silence and the sound, then silence up to `total` samples."""
    peak = 10 ** (within(level, "level (dB relative to full scale)", -60, 0) / 20)
    played = np.tile(np.pad(sound * (peak / np.abs(sound).max()), (gap, 0)), repeats)
    return np.pad(played, (0, total - len(played)))
