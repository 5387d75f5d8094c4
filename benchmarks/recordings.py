"""`identify` with no options, on real recordings and on simulated faults of them."""

import os
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
import studio
from driver import program
from report import report, whole_process
from scipy import signal
from studio import FS, db, error_db, noisy, source, through

import sysid_core as sysid
from sysid_core.arrays import Floats

FAULTS = ("clean", "coloured noise", "double talk", "moving", "jumping", "tail", "clipping")


def measured_by_command(h: Floats, folder: Path) -> tuple[Floats, Floats, float, float]:
    """Play `sysid signal`'s sweep, 10 s at 48 kHz, through h, and identify it into h.wav.

    Returns what was played and heard, and the command's seconds and gigabytes.
    """
    played, heard, response = (str(folder / f"{name}.wav") for name in "xyh")
    whole_process(program("sysid"), "signal", "sweep", "--seconds", "10", "-o", played)
    x = soundfile.read(played)[0]
    # With more noise, division is itself several dB off where the response is weak.
    y = noisy(np.roll(through(x, h), 7000, axis=-1), 60, np.random.default_rng(0), pole=0.9)
    y *= 0.5 / abs(y).max()
    soundfile.write(heard, y.T, 48_000, "PCM_24")
    command = program("sysid"), "identify", played, heard, "-o", response
    return x, y, *whole_process(*command, *["--microphones"] * (h.ndim - 1))[:2]


def whole_command(folder: Path) -> None:
    h = studio.decay(16_000, np.random.default_rng(0))
    *_, seconds, gigabytes = measured_by_command(h, folder)
    report("sysid identify, 10 s of sweeps at 48 kHz", seconds, "s", most=3)
    report("  memory", gigabytes, "GB", most=1)


def real_sweeps(data: Path, folder: Path) -> None:
    files = (str(data / f"sweep_room/{name}.wav") for name in ("played", "microphone"))
    response = str(folder / "h.wav")
    seconds, gigabytes, _ = whole_process(program("sysid"), "identify", *files, "-o", response)
    report("sysid identify, the real sweep of 10 s at 48 kHz", seconds, "s", most=3)
    report("  memory", gigabytes, "GB", most=1)

    def against_division(what: str, x: Floats, y: Floats) -> None:
        gap = studio.gap_to_division(soundfile.read(response)[0].T, x, y, 48_000)
        report(f"{what}: worst third octave against division", gap, "dB", most=1)

    against_division("real sweep", *studio.pair(data, "sweep_room/"))
    # The taps are taken as if at 48 kHz: resampled from 16 kHz, they would be empty above 8 kHz.
    x, y, *_ = measured_by_command(studio.two_ears(data, 30), folder)
    against_division("sweeps through two measured ears", x, y)


def noise_in_measured_rooms(data: Path) -> None:
    rng = np.random.default_rng(1)
    freja = sysid.read_training(data / "kth_freja/FrejaRIR.mat")
    swept = studio.divided(*studio.pair(data, "sweep_room/"))[24_000:72_000]
    rooms = {
        "Surrey": (studio.two_ears(data, -45)[0], FS),
        "Freja": (freja.rows(np.array([40]))[0], freja.fs),
        "swept room": (signal.resample_poly(swept, 1, 3), FS),
    }
    for (name, (h, fs)), snr in product(rooms.items(), (15, 35)):
        x, seen = source("noise", 8 * FS, rng), 6 * FS
        y = noisy(through(x, h)[: len(x)], snr, rng, pole=0.95)
        by_hand = {"method": "ls", "offset": 0, "drift": 0}
        lengths = [by_hand | {"taps": taps} for taps in (1024, 2048, 4096, 8192, 16_384)]
        estimates = (sysid.identify(None, x[:seen], y[:seen], fs=fs, **o) for o in [{}, *lengths])
        auto, *plain = (error_db(one.predict(x)[seen:], y[seen:]) for one in estimates)
        what = f"{name}, {snr} dB SNR: unseen quarter over the best ls ({min(plain):.1f} dB)"
        report(what, auto - min(plain), "dB", most=0.5)


def real_call(data: Path) -> None:
    x, y = studio.pair(data, "real_calls/farend_singletalk_")
    left = error_db(sysid.identify(None, x, y, fs=FS).predict(x), y)
    report("real call: echo explained", -left, "dB", least=20)


def drifting_speech(data: Path) -> None:
    x = np.concatenate([soundfile.read(file)[0] for file in sorted(data.glob("speech/*.wav"))])
    sound = through(x, studio.two_ears(data, 30)[0])
    clean = studio.sampled(sound, len(sound), late=500, ppm=70)
    estimate = sysid.identify(None, x, noisy(clean, 30, np.random.default_rng(2)), fs=FS)
    report("speech at 70 ppm: error of the drift", abs((estimate.drift or 0) - 70), "ppm", most=1)
    report("  error", error_db(estimate.predict(x), clean), "dB", most=-33)


def with_fault(fault: str, x: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The loudspeaker's sound at the microphone, and the recording of it."""
    along = rng.uniform(0, 0.2)
    clean = through(x, studio.from_line(along, taps=2048))
    if fault == "moving":
        path = along + np.linspace(0, rng.uniform(0.01, 0.3), 60)
        clean = studio.moving(x, studio.from_line(path, taps=2048))
    elif fault == "jumping":
        jump = int(rng.uniform(0.3, 0.7) * len(x))
        clean[jump:] = through(x, studio.from_line(along + 0.1, taps=2048))[jump:]
    elif fault == "tail":
        clean = through(x, studio.decay(8000, rng))
    clean = np.pad(clean, (rng.integers(4000), 2000))
    y = noisy(clean, 30, rng, pole=0.95 * (fault == "coloured noise"))
    if fault == "double talk":
        y += studio.second_talker(clean, rng)
    elif fault == "clipping":
        level = np.quantile(abs(y), 0.9)
        y = np.clip(y, -level, level)
    return clean, y


def honesty(draws: int = 2) -> None:
    hopeful, false = [], 0
    for seed, (fault, kind, _) in enumerate(product(FAULTS, studio.SOURCES, range(draws))):
        rng = np.random.default_rng([3, seed])
        x = source(kind, 3 * FS, rng)
        clean, y = with_fault(fault, x, rng)
        estimate = sysid.identify(None, x, y, fs=FS, taps=1024 if fault == "tail" else None)
        actual = error_db(estimate.predict(x), clean)
        # A source that is not found comes with no promise.
        hopeful.append(actual - db(estimate.predicted_error) if estimate.found else 0)
        if hopeful[-1] > 4 or not estimate.found:
            said = f"{hopeful[-1]:.1f} dB too hopeful" if estimate.found else "not found"
            print(f"  {kind}, {fault} (seed {seed}): error {actual:.1f} dB, {said}")
        if fault in FAULTS[:2] and (studio.problems(estimate) or estimate.drift):
            false += 1
            print(f"  {kind}, {fault} (seed {seed}): {estimate.findings}")
    share = 100 * np.mean(np.greater(hopeful, 4))
    report(f"predicted error over 4 dB too hopeful, of {len(hopeful)} cases", share, "%", most=5)
    report("clean recordings with a false finding", false, "", most=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        whole_command(Path(scratch))
        if "SYSID_DATA" in os.environ:
            data = Path(os.environ["SYSID_DATA"])
            real_sweeps(data, Path(scratch))
            noise_in_measured_rooms(data)
            real_call(data)
            drifting_speech(data)
    honesty()
