"""Compiled inner loops of the image-source simulator. Lengths are in samples.

An image at delay tap + ½ + u, with |u| ≤ ½, adds one Hann-windowed sinc around that tap. At each
distance from the tap, this pulse is a fixed mixture of 14 functions of u: cos(πu) uᵖ for p < 6,
then uᵖ for p < 8. So a tap's images are first summed as 14 moments, and then share one pulse.
"""

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy import uint64

from sysid_core.arrays import Floats, Ints
from sysid_core.compiled import compiled

# No reassociation: the order of the sums must not depend on how sources are batched.
_compiled = compiled(error_model="numpy", fastmath={"contract", "nnan", "ninf"})
_WAVES, _POWERS = 6, 8  # exact to −250 dB; local PCA uses directions nearly that weak
_NEAR = 16  # taps on each side; further out, the pulse needs only the moments with a cosine
_COSINE_SERIES = tuple((-(math.pi**2)) ** n / math.factorial(2 * n) for n in range(9, -1, -1))


def _pulse_tables(half: int) -> tuple[Floats, Floats]:
    """The pulse at j + ½ + u, j < half, as mixtures: near (14, ≤ 16) and far (6, the rest)."""
    u = np.polynomial.chebyshev.chebpts1(40)[:, None] / 2
    t = np.arange(half) + 0.5 + u
    pulses = np.sinc(t) * (1 + np.cos(np.pi * t / half)) / 2
    waves, powers = np.cos(np.pi * u) * u ** np.arange(_WAVES), u ** np.arange(_POWERS)
    near = np.linalg.lstsq(np.hstack([waves, powers]), pulses[:, :_NEAR], rcond=1e-17)[0]
    far = np.linalg.pinv(waves) @ pulses[:, _NEAR:]
    return np.ascontiguousarray(near), far


@_compiled
def _cos_pi(u: float) -> float:
    """cos(πu) for |u| ≤ ½, exact to rounding; unlike libm's, it vectorises."""
    total = 0.0
    for coefficient in _COSINE_SERIES:
        total = total * (u * u) + coefficient
    return total


@compiled(inline="always")
def _spread(moments: Floats, occupied: Ints, table: Floats, after: Floats, before: Floats) -> None:
    """Add each occupied tap's pulse to `after`, and to `before`, which runs backwards in time.

    The pulse is even, so its two sides differ only in the sign of the odd moments.
    """
    for tap in occupied:
        mirrored = uint64(len(moments) - 1) - tap
        for j in range(uint64(table.shape[1])):
            even, odd = moments[tap, 0] * table[0, j], moments[tap, 1] * table[1, j]
            for p in range(2, len(table), 2):
                even += moments[tap, p] * table[p, j]
                odd += moments[tap, p + 1] * table[p + 1, j]
            after[tap + j] += even - odd
            before[mirrored + j] += even + odd


@functools.cache
def renderer(half: int) -> Callable[[Floats, Floats, Floats, Floats], None]:
    """Compile render(sources, images, gains, out) for a sinc of 2·half taps.

    sources (n, 3), images (3, n_images), gains (n_images,), out (n, taps).
    """
    near, far = _pulse_tables(half)  # compiled in as constants, so that the loops unroll

    @_compiled
    def render(sources: Floats, images: Floats, gains: Floats, out: Floats) -> None:
        taps, n_images = out.shape[1], len(gains)
        wholes, offsets = np.empty(n_images, np.uint32), np.empty(n_images)
        levels, waves = np.empty(n_images), np.empty(n_images)
        moments = np.zeros((taps + 1, _WAVES + _POWERS))  # the last row takes late images
        is_occupied, occupied = np.zeros(taps + 1, np.uint8), np.empty(taps, np.uint64)
        after, before = np.empty(taps + half), np.empty(taps + half)
        for row in range(len(sources)):
            x, y, z = sources[row, 0], sources[row, 1], sources[row, 2]
            for i in range(n_images):
                delay = math.sqrt(
                    (images[0, i] - x) ** 2 + (images[1, i] - y) ** 2 + (images[2, i] - z) ** 2
                )
                whole = np.floor(delay)
                wholes[i], offsets[i] = np.int32(min(whole, taps)), delay - whole - 0.5
                levels[i] = gains[i] / delay
            for i in range(n_images):
                waves[i] = levels[i] * _cos_pi(offsets[i])
            for i in range(uint64(n_images)):
                tap, u, level, wave = wholes[i], offsets[i], levels[i], waves[i]
                is_occupied[tap] = 1
                even, odd = 1.0, u
                for p in range(0, _POWERS, 2):
                    if p < _WAVES:
                        moments[tap, p] += wave * even
                        moments[tap, p + 1] += wave * odd
                    moments[tap, _WAVES + p] += level * even
                    moments[tap, _WAVES + p + 1] += level * odd
                    even, odd = even * (u * u), odd * (u * u)
            count = uint64(0)
            for tap in range(uint64(taps)):
                occupied[count] = tap
                count += uint64(is_occupied[tap])
            is_occupied[:], after[:], before[:] = 0, 0.0, 0.0
            _spread(moments, occupied[:count], near, after, before)
            _spread(moments, occupied[:count], far, after[_NEAR:], before[_NEAR:])
            for tap in occupied[:count]:
                for p in range(_WAVES + _POWERS):
                    moments[tap, p] = 0.0
            out[row, 0] = before[taps]
            for tap in range(uint64(1), uint64(taps)):
                out[row, tap] = after[tap - uint64(1)] + before[uint64(taps) - tap]

    return render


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
