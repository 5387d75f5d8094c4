"""What a browser would record of the sweep, in a room whose decay time is known."""

import numpy as np
from scipy.signal import fftconvolve

from sysid_core.files.browser_takes import RECORDED_SECONDS, sweep_to_play

RATE, T60 = 48_000, 0.3


def room(seed=0):
    """As on a laptop, the direct sound is far stronger than the reverberation."""
    time = np.arange(round(1.2 * T60 * RATE)) / RATE
    response = 0.006 * np.random.default_rng(seed).normal(size=len(time)) * 1000 ** (-time / T60)
    response[0] = 1
    return response


def heard(response, latency=4000, level=-30, noise=1e-5):
    sound = np.pad(fftconvolve(sweep_to_play(RATE, level), response), (latency, RATE))
    sound = sound[: RECORDED_SECONDS * RATE]
    return sound + noise * np.random.default_rng(latency).normal(size=len(sound))
