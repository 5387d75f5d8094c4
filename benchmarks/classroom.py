"""Thirty students on one server, on loopback, with the real solver.

Each student is a light client that speaks Bokeh's protocol, since thirty browsers would take the
cores that the server needs. So the times end when a result arrives, not when it is painted.
"""

import asyncio
import json
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import psutil
from driver import serve
from report import report
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

STUDENTS, PATIENCE = 30, 300  # seconds for any one phase
CURVES, MAP = "MSE against SNR", "Affinity"


def objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and value.get("type") == "object":
        yield value
    for inner in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from objects(inner)


def mapping(values: dict[str, Any]) -> dict[str, Any]:
    return {"type": "map", "entries": list(values.items())}


class Student:
    def __init__(self) -> None:
        self.captions: dict[str, dict[str, Any]] = {}
        self.sliders = ""
        self.updates = 0

    async def join(self, url: str) -> None:
        page = await AsyncHTTPClient().fetch(url, request_timeout=PATIENCE)
        token = re.findall(r'"token":\s*"([^"]+)"', page.body.decode())[0]
        self.socket = await websocket_connect(
            f"ws{url[4:]}ws", subprotocols=["bokeh", token], max_message_size=2**28
        )
        await self.receive()
        self.send("PULL-DOC-REQ", {})
        while "doc" not in (content := await self.receive()):
            pass
        for model in objects(content["doc"]):
            attributes = model.get("attributes", {})
            self.note(attributes.get("caption"))
            if "rows" in attributes.get("data", {}).get("attributes", {}):
                self.sliders = model["id"]
        self.event("document_ready")
        self.listener = asyncio.create_task(self.listen())

    def send(self, kind: str, content: dict[str, Any]) -> None:
        for part in ({"msgid": str(time.monotonic_ns()), "msgtype": kind}, {}, content):
            self.socket.write_message(json.dumps(part))

    def event(self, name: str, **values: Any) -> None:
        data = {"type": "event", "name": name, "values": mapping(values)}
        sent = {"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": data}
        self.send("PATCH-DOC", {"events": [sent]})

    async def receive(self) -> dict[str, Any]:
        header, _, content = [await self.socket.read_message() for _ in range(3)]
        for _ in range(2 * json.loads(header).get("num_buffers", 0)):
            await self.socket.read_message()
        return json.loads(content)

    async def listen(self) -> None:
        while True:
            for event in (await self.receive()).get("events", []):
                self.note(event["new"] if event.get("attr") == "caption" else None)

    def note(self, caption: dict[str, Any] | None) -> None:
        if caption:
            entries = dict(caption["entries"])
            self.captions[entries["title"]] = entries
            self.updates += 1

    def move(self, slider: str, value: float) -> None:
        move = {"name": slider, "value": value, "typed": False, "id": time.monotonic()}
        self.event("data_event", model={"id": self.sliders}, data=mapping(move))

    def all_cards(self, condition: Callable[[dict[str, Any]], bool]) -> bool:
        return all(map(condition, self.captions.values()))


async def seconds_until(
    students: list[Student], condition: Callable[[Student], bool]
) -> list[float]:
    """For each student: from now until something has changed and the condition holds."""
    start, seen, times = time.perf_counter(), [one.updates for one in students], {}
    while len(times) < len(students):
        await asyncio.sleep(0.01)
        for index, student in enumerate(students):
            if index not in times and student.updates > seen[index] and condition(student):
                times[index] = time.perf_counter() - start
    return list(times.values())


async def settled(students: list[Student]) -> None:
    while not all(one.all_cards(lambda card: card["progress"] == 1) for one in students):
        await asyncio.sleep(0.05)
    await asyncio.sleep(0.5)


async def lesson(url: str, server: psutil.Process) -> None:
    def gigabytes() -> float:
        return server.memory_info().rss / 1e9

    def cpu() -> float:
        return sum(server.cpu_times()[:2])

    lecturer, students = Student(), [Student() for _ in range(STUDENTS)]
    await lecturer.join(url)
    await asyncio.wait_for(settled([lecturer]), PATIENCE)
    level, start = gigabytes(), time.perf_counter()
    await asyncio.wait_for(asyncio.gather(*(one.join(url) for one in students)), PATIENCE)
    await asyncio.wait_for(settled(students), PATIENCE)
    report("all thirty are in, with finished plots", time.perf_counter() - start - 0.5, "s", most=6)
    undisturbed, peak = lecturer.updates, [level]

    async def watch_memory() -> None:
        while True:
            peak.append(gigabytes())
            await asyncio.sleep(0.2)

    async def all_move(
        slider: str, values: Any, condition: Callable[[Student], bool]
    ) -> list[float]:
        for student, value in zip(students, values, strict=True):
            student.move(slider, float(value))
        return await asyncio.wait_for(seconds_until(students, condition), PATIENCE)

    async def all_pick(name: str, widths: Any) -> None:
        before, start = cpu(), time.perf_counter()
        times = await all_move("width", widths, lambda one: not one.captions[CURVES]["stale"])
        report(f"each picks {name}: all have first curves", max(times), "s", most=20)
        finest = max(one.captions[MAP]["progress"] for one in students)
        report("  the finest map at that moment", 100 * finest, "%")
        async with asyncio.timeout(PATIENCE):
            while max(shares := [one.captions[CURVES]["progress"] for one in students]) < 1:
                await asyncio.sleep(0.05)
        report("  the fewest trials of anybody, when the first has all", 100 * min(shares), "%")
        await asyncio.wait_for(settled(students), PATIENCE)
        report("  all have 50 trials and the full map", time.perf_counter() - start, "s")
        report("  the server's CPU time", cpu() - before, "s")

    watcher = asyncio.create_task(watch_memory())
    await all_pick("the same room", [3.9] * STUDENTS)
    for slider, values in (("snr", range(11, 41)), ("k", [*range(5, 25), *range(26, 36)])):
        times = await all_move(
            slider, values, lambda one: one.all_cards(lambda card: not card["stale"])
        )
        what = f"each moves {slider} to a value of their own: 95% have new plots"
        report(what, np.quantile(times, 0.95), "s", most=0.6)
        await asyncio.wait_for(settled(students), PATIENCE)
    await all_pick("a room of their own", 4.1 + np.arange(STUDENTS) / 10)
    watcher.cancel()
    report(
        "updates that reached a page whose visitor did nothing",
        lecturer.updates - undisturbed,
        "",
        most=0,
    )
    report("peak memory", max(peak), "GB", most=3)
    for student in (lecturer, *students):
        student.listener.cancel()
        student.socket.close()
    await asyncio.sleep(35)
    report(f"memory 35 s after all have left ({level:.2f} GB before)", gigabytes(), "GB")


if __name__ == "__main__":
    AsyncHTTPClient.configure(None, max_clients=STUDENTS)
    with serve() as (address, process):
        asyncio.run(lesson(address, psutil.Process(process.pid)))
