"""The sidebar's widgets for a page's settings."""

import itertools
from collections.abc import Iterable
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from sysid_dashboard.runtime.settings import FOLDED, Settings
from sysid_dashboard.widgets.sliders import Sliders

_COMPACT = {"size": "small", "sizing_mode": "stretch_width", "margin": (9, 10, 5, 10)}
_NOTE = {"color": "#B26A00", "font-size": "14px"}


class Controls(pn.viewable.Viewer):
    """The controls named in `names` (by default all, with the folded ones folded away)."""

    def __init__(self, settings: Settings, names: Iterable[str] | None = None) -> None:
        super().__init__()
        self._settings, self._declared = settings, settings.declared()
        every = list(settings.values() if names is None else names)
        folded = [n for n in every if names is None and self._declared[n].precedence == FOLDED]
        note = pn.pane.HTML(settings.param.note, margin=(0, 10), styles=_NOTE, css_classes=["note"])
        shown = self._controls([name for name in every if name not in folded])
        self._layout = pn.Column(*shown, note, sizing_mode="stretch_width")
        if folded:
            more = pn.Column(sizing_mode="stretch_width", visible=False)

            def unfold(event: Any) -> None:
                # Built on demand: most visitors never open it, and widgets are most of the cost.
                more.param.update(objects=more.objects or self._controls(folded), visible=event.new)

            toggle = pmui.Switch(label="More settings", size="small", margin=(4, 14))
            toggle.param.watch(unfold, "value")
            self._layout.extend([toggle, more])

    def __panel__(self) -> Any:
        return self._layout

    def _controls(self, names: list[str]) -> list[Any]:
        def is_typed(name: str) -> bool:
            return isinstance(self._declared[name], param.Number | param.String)

        controls = list[Any]()
        for typed, group in itertools.groupby(names, is_typed):
            run = list(group)
            controls += [Sliders(self._settings, run)] if typed else map(self._choice, run)
        return controls

    def _choice(self, name: str) -> Any:
        """Not `from_param`, since a refused choice must be explained and taken back."""
        settings, one = self._settings, self._declared[name]
        options = {"options": dict(one.names)} if isinstance(one, param.Selector) else {}
        kinds: dict[type, Any] = {
            param.ListSelector: pmui.CheckBoxGroup,
            param.Boolean: pmui.Switch,
        }
        widget = kinds.get(type(one), pmui.Select)(
            value=getattr(settings, name), label=one.label, description=one.doc,
            css_classes=[f"set-{name}"], **options, **_COMPACT,
        )  # fmt: skip

        def show(*events: Any) -> None:
            widget.value = getattr(settings, name)

        def apply(event: Any) -> None:
            if event.new != getattr(settings, name):
                settings.attempt(settings.enter, **{name: event.new})
                show()

        widget.param.watch(apply, "value")
        settings.param.watch(show, name)
        return widget
