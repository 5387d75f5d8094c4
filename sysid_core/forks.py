"""A forked child inherits every lock, but none of the threads that would release them."""

import functools
import os
import sys
import threading
from collections.abc import Callable


def in_forked_child(renew: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):  # Windows cannot fork
        os.register_at_fork(after_in_child=renew)


def _unlock_cached_properties() -> None:
    """Python 3.11 computes each `cached_property` under one lock for all instances."""
    modules = [one for name, one in list(sys.modules.items()) if name.startswith("sysid_core.")]
    classes = {one for module in modules for one in vars(module).values() if isinstance(one, type)}
    for kind in classes:
        for member in vars(kind).values():
            if isinstance(member, functools.cached_property):
                vars(member)["lock"] = threading.RLock()


if sys.version_info < (3, 12):
    in_forked_child(_unlock_cached_properties)
