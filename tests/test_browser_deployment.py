"""The two ways of serving a class that docs/teaching.md gives, run as it gives them."""

import contextlib
import os
import re
import shlex
import shutil
import socket
import subprocess
import time
from pathlib import Path

import driver
import pytest

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs/teaching.md").read_text("utf-8")
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
STEP, CARD = "?page=lessons&step=4.1", "Fitting within a model"


def documented(pattern):
    return re.search(pattern, MANUAL, re.DOTALL)[1]


@contextlib.contextmanager
def nginx(location, port, folder):
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}"
        f"http {{ access_log off; {scratch} server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            while not (folder / "nginx.pid").exists():  # written once it listens
                assert proxy.poll() is None
                time.sleep(0.02)
            yield
        finally:
            proxy.kill()


def slide_and_reload(visitor):
    visitor.wait()
    before = visitor.captions()[CARD]["reading"]
    visitor.slide("theta", "Home")
    after = visitor.captions()[CARD]["reading"]
    assert after != before
    visitor.page.wait_for_function("location.search.includes('theta=0')")
    visitor.page.reload()
    visitor.wait()
    assert visitor.captions()[CARD]["reading"] == after


@pytest.mark.parametrize("prefix", ["/sysid", ""])
def test_behind_nginx(browser, prefix, tmp_path):
    if not NGINX:
        give_up = pytest.fail if os.environ.get("SYSID_REQUIRE_BROWSER") else pytest.skip
        give_up("nginx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = documented(r"(sysid-dashboard [^\n]*--prefix[^\n]*)")
    command = command.replace("class.example.org", f"127.0.0.1:{port}")
    command = command.replace("--prefix /sysid", prefix and f"--prefix {prefix}")
    with driver.serve(*shlex.split(command), "--port", "{port}", cwd=tmp_path) as (inner, _):
        location = documented(r"```nginx\n(.*?)```").replace("/sysid", prefix)
        location = location.replace(":5006", re.search(r":\d+", inner)[0])
        with nginx(location, port, tmp_path):
            public = f"http://127.0.0.1:{port}{prefix}"
            visitor = driver.Visitor(browser, f"{public}{STEP}")  # typed without the last slash
            page, failed = visitor.page, []
            page.on("response", lambda one: one.status >= 400 and failed.append(one.url))
            slide_and_reload(visitor)
            page.get_by_role("button", name="Back").click()
            page.wait_for_function("location.search.includes('step=3.3')")
            page.go_back()
            page.get_by_label(CARD, exact=True).wait_for()
            assert page.url.startswith(f"{public}/?")
            page.close()
    assert visitor.errors == failed == []
    assert [r for r in visitor.requests if r.startswith("http") and not r.startswith(public)] == []


def test_with_a_password(browser):
    command = documented(r"`(panel serve [^`]*--basic-auth[^`]*)`")
    command = command.replace("HOST:5006", "localhost:{port}")
    local = "--address", "127.0.0.1", "--port", "{port}"
    with driver.serve(*shlex.split(command), *local, cwd=ROOT) as (url, _):
        visitor = driver.Visitor(browser, "about:blank")
        page = visitor.page
        # Panel's login page would fetch its logo and fonts from the web.
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())

        def log_in(password):
            page.goto(f"{url}dashboard{STEP}")
            page.locator("[name=username]").fill("student")
            page.locator("[name=password]").fill(password)
            page.keyboard.press("Enter")

        log_in("wrong")
        page.get_by_text("Invalid username or password").wait_for()
        log_in("PASSWORD")
        slide_and_reload(visitor)
        page.close()
    assert visitor.errors == []
