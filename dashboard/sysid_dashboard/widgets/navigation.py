"""The pages' tabs, in named groups."""

from collections.abc import Callable
from typing import Any

import param

from sysid_dashboard.runtime.panel_internals import Component


class Navigation(Component):
    groups = param.List(doc="[heading, [[name, title], …]] of each group.")
    active = param.String()

    def __init__(self, choose: Callable[[str], None], **params: Any) -> None:
        super().__init__(sizing_mode="stretch_width", margin=(0, 10), **params)
        self._choose = choose

    def receive(self, name: Any) -> None:
        self._choose(str(name))
