"""Widgets for a store's settings, made from their knobs."""

import itertools
from collections.abc import Iterable
from typing import Any

import panel as pn
import panel_material_ui as pmui

from sysid_dashboard.runtime.state import Store
from sysid_dashboard.widgets.sliders import Sliders

_COMPACT = {"size": "small", "sizing_mode": "stretch_width", "margin": (9, 10, 5, 10)}


class Controls(pn.viewable.Viewer):
    """The controls named in `names` (by default all, with the folded ones folded away)."""

    def __init__(self, store: Store, names: Iterable[str] | None = None) -> None:
        super().__init__()
        self._store = store
        self._syncing = False
        self._widgets: dict[str, Any] = {}
        knobs = store.state.knobs()
        shown = [name for name in knobs if not knobs[name].folded] if names is None else list(names)
        self._folded = [name for name in knobs if name not in shown] if names is None else []
        self._note = pn.pane.HTML(margin=(0, 10), styles={"color": "#B26A00"})
        self._layout = pn.Column(*self._controls(shown), self._note, sizing_mode="stretch_width")
        if self._folded:
            self._more = pn.Column(sizing_mode="stretch_width", visible=False)
            toggle = pmui.Switch(label="More settings", size="small", margin=(4, 14))
            toggle.param.watch(self._unfold, "value")
            self._layout.extend([toggle, self._more])
        store.param.watch(self._sync, ["state", "eased"], onlychanged=False)

    def __panel__(self) -> Any:
        return self._layout

    def _unfold(self, event: Any) -> None:
        # Built on demand: most visitors never open it, and widgets are most of a page's cost.
        self._more.param.update(
            objects=self._more.objects or self._controls(self._folded),
            visible=event.new,
        )

    def _controls(self, names: list[str]) -> list[Any]:
        knobs, controls = self._store.state.knobs(), list[Any]()
        for slides, group in itertools.groupby(names, lambda name: bool(knobs[name].slider)):
            run = list(group)
            controls += [Sliders(self._store, run)] if slides else map(self._widget, run)
        return controls

    def _widget(self, name: str) -> Any:
        knob, kind = self._store.state.knobs()[name], self._store.kind(name)
        value = getattr(self._store.state, name)
        common = {"label": knob.caption, "description": knob.help, "css_classes": [f"set-{name}"]}
        if knob.choices is not None:
            options = {label: choice for choice, label in knob.choices.items()}
            if kind is tuple:
                widget = pmui.CheckBoxGroup(
                    options=options, value=list(value), **common, **_COMPACT
                )
            else:
                widget = pmui.Select(options=options, value=value, **common, **_COMPACT)
        elif kind is bool:
            widget = pmui.Switch(value=value, **common, **_COMPACT)
        else:
            widget = pmui.TextInput(value=_text(value), **common, **_COMPACT)
        widget.param.watch(lambda event: self._apply(name, event.new), "value")
        self._widgets[name] = widget
        return widget

    def _apply(self, name: str, value: Any) -> None:
        if self._syncing:
            return
        self._store.attempt(self._store.enter, **{name: value})
        if self._store.problem and isinstance(self._widgets[name], pmui.TextInput):
            self._widgets[name].error_state = True
        elif self._store.problem:
            self._sync()

    def _sync(self, *events: Any) -> None:
        state, knobs = self._store.state, self._store.state.knobs()
        self._syncing = True
        try:
            for name, widget in self._widgets.items():
                _show(widget, getattr(state, name))
        finally:
            self._syncing = False
        self._note.object = "<br>".join(
            f"{knobs[name].caption} gave way from {wish:g} to {vars(state)[name]:g}."
            for name, wish in self._store.eased.items()
        )


def _show(widget: Any, value: Any) -> None:
    if isinstance(widget, pmui.TextInput):
        if widget.error_state or widget.value != _text(value):
            widget.param.update(value=_text(value), error_state=False)
    else:
        widget.value = list(value) if isinstance(value, tuple) else value


def _text(value: float | str | None) -> str:
    return f"{value:.10g}" if isinstance(value, int | float) else value or ""
