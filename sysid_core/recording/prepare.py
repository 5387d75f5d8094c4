"""From two raw signals to a recording whose timing, length and noise are known."""

from dataclasses import replace

from sysid_core.arrays import Floats
from sysid_core.models.model import Model
from sysid_core.recording.choices import Choices
from sysid_core.recording.clipping import Clipping
from sysid_core.recording.corrections import Leeway, settled
from sysid_core.recording.drift import holds_up, searched_drift
from sysid_core.recording.examination import Examination
from sysid_core.recording.placement import placed
from sysid_core.recording.prepared import Prepared
from sysid_core.recording.rows import EDGES, edges_by_length
from sysid_core.recording.sighting import Sighting
from sysid_core.recording.source import SourceSignal
from sysid_core.recording.timing import Timing

_EDGE_SHARE = 0.12  # a response's length over the recording's, up to which edges start as silent


def prepare(
    model: Model | None, x: Floats, y: Floats, timing: Timing, choices: Choices
) -> Prepared:
    """x is (loudspeakers, samples) and y (microphones, samples), each at its own rate."""
    heard = round(y.shape[1] * timing.fs / timing.microphone_fs)
    first = Sighting.of(SourceSignal(timing.played(x), heard, timing.fs), y, timing, choices)
    can_drift = choices.drift is None and first.shows_drift
    seen = (_sharpest(first, y) if can_drift else first).with_repeats(x)
    found = _examined(seen, y, can_drift)
    if found.timing.drift != timing.drift and not _drift_holds_up(seen, found):
        seen = first.with_repeats(x)
        found = _examined(seen, y, can_drift=False)
    whole, window = placed(model, seen, found)
    found = whole
    if whole.window != window and whole.holds(whole.window) and whole.holds(window):
        found = whole.refitted(window)
        if whole.outside(window):  # which is now part of the noise
            found = found.weighed()
    return Prepared(found, whole, window, choices, seen.peak is not None, can_drift)


def _sharpest(seen: Sighting, y: Floats) -> Sighting:
    near = seen.look.in_an_excerpt() if seen.peak is None else seen.peak
    if near is None or not (drift := searched_drift(seen.look, near)):
        return seen
    return Sighting.of(seen.look.source, y, replace(seen.timing, drift=drift), seen.choices)


def _drift_holds_up(seen: Sighting, found: Examination) -> bool:
    if seen.peak is None or not found.holds(found.window):
        return False
    return holds_up(found.timing.drift, found.pilots, found.variation)


def _examined(seen: Sighting, y: Floats, can_drift: bool) -> Examination:
    """Only a response that can be seen is evidence on the edges and the drift."""
    source, heard, choices, window = seen.look.source, seen.look.heard, seen.choices, seen.least
    is_clear, is_once = seen.peak is not None, len(seen.timing.playings) == 1
    edges, likely = EDGES[choices.edges or "full"], seen.likely
    is_open = not (choices.edges or source.is_lone_sweep)  # a sweep needs all its rows
    # A wrong guess of silence shows in the fit, unless the edges are much of the recording.
    if is_open and not (
        is_clear and _EDGE_SHARE * min(source.x.shape[1], heard.shape[1]) > likely.taps
    ):
        edges = edges_by_length(source.x.shape[1], heard.shape[1], window)
    clippings = [Clipping.of(one, choices.clip) for one in y]
    found = Examination(seen.timing, source, y, clippings, heard, window, edges)
    if not found.holds(window):
        return found
    leeway = Leeway(seen.most, is_clear and is_open, is_clear and can_drift and is_once)
    return settled(found, likely, leeway)
