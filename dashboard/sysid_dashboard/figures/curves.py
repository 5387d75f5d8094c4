"""Errors against SNR."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import decibels
from sysid_core.experiments.example import Example
from sysid_core.experiments.results import LABELS, Curve, Results
from sysid_core.experiments.settings import HINDSIGHT
from sysid_dashboard.figures.chart import COLOURS, PALE, Chart, Layer, counted, signed


def curve_layers(
    x: ArrayLike,
    curves: Mapping[str, Curve],
    statistic: str = "mean",
    labels: Mapping[str, str] = LABELS,
    colours: Mapping[str, str] = COLOURS,
) -> list[Layer]:
    """A line and an interval for each method."""
    layers = []
    for name, curve in curves.items():
        middle, low, high = curve.level(statistic)
        label, colour = labels[name], colours[name]
        layers += [
            Layer("band", f"{label}, interval", x, low, high, colour, alpha=0.18, legend=False),
            Layer(
                "line",
                label,
                x,
                middle,
                colour=colour,
                dash="dotted" if name == HINDSIGHT else "solid",
            ),
        ]
    return layers


def holding(usual: tuple[float, float], layers: list[Layer]) -> tuple[float, float]:
    """The usual range in dB, widened in steps of 5 dB where a curve would leave it."""
    levels = np.concatenate([one.points[1] for one in layers if one.kind == "line"])
    low, high = 5 * np.floor(levels.min() / 5), 5 * np.ceil(levels.max() / 5)
    return (
        usual[0] if usual[0] <= levels.min() else low,
        usual[1] if usual[1] >= levels.max() else high,
    )


def levels_at(
    at: float, x: ArrayLike, curves: Mapping[str, Curve], statistic: str = "mean"
) -> dict[str, float]:
    """Each method's MSE in dB, read off its curve."""
    grid = np.asarray(x, float)
    return {
        name: float(np.interp(at, grid, one.level(statistic)[0])) for name, one in curves.items()
    }


def listed(levels: Mapping[str, float], labels: Mapping[str, str] = LABELS) -> str:
    """Methods with their levels in dB, best first."""
    best_first = sorted(levels, key=levels.__getitem__)
    return ", ".join(f"{labels[name]} {signed(levels[name])}" for name in best_first) + " dB"


def snr_mark(snr: float) -> Layer:
    return Layer("rule", "Current SNR", [snr], colour=PALE, legend=False)


def _basis(results: Results) -> str:
    wanted = counted(results.experiment.trials, "trial")
    return f"{results.experiment.grid}, {len(results.outcomes)} of {wanted}"


def mse_curves(
    results: Results, snr: float = 10, statistic: str = "mean", example: Example | None = None
) -> Chart:
    """Koren's Figs. 1a and 2a, with the bound, one SNR and perhaps one source's errors marked."""
    snrs = results.experiment.snrs
    layers = curve_layers(snrs, results.curves, statistic)
    layers += [
        Layer("line", "Cramér-Rao bound", snrs, results.bound_db, dash="dashed", size=2),
        snr_mark(snr),
    ]
    for name, mse in example.mse.items() if example else ():
        if name in results.curves:
            label = f"{LABELS[name]}, this source"
            layers.append(
                Layer("points", label, [snr], decibels([mse]), colour=COLOURS[name], legend=False)
            )
    if example:
        layers.append(Layer("points", "This source"))  # the dots' entry in the legend
    highest = results.theory_db(results.experiment.scene.taps).max()
    levels = levels_at(snr, snrs, results.curves, statistic)
    return Chart(
        "SNR (dB)",
        f"{statistic.capitalize()} MSE (dB)",
        layers,
        f"At {signed(snr, 0)} dB SNR: {listed(levels)}",
        _basis(results),
        x_range=(min(snrs) - 1, max(snrs) + 1),
        y_range=holding((results.bound_db.min() - 3, highest + 5), layers),
        label_curves=True,
    )


def wrong_clusters(results: Results, snr: float = 10) -> Chart:
    """How often each rule solves in a cluster more than one grid step from the source."""
    snrs = results.experiment.snrs
    rates = {
        n: 100 * c.wrong_cluster for n, c in results.curves.items() if c.wrong_cluster is not None
    }
    layers = [Layer("line", LABELS[n], snrs, rate, colour=COLOURS[n]) for n, rate in rates.items()]
    now = ", ".join(f"{LABELS[n]} {np.interp(snr, snrs, rate):.0f}%" for n, rate in rates.items())
    return Chart(
        "SNR (dB)",
        "Wrong cluster (%)",
        [*layers, snr_mark(snr)],
        f"More than one step from the source at {signed(snr, 0)} dB SNR: {now}"
        if rates
        else "Show a local method to see how often it picks a wrong cluster.",
        _basis(results),
        y_range=(-2, 102),
    )
