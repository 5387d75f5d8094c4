"""A person standing in a shoebox room: the paths that the body shadows, and its own echo."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, special

from sysid_core.acoustics import image_source
from sysid_core.acoustics.room import Room
from sysid_core.acoustics.simulator import checked_geometry, high_passed
from sysid_core.arrays import Floats, Ints
from sysid_core.parallel import batches

RADIUS, HEIGHT = 0.18, 1.75  # metres; an adult as an upright cylinder
CHEST = 1.3  # metres above the floor, where the echo starts
_OCTAVES = 125.0 * 2.0 ** np.arange(8)  # Hz; the shadow is interpolated between these
_PATHS_AT_ONCE = 1000  # each is tried against every image of the body, which takes memory


@dataclass(frozen=True)
class Person:
    """Stands on the floor at (x, y) metres."""

    x: float
    y: float

    def gap_to(self, points: ArrayLike) -> float:
        """Metres, seen from above, from the body's surface to the nearest of `points` (..., 3)."""
        offsets = np.asarray(points)[..., :2] - (self.x, self.y)
        return float(np.linalg.norm(offsets, axis=-1).min()) - RADIUS


def simulate_with_person(
    room: Room, person: Person, mic: ArrayLike, sources: ArrayLike, fs: float, taps: int
) -> Floats:
    """As `simulate`, with its high-pass: the empty room, less the shadows, plus the body's echo.

    The body scatters once, as a rigid sphere of radius a does: its echo is
    4π (a/2) (ka)² / (1 + (ka)²) · H(source → chest) H(chest → microphone). Shape (n, taps).
    """
    receiver, points = checked_geometry(room, mic, sources, fs, taps)
    chest = room.points_inside((person.x, person.y, CHEST), "The person")[0]
    if person.gap_to(np.vstack([receiver, points])) <= 0:
        raise ValueError(
            f"The person at ({person.x:g}, {person.y:g}) m stands on the microphone or a source. "
            f"Keep them more than {RADIUS:g} m from each."
        )
    size = fft.next_fast_len(2 * taps, real=True)
    hertz = fft.rfftfreq(size, 1 / fs)
    legs = fft.rfft(
        image_source.responses(room, chest, np.vstack([receiver, points]), fs, taps), size
    )
    ka_squared = (2 * np.pi * hertz / room.c * RADIUS) ** 2
    change = 2 * np.pi * RADIUS * ka_squared / (1 + ka_squared) * legs[0] * legs[1:]

    blend = np.array([np.interp(hertz, [0, *_OCTAVES], [0, *one]) for one in np.eye(len(_OCTAVES))])
    images, reflections = image_source.mirror(room, receiver, points, taps * room.c / fs)
    pieces = [images[:, some] for some in batches(len(reflections), _PATHS_AT_ONCE)]
    for row, position in enumerate(points):
        lost = 1 - np.hstack(
            [transmission(room, person, position, some, _OCTAVES) for some in pieces]
        )
        hit = lost.any(axis=0)
        if hit.any():
            render = image_source.rendering(room, images[:, hit], reflections[hit], fs)
            bands = np.empty((len(_OCTAVES), taps))
            for band, shares in zip(bands, lost[:, hit], strict=True):
                render(position[None], band[None], shares)
            change[row] -= (blend * fft.rfft(bands, size)).sum(axis=0)
    empty = image_source.responses(room, receiver, points, fs, taps)
    return high_passed(empty + fft.irfft(change, size)[:, :taps], fs)


def transmission(
    room: Room, person: Person, position: Floats, images: Floats, hertz: Floats
) -> Floats:
    """The share of pressure that is left of each path to `images` (3, n), (frequencies, n).

    Each passage through the body leaves what bends round an opaque strip of its width, in the
    Fresnel-Kirchhoff approximation: |1 − (F(v₊) − F(v₋)) / (1 + i)|, with F = C + iS and
    v± = (b ± a) √(2 (d₁ + d₂) / (λ d₁ d₂)). The path misses the body's axis by b, at d₁ and d₂
    from its two ends.
    """
    paths, fraction, miss = _passages(room, person, position, images)
    lengths = np.linalg.norm(images[:, paths].T - position, axis=1)
    scale = np.sqrt(2 * hertz[:, None] / (room.c * lengths * fraction * (1 - fraction)))
    sines, cosines = special.fresnel(np.array([miss - RADIUS, miss + RADIUS])[:, None] * scale)
    blocked = np.diff(cosines + 1j * sines, axis=0)[0] / (1 + 1j)
    left = np.ones((images.shape[1], len(hertz)))
    np.multiply.at(left, paths, np.abs(1 - blocked).T)
    return left.T


def _passages(
    room: Room, person: Person, position: Floats, images: Floats
) -> tuple[Ints, Floats, Floats]:
    """For each passage through the body: its path, how far along it (0 to 1), and b in metres.

    Unfolded, a path is straight, and the person stands mirrored in every copy of the room.
    """
    rays = images.T - position
    flat = np.maximum(np.hypot(rays[:, 0], rays[:, 1]), 1e-9)
    along = rays[:, :2] / flat[:, None]
    across = along[:, ::-1] * (-1, 1)
    cells = math.ceil(flat.max() / min(room.size[:2]))
    cell = np.arange(-cells, cells + 1)
    x = image_source.mirrored(person.x, room.size[0], cell)
    y = image_source.mirrored(person.y, room.size[1], cell)
    bodies = np.array(np.meshgrid(x, y)).reshape(2, -1) - position[:2, None]
    misses = np.abs(across @ bodies)
    paths, body = np.nonzero(misses < RADIUS)
    fraction = np.einsum("pi,ip->p", along[paths], bodies[:, body]) / flat[paths]
    ceiling = room.size[2]
    height = np.abs((position[2] + fraction * rays[paths, 2] + ceiling) % (2 * ceiling) - ceiling)
    through = (fraction > 0) & (fraction < 1) & (height < HEIGHT)
    return paths[through], fraction[through], misses[paths, body][through]
