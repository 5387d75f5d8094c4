"""Options that make Panel's own buttons and menus look like the components here."""

from pathlib import Path
from typing import Any

STOCK: dict[str, Any] = {
    "stylesheets": [Path(__file__).with_suffix(".css").read_text("utf-8")],
    "sizing_mode": "stretch_width",
    "margin": (4, 10),
}
