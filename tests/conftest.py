import os
from pathlib import Path

import driver
import numpy as np
import pytest

from sysid_core.acoustics.layouts import ARC
from sysid_core.experiments.settings import Scene
from sysid_core.experiments.training import trained


@pytest.fixture
def rng():
    return np.random.default_rng(2012)


@pytest.fixture(scope="session")
def arc_model():
    """Koren's first training set, at full size."""
    return trained(Scene(), ARC)


@pytest.fixture(scope="session")
def data():
    if "SYSID_DATA" not in os.environ:
        pytest.skip("SYSID_DATA does not name the folder of measured sets")
    return Path(os.environ["SYSID_DATA"])


@pytest.fixture(scope="module")
def browser_flags():
    return ()


@pytest.fixture(scope="module")  # Playwright occupies the event loop while it runs
def browser(browser_flags):
    if not driver.CHROMIUM:
        give_up = pytest.fail if os.environ.get("SYSID_REQUIRE_BROWSER") else pytest.skip
        give_up("Chromium is neither on PATH nor named by SYSID_CHROMIUM")
    with driver.chromium(*browser_flags) as running:
        yield running


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    with driver.serve(cwd=tmp_path_factory.mktemp("server")) as (address, _):
        yield address


@pytest.fixture
def visit(browser, url):
    """Open the dashboard in a new tab, which may raise no error and fetch nothing from outside."""
    visitors = []

    def open_tab(query="", **options):
        visitors.append(driver.Visitor(browser, url + query, **options))
        visitors[-1].wait()
        return visitors[-1]

    yield open_tab
    for visitor in visitors:
        visitor.page.close()
        assert visitor.errors == []
        assert [r for r in visitor.requests if r.startswith("http") and not r.startswith(url)] == []
