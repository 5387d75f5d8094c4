"""Which lags the response that is returned covers."""

from dataclasses import replace

from sysid_core.models.model import Model
from sysid_core.recording.alignment import trained_lag
from sysid_core.recording.examination import Examination
from sysid_core.recording.rows import Window
from sysid_core.recording.sighting import Sighting

_NEGLIGIBLE = 1e-3  # of the sound, which may be lost to leave a response where it lies
_NO_WORSE = 0.05  # of a fit's own error, which a fractional delay may add to what it leaves


def placed(model: Model | None, seen: Sighting, found: Examination) -> tuple[Examination, Window]:
    """The window to return, and an examination that includes it if the rows allow."""
    window, taps, fraction = seen.asked, seen.choices.taps, 0.0
    if seen.peak is None or not found.holds(found.window):
        return found, window if taps else found.window
    if seen.choices.offset is not None:
        window = window if taps else Window(window.first, found.window.stop)
    elif model is None:
        window = _untrained(found, seen.look.onset(seen.peak), seen.peak, taps)
    else:
        first = round(lag := trained_lag(model, found, seen.peak))
        window, fraction = Window(first, first + window.taps), lag - first
    if (wider := found.window.joined(window)) != found.window and found.holds(wider):
        found = found.refitted(wider)
    if fraction:
        shifted = found.refitted(found.window, timing=replace(found.timing, delay=fraction))
        # A fraction that the clocks did not cause would push the response's ringing out of view.
        if not found.holds(window) or _is_no_worse(shifted, found, window):
            found = shifted
    return found, window


def _is_no_worse(shifted: Examination, found: Examination, window: Window) -> bool:
    before = replace(found.refitted(window), is_weighed=False)
    after = replace(before, y=shifted.y)
    lost = sum(one.left for one in after.pilots) - sum(one.left for one in before.pilots)
    return lost <= _NO_WORSE * before.error


def _untrained(found: Examination, onset: int, peak: int, taps: int | None) -> Window:
    """Lags from 0 if the response sits well there, or else from just ahead of its first sound."""
    natural = found.window
    in_place = Window(0, taps or max(natural.stop, 1))
    moved = Window(first := min(peak - taps // 16, onset), first + taps) if taps else natural
    if not 0 <= peak < in_place.stop:
        return moved
    lost = _NEGLIGIBLE * found.signal if taps else found.error / 3
    if onset < in_place.stop / 4:
        return moved if found.outside(Window(0, natural.stop)) > lost else in_place
    return in_place if taps and found.outside(in_place) <= lost else moved
