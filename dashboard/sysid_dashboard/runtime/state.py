"""A page's settings: a frozen value whose fields describe their own controls, and its store."""

import contextlib
import dataclasses
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import NoneType
from typing import Any, Self

import param

from sysid_core.arrays import one_of, whole_number, within


@dataclass(frozen=True)
class Knob:
    """How a setting is shown, and which values it takes.

    `slider` is (start, end, step). `limits` bound typed values and default to the slider's ends;
    `UNLIMITED` leaves the refusal to the core, which knows the cause. `choices` maps values to
    their labels.
    """

    label: str
    help: str
    unit: str = ""
    slider: tuple[float, float, float] | None = None
    limits: tuple[float, float] | None = None
    choices: Mapping[Any, str] | None = None
    folded: bool = False

    @property
    def caption(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def checked(self, value: Any, kind: type) -> Any:
        """`value` as a setting of type `kind`, or a ValueError that names this knob."""
        if self.choices is not None:
            values = tuple(value) if kind is tuple else (value,)
            for one in values:
                one_of(one, self.label, self.choices)
            return tuple(one for one in self.choices if one in values) if kind is tuple else value
        if kind is bool:
            return bool(value)
        if kind is str:
            return str(value).strip()
        if kind is NoneType:  # a whole number that may be left blank
            if value is None or value == "":
                return None
            kind = int
        if isinstance(value, str):
            with contextlib.suppress(ValueError):
                value = float(value.replace("−", "-"))
        if not isinstance(value, numbers.Real):
            raise ValueError(f"{self.caption} needs a number.")
        least, most = (self.limits or self.slider or UNLIMITED)[:2]
        if kind is int:
            return whole_number(
                int(number) if (number := float(value)).is_integer() else number,
                self.caption,
                int(least),
                int(most),
            )
        return within(float(value), self.caption, least, most)


UNLIMITED = (-1e12, 1e12)


def knob(default: Any, label: str, help: str, **options: Any) -> Any:
    return dataclasses.field(default=default, metadata={"knob": Knob(label, help, **options)})


@dataclass(frozen=True)
class State:
    @classmethod
    def knobs(cls) -> dict[str, Knob]:
        return {one.name: one.metadata["knob"] for one in dataclasses.fields(cls) if one.metadata}

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.knobs()}

    def check(self) -> None:
        """Raise ValueError if the settings are impossible together."""

    def changed(self, **changes: Any) -> Self:
        """These settings with `changes`, and whatever follows from them."""
        return dataclasses.replace(self, **changes)

    def eased(self) -> Self:
        """The nearest possible settings, after a slider has moved."""
        return self


class Store(param.Parameterized):
    """One visitor's settings for one page. Dragged values always apply; typed ones may not."""

    state = param.Parameter(doc="The last possible settings.")
    problem = param.String(doc="Why the last change was refused.")
    eased = param.Dict(default={}, doc="The wished-for value of each setting that gave way.")

    def __init__(self, state: State) -> None:
        super().__init__(state=state)
        # Drags apply to the last typed state, so what gave way springs back when there is room.
        self._typed, self._drags = state, dict[str, Any]()

    def checked(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        knobs = self.state.knobs()
        return {
            name: knobs[one_of(name, "setting", knobs)].checked(value, self.kind(name))
            for name, value in changes.items()
        }

    def kind(self, name: str) -> type:
        return type(getattr(type(self.state), name))

    def enter(self, **changes: Any) -> None:
        """Apply typed values, or raise ValueError and change nothing."""
        self.adopt(self.state.changed(**self.checked(changes)))

    def adopt(self, state: State) -> None:
        state.check()
        self._typed, self._drags = state, {}
        self.param.update(state=state, problem="", eased={})

    def drag(self, **changes: Any) -> None:
        drags = self._drags | self.checked(changes)
        wished = self._typed.changed(**drags)
        state = wished.eased()
        state.check()
        self._drags = drags
        eased = {name: value for name, value in vars(wished).items() if value != vars(state)[name]}
        self.param.update(state=state, problem="", eased=eased)

    def attempt(self, change: Callable[..., None], **changes: Any) -> None:
        """Call `enter` or `drag` for a visitor, who gets a message and not an exception."""
        try:
            change(**changes)
        except ValueError as error:
            self.problem = str(error)
