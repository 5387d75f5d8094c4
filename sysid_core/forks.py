"""A forked child inherits every lock, but none of the threads that would release them."""

import os
from collections.abc import Callable


def in_forked_child(renew: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):  # Windows cannot fork
        os.register_at_fork(after_in_child=renew)
