"""The echo canceller with a wave field, while the source or the microphone moves."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from calls import cancelled, removed_db
from report import report
from scipy import signal

import sysid_core as sysid
from sysid_core.acoustics.layouts import ARC
from sysid_core.acoustics.motion import moving_echo
from sysid_core.arrays import Floats
from sysid_core.experiments.settings import Scene
from sysid_core.experiments.training import trained

SCENE, BLOCK = Scene(), 256


@dataclass(frozen=True)
class Followed:
    """`left` is the output less the near end, `errors` the metres by which each reported position
    was off (NaN for none), and `seconds` the processor time of each block."""

    left: Floats
    errors: Floats
    seconds: Floats


def followed(model: sysid.Model, x: Floats, echo: Floats, near: Floats, path: Floats) -> Followed:
    canceller, outputs, errors, seconds = sysid.EchoCanceller(model), [], [], []
    for stop in range(BLOCK, len(x) + 1, BLOCK):
        block, start = slice(stop - BLOCK, stop), time.thread_time()
        outputs.append(canceller.process(x[block], echo[block] + near[block]))
        seconds.append(time.thread_time() - start)
        found = canceller.position
        errors.append(np.nan if found is None else np.linalg.norm(found - path[stop - 1]))
    output = np.concatenate(outputs)[canceller.latency :]
    return Followed(output - near[: len(output)], np.array(errors), np.array(seconds))


def along_the_arc(metres: Floats) -> Floats:
    return SCENE.points(np.c_[np.degrees(metres / SCENE.distance), 0 * metres])


def voices(data: Path, fs: float, seconds: float) -> list[Floats]:
    sounds = [soundfile.read(file)[0] for file in sorted((data / "speech").glob("*.wav"))]
    return [
        np.resize(soxr.resample(one / one.std(), 16_000, fs), int(seconds * fs)) for one in sounds
    ]


def measure(
    what: str,
    model: sysid.Model,
    responses_at: Callable[[Floats], Floats],
    path: Floats,
    talkers: list[Floats],
    near_level: float,
    target: float,
) -> Followed:
    """Each voice is the far end once; the worse figure counts."""
    fs, rng, figures = int(model.training.fs), np.random.default_rng(0), []
    for x, other in (talkers, talkers[::-1]):
        echo = moving_echo(responses_at, path, x, fs)
        near = echo.std() * (near_level * other + 10**-1.5 * rng.standard_normal(len(x)))
        run = followed(model, x, echo, near, path)
        plain = removed_db(echo, cancelled(None, x, echo + near, fs) - near, fs)
        figures.append(
            (removed_db(echo[: len(run.left)], run.left, fs), plain, np.nanmedian(run.errors))
        )
    ours, plain, errors = np.transpose(figures)
    report(f"{what} (untrained {plain.min():.1f})", ours.min(), "dB", least=target)
    report("  median error of the position", 1000 * errors.max(), "mm", most=2)
    return run


def arc(data: Path) -> None:
    model, talkers = trained(SCENE, ARC), voices(data, SCENE.fs, 4)
    for speed in (0, 0.1, 0.5):
        path = along_the_arc(0.23 + speed * np.arange(len(talkers[0])) / SCENE.fs)
        for near_level, target in ((1, 30), (0, 40)):
            what = f"Koren's arc at {100 * speed:g} cm/s" + ", double talk" * near_level
            run = measure(what, model, SCENE.responses, path, talkers, near_level, target)
    report("tracking: real time", 4 / run.seconds.sum(), "×", least=10)
    report("the slowest block of 16 ms", 1000 * run.seconds.max(), "ms", most=16)


def freja(data: Path) -> None:
    """Below 2.8 kHz. The even positions train, and the odd ones make the moving microphone."""
    whole = sysid.read_training(data / "kth_freja", taps=1024)
    low_pass = signal.butter(12, 2800, fs=whole.fs, output="sos")
    responses = signal.sosfiltfilt(low_pass, whole.rows(np.arange(100)))
    points = np.outer(np.arange(100), [0.03, 0, 0])
    model = sysid.fit(sysid.TrainingSet(responses[::2], whole.fs, points[::2]))

    def between(at: Floats) -> Floats:
        return np.sinc((at[:, :1] - points[1::2, 0]) / 0.06) @ responses[1::2]

    talkers = voices(data, whole.fs, 4)
    for speed in (0, 0.1, 0.5):
        path = np.outer(0.5 + speed * np.arange(len(talkers[0])) / whole.fs, [1, 0, 0])
        measure(f"kth_freja at {100 * speed:g} cm/s", model, between, path, talkers, 0, 20)


if __name__ == "__main__":
    arc(Path(os.environ["SYSID_DATA"]))
    freja(Path(os.environ["SYSID_DATA"]))
