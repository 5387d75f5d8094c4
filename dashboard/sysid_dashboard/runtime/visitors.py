"""Who is here. When a server's last visitor leaves, the memory they used is given back."""

import ctypes
import gc
import platform
import threading
from collections.abc import Callable

from sysid_core.cache import shared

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


def leave(visitor: object, warm_up: Callable[[], None]) -> None:
    """After the last visitor, `warm_up` refills the emptied cache for the next."""
    was_last = _present == {id(visitor)}
    _present.discard(id(visitor))
    if was_last:
        tidy = threading.Timer(1, _tidy, [warm_up])  # once the server has let go of the page
        tidy.daemon = True
        tidy.start()


def _tidy(warm_up: Callable[[], None]) -> None:
    if _present:
        return
    shared.clear()
    gc.collect()
    warm_up()
    if _GLIBC:  # it keeps freed memory until asked
        _GLIBC.malloc_trim(0)
