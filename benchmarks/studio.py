"""Sources, rooms and sound cards for the tests and the benchmark of `identify`.

Nothing here uses the package's signal processing, so that a fault there cannot cancel itself.
"""

from functools import cache
from importlib import resources
from pathlib import Path

import numpy as np
import soundfile
from scipy import fft, interpolate, signal

import sysid_core as sysid
from sysid_core.arrays import Floats

FS = 16_000
SOURCES = ("noise", "speech", "music", "mls", "linear sweep", "exponential sweep")
ROOM, MICROPHONE = sysid.Room((4, 4, 3.5), t60=0.2), (2.1, 1.9, 1.6)
THIRD_OCTAVES = 1000 * 2 ** (np.arange(-10, 13) / 3)  # 100 Hz to 16 kHz


def db(power: float | Floats) -> float | Floats:
    return 10 * np.log10(power)


def error_db(found: Floats, true: Floats) -> float:
    return db(np.sum((found - true) ** 2) / np.sum(true**2))


def least_squares_db(taps: float, samples: int, snr: float) -> float:
    """A fit of D taps to N samples takes up D noise variances: the error is D / (N SNR)."""
    return db(taps / samples) - snr


def problems(estimate: sysid.Estimate) -> list:
    """The problem findings, but for the band: speech, music and sweeps do leave some of it out."""
    return [f for f in estimate.findings if f.is_problem and type(f).__name__ != "NarrowBand"]


@cache
def _speech() -> Floats:
    file = resources.files("sysid_core.acoustics") / "synthesised_speech.flac"
    return soundfile.read(str(file))[0]


def _music(samples: int, rng: np.random.Generator) -> Floats:
    """Plucked notes of twelve partials, eight a second, and a drum on every fourth."""
    t, x = np.arange(FS // 2) / FS, np.zeros(samples + FS // 2)
    for beat, start in enumerate(range(0, samples, FS // 8)):
        partials = np.arange(1, 13)[:, None]
        phases = 2 * np.pi * (110 * 2 ** (rng.integers(28) / 12) * partials * t + rng.random())
        note = np.sum(np.sin(phases) / partials, axis=0) * np.exp(-12 * t)
        drum = rng.normal(size=len(t)) * np.exp(-60 * t) * (beat % 4 == 0)
        x[start : start + len(t)] += note + drum / 2
    return x[:samples]


def source(kind: str, samples: int, rng: np.random.Generator) -> Floats:
    """One of `SOURCES` at `FS`, with an RMS of 0.1."""
    if kind == "noise":
        x = rng.normal(size=samples)
    elif kind == "speech":
        x = np.resize(np.roll(_speech(), -rng.integers(len(_speech()))), samples)
    elif kind == "music":
        x = _music(samples, rng)
    elif kind == "mls":
        x = signal.max_len_seq(samples.bit_length(), length=samples)[0] - 0.5
    else:
        law = {"linear sweep": "linear", "exponential sweep": "logarithmic"}[kind]
        x = signal.chirp(np.arange(samples) / FS, 20, samples / FS, 0.49 * FS, law, phi=-90)
        x *= signal.windows.tukey(samples, 0.01)
    return 0.1 * x / x.std()


def decay(taps: int, rng: np.random.Generator) -> Floats:
    """A direct sound at tap 0, and reverberation that falls by 40 dB; of unit energy."""
    h = rng.normal(size=taps) * 0.01 ** (np.arange(taps) / taps)
    h[0] = 8
    return h / np.linalg.norm(h)


def on_line(along: float | Floats) -> Floats:
    """(..., 3) points `along` metres down a line that is half a metre long."""
    return np.add((1, 3, 1.5), np.multiply.outer(along, (1, 0, 0)))


def from_line(along: float | Floats, microphone: tuple = MICROPHONE, taps: int = 1024) -> Floats:
    points = on_line(np.atleast_1d(along))
    return sysid.simulate(ROOM, microphone, points, taps=taps).reshape(*np.shape(along), taps)


@cache
def line_model() -> sysid.Model:
    along = np.linspace(0, 0.5, 200)
    return sysid.fit(sysid.TrainingSet(from_line(along), FS, on_line(along)))


def through(x: Floats, h: Floats) -> Floats:
    """The full convolution with (taps,) or (microphones, taps)."""
    return signal.fftconvolve(x.reshape((1,) * (h.ndim - 1) + (-1,)), h, axes=-1)


def below(y: Floats, top: float) -> Floats:
    """Without what lies above `top` cycles a sample."""
    size = fft.next_fast_len(y.shape[-1] + 4096, real=True)
    return fft.irfft(fft.rfft(y, size) * (fft.rfftfreq(size) <= top), size)[..., : y.shape[-1]]


def smoothed(h: Floats, ratio: float = 1) -> Floats:
    """h through a converter's filter, which leaves nothing near the lower Nyquist frequency."""
    return np.convolve(h, signal.firwin(101, 0.8 * min(ratio, 1), window=("kaiser", 9)))


def sampled(
    sound: Floats, samples: int, *, late: float = 0, ratio: float = 1, ppm: float = 0
) -> Floats:
    """`sound` as a recorder takes it that starts `late` of the sound's samples before it.

    Its rate is `ratio` times the sound's, and then `ppm` fast. Eightfold FFT upsampling and a cubic
    spline are good to about −80 dB.
    """
    margin = 2048
    size = fft.next_fast_len(sound.shape[-1] + 2 * margin, real=True)
    padded = np.insert(sound, [0] * margin, 0, axis=-1)
    spectrum = fft.rfft(padded, size) * (fft.rfftfreq(size) <= ratio / 2)
    if size % 2 == 0:
        spectrum[..., -1] /= 2  # the Nyquist bin becomes a pair
    spline = interpolate.CubicSpline(
        np.arange(8 * size) / 8 - margin, 8 * fft.irfft(spectrum, 8 * size), -1, extrapolate=False
    )
    return np.nan_to_num(spline(np.arange(samples) / (ratio * (1 + 1e-6 * ppm)) - late))


def noisy(clean: Floats, snr: float, rng: np.random.Generator, pole: float = 0) -> Floats:
    """With white noise, or with a `pole` near 1 the rumble of a real room."""
    noise = signal.lfilter([1], [1, -pole], rng.normal(size=clean.shape))
    return clean + noise * np.sqrt(np.mean(clean**2) / np.mean(noise**2)) * 10 ** (-snr / 20)


def second_talker(clean: Floats, rng: np.random.Generator) -> Floats:
    """Another voice, as loud as `clean`, in the middle third of the recording."""
    third = len(clean) // 3
    voice = signal.resample_poly(source("speech", 2 * third, rng)[::-1], 4, 5)[:third]
    return np.pad(voice * clean.std() / voice.std(), (third, len(clean) - 2 * third))


def moving(x: Floats, responses: Floats) -> Floats:
    """x through a path that passes steadily through (n, taps) responses."""
    sounds = through(x, responses)
    place = np.linspace(0, len(sounds) - 1, sounds.shape[1])
    return sum(np.maximum(1 - abs(place - n), 0) * sound for n, sound in enumerate(sounds))


def divided(x: Floats, y: Floats) -> Floats:
    """Plain spectral division, padded so that nothing wraps; lag 0 comes first."""
    size = fft.next_fast_len(len(x) + y.shape[-1], real=True)
    X = fft.rfft(x, size)
    return fft.irfft(fft.rfft(y, size) * X.conj() / (abs(X) ** 2 + 1e-8 * max(abs(X)) ** 2), size)


def third_octaves(h: Floats, fs: float) -> Floats:
    """The level in dB of each of `THIRD_OCTAVES`, along the first axis."""
    power, hz = abs(fft.rfft(h, 2**19)) ** 2, fft.rfftfreq(2**19, 1 / fs)
    bands = (abs(np.log2(hz[1:] / centre)) < 1 / 6 for centre in THIRD_OCTAVES)
    return db(np.array([power[..., 1:][..., band].mean(axis=-1) for band in bands]))


def gap_to_division(response: Floats, x: Floats, y: Floats, fs: int) -> float:
    """The worst third octave in dB, against division from 10 ms before its peak to 1 s after."""
    whole = divided(x, y)
    peak = np.argmax(abs(whole)) % whole.shape[-1]
    wanted = whole.take(np.arange(peak - fs // 100, peak + fs), axis=-1, mode="wrap")
    return abs(third_octaves(response, fs) - third_octaves(wanted, fs)).max()


def two_ears(data: Path, azimuth: int) -> Floats:
    """(2, taps) measured in Surrey's room A, at `FS`."""
    return soundfile.read(data / f"surrey_room_a/wav/CortexBRIR_0_32s_{azimuth}deg_16k.wav")[0].T


def pair(data: Path, prefix: str) -> tuple[Floats, Floats]:
    """What was played and what was heard."""
    return tuple(soundfile.read(data / f"{prefix}{end}.wav")[0] for end in ("played", "microphone"))
