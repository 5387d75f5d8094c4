"""What a page asks, and a few one-click experiments that show its point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import param

from sysid_dashboard.runtime.panel_internals import Component
from sysid_dashboard.runtime.settings import Settings

HEIGHT = 46  # pixels: two lines


@dataclass(frozen=True)
class Try:
    """A button that applies `changes` to the page's defaults. `look` says what to look for."""

    label: str
    look: str
    changes: Mapping[str, Any]


class Opening(Component):
    """While the settings are those of an experiment, its button is pressed and says what to see."""

    question = param.String()
    tries = param.List(doc="[label, look] of each button.")
    pressed = param.Integer(-1)

    def __init__(self, question: str, tries: Sequence[Try], settings: Settings) -> None:
        super().__init__(
            question=question, tries=[[one.label, one.look] for one in tries],
            sizing_mode="stretch_width", margin=(0, 0, 6, 0),
        )  # fmt: skip
        self._settings, self._tries = settings, tries
        self._wanted: dict[str, Any] | None = None

    def receive(self, index: Any) -> None:
        """Pressing the pressed button goes back to the defaults."""
        if index not in range(len(self._tries)):
            return
        is_on, fresh = index != self.pressed, type(self._settings)()
        fresh.enter(**self._tries[index].changes if is_on else {})
        self._wanted = fresh.values()
        self._settings.attempt(self._settings.enter, **self._wanted)
        self.pressed = index if is_on else -1

    def follow(self) -> None:
        if self.pressed >= 0 and self._settings.values() != self._wanted:
            self.pressed = -1
