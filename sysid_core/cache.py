"""Caches bounded in bytes, in which equal requests are computed once."""

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import cachetools

from sysid_core.forks import in_forked_child

MEGABYTE = 2**20


def size_in_bytes(value: object) -> int:
    """Bytes held by the arrays inside a value, plus a little for each object."""
    if hasattr(value, "nbytes"):
        return int(value.nbytes) + 128
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(size_in_bytes, value)) + 64
    return size_in_bytes(vars(value)) if hasattr(value, "__dict__") else 64


class Memo:
    """A thread-safe store of the least recently used values. A copy or a pickle starts empty."""

    def __init__(self, max_bytes: int) -> None:
        self._values: cachetools.LRUCache[Hashable, Any] = cachetools.LRUCache(
            max_bytes, getsizeof=size_in_bytes
        )
        self._renew_lock()
        _memos.add(self)

    def __reduce__(self) -> tuple[type, tuple[float]]:
        return Memo, (self._values.maxsize,)

    def _renew_lock(self) -> None:
        """Also forgets which values are being computed."""
        self._turn = threading.Condition()
        self._get = cachetools.cached(
            self._values, key=lambda key, compute: key, condition=self._turn
        )(lambda key, compute: compute())

    def get[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """The value stored under `key`. A second caller waits for the first to compute it."""
        value = self._get(key, compute)
        if hasattr(value, "nbytes"):  # weighed again at each use, since a model grows as it learns
            with self._turn, contextlib.suppress(ValueError):  # too large to keep
                self._values[key] = value
        return value

    def peek(self, key: Hashable) -> Any:
        """The value stored under `key`, or None. It never waits for a computation."""
        with self._turn:
            return self._values.get(key)

    def clear(self) -> None:
        self._get.cache_clear()

    @property
    def nbytes(self) -> int:
        return int(self._values.currsize)


class Section:
    """One owner's values within a larger `Memo`, where each is weighed and dropped on its own."""

    nbytes = 0

    def __init__(self, whole: Memo) -> None:
        self._whole, self._owner = whole, object()

    def __reduce__(self) -> tuple[type, tuple[float]]:
        return self._whole.__reduce__()

    def get[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        return self._whole.get((self._owner, key), compute)


def _renew_locks() -> None:
    for memo in _memos:
        memo._renew_lock()


_memos: weakref.WeakSet[Memo] = weakref.WeakSet()
in_forked_child(_renew_locks)
shared = Memo(1100 * MEGABYTE)


def stage[**Arguments, Value](function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Keep the results of a pure function of hashable settings in the shared cache."""

    @functools.wraps(function)
    def cached(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        key = (function, args, tuple(kwargs.items()))
        return shared.get(key, lambda: function(*args, **kwargs))

    return cached
