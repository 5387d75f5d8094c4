"""Background work that follows a visitor's settings and abandons what they have moved on from."""

import asyncio
import contextvars
import functools
import logging
import math
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

import panel as pn

from sysid_core.cache import shared
from sysid_core.parallel import are_cores_taken, checkpoint, is_stale, n_threads
from sysid_dashboard.runtime.scheduler import Priority, aside, scheduler

_PATIENCE = 100  # fiftieths of a second that a refinement leaves the cores to more urgent work
_CROWD = 4  # running feeds a core, past which their own threads would only fight for the GIL
_FIRST_STEP, _LATER_STEP = 0.03, 0.5  # seconds of work between redraws


@dataclass(frozen=True)
class Job:
    """A core function with its arguments. It returns a result, or a stream of ever better ones."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    private: bool = False  # a visitor's own files never enter the shared cache

    def results(self) -> Generator[Any]:
        value = self.function(*self.arguments)
        for result in value if isinstance(value, Iterator) else [value]:
            yield result
        if not self.private:
            shared.get(self, lambda: result)


def job(function: Callable[..., Any], *arguments: Any, private: bool = False) -> Job:
    return Job(function, arguments, private)


@dataclass(frozen=True)
class Computation:
    """What a page computes: the job that a state asks for, and how urgent its steps are."""

    request: Callable[[Any], Job | None]
    first: Priority = Priority.FIRST_PLOT
    later: Priority = Priority.MORE_TRIALS


@dataclass(eq=False)
class _Request:
    """One asking for a job. Going back to earlier settings is a new one."""

    wanted: Job | None = None
    result: Any = None
    problem: str = ""
    finished: bool = False

    @property
    def is_open(self) -> bool:
        return bool(self.wanted) and not self.finished


class Feed:
    """One visitor's loop for one computation. `result` is always from the last settings.

    Bokeh runs a page's callbacks on other threads than the event loop. So `follow` only ever
    replaces the request, and the loop writes only to the one that it is serving.
    """

    active = 0  # loops that are running, over all visitors

    def __init__(self, computation: Computation, on_change: Callable[[Feed], None]) -> None:
        self.computation, self._on_change = computation, on_change
        self._request = _Request()
        self._running = False

    @property
    def wanted(self) -> Job | None:
        return self._request.wanted

    @property
    def result(self) -> Any:
        return self._request.result

    @property
    def problem(self) -> str:
        return self._request.problem

    @property
    def finished(self) -> bool:
        return self._request.finished

    @property
    def progress(self) -> float:
        if not (request := self._request).is_open:
            return 1
        return 0 if request.result is None else min(getattr(request.result, "progress", 1), 0.99)

    def follow(self, state: Any) -> None:
        """Ask for what `state` needs, or for nothing if it is None."""
        wanted = None if state is None else self.computation.request(state)
        if wanted != self.wanted:
            known = shared.peek(wanted)
            self._request = _Request(wanted, known, finished=known is not None)

    def complete(self) -> None:
        """Do the work here and now."""
        request = self._request
        results = request.wanted.results() if request.wanted else iter(())
        while request.is_open:
            step = contextvars.Context().run(_advance, results, Priority.FIRST_PLOT, math.inf)
            request.result, request.finished, request.problem = step

    def start(self) -> None:
        if self._request.is_open:
            pn.state.execute(self._loop)

    async def _loop(self) -> None:
        if self._running:  # asked here, since only on the event loop is the answer sure to last
            return
        self._running = True
        Feed.active += 1
        try:
            while (request := self._request).wanted and request.is_open:
                await self._serve(request, request.wanted.results())
        finally:
            self._running = False
            Feed.active -= 1

    async def _serve(self, request: _Request, results: Generator[Any]) -> None:
        def is_outdated() -> bool:
            return self._request is not request

        context = contextvars.Context()
        context.run(is_stale.set, is_outdated)
        priority, seconds = self.computation.first, _FIRST_STEP
        while request.is_open and not is_outdated():
            # Refinements share the GIL with the event loop, so they let first plots go out first.
            for _ in range(_PATIENCE if priority >= Priority.MORE_TRIALS else 0):
                await asyncio.sleep(0.02)
                if is_outdated() or not scheduler.is_busy(priority):
                    break
            context.run(are_cores_taken.set, Feed.active > _CROWD * n_threads())
            step = functools.partial(context.run, _advance, results, priority, seconds)
            result, finished, problem = await asyncio.wrap_future(scheduler.submit(priority, step))
            if not is_outdated():
                request.result = request.result if result is None else result
                request.problem, request.finished = problem, finished
                self._on_change(self)
            priority, seconds = self.computation.later, _LATER_STEP
        if is_outdated():  # closing waits for the stream's threads, and the loop must not
            await aside(results.close)


def _advance(results: Iterator[Any], priority: Priority, seconds: float) -> tuple[Any, bool, str]:
    """Work for a while. Returns the newest result, whether that is all, and any refusal."""
    # A first plot gives way to anybody's; a refinement only to more urgent work, or each of
    # its results would cost a redraw.
    yields_to = priority if priority < Priority.MORE_TRIALS else Priority(priority - 1)
    deadline, newest = time.monotonic() + seconds, None
    try:
        checkpoint()
        for newest in results:
            checkpoint()
            if getattr(newest, "progress", 1) < 1 and (
                time.monotonic() > deadline or scheduler.is_wanted(yields_to)
            ):
                return newest, False, ""
    except CancelledError:
        return None, False, ""
    except ValueError as error:
        return newest, True, str(error)
    except Exception as error:  # the page must say so, or it would wait for ever
        logging.getLogger(__name__).exception("A computation failed.")
        return newest, True, f"The computation failed ({type(error).__name__}); see the server log."
    return newest, True, ""
