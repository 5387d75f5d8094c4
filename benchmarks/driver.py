"""Start the dashboard on loopback and work it from Chromium."""

import contextlib
import os
import shutil
import socket
import subprocess
import sysconfig
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil
from playwright.sync_api import Browser, Locator, Page, sync_playwright

CHROMIUM = (
    os.environ.get("SYSID_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
)

# From the views, since a document lists the models of a page that was left for 30 s more.
_MODELS = "[...Bokeh.index.all_views()].map(view => view.model)"

_CAPTIONS = f"""() => {_MODELS}
    .filter(model => model.data?.caption).map(model => model.data.caption)"""

# The document is idle before its components have rendered.
_IS_DRAWN = f"""window.Bokeh?.documents?.[0]?.is_idle && ({_CAPTIONS})().length > 0
    && [...Bokeh.index.all_views()].every(view => view._rendered !== false)"""

_PAINTED = "[...Bokeh.index.all_views()].filter(one => one.repainted && one.has_finished()).length"

_BOX = ".set-{} input[type=text]"

_PLOT = f"""{_MODELS}
    .find(model => model.data?.caption?.title === card).data.body"""

# From the next key press: when each card first shows a new result, and when it is complete.
_STOPWATCH = f"""() => {{
    const captions = {_CAPTIONS};
    const before = JSON.stringify(captions());
    window.laps = new Promise(resolve => addEventListener("keydown", event => {{
        const laps = {{}};
        let moved = false;
        function look() {{
            const now = captions(), seconds = (performance.now() - event.timeStamp) / 1000;
            moved ||= JSON.stringify(now) !== before;
            for (const card of moved ? now : []) {{
                const lap = laps[card.title] ??= {{}};
                if (!card.stale) lap.first ??= seconds;
                if (card.progress === 1) lap.done ??= seconds;
            }}
            if (moved && now.every(card => card.progress === 1)) resolve(laps);
            else requestAnimationFrame(() => setTimeout(look));  // so, after the paint
        }}
        look();
    }}, {{once: true, capture: true}}));
}}"""


def program(name: str) -> str:
    """A command of the environment that this Python runs in."""
    return str(Path(sysconfig.get_path("scripts")) / name)


@contextlib.contextmanager
def serve(
    *command: str, port: int = 0, **popen: Any
) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Run a server command, with "{port}" filled in, and yield its URL and process."""
    with socket.create_server(("127.0.0.1", port)) as probe:
        port = probe.getsockname()[1]
    name, *arguments = command or ("sysid-dashboard", "--no-browser", "--port", "{port}")
    with subprocess.Popen(
        [program(name), *(a.format(port=port) for a in arguments)], **popen
    ) as server:
        try:
            for _ in range(3000):
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                if server.poll() is not None:
                    raise RuntimeError(f"{name} exited with status {server.returncode}.")
                time.sleep(0.02)
            yield f"http://localhost:{port}/", server
        finally:
            for child in psutil.Process(server.pid).children(recursive=True):
                child.kill()
            server.kill()


@contextlib.contextmanager
def chromium(*flags: str) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


class Visitor:
    """One browser tab. `errors` and `requests` collect script errors and fetched URLs."""

    def __init__(
        self, browser: Browser, url: str, size: tuple[int, int] = (1400, 900), patience: float = 90
    ) -> None:
        self.page: Page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        self._patience = 1000 * patience
        self.page.set_default_timeout(self._patience)
        self.errors: list[str] = []
        self.requests: list[str] = []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(url)

    def captions(self) -> dict[str, dict[str, Any]]:
        return {caption["title"]: caption for caption in self.page.evaluate(_CAPTIONS)}

    def wait(self, condition: str = "card.progress === 1") -> None:
        """Wait until every card meets the condition: by default, until all work is done."""
        self.page.wait_for_function(
            f"{_IS_DRAWN} && ({_CAPTIONS})().every(card => {condition})", polling=30
        )

    def wait_for_plots(self, count: int) -> None:
        """Wait until every card has a result, and so many plots are painted."""
        self.wait("!card.stale")
        self.page.wait_for_function(f"{_PAINTED} >= {count}", polling=30)

    def open(self, tab: str, card: str, condition: str = "card.progress === 1") -> None:
        """Go to another page, known by one of its cards, and wait for its results."""
        self.page.get_by_role("tab", name=tab).click()
        self.page.get_by_label(card, exact=True).wait_for()
        self.wait(condition)

    def download(self, label: str) -> Path:
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=label, exact=True).click()
        return Path(started.value.path())

    def wait_until(self, condition: Callable[[], object]) -> None:
        for _ in range(600):
            if condition():
                return
            self.page.wait_for_timeout(50)
        raise TimeoutError("The page never reached the expected state.")

    def pixel(self, card: str, x: float, y: float) -> list[float]:
        """Where a point of a card's plot lies in the window."""
        return self.page.evaluate(
            f"""([card, x, y]) => {{
                const view = Bokeh.index.get_one({_PLOT}), box = view.el.getBoundingClientRect();
                const {{x_scale, y_scale}} = view.frame;
                return [box.left + x_scale.compute(x), box.top + y_scale.compute(y)];
            }}""",
            [card, x, y],
        )

    def press(self, selector: str, key: str) -> dict[str, dict[str, float]]:
        """Press a key in a control; return each card's seconds to its first and last result."""
        self.page.locator(selector).focus()
        self.page.evaluate(_STOPWATCH)
        self.page.keyboard.press(key)
        return self.page.evaluate(
            "ms => Promise.race([laps, new Promise((_, no) => setTimeout(no, ms, 'no redraw'))])",
            self._patience,
        )

    def slide(self, name: str, key: str = "ArrowRight") -> dict[str, dict[str, float]]:
        return self.press(f".drag-{name} input", key)

    def box(self, name: str) -> Locator:
        return self.page.locator(_BOX.format(name))

    def type(self, name: str, text: object) -> dict[str, dict[str, float]]:
        box = self.box(name)
        box.select_text()
        box.press_sequentially(str(text))
        return self.press(_BOX.format(name), "Enter")

    def plotted(self, card: str, layer: str, column: str = "y") -> list[float]:
        """The numbers that the browser holds for one series of one card."""
        return self.page.evaluate(
            f"""([card, layer, column]) => {{
                const {{renderers}} = {_PLOT};
                const marks = renderers.find(one => one.data_source.data.name?.includes(layer));
                const {{data}} = (marks ?? renderers.find(one => one.name === layer && one.visible))
                    .data_source;
                const values = data[column].filter((_, i) => !marks || data.name[i] === layer);
                return Array.from(typeof values[0] === "object" ? values[0] : values);
            }}""",
            [card, layer, column],
        )
