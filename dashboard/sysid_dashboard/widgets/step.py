"""The heading of one step of a path, with some sentences under it."""

from pathlib import Path

import param

from sysid_dashboard.runtime.panel_internals import Component


class Step(Component):
    """Unlike Markdown, it shows a file's name as the text that it is."""

    heading = param.String()
    remarks = param.List(doc="The `text` of each sentence, and whether it `is_problem`.")

    script = Path(__file__).with_name("step.js")
    style = Path(__file__).with_name("uploads.css")
