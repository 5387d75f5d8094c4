"""Other encodings, installs, processes and addresses; and the caller's process, left as found."""

import copy
import http.client
import multiprocessing
import os
import pickle
import socket
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from numba.core import caching
from sysid_dashboard.runtime import addresses, own_data, visitors
from threadpoolctl import threadpool_info, threadpool_limits

import sysid_core as sysid
from sysid_core import parallel
from sysid_core.acoustics.layouts import SPHERE
from sysid_core.compiled import compiled
from sysid_core.experiments.settings import Scene
from sysid_core.experiments.training import training_set
from sysid_core.files.access import most_values


@pytest.fixture
def model(rng):
    return sysid.fit(sysid.TrainingSet(rng.normal(size=(12, 32)), 8000))


def blas_threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


def test_symbols_are_spelled_out_in_a_windows_code_page():
    code = "from sysid_core.cli import main; main(['--help'], standalone_mode=False)\n"
    code += r"print('\u221210 \u03c1 \xb0 \u4e2d')"
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert printed.decode("cp1252").splitlines()[-1] == r"-10 rho ° \u4e2d"


@pytest.mark.parametrize("place", ["ensure_cache_path", "save"])
def test_code_compiles_on_a_read_only_or_full_disk(monkeypatch, place):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    owner = caching.IndexDataCacheFile if place == "save" else caching._CacheLocator
    monkeypatch.setattr(owner, place, refuse)
    assert compiled()(lambda x: x + 1)(1) == 2


@pytest.mark.parametrize("fs", [16e3, 8000.4])
def test_pyroomacoustics_takes_any_rate(fs):
    scene = sysid.Room((4, 4, 3.5), t60=0.2), (2, 2, 1.6), [(1, 3, 1.5)], fs, 256
    ours, theirs = (sysid.simulate(*scene, simulator=s) for s in ("built-in", "pyroomacoustics"))
    assert np.corrcoef(ours[0], theirs[0])[0, 1] > 0.98


def test_a_model_works_in_a_pool_of_new_processes(model, rng):
    x = rng.normal(size=2000)
    y = np.convolve(x, model.training.responses[0]) + rng.normal(size=2031)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = pool.submit(sysid.identify, model, x, y).result()
    np.testing.assert_allclose(there.response, sysid.identify(model, x, y).response, atol=1e-12)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_models_and_estimates_are_copied_without_caches(model, rng, clone):
    x = rng.normal(size=2000)
    y = np.convolve(x, model.training.responses[0]) + rng.normal(size=2031)
    fresh, estimate = model.nbytes, sysid.identify(model, x, y)
    assert clone(model).nbytes == fresh < model.nbytes
    np.testing.assert_array_equal(sysid.identify(clone(model), x, y).response, estimate.response)
    np.testing.assert_array_equal(clone(estimate).predict(x), estimate.predict(x))
    rows = np.arange(2)
    for lazy in (model.training.subset(rows + 3), training_set(Scene(), SPHERE)):
        np.testing.assert_array_equal(clone(sysid.fit(lazy)).training.rows(rows), lazy.rows(rows))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_child_forked_during_a_computation_does_it_itself(model):
    inside, finish, parent = threading.Event(), threading.Event(), os.getpid()

    def slow():
        inside.set()
        return os.getpid() != parent or finish.wait()

    def work():
        with parallel.serial_blas:
            model.learned("slow", slow)
        assert blas_threads() == {2}

    with threadpool_limits(2):
        (thread := threading.Thread(target=work)).start()
        inside.wait()
        (child := multiprocessing.get_context("fork").Process(target=work)).start()
        child.join(10)
        finish.set()
        thread.join()
    child.kill()
    assert child.exitcode == 0


def test_unsigned_samples_are_refused(rng):
    samples = rng.integers(256, size=(2, 500), dtype=np.uint8)
    for call in (lambda: sysid.TrainingSet(samples, 8000), lambda: sysid.identify(None, *samples)):
        with pytest.raises(ValueError, match="silence is usually 128"):
            call()


def test_a_suspended_map_leaves_blas_its_threads():
    from sysid_dashboard.pages.room import RoomPage

    with threadpool_limits(2):
        results = RoomPage.computations["map"].request(RoomPage.settings_type()).results()
        next(iter(results))
        assert blas_threads() == {2}


def test_uploads_leave_the_file_limit_as_it_was():
    before = most_values.get()
    refusal = own_data.learned_from(own_data.TrainingFiles(own_data.Upload({"a.npy": b""})))
    assert refusal.file == "a.npy"
    assert most_values.get() == before


def test_a_visitor_leaves_the_allocator_alone(monkeypatch):
    monkeypatch.setattr(visitors, "_GLIBC", object())  # has no mallopt
    monkeypatch.setattr(visitors, "_present", set())
    visitors.arrive(object())


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        ("https://Lab.example/sysid", "lab.example:80"),
        ("https://lab.example:443", "lab.example:80"),
        ("lab.example:8000", "lab.example:8000"),
        ("http://[::1]:5006", "[::1]:5006"),
    ],
)
def test_an_origin_is_what_a_browser_sends(text, origin):
    assert addresses.origin_of(text) == origin


@pytest.mark.parametrize(
    ("address", "host"), [("0.0.0.0", "127.0.0.1"), ("::", "[::1]"), ("::1", "[::1]")]
)
def test_the_browser_opens_an_address_that_can_be_reached(address, host):
    assert addresses.local_url(address, 5006, "/lab") == f"http://{host}:5006/lab/"


def test_a_server_on_ipv6_loopback_admits_its_origins_and_no_others():
    with socket.socket(socket.AF_INET6) as probe:
        try:
            probe.bind(("::1", 0))
        except OSError:
            pytest.skip("no IPv6 loopback")
        port = probe.getsockname()[1]
    words = f"--address ::1 --port {port} --origin https://lab.example --no-browser".split()
    command = [sys.executable, "-c", "from sysid_dashboard.server import main; main()", *words]

    def status(origin):
        connection = http.client.HTTPConnection("::1", port, timeout=60)
        headers = {"Origin": origin, "Upgrade": "websocket", "Connection": "Upgrade"}
        connection.request("GET", "/ws", headers=headers)
        return connection.getresponse().status

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert f"http://[::1]:{port}/" in server.stdout.readline()
            origins = f"http://[::1]:{port}", "https://lab.example", "https://other.example"
            assert [status(origin) == 403 for origin in origins] == [False, False, True]
        finally:
            server.kill()
