"""Charts and their HoloViews objects as the output of a cell."""

import functools
import html
from typing import Any

import holoviews as hv
import numpy as np
import panel as pn
from holoviews.core.dimension import LabelledData
from holoviews.util.settings import OutputSettings

from sysid_dashboard.plotting import elements
from sysid_dashboard.plotting.drawing import Drawing


@functools.cache
def prepare_holoviews() -> None:
    """Let HoloViews objects show without `hv.extension`, which fetches its scripts from the web."""
    elements.default_to_bokeh()
    if "max_frames" not in OutputSettings.options:  # `hv.extension` sets it, and its own hook
        hv.Store.set_display_hook("html+js", LabelledData, _through_panel)


def _through_panel(drawn: Any) -> Any:
    return pn.panel(drawn, linked_axes=False)._repr_mimebundle_()


def captioned(chart: Drawing) -> Any:
    """The reading and notes, over the plot or the audio players."""
    reading = f"{chart.reading} ({chart.basis})" if chart.basis else chart.reading
    parts = [
        pn.pane.HTML(
            "<br>".join(map(html.escape, filter(None, [reading, chart.details, *chart.notes])))
        )
    ]
    if chart.layers:
        elements.default_to_bokeh()
        drawn = elements.overlay(chart, "bokeh")
        parts.append(pn.pane.HoloViews(drawn, backend="bokeh", linked_axes=False))
    for label, sound in chart.playable.items():
        player = pn.pane.Audio(sound.astype(np.float32), sample_rate=round(chart.fs))
        parts.append(pn.Row(player, pn.pane.HTML(html.escape(label))))
    return pn.Column(*parts, sizing_mode="stretch_width")
