"""A disk cache for compiled code that loads quickly, and that can be done without."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys


class _OptionalCache(FunctionCache):
    """A full or forbidden disk costs a compilation, and not the result."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own also imports all that a compilation needs, which takes 0.15 s.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    @contextlib.contextmanager
    def _guard_against_spurious_io_errors(self) -> Any:
        with contextlib.suppress(OSError):
            yield


def cached_dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    dispatcher = njit(nogil=True, **options)(function)
    with contextlib.suppress(RuntimeError):  # neither the install nor the home is writable
        dispatcher._cache = _OptionalCache(function)
    return dispatcher


if hasattr(os, "register_at_fork"):  # a child must not inherit half a compilation
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
