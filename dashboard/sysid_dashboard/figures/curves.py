"""Errors against SNR."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import decibels
from sysid_core.estimators.methods import METHODS
from sysid_core.experiments.example import Example
from sysid_core.experiments.results import LABELS, Curve, Results
from sysid_core.experiments.settings import HINDSIGHT
from sysid_dashboard.figures.chart import COLOURS, PALE, Chart, Layer, counted, signed
from sysid_dashboard.figures.wording import effect

_ON_THE_BOUND = 1.5  # dB above it, within which an error counts as having reached it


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


def _against_bound(results: Results, snr: float) -> str:
    """Whether Auto's mean reaches the bound at this SNR, or why not."""
    snrs, excess = results.experiment.snrs, results.curves["auto"].level()[0] - results.bound_db
    if np.interp(snr, snrs, excess) < _ON_THE_BOUND:
        return "It reaches the bound."
    if snr < snrs[excess.argmin()]:
        return "Noise hides the position."
    return "Its model now limits it."


def _gain_of_training(results: Results, snr: float, statistic: str) -> str:
    levels = levels_at(snr, results.experiment.snrs, results.curves, statistic)
    trained = [name for name in levels if name == HINDSIGHT or METHODS[name].learned]
    if not trained or "ls" not in levels:
        return f"At {signed(snr, 0)} dB SNR, the error is: {listed(levels)}."
    best = min(trained, key=levels.__getitem__)
    verdict = _against_bound(results, snr) if (best, statistic) == ("auto", "mean") else ""
    return (
        f"At {signed(snr, 0)} dB SNR, training {effect(levels['ls'] - levels[best])}: from "
        f"{signed(levels['ls'])} to {signed(levels[best])} dB with {LABELS[best]}. {verdict}"
    ).strip()


def mse_curves(
    results: Results, snr: float = 10, statistic: str = "mean", example: Example | None = None
) -> Chart:
    """Koren's Figs. 1a and 2a, with the bound, one SNR and perhaps one source's errors marked."""
    snrs = results.experiment.snrs
    layers = curve_layers(snrs, results.curves, statistic)
    if statistic == "mean":  # a median may lie below the bound
        bound = Layer("line", "Cramér-Rao bound", snrs, results.bound_db, dash="dashed", size=2)
        layers.append(bound)
    layers.append(snr_mark(snr))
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
        _gain_of_training(results, snr, statistic),
        _basis(results),
        x_range=(min(snrs) - 1, max(snrs) + 1),
        y_range=holding((results.bound_db.min() - 3, highest + 5), layers),
        details=f"At {signed(snr, 0)} dB SNR: {listed(levels)}. The Cramér-Rao bound on the mean "
        f"is {signed(np.interp(snr, snrs, results.bound_db))} dB.",
        label_curves=True,
    )


def wrong_clusters(results: Results, snr: float = 10) -> Chart:
    """How often each rule solves in a cluster more than one grid step from the source."""
    snrs = results.experiment.snrs
    rates = {
        n: 100 * c.wrong_cluster for n, c in results.curves.items() if c.wrong_cluster is not None
    }
    layers = [Layer("line", LABELS[n], snrs, rate, colour=COLOURS[n]) for n, rate in rates.items()]
    now = "; ".join(
        f"{np.interp(snr, snrs, rate):.0f}% of trials for {LABELS[n]}" for n, rate in rates.items()
    )
    return Chart(
        "SNR (dB)",
        "Wrong cluster (%)",
        [*layers, snr_mark(snr)],
        f"At {signed(snr, 0)} dB SNR, the wrong cluster is picked in {now}."
        if rates
        else "Show a local method to see how often it picks a wrong cluster.",
        _basis(results),
        y_range=(-2, 102),
        label_curves=True,
    )
