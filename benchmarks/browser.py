"""From a key press on a slider to painted plots, in Chromium on the server's own cores."""

import statistics
import time

from driver import Visitor, chromium, serve
from playwright.sync_api import Browser
from report import report

Laps = list[dict[str, dict[str, float]]]
_CORRIDOR = "width=10&length=3&height=2.5&t60=0.8&distance=0.9"
SIZES = {
    "corridor, 256 taps": (f"{_CORRIDOR}&taps=256&samples=1000", ("snr", "k", "t60")),
    "corridor, 1024 taps": (_CORRIDOR, ("snr", "k", "t60")),
    "corridor, 4096 taps": (f"{_CORRIDOR}&taps=4096&samples=50000", ("snr", "k", "t60")),
    "4 loudspeakers": ("page=dimension&loudspeakers=4&size=4000", ("snr", "d", "correlation")),
    "changed room, speech": ("page=changes&signal=speech&tail=true", ("snr", "warmer")),
    "sweep of 10 × 10": ("page=sweeps&steps=10&trials=5", ()),
}
TARGETS = {"corridor, 4096 taps": {"all": 21, "t60": 2.9}}  # seconds
FIRST_CARDS = {
    "Optimal dimension": "Error against dimension",
    "When the room changes": "Trust",
    "Moving source": "Echo removed",
    "Unknown talker": "Likelihood map",
    "Your measurements": "Estimate",
    "Lessons": "MSE against SNR",
}


def first_plots(moves: Laps) -> float:
    return statistics.median(max(lap["first"] for lap in laps.values()) for laps in moves)


def median_lap(moves: Laps, card: str, moment: str) -> float:
    return statistics.median(laps[card][moment] for laps in moves)


def first_screen(visitor: Visitor) -> None:
    for name in ("snr", "k"):
        moves = [visitor.slide(name) for _ in range(7)]
        report(f"{name} moved: new plots in every card", first_plots(moves), "s", most=0.25)
    report("  all 50 trials at the new k", median_lap(moves, "MSE against SNR", "done"), "s")
    for name in ("width", "t60", "spread"):
        moves = [visitor.slide(name) for _ in range(3)]
        report(
            f"{name} moved: first curves",
            median_lap(moves, "MSE against SNR", "first"),
            "s",
            most=0.7,
        )
        report("  all 50 trials", median_lap(moves, "MSE against SNR", "done"), "s", most=3)
        report("  coarse map", median_lap(moves, "Affinity", "first"), "s")
        report("  full map", median_lap(moves, "Affinity", "done"), "s", most=8)


def first_visits(visitor: Visitor) -> None:
    for tab, card in FIRST_CARDS.items():
        start = time.perf_counter()
        visitor.open(tab, card, f"card.title !== {card!r} || !card.stale")
        report(f"{tab}: first visit, to its first result", time.perf_counter() - start, "s")
        visitor.wait()
        report("  all work done", time.perf_counter() - start, "s")


def other_pages(visitor: Visitor) -> None:
    visitor.open("Optimal dimension", "Convergence")
    for name in ("snr", "d"):
        moves = [visitor.slide(name) for _ in range(5)]
        report(
            f"Optimal dimension, {name} moved: new plots in every card",
            first_plots(moves),
            "s",
            most=0.25,
        )
    report("  the whole call", median_lap(moves, "Convergence", "done"), "s")
    for name in ("correlation", "size", "loudspeakers"):
        report(f"Optimal dimension, {name} moved", first_plots([visitor.slide(name)]), "s")
    visitor.open("When the room changes", "Trust")
    moves = [visitor.slide("warmer") for _ in range(3)]
    report("When the room changes, temperature moved: first curves", first_plots(moves), "s")
    report("  all trials", median_lap(moves, "Trust", "done"), "s")


def at_size(browser: Browser, url: str, name: str) -> None:
    query, sliders = SIZES[name]
    start = time.perf_counter()
    visitor = Visitor(browser, f"{url}?{query}", patience=600)
    visitor.wait("!card.stale")
    report(f"{name}: from the link to plots", time.perf_counter() - start, "s")
    visitor.wait()
    targets = TARGETS.get(name, {})
    report("  all work done", time.perf_counter() - start, "s", most=targets.get("all"))
    for slider in sliders:
        seconds = first_plots([visitor.slide(slider)])
        report(f"  {slider} moved: new plots in every card", seconds, "s", most=targets.get(slider))
    visitor.page.close()


def from_the_command() -> float:
    with chromium() as browser:
        start = time.perf_counter()
        with serve() as (url, _):
            Visitor(browser, url).wait_for_plots(4)
            return time.perf_counter() - start


def main() -> None:
    seconds = statistics.median(from_the_command() for _ in range(5))
    report("sysid-dashboard, from command to plots", seconds, "s", most=3.5)
    with chromium() as browser, serve() as (url, _):
        visitor = Visitor(browser, url)
        visitor.wait()
        first_screen(visitor)
        first_visits(visitor)
        other_pages(visitor)
        for name in SIZES:
            at_size(browser, url, name)


if __name__ == "__main__":
    main()
