"""Impulse responses against time."""

import numpy as np

from sysid_core.acoustics.decay import Decay
from sysid_core.arrays import Floats, decibels
from sysid_core.experiments.results import LABELS
from sysid_core.experiments.settings import Scene
from sysid_dashboard.figures.chart import ACCENT, COLOURS, GREY, PALE, SOURCE, Chart, Layer, signed

TIME, AMPLITUDE = "Time (ms)", "Amplitude (linear)"


def milliseconds(samples: int, fs: float) -> Floats:
    return np.arange(samples) * 1000 / fs


def _percent(level_db: float) -> str:
    share = 100 * 10 ** (level_db / 10)
    if share < 1e-4:
        return "under 0.0001%"
    return np.format_float_positional(share, 2, fractional=False, trim="-") + "%"


def response_and_error(
    truth: Floats, estimate: Floats, method: str, fs: float, basis: str = ""
) -> Chart:
    time, error = milliseconds(len(truth), fs), estimate - truth
    misalignment = float(decibels(error @ error / (truth @ truth)))
    return Chart(
        TIME,
        AMPLITUDE,
        [
            Layer("line", "True", time, truth, colour=PALE, size=3),
            Layer("line", LABELS[method], time, estimate, colour=COLOURS[method], size=1),
            Layer("line", "Error", time, error, colour=SOURCE, size=1),
        ],
        f"{LABELS[method]} leaves an error with {_percent(misalignment)} of the response's energy: "
        f"a misalignment of {signed(misalignment)} dB.",
        basis,
    )


def energy_decay(decay: Decay, scene: Scene) -> Chart:
    """Schroeder's curve beside the straight line that Sabine's formula promises."""
    every = 1 + len(decay.level_db) // 400
    time = milliseconds(len(decay.level_db), scene.fs)[::every]
    layers = [
        Layer("line", "Measured", time, decay.level_db[::every], colour=ACCENT),
        Layer("rule", "Last tap", [1000 * scene.taps / scene.fs], colour=PALE),
    ]
    if scene.room.t60:
        layers.append(
            Layer(
                "line", "Sabine", [0, 1000 * scene.room.t60], [0, -60], colour=GREY, dash="dashed"
            )
        )
    return Chart(
        TIME,
        "Energy left (dB)",
        layers,
        f"The sound dies away by 60 dB in {decay.t60:.2f} s. Past the last tap lies "
        f"{_percent(decay.cut_off_db)} of its energy.",
        "one long response, source at 45°",
        y_range=(-65, 2),
        label_curves=True,
    )
