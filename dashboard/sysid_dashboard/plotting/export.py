"""A chart as a file: its data as CSV, or what HoloViews draws of it."""

import csv
import io
import itertools

import numpy as np

from sysid_core.arrays import one_of
from sysid_dashboard.plotting.drawing import Drawing

FORMATS = (".csv", ".pdf", ".svg", ".png", ".html")


def exported(chart: Drawing, suffix: str) -> bytes:
    if one_of(suffix, "format", FORMATS) == ".csv":
        return _table(chart)
    from sysid_dashboard.plotting import pictures  # HoloViews takes seconds to import

    return pictures.page(chart) if suffix == ".html" else pictures.picture(chart, suffix[1:])


def _table(chart: Drawing) -> bytes:
    """One row for each point. A band's upper edge and an image's value are in the column z."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["series", "x", "y", "z", "x_label", "y_label", *chart.settings])
    for layer in chart.layers:
        x, y, z = layer.points
        if z.ndim == 2:
            x, y = np.meshgrid(x, y)
        y_label = chart.right_label if layer.right else chart.y_label
        name, *rest = map(_cell, (layer.name, chart.x_label, y_label, *chart.settings.values()))
        points = itertools.zip_longest(*(values.ravel().tolist() for values in (x, y, z)))
        writer.writerows([name, *point, *rest] for point in points)
    return text.getvalue().encode("utf-8-sig")  # the mark lets spreadsheets read ρ and °


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from taking text for a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
