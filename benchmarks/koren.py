"""Koren's experiments and the simulator, with their peers in the same run."""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
from driver import program
from report import median_seconds, report, whole_process

import sysid_core as sysid
from sysid_core.acoustics.image_source import mirror
from sysid_core.experiments.settings import Scene

METHODS = ("--methods", "ls,global-pca,local-pca", "--json")


def simulator(taps: int, count: int) -> None:
    """Against a tuned peer: no high-pass, the least order that fills the taps, one image set."""
    scene = Scene(taps=taps)
    angles = np.column_stack([np.random.default_rng(0).uniform(0, 90, count), np.zeros(count)])
    points = scene.points(angles)
    order = int(mirror(scene.room, np.array(scene.mic), points, taps * 343 / scene.fs)[1].max())
    pra.constants.set("rir_hpf_enable", False)
    pra.constants.set("num_threads", 1)

    def peer() -> None:
        walls = pra.Material(scene.room.wall_absorption)
        room = pra.ShoeBox(scene.room.size, fs=scene.fs, materials=walls, max_order=order)
        room.add_source(scene.mic)
        room.add_microphone_array(points.T)
        room.compute_rir()

    def ours() -> None:
        sysid.simulate(scene.room, scene.mic, points, taps=taps, high_pass=False)

    theirs, mine = (median_seconds(work, 7, time.process_time) / count for work in (peer, ours))
    report(f"simulator, {count} sources, {taps} taps: CPU time a response", mine * 1e6, "µs")
    report(
        f"  against pyroomacoustics at order {order} ({theirs * 1e6:.0f} µs)",
        theirs / mine,
        "×",
        least=10,
    )


def experiments() -> None:
    runs = [whole_process(program("sysid"), "experiment", "azimuth", *METHODS) for _ in range(6)]
    result = json.loads(runs[0][2])
    at = result["snr_db"].index(10)
    mse = {name: curve["mean_mse_db"][at] for name, curve in result["methods"].items()}
    report(
        "azimuth, 10 dB SNR: ls from theory",
        abs(mse["ls"] - result["ls_theory_db"][at]),
        "dB",
        most=0.5,
    )
    report("  global-pca below ls", mse["ls"] - mse["global-pca"], "dB", least=8)
    report("  local-pca below ls", mse["ls"] - mse["local-pca"], "dB", least=15)
    seconds = statistics.median(run[0] for run in runs[1:])
    plain, _, curves = whole_process(
        sys.executable, str(Path(__file__).with_name("plain_script.py"))
    )
    report("sysid experiment azimuth, whole process", seconds, "s")
    report(f"  against the plain script ({plain:.1f} s)", plain / seconds, "×", least=45)
    print("  the plain script's MSE at 10 dB SNR:", [curve[at] for curve in json.loads(curves)])
    seconds, peak, _ = whole_process(program("sysid"), "experiment", "azimuth-elevation", *METHODS)
    report("sysid experiment azimuth-elevation, whole process", seconds, "s", most=4)
    report("  peak memory", peak, "GB", most=1)


if __name__ == "__main__":
    experiments()  # first, since a child's peak memory counts what it was forked from
    simulator(1024, 51)
    simulator(1024, 510)
    simulator(4096, 51)
    report(
        "sysid --help",
        median_seconds(lambda: whole_process(program("sysid"), "--help")),
        "s",
        most=0.3,
    )
