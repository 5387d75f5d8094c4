"""Lessons, read from their Markdown files."""

import functools
import re
import tomllib
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

_STEP = re.compile(
    r"(?P<title>.+?)\n+```toml\n(?P<setup>.+?)```\n(?P<text>.+?)"
    r"### Question\n(?P<question>.+?)### Answer\n(?P<answer>.+)",
    re.DOTALL,
)


@dataclass(frozen=True)
class Step:
    """`answer` is a template, which `facts.py` fills from the live result."""

    title: str
    text: str
    question: str
    answer: str
    page: str
    controls: list[str]
    cards: list[str]
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Lesson:
    title: str
    steps: list[Step]


def _step(section: str) -> Step:
    if not (match := _STEP.fullmatch(section)):
        raise ValueError(
            f"The step {section.splitlines()[0]!r} lacks its setup, question or answer."
        )
    parts = {name: text.strip() for name, text in match.groupdict().items()}
    return Step(**tomllib.loads(parts.pop("setup")), **parts)  # type: ignore[arg-type]


@functools.cache
def lessons() -> list[Lesson]:
    files = [one for one in resources.files(__package__).iterdir() if one.name.endswith(".md")]
    texts = [file.read_text("utf-8").split("\n## ") for file in sorted(files, key=lambda f: f.name)]
    return [
        Lesson(head.strip("# \n"), [_step(one) for one in sections]) for head, *sections in texts
    ]
