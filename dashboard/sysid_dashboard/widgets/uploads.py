"""A drop zone that lists its files, and asks its questions beside them."""

from collections.abc import Callable
from typing import Any

import panel as pn
import param

from sysid_dashboard.runtime.panel_internals import Component
from sysid_dashboard.widgets.shelf import Shelf

_CHUNK = 2_000_000  # bytes; far below the largest message that the socket takes


class DropZone(Component):
    """It shows a `Shelf`, and calls `on_change()` after a visitor has changed it.

    The server asks for one chunk at a time, so the browser cannot send more than was allowed.
    `on_answer(option, text)` takes the answer to a question, or raises ValueError.
    """

    heading = param.String()
    hint = param.String(doc="What goes here; shown while the zone is empty.")
    multiple = param.Boolean()
    files = param.List(doc="[name, bytes] of each file.")
    transfer = param.Dict(default={}, doc="The chunk that is wanted, the count so far, a notice.")
    remarks = param.List(doc="Problems and questions, each beside its `file`; see uploads.js.")

    def __init__(
        self,
        shelf: Shelf,
        on_change: Callable[[], None],
        on_answer: Callable[[str, str], None],
        **params: Any,
    ) -> None:
        super().__init__(multiple=shelf.multiple, sizing_mode="stretch_width", margin=0, **params)
        self._shelf, self._on_change, self._on_answer = shelf, on_change, on_answer
        self._notice = ""

    def receive(self, message: dict[str, Any]) -> None:
        """Act on a message from the browser."""
        self._notice = ""
        try:
            self._apply(message)
        except ValueError as error:
            self._notice = str(error)
        with pn.io.hold():
            self._on_change()

    def _apply(self, message: dict[str, Any]) -> None:
        shelf = self._shelf
        match message:
            case {"batch": str(batch), "names": list(names), "sizes": list(sizes)}:
                shelf.expect(batch, list(map(str, names)), list(map(int, sizes)))
            case {"batch": str(batch), "start": int(start), "chunk": chunk}:
                shelf.receive(batch, start, memoryview(chunk).tobytes())
            case {"remove": str(name)}:
                shelf.remove(name)
            case {"option": str(option), "answer": str(text)}:
                self._on_answer(option, text)
            case {"action": "add" | "replace" as action}:
                shelf.settle(keep=action == "add")
            case {"action": "cancel"}:
                shelf.cancel()
            case {"action": "clear"}:
                shelf.clear()

    def refresh(self) -> None:
        """Show the shelf as it is now."""
        shelf = self._shelf
        transfer: dict[str, Any] = {"notice": self._notice, "offered": list(shelf.offered)}
        if arrival := shelf.arrival:
            start = len(arrival.received)
            transfer |= {
                "batch": arrival.batch,
                "start": start,
                "stop": start + _CHUNK,
                "size": arrival.ends[-1],
                "count": f"{arrival.complete} of {len(arrival.names)}",
            }
        files = [[name, len(content)] for name, content in shelf.files.items()]
        self.param.update(files=files, transfer=transfer)
