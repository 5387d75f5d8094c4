"""What Panel must load before it shows a page or a chart."""

import panel as pn

from sysid_dashboard.figures.chart import Chart
from sysid_dashboard.runtime.session import in_server


class ChartPane(pn.pane.PaneBase):
    """Claims charts, which `pn.bind` would otherwise print as text. A chart then shows itself."""

    priority = 0.8

    @classmethod
    def applies(cls, obj: object) -> bool:
        return isinstance(obj, Chart)


def extension() -> None:
    """Load Panel's scripts. A notebook gets them inline, since it would ask the internet.

    >>> import sysid_dashboard
    >>> sysid_dashboard.extension()
    """
    pn.extension(inline=not in_server())
