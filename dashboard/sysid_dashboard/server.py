"""The `sysid-dashboard` command."""

import contextlib
import gc
import os
import ssl
import sys
import threading
import webbrowser

import click

import sysid_dashboard
from sysid_dashboard.runtime.addresses import local_url, origin_of, own_origins

_PEM = click.Path(exists=True, dir_okay=False)


def _check_certificate(certificate: str | None, key: str | None) -> None:
    if key and not certificate:
        raise click.UsageError("--key needs --certificate.")
    if certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
        except OSError as error:
            raise click.ClickException(
                "--certificate and --key must be a PEM certificate and its own private key, "
                f"with no passphrase: {error}"
            ) from error


@click.command()
@click.option("--port", default=5006, show_default=True, type=click.IntRange(1, 65535))
@click.option("--address", default="127.0.0.1", show_default=True, help="0.0.0.0 serves a class.")
@click.option(
    "--origin",
    multiple=True,
    type=origin_of,
    metavar="URL",
    help="A further URL or HOST[:PORT] that browsers use for it.",
)
@click.option("--prefix", default="", help="The path under which a proxy serves it.")
@click.option("--certificate", type=_PEM, help="Serve HTTPS, which a visitor's microphone needs.")
@click.option("--key", type=_PEM, help="The certificate's private key, unless that file holds it.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
def main(
    port: int,
    address: str,
    origin: tuple[str, ...],
    prefix: str,
    certificate: str | None,
    key: str | None,
    no_browser: bool,
) -> None:
    """Serve the dashboard. It has no login, so it listens on loopback unless told otherwise."""
    _check_certificate(certificate, key)
    gc.disable()  # imports make millions of small objects, and no garbage
    import panel as pn

    from sysid_dashboard.runtime.panel_internals import allow_origins, remember_defaults

    address = address.strip("[]")
    origins = own_origins(address, port) | set(origin)
    os.environ.setdefault("BOKEH_VALIDATE_DOC", "false")  # a tenth of the cost of each visit
    try:
        server = pn.serve(
            lambda: sysid_dashboard.app(),
            port=port,
            address=address,
            prefix=prefix,
            websocket_origin=[one for one in origins if not one.startswith("[")],
            ssl_certfile=certificate,
            ssl_keyfile=key,
            title="Room SysID",
            show=False,
            verbose=False,
            start=False,
            check_unused_sessions_milliseconds=3000,
        )
    except OSError as error:
        raise click.ClickException(
            f"Cannot listen on {address}:{port}: {error}. Try --port."
        ) from error
    allow_origins(server, origins)
    url = local_url(address, port, server.prefix)
    if certificate:
        url = url.replace("http", "https", 1)
    click.echo(f"Launching server at {url}")
    if not no_browser:  # in a thread, since a text browser would hold up the server
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    # Only now, so that the browser starts meanwhile. Its request waits in the socket.
    from sysid_core.parallel import in_background, serial_blas
    from sysid_dashboard.runtime.visitors import pool_memory
    from sysid_dashboard.shell import warm_up

    gc.freeze()  # the libraries' objects need never be looked at again
    gc.set_threshold(50_000, 20, 20)  # thirty pages are millions more: collect them rarely
    gc.enable()
    sys.setswitchinterval(0.001)  # the event loop gets the GIL back sooner
    pool_memory()
    remember_defaults()
    # The core takes this limit for each piece of work, which is free while it is held already.
    with serial_blas, contextlib.suppress(KeyboardInterrupt):
        warming = threading.Thread(target=in_background, args=[warm_up], daemon=True)
        server.io_loop.call_later(0.02, warming.start)  # a browser that waits gets its page first
        server.start()
        server.io_loop.start()
