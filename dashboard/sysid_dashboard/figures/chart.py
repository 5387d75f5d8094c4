"""What a figure function returns: a drawing that shows and saves itself.

HoloViews takes seconds to import, so each method imports what it needs.
"""

import functools
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from sysid_core.arrays import Floats
from sysid_core.estimators.methods import METHODS
from sysid_core.experiments.settings import HINDSIGHT
from sysid_core.files.access import replacing
from sysid_dashboard.plotting.drawing import GREY as GREY
from sysid_dashboard.plotting.drawing import Drawing
from sysid_dashboard.plotting.drawing import Layer as Layer

COLOURS = {name: row.colour for name, row in METHODS.items()}
COLOURS[HINDSIGHT] = COLOURS["global-pca"]
PALE, SOURCE, ACCENT = "#B0B0B0", "#E0262E", "#5B5FC7"  # readable on both themes


class Chart(Drawing):
    """A figure's `layers` of data and its one-line `reading`. A notebook shows it as a plot.

    >>> from sysid_dashboard.pages.room import RoomPage
    >>> chart = RoomPage.charts(["eigenvalues"], taps=256)["eigenvalues"]
    >>> chart.save("eigenvalues.csv")
    """

    def holoviews(self) -> Any:
        """An `Overlay` of the layers, styled for Bokeh and Matplotlib. It takes `*` and `+`."""
        from sysid_dashboard.plotting import elements, notebook

        notebook.prepare_holoviews()
        return elements.overlay(self, "bokeh", "matplotlib")

    @functools.cached_property
    def element(self) -> Any:
        """What a card shows of a chart that is not `live`, under its own title and legend."""
        from sysid_dashboard.plotting import elements

        elements.default_to_bokeh()
        return elements.overlay(self, "bokeh", in_card=True)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the data (.csv), a picture for print (.pdf, .svg or .png) or a page (.html)."""
        content = self.exported(Path(path).suffix.lower())
        with replacing(path) as stream:
            stream.write(content)

    def exported(self, suffix: str) -> bytes:
        from sysid_dashboard.plotting.export import exported

        return exported(self, suffix)

    def with_pinned(self, pinned: Drawing | None) -> Self:
        """This chart with the curves of `pinned`, faded, on axes that hold what both showed."""
        if pinned is None or (
            not self.live and (self.x_label, self.y_label) != (pinned.x_label, pinned.y_label)
        ):
            return self  # a sweep over other settings has no place for them
        kept = [
            replace(layer, name=f"{layer.name}, pinned", alpha=0.35, legend=False)
            for layer in pinned.layers
            if layer.kind == "line"
        ]
        if not kept:
            return self
        ranges: dict[str, Any] = {}
        for name in ("x_range", "y_range", "right_range"):
            if (now := getattr(self, name)) and (then := getattr(pinned, name)):
                ranges[name] = min(now[0], then[0]), max(now[1], then[1])
        notes = (*self.notes, f"Pinned: {pinned.reading}")
        return replace(self, layers=[*self.layers, *kept], notes=notes, **ranges)

    def __panel__(self) -> Any:
        from sysid_dashboard.plotting.notebook import captioned

        return captioned(self)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return self.__panel__()._repr_mimebundle_(include, exclude)


def signed(value: float | Floats, digits: int = 1) -> str:
    """A number with a real minus sign."""
    return f"{value:z.{digits}f}".replace("-", "−")


def counted(number: int, noun: str) -> str:
    """A number with its noun, in the plural unless the number is 1."""
    return f"{number} {noun}" + "s" * (number != 1)
