"""A cached property that lets threads work on different objects at once."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")


def cached_property(compute: Callable[[Any], Value]) -> "functools.cached_property[Value]":
    """That of `functools`, without the one lock that Python 3.11 holds for a whole class."""
    cached = functools.cached_property(compute)
    vars(cached)["lock"] = contextlib.nullcontext()
    return cached
