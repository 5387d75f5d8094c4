"""Every use of a private member of Panel or Bokeh, so that an upgrade breaks one tested module."""

import base64
import inspect
from pathlib import Path
from typing import Any

import panel as pn
from bokeh.core.property.descriptors import PropertyDescriptor

from sysid_dashboard.runtime.session import when_heard


class Component(pn.custom.JSComponent):
    """A piece of JavaScript that exchanges messages with Python.

    Its .js and .css files are named after its module. Each follows the `common` one beside it,
    and any parts of its own, named `<module>_<part>`.
    """

    _bundle_path, _bundle_css = None, ()  # or each visit searches the disk for them

    def __init_subclass__(cls, **options: Any) -> None:
        def text(suffix: str) -> str:
            own = Path(inspect.getfile(cls)).with_suffix(suffix)
            parts = own.with_stem("common"), *sorted(own.parent.glob(f"{own.stem}_*{suffix}")), own
            return "".join(one.read_text("utf-8") for one in parts)

        cls._esm, cls._stylesheets = text(".js"), [text(".css")]
        super().__init_subclass__(**options)

    @property
    def _linked_properties(self) -> tuple[str, ...]:
        """The browser sets only switches and texts. To watch more would echo each `write`."""
        linked = super()._linked_properties
        return tuple(name for name in linked if isinstance(getattr(self, name), bool | str))

    def _get_properties(self, doc: Any) -> dict[str, Any]:
        # The browser takes a bundle as it is, and would otherwise compile it as TypeScript.
        return super()._get_properties(doc) | {"bundle": type(self).__name__}

    def receive(self, message: Any) -> None:
        """Called with what the browser passes to `model.send_msg`."""

    def _handle_msg(self, data: Any) -> None:
        self.receive(data)
        pn.io.push_notebook(self)  # what `write` has changed

    def download(self, name: str, content: bytes) -> None:
        """Answer a request of the browser's `downloader`."""
        self._send_msg({"name": name, "content": base64.b64encode(content).decode()})

    def write(self, name: str, entries: dict[str, Any]) -> None:
        """Update a Dict parameter straight on the models: Panel's way walks every child."""
        value = getattr(self, name)
        if entries.items() <= value.items():
            return
        value.update(entries)  # in place, for any model that is made later

        def send() -> None:
            with pn.io.unlocked():  # Panel delivers some messages without the document's lock
                for model, _ in self._models.values():
                    if model.document:  # a closed page's models are emptied
                        setattr(model.data, name, dict(value))

        when_heard(send)


def is_displayed(view: Any) -> bool:
    return bool(view._models)


def allow_origins(server: Any, origins: set[str]) -> None:
    """Bokeh matches IPv6 origins, but its option refuses them."""
    server._tornado.websocket_origins.update(origins)


def remember_defaults() -> None:
    """Bokeh works a property's default out anew at each reading, for much of the cost of a visit.

    This lasts as long as the process, so only `sysid-dashboard` calls it.
    """
    work_out = PropertyDescriptor._get_default
    known: dict[tuple[type, str], Any] = {}

    def default(self: Any, model: Any) -> Any:
        if self.name in vars(model).get("__themed_values__", ()):
            return work_out(self, model)
        if self.name in model._unstable_default_values:  # a list or a model: each has its own
            return model._unstable_default_values[self.name]
        if (key := (type(model), self.name)) not in known:
            if self.has_unstable_default(model):
                return work_out(self, model)
            known[key] = work_out(self, model)
        return known[key]

    PropertyDescriptor._get_default = default


def keep_query_at_root() -> None:
    """`panel serve` redirects / to its only app, and would drop a link's settings on the way."""
    from panel.io.server import RootHandler
    from tornado.web import RequestHandler

    def redirect(self: Any, url: str, *arguments: Any, **options: Any) -> None:
        query = f"?{self.request.query}" if self.request.query and "?" not in url else ""
        RequestHandler.redirect(self, url + query, *arguments, **options)

    RootHandler.redirect = redirect
