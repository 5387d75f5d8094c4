"""A chart as a file: its data as CSV, or a picture for publication."""

import csv
import io
import itertools
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sysid_core.arrays import one_of
from sysid_dashboard.figures.chart import Chart, Layer

FORMATS = (".csv", ".pdf", ".svg", ".png")
_MARKERS = {
    "circle": "o",
    "ring": "o",
    "cross": "+",
    "diamond": "D",
    "square": "s",
    "triangle": "^",
}


def exported(chart: Chart, suffix: str) -> bytes:
    if suffix == ".html" and chart.element is not None:
        import holoviews as hv

        page = io.StringIO()
        hv.save(chart.element, page, "html", resources="inline", title=chart.reading)
        return page.getvalue().encode()
    return (
        _table(chart)
        if one_of(suffix, "format", FORMATS) == ".csv"
        else _picture(chart, suffix[1:])
    )


def _table(chart: Chart) -> bytes:
    """One row for each point. A band's upper edge and an image's value are in the column z."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["series", "x", "y", "z", "x_label", "y_label"])
    for layer in chart.layers:
        x, y, z = (np.asarray(values, float) for values in (layer.x, layer.y, layer.z))
        if layer.kind == "image":
            centres = (
                np.linspace(ends[0], ends[1], 2 * n + 1)[1::2]
                for ends, n in zip((x, y), z.shape[::-1], strict=True)
            )
            x, y = centres
        if z.ndim == 2:
            x, y = np.meshgrid(x, y)
        labels = chart.x_label, chart.right_label if layer.right else chart.y_label
        points = itertools.zip_longest(*(values.ravel().tolist() for values in (x, y, z)))
        writer.writerows([layer.name, *point, *labels] for point in points)
    return text.getvalue().encode("utf-8-sig")  # the mark lets spreadsheets read ρ and °


def _picture(chart: Chart, kind: str) -> bytes:
    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(alpha=0.25)
    right = axes.twinx() if chart.right_label else axes
    for layer in chart.layers:
        _draw(right if layer.right else axes, layer)
    if chart.right_label:
        right.set(ylabel=chart.right_label, ylim=chart.right_range)
    axes.set(xlim=chart.x_range, ylim=chart.y_range, aspect="equal" if chart.equal_axes else "auto")
    if any(layer.legend and layer.kind != "image" for layer in chart.layers):
        figure.legend(loc="outside lower center", ncols=3, frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=300)
    return file.getvalue()


def _draw(axes: Axes, layer: Layer) -> None:
    x, y, z = (np.asarray(values, float) for values in (layer.x, layer.y, layer.z))
    common: dict[str, Any] = {
        "color": layer.colour,
        "alpha": layer.alpha,
        "label": layer.name if layer.legend else None,
    }
    stroke: dict[str, Any] = common | {
        "linestyle": layer.dash,
        "linewidth": 0.6 * (layer.size or 3),
    }
    if layer.kind == "line":
        axes.plot(x, y, **stroke)
    elif layer.kind == "band":
        axes.fill_between(x, y, z, linewidth=0, **common)
    elif layer.kind == "rule":
        (axes.axvline if x.size else axes.axhline)(*x, *y, **stroke)
    elif layer.kind == "image":
        extent = x[0], x[1], y[0], y[1]
        image = axes.imshow(
            z, "viridis_r", origin="lower", extent=extent, aspect="auto", interpolation="none"
        )
        axes.figure.colorbar(image, label=layer.name)
    elif layer.kind == "cells":
        axes.figure.colorbar(axes.pcolormesh(x, y, z, cmap="viridis_r"), label=layer.name)
    else:
        fill = "none" if layer.marker == "ring" else layer.colour
        axes.plot(
            x,
            y,
            _MARKERS[layer.marker],
            markersize=0.7 * (layer.size or 9),
            markerfacecolor=fill,
            **common,
        )
