"""One queue of short steps for all visitors, so that nobody's work holds up another's."""

import asyncio
import heapq
import itertools
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from enum import IntEnum
from typing import Any

from sysid_core.parallel import in_background, n_threads

_PAUSE = 0.05  # seconds, within which a stream asks for its next step
_LEASE = 0.5  # seconds; a longer step carries on, but gives up its slot


class Priority(IntEnum):
    FIRST_PLOT = 0
    COARSE_MAP = 1
    MORE_TRIALS = 2
    FINE_MAP = 3


class Scheduler:
    """Runs about one step for each core: the most urgent first, and equals in turn."""

    def __init__(self, slots: int) -> None:
        self._queue: list[tuple[int, int, Callable[[], Any], Future[Any]]] = []
        self._tickets = itertools.count()
        self._unfinished: dict[Future[Any], Priority] = {}
        self._last_ended = dict.fromkeys(Priority, -math.inf)
        self._lock = threading.Lock()
        self._slots = ThreadPoolExecutor(slots, "sysid-slot")
        self._workers = ThreadPoolExecutor(4 * slots, "sysid-step", in_background)

    def submit(self, priority: Priority, step: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._unfinished[future] = priority
        future.add_done_callback(self._finish)
        with self._lock:
            heapq.heappush(self._queue, (priority, next(self._tickets), step, future))
        self._slots.submit(self._run_most_urgent)
        return future

    def is_wanted(self, priority: Priority) -> bool:
        """Whether a step at least this urgent is waiting."""
        with self._lock:
            return bool(self._queue) and self._queue[0][0] <= priority

    def is_busy(self, priority: Priority) -> bool:
        """Whether any work more urgent than this is waiting, running or between two steps."""
        recent = (one for one, at in self._last_ended.items() if time.monotonic() < at + _PAUSE)
        return any(other < priority for other in (*list(self._unfinished.values()), *recent))

    def _finish(self, future: Future[Any]) -> None:
        self._last_ended[self._unfinished[future]] = time.monotonic()
        del self._unfinished[future]

    def _run_most_urgent(self) -> None:
        with self._lock:
            _, _, step, future = heapq.heappop(self._queue)
        if future.set_running_or_notify_cancel():
            running = self._workers.submit(step)
            running.add_done_callback(lambda done: _copy_outcome(done, future))
            wait([running], timeout=_LEASE)


def _copy_outcome(done: Future[Any], future: Future[Any]) -> None:
    if (error := done.exception()) is None:
        future.set_result(done.result())
    else:
        future.set_exception(error)


scheduler = Scheduler(n_threads())
_waiting = ThreadPoolExecutor(32, "sysid-aside")


async def aside[Result](work: Callable[[], Result]) -> Result:
    """For work that mostly waits. In asyncio's own few threads it would hold up every page."""
    return await asyncio.wrap_future(_waiting.submit(work))
