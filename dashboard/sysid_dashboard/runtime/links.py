"""A page's settings as a link, and back."""

import contextlib
from collections.abc import Mapping

from sysid_dashboard.runtime.settings import Settings


def query_of(settings: Settings) -> dict[str, str]:
    """Every setting, defaults too, so that a link outlives a change of default."""
    return {
        name: ",".join(value) if isinstance(value, list) else "" if value is None else str(value)
        for name, value in settings.values().items()
    }


def restore(settings: Settings, query: Mapping[str, str]) -> None:
    """Apply every value that can be applied, and report the rest."""
    present = query_of(settings)
    if query.items() <= present.items():
        return
    waiting = {name: text for name, text in query.items() if name in present}
    problems = dict.fromkeys(query.keys() - present, "This page has no such setting.")
    # Values may be possible only together, so leave out as few as will do: none, or one.
    for left_out in [None, *reversed(waiting)]:
        with contextlib.suppress(ValueError):
            settings.enter(**{name: text for name, text in waiting.items() if name != left_out})
            waiting = {name: text for name, text in waiting.items() if name == left_out}
            break
    for name in [*waiting] * 3:  # one value may make room for another
        if name in waiting:
            settings.attempt(settings.enter, **{name: waiting[name]})
            problems[name] = settings.problem
            if not settings.problem:
                del waiting[name], problems[name]
    if told := [f"{name}={query[name][:40]}: {why}" for name, why in sorted(problems.items())]:
        settings.problem = "Left out of the link: " + " ".join(told[:5])
