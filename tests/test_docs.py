"""The manuals point at what exists."""

import pkgutil
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest

import sysid_core as sysid

CHECKOUT = Path(__file__).parents[1]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def python_blocks(name):
    blocks = re.findall(r"```python\n(.*?) *```", (CHECKOUT / name).read_text("utf-8"), re.DOTALL)
    return [textwrap.dedent(block) for block in blocks]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[(.+?)\]", prose(CHECKOUT / "README.md"), re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in CHECKOUT.glob("docs/*.md"))


def test_each_equations_function_exists():
    table = prose(CHECKOUT / "docs/methods.md").split("## Equations")[1].split("\n## ")[0]
    paths = re.findall(r"`([a-z]+\.[\w.]+)`", table)
    assert len(paths) > 10
    for path in paths:
        pkgutil.resolve_name(f"sysid_core.{path}")


def test_the_readmes_example_finds_its_source():
    exec(*python_blocks("README.md"), names := {})
    np.testing.assert_allclose(names["estimate"].position, (1.234, 3, 1.5), atol=0.003)


def test_a_method_added_as_the_manual_says_is_offered(rng, monkeypatch):
    exec(python_blocks("docs/architecture.md")[0], names := {})
    row = sysid.Method("Ridge", "#332288", names["estimate"], learned=False)
    monkeypatch.setitem(sysid.METHODS, "ridge", row)
    x = rng.normal(size=20_000)
    found = sysid.identify(None, x, np.convolve(x, [1, -0.5]), method="ridge", taps=2)
    np.testing.assert_allclose(found.response, [1, -0.5], atol=0.01)
