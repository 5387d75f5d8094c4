"""The built-in simulator: Allen and Berkley's image method with Habets' conventions."""

import math
from collections.abc import Callable

import numpy as np

from sysid_core.acoustics._image_kernel import renderer
from sysid_core.acoustics.room import Room
from sysid_core.arrays import Floats, Ints
from sysid_core.parallel import batches, thread_map

_IMAGES_PER_BATCH = 500_000  # a few milliseconds of work


def mirrored(at: float, side: float, cell: Ints) -> Floats:
    """A coordinate's image in each copy of the room along one axis; cell 0 is the room itself."""
    return cell * side + np.where(cell % 2, side - at, at)


def mirror(room: Room, mic: Floats, sources: Floats, reach: float) -> tuple[Floats, Ints]:
    """The microphone's images within `reach` metres of the box around `sources`.

    By reciprocity, mirroring the microphone once serves every source.
    Returns positions (3, n_images) in metres and each image's number of reflections.
    """
    coordinates, reflections, gaps = [], [], []
    for side, at, low, high in zip(room.size, mic, sources.min(0), sources.max(0), strict=True):
        cells = math.ceil(reach / side) + 1
        cell = np.arange(-cells, cells + 1)
        image = mirrored(at, side, cell)
        coordinates.append(image)
        reflections.append(np.abs(cell))
        gaps.append((image - np.clip(image, low, high)) ** 2)
    near = np.nonzero(gaps[0][:, None, None] + gaps[1][:, None] + gaps[2] <= reach**2)
    positions = np.array([axis[index] for axis, index in zip(coordinates, near, strict=True)])
    return positions, reflections[0][near[0]] + reflections[1][near[1]] + reflections[2][near[2]]


def rendering(
    room: Room, images: Floats, reflections: Ints, fs: float
) -> Callable[[Floats, Floats, Floats | float], None]:
    """render(sources, out, shares) fills `out` (n, taps) with a share of each image's sound."""
    per_metre = fs / room.c
    beta = math.sqrt(1 - room.wall_absorption)
    gains = (beta ** np.arange(reflections.max() + 1) * per_metre / (4 * np.pi))[reflections]
    scaled, kernel = np.ascontiguousarray(images * per_metre), renderer(int(0.004 * fs + 0.5))
    return lambda sources, out, shares: kernel(sources * per_metre, scaled, gains * shares, out)


def responses(room: Room, mic: Floats, sources: Floats, fs: float, taps: int) -> Floats:
    """h(n) = Σ β^reflections / (4πd) · w(n − d fs/c) sinc(n − d fs/c), shape (n, taps).

    β = √(1 − α), w is an 8 ms Hann window, and images that arrive after the last tap are dropped.
    """
    if room.material or room.air_absorption:
        raise ValueError('Wall materials and air absorption need simulator="pyroomacoustics".')
    images, reflections = mirror(room, mic, sources, taps / (fs / room.c))
    render = rendering(room, images, reflections, fs)
    out = np.empty((len(sources), taps))
    pieces = batches(len(sources), 1 + _IMAGES_PER_BATCH // len(reflections))

    def fill(rows: slice) -> None:
        render(sources[rows], out[rows], 1.0)

    list(thread_map(fill, pieces, uses_blas=False))
    return out
