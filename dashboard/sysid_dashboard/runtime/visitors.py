"""Who is here. When a server's last visitor leaves, the memory they used is given back."""

import ctypes
import gc
import platform
import threading

from sysid_core.cache import shared
from sysid_core.parallel import last
from sysid_dashboard.pages.room import RoomPage

_present: set[int] = set()
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def pool_memory() -> None:
    """Make threads share their heaps, or what one of them frees is of no use to the others.

    This lasts as long as the process, so only `sysid-dashboard` calls it.
    """
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 2)


def arrive(visitor: object) -> None:
    _present.add(id(visitor))


def leave(visitor: object) -> None:
    was_last = _present == {id(visitor)}
    _present.discard(id(visitor))
    if was_last:
        tidy = threading.Timer(1, _tidy)  # once the server has let go of the page
        tidy.daemon = True
        tidy.start()


def warm_up() -> None:
    """Compute the first screen before anybody asks for it."""
    for source in RoomPage.sources.values():
        if wanted := source.request(RoomPage.settings_type()):
            last(wanted.results())


def _tidy() -> None:
    if _present:
        return
    shared.clear()
    gc.collect()
    warm_up()
    if _GLIBC:  # it keeps freed memory until asked
        _GLIBC.malloc_trim(0)
