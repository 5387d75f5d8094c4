"""Threads that never change a result: fixed pieces of work, one BLAS thread in each."""

import contextlib
import contextvars
import functools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the controller looks for it)
from threadpoolctl import ThreadpoolController

from sysid_core.forks import in_forked_child

# Set by a caller that may lose interest; long loops ask it between pieces.
is_stale: contextvars.ContextVar[Callable[[], bool]] = contextvars.ContextVar(
    "is_stale", default=lambda: False
)
# Set where the cores have work already, as inside a map; a further map then stays on its thread.
are_cores_taken = contextvars.ContextVar("are_cores_taken", default=False)


def n_threads() -> int:
    """Threads to use: NUMBA_NUM_THREADS if set, else the cores this process may run on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(os.environ.get("NUMBA_NUM_THREADS") or cores or 1))


class _SerialBlas(contextlib.ContextDecorator):
    """Hold BLAS to one thread while anybody is inside.

    The limit is process-wide, and threadpoolctl lets only the thread that set it lift it. So
    callers are counted, and one keeper thread sets it for the first and lifts it after the last.
    """

    def __init__(self) -> None:
        self._controller = functools.cache(ThreadpoolController)
        self._limits: Any = None
        self._start_afresh()
        in_forked_child(self._start_afresh)

    def _start_afresh(self) -> None:
        """Nobody is inside: in a forked child, those who were no longer exist."""
        self._lock = threading.Lock()
        self._users = 0
        self._held = contextlib.ExitStack()
        self._lift()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                with contextlib.ExitStack() as held:
                    keeper = held.enter_context(ThreadPoolExecutor(1))
                    keeper.submit(self._limit).result()
                    held.callback(keeper.submit, self._lift)
                    self._held = held.pop_all()
            self._users += 1

    def _limit(self) -> None:
        self._limits = self._controller().limit(limits=1, user_api="blas")

    def _lift(self) -> None:
        if self._limits:
            self._limits.restore_original_limits()
            self._limits = None

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users = max(0, self._users - 1)  # a child may have been forked from inside
            if self._users == 0:
                self._held.close()


serial_blas = _SerialBlas()


def in_background(work: Callable[[], object] = lambda: None) -> None:
    """Let this thread, and those it starts, give way to the event loop and to a local browser."""
    if sys.platform == "linux":  # elsewhere a priority belongs to the whole process
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)
    work()


def checkpoint() -> None:
    """Abandon the current computation if nobody wants its result any more."""
    if is_stale.get()():
        raise CancelledError


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], *, uses_blas: bool = True
) -> Iterator[Result]:
    """Map on all cores, in order, holding only a few results at a time."""
    pieces = list(items)
    workers = 1 if are_cores_taken.get() else min(n_threads(), len(pieces))

    def run(item: Item) -> Result:
        checkpoint()
        are_cores_taken.set(workers > 1 or are_cores_taken.get())
        with serial_blas if uses_blas else contextlib.nullcontext():
            return function(item)

    if workers <= 1:
        yield from map(run, pieces)
        return
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Result]] = deque()
        for item in pieces:
            pending.append(pool.submit(contextvars.copy_context().run, run, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def together(*jobs: Callable[[], Any]) -> list[Any]:
    """Run independent jobs side by side. Each may use all cores in turn."""
    with ThreadPoolExecutor(min(n_threads(), len(jobs))) as pool:
        running = [pool.submit(contextvars.copy_context().run, serial_blas(job)) for job in jobs]
        return [job.result() for job in running]


def batches(count: int, size: int) -> list[slice]:
    """Cut range(count) into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def last[Result](stream: Iterable[Result]) -> Result:
    """Run a stream of ever more complete results to its end, and return the final one.

    >>> import sysid_core as sysid
    >>> sysid.last(trials_done for trials_done in (1, 2, 3))
    3
    """
    return deque(stream, maxlen=1).pop()
