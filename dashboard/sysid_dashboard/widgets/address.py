"""The browser's address, which holds a visitor's whole state, and the notice of a lost server."""

from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, urlencode

import param

from sysid_dashboard.runtime.panel_internals import Component


class Address(Component):
    """Calls `on_travel(query)` after Back or Forward.

    Panel's `location.sync` would add an entry to the history for each move of a slider.
    """

    place = param.Dict(default={}, doc="The `query`, and the number of the last `trip` answered.")

    def __init__(self, on_travel: Callable[[dict[str, str]], None]) -> None:
        super().__init__(place={"query": "", "trip": 0}, margin=0, width=0, height=0)
        self._on_travel, self._trip = on_travel, 0

    def show(self, query: dict[str, str]) -> None:
        self.write("place", {"query": urlencode(query, safe=","), "trip": self._trip})

    def receive(self, message: Any) -> None:
        self._trip = message["trip"]
        self._on_travel(dict(parse_qsl(message["query"], keep_blank_values=True)))
