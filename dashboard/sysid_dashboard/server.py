"""The `sysid-dashboard` command."""

import contextlib
import gc
import os
import socket
import sys
import threading

import click


def _own_names(address: str) -> set[str]:
    """The hosts by which browsers may reach a server on this address."""
    import psutil

    if address != "0.0.0.0":
        return {"localhost", "127.0.0.1", address}
    cards = psutil.net_if_addrs().values()
    own = {one.address for card in cards for one in card if one.family == socket.AF_INET}
    name = socket.gethostname().lower()
    return {"localhost", address, name, f"{name}.local", *own}


@click.command()
@click.option("--port", default=5006, show_default=True, type=click.IntRange(1, 65535))
@click.option("--address", default="127.0.0.1", show_default=True, help="0.0.0.0 serves a class.")
@click.option("--origin", multiple=True, help="A further HOST[:PORT] that browsers use for it.")
@click.option("--prefix", default="", help="The path under which a proxy serves it.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
def main(port: int, address: str, origin: tuple[str, ...], prefix: str, no_browser: bool) -> None:
    """Serve the dashboard. It has no login, so it listens on loopback unless told otherwise."""
    # Imports and thirty pages are millions of small objects: collect them rarely.
    gc.set_threshold(50_000, 20, 20)
    import panel as pn

    from sysid_core.parallel import in_background
    from sysid_dashboard.shell import app
    from sysid_dashboard.visitors import pool_memory, warm_up

    os.environ.setdefault("BOKEH_VALIDATE_DOC", "false")  # a tenth of the cost of each visit
    try:
        server = pn.serve(
            lambda: app(),
            port=port,
            address=address,
            prefix=prefix,
            websocket_origin=[*(f"{host}:{port}" for host in _own_names(address)), *origin],
            title="Room SysID",
            show=not no_browser,
            start=False,
            check_unused_sessions_milliseconds=3000,
        )
    except OSError as error:
        raise click.ClickException(
            f"Cannot listen on {address}:{port}: {error}. Try --port."
        ) from error
    gc.freeze()  # the libraries' objects need never be looked at again
    sys.setswitchinterval(0.001)  # the event loop gets the GIL back sooner
    pool_memory()
    threading.Thread(target=in_background, args=[warm_up], daemon=True).start()
    server.start()
    with contextlib.suppress(KeyboardInterrupt):
        server.io_loop.start()
