"""The built-in simulator: Allen and Berkley's image method with Habets' conventions."""

import functools
import math

import numpy as np
from numpy.fft import irfft, rfft
from scipy.fft import next_fast_len

from sysid_core.acoustics._image_kernel import MOMENTS, gather_moments, renderer
from sysid_core.acoustics.room import Room
from sysid_core.arrays import Floats, Ints
from sysid_core.parallel import batches, thread_map

_IMAGES_PER_BATCH = 500_000  # a few milliseconds of work
_CROWDED = 5  # images for each tap, from which filtering moments beats one sinc for each


def mirror(room: Room, mic: Floats, sources: Floats, reach: float) -> tuple[Floats, Ints]:
    """The microphone's images within `reach` metres of the box around `sources`.

    By reciprocity, mirroring the microphone once serves every source.
    Returns positions (3, n_images) in metres and each image's number of reflections.
    """
    coordinates, reflections, gaps = [], [], []
    for side, at, low, high in zip(room.size, mic, sources.min(0), sources.max(0), strict=True):
        cells = math.ceil(reach / side) + 1
        cell = np.arange(-cells, cells + 1)
        image = cell * side + np.where(cell % 2, side - at, at)
        coordinates.append(image)
        reflections.append(np.abs(cell))
        gaps.append((image - np.clip(image, low, high)) ** 2)
    near = np.nonzero(gaps[0][:, None, None] + gaps[1][:, None] + gaps[2] <= reach**2)
    positions = np.array([axis[index] for axis, index in zip(coordinates, near, strict=True)])
    return positions, reflections[0][near[0]] + reflections[1][near[1]] + reflections[2][near[2]]


@functools.lru_cache(4)
def _moment_filters(half: int, length: int) -> Floats:
    """Farrow's structure: the spectra of c_p, where the windowed sinc is Σ c_p(m) (f − ½)ᵖ."""
    nodes = np.polynomial.chebyshev.chebpts1(MOMENTS) / 2
    t = np.arange(1 - half, half + 1) - 0.5 - nodes[:, None]
    pulses = np.sinc(t) * (1 + np.cos(np.pi * t / half)) / 2
    return rfft(np.linalg.solve(np.vander(nodes, increasing=True), pulses), length).T.copy()


def _by_moments(half: int, sources: Floats, images: Floats, gains: Floats, out: Floats) -> None:
    """The same sum as `renderer`'s, at a cost for each image that does not grow with the sinc."""
    taps = out.shape[1]
    length = next_fast_len(taps + 2 * half, real=True)
    moments, filters = np.zeros((length, MOMENTS)), _moment_filters(half, length)
    spectra = np.empty_like(filters)
    for source, response in zip(sources, out, strict=True):
        gather_moments(source, images, gains, moments[:taps])
        summed = np.einsum("fp,fp->f", rfft(moments, axis=0, out=spectra), filters)
        response[:] = irfft(summed, length)[half - 1 :][:taps]


def responses(room: Room, mic: Floats, sources: Floats, fs: float, taps: int) -> Floats:
    """h(n) = Σ β^reflections / (4πd) · w(n − d fs/c) sinc(n − d fs/c), shape (n, taps).

    β = √(1 − α), w is an 8 ms Hann window, and images that arrive after the last tap are dropped.
    """
    if room.material or room.air_absorption:
        raise ValueError('Wall materials and air absorption need simulator="pyroomacoustics".')
    per_metre = fs / room.c
    images, reflections = mirror(room, mic, sources, taps / per_metre)
    beta = math.sqrt(1 - room.wall_absorption)
    gains = (beta ** np.arange(reflections.max() + 1) * per_metre / (4 * np.pi))[reflections]
    images, points = images * per_metre, sources * per_metre
    half = int(0.004 * fs + 0.5)
    expected = 4 / 3 * math.pi * (taps / per_metre) ** 3 / room.volume
    render = functools.partial(_by_moments, half) if expected > _CROWDED * taps else renderer(half)
    out = np.empty((len(sources), taps))
    pieces = batches(len(sources), 1 + _IMAGES_PER_BATCH // len(gains))

    def fill(rows: slice) -> None:
        render(points[rows], images, gains, out[rows])

    list(thread_map(fill, pieces, uses_blas=False))
    return out
