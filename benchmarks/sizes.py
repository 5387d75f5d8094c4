"""Each feature at a small, a usual and a large size, on settings nothing was tuned to."""

import multiprocessing
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
from driver import Visitor, chromium, program, serve
from report import report, whole_process
from scipy import signal
from sysid_dashboard.runtime.own_data import MOST_UPLOADED_VALUES

import sysid_core as sysid
from sysid_core.acoustics.signals import source_signal

CORRIDOR, MIC = sysid.Room((10, 3, 2.5), t60=0.8), (3.1, 1.2, 1.4)
SIZES = {
    "small": (200, 512, 1, 1),
    "usual": (2000, 1024, 1, 3),
    "long": (2000, 4096, 1, 30),
    "large": (20_000, 4096, 1, 30),
    "4 loudspeakers": (2000, 1024, 4, 10),
}
rng = np.random.default_rng(7)


def measured(
    count: int, taps: int, loudspeakers: int = 1, fs: int = 16_000
) -> tuple[np.ndarray, np.ndarray]:
    points = (5, 1.5, 1.1) + rng.random((count, 3)) * (0.6, 0.4, 0)
    speakers = np.add(MIC, np.outer(np.arange(loudspeakers), (0.3, 0.3, 0)))
    return np.stack(
        [sysid.simulate(CORRIDOR, one, points, fs, taps) for one in speakers], 1
    ), points


def recorded(
    h: np.ndarray, seconds: float, kind: str, fs: int = 16_000, seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Signals cut from a running recording at 20 dB SNR, and the noise in it."""
    voice = np.random.default_rng(seed)
    x = np.array(
        [
            np.roll(source_signal(kind, int((seconds + 1) * fs), fs, voice), 9000 * i)
            for i in range(len(h))
        ]
    )
    clean = signal.oaconvolve(x, h, axes=1).sum(axis=0)[fs : x.shape[1]]
    noise = rng.standard_normal(len(clean)) * clean.std() / 10
    return x[:, fs:], clean + noise, noise


def once(what: str, work: Callable[[], object]) -> None:
    start = time.perf_counter()
    work()
    report(f"  {what}", time.perf_counter() - start, "s")


def write_case(folder: Path, count: int, taps: int, loudspeakers: int, seconds: float) -> None:
    responses, points = measured(count + 1, taps, loudspeakers)
    np.savez(
        folder / "set.npz", h=responses[1:].astype(np.float32), fs=16_000, positions=points[1:]
    )
    x, y, _ = recorded(responses[0], seconds, "speech")
    soundfile.write(folder / "x.wav", x.T, 16_000, "FLOAT")
    soundfile.write(folder / "y.wav", y, 16_000, "FLOAT")
    pair = [recorded(one[None], seconds, "speech", seed=1)[1] for one in responses[:2, 0]]
    soundfile.write(folder / "pair.wav", np.transpose(pair), 16_000, "FLOAT")


def through_python(folder: Path, count: int, taps: int, loudspeakers: int, seconds: float) -> None:
    measured(2, taps)  # loads the compiled code
    once("simulate", lambda: measured(count, taps, loudspeakers))
    model = sysid.load_model(folder / "model.npz")
    x, y = (np.atleast_2d(soundfile.read(folder / name)[0].T) for name in ("x.wav", "y.wav"))

    def identify(method: str, note: str = "") -> None:
        segments = 10 if sysid.METHODS[method].local else None
        once(
            method + note, lambda: sysid.identify(model, x, y[0], method=method, segments=segments)
        )

    for method in ("auto", "global-pca", "local-pca"):
        identify(method, ", first call")
    for method in ("auto", "global-pca", "ls", "kernel", "nlms"):
        identify(method)
    once("auto without a model", lambda: sysid.identify(None, x, y[0], fs=16_000))
    once("cancel_echo", lambda: sysid.last(sysid.cancel_echo(model, x, y[0])))
    pair = soundfile.read(folder / "pair.wav")[0].T
    once("enhance, two microphones", lambda: sysid.enhance(None, pair, 16_000))


def through_the_command_line(folder: Path) -> None:
    names = "set.npz", "model.npz", "x.wav", "y.wav", "pair.wav", "out.wav"
    given, model, x, y, pair, out = (str(folder / name) for name in names)
    for command in (
        ("train", given, "--loudspeakers", "-o", model),
        ("identify", model, x, y, "-o", out),
        ("cancel", x, y, "-o", out),
        ("enhance", pair, "-o", out),
        ("evaluate", model, "--trials", "8"),
    ):
        seconds, peak, _ = whole_process(program("sysid"), *command)
        most_seconds, most_gigabytes = (10, 1.5) if command[0] == "evaluate" else (None, None)
        report(f"  sysid {command[0]}", seconds, "s", most=most_seconds)
        report("    peak memory", peak, "GB", most=most_gigabytes)


def through_the_browser(folder: Path, count: int, taps: int, loudspeakers: int, _: float) -> None:
    if count * taps * loudspeakers > MOST_UPLOADED_VALUES:
        print("  past the limit of an upload")
        return
    with chromium() as browser, serve(stdout=subprocess.DEVNULL) as (url, _server):
        visitor = Visitor(browser, url + "?page=measurements", patience=600)
        visitor.wait()
        start = time.perf_counter()
        for slot, name in (("responses", "set.npz"), ("source", "x.wav"), ("microphone", "y.wav")):
            visitor.page.locator(f".drop-{slot} input.files").set_input_files(folder / name)
        if loudspeakers > 1:
            visitor.page.get_by_label("Which channel or").select_option("All, as loudspeakers")
        visitor.page.get_by_label("Estimate", exact=True).get_by_text("your files").wait_for()
        report(
            "  in the browser: from the upload to the estimate", time.perf_counter() - start, "s"
        )
        visitor.wait()
        report("  and to all eight left-out positions", time.perf_counter() - start, "s")


def write_targets(folder: Path) -> None:
    np.savez(folder / "set.npz", h=measured(10_000, 4096)[0][:, 0], fs=16_000)
    responses, points = measured(301, 8192, fs=48_000)
    sysid.save_model(
        sysid.fit(sysid.TrainingSet(responses[1:, 0], 48_000, points[1:])), folder / "long.npz"
    )
    for kind in ("noise", "speech"):
        x, y, noise = recorded(responses[0], 60, kind, 48_000)
        for name, samples in (("x", x[0]), ("y", y), ("noise", noise)):
            soundfile.write(folder / f"{kind}-{name}.wav", samples, 48_000, "FLOAT")


def targets(folder: Path) -> None:
    seconds, peak, _ = whole_process(
        program("sysid"), "train", str(folder / "set.npz"), "-o", str(folder / "m.npz")
    )
    report("sysid train, 10 000 responses of 4096 taps", seconds, "s", most=30)
    report("  peak memory", peak, "GB", most=2)
    for kind in ("noise", "speech"):
        files = [
            str(folder / name) for name in ("long.npz", f"{kind}-x.wav", f"{kind}-y.wav", "h.npy")
        ]
        seconds, peak, _ = whole_process(program("sysid"), "identify", *files[:3], "-o", files[3])
        report(
            f"sysid identify, 60 s of {kind} at 48 kHz, 8192 taps, whole process",
            seconds,
            "s",
            most=2,
        )
        report("  peak memory", peak, "GB", most=1)
        x, y, noise = (
            soundfile.read(folder / f"{kind}-{name}.wav")[0] for name in ("x", "y", "noise")
        )
        left = (y - signal.oaconvolve(x, np.load(files[3]))[: len(y)])[8192:]
        report(
            "  residual over the noise",
            abs(10 * np.log10(left.var() / noise[8192:].var())),
            "dB",
            most=0.1,
        )
    start = ("sweep", "t60=0.2:0.8:4", "spread=0.1:1:4", "-o", str(folder / "sweep.csv"))
    report("sysid sweep, 4 × 4 cells of 50 trials", whole_process(program("sysid"), *start)[0], "s")


def apart(work: Callable[..., None], *arguments: object) -> None:
    """In a process of its own, since a child's peak memory counts what it was forked from."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(work, *arguments).result()


def main(folder: Path) -> None:
    apart(write_targets, folder)
    apart(targets, folder)
    for name, size in SIZES.items():
        print("{}: {} responses, {} taps, {} loudspeaker(s), {} s of speech".format(name, *size))
        apart(write_case, folder, *size)
        through_the_command_line(folder)
        apart(through_python, folder, *size)
        through_the_browser(folder, *size)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
