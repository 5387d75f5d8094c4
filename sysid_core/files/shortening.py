"""Responses cut to `--taps`, without losing their sound."""

from dataclasses import replace

import numpy as np

from sysid_core.files.access import File
from sysid_core.files.contents import Contents
from sysid_core.models.time_axis import first_arrival, lead_taps

_LONGEST_FLIGHT_SECONDS = 0.05  # 17 m; a longer silence is the equipment's, not the room's


def shortened(found: Contents, taps: int | None, files: list[File]) -> Contents:
    """The first taps, counted from the end of a common silence if that would fill them."""
    if taps is None or taps >= found.responses.shape[-1]:
        return found
    arrivals = np.array([first_arrival(response) for response in found.responses])
    heard = found.responses.any(axis=(1, 2, 3))
    earliest = int(arrivals[heard].min()) if heard.any() else 0
    start, notes = 0, found.notes
    if earliest >= min(taps, max(taps / 2, _LONGEST_FLIGHT_SECONDS * found.fs)):
        start = max(earliest - lead_taps(found.fs, taps), 0)
        notes += (
            f"No sound arrives before tap {earliest}, so a lead-in of {start} taps "
            f"({1000 * start / found.fs:.1f} ms) was cut from every response.",
        )
    if (latest := int(arrivals.max()) - start) >= taps:
        file = files[int(arrivals.argmax()) if len(files) == len(arrivals) else 0]
        raise file.error(
            f"its sound arrives as late as tap {latest}, past --taps {taps}. Give more taps."
        )
    return replace(found, responses=found.responses[..., start : start + taps], notes=notes)
