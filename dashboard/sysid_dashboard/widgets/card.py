"""A card: a title, a reading, a live plot and its legend."""

import asyncio
import base64
import functools
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import panel as pn
import param
import soundfile
from bokeh.events import Pan, PanEnd, Tap

from sysid_dashboard.figures.chart import Chart, Layer
from sysid_dashboard.plotting.live_plot import LivePlot
from sysid_dashboard.runtime.panel_internals import Component

_MARKS = {"circle": "●", "ring": "◯", "cross": "✚", "diamond": "◆", "square": "■", "triangle": "▲"}
_FILL = {"sizing_mode": "stretch_both", "margin": 0}
_STROKES = {"solid": "━━", "dashed": "╍╍", "dotted": "┅┅"}


def share_of_screen(rows: int) -> str:
    return f"clamp(300px, calc((100vh - 104px) / {rows}), 640px)"


class Frame(Component):
    """The text around a plot. Unlike HTML panes, it changes without laying the page out again."""

    body = pn.custom.Child()
    caption = param.Dict(default={}, doc="title, basis, reading, legend, progress and stale.")

    sounds = param.List(default=[], doc="[label, data URL] of each audio player.")

    in_sight = param.Boolean(
        default=True, doc="The browser sets it once the card scrolls into view."
    )

    script = Path(__file__).with_name("frame.js")
    chart: Chart | None = None

    def receive(self, suffix: Any) -> None:
        pn.state.execute(functools.partial(self._export, str(suffix)))

    async def _export(self, suffix: str) -> None:
        if chart := self.chart:
            content = await asyncio.to_thread(chart.exported, suffix)
            name = re.sub(r"\W+", "-", self.caption["title"].lower() or "figure").strip("-")
            self.send({"name": name + suffix, "content": base64.b64encode(content).decode()})


class Card(pn.viewable.Viewer):
    """`on_point(x, y)` is called when a visitor clicks or drags on the plot."""

    def __init__(self, title: str, on_point: Callable[[float, float], None] | None = None) -> None:
        super().__init__()
        self.title, self._on_point = title, on_point
        self.pinned: Chart | None = None
        self._plot: LivePlot | None = None
        self.frame = Frame(
            caption={"title": title, "stale": True, "progress": 0},
            sizing_mode="stretch_width",
            styles={"height": share_of_screen(2), "min-width": "0"},
            margin=0,
        )

    def __panel__(self) -> Any:
        return self.frame

    @property
    def chart(self) -> Chart | None:
        return self.frame.chart

    @property
    def has_curves(self) -> bool:
        return bool(self.chart and any(layer.kind == "line" for layer in self.chart.layers))

    def clear(self) -> None:
        """Forget the plot. One that has left its document gets no clicks when it is put back."""
        self._plot = self.pinned = self.frame.chart = None
        self.frame.param.update(body=None, sounds=[])
        self.wait()

    def show(self, chart: Chart, progress: float = 1) -> None:
        chart = self.frame.chart = chart.with_pinned(self.pinned)
        if self.frame.in_sight:
            self._draw(chart)
        caption = {
            "title": chart.title or self.title,
            "basis": chart.basis,
            "reading": chart.reading,
            "legend": [_entry(one) for one in chart.layers if one.legend and one.kind != "image"],
            "notes": list(chart.notes),
            "exportable": bool(chart.layers),
            "progress": progress,
            "stale": False,
        }
        self.frame.write("caption", caption)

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
        self.frame.write("caption", {"stale": True, "progress": 0, "basis": why})


def _entry(layer: Layer) -> list[str]:
    mark = _MARKS[layer.marker] if layer.kind == "points" else _STROKES[layer.dash]
    return [mark, layer.colour, layer.name]


def _players(chart: Chart) -> list[list[str]]:
    players = []
    for label, sound in chart.playable.items():
        file = io.BytesIO()
        soundfile.write(file, sound, round(chart.fs), "PCM_16", format="WAV")
        players.append(
            [label, "data:audio/wav;base64," + base64.b64encode(file.getvalue()).decode()]
        )
    return players
