"""A page's settings as a link, and back."""

import contextlib
from collections.abc import Mapping
from typing import Any

from sysid_core.arrays import one_of
from sysid_dashboard.runtime.state import State, Store


def query_of(state: State) -> dict[str, str]:
    """Every setting, defaults too, so that a link outlives a change of default."""
    return {
        name: ",".join(value) if isinstance(value, tuple) else "" if value is None else str(value)
        for name, value in state.settings().items()
    }


def restore(store: Store, query: Mapping[str, str]) -> None:
    """Apply every value that can be applied, and report the rest."""
    changes, problems = dict[str, Any](), []
    for name, text in query.items():
        try:
            changes |= store.checked({name: _parsed(store, name, text)})
        except ValueError as error:
            problems.append(f"{name}={text[:40]}: {error}")
    # Values may be possible only together, so leave out as few as will do: none, or one.
    for left_out in [None, *reversed(changes)]:
        with contextlib.suppress(ValueError):
            store.enter(**{name: value for name, value in changes.items() if name != left_out})
            changes = {name: value for name, value in changes.items() if name == left_out}
            break
    for is_last_pass in (False, False, True):
        for name in list(changes):
            try:
                store.enter(**{name: changes[name]})
                del changes[name]
            except ValueError as error:
                problems += [f"{name}={query[name]}: {error}"] * is_last_pass
    if problems:
        store.problem = "Left out of the link: " + " ".join(problems[:5])


def _parsed(store: Store, name: str, text: str) -> Any:
    if name not in store.state.knobs():
        raise ValueError("This page has no such setting.")
    if store.kind(name) is bool:
        return one_of(text.lower(), name, ("true", "false")) == "true"
    return tuple(filter(None, text.split(","))) if store.kind(name) is tuple else text
