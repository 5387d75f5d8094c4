"""A sweep as a map, or as curves if it has one setting."""

import math
from dataclasses import replace

import numpy as np

from sysid_core.experiments.results import LABELS
from sysid_core.experiments.sweep import Cell, Sweep
from sysid_dashboard.figures.chart import COLOURS, Chart, Layer, counted, signed
from sysid_dashboard.figures.wording import fold

AXES = {
    "t60": "T60 (s)",
    "spread": "Spread (°)",
    "snr": "SNR (dB)",
    "k": "Components k",
    "width": "Width (m)",
    "length": "Length (m)",
    "height": "Height (m)",
    "distance": "Distance (m)",
}
_MSE = "Mean MSE (dB)"


def sweep_map(found: Sweep, method: str) -> Chart:
    """One method's mean MSE over the grid. Impossible cells stay blank.

    The colours, or the axis of a curve, span all methods, so that charts of one sweep compare.
    """
    rows, names = [row for row in found.rows if row["method"] == method], list(found.over)
    done = {tuple(row[n] for n in names): row["mean_mse_db"] for row in rows if not row["error"]}
    labels, axes = [AXES.get(n, n) for n in names], [sorted(v) for v in found.over.values()]
    scored = [row["mean_mse_db"] for row in found.rows if not row["error"]]
    # Whole decibels, and at least one, so that equal errors have a scale too.
    span = (math.ceil(min(scored)) - 1, math.floor(max(scored)) + 1) if scored else None
    if is_curve := len(names) == 1:
        levels = np.array([done.get((x,), np.nan) for x in axes[0]])
        line = Layer("line", LABELS[method], axes[0], levels, colour=COLOURS[method])
        layers = [line]
        if len(done) < 2 or np.isnan(levels).any():  # a cell with no neighbour makes no line
            layers.append(replace(line, kind="points", name="Cells", legend=False))
    else:
        levels = np.array([[done.get((x, y), np.nan) for x in axes[0]] for y in axes[1]])
        layers = [Layer("cells", _MSE, axes[0], axes[1], levels, legend=False)]
    reading = f"{LABELS[method]}: no result" + " yet" * (found.progress < 1)
    if done:
        best = min(done, key=done.__getitem__)
        where = ", ".join(f"{label} = {value:g}" for label, value in zip(labels, best, strict=True))
        worst = max(done.values())
        reading = (
            f"{LABELS[method]} is best at {where}: {signed(done[best])} dB. "
            f"Its error varies {fold(worst - done[best])}, up to {signed(worst)} dB."
        )
    causes = [row["error"] for row in rows if row["error"]]
    impossible = (
        f"{len(causes)} cells are impossible, such as" if causes[1:] else "One cell is impossible"
    )
    fixed = {n: row[n] for row in rows[:1] for n in vars(Cell()) if n not in names}
    return Chart(
        labels[0],
        _MSE if is_curve else labels[1],
        layers,
        reading,
        f"{len(rows)} of {counted(levels.size, 'cell')}",
        y_range=span if is_curve else None,
        title=LABELS[method],
        notes=(f"{impossible}: {causes[0]}",) if causes else (),
        colour_range=span,
        settings={"method": method, **fixed},
        live=False,
    )
