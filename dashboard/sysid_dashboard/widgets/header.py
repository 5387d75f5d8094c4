"""The bar above a page: the pages' tabs in named groups, and the drawer's and theme's switches."""

from collections.abc import Callable
from typing import Any

import param

from sysid_dashboard.runtime.panel_internals import Component


class Header(Component):
    """It marks its parent, the `frame`, with the state of both switches."""

    title = param.String()
    groups = param.List(doc="[heading, [[name, title], …]] of each group.")
    active = param.String()
    dark = param.Boolean()

    def __init__(self, choose: Callable[[str], None], **params: Any) -> None:
        super().__init__(css_classes=["header"], sizing_mode="stretch_width", margin=0, **params)
        self._choose = choose

    def receive(self, name: Any) -> None:
        self._choose(str(name))
