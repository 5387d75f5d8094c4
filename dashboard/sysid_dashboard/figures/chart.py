"""A figure as plain data, so that pages, notebooks and exports all show the same thing."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from sysid_core.arrays import Floats
from sysid_core.estimators.methods import METHODS
from sysid_core.experiments.settings import HINDSIGHT
from sysid_core.files.access import replacing

COLOURS = {name: row.colour for name, row in METHODS.items()}
COLOURS[HINDSIGHT] = COLOURS["global-pca"]
GREY, PALE = "#7A7A7A", "#B0B0B0"  # readable on both themes
SOURCE, ACCENT = "#E0262E", "#5B5FC7"


@dataclass(frozen=True, eq=False)
class Layer:
    """One series.

    line, points: `x` and `y`. band: from `y` up to `z`. rule: vertical at `x` or horizontal at `y`.
    image: `z` (rows, columns), over the extents `x` and `y`, each (low, high).
    cells: `z` at the centres `x` and `y`; only for a chart that has an `element`.
    `name` identifies the layer from one redraw to the next, and is its legend entry.
    """

    kind: Literal["line", "points", "band", "rule", "image", "cells"]
    name: str
    x: ArrayLike = ()
    y: ArrayLike = ()
    z: ArrayLike = ()
    colour: str = GREY
    dash: Literal["solid", "dashed", "dotted"] = "solid"
    marker: str = "circle"  # or "cross", "diamond", "square", "triangle", or the hollow "ring"
    size: float | None = None  # of a marker or a line, in pixels
    alpha: float = 1.0
    legend: bool = True
    right: bool = False  # against the right-hand axis


@dataclass(frozen=True, eq=False)
class Chart:
    """Layers on axes, a one-line `reading` of their numbers, and the data `basis` behind them."""

    x_label: str
    y_label: str
    layers: list[Layer]
    reading: str = ""
    basis: str = ""
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    right_label: str = ""
    right_range: tuple[float, float] = (0, 1)
    equal_axes: bool = False
    sounds: Mapping[str, Floats] = field(default_factory=dict)  # played at one common gain
    fs: float = 0.0
    title: str = ""  # in place of its card's own
    notes: tuple[str, ...] = ()
    element: Any = None  # HoloViews draws this in place of the layers, which serve the exports

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the data (.csv) or a picture for publication (.pdf, .svg or .png).

        A chart with an `element` also saves as a page (.html).
        """
        content = self.exported(Path(path).suffix.lower())
        with replacing(path) as stream:
            stream.write(content)

    def exported(self, suffix: str) -> bytes:
        from sysid_dashboard.plotting.export import exported  # Matplotlib is slow to import

        return exported(self, suffix)

    def __panel__(self) -> Any:
        from sysid_dashboard.widgets.card import (
            Card,  # the card draws charts, so it imports this module
        )

        card = Card("", height="400px")
        card.show(self)
        return card.__panel__()

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return self.__panel__()._repr_mimebundle_(include, exclude)


def signed(value: float | Floats, digits: int = 1) -> str:
    """A number with a real minus sign."""
    return f"{value:z.{digits}f}".replace("-", "−")
