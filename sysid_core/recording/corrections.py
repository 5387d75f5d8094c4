"""Fit, look at what is left, and correct the length, the edges and the drift until all agree."""

from dataclasses import dataclass, replace

from sysid_core.recording.drift import is_evident, remaining_drift
from sysid_core.recording.edges import tested_edges
from sysid_core.recording.examination import ROUNDING, Examination
from sysid_core.recording.extent import extended
from sysid_core.recording.rows import Edges, Window
from sysid_core.recording.timing import Timing

_MOST_ROUNDS = 8
_FULLEST = 0.7  # unknowns for each row, up to which a window grows
_GROWTH = 1.05  # below which a longer window is not worth another round
_LONG = 0.06  # of the rows: a window of twice this is also tried at half its length


@dataclass(frozen=True)
class Leeway:
    """What the recording may decide. The window stays within `lags`."""

    lags: Window
    edges: bool
    drift: bool


def settled(first: Examination, wanted: Window, leeway: Leeway) -> Examination:
    """From the window of `first`, grown towards `wanted`.

    In white noise at first, since a window that is too short leaves what looks like noise.
    """
    window = _affordable(first, wanted, leeway.lags, first.edges)
    found = _corrected(replace(first, window=window).declipped(), leeway).weighed()
    if found.is_weighed:
        found = _corrected(found, replace(leeway, edges=False))
    return _trimmed(found, first.window.stop)


def _corrected(found: Examination, leeway: Leeway) -> Examination:
    has_moved = True
    for turn in range(_MOST_ROUNDS):
        edges = tested_edges(found, hopeful=not turn) if leeway.edges else found.edges
        if sum(edges) > sum(found.edges):  # an unexplained edge would mislead the other two
            found, has_moved = found.refitted(found.window, edges).declipped(), True
            continue
        timing = _retimed(found) if leeway.drift and has_moved else found.timing
        window = _grown(found, leeway.lags, edges) if has_moved else found.window
        # Taking in a silent edge changes little else.
        has_moved = (timing, window) != (found.timing, found.window)
        if not has_moved and edges == found.edges:
            break
        found = found.refitted(window, edges, timing).declipped()
    return found


def _retimed(found: Examination) -> Timing:
    timing, (step, deviation) = found.timing, remaining_drift(found.pilots)
    is_worth = abs(step) > 2 * deviation if timing.drift else is_evident(step, deviation)
    return replace(timing, drift=timing.drift + step) if is_worth else timing


def _grown(found: Examination, lags: Window, edges: Edges) -> Window:
    wanted = window = found.window
    for pilot in found.pilots:
        if pilot.left > ROUNDING * found.signal:
            wanted = wanted.joined(
                extended(window, lags, pilot.residual, found.source, found.heard)
            )
    wanted = _affordable(found, wanted, lags, edges)
    return wanted if wanted.first < window.first or wanted.taps > _GROWTH * window.taps else window


def _affordable(found: Examination, wanted: Window, lags: Window, edges: Edges) -> Window:
    """As much of a wider window as the lags and the rows allow."""
    first, stop = (
        min(max(wanted.first, lags.first), found.window.first),
        min(wanted.stop, lags.stop),
    )
    while stop > found.window.stop and not found.holds(Window(first, stop), edges, _FULLEST):
        stop -= 1 + (stop - first) // 16
    wider = Window(first, max(stop, found.window.stop))
    return wider if found.holds(wider, edges) else found.window


def _trimmed(found: Examination, least: int) -> Examination:
    """Music resembles itself at many lags, and so draws the window on far past the response."""
    half = Window(found.window.first, found.window.first + found.window.taps // 2)
    is_long = half.stop >= least and half.taps > _LONG * found.rows.count
    if found.source.is_swept or not is_long or found.outside(half) > 10 * found.error:
        return found
    shorter = found.refitted(half)
    return found if found.lost_by(shorter) else _trimmed(shorter, least)
