"""Cards that follow the settings: settings → jobs → results → charts."""

import functools
import html
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import panel as pn
from bokeh.core.property.validation import validate

from sysid_dashboard.figures.chart import Chart
from sysid_dashboard.runtime.feeds import Computation, Feed
from sysid_dashboard.runtime.panel_internals import is_displayed
from sysid_dashboard.runtime.session import in_server, is_connected, when_heard
from sysid_dashboard.runtime.settings import Settings
from sysid_dashboard.widgets.card import Card

GRID = {
    "display": "grid",
    "gap": "10px",
    "grid-template-columns": "repeat(auto-fit, minmax(min(100%, max(420px, 45%)), 1fr))",
}
_FIRST_SCREEN = 4  # cards
# Seconds. A feed's first result takes about 8 ms, and a visitor must see within 1 s that it works.
_LEAST_WAIT, _WAIT_A_FEED, _MOST_WAIT = 0.02, 0.008, 0.9
IN_VIEW = {"position": "sticky", "top": "var(--sysid-header, 0)"}
_ALERT = IN_VIEW | {
    "z-index": "10",
    "padding": "10px 16px",
    "border-radius": "8px",
    "font-size": "15px",
    "color": "white",
    "background": "#b3261e",
}


@dataclass(frozen=True)
class View:
    """A card's recipe: `chart(state, *needs, *extras)`, each named after a computation.

    The card waits for its `needs`; an extra that is not ready is passed as None. `point` turns a
    click at (x, y) into changes of the settings. `help` says how to read the card, and names its
    symbols.
    """

    title: str
    chart: Callable[..., Chart]
    needs: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    point: Callable[[Any, float, float], dict[str, Any]] | None = None
    help: str = ""

    @classmethod
    def of(
        cls, title: str, figure: Callable[[Any], Chart], computation: str, **options: Any
    ) -> View:
        """A figure that needs one result and no setting."""
        return cls(title, lambda state, result: figure(result), (computation,), **options)


class Board(pn.viewable.Viewer):
    def __init__(
        self,
        settings: Settings,
        computations: Mapping[str, Computation],
        views: Iterable[View],
        above: int = 0,
    ) -> None:
        """`above` is the pixels of the screen that something else takes."""
        super().__init__()
        self.settings, self._above = settings, above
        self.cards: dict[View, Card] = {}
        for view in views:
            # Plots are most of a page's cost, so those below the first screen wait to be seen.
            on_point = functools.partial(self._point, view.point) if view.point else None
            card = Card(
                view.title, on_point, help=view.help, in_sight=len(self.cards) < _FIRST_SCREEN
            )
            card.param.watch(lambda event, view=view: self._draw([view]), "in_sight")
            self.cards[view] = card
        self._share_height(1 if len(self.cards) <= 2 else 2)
        used = {name for view in self.cards for name in view.needs + view.extras}
        self.feeds = {
            name: Feed(one, self._arrived) for name, one in computations.items() if name in used
        }
        self._alert = pn.widgets.StaticText(
            styles=_ALERT, visible=False, sizing_mode="stretch_width", margin=(0, 0, 8, 0)
        )
        self._grid = pn.Column(*self.cards.values(), styles=GRID, sizing_mode="stretch_width")
        self._layout = pn.Column(self._alert, self._grid, sizing_mode="stretch_width")
        self._watchers: list[Any] = []
        self.after_drawing: list[Callable[[], None]] = []
        self._outdated: set[View] | None = None
        self._marking = threading.Lock()  # results arrive on the event loop, redraws run beside it
        self._awaits_first_results = False

    def __panel__(self) -> Any:
        return self._layout

    def start(self) -> None:
        self._watchers = [
            self.settings.param.watch(self._follow, list(self.settings.declared())),
            self.settings.param.watch(lambda event: self._draw([]), "problem"),
        ]
        self._follow()

    def stop(self) -> None:
        """Abandon all work and let go of its results and plots."""
        while self._watchers:
            self.settings.param.unwatch(self._watchers.pop())
        for feed in self.feeds.values():
            feed.follow(None)
        for card in self.cards.values():
            card.clear()

    def stack(self) -> None:
        """Put the cards one above the other, sharing the screen's height."""
        self._grid.styles = GRID | {"grid-template-columns": "1fr"}
        self._share_height(len(self.cards))

    def _share_height(self, rows: int) -> None:
        height = f"clamp(280px, calc((100vh - {104 + self._above}px) / {rows}), 640px)"
        for card in self.cards.values():
            card.styles = {"height": height, "min-width": "0"}

    @property
    def pinned(self) -> bool:
        return any(card.pinned for card in self.cards.values())

    def toggle_pin(self) -> None:
        """Keep the present curves, faded, behind later ones; or drop those that were kept."""
        keep = not self.pinned
        for card in self.cards.values():
            card.pinned = card.chart if keep and card.has_curves else None
        self._draw(self.cards)

    def _point(self, point: Callable[..., dict[str, Any]], x: float, y: float) -> None:
        self.settings.attempt(self.settings.drag, **point(self.settings, x, y))

    def _follow(self, *events: Any) -> None:
        for feed in self.feeds.values():
            feed.follow(self.settings)
            if not in_server() and not is_displayed(self._layout):
                feed.complete()  # a notebook drops what is sent before its cell is drawn
        self._awaits_first_results = True
        self._draw(self.cards)
        for feed in self.feeds.values():
            feed.start()

    def _arrived(self, feed: Feed) -> None:
        self._draw(
            view for view in self.cards if feed in (self.feeds[n] for n in view.needs + view.extras)
        )

    def _draw(self, views: Iterable[View]) -> None:
        """Redraw once the document is ours. Results that arrive meanwhile join that redraw."""
        with self._marking:
            pending = self._outdated is not None
            self._outdated = (self._outdated or set()) | set(views)
        feeds = self.feeds.values()
        is_whole = self._awaits_first_results and all(feed.progress for feed in feeds)
        self._awaits_first_results &= not is_whole
        flush = functools.partial(when_heard, self._flush)
        if not is_connected():
            flush()
        elif is_whole or all(feed.finished for feed in feeds):
            pn.state.curdoc.add_next_tick_callback(flush)
        elif not pending:
            self._flush_later(time.monotonic())

    def _flush_later(self, since: float, wait: float = 0) -> None:
        """The busier the server, the longer a redraw waits for more results to share its cost."""
        if self._outdated is None:  # drawn meanwhile
            return
        needed = max(wait, min(_LEAST_WAIT + _WAIT_A_FEED * Feed.active, _MOST_WAIT))
        left = since + needed - time.monotonic()
        if wait and left <= 0:  # only a timeout holds the document's lock
            when_heard(self._flush)
        else:
            again = functools.partial(self._flush_later, since, needed)
            pn.state.curdoc.add_timeout_callback(again, max(1, math.ceil(1000 * left)))

    def _flush(self) -> None:
        with self._marking:
            outdated, self._outdated = self._outdated, None
        if outdated is None or not self._watchers:  # drawn or stopped meanwhile
            return
        with pn.io.hold(), validate(False):
            for view in self.cards:
                if view in outdated:
                    self._draw_one(view)
            for callback in self.after_drawing:
                callback()
            problems = [self.settings.problem, *(feed.problem for feed in self.feeds.values())]
            problem = next(filter(None, problems), "")
            alert = problem and f'<div role="alert">{html.escape(problem)}</div>'
            if alert != self._alert.value:
                self._alert.param.update(value=alert, visible=bool(problem))
        pn.io.push_notebook(self._layout)

    def _draw_one(self, view: View) -> None:
        feeds = [self.feeds[name] for name in view.needs + view.extras]
        needed = feeds[: len(view.needs)]
        progress = min((feed.progress for feed in feeds), default=1)  # first: results may move on
        if any(feed.result is None for feed in needed):
            stopped = any(feed.problem or not feed.wanted for feed in needed)
            self.cards[view].wait("no result for these settings" if stopped else "updating…")
        else:
            chart = view.chart(self.settings, *(feed.result for feed in feeds))
            self.cards[view].show(chart, progress)
