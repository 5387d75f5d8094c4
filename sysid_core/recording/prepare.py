"""From two raw signals to a recording whose timing, length and noise are known."""

from dataclasses import dataclass, replace

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.models.model import Model
from sysid_core.recording.arrival import Look
from sysid_core.recording.choices import Choices
from sysid_core.recording.clipping import Clipping
from sysid_core.recording.drift import holds_up, searched_drift
from sysid_core.recording.examination import Examination, Leeway
from sysid_core.recording.extent import extended
from sysid_core.recording.placement import trained_lag, untrained_window
from sysid_core.recording.prepared import Prepared
from sysid_core.recording.rows import EDGES, Window, edges_by_length
from sysid_core.recording.source import LONGEST_SECONDS, Source
from sysid_core.recording.timing import Timing

_LEAD_SECONDS = 0.003  # ahead of the first sound, for a band-limited pulse's ringing
_SHORTEST_SECONDS = 0.016  # of a response whose length is not given
_UNSEEN_SECONDS = 0.064  # its length, if it cannot be seen
_EARLY_SECONDS = 0.25  # ahead of the first sound, as between two microphones in one room
_ECHO_SECONDS = 0.5  # after the strongest sound, within which a lone echo is looked for


@dataclass(frozen=True, eq=False)
class _Sighting:
    """A look at the signals under one timing. `peak` is None if the response cannot be seen."""

    timing: Timing
    y: Floats
    look: Look
    peak: int | None

    @classmethod
    def of(cls, source: Source, y: Floats, timing: Timing, choices: Choices) -> "_Sighting":
        look = Look.at(source, heard := timing.heard(y))
        lags = look.clear
        if (first := choices.lag(timing)) is not None:
            lags = lags[(lags >= first - 1) & (lags < first + (choices.taps or np.inf))]
        return cls(timing, heard, look, look.strongest(lags))


def prepare(
    model: Model | None, x: Floats, y: Floats, timing: Timing, choices: Choices
) -> Prepared:
    """x is (loudspeakers, samples) and y (microphones, samples), each at its own rate."""
    heard = round(y.shape[1] * timing.fs / timing.microphone_fs * 1.001)
    source = Source(timing.played(x), heard, timing.fs)
    first = _Sighting.of(source, y, timing, choices)
    can_drift = choices.drift is None and not _overlap(first).is_lone_sweep
    seen, found = _with_drift(x, y, first, choices) if can_drift else (None, None)
    if seen is None or found is None:
        seen, found = _examined(x, y, first, choices, drift=False)
    if seen.peak is None:
        first_lag = round(choices.lag(timing) or 0)
        window = Window(first_lag, first_lag + (choices.taps or found.window.stop - first_lag))
    else:
        found, window = _placed(model, seen, found, choices)
    whole = None
    if found.window != window and found.holds(found.window) and found.holds(window):
        whole, found = found, found.refitted(window)
    return Prepared(found, whole, window, choices, seen.peak is not None, can_drift)


def _overlap(seen: _Sighting) -> Source:
    """The part of the source that the recording holds."""
    source, first = seen.look.source, -(seen.peak or 0)
    start, stop = max(first, 0), min(first + seen.y.shape[1], source.x.shape[1])
    is_most = stop - start > 0.9 * source.x.shape[1]
    return source if is_most else Source(source.x[:, start:stop], stop - start, source.fs)


def _with_drift(
    x: Floats, y: Floats, seen: _Sighting, choices: Choices
) -> tuple[_Sighting, Examination] | tuple[None, None]:
    """The account in which the clocks may differ, unless a drift is found that does not hold up.

    A moving microphone also shifts the direct sound, but leaves the echoes varying.
    """
    near = seen.look.in_an_excerpt() if seen.peak is None else seen.peak
    if near is not None and (drift := searched_drift(seen.look, near)):
        seen = _Sighting.of(seen.look.source, y, replace(seen.timing, drift=drift), choices)
    seen, found = _examined(x, y, seen, choices, drift=True)
    if not (drift := found.timing.drift):
        return seen, found
    holds = seen.peak is not None and holds_up(drift, found.pilots, found.variation)
    return (seen, found) if holds else (None, None)


def _examined(
    x: Floats, y: Floats, seen: _Sighting, choices: Choices, *, drift: bool
) -> tuple[_Sighting, Examination]:
    """Repeats and a first window from the look, and then all that fits can add."""
    source, timing, heard, fs = seen.look.source, seen.timing, seen.y.shape[1], seen.timing.fs
    lag = round(choices.lag(timing) or 0)
    unseen = min(round(_UNSEEN_SECONDS * fs), max(min(source.x.shape[1], heard) // 4, 1))
    asked = window = lags = Window(lag, lag + (choices.taps or unseen // len(x) + 1))
    if seen.peak is not None:
        playings = seen.look.playings(seen.peak)
        if choices.offset is not None:
            playings = [one for one in playings if one[0] >= 0]
        playings = playings[: choices.repeats]
        shift = round(playings[0][0])
        if len(playings) > 1:
            timing = replace(timing, playings=tuple((at - playings[0][0], g) for at, g in playings))
            source = Source(timing.played(x), heard, fs)
        if shift or len(playings) > 1:
            look = Look.at(source, seen.y)
            near = look.clear[np.abs(look.clear - seen.peak - shift) <= fs * _LEAD_SECONDS]
            seen = _Sighting(timing, seen.y, look, look.strongest(near) if len(near) else None)
    if seen.peak is not None:
        onset, lead = seen.look.onset(seen.peak), round(_LEAD_SECONDS * fs)
        window = Window(onset - lead, seen.peak + round(_SHORTEST_SECONDS * fs))
        # A sweep's harmonics come ahead of its response, and so ahead of its next period too.
        early = 4 * lead if source.is_swept else round(min(_EARLY_SECONDS * fs, source.period / 16))
        longest = min(LONGEST_SECONDS * fs, source.period * (0.6 if source.is_swept else 0.9))
        lags = Window(onset - early, onset + round(longest))
        if choices.taps and asked.first <= seen.peak < asked.stop:
            window = asked
    edges = EDGES[choices.edges or "full"]
    if not (choices.edges or source.is_lone_sweep):
        edges = edges_by_length(source.x.shape[1], heard, window)
    clippings = [Clipping.of(one, choices.clip) for one in y]
    found = Examination(timing, source, y, clippings, seen.y, window, edges)
    if not found.holds(window):
        return seen, found
    if seen.peak is not None:
        clear = seen.look.clear  # an echo that comes after a silence shows only here
        last = int(
            clear[clear < min(lags.stop, seen.peak + _ECHO_SECONDS * fs)].max(
                initial=window.stop - 1
            )
        )
        window = start = window._replace(stop=last + 1)
        for one in seen.y:
            window = window.joined(extended(start, lags, one, source, range(heard)))
        window = found.affordable(window, lags._replace(first=found.window.first), edges)
    is_clear = seen.peak is not None
    leeway = Leeway(
        lags,
        found.window.stop,
        edges=is_clear and not (choices.edges or source.is_lone_sweep),
        drift=is_clear and drift and len(timing.playings) == 1,
    )
    return seen, replace(found, window=window).declipped().settled(leeway)


def _placed(
    model: Model | None, seen: _Sighting, found: Examination, choices: Choices
) -> tuple[Examination, Window]:
    """The window to return, and an examination that covers it if the rows allow."""
    assert seen.peak is not None
    taps, lag = choices.taps, choices.lag(found.timing)
    if lag is not None:
        window = Window(round(lag), round(lag) + (taps or max(found.window.stop - round(lag), 1)))
    elif not found.holds(found.window):
        window = found.window if not taps else Window(0, taps)
    elif model is None:
        window = untrained_window(found, seen.look.onset(seen.peak), seen.peak, taps)
    else:
        lag = trained_lag(model, found, seen.peak)
        window = Window(round(lag), round(lag) + model.training.taps)
    wider = found.window.joined(window)
    if wider != found.window and found.holds(wider):
        found = found.refitted(wider)
    if choices.offset is None and lag and (fraction := lag - round(lag)):
        shifted = found.refitted(found.window, timing=replace(found.timing, delay=fraction))
        # A fraction that the clocks did not cause would push the response's ringing out of view.
        if _lost(shifted, window) <= 1.02 * _lost(found, window):
            found = shifted
    return found, window


def _lost(found: Examination, window: Window) -> float:
    return found.outside(window) + sum(float(one.residual @ one.residual) for one in found.pilots)
