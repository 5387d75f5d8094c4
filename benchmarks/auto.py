"""`auto` against the bound, against least squares in changed rooms, and on measured sets."""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from driver import program
from report import median_seconds, report, whole_process
from scipy import signal

import sysid_core as sysid
from sysid_core.acoustics.layouts import ARC, SPHERE, Grid
from sysid_core.acoustics.room import speed_of_sound
from sysid_core.acoustics.signals import source_signal
from sysid_core.arrays import decibels
from sysid_core.experiments import conference, koren, tradeoff
from sysid_core.experiments.settings import Experiment, Scene
from sysid_core.experiments.simulated_recording import white_recording
from sysid_core.experiments.training import trained
from sysid_core.parallel import last, thread_map

SNRS, SCENE = (-10, 0, 10, 20), Scene()


def against_truth(
    model: sysid.Model, scene: Scene, grid: Grid, trials: int, snrs: tuple[int, ...] = SNRS
) -> np.ndarray:
    """Mean MSE in dB at each SNR: auto's, its own prediction, and least squares'."""

    def trial(number: int) -> list[list[float]]:
        recording = koren.random_target(
            Experiment(replace(scene, seed=1), grid), number
        ).recording()
        rows = []
        for snr in snrs:
            equations = recording.equations(snr)
            found = sysid.identify(model, recording.source.x[0], equations.y)
            rows.append(
                [
                    recording.mse(found.response),
                    found.predicted_error,
                    recording.mse(equations.least_squares()[0]),
                ]
            )
        return rows

    return decibels(np.mean(list(thread_map(trial, range(trials))), axis=0)).T


def show(what: str, values: np.ndarray, **target: float) -> None:
    worst = values.max() if "most" in target else values.min()
    report(f"{what} {values.round(1)}", worst, "dB", **target)


def right_model(grid: Grid, gain: float) -> None:
    model = trained(SCENE, grid)
    mse, predicted, _ = against_truth(model, SCENE, grid, 600 // int(grid.free.sum()))
    show(f"{grid.name}: above the bound", mse - decibels(grid.free.sum() / 6023) + SNRS, most=1)
    show("  predicted error off by", np.abs(predicted - mse), most=1)
    mse, _, plain = against_truth(model, SCENE, grid, 100, (40,))
    show("  below ls at 40 dB SNR", plain - mse, least=20)
    labelled = sysid.fit(
        sysid.TrainingSet(model.training.responses, SCENE.fs, clusters=model.training.clusters)
    )
    mse, predicted, _ = against_truth(labelled, SCENE, grid, 100)
    local = koren.run(Experiment(grid=grid, methods=("local-pca",), snrs=SNRS)).curves["local-pca"]
    show("  no positions: below local-pca", local.level()[0] - mse, least=gain)
    show("  no positions: predicted error off by", np.abs(predicted - mse), most=1)


def first_calls(grid: Grid, milliseconds: float) -> None:
    model = trained(SCENE, grid)
    recordings = (
        koren.random_target(Experiment(replace(SCENE, seed=2), grid), n).recording()
        for n in range(21)
    )
    pairs = iter([(recording.source.x[0], recording.equations(10).y) for recording in recordings])
    seconds = median_seconds(lambda: sysid.identify(model, *next(pairs)), 20)
    report(f"{grid.name}: one call", 1000 * seconds, "ms", most=milliseconds)


def gains(model: sysid.Model, truths: np.ndarray, snrs: tuple[int, ...]) -> np.ndarray:
    """`auto`'s dB below least squares at each SNR, with one recording for each truth."""

    def trial(number: int) -> list[list[float]]:
        recording = white_recording(truths[number], 5000, np.random.default_rng([3, number]))
        recordings = [recording.equations(snr) for snr in snrs]
        return [
            [recording.mse(one.least_squares()[0]) for one in recordings],
            [
                recording.mse(sysid.identify(model, recording.source.x[0], one.y).response)
                for one in recordings
            ],
        ]

    plain, ours = decibels(np.mean(list(thread_map(trial, range(len(truths)))), axis=0))
    return plain - ours


def against_targets(what: str, found: np.ndarray, wanted: list[float]) -> None:
    report(f"{what} {found.round(1)}; over {wanted}", (found - wanted).min(), "dB", least=0)


def on_the_arc(
    rng: np.random.Generator, count: int, warmer: float = 0, t60: float = 0.2, off: float = 0
) -> np.ndarray:
    room = replace(SCENE.room, t60=t60, c=speed_of_sound(20 + warmer))
    scene = replace(SCENE, room=room, distance=SCENE.distance + off)
    return scene.responses(scene.points(rng.random((count, 2)) * ARC.span))


def changed_rooms() -> None:
    model, rng = trained(SCENE, ARC), np.random.default_rng(4)
    for warmer in (-5, 5):
        found = gains(model, on_the_arc(rng, 40, warmer), SNRS)
        against_targets(f"{warmer:+} °C", found, [18, 16, 12, 8])
    for t60 in (0.15, 0.25):
        found = gains(model, on_the_arc(rng, 40, t60=t60), SNRS[:3])
        against_targets(f"T60 {t60} s", found, [19, 14, 7])
    least = np.inf
    for _ in range(60):
        off = rng.choice([0, rng.normal(0, 0.03), rng.uniform(-0.5, 0.35)])
        truth = on_the_arc(rng, 1, rng.uniform(-5, 5), rng.uniform(0.107, 0.3), off)
        least = min(least, gains(model, truth, (-20, -10, 0, 10, 30, 60)).min())
    report("60 random combined changes, −20 to 60 dB: least gain", least, "dB", least=-0.5)


def cubes() -> None:
    """A point near a face has training on one side only, so the inner points are also shown."""
    for seed, corner in enumerate([(2.6, 0.9, 2.0), (1.0, 2.8, 1.2), (3.0, 2.5, 0.6)]):
        rng = np.random.default_rng([5, seed])
        points = np.add(corner, 0.2 * rng.random((300, 3)))
        model = sysid.fit(sysid.TrainingSet(SCENE.responses(points), SCENE.fs, points))
        for margin in (0, 0.02):
            truths = SCENE.responses(np.add(corner, rng.uniform(margin, 0.2 - margin, (30, 3))))
            what = f"20 cm cube {seed + 1}, {100 * margin:g} cm inside"
            against_targets(what, gains(model, truths, SNRS[:3]), [20, 14, 7.5])


def stereo() -> None:
    near = conference.NearEnd()
    study, rng = tradeoff.Study(near, 0.9983, trials=12), np.random.default_rng(0)
    x, truths = conference.far_end(near, study.correlation, study.samples), near.left_out(12)
    model = sysid.fit(sysid.TrainingSet(near.training_set().responses, near.fs))
    clean = signal.fftconvolve(x[None], truths, axes=2).sum(axis=1)[:, : study.samples]
    below = []
    for snr in (10, 20, 30):
        heard = clean + rng.standard_normal(clean.shape) * clean.std() / 10 ** (snr / 20)
        found = np.array([sysid.identify(model, x, y).response for y in heard])
        best = last(tradeoff.tradeoffs(study, snr)).rules()["hindsight"][1]
        below.append(best - decibels(np.sum((found - truths) ** 2) / np.sum(truths**2)))
    show("stereo table, no positions: below the best d", np.array(below), least=2)


def hard_recording(kind: str, distance: float, trial: int) -> list[float]:
    """The error on a fresh signal at 20 dB SNR: auto's, then each rival's."""
    rng, scene = np.random.default_rng(trial), replace(SCENE, distance=distance)
    h = scene.responses(scene.points(np.array([rng.uniform(0, 90), 0])))[0]
    samples = {"speech": 16_000, "short": 500}.get(kind, 5000)
    x, fresh = (
        source_signal("speech" if kind == "speech" else "noise", samples, 16_000, rng) for _ in "ab"
    )
    if kind == "low-passed":
        x, fresh = signal.sosfilt(signal.butter(12, 3400, fs=16_000, output="sos"), [x, fresh])
    clean = signal.fftconvolve(x, h)[: samples if kind == "short" else None]
    noise = signal.lfilter(
        [1], [1, -0.95 * (kind == "coloured noise")], rng.standard_normal(len(clean))
    )
    y = clean + 0.1 * clean.std() * noise / noise.std()
    methods = ["auto", "global-pca", "kernel", "nlms"] + ["ls"] * (kind != "short")
    found = [sysid.identify(trained(SCENE, ARC), x, y, method=name).response for name in methods]
    return [
        np.sum(signal.fftconvolve(fresh, one - h) ** 2) / np.sum(signal.fftconvolve(fresh, h) ** 2)
        for one in found
    ]


def hard_recordings() -> None:
    for kind in ("speech", "low-passed", "coloured noise", "short"):
        levels = [
            decibels(np.mean([hard_recording(kind, d, n) for n in range(6)], axis=0))
            for d in (1.5, 1.55)
        ]
        show(
            f"{kind}, on and off the arc: above the best rival",
            np.array([one[0] - one[1:].min() for one in levels]),
            most=1,
        )


def freja(data: Path, taps: int | None) -> tuple[sysid.Model, np.ndarray]:
    """A model without every eighth position, and the responses there."""
    whole = sysid.read_training(data / "kth_freja", taps=taps)
    kept, points = np.arange(100) % 8 != 4, np.outer(np.arange(100), [0.03, 0, 0])
    responses = whole.rows(np.arange(100))
    return sysid.fit(sysid.TrainingSet(responses[kept], whole.fs, points[kept])), responses[~kept]


def first_measured_call(data: Path) -> None:
    model, truths = freja(data, None)
    recording = white_recording(truths[0], 20_000, np.random.default_rng(0))
    start = time.perf_counter()
    sysid.identify(model, recording.source.x[0], recording.equations(10).y)
    report("kth_freja at full length: first call", time.perf_counter() - start, "s", most=2)


def measured_sets(data: Path) -> None:
    model, truths = freja(data, 1024)
    found = gains(model, np.tile(truths, (8, 1)), (-20, *SNRS))
    against_targets("kth_freja", found, [25, 19, 10, 4.3, 1.6])
    earlier = {"kemar": [26.6, 25.3, 20.8, 18.2], "surrey_room_a": [8.3, 3.5, 1.0, 0.2]}
    for name, wanted in earlier.items():
        output = os.path.join(tempfile.mkdtemp(), "m.npz")
        command = "train", str(data / name), "--channel", "0", "-o", output
        report(f"sysid train {name}", whole_process(program("sysid"), *command)[0], "s", most=3)
        training = sysid.read_training(data / name, channel=0, taps=1024)
        curves = sysid.evaluate(training, methods=["ls", "auto"], trials=100).curves
        against_targets(name, curves["ls"].level()[0] - curves["auto"].level()[0], wanted)


if __name__ == "__main__":
    folder = os.environ.get("SYSID_DATA")
    first_calls(ARC, 20)
    first_calls(SPHERE, 50)
    if folder:
        first_measured_call(Path(folder))
        measured_sets(Path(folder))
    changed_rooms()
    cubes()
    right_model(ARC, 4)
    right_model(SPHERE, 1.5)
    stereo()
    hard_recordings()
