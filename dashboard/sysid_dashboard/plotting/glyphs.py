"""A chart's layers as Bokeh glyphs and their columns.

Each glyph costs the server about 6 ms for each visitor, so all of a chart's bands share one, and so
do its single points ("marks").
"""

from typing import Any

import numpy as np
from bokeh import models as bk
from bokeh.palettes import Viridis256

from sysid_dashboard.plotting.drawing import Layer

Columns = dict[str, Any]
_FEW = 16  # an array travels as two messages of its own, so a few numbers go sooner as a list


def grouped(layers: list[Layer]) -> dict[tuple[str, str], list[Layer]]:
    """The layers that each glyph draws, by the glyph's kind and name."""
    groups: dict[tuple[str, str], list[Layer]] = {}
    for layer in layers:
        if layer.kind == "points" and np.size(layer.x) <= 1:
            key = "marks", ""
        else:
            key = layer.kind, "" if layer.kind == "band" else layer.name
        groups.setdefault(key, []).append(layer)
    return groups


def glyph(kind: str, layer: Layer) -> Any:
    stroke = {"line_color": layer.colour, "line_dash": layer.dash, "line_alpha": layer.alpha}
    if kind == "line":
        return bk.Line(line_width=layer.size or 3, **stroke)
    if kind == "rule":
        return (bk.VSpan if np.size(layer.x) else bk.HSpan)(line_width=layer.size or 2, **stroke)
    if kind == "band":
        return bk.Patches(fill_color="colour", fill_alpha="alpha", line_color=None)
    if kind == "image":
        return bk.Image(image="z", color_mapper=bk.LinearColorMapper(Viridis256[::-1]))
    style = marker_style(layer)
    return bk.Scatter(**({name: name for name in style} if kind == "marks" else style))


def columns(kind: str, layers: list[Layer]) -> Columns:
    x, y, z = ([np.asarray(getattr(one, name), float) for one in layers] for name in "xyz")
    if kind == "marks":
        rows = [
            {"name": one.name, "x": across.item(), "y": up.item(), **marker_style(one)}
            for one, across, up in zip(layers, x, y, strict=True)
            if across.size
        ]
        names = ["name", "x", "y", *marker_style(layers[0])]
        return {name: [row[name] for row in rows] for name in names}
    if kind == "band":
        return {
            "xs": [[*along.tolist(), *along[::-1].tolist()] for along in x],
            "ys": [[*low.tolist(), *high[::-1].tolist()] for low, high in zip(y, z, strict=True)],
            "colour": [one.colour for one in layers],
            "alpha": [one.alpha for one in layers],
        }
    if kind == "image":
        (left, right), (bottom, top) = x[0], y[0]
        return {"z": z, "x": [left], "y": [bottom], "dw": [right - left], "dh": [top - bottom]}
    given = {name: v for name, v in (("x", x[0]), ("y", y[0])) if v.size or kind != "rule"}
    return {name: v if v.size > _FEW else v.tolist() for name, v in given.items()}


def marker_style(layer: Layer) -> Columns:
    size, stroked = layer.size or 9, layer.marker in ("ring", "cross")
    return {
        "marker": layer.marker.replace("ring", "circle"),
        "size": size,
        "fill_color": None if stroked else layer.colour,
        "line_color": layer.colour if stroked else "white" if size > 6 else None,
        "line_width": 2.5 if stroked else 1,
    }
