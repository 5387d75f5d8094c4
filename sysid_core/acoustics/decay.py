"""How a simulated room really decays, as opposed to what Sabine's formula promises."""

from dataclasses import dataclass

import numpy as np

from sysid_core.arrays import Floats, decibels


@dataclass(frozen=True)
class Decay:
    t60: float  # seconds
    cut_off_db: float  # the energy past the model's last tap, relative to the whole
    level_db: Floats  # the energy still to come, at each sample


def measure_decay(response: Floats, fs: float, taps: int) -> Decay:
    """Schroeder's backward integral of a long response (samples,).

    T60 is the slope of the line fitted between −5 and −35 dB, extended to 60 dB. Energy
    beyond the response's end is allowed for by continuing the decay between its last two quarters:
    shorter parts follow single echoes.
    """
    earlier, later = (part @ part for part in np.array_split(response, 4)[-2:])
    beyond = later**2 / (earlier - later) if earlier > later else 0.0
    remaining = np.cumsum(response[::-1] ** 2)[::-1] + beyond
    level = decibels(remaining / remaining[0])
    first = min(int(np.count_nonzero(level > -5)), len(level) - 2)
    last = max(int(np.count_nonzero(level > -35)), first + 2)
    slope = np.polyfit(np.arange(first, last) / fs, level[first:last], 1)[0]
    return Decay(float(-60 / min(slope, -1e-3)), float(level[min(taps, len(level) - 1)]), level)
