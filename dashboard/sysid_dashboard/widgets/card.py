"""A card: a title, a reading, a live plot and its legend."""

import asyncio
import base64
import functools
import io
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import panel as pn
import param
import soundfile
from bokeh.events import Pan, PanEnd, Tap

from sysid_dashboard.figures.chart import Chart, Layer
from sysid_dashboard.plotting.live_plot import LivePlot

_MARKS = {"circle": "●", "ring": "◯", "cross": "✚", "diamond": "◆", "square": "■", "triangle": "▲"}
_FILL = {"sizing_mode": "stretch_both", "margin": 0}
_STROKES = {"solid": "━━", "dashed": "╍╍", "dotted": "┅┅"}


def share_of_screen(rows: int) -> str:
    return f"clamp(300px, calc((100vh - 104px) / {rows}), 640px)"


class Frame(pn.custom.JSComponent):
    """The text around a plot. Unlike HTML panes, it changes without laying the page out again."""

    body = pn.custom.Child()
    caption = param.Dict(default={}, doc="title, basis, reading, legend, progress and stale.")

    sounds = param.List(default=[], doc="[label, data URL] of each audio player.")

    in_sight = param.Boolean(
        default=True, doc="The browser sets it once the card scrolls into view."
    )

    _esm = Path(__file__).with_name("frame.js")
    _stylesheets = [Path(__file__).with_name("frame.css").read_text(encoding="utf-8")]  # noqa: RUF012

    chart: Chart | None = None

    def write(self, caption: dict[str, Any]) -> None:
        """Set the caption straight on the models: Panel's way walks the whole plot each time."""
        self.caption.update(caption)  # in place, for any model that is made later
        for model, _ in self._models.values():
            model.data.caption = dict(self.caption)

    def _handle_msg(self, suffix: Any) -> None:
        pn.state.execute(functools.partial(self._export, str(suffix)))

    async def _export(self, suffix: str) -> None:
        if chart := self.chart:
            content = await asyncio.to_thread(chart.exported, suffix)
            name = re.sub(r"\W+", "-", self.caption["title"].lower() or "figure").strip("-")
            self._send_msg({"name": name + suffix, "content": base64.b64encode(content).decode()})


class Card(pn.viewable.Viewer):
    """`on_point(x, y)` is called when a visitor clicks or drags on the plot."""

    def __init__(
        self,
        title: str,
        on_point: Callable[[float, float], None] | None = None,
        height: str = share_of_screen(2),
    ) -> None:
        super().__init__()
        self.title, self._on_point = title, on_point
        self._pinned: list[Layer] = []
        self._pinned_reading = ""
        self._plot: LivePlot | None = None
        self.frame = Frame(
            caption={"title": title, "stale": True, "progress": 0},
            sizing_mode="stretch_width",
            styles={"height": height, "min-width": "0"},
            margin=0,
        )

    def __panel__(self) -> Any:
        return self.frame

    @property
    def chart(self) -> Chart | None:
        return self.frame.chart

    def pin(self, pinned: bool) -> None:
        layers = self.chart.layers if pinned and self.chart else []
        self._pinned = [
            replace(layer, name=f"{layer.name}, pinned", alpha=0.35, legend=False)
            for layer in layers
            if layer.kind == "line"
        ]
        self._pinned_reading = (
            f"Pinned: {self.chart.reading}" if self.chart and self._pinned else ""
        )

    def show(self, chart: Chart, progress: float = 1) -> None:
        chart = self.frame.chart = replace(chart, layers=[*chart.layers, *self._pinned])
        if self.frame.in_sight:
            self._draw(chart)
        caption = {
            "title": chart.title or self.title,
            "basis": chart.basis,
            "reading": chart.reading,
            "legend": [_entry(one) for one in chart.layers if one.legend and one.kind != "image"],
            "notes": [*chart.notes, *filter(None, [self._pinned_reading])],
            "exportable": bool(chart.layers),
            "progress": progress,
            "stale": False,
        }
        self.frame.write(caption)

    def _draw(self, chart: Chart) -> None:
        if chart.element is not None:
            self._draw_element(chart.element)
        elif self._plot:
            self._plot.show(chart)
        elif chart.layers:
            self._plot = LivePlot(chart, zoom=not self._on_point)
            if on_point := self._on_point:
                for gesture in (Tap, Pan, PanEnd):
                    self._plot.figure.on_event(gesture, lambda event: on_point(event.x, event.y))
            self.frame.body = pn.pane.Bokeh(self._plot.figure, autodispatch=False, **_FILL)
        if chart.sounds or self.frame.sounds:
            self.frame.sounds = _players(chart)

    def _draw_element(self, element: Any) -> None:
        if self.frame.body is None:
            self.frame.body = pn.pane.HoloViews(element, linked_axes=False, **_FILL)
        else:
            self.frame.body.object = element

    def wait(self, why: str = "updating…") -> None:
        """Mark what is shown as belonging to earlier settings."""
        self.frame.write({"stale": True, "progress": 0, "basis": why})


class ChartPane(pn.pane.PaneBase):
    """Claims charts, which `pn.bind` would otherwise print as text. A chart then shows itself."""

    priority = 0.8

    @classmethod
    def applies(cls, obj: object) -> bool:
        return isinstance(obj, Chart)


def _entry(layer: Layer) -> list[str]:
    mark = _MARKS[layer.marker] if layer.kind == "points" else _STROKES[layer.dash]
    return [mark, layer.colour, layer.name]


def _players(chart: Chart) -> list[list[str]]:
    """Every sound at the one gain that brings the loudest just below clipping."""
    peak = max((np.abs(sound).max() for sound in chart.sounds.values()), default=0) or 1
    players = []
    for label, sound in chart.sounds.items():
        file = io.BytesIO()
        soundfile.write(file, 0.9 * sound / peak, round(chart.fs), "PCM_16", format="WAV")
        players.append(
            [label, "data:audio/wav;base64," + base64.b64encode(file.getvalue()).decode()]
        )
    return players
