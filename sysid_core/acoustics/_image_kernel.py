"""Compiled inner loops of the image-source simulator. Lengths are in samples."""

import functools
import math
from collections.abc import Callable

import numpy as np
from numba import njit, uint64

from sysid_core.arrays import Floats

# No reassociation: the order of the sums must not depend on how sources are batched.
_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "nnan", "ninf"})
MOMENTS = 12  # terms of the polynomial that stands for a fractional delay: exact to −190 dB
_SINE_SERIES = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(10, -1, -1))


@_compiled
def _sine(angle: float) -> float:
    """sin on [0, π/2], exact to rounding; unlike libm's, it vectorises."""
    total = 0.0
    for coefficient in _SINE_SERIES:
        total = total * angle * angle + coefficient
    return total * angle


@functools.cache
def renderer(half: int) -> Callable[[Floats, Floats, Floats, Floats], None]:
    """Compile render(sources, images, gains, out) for a sinc of 2·half taps.

    It sums one Hann-windowed sinc per image into each row of `out`. With delay = whole + f and
    t = m − f at tap whole + m, sinc(t) = −(−1)^m sin(πf) / (πt), and the angle-sum formula splits
    the window into tables over m times numbers per image. So no tap needs a sine. Compiled
    in as constants, the tables stay in registers.

    sources (n, 3), images (3, n_images), gains (n_images,), out (n, taps).
    """
    m = np.arange(1.0 - half, 1.0)
    cos_m, sin_m = np.cos(np.pi * m / half), np.sin(np.pi * m / half)

    @_compiled
    def render(sources: Floats, images: Floats, gains: Floats, out: Floats) -> None:
        taps, n_images = out.shape[1], len(gains)
        delays, kept_gains = np.empty(n_images), np.empty(n_images)
        whole, fraction = np.empty(n_images, np.uint64), np.empty(n_images)
        level, cos_part, sin_part = np.empty(n_images), np.empty(n_images), np.empty(n_images)
        length = taps + 2 * half
        padded = np.empty(2 * length)
        for row in range(len(sources)):
            x, y, z = sources[row, 0], sources[row, 1], sources[row, 2]
            for i in range(n_images):
                delays[i] = math.sqrt(
                    (images[0, i] - x) ** 2 + (images[1, i] - y) ** 2 + (images[2, i] - z) ** 2
                )
            n_kept = uint64(0)
            for i in range(n_images):
                delay = delays[i]
                delays[n_kept], kept_gains[n_kept] = delay, gains[i]
                n_kept += uint64(delay < taps)
            for i in range(n_kept):
                floor = np.floor(delays[i])
                f = max(delays[i] - floor, 1e-100)  # keeps sin(πf)/f finite on a whole delay
                whole[i], fraction[i] = uint64(floor), f
                sign = 2.0 * (floor - 2.0 * np.floor(0.5 * floor)) - 1.0
                level[i] = sign * kept_gains[i] * _sine(np.pi * min(f, 1.0 - f)) / delays[i]
            for i in range(n_kept):
                angle = 0.5 * np.pi * fraction[i] * (1.0 / half)
                sine, cosine = _sine(angle), _sine(0.5 * np.pi - angle)
                cos_part[i] = level[i] * (1.0 - 2.0 * sine * sine)
                sin_part[i] = level[i] * 2.0 * sine * cosine
            padded[:] = 0.0
            for i in range(n_kept):
                # Two sums in turn, so that an image need not wait for the last one's stores.
                start = whole[i] + uint64(length) * (i & uint64(1))
                f, a, b, c = fraction[i], level[i], cos_part[i], sin_part[i]
                # Taps half a window apart share one cosine and one division.
                for n in range(uint64(half)):
                    ripple = b * cos_m[n] + c * sin_m[n]
                    early, late = m[n] - f, (m[n] + half) - f
                    shared = 1.0 / (early * late)
                    padded[start + n] += (a + ripple) * late * shared
                    padded[start + uint64(half) + n] += (a - ripple) * early * shared
            first, second = padded[half - 1 :], padded[length + half - 1 :]
            for tap in range(taps):
                out[row, tap] = (first[tap] + second[tap]) * ((0.5 - (tap & 1)) * (1 / np.pi))

    return render


@_compiled
def gather_moments(source: Floats, images: Floats, gains: Floats, out: Floats) -> None:
    """out[tap, p] = Σ (gain / delay) (f − ½)ᵖ over the images whose delay is tap + f."""
    delays = np.sqrt(
        (images[0] - source[0]) ** 2 + (images[1] - source[1]) ** 2 + (images[2] - source[2]) ** 2
    )
    levels = gains / delays
    out[:] = 0.0
    for i in range(uint64(len(delays))):
        if delays[i] < len(out):
            tap = uint64(delays[i])
            offset = delays[i] - tap - 0.5
            even, odd, square = levels[i], levels[i] * offset, offset * offset
            for power in range(0, MOMENTS, 2):
                out[tap, power] += even
                out[tap, power + 1] += odd
                even, odd = even * square, odd * square


@_compiled
def high_pass_in_place(responses: Floats, fs: float) -> None:
    """Allen and Berkley's second-order 100 Hz high-pass along each row."""
    omega = 2 * np.pi * 100 / fs
    radius = math.exp(-omega)
    b1, b2, a1 = 2 * radius * math.cos(omega), -radius * radius, -(1 + radius)
    for first in range(0, len(responses), 8):  # rows in turn, since each tap waits for the last
        rows = responses[first : first + 8]
        previous, older = np.zeros(len(rows)), np.zeros(len(rows))
        for tap in range(uint64(rows.shape[1])):
            for row in range(uint64(len(rows))):
                state = b1 * previous[row] + (b2 * older[row] + rows[row, tap])
                rows[row, tap] = state + a1 * previous[row] + radius * older[row]
                previous[row], older[row] = state, previous[row]
