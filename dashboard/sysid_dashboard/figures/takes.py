"""Takes of a visitor's own room: its decay time, and what movement does."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sysid_core.files.browser_takes import (
    BAND_HZ,
    ENOUGH_HEADROOM_DB,
    FS,
    OCTAVES_HZ,
    RoomTake,
    changes_db,
)
from sysid_dashboard.figures.chart import ACCENT, PALE, Chart, Layer
from sysid_dashboard.figures.measurements import decay_chart, estimate_spectrum
from sysid_dashboard.runtime.own_data import Identified

_ALIKE_DB = -10  # a tenth of the energy differs
_LEAST_HEADROOM_DB = 20  # with less, most of the fitted slope is the estimator's and not the room's


def decay_verdict(take: RoomTake) -> str:
    """The decay time, and how far to trust it."""
    if take.headroom_db < _LEAST_HEADROOM_DB:
        return "The room's echo is too faint for a decay time. Raise the volume and measure again."
    time = f"Sound takes {take.decay.t60:.2f} s to die away here (T60)."
    if take.headroom_db < ENOUGH_HEADROOM_DB:
        return f"{time} That is rough, and likely too short: raise the volume and measure again."
    return f"{time} The echo is well above the noise, so that can be trusted."


def take_decay(take: RoomTake) -> Chart:
    details = (
        f"The direct sound is left out. The echo lies {take.headroom_db:.0f} dB above the "
        f"estimate's predicted error, and a good T60 needs {ENOUGH_HEADROOM_DB} dB."
    )
    return decay_chart(take.decay, FS, "auto", decay_verdict(take), details=details)


def take_spectrum(found: Identified) -> Chart:
    return estimate_spectrum(replace(found, estimate=replace(found.estimate, band=BAND_HZ)))


def take_changes(takes: Mapping[str, RoomTake]) -> Chart:
    """Each later take's distance from the first, against frequency."""
    first, *between, newest = takes
    *earlier, last = changes_db(list(takes.values()))
    layers = [Layer("line", "Newest take", OCTAVES_HZ, last, colour=ACCENT)]
    for name, change in zip(between, earlier, strict=True):
        layers.append(Layer("line", name, OCTAVES_HZ, change, colour=PALE, size=1.5, legend=False))
    if between:
        layers.append(Layer("line", "Earlier takes", colour=PALE))
    layers.append(Layer("rule", "Alike below this", y=[_ALIKE_DB], dash="dashed"))
    alike = last <= _ALIKE_DB
    if alike.all():
        reading = f"{newest} is like {first} in every octave: little has moved."
    elif alike.any():
        octaves = ", ".join(f"{hertz:.0f}" for hertz in OCTAVES_HZ[alike])
        reading = f"{newest} is still like {first} at {octaves} Hz, and differs elsewhere."
    else:
        reading = f"{newest} differs from {first} in every octave: much has moved, or it is noisy."
    low = min(-20.0, float(np.min([last, *earlier])) - 3)
    top = max(6.0, float(np.max([last, *earlier])) + 3)
    return Chart("Frequency (Hz)", "Change (dB)", layers, reading, y_range=(low, top), log_x=True)
