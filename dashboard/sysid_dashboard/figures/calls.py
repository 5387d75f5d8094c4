"""A user's own call, with its echo cancelled."""

import numpy as np

from sysid_core.streaming.calls import CancelledCall
from sysid_dashboard.figures.chart import COLOURS, Chart, Layer

_HEARD_SECONDS = 20  # each player travels to the browser whole


def call_echo_removed(found: CancelledCall) -> Chart:
    """The microphone's level over the output's. The near end is unknown, so it counts as echo."""
    so_far = "" if found.progress == 1 else " so far"
    way = "quieter" if found.overall_db >= 0 else "louder"
    reading = f"Cancelling makes the call {abs(found.overall_db):.1f} dB {way}{so_far}."
    top = 10 * np.ceil(found.removed_db.max(initial=9) / 10 + 0.1)
    return Chart(
        "Time (s)",
        "Microphone over output (dB)",
        [Layer("line", "Removed", found.times, found.removed_db, colour=COLOURS["auto"])],
        reading,
        "no echo found" if found.delay is None else f"echo after {1000 * found.delay:.0f} ms",
        (0, len(found.microphone) / found.fs),
        (-3, top),
    )


def call_sounds(found: CancelledCall) -> Chart:
    heard = round(_HEARD_SECONDS * found.fs)
    sounds = {"Microphone": found.microphone[:heard], "Echo cancelled": found.output[:heard]}
    reading = "Both play at one gain, so what is missing from the second was removed."
    if len(found.microphone) > heard:
        reading += f" These are the first {_HEARD_SECONDS} s; the download has the whole call."
    whole = sounds if found.progress == 1 else {}
    return Chart("", "", [], reading, sounds=whole, fs=found.fs)
