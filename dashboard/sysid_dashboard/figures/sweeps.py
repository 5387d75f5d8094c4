"""A sweep as a map, or as curves if it has one setting."""

from typing import Any

import numpy as np

from sysid_core.experiments.results import LABELS
from sysid_core.experiments.sweep import Sweep
from sysid_dashboard.figures.chart import COLOURS, Chart, Layer, signed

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
    """One method's mean MSE over the grid, drawn by HoloViews. Impossible cells stay blank.

    The colours span all methods, so that maps of one sweep compare.
    """
    import holoviews as hv  # slow to import, and needed nowhere else

    hv.renderer("bokeh")
    rows, names = [row for row in found.rows if row["method"] == method], list(found.over)
    done = {tuple(row[n] for n in names): row["mean_mse_db"] for row in rows if not row["error"]}
    labels, axes = (
        [AXES.get(name, name) for name in names],
        [sorted(v) for v in found.over.values()],
    )
    element: Any
    if len(names) == 1:
        levels = np.array([done.get((x,), np.nan) for x in axes[0]])
        layer, y_label = (
            Layer("line", LABELS[method], axes[0], levels, colour=COLOURS[method]),
            _MSE,
        )
        element = hv.Curve((axes[0], levels), labels, _MSE).opts(
            color=COLOURS[method], line_width=3
        )
    else:
        levels = np.array([[done.get((x, y), np.nan) for x in axes[0]] for y in axes[1]])
        layer, y_label = Layer("cells", _MSE, axes[0], axes[1], levels, legend=False), labels[1]
        scored = [row["mean_mse_db"] for row in found.rows if not row["error"]] or [0]
        ticks = [[f"{value:g}" for value in axis] for axis in axes]
        element = hv.HeatMap((*ticks, levels), labels, _MSE).opts(
            cmap="viridis_r", colorbar=True, clabel=_MSE, clim=(min(scored), max(scored) + 1e-9)
        )
    reading = f"{LABELS[method]}: no result yet"
    if done:
        best = min(done, key=done.__getitem__)
        where = ", ".join(f"{label} = {value:g}" for label, value in zip(labels, best, strict=True))
        worst = signed(max(done.values()))
        reading = f"{LABELS[method]} is best at {where}: {signed(done[best])} dB; worst {worst} dB"
    causes = [row["error"] for row in rows if row["error"]]
    return Chart(
        labels[0],
        y_label,
        [layer],
        reading,
        f"{len(rows)} of {levels.size} cells",
        title=LABELS[method],
        notes=(f"{len(causes)} cell(s) are impossible, such as: {causes[0]}",) if causes else (),
        element=element.opts(
            responsive=True,
            tools=["hover"],
            toolbar=None,
            default_tools=[],
            backend_opts={"plot.output_backend": "canvas"},
        ),
    )
