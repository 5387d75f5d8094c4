"""A figure as plain data, so that pages, notebooks and exports all show the same thing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import Floats

GREY = "#7A7A7A"  # readable on both themes
_MOST_OBLONG = 3  # a narrower frame has no room for its ticks


@dataclass(frozen=True, eq=False)
class Layer:
    """One series.

    line, points: `x` and `y`. band: from `y` up to `z`. rule: vertical at `x` or horizontal at `y`.
    image: `z` (rows, columns), over the extents `x` and `y`, each (low, high).
    cells: `z` at the centres `x` and `y`; only for a chart that is not `live`.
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

    @property
    def points(self) -> tuple[Floats, Floats, Floats]:
        """`x`, `y` and `z` as arrays, with an image's extents turned into its pixels' centres."""
        x, y, z = (np.asarray(values, float) for values in (self.x, self.y, self.z))
        if self.kind == "image":
            x = np.linspace(x[0], x[1], 2 * z.shape[1] + 1)[1::2]
            y = np.linspace(y[0], y[1], 2 * z.shape[0] + 1)[1::2]
        return x, y, z


@dataclass(frozen=True, eq=False)
class Drawing:
    """Layers on axes. `reading` is their finding in plain words, `details` the figures that only
    some will ask for, and `basis` the data behind them."""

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
    log_x: bool = False
    sounds: Mapping[str, Floats] = field(default_factory=dict)  # played at one common gain
    fs: float = 0.0
    title: str = ""  # in place of its card's own
    notes: tuple[str, ...] = ()
    colour_range: tuple[float, float] | None = None  # of cells; by default, that of their values
    settings: Mapping[str, object] = field(default_factory=dict)  # further columns of the CSV
    live: bool = True  # on a page, Bokeh sources follow the sliders; else HoloViews draws it anew
    details: str = ""
    label_curves: bool = False  # on a card, a line's name leaves the legend for the line if it fits

    @property
    def aspect(self) -> float | None:
        """With `equal_axes`, the width over the height of a frame that just holds the layers."""
        if not self.equal_axes:
            return None
        points = [one.points for one in self.layers]
        across = np.concatenate([[], *(x for x, _, _ in points)])
        up = np.concatenate([[], *(y for _, y, _ in points)])
        width, height = (
            np.ptp(known) if (known := one[np.isfinite(one)]).size else 0 for one in (across, up)
        )
        ratio = width / height if height else _MOST_OBLONG
        return round(float(np.clip(ratio, 1 / _MOST_OBLONG, _MOST_OBLONG)), 2)

    @property
    def playable(self) -> dict[str, Floats]:
        """Every sound at the one gain that brings the loudest just below clipping."""
        peak = max((np.abs(sound).max() for sound in self.sounds.values()), default=0) or 1
        return {label: 0.9 * sound / peak for label, sound in self.sounds.items()}
