"""The heading of one step of a path, with some sentences under it."""

from pathlib import Path

import panel as pn
import param

from sysid_dashboard.widgets.uploads import STYLE


class Step(pn.custom.JSComponent):
    """Unlike Markdown, it shows a file's name as the text that it is."""

    heading = param.String()
    remarks = param.List(doc="The `text` of each sentence, and whether it `is_problem`.")

    _esm = Path(__file__).with_name("step.js")
    _stylesheets = [STYLE]  # noqa: RUF012
