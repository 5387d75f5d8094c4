"""A card: a title, a reading, a live plot and its legend."""

import base64
import functools
import io
import re
from collections.abc import Callable
from typing import Any

import panel as pn
import param
import soundfile
from bokeh.events import Pan, PanEnd, Tap

from sysid_dashboard.figures.chart import Chart, Layer
from sysid_dashboard.plotting.live_plot import LivePlot
from sysid_dashboard.runtime.panel_internals import Component
from sysid_dashboard.runtime.scheduler import aside
from sysid_dashboard.runtime.session import is_connected, when_heard

_MARKS = {"circle": "●", "ring": "◯", "cross": "✚", "diamond": "◆", "square": "■", "triangle": "▲"}
_FILL = {"sizing_mode": "stretch_both", "margin": 0}
_STROKES = {"solid": "━━", "dashed": "╍╍", "dotted": "┅┅"}


class Card(Component):
    """Unlike HTML panes, its text changes without laying the page out again.

    `on_point(x, y)` is called when a visitor clicks or drags on the plot.
    """

    body = pn.custom.Child()
    caption = param.Dict(default={}, doc="All but the plot and the sounds: see `_present`.")
    help = param.String(doc="How to read the card. Paragraphs are parted by a blank line.")
    sounds = param.List(default=[], doc="[label, data URL] of each audio player.")
    in_sight = param.Boolean(True, doc="The browser sets it once the card scrolls into view.")

    def __init__(
        self, title: str, on_point: Callable[[float, float], None] | None = None, **params: Any
    ) -> None:
        caption = {"title": title, "stale": True, "progress": 0}
        super().__init__(caption=caption, sizing_mode="stretch_width", margin=0, **params)
        self.title, self._on_point = title, on_point
        self.chart: Chart | None = None
        self.pinned: Chart | None = None
        self._plot: LivePlot | None = None
        self._awaited: Chart | None = None

    @property
    def has_curves(self) -> bool:
        return bool(self.chart and any(layer.kind == "line" for layer in self.chart.layers))

    def receive(self, suffix: Any) -> None:
        pn.state.execute(functools.partial(self._export, str(suffix)))

    async def _export(self, suffix: str) -> None:
        if chart := self.chart:
            name = re.sub(r"\W+", "-", self.caption["title"].lower() or "figure").strip("-")
            self.download(name + suffix, await aside(lambda: chart.exported(suffix)))

    def clear(self) -> None:
        """Forget the plot. One that has left its document gets no clicks when it is put back."""
        self._plot = self.pinned = self.chart = None
        self.param.update(body=None, sounds=[])
        self.wait()

    def show(self, chart: Chart, progress: float = 1) -> None:
        chart = self.chart = self._awaited = chart.with_pinned(self.pinned)
        if chart.live or not is_connected():
            self._present(chart, progress)
        else:
            pn.state.execute(functools.partial(self._present_later, chart, progress))

    async def _present_later(self, chart: Chart, progress: float) -> None:
        """HoloViews may be loading, or busy with an export. The event loop waits for neither."""
        document = pn.state.curdoc
        await aside(lambda: chart.element)
        document.add_next_tick_callback(lambda: when_heard(lambda: self._present(chart, progress)))

    def _present(self, chart: Chart, progress: float) -> None:
        if chart is not self._awaited:  # the settings have moved on
            return
        if self.in_sight:
            self._draw(chart)
        caption = {
            "title": chart.title or self.title,
            "basis": chart.basis,
            "reading": chart.reading,
            "details": chart.details,
            "legend": [_entry(one) for one in chart.layers if one.legend and one.kind != "image"],
            "labelled": chart.label_curves and chart.live,
            "aspect": chart.aspect,
            "notes": list(chart.notes),
            "exportable": bool(chart.layers),
            "progress": progress,
            "stale": False,
        }
        self.write("caption", caption)

    def _draw(self, chart: Chart) -> None:
        if not chart.live and self.body is None:
            self.body = pn.pane.HoloViews(chart.element, linked_axes=False, **_FILL)
        elif not chart.live:
            self.body.object = chart.element
        elif self._plot:
            self._plot.show(chart)
        elif chart.layers:
            self._plot = LivePlot(chart, zoom=not self._on_point)
            if on_point := self._on_point:
                for gesture in (Tap, Pan, PanEnd):
                    self._plot.figure.on_event(gesture, lambda event: on_point(event.x, event.y))
            self.body = pn.pane.Bokeh(self._plot.figure, autodispatch=False, **_FILL)
        if chart.sounds or self.sounds:
            self.sounds = _players(chart)

    def wait(self, why: str = "updating…") -> None:
        """Mark what is shown as belonging to earlier settings."""
        self._awaited = None
        self.write("caption", {"stale": True, "progress": 0, "basis": why})


def _entry(layer: Layer) -> list[str]:
    mark = _MARKS[layer.marker] if layer.kind == "points" else _STROKES[layer.dash]
    return ["▒▒" if layer.kind == "band" else mark, layer.colour, layer.name]


def _players(chart: Chart) -> list[list[str]]:
    players = []
    for label, sound in chart.playable.items():
        file = io.BytesIO()
        soundfile.write(file, sound, round(chart.fs), "PCM_16", format="WAV")
        players.append(
            [label, "data:audio/wav;base64," + base64.b64encode(file.getvalue()).decode()]
        )
    return players
