import asyncio
import itertools
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import sysid_dashboard
from sysid_dashboard.pages.room_settings import RoomSettings
from sysid_dashboard.runtime.feeds import Computation, Feed, job
from sysid_dashboard.runtime.scheduler import Priority, Scheduler

import sysid_core as sysid
from sysid_core.cache import Memo
from sysid_core.experiments import koren
from sysid_core.parallel import checkpoint, thread_map

CORNERS = list(itertools.product([2.5, 12], [2.5, 12], [2.2, 6], [0.06, 1], [0.05, 2]))


@pytest.mark.parametrize("corner", CORNERS)
def test_every_corner_of_the_sliders_is_possible(corner):
    settings = RoomSettings()
    for name, value in zip(["width", "length", "height", "t60", "spread"], corner, strict=True):
        settings.drag(**{name: value})
    state = settings
    assert state.mic_x / state.width == pytest.approx(2.1 / 4, abs=1e-4)
    for angles in itertools.product(
        [-6 * state.spread, 0, 90, 90 + 6 * state.spread], [0, 45 + 6 * state.spread]
    ):
        point = state.scene().points(np.array(angles))
        assert np.all((point > 0) & (point < state.size))


@pytest.mark.parametrize("corner", [CORNERS[0], CORNERS[3], CORNERS[-4]])
def test_extreme_rooms_give_finite_results(corner):
    settings = RoomSettings(trials=2)
    settings.drag(**dict(zip(["width", "length", "height", "t60", "spread"], corner, strict=True)))
    results = koren.run(settings.trial_settings())
    assert all(np.isfinite(curve.mse).all() for curve in results.curves.values())


def test_what_gave_way_is_shown_and_springs_back():
    settings = RoomSettings()
    settings.drag(width=2.5)
    assert settings.distance < 2.5 * (1 - 2.1 / 4)
    assert settings.note == "Source distance (m) gave way from 1.5 to 1.187."
    settings.enter(snr=3)
    settings.enter(snr=10)
    settings.drag(width=4)
    assert settings.values() == RoomSettings().values()


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"length": 7, "height": 2.8, "t60": 0.1}, r"0\.107 s"),
        ({"t60": 300}, "milliseconds"),
        ({"taps": 100_000}, "nearest value that works is 4096"),
        ({"mic_x": 5}, "wall x = 4"),
        ({"distance": 1.95}, r"wall x = 4 m\. The nearest value that works is 1\.899"),
        ({"distance": 23.6}, "1101 taps"),
        ({"distance": 0}, "nearest value"),
        ({"k": 2.5}, "whole number"),
        ({"snr": None}, "needs a number"),
        ({"material": "brickwork"}, "pyroomacoustics"),
    ],
)
def test_impossible_typed_values_are_refused_and_change_nothing(typed, message):
    settings = RoomSettings()
    with pytest.raises(ValueError, match=message):
        settings.enter(**typed)
    assert settings.values() == RoomSettings().values()


def test_app_takes_settings_and_computes_without_a_browser():
    app = sysid_dashboard.app(t60=0.3, trials=3)
    readings = {card.title: card.chart.reading for card in app.page.board.cards.values()}
    assert "T60 0.3 s" in readings["Room"]


def test_a_feed_abandons_stale_work_and_shows_only_the_last_request():
    shown, abandoned = [], []

    def slow(value):
        try:
            for _ in range(1000 if value == "old" else 1):
                time.sleep(0.01)
                checkpoint()
        finally:
            abandoned.append(value)
        return value

    async def visitor():
        feed = Feed(
            Computation(lambda state: job(slow, state)), lambda feed: shown.append(feed.result)
        )
        for state in ("old", "new"):
            feed.follow(state)
            feed.start()
            await asyncio.sleep(0.2)
        while not feed.finished:
            await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(visitor(), 8))
    assert (shown, abandoned) == (["new"], ["old", "new"])


def test_a_result_that_arrives_during_a_move_is_not_taken_for_the_new_settings():
    """Bokeh moves the settings on a thread of its own, while results arrive on the event loop."""

    def echo(value):
        return (value,)

    async def visitor():
        feed = Feed(Computation(lambda state: job(echo, state, private=True)), lambda feed: None)
        loop = asyncio.get_running_loop()

        def move():
            for state in range(300):
                feed.follow(state)
                loop.call_soon_threadsafe(feed.start)
                time.sleep(state % 5 / 5000)
                assert feed.result is None or feed.result[0] == state

        await asyncio.to_thread(move)
        while not feed.finished:
            await asyncio.sleep(0.01)
        return feed.result[0]

    assert asyncio.run(asyncio.wait_for(visitor(), 8)) == 299


def test_a_stream_between_two_steps_still_holds_back_less_urgent_work(monkeypatch):
    scheduler = Scheduler(1)
    assert not scheduler.is_busy(Priority.FINE_MAP)
    scheduler.submit(Priority.MORE_TRIALS, lambda: None).result()
    time.sleep(0.1)
    assert not scheduler.is_busy(Priority.FINE_MAP)
    monkeypatch.setattr("sysid_dashboard.runtime.scheduler._PAUSE", 60)
    assert scheduler.is_busy(Priority.FINE_MAP)
    assert not scheduler.is_busy(Priority.MORE_TRIALS)


@pytest.mark.parametrize(("others", "is_alone"), [(0, False), (100, True)])
def test_in_a_crowd_a_step_starts_no_threads_of_its_own(monkeypatch, others, is_alone):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    monkeypatch.setattr(Feed, "active", others)

    def work(state):
        return {*thread_map(lambda _: threading.get_ident(), range(4))} == {threading.get_ident()}

    feed = Feed(Computation(lambda state: job(work, state, private=True)), lambda feed: None)

    async def visitor():
        feed.follow("state")
        feed.start()
        while not feed.finished:
            await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(visitor(), 8))
    assert feed.result is is_alone


def test_scheduler_runs_the_most_urgent_first_and_equals_in_turn():
    scheduler, order, started, release = Scheduler(1), [], threading.Event(), threading.Event()
    scheduler.submit(Priority.FIRST_PLOT, lambda: (started.set(), release.wait()))
    started.wait()
    jobs = [("map", Priority.FINE_MAP), ("a", Priority.FIRST_PLOT), ("b", Priority.FIRST_PLOT)]
    futures = [
        scheduler.submit(level, lambda name=name: order.append(name)) for name, level in jobs
    ]
    for future in futures:  # the step that never ends has lost its slot
        future.result(timeout=10)
    release.set()
    assert order == ["a", "b", "map"]


def test_memo_computes_equal_requests_once_and_stays_within_its_bytes():
    memo, calls = Memo(10_000), []

    def compute():
        calls.append(time.sleep(0.05))
        return np.zeros(500)

    threads = [threading.Thread(target=memo.get, args=("key", compute)) for _ in range(5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(calls) == 1
    for key in range(9):
        memo.get(key, lambda: np.zeros(500))
    assert 8000 <= memo.nbytes <= 10_000


def test_the_core_imports_no_dashboard_library():
    code = (
        "import importlib, pkgutil, sys, sysid_core\n"
        "for m in pkgutil.walk_packages(sysid_core.__path__, 'sysid_core.'):\n"
        "    importlib.import_module(m.name)\n"
        "print({'panel', 'bokeh', 'holoviews', 'param'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_memo_weighs_a_model_again_as_it_learns(rng):
    memo, responses = Memo(10**6), rng.standard_normal((100, 64))
    model = memo.get("model", lambda: sysid.fit(sysid.TrainingSet(responses, 8000)))
    before = memo.nbytes
    assert model.spectrum.basis.shape == (64, 64)
    assert memo.get("model", lambda: None) is model
    assert memo.nbytes >= before + 64 * 64 * 8
