"""A chart's layers as HoloViews elements.

Options are set on the elements where they can be, since `*` forgets an overlay's own.
"""

import contextlib
import functools
import importlib
from collections.abc import Iterator
from typing import Any

import holoviews as hv
import numpy as np
from bokeh.models import LinearAxis, Range1d

from sysid_core.arrays import Floats
from sysid_dashboard.plotting.drawing import Drawing, Layer
from sysid_dashboard.plotting.glyphs import marker_style
from sysid_dashboard.plotting.turns import one_at_a_time

Options = dict[str, Any]
_HAD_BACKEND = bool(hv.Store.renderers)  # whether the caller chose one before we loaded any
_MODULES = {"bokeh": "holoviews.plotting.bokeh", "matplotlib": "holoviews.plotting.mpl"}
_MARKERS = {"circle": "o", "cross": "+", "diamond": "D", "square": "s", "triangle": "^"}
_BELOW = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.15), "ncols": 3, "frameon": False}
_WHOLE: dict[str, Options] = {
    "bokeh": {
        "legend_position": "right",
        "shared_axes": False,
        "backend_opts": {"plot.output_backend": "canvas"},  # a browser has few WebGL contexts
    },
    "matplotlib": {"legend_opts": _BELOW},
}


@contextlib.contextmanager
def loaded(*backends: str) -> Iterator[None]:
    """Have HoloViews to this thread, with back ends that `hv.extension` would make current."""
    with one_at_a_time:
        current = hv.Store.current_backend
        try:
            for backend in backends:
                importlib.import_module(_MODULES[backend])
            if current not in hv.Store.renderers:  # options are refused until one is current
                hv.Store.current_backend = backends[0]
            yield
        finally:
            hv.Store.current_backend = current


@functools.cache
def default_to_bokeh() -> None:
    """Choose Bokeh for what is shown, unless the caller has chosen."""
    if not _HAD_BACKEND:
        with one_at_a_time:
            importlib.import_module(_MODULES["bokeh"])
            hv.Store.set_current_backend("bokeh")


def overlay(chart: Drawing, *backends: str, in_card: bool = False) -> Any:
    styles: Options = {
        "bokeh": functools.partial(_bokeh, in_card=in_card),
        "matplotlib": _matplotlib,
    }
    layers = chart.layers or [Layer("points", "", legend=False)]
    with loaded(*backends):
        drawn = [_element(chart, layer) for layer in layers]
        whole = hv.Overlay(drawn)
        for backend in backends:
            for layer, element in zip(layers, drawn, strict=True):
                options = _common(chart, layer) | styles[backend](chart, layer)
                element.opts(backend=backend, axiswise=True, **options)
            whole.opts(backend=backend, axiswise=True, **_WHOLE[backend])
    return whole


def _element(chart: Drawing, layer: Layer) -> Any:
    x, y, z = layer.points
    across = hv.Dimension(chart.x_label or "x", range=chart.x_range or (None, None))
    up = hv.Dimension(chart.y_label or "y", range=chart.y_range or (None, None))
    if layer.right:
        up = hv.Dimension(chart.right_label, range=chart.right_range)
    match layer.kind:
        case "rule" if layer.right:  # HoloViews' own rules know only the left axis
            ends = chart.x_range or chart.layers[0].points[0][[0, -1]]
            return hv.Curve((list(ends), np.repeat(y, 2)), across, up, label=layer.name)
        case "rule":
            lines, at, along = (hv.VLines, x, across) if x.size else (hv.HLines, y, up)
            return lines(at, [along], label=layer.name)
        case "band":
            return hv.Area((x, y, z), across, [up, f"{up.name}, upper"], label=layer.name)
        case "image":
            bounds = tuple(np.array([layer.x, layer.y], float).T.ravel())
            return hv.Image(z[::-1], [across, up], layer.name, bounds=bounds)
        case "cells":  # not a HeatMap, which in Matplotlib sorts its cells apart from their labels
            return hv.QuadMesh((_edges(x), _edges(y), z), [across, up], layer.name)
        case "points" if layer.legend and not x.size:  # an empty one has no entry in the legend
            x = y = np.array([np.nan])
    return (hv.Curve if layer.kind == "line" else hv.Scatter)((x, y), across, up, label=layer.name)


def _edges(centres: Floats) -> Floats:
    half = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.5])
    return np.r_[
        centres[0] - half[0], centres[:-1] + half[: len(centres) - 1], centres[-1] + half[-1]
    ]


def _common(chart: Drawing, layer: Layer) -> Options:
    options: Options = {"title": chart.title, "show_legend": layer.legend}
    options |= {"xlabel": chart.x_label, "ylabel": chart.y_label, "apply_ranges": not layer.right}
    if chart.log_x:
        options["logx"] = True
    if chart.equal_axes:
        options |= {"data_aspect": 1, "padding": 0.05}
    if layer.kind == "cells":
        for name, values in zip(("xticks", "yticks"), layer.points, strict=False):
            options[name] = [(at, f"{at:g}") for at in values[:: 1 + len(values) // 11].tolist()]
    if layer.kind in ("image", "cells"):
        has_values = bool(chart.colour_range or np.isfinite(layer.points[2]).any())
        options |= {"cmap": "viridis_r", "colorbar": has_values, "clabel": layer.name}
        return options | {"clim": chart.colour_range or (np.nan, np.nan), "show_legend": False}
    return options | {"color": layer.colour, "alpha": layer.alpha, "show_grid": True}


def _bokeh(chart: Drawing, layer: Layer, in_card: bool) -> Options:
    options: Options = {"hooks": [_bokeh_right_axis] * layer.right}
    if in_card:
        options |= {"responsive": True, "title": "", "show_legend": False, "toolbar": None}
        options |= {"default_tools": []}
    else:
        options["active_tools"] = ["pan"]  # the wheel scrolls the notebook
        options |= {"frame_height": 320} | ({} if chart.equal_axes else {"frame_width": 480})
    if layer.kind in ("band", "cells"):
        options["line_alpha"] = 0
    if layer.kind == "points":
        options |= marker_style(layer)
    elif layer.kind in ("line", "rule"):
        options |= {"line_dash": layer.dash, "line_width": layer.size or 2.5}
    return options if layer.kind in ("rule", "band") else options | {"tools": ["hover"]}


def _matplotlib(chart: Drawing, layer: Layer) -> Options:
    options: Options = {"show_frame": True, "gridstyle": {"grid_alpha": 0.25}}
    if not chart.equal_axes:
        options["aspect"] = "auto"
    if layer.right or layer.kind == "rule":
        options["hooks"] = [_matplotlib_right_axis if layer.right else _list_rule_in_legend]
    if layer.kind == "points":
        style = marker_style(layer)
        options |= {"marker": _MARKERS[style["marker"]], "s": (0.7 * style["size"]) ** 2}
        edge: Options = {
            "ring": {"facecolors": "none", "edgecolors": layer.colour},
            "cross": {"edgecolors": None},
        }
        return options | {"linewidth": 0.6 * style["line_width"]} | edge.get(layer.marker, {})
    if layer.kind in ("line", "rule"):
        return options | {"linestyle": layer.dash, "linewidth": 0.6 * (layer.size or 3)}
    return options | ({"linewidth": 0} if layer.kind == "band" else {})


def _list_rule_in_legend(plot: Any, element: Any) -> None:
    plot.handles["artist"] = plot.handles["annotations"][0]


# Hooks, since HoloViews' own `multi_y` is for Bokeh only, and is lost by `*`.
def _bokeh_right_axis(plot: Any, element: Any) -> None:
    figure, scale = plot.state, element.vdims[0]
    if "right" not in figure.extra_y_ranges:
        figure.extra_y_ranges["right"] = Range1d(*scale.range)
        figure.right.insert(0, LinearAxis(y_range_name="right", axis_label=scale.label))
    plot.handles["glyph_renderer"].y_range_name = "right"


def _matplotlib_right_axis(plot: Any, element: Any) -> None:
    left, scale = plot.handles["axis"], element.vdims[0]
    twins = [one for one in left.get_shared_x_axes().get_siblings(left) if one is not left]
    right = twins[0] if twins else left.twinx()
    right.set(ylabel=scale.label, ylim=scale.range)
    plot.handles["artist"].set_transform(right.transData)
