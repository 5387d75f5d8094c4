"""Every use of a private member of Panel or Bokeh, so that an upgrade breaks one tested module."""

from pathlib import Path
from typing import Any, ClassVar

import panel as pn


class Component(pn.custom.JSComponent):
    """A piece of JavaScript that exchanges messages with Python."""

    script: ClassVar[Path]  # its .js file
    style: ClassVar[Path | None] = None  # by default, the .css file of the same name

    def __init_subclass__(cls, **options: Any) -> None:
        cls._esm = cls.script
        cls._stylesheets = [(cls.style or cls.script.with_suffix(".css")).read_text("utf-8")]
        super().__init_subclass__(**options)

    def receive(self, message: Any) -> None:
        """Called with what the browser passes to `model.send_msg`."""

    def _handle_msg(self, data: Any) -> None:
        self.receive(data)

    def send(self, message: Any) -> None:
        self._send_msg(message)

    def write(self, name: str, entries: dict[str, Any]) -> None:
        """Update a Dict parameter straight on the models: Panel's way walks every child."""
        value = getattr(self, name)
        value.update(entries)  # in place, for any model that is made later
        for model, _ in self._models.values():
            if model.document:  # a closed page's models are emptied
                setattr(model.data, name, dict(value))


def is_displayed(view: Any) -> bool:
    return bool(view._models)


def allow_origins(server: Any, origins: set[str]) -> None:
    """Bokeh matches IPv6 origins, but its option refuses them."""
    server._tornado.websocket_origins.update(origins)


def keep_query_at_root() -> None:
    """`panel serve` redirects / to its only app, and would drop a link's settings on the way."""
    from panel.io.server import RootHandler
    from tornado.web import RequestHandler

    def redirect(self: Any, url: str, *arguments: Any, **options: Any) -> None:
        query = f"?{self.request.query}" if self.request.query and "?" not in url else ""
        RequestHandler.redirect(self, url + query, *arguments, **options)

    RootHandler.redirect = redirect
