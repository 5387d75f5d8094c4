"""A page's settings: parameters that are always possible together."""

import contextlib
import functools
import math
import re
from collections.abc import Callable, Mapping
from typing import Any, Self

import param

from sysid_core.arrays import one_of, whole_number, within

FOLDED, HIDDEN = 1, -1  # precedences: under "More settings"; in no control and no link


def labelled(choices: Mapping[str, str]) -> dict[str, str]:
    """{value: label} as the objects of a Selector."""
    return {label: value for value, label in choices.items()}


class Settings(param.Parameterized):
    """A Number with a `step` has a slider over its `softbounds`, or else its `bounds`.

    Assigning a value acts as its control does. An impossible one raises ValueError.
    """

    problem = param.String(precedence=HIDDEN, doc="Why a visitor's last change was refused.")
    note = param.String(precedence=HIDDEN, doc="Which settings have given way to others.")

    _guarded = False

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        # What was asked for is kept, so that what gave way springs back when there is room.
        self._typed, self._drags = values, dict[str, Any]()
        self._guarded = True

    def __setattr__(self, name: str, value: Any) -> None:
        if self._guarded and name in self.declared():
            slider = self.slider(name)
            slides = slider and slider[0] <= self._checked(name, value) <= slider[1]
            (self.drag if slides else self.enter)(**{name: value})
        else:
            super().__setattr__(name, value)

    @classmethod
    @functools.cache
    def declared(cls) -> dict[str, Any]:
        """The parameters that a subclass adds, hidden ones too."""
        every = cls.param.objects(instance=False)
        return {name: one for name, one in every.items() if name not in ("name", "problem", "note")}

    @classmethod
    def slider(cls, name: str) -> tuple[float, float, float] | None:
        one = cls.declared()[name]
        return (*one.get_soft_bounds(), one.step) if getattr(one, "step", None) else None

    def values(self) -> dict[str, Any]:
        """The settings that have a control, and that links and scripts carry."""
        shown = (name for name, one in self.declared().items() if one.precedence != HIDDEN)
        return {name: getattr(self, name) for name in shown}

    def check(self) -> None:
        """Raise ValueError if the settings are impossible together."""

    def following(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The further changes that these bring with them."""
        return {}

    def giving_way(self) -> dict[str, Any]:
        """The nearest possible value of each setting that the others leave no room for."""
        return {}

    def unused(self) -> list[str]:
        """The settings that have no effect at present."""
        return []

    def drag(self, **changes: Any) -> None:
        """Apply values from a slider or a click. They give way themselves if they must."""
        drags = self._drags | {name: self._checked(name, new) for name, new in changes.items()}
        wished = self._wished(self._typed, drags)
        self._adopt(self._possible(wished), wished)
        self._drags = drags

    def enter(self, **changes: Any) -> None:
        """Apply typed values exactly, or raise ValueError and change nothing."""
        before = self._wished(self._typed, self._drags)
        try:
            checked = {name: self._checked(name, new) for name, new in changes.items()}
            wished = self._wished(before, checked)
            possible = self._possible(wished, *changes)
        except ValueError as error:
            advice = self._advice(before, *changes.popitem()) if len(changes) == 1 else ""
            # The core's advice may be for another setting, or be refused in turn.
            cause = re.sub(r" The nearest .*", "", str(error)) if advice else str(error)
            raise ValueError(cause + advice) from None
        self._typed, self._drags = wished, {}
        self._adopt(possible, wished)

    def attempt(self, change: Callable[..., None], /, **changes: Any) -> None:
        """Call `enter` or `drag` for a visitor, who gets a message and not an exception."""
        try:
            change(**changes)
        except ValueError as error:
            self.problem = str(error)

    def _wished(self, values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
        return values | (type(self)(**values).following(changes) if changes else {}) | changes

    def _possible(self, wished: dict[str, Any], *fixed: str) -> Self:
        possible = type(self)(**wished)
        if eased := {name: new for name, new in possible.giving_way().items() if name not in fixed}:
            possible = type(self)(**wished | eased)
        possible.check()
        return possible

    def _adopt(self, possible: Self, wished: dict[str, Any]) -> None:
        changes, notes = {}, []
        for name, one in self.declared().items():
            value, wish = getattr(possible, name), wished.get(name, one.default)
            if value != getattr(self, name):
                changes[name] = value
            if value != wish:
                notes.append(f"{one.label} gave way from {wish:g} to {value:g}.")
        with param.parameterized.batch_call_watchers(self):
            for name, value in (changes | {"problem": "", "note": " ".join(notes)}).items():
                super().__setattr__(name, value)

    def _advice(self, before: dict[str, Any], name: str, refused: Any) -> str:
        """Bisect from the present value towards the refused one, so that the advice is tried."""
        one, present = self.declared().get(name), getattr(self, name, None)
        if not isinstance(one, param.Number) or present is None:
            return ""
        scale = 1 if isinstance(one, param.Integer) else 1000
        good, bad = round(present * scale), round(_number(refused, one.label) * scale)
        bad += 1 if bad > good else -1  # rounding may have made it possible
        while abs(bad - good) > 1:
            middle = (good + bad) // 2
            try:
                change = {name: self._checked(name, middle / scale)}
                self._possible(self._wished(before, change), name)
                good, present = middle, middle / scale
            except ValueError:
                bad = middle
        return f" The nearest value that works is {present:.10g}."

    def _checked(self, name: str, value: Any) -> Any:
        """A value, or its text from a box or a link, as its parameter holds it."""
        one = self.declared()[one_of(name, "setting", self.declared())]
        if isinstance(one, param.ListSelector):
            listed = filter(None, value.split(",")) if isinstance(value, str) else value
            chosen = {one_of(choice, one.label, one.objects) for choice in listed}
            return [choice for choice in one.objects if choice in chosen]
        if isinstance(one, param.Selector):
            return one_of(value, one.label, one.objects)
        if isinstance(one, param.Boolean):
            return one_of(str(value).lower(), one.label, ("true", "false")) == "true"
        if isinstance(one, param.String):
            return str(value).strip()
        if not isinstance(one, param.Number):
            return value
        if one.allow_None and value in (None, ""):
            return None
        number, bounds = _number(value, one.label), one.bounds or (-math.inf, math.inf)
        if isinstance(one, param.Integer):
            return whole_number(int(number) if number.is_integer() else number, one.label, *bounds)
        return within(number, one.label, *bounds)


def _number(value: Any, label: str) -> float:
    with contextlib.suppress(ValueError):
        if abs(number := float(str(value).replace("−", "-"))) < 1e15:  # neither NaN nor infinite
            return number
    raise ValueError(f"{label} needs a number.")
