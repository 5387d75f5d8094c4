"""Calls whose echo is known, for the canceller's tests and benchmark."""

from pathlib import Path

import numpy as np
import soundfile
import studio
from scipy import signal
from studio import FS, db

import sysid_core as sysid
from sysid_core.arrays import Floats

_VOICES = (
    "speech/cmu_arctic_us_aew_a0001",
    "speech/cmu_arctic_us_axb_a0004",
    "array_speech/microphone_1",
    "real_calls/farend_singletalk_played",
    "real_calls/nearend_singletalk_microphone",
)


def voices(data: Path, rng: np.random.Generator) -> list[Floats]:
    recorded = [soundfile.read(data / f"{name}.wav")[0] for name in _VOICES]
    return [*recorded, studio.source("speech", 12 * FS, rng)]


def _talk(voice: Floats, samples: int, rng: np.random.Generator) -> Floats:
    """The voice from a random place on, at another pitch each time round."""
    rounds = [signal.resample_poly(voice, rng.integers(17, 24), 20) for _ in range(6)]
    return np.concatenate(rounds)[rng.integers(len(voice)) :][:samples]


def _paths(data: Path, measured: bool, rng: np.random.Generator) -> list[Floats]:
    if measured:
        azimuths = 5 * rng.choice(np.arange(-18, 19), 2, replace=False)
        return [studio.two_ears(data, azimuth)[0] for azimuth in azimuths]
    size = rng.uniform((3, 3, 2.5), (8, 7, 4))
    room = sysid.Room(tuple(size), t60=rng.uniform(0.2, 0.6))
    places = rng.uniform(0.5, size - 0.5, (3, 3))
    return list(sysid.simulate(room, places[0], places[1:], taps=1024))


def double_talk(data: Path, seed: int, jumps: bool) -> tuple[Floats, Floats, Floats]:
    """8 s of far end, echo and near end, at −10 to 10 dB. Odd seeds have a measured room."""
    rng, samples = np.random.default_rng(seed), 8 * FS
    all_voices = voices(data, rng)
    far, near = (_talk(all_voices[i], samples, rng) for i in rng.permutation(len(all_voices))[:2])
    before, after = (studio.through(far, h)[:samples] for h in _paths(data, seed % 2 == 1, rng))
    jump = rng.uniform(3.5, 4.5) * FS
    echo = np.where(jumps & (np.arange(samples) > jump), after, before)
    near[: rng.choice([0, 0, FS, 2 * FS])] = 0
    near *= echo.std() / near.std() * 10 ** (rng.uniform(-10, 10) / 20)
    return far, echo, near + 0.003 * echo.std() * rng.normal(size=samples)


def cancelled(model: sysid.Model | None, x: Floats, y: Floats, fs: int = FS, **options) -> Floats:
    return np.concatenate([left for left, _ in sysid.cancel_echo(model, x, y, fs=fs, **options)])


def removed_db(echo: Floats, left: Floats, first: int = 0) -> float:
    return db(np.sum(echo[first:] ** 2) / np.sum(left[first:] ** 2))


def loudest_quarter_db(output: Floats, heard: Floats, fs: int = FS) -> float:
    """The most by which any quarter second of the output exceeds the microphone's."""
    ours, theirs = (np.convolve(one**2, np.ones(fs // 4), "valid") for one in (output, heard))
    return db(np.max((ours + 1e-300) / (theirs + 1e-300)))
