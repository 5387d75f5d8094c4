"""A chart drawn in Bokeh. A redraw sends only the data that changed.

A visitor's page costs the server about a millisecond for each Bokeh model, so this builds bare
glyphs and shares what it can, where `bokeh.plotting` would make several models more for each.
"""

import contextlib
from typing import Any

import numpy as np
from bokeh import models as bk

from sysid_dashboard.plotting import glyphs
from sysid_dashboard.plotting.drawing import Drawing, Layer

_POSITION = ("x", "$snap_x{0.[000]}"), ("y", "@y{0.[0000]}")


class LivePlot:
    """The axes follow the first chart's form; later charts change data, labels and ranges."""

    def __init__(self, chart: Drawing, *, zoom: bool) -> None:
        def extent(limits: object) -> Any:
            return bk.Range1d() if limits else bk.DataRange1d(only_visible=True, range_padding=0.06)

        self._hover = _hover([], ("", "$name"), *_POSITION)
        zoom = zoom and not chart.right_label
        tools = [self._hover, *([bk.BoxZoomTool(), bk.ResetTool()] if zoom else [])]
        common = {
            "ticker": bk.BasicTicker(),
            "formatter": bk.BasicTickFormatter(),
            "major_label_policy": bk.AllLabels(),
            "axis_label_standoff": 3,  # pixels; a card on a small screen has few to spare
            "major_label_standoff": 3,
        }
        x_axis, y_axis = bk.LinearAxis(**common), bk.LinearAxis(**common)
        if chart.log_x:
            x_axis.ticker = bk.FixedTicker(ticks=np.outer(10 ** np.arange(7), [1, 3]).ravel())
        self.figure = bk.Plot(
            x_scale=bk.LogScale() if chart.log_x else bk.LinearScale(),
            sizing_mode="stretch_both",
            toolbar=bk.Toolbar(tools=tools, logo=None, autohide=True, active_drag=None),
            toolbar_location="right" if zoom else None,
            x_range=extent(chart.x_range),
            y_range=extent(chart.y_range),
            match_aspect=chart.equal_axes,
            min_border=6,
            title=None,
            below=[x_axis],
            left=[y_axis],
        )
        if not any(layer.kind == "image" for layer in chart.layers):  # it would cross the image
            self.figure.center = [
                bk.Grid(axis=axis, dimension=index) for index, axis in enumerate([x_axis, y_axis])
            ]
        if chart.right_label:
            self.figure.extra_y_ranges = {"right": bk.Range1d()}
            self.figure.right.append(
                bk.LinearAxis(y_range_name="right", axis_label=chart.right_label, **common)
            )
        self._no_selection = {"selected": bk.Selection(), "selection_policy": bk.UnionRenderers()}
        self._no_filter = bk.AllIndices()
        self._renderers: dict[Any, Any] = {}
        self._limits: dict[str, tuple[float, float]] = {}
        self._drawn: dict[Any, list[Layer]] = {}
        self.show(chart)

    def show(self, chart: Drawing) -> None:
        plot = self.figure
        plot.below[0].axis_label, plot.left[0].axis_label = chart.x_label, chart.y_label
        self._set_range("x", plot.x_range, chart.x_range)
        self._set_range("y", plot.y_range, chart.y_range)
        if chart.right_label:
            self._set_range("right", plot.extra_y_ranges["right"], chart.right_range)
        groups = glyphs.grouped(chart.layers)
        for key, renderer in self._renderers.items():
            if (key in groups) != (key in self._drawn):
                renderer.visible = key in groups
            if key in groups and not _same(groups[key], self._drawn.get(key, [])):
                renderer.data_source.data = glyphs.columns(key[0], groups[key])
        if new := [key for key in groups if key not in self._renderers]:
            # Frozen, the document takes stock of its models once, and not for each new one.
            with plot.document.models.freeze() if plot.document else contextlib.nullcontext():
                self._renderers |= {key: self._renderer(*key, groups[key]) for key in new}
                drawn = sorted(self._renderers, key=lambda key: key[0] == "marks")  # on top
                plot.renderers = [self._renderers[key] for key in drawn]
                self._hover.renderers = [
                    one
                    for (kind, _), one in self._renderers.items()
                    if kind == "line" or (kind == "points" and one.glyph.size > 3)  # not a cloud
                ]
        self._drawn = groups

    def _set_range(self, axis: str, bokeh_range: Any, limits: tuple[float, float] | None) -> None:
        # Only when the limits change, so that a visitor's zoom survives a redraw.
        if limits and limits != self._limits.get(axis):
            self._limits[axis] = limits
            start, end = map(float, limits)
            bokeh_range.update(start=start, end=end, reset_start=start, reset_end=end)

    def _renderer(self, kind: str, name: str, layers: list[Layer]) -> Any:
        data = glyphs.columns(kind, layers)
        renderer = bk.GlyphRenderer(
            data_source=bk.ColumnDataSource(data, name=name, **self._no_selection),
            view=bk.CDSView(filter=self._no_filter),
            glyph=glyphs.glyph(kind, layers[0]),
            name=name,
            level={"band": "underlay", "image": "image"}.get(kind, "glyph"),
            y_range_name="right" if layers[0].right else "default",
        )
        if kind == "marks":
            self.figure.add_tools(_hover([renderer], ("", "@name"), *_POSITION))
        if kind == "image":
            colours = renderer.glyph.color_mapper
            self.figure.right.append(
                bk.ColorBar(color_mapper=colours, width=10, padding=4, title=name)
            )
            tips = ("x", "$x{0.0}"), ("y", "$y{0.0}"), (name, "@z{0.000}")
            self.figure.add_tools(_hover([renderer], *tips))
        return renderer


def _hover(renderers: list[Any], *tips: tuple[str, str]) -> Any:
    return bk.HoverTool(renderers=renderers, tooltips=list(tips), visible=False)


def _same(new: list[Layer], old: list[Layer]) -> bool:
    def content(layers: list[Layer]) -> list[Any]:
        return [
            (one.name, *(np.asarray(values, float).tobytes() for values in (one.x, one.y, one.z)))
            for one in layers
        ]

    return content(new) == content(old)
