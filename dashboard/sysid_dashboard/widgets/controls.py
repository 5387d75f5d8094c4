"""The controls for a page's settings, all in one component.

A stock slider and its box cost the server about 20 ms for each visitor, and Panel holds back
each of their moves for 50 ms. These are the browser's own inputs.
"""

from collections.abc import Iterable
from typing import Any

import param

from sysid_dashboard.runtime.panel_internals import Component
from sysid_dashboard.runtime.settings import FOLDED, Settings


class Controls(Component):
    """The controls named in `names` (by default all, with the folded ones folded away)."""

    rows = param.List(doc="How to draw each setting's control; see controls.js.")
    shown = param.Dict(doc="The values, what is unused or refused, and the last move answered.")
    unfolded = param.Boolean()

    def __init__(self, settings: Settings, names: Iterable[str] | None = None) -> None:
        declared = settings.declared()
        rows = [
            {
                "name": name,
                "caption": declared[name].label,
                "title": declared[name].doc,
                "range": settings.slider(name),
                "choices": list(getattr(declared[name], "names", {}).items()),
                "folded": names is None and declared[name].precedence == FOLDED,
            }
            for name in (settings.values() if names is None else names)
        ]
        super().__init__(rows=rows, shown={}, sizing_mode="stretch_width", margin=0)
        self._settings, self._move = settings, None
        self._show()
        settings.param.watch(lambda *events: self._show(), [*declared, "note"])

    def _show(self, **refused: str) -> None:
        settings = self._settings
        shown = {"values": settings.values(), "unused": settings.unused(), "note": settings.note}
        self.write("shown", shown | {"refused": refused, "move": self._move})

    def receive(self, move: Any) -> None:
        settings, name, self._move = self._settings, move["name"], move["id"]
        refused = {}
        if any(row["name"] == name for row in self.rows):
            try:
                (settings.enter if move["typed"] else settings.drag)(**{name: move["value"]})
            except ValueError as error:
                refused[name] = str(error)
        self._show(**refused)
