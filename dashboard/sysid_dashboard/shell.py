"""The frame around the pages, one for each visitor."""

import asyncio
import itertools
from typing import Any

import panel as pn

from sysid_core.arrays import one_of
from sysid_dashboard.pages.changes import ChangesPage
from sysid_dashboard.pages.dimension import DimensionPage
from sysid_dashboard.pages.lessons import LessonsPage
from sysid_dashboard.pages.measurements import MeasurementsPage
from sysid_dashboard.pages.moving import MovingPage
from sysid_dashboard.pages.page import Page
from sysid_dashboard.pages.room import RoomPage
from sysid_dashboard.pages.sweeps import SweepsPage
from sysid_dashboard.pages.talker import TalkerPage
from sysid_dashboard.runtime import visitors
from sysid_dashboard.runtime.session import in_server, link_arguments
from sysid_dashboard.runtime.settings import Settings
from sysid_dashboard.widgets.address import Address
from sysid_dashboard.widgets.extension import extension
from sysid_dashboard.widgets.frame import TITLE, Frame
from sysid_dashboard.widgets.header import Header
from sysid_dashboard.widgets.toolbar import Toolbar

PAGES: dict[str, type[Page | LessonsPage]] = {
    "room": RoomPage,
    "dimension": DimensionPage,
    "changes": ChangesPage,
    "moving": MovingPage,
    "talker": TalkerPage,
    "measurements": MeasurementsPage,
    "sweeps": SweepsPage,
    "lessons": LessonsPage,
}
_GROUPS = {
    "The papers": ("room", "dimension", "sweeps"),
    "Beyond them": ("changes", "moving", "talker"),
    "Your data": ("measurements",),
    "Learn": ("lessons",),
}


class App(pn.viewable.Viewer):
    """`pages` holds the pages opened so far, and `page` is the one shown."""

    def __init__(self, page: str, settings: dict[str, Any], link: dict[str, str]) -> None:
        super().__init__()
        self.pages: dict[str, Page | LessonsPage] = {}
        self._name = one_of(page, "page", PAGES)
        self._toolbar = Toolbar(
            lambda: self.page.script(), lambda: self.page.board.toggle_pin(), linkable=in_server()
        )
        self._address = Address(self._travel)
        self._name = page = self._restore(link, **settings)
        self._header = Header(
            self.open, title=TITLE, groups=_grouped_titles(), active=page,
            dark=link.get("theme", pn.config.theme) == "dark",
        )  # fmt: skip
        self._header.param.watch(lambda event: self._reflect(), "dark")
        self._frame = Frame(self._header, self._address)
        self._frame.fill([self._toolbar, *self.page.sidebar], self.page.main)
        if in_server():
            visitors.arrive(self)
            # Later, when Panel has unhooked its widgets from the models that Bokeh has emptied.
            pn.state.on_session_destroyed(
                lambda context: asyncio.get_running_loop().call_soon(self.close)
            )
        self.page.start()

    def __panel__(self) -> Any:
        return self._frame.layout

    @property
    def page(self) -> Page | LessonsPage:
        return self._page(self._name)

    @property
    def settings(self) -> Settings:
        """The open page's parameters. Setting one redraws."""
        return self.page.settings

    def close(self) -> None:
        """Stop all work and let go of the visitor's results and files."""
        while self.pages:
            self.pages.popitem()[1].close()
        visitors.leave(self, warm_up)

    def _page(self, name: str) -> Page | LessonsPage:
        if name not in self.pages:
            self.pages[name] = PAGES[name]()
            self.pages[name].after_drawing.append(self._reflect)
        return self.pages[name]

    def open(self, name: str) -> None:
        """Show another page. Only the page that is shown computes."""
        if one_of(name, "page", PAGES) == self._name:
            return
        left, self._name = self.page, name
        with pn.io.hold():
            self._header.active = name
            self._frame.fill([self._toolbar, *self.page.sidebar], self.page.main)
        left.stop()
        self.page.start()

    def _restore(self, link: dict[str, str], **settings: Any) -> str:
        """Give a link's settings to its page, and return that page's name."""
        linked = link.get("page", self._name)
        page = self._page(name := linked if linked in PAGES else self._name)
        page.settings.enter(**settings)
        page.restore({key: text for key, text in link.items() if key not in ("page", "theme")})
        if linked != name:
            page.settings.problem += f" The link's page {linked[:40]!r} does not exist."
        return name

    def _travel(self, link: dict[str, str]) -> None:
        self.open(self._restore(link))
        self._reflect()

    def _reflect(self) -> None:
        """Bring the address and the toolbar up to date with the page."""
        page, theme = self.page, {"theme": "dark"} if self._header.dark else {}
        self._address.show({"page": self._name} | page.link() | theme)
        self._toolbar.show(
            shareable=page.shareable,
            pinned=page.board.pinned,
            pinnable=any(card.has_curves for card in page.board.cards.values()),
        )


def _grouped_titles() -> list[Any]:
    return [
        [heading, [[name, PAGES[name].title] for name in names]]
        for heading, names in _GROUPS.items()
    ]


def warm_up() -> None:
    """Compute the first screen before anybody asks for it."""
    requests = (one.request(RoomPage.settings_type()) for one in RoomPage.computations.values())
    for _ in itertools.zip_longest(*(one.results() for one in requests if one)):
        pass  # in turn, so that every card has a first result early


def app(page: str = "room", **settings: Any) -> App:
    """The whole dashboard, for a notebook or a server.

    Keywords such as `t60=0.3` are settings of the `page` it opens on, named as in that page's
    links. An unknown page or setting raises a ValueError that lists the known ones.

    >>> import sysid_dashboard
    >>> dashboard = sysid_dashboard.app("sweeps", trials=2)  # a notebook shows it
    >>> dashboard.settings.trials
    2
    >>> dashboard.close()
    """
    extension()
    return App(page, settings, link_arguments())
