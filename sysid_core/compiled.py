"""The one numba decorator. numba takes 0.3 s to import, which many commands never need."""

import functools
from collections.abc import Callable
from typing import Any


class _Kernel:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self._function, self._options = function, options

    @functools.cached_property
    def _dispatcher(self) -> Any:
        from sysid_core.numba_cache import cached_dispatcher

        return cached_dispatcher(self._function, self._options)

    def __call__(self, *arguments: Any) -> Any:
        return self._dispatcher(*arguments)

    def __getattr__(self, name: str) -> Any:
        """What numba asks of a kernel that another one calls or inlines."""
        if name not in ("_numba_type_", "targetoptions", "py_func"):
            raise AttributeError(name)
        return getattr(self._dispatcher, name)


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit` with these options, no GIL, and a disk cache wherever one can be kept."""
    return lambda function: _Kernel(function, options)
