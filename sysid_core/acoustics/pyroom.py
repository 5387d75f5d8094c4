"""pyroomacoustics as a second simulator, on the built-in one's time origin and scale."""

from typing import Any

import numpy as np

from sysid_core.acoustics.image_source import mirror
from sysid_core.acoustics.room import Room
from sysid_core.arrays import Floats, one_of
from sysid_core.parallel import batches, checkpoint

_IMAGES_PER_BATCH = 500_000
_BAND_FILTER_TAPS = 512  # pyroomacoustics' own length


def materials() -> list[str]:
    """The wall materials that `Room(material=...)` accepts."""
    import pyroomacoustics as pra  # half a second, so only when asked for

    return sorted(pra.parameters.materials_absorption_table)


def _shoebox(room: Room, fs: int, c: float, order: int) -> Any:
    import pyroomacoustics as pra

    wall = one_of(room.material, "material", materials()) if room.material else None
    shoebox = pra.ShoeBox(
        room.size,
        fs=fs,
        materials=pra.Material(wall or float(room.wall_absorption)),
        max_order=order,
        air_absorption=room.air_absorption,
    )
    shoebox.set_sound_speed(c)
    return shoebox


def responses(room: Room, mic: Floats, sources: Floats, fs: float, taps: int) -> Floats:
    """Responses (n, taps), less pyroomacoustics' filter delay and with its 1/d made 1/(4πd).

    `Room.compute_rir` would add a zero-phase high-pass that only a process-wide constant turns
    off, so this calls the step beneath it.
    """
    import pyroomacoustics as pra
    from pyroomacoustics.simulation import compute_ism_rir

    length = pra.constants.get("frac_delay_length")
    # Its band filters are zero-phase, so images after the last tap still reach back into it.
    early = _BAND_FILTER_TAPS // 2 if room.material or room.air_absorption else 0
    reach = (taps + early) * room.c / fs
    order = int(mirror(room, mic, sources, reach)[1].max())
    rate = round(fs)  # it takes whole rates only
    c = room.c * (rate / fs)  # so that each delay is still the same number of taps
    out = np.zeros((len(sources), taps))
    for rows in batches(len(sources), 1 + _IMAGES_PER_BATCH // (order + 1) ** 3):
        checkpoint()
        shoebox = _shoebox(room, rate, c, order)
        shoebox.add_source(mic)  # reciprocity: one set of images serves every source
        shoebox.add_microphone_array(sources[rows].T)
        shoebox.image_source_model()
        emitter = shoebox.sources[0]
        for response, point in zip(out[rows], sources[rows], strict=True):
            in_time = ((emitter.images - point[:, None]) ** 2).sum(axis=0) < reach**2
            delayed = compute_ism_rir(
                emitter,
                point,
                None,
                None,
                in_time,
                length,
                c,
                rate,
                shoebox.octave_bands,
                min_phase=shoebox.min_phase,
                air_abs_coeffs=shoebox.air_absorption,
            )
            aligned = delayed[length // 2 :][:taps]
            response[: len(aligned)] = aligned / (4 * np.pi)
    return out
