"""Copy link, Script and Pin, for whichever page is shown."""

from collections.abc import Callable
from typing import Any

import param

from sysid_dashboard.runtime.panel_internals import Component


class Toolbar(Component):
    """It asks for the script only when pressed, so a moved slider costs it nothing."""

    linkable = param.Boolean(doc="A notebook has no address to copy.")
    state = param.Dict(doc="Whether the page is `shareable`, `pinnable` and `pinned`.")

    def __init__(self, source: Callable[[], str], pin: Callable[[], None], **params: Any) -> None:
        super().__init__(state={}, margin=(2, 10), sizing_mode="stretch_width", **params)
        self._source, self._pin = source, pin

    def show(self, **state: bool) -> None:
        self.write("state", state)

    def receive(self, wanted: Any) -> None:
        if wanted == "pin":
            self._pin()
        elif self.state.get("shareable"):
            self.download("reproduce.py", self._source().encode())
