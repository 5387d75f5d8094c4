"""`simulate`: one entry point, one set of checks and one high-pass for both simulators."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.acoustics import image_source, pyroom
from sysid_core.acoustics._image_kernel import high_pass_in_place
from sysid_core.acoustics.room import Room, format_point
from sysid_core.arrays import Floats, one_of, whole_number, within
from sysid_core.parallel import batches, thread_map

SIMULATORS = {"built-in": image_source.responses, "pyroomacoustics": pyroom.responses}
MOST_IMAGES = 10_000_000  # in one response
MOST_TAPS = 2**20
MOST_VALUES = 2**29  # 4 GB of responses from one call
NEAREST_SOURCE = 0.001  # metres


def simulate(
    room: Room,
    mic: ArrayLike,
    sources: ArrayLike,
    fs: float = 16_000,
    taps: int = 1024,
    high_pass: bool = True,
    simulator: str = "built-in",
) -> Floats:
    """Impulse responses from each source to the microphone, by the image method.

    Parameters
    ----------
    mic, sources : (3,) and (n, 3)
        Positions in metres.
    fs, taps
        Sample rate in Hz and length. Tap 0 is the moment of emission.
    high_pass
        Apply Allen and Berkley's 100 Hz high-pass.
    simulator
        "built-in" or "pyroomacoustics".

    Returns
    -------
    (n, taps) ndarray
        Pressure, scaled so that a free field gives 1/(4πd).

    Examples
    --------
    >>> import sysid_core as sysid
    >>> room = sysid.Room((4, 4, 3), t60=0.2)
    >>> h = sysid.simulate(room, mic=(1, 1, 1), sources=[(2.715, 1, 1)], taps=256)
    >>> h.shape, int(h.argmax())  # 1.715 m is 5 ms, or 80 taps
    ((1, 256), 80)
    """
    backend = SIMULATORS[one_of(simulator, "simulator", SIMULATORS)]
    receiver, points = checked_geometry(room, mic, sources, fs, taps)
    responses = backend(room, receiver, points, fs, int(taps))
    if high_pass:
        _high_pass(responses, fs)
    return responses


def high_passed(responses: Floats, fs: float) -> Floats:
    """Responses (n, taps) as `simulate` would have given them with the high-pass on."""
    filtered = responses.copy()
    _high_pass(filtered, fs)
    return filtered


def _high_pass(responses: Floats, fs: float) -> None:
    pieces = [responses[rows] for rows in batches(len(responses), 512)]
    list(thread_map(lambda rows: high_pass_in_place(rows, float(fs)), pieces, uses_blas=False))


def most_taps(room: Room, fs: float, images: float = MOST_IMAGES) -> int:
    """The longest response that holds about `images` images: (4/3) π (c taps / fs)³ / V."""
    return int((images * room.volume * 3 / (4 * math.pi)) ** (1 / 3) * fs / room.c)


def checked_geometry(
    room: Room, mic: ArrayLike, sources: ArrayLike, fs: float, taps: int
) -> tuple[Floats, Floats]:
    """Return the microphone (3,) and sources (n, 3), or refuse before any work is done."""
    within(fs, "The sample rate fs (Hz)", 250, 768_000)
    whole_number(taps, "taps", 1, MOST_TAPS)
    if taps > most_taps(room, fs):
        raise ValueError(
            f"{taps} taps in a {room} room is past the limit of {MOST_IMAGES:,} image sources. "
            f"The nearest value that works is {most_taps(room, fs)} taps."
        )
    receivers = room.points_inside(mic, "The microphone")
    if len(receivers) != 1:
        raise ValueError(f"mic must be one point (x, y, z), not {len(receivers)} points.")
    points = room.points_inside(sources, "Source")
    if len(points) * taps > MOST_VALUES:
        raise ValueError(
            f"{len(points)} responses of {taps} taps is past the limit of 4 GB for one call. "
            f"Simulate at most {MOST_VALUES // taps} at a time."
        )
    distances = np.linalg.norm(points - receivers, axis=1)
    if distances.min() < NEAREST_SOURCE:
        raise ValueError(
            f"The source at {format_point(points[distances.argmin()])} is on the microphone. "
            f"Keep it at least {NEAREST_SOURCE:g} m away."
        )
    needed = int(distances.max() * fs / room.c) + 1
    if needed > taps:
        raise ValueError(
            f"Sound from the source at {format_point(points[distances.argmax()])}, "
            f"{distances.max():.3g} m away, arrives after the last of {taps} taps. "
            f"It needs at least {needed} taps at {fs:g} Hz."
        )
    return receivers[0], points
