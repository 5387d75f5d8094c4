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
from sysid_core.parallel import checkpoint, is_stale
from sysid_dashboard.runtime.scheduler import Priority, scheduler

_PATIENCE = 100  # fiftieths of a second that a refinement leaves the cores to more urgent work
_FIRST_STEP, _LATER_STEP = 0.03, 0.3  # seconds of work between redraws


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


class Feed:
    """One visitor's loop for one computation. `result` is always from the last settings."""

    active = 0  # loops that are running, over all visitors

    def __init__(self, computation: Computation, on_change: Callable[[Feed], None]) -> None:
        self.computation, self._on_change = computation, on_change
        self.wanted: Job | None = None
        self.result: Any = None
        self.problem = ""
        self.finished = False
        self._turn = 0  # counts requests: going back to earlier settings is a new request too
        self._running = False

    @property
    def progress(self) -> float:
        if self.finished or not self.wanted:
            return 1
        return 0 if self.result is None else min(getattr(self.result, "progress", 1), 0.99)

    def follow(self, state: Any) -> None:
        """Ask for what `state` needs, or for nothing if it is None."""
        wanted = None if state is None else self.computation.request(state)
        if wanted != self.wanted:
            self.wanted, self.result, self.problem = wanted, shared.peek(wanted), ""
            self.finished = self.result is not None
            self._turn += 1

    def complete(self) -> None:
        """Do the work here and now."""
        results = self.wanted.results() if self.wanted else iter(())
        while self.wanted and not self.finished:
            step = contextvars.Context().run(_advance, results, Priority.FIRST_PLOT, math.inf)
            self.result, self.finished, self.problem = step

    def start(self) -> None:
        if self.wanted and not self.finished and not self._running:
            self._running = True
            pn.state.execute(self._loop)

    async def _loop(self) -> None:
        Feed.active += 1
        try:
            while self.wanted and not self.finished:
                await self._serve(self.wanted, self._turn)
        finally:
            self._running = False
            Feed.active -= 1

    async def _serve(self, wanted: Job, turn: int) -> None:
        results, context = wanted.results(), contextvars.Context()
        context.run(is_stale.set, lambda: self._turn != turn)
        priority, seconds = self.computation.first, _FIRST_STEP
        while self._turn == turn and not self.finished:
            # Refinements share the GIL with the event loop, so they let first plots go out first.
            for _ in range(_PATIENCE if priority >= Priority.MORE_TRIALS else 0):
                await asyncio.sleep(0.02)
                if self._turn != turn or not scheduler.is_busy(priority):
                    break
            step = functools.partial(context.run, _advance, results, priority, seconds)
            result, finished, problem = await asyncio.wrap_future(scheduler.submit(priority, step))
            if self._turn == turn:
                self.result = self.result if result is None else result
                self.finished, self.problem = finished, problem
                self._on_change(self)
            priority, seconds = self.computation.later, _LATER_STEP
        if self._turn != turn:  # closing waits for the stream's threads, and the loop must not
            await asyncio.to_thread(results.close)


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
