"""HoloViews' renderers, run so that the process is left as it was."""

import html
import io

import holoviews as hv
from bokeh.document import Document
from bokeh.embed import components
from bokeh.resources import Resources

from sysid_dashboard.plotting import elements
from sysid_dashboard.plotting.drawing import Drawing


def page(chart: Drawing) -> bytes:
    """A page that needs no network."""
    with elements.loaded("bokeh"):
        drawn = elements.overlay(chart, "bokeh")
        plot = hv.renderer("bokeh").get_plot(drawn, doc=Document())  # not a visitor's document
        plot.state.sizing_mode = None  # its frame has a size, which Bokeh's check overlooks
        script, div = components(plot.state)
    # Bokeh's own page would also link to the scripts of every Panel component ever imported.
    library = "\n".join(Resources("inline", components=["bokeh"]).js_raw)
    reading = html.escape(chart.reading)
    return (
        f'<!DOCTYPE html>\n<meta charset="utf-8">\n<title>{reading}</title>\n'
        f"<script>{library}</script>\n<p>{reading}</p>\n{div}\n{script}\n"
    ).encode()


def picture(chart: Drawing, kind: str) -> bytes:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    with elements.loaded("matplotlib"):
        # Merely listing the settings, as HoloViews does, would make pyplot choose a back end.
        backend = rcParams._get("backend")  # stable, says Matplotlib, despite the underscore
        rcParams._set("backend", backend if isinstance(backend, str) else "agg")
        try:
            drawn = elements.overlay(chart, "matplotlib")
            renderer = hv.renderer("matplotlib").instance(interactive=False)
            renderer.notebook_context = True  # or it turns pyplot's interactive mode off
            figure, file = Figure(figsize=(6.4, 4.4)), io.BytesIO()  # pyplot's could open a window
            renderer.get_plot(drawn, fig=figure, axis=figure.subplots())
            figure.savefig(file, format=kind, dpi=300, bbox_inches="tight")
            return file.getvalue()
        finally:
            rcParams._set("backend", backend)
