"""Takes: a sweep played and recorded by a browser, whose latency differs each time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # loads signal on first use

from sysid_core.acoustics.decay import Decay, measure_decay
from sysid_core.acoustics.measuring import LEVEL_DB, LOWEST_HZ, repeated_sweep
from sysid_core.acoustics.signals import resampled
from sysid_core.arrays import Floats, decibels, excerpt, whole_number, within
from sysid_core.estimators.identify import identify
from sysid_core.files.response_file import wav_bytes
from sysid_core.models.time_axis import first_arrival, lead_taps
from sysid_core.recording.findings import Clipped, PathVaries
from sysid_core.recording.timing import retimed

FS = 16_000  # Hz: the band of speech, at a third of the taps of a sound card's rate
SWEEP_SECONDS = 6  # two sweeps of 1.5 s: about as long as a class keeps still
RECORDED_SECONDS = SWEEP_SECONDS + 1  # the latency of a wireless loudspeaker fits too
# What is played fades out above this band, as a loudspeaker's sound might. A response that ended
# sharply at Nyquist would ring for far longer than the 2 ms that training keeps ahead of it.
BAND_HZ = (LOWEST_HZ, 6500.0)
_FADE_TAPS, _FADE_HZ = 55, 7200  # ±1.7 ms; half the amplitude at this frequency
OCTAVES_HZ = 125.0 * 2 ** np.arange(6)
# The fit of T60 ends 35 dB down, and the error must lie below that to leave it alone.
ENOUGH_HEADROOM_DB = 40
_FULL_SCALE, _MOST_AT_FULL_SCALE = 0.99, 3  # samples; a click may reach it harmlessly
_MOST_VARIED = 0.1  # of the sound; a gap of a few milliseconds in the recording gives 0.3 to 1
_PULSE_SECONDS = 0.001  # the direct sound peaks within this of its onset
_DIRECT_SECONDS = 0.005  # by then a small loudspeaker and the desk under it have rung out
_FINE = 32  # steps a sample, in which the direct sound is timed


@dataclass(frozen=True, eq=False)
class RoomTake:
    """One usable take, moved in time so that its direct sound comes when every other take's does.

    wav : the recording, scaled as if `sweep_wav` had been played at its own level
    response : (taps,) at `FS`, from this take alone
    decay : of the reverberation, since a laptop's direct sound would fill the range of the fit
    headroom_db : the reverberation's energy over that of the predicted error
    """

    wav: bytes
    response: Floats
    decay: Decay
    headroom_db: float


def sweep_wav() -> bytes:
    """What `sysid signal` writes for this rate and length."""
    return wav_bytes(repeated_sweep(FS, SWEEP_SECONDS), FS)


def sweep_to_play(rate: int, level: float) -> Floats:
    """The sweep at a sound card's `rate`, since browsers resample crudely. `level` is in dBFS."""
    fade = scipy.signal.firwin(_FADE_TAPS, _FADE_HZ, window=("kaiser", 7), fs=FS)
    return resampled(np.convolve(_sweep(level), fade, "same"), _checked(rate) / FS)


def take_of(heard: Floats, rate: int, level: float) -> RoomTake:
    """The take in a recording (samples,) of `sweep_to_play`. ValueError says what to change."""
    if not SWEEP_SECONDS <= len(heard) / _checked(rate) <= 2 * RECORDED_SECONDS:
        raise ValueError("The recording does not have the sweep's length. Measure again.")
    if not (np.isfinite(heard).all() and np.ptp(heard)):
        raise ValueError("The microphone gave only silence. Unmute it, or choose another one.")
    too_loud = ValueError(
        "The microphone clipped: the sound was too loud for it. Lower the volume or the "
        "microphone's gain, and measure again."
    )
    if np.count_nonzero(np.abs(heard) >= _FULL_SCALE) > _MOST_AT_FULL_SCALE:
        raise too_loud
    heard = heard * 10 ** ((LEVEL_DB - level) / 20)
    found = identify(None, _sweep(LEVEL_DB), heard, fs=FS, microphone_fs=rate)
    if not found.found:
        raise ValueError(
            "The microphone did not hear the sweep. Unmute the loudspeaker, unplug any "
            "headphones or raise the volume, and measure again."
        )
    if any(isinstance(one, Clipped) for one in found.findings):
        raise too_loud
    if any(isinstance(one, PathVaries) and one.share > _MOST_VARIED for one in found.findings):
        raise ValueError(
            "The sound changed during the take: something moved, or the computer was too busy to "
            "record without gaps. Keep still, close other programs, and measure again."
        )
    lead = lead_taps(FS, None)
    late = _direct_sound(found.response) - lead
    response = _advanced(found.response, late, len(found.response) - round(late))
    recording = _advanced(heard, (found.offset + late) * rate / FS, len(heard))
    tail = excerpt(response, lead + round(_DIRECT_SECONDS * FS), len(response))
    error = (found.predicted_error or 0) * (response @ response)
    return RoomTake(
        wav_bytes(recording, rate),
        response,
        measure_decay(tail + 1e-30, FS, len(tail)),  # a cable has no reverberation at all
        float(decibels(tail @ tail) - decibels(error)),
    )


def changes_db(takes: Sequence[RoomTake]) -> Floats:
    """How far each later take lies from the first, in each of `OCTAVES_HZ`: (takes − 1, octaves).

    It is Σ|H − H₁|² / Σ|H₁|² over the octave, with each response scaled to unit energy, so that
    a change of volume does not count. Unrelated responses give +3 dB.
    """
    size = max(FS, *(len(one.response) for one in takes))
    first, *later = (
        np.fft.rfft(one.response / np.linalg.norm(one.response), size) for one in takes
    )
    hertz = np.fft.rfftfreq(size, 1 / FS)
    inside = np.abs(np.log2(np.maximum(hertz, 1)[:, None] / OCTAVES_HZ)) < 0.5
    return decibels(np.abs(later - first) ** 2 @ inside) - decibels(np.abs(first) ** 2 @ inside)


def _sweep(level: float) -> Floats:
    return repeated_sweep(FS, SWEEP_SECONDS, level=within(level, "The level (dB)", -60, LEVEL_DB))


def _checked(rate: int) -> int:
    return whole_number(rate, "The sound card's sample rate (Hz)", 8000, 192_000)


def _direct_sound(response: Floats) -> float:
    """The fractional tap at which the envelope of the first arrival peaks."""
    onset, width = first_arrival(response), round(_PULSE_SECONDS * FS)
    margin = 4 * width  # keeps the transform's wrap-around away from the pulse
    around = scipy.signal.hilbert(excerpt(response, onset - margin, 3 * margin))
    envelope = np.abs(scipy.signal.resample(around, _FINE * len(around)))
    return onset + float(envelope[_FINE * margin :][: _FINE * width].argmax()) / _FINE


def _advanced(signal: Floats, samples: float, length: int) -> Floats:
    whole = round(samples)
    return excerpt(retimed(signal, delay=whole - samples), whole, length)
