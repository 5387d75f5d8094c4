"""The header, the drawer of controls and the page. frame.css lays them out and has both themes."""

from pathlib import Path
from typing import Any

import panel as pn

from sysid_dashboard.runtime.session import in_server
from sysid_dashboard.widgets.address import Address
from sysid_dashboard.widgets.header import Header

TITLE = "Room SysID"
_STYLE = Path(__file__).with_suffix(".css").read_text("utf-8")
# Blocks of Panel's HTML page. The frame covers the notice once it is drawn.
_PAGE = """
{% block postamble %}
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
  html { scroll-padding-top: 60px; }  /* the header's height */
  body::before {
    content: "Loading…"; position: fixed; z-index: -1; inset: 45% 0;
    font: 20px system-ui; text-align: center; color: #7a7a7a;
  }
</style>
{% endblock %}
"""


class Frame:
    """Plain columns, since a component draws each plot below it once more as it mounts them."""

    def __init__(self, header: Header, address: Address) -> None:
        self._sidebar, self._main = (
            pn.Column(css_classes=[name], sizing_mode="stretch_width")
            for name in ("sidebar", "main")
        )
        self.layout = pn.Column(
            header, self._sidebar, self._main, stylesheets=[_STYLE], sizing_mode="stretch_width"
        )
        if in_server():
            self.layout.append(address)
            pn.state.curdoc.title, pn.state.curdoc.template = TITLE, _PAGE

    def fill(self, sidebar: list[Any], main: list[Any]) -> None:
        self._sidebar.objects, self._main.objects = sidebar, main
