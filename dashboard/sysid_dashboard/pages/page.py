"""What every page has: settings, controls beside them and a board."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import panel as pn

from sysid_core import last
from sysid_core.arrays import one_of
from sysid_dashboard.figures.chart import Chart
from sysid_dashboard.runtime import links
from sysid_dashboard.runtime.feeds import Computation
from sysid_dashboard.runtime.script import script_of
from sysid_dashboard.runtime.settings import Settings
from sysid_dashboard.widgets.board import Board, View
from sysid_dashboard.widgets.controls import Controls
from sysid_dashboard.widgets.opening import HEIGHT, Opening, Try


class Page:
    """A subclass declares its settings, what it computes from them, and its cards."""

    title: ClassVar[str]
    question: ClassVar[str] = ""  # one sentence on what it asks
    tries: ClassVar[tuple[Try, ...]] = ()
    settings_type: ClassVar[type[Settings]]
    computations: ClassVar[Mapping[str, Computation]]
    views: ClassVar[Mapping[str, View]]
    shareable: ClassVar[bool] = True  # whether its results follow from its settings alone

    def __init__(
        self, controls: Iterable[str] | None = None, cards: Iterable[str] | None = None
    ) -> None:
        self.settings = self.settings_type()
        if controls is not None:
            controls = [one_of(name, "control", self.settings.values()) for name in controls]
        self.controls = Controls(self.settings, controls)
        shown = [self.views[one_of(name, "card", self.views)] for name in cards or self.views]
        # A lesson or a notebook that picks some cards has its own words around them.
        opens = bool(self.question) and cards is None
        self.board = Board(self.settings, self.computations, shown, above=HEIGHT * opens)
        self.after_drawing = self.board.after_drawing
        self.sidebar: list[Any] = [self.controls]
        self.main: list[Any] = [self.board]
        if opens:
            opening = Opening(self.question, self.tries, self.settings)
            self.main.insert(0, opening)
            self.after_drawing.append(opening.follow)

    @classmethod
    def charts(cls, cards: Iterable[str] | None = None, **settings: Any) -> dict[str, Chart]:
        """The finished chart of each of `cards`, or of all, computed here and now.

        Keywords are the page's settings, named as in its links. An unknown card or setting raises a
        ValueError that lists the known ones.

        >>> from sysid_dashboard.pages.room import RoomPage
        >>> list(RoomPage.charts(["mse"], methods=["ls"], trials=2))
        ['mse']
        """
        state = cls.settings_type()
        state.enter(**settings)

        @functools.cache
        def result(computation: str) -> Any:
            wanted = cls.computations[computation].request(state)
            return wanted and last(wanted.results())

        views = {name: cls.views[one_of(name, "card", cls.views)] for name in cards or cls.views}
        return {
            name: view.chart(state, *map(result, view.needs + view.extras))
            for name, view in views.items()
        }

    @classmethod
    def live(
        cls,
        controls: Iterable[str] | None = None,
        cards: Iterable[str] | None = None,
        **settings: Any,
    ) -> Any:
        """Some of the page's controls beside some of its cards, as a Panel layout for a notebook.

        `controls` and keywords name settings, as in the page's links. An unknown control, card or
        setting raises a ValueError that lists the known ones.

        >>> from sysid_dashboard.pages.room import RoomPage
        >>> row = RoomPage.live(controls=["snr"], cards=["mse"], methods=["ls"], trials=2)
        """
        page = cls(controls, cards)
        page.settings.enter(**settings)
        page.start()
        main = pn.Column(*page.main, sizing_mode="stretch_width")
        return pn.Row(pn.Column(*page.sidebar, width=300), main, sizing_mode="stretch_width")

    def link(self) -> dict[str, str]:
        return links.query_of(self.settings)

    def restore(self, query: Mapping[str, str]) -> None:
        links.restore(self.settings, query)

    def script(self) -> str:
        return script_of(
            type(self),
            self.settings,
            [n for n, v in self.views.items() if v in self.board.cards],
        )

    def start(self) -> None:
        self.board.start()

    def stop(self) -> None:
        self.board.stop()

    def close(self) -> None:
        self.stop()
