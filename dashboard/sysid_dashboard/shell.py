"""The frame around the pages, one for each visitor."""

from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from sysid_core.arrays import one_of
from sysid_dashboard.pages.changes import ChangesPage
from sysid_dashboard.pages.dimension import DimensionPage
from sysid_dashboard.pages.lessons import LessonsPage
from sysid_dashboard.pages.measurements import MeasurementsPage
from sysid_dashboard.pages.page import Page
from sysid_dashboard.pages.room import RoomPage
from sysid_dashboard.pages.sweeps import SweepsPage
from sysid_dashboard.runtime import visitors
from sysid_dashboard.runtime.session import extension, in_server, link_arguments
from sysid_dashboard.runtime.settings import Settings
from sysid_dashboard.widgets.toolbar import Toolbar

PAGES: dict[str, type[Page | LessonsPage]] = {
    "room": RoomPage,
    "dimension": DimensionPage,
    "changes": ChangesPage,
    "measurements": MeasurementsPage,
    "sweeps": SweepsPage,
    "lessons": LessonsPage,
}
_THEME = {
    "palette": {"primary": {"main": "#0072B2"}},
    "typography": {"fontFamily": "system-ui, Roboto, sans-serif"},
}


class App(pn.viewable.Viewer):
    """`pages` holds the pages opened so far, and `page` is the one shown."""

    def __init__(self, page: str, settings: dict[str, Any], link: dict[str, str]) -> None:
        super().__init__()
        self.pages: dict[str, Page | LessonsPage] = {}
        linked = link.pop("page", page)
        self._name = page = linked if linked in PAGES else one_of(page, "page", PAGES)
        self.page = self._page(page)
        self.page.settings.enter(**settings)
        self.page.restore(link)
        if linked != page:
            self.page.settings.problem += f" The link's page {linked[:40]!r} does not exist."
        self._toolbar = Toolbar(
            lambda: {"page": self._name} | self.page.link(), lambda: self.page.script()
        )
        self._toolbar.shareable = self.page.shareable
        self._toolbar.param.watch(lambda event: self.page.board.pin(event.new), "pinned")
        self._tabs = pmui.TabMenu(
            items=[kind.title for kind in PAGES.values()],
            active=list(PAGES).index(page),
            variant="scrollable",
            sizing_mode="stretch_width",
            margin=(0, 10),
            sx={
                "& .MuiTab-root": {
                    "color": "white !important",
                    "textTransform": "none",
                    "fontSize": 15,
                },
                "& .MuiTabs-indicator": {"backgroundColor": "white"},
            },
        )
        self._tabs.param.watch(lambda event: self.open(list(PAGES)[event.new]), "active")
        self._sidebar = pn.Column(*self.page.sidebar, sizing_mode="stretch_width")
        self._main = pn.Column(*self.page.main, sizing_mode="stretch_width", margin=6)
        self._layout = pmui.Page(
            title="Room\N{NO-BREAK SPACE}SysID",
            header=[self._tabs],
            sidebar=[self._toolbar, self._sidebar],
            main=[self._main],
            sidebar_width=300,
            busy_indicator=None,
            theme_config=_THEME,
        )
        # The page follows the process-wide busy flag, through which every visitor's work would
        # update every other page and keep closed ones alive.
        with param.edit_constant(self._layout), pn.util.edit_readonly(self._layout):
            self._layout.busy = False
        if in_server():
            visitors.arrive(self)
            pn.state.on_session_destroyed(lambda context: self.close())
        self.page.start()

    def __panel__(self) -> Any:
        return self._layout

    @property
    def settings(self) -> Settings:
        """The open page's parameters. Setting one redraws."""
        return self.page.settings

    def close(self) -> None:
        """Stop all work and let go of the visitor's results and files."""
        while self.pages:
            self.pages.popitem()[1].close()
        visitors.leave(self)

    def _page(self, name: str) -> Page | LessonsPage:
        if name not in self.pages:
            self.pages[name] = PAGES[name]()
        return self.pages[name]

    def open(self, name: str) -> None:
        """Show another page. Only the page that is shown computes."""
        self.page.stop()
        self._toolbar.pinned = False
        self._name, self.page = name, self._page(name)
        self._toolbar.shareable = self.page.shareable
        with pn.io.hold():
            self._sidebar.objects, self._main.objects = self.page.sidebar, self.page.main
        self.page.start()


def app(page: str = "room", **settings: Any) -> App:
    """The whole dashboard. Keywords such as `t60=0.3` are settings of the page it opens on."""
    extension()
    return App(page, settings, link_arguments())
