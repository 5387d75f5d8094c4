"""Boxes to type in, each with its slider if it has one, all in one component.

A Material slider and its box cost the server about 20 ms for each visitor, and Panel holds back
each of their moves for 50 ms. These are the browser's own inputs.
"""

from pathlib import Path
from typing import Any

import param

from sysid_dashboard.runtime.panel_internals import Component
from sysid_dashboard.runtime.settings import Settings


class Sliders(Component):
    """The browser sends one move at a time, and the latest one once that is answered."""

    script = Path(__file__).with_suffix(".js")

    rows = param.List(doc="Each setting's name, label, help and (start, end, step) or None.")
    shown = param.Dict(doc="The values, the unused and refused names, and the last move answered.")

    def __init__(self, settings: Settings, names: list[str]) -> None:
        declared = settings.declared()
        rows = [[n, declared[n].label, declared[n].doc, settings.slider(n)] for n in names]
        super().__init__(rows=rows, sizing_mode="stretch_width", margin=(0, 12))
        self._settings, self._names, self._move = settings, names, None
        self._show()
        settings.param.watch(lambda *events: self._show(), list(declared))

    def _show(self, refused: str = "") -> None:
        self.shown = {
            "values": {name: getattr(self._settings, name) for name in self._names},
            "unused": self._settings.unused(),
            "refused": refused,
            "move": self._move,
        }

    def receive(self, move: Any) -> None:
        settings, name, self._move = self._settings, move["name"], move["id"]
        if name in self._names:
            change = settings.enter if move["typed"] else settings.drag
            settings.attempt(change, **{name: move["value"]})
        self._show(name if settings.problem and move["typed"] else "")
