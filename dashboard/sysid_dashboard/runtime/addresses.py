"""The names by which browsers reach a server."""

import socket
from urllib.parse import urlsplit

# For each address that means every interface: its loopback, and its family.
_EVERY_INTERFACE = {"0.0.0.0": ("127.0.0.1", socket.AF_INET), "::": ("::1", socket.AF_INET6)}


def _with_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def local_url(address: str, port: int, prefix: str) -> str:
    """Where a browser on this machine finds it. Windows cannot connect to 0.0.0.0."""
    host = _EVERY_INTERFACE[address][0] if address in _EVERY_INTERFACE else address
    return f"http://{_with_port(host or 'localhost', port)}{prefix}/"


def own_origins(address: str, port: int) -> set[str]:
    import psutil

    hosts = {"localhost", "127.0.0.1", address.lower()} - {""}
    if address in _EVERY_INTERFACE:
        family, name = _EVERY_INTERFACE[address][1], socket.gethostname().lower()
        cards = psutil.net_if_addrs().values()
        hosts |= {one.address for card in cards for one in card if one.family == family}
        hosts |= {name, f"{name}.local"}
    return {_with_port(host, port) for host in hosts}


def origin_of(text: str) -> str:
    """HOST[:PORT] or a URL, as Bokeh matches it. There, no port counts as 80, for https too."""
    if text == "*":
        return text
    url = urlsplit(text if "//" in text else f"//{text}")
    if not url.hostname:
        raise ValueError(f"{text!r} names no host.")
    is_unsaid = url.port is None or (url.scheme, url.port) == ("https", 443)
    return _with_port(url.hostname, 80 if is_unsaid else url.port or 80)
