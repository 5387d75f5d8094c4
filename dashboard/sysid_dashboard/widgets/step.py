"""The heading of one step of a path, with some sentences under it."""

import param

from sysid_dashboard.runtime.panel_internals import Component


class StepHeading(Component):
    """Unlike Markdown, it shows a file's name as the text that it is."""

    heading = param.String()
    remarks = param.List(doc="The `text` of each sentence, and whether it `is_problem`.")
