"""A button that plays a sweep and records the microphone, with the list of its takes."""

import asyncio
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import panel as pn
import param

from sysid_core.files.browser_takes import RECORDED_SECONDS, RoomTake, sweep_to_play, take_of
from sysid_dashboard.runtime.panel_internals import Component
from sysid_dashboard.runtime.scheduler import Priority, scheduler
from sysid_dashboard.runtime.session import is_connected, when_heard

MOST_TAKES = 30  # each new take identifies all of them again
LEVELS_DB = {"Quiet": -30, "Medium": -18, "Loud": -6}  # of the peak, relative to full scale


class Recorder(Component):
    """It holds one visitor's `takes`, oldest first, and calls `on_change()` when they change."""

    seconds = param.Number(RECORDED_SECONDS)
    most = param.Integer(MOST_TAKES)
    levels = param.List(list(LEVELS_DB))
    level = param.String("Quiet")
    names = param.List(doc="The name of each take.")
    in_use = param.Boolean(False, doc="Whether the page shows the takes, and not the files.")
    busy = param.Boolean(False, doc="Whether a recording is being examined.")
    notice = param.String(doc="Why the last recording was not kept.")

    def __init__(self, on_change: Callable[[], None]) -> None:
        super().__init__(sizing_mode="stretch_width", margin=(0, 0, 6, 0))
        self._on_change: Callable[[], None] | None = on_change
        self._takes: dict[str, RoomTake] = {}
        self._count = 0

    @property
    def takes(self) -> dict[str, RoomTake]:
        return self._takes

    def close(self) -> None:
        """Forget the takes, and any that is still being examined."""
        self._takes, self._on_change = {}, None

    def receive(self, message: dict[str, Any]) -> None:
        match message:
            case {"rate": int(rate), "level": str(level), **rest} if level in LEVELS_DB:
                try:
                    self._measure(rate, LEVELS_DB[level], rest.get("samples"))
                except ValueError as error:
                    self.notice = str(error)
            case {"remove": str(name)} if name in self._takes:
                del self._takes[name]
                self._changed(in_use=self.in_use)
            case {"action": "clear"}:
                self._takes.clear()
                self._changed(in_use=False)
            case {"action": "switch"}:
                self._changed(in_use=not self.in_use)

    def _measure(self, rate: int, level: float, samples: Any) -> None:
        """The browser first asks for the sweep, and then sends the `samples` that it heard."""
        self.notice = ""
        if len(self._takes) >= MOST_TAKES:
            raise ValueError(f"{MOST_TAKES} takes are the limit. Remove some first.")
        if samples is None:
            self.download("sweep", sweep_to_play(rate, level).astype("<f4").tobytes())
        elif not self.busy:
            heard = np.frombuffer(samples, "<f4").astype(float)
            examine = functools.partial(_examined, heard, rate, level)
            self.busy = True
            if is_connected():
                pn.state.execute(functools.partial(self._keep_later, examine))
            else:
                self._keep(examine())

    async def _keep_later(self, examine: Callable[[], RoomTake | str]) -> None:
        document = pn.state.curdoc
        found: RoomTake | str = "The recording could not be examined; see the server log."
        try:
            found = await asyncio.wrap_future(scheduler.submit(Priority.FIRST_PLOT, examine))
        finally:  # or the button would stay disabled
            if self._on_change:
                document.add_next_tick_callback(lambda: when_heard(lambda: self._keep(found)))

    def _keep(self, found: RoomTake | str) -> None:
        if isinstance(found, str):
            self.param.update(busy=False, notice=found)
        elif self._on_change:
            self._count += 1
            self._takes[f"Take {self._count}"] = found
            self._changed(in_use=True, busy=False)

    def _changed(self, *, in_use: bool, **more: bool) -> None:
        with pn.io.hold():
            names = list(self._takes)
            self.param.update(names=names, in_use=in_use and bool(names), notice="", **more)
            if self._on_change:
                self._on_change()


def _examined(*recording: Any) -> RoomTake | str:
    try:
        return take_of(*recording)
    except ValueError as error:
        return str(error)
