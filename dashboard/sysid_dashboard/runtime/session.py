"""Where this code is running, and whether the visitor's browser is listening yet."""

from collections.abc import Callable

import panel as pn


def in_server() -> bool:
    """Whether this code runs for a visitor of a server, and not in a notebook or a script."""
    return bool(pn.state.curdoc and pn.state.curdoc.session_context)


def is_connected() -> bool:
    """Whether the visitor's page exists already, so that changes need the document's lock."""
    return in_server() and pn.state.curdoc.session_context.session is not None


def when_heard(change: Callable[[], None]) -> None:
    """Make a change now, unless the browser may have fetched the page but has not yet drawn it.

    Panel drops changes made in that gap. Earlier ones arrive with the page, and later ones follow.
    """
    fetched = is_connected() and pn.state.curdoc.session_context.session.connection_count
    if fetched and not pn.state.loaded:
        pn.state.onload(lambda: pn.state.execute(change, schedule=True))
    else:
        change()


def link_arguments() -> dict[str, str]:
    """The visitor's query string, less the keys that Bokeh uses itself."""
    arguments = pn.state.session_args if in_server() else {}
    own = (key for key in arguments if not key.startswith("bokeh"))
    return {key: arguments[key][-1].decode(errors="replace") for key in own}
