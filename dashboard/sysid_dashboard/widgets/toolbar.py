"""Copy link, Script and Pin, for whichever page is shown."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import panel as pn
import param


class Toolbar(pn.custom.JSComponent):
    """It asks for the link or the script only when pressed, so a moved slider costs it nothing."""

    shareable = param.Boolean(default=True)
    pinned = param.Boolean(default=False)

    _esm = Path(__file__).with_name("toolbar.js")
    _stylesheets = [Path(__file__).with_name("toolbar.css").read_text(encoding="utf-8")]  # noqa: RUF012

    def __init__(self, link: Callable[[], dict[str, str]], script: Callable[[], str]) -> None:
        super().__init__(margin=(2, 10), sizing_mode="stretch_width")
        self._link, self._script = link, script

    def _handle_msg(self, wanted: Any) -> None:
        if wanted == "link":
            self._send_msg({"query": urlencode(self._link(), safe=",")})
        elif wanted == "script" and self.shareable:
            self._send_msg({"script": self._script()})
