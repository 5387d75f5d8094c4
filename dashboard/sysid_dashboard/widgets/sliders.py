"""Sliders with a box to type in, all in one component.

A Material slider and its box cost the server about 20 ms for each visitor, and Panel holds back
each of their moves for 50 ms. These are the browser's own inputs.
"""

from pathlib import Path
from typing import Any

import panel as pn
import param

from sysid_dashboard.runtime.state import Store


class Sliders(pn.custom.JSComponent):
    """The browser sends one move at a time, and the latest one once that is answered."""

    rows = param.List(doc="Each slider's name, caption, help and (start, end, step).")
    shown = param.Dict(doc="The values, the name of a refused one, and the last move answered.")

    _esm = Path(__file__).with_name("sliders.js")
    _stylesheets = [Path(__file__).with_name("sliders.css").read_text(encoding="utf-8")]  # noqa: RUF012

    def __init__(self, store: Store, names: list[str]) -> None:
        knobs = store.state.knobs()
        rows = [[name, knobs[name].caption, knobs[name].help, knobs[name].slider] for name in names]
        super().__init__(rows=rows, sizing_mode="stretch_width", margin=(0, 12))
        self._store, self._names, self._move = store, names, None
        self._show()
        store.param.watch(lambda event: self._show(), "state")

    def _show(self, refused: str = "") -> None:
        values = {name: getattr(self._store.state, name) for name in self._names}
        self.shown = {"values": values, "refused": refused, "move": self._move}

    def _handle_msg(self, move: Any) -> None:
        store, name, self._move = self._store, move["name"], move["id"]
        store.attempt(store.enter if move["typed"] else store.drag, **{name: move["value"]})
        self._show(name if store.problem and move["typed"] else "")
