"""One measurement as a SOFA (AES69) file."""

from datetime import datetime
from importlib.metadata import version
from typing import IO

import h5netcdf
import numpy as np

from sysid_core.arrays import Floats


def write_sofa(response: Floats, fs: float, stream: IO[bytes]) -> None:
    """(microphones, loudspeakers, taps) as GeneralFIR or, for several loudspeakers, GeneralFIR-E.

    sofar writes only to a path, where a full disk is an opaque HDF error; h5netcdf takes a stream.
    """
    receivers, emitters, taps = response.shape
    sizes = {"I": 1, "C": 3, "M": 1, "R": receivers, "E": emitters, "N": taps}
    several, now = emitters > 1, datetime.now().strftime("%Y-%m-%d %H:%M:%S")
    with h5netcdf.File(stream, "w") as root:
        root.dimensions = sizes

        def add(name: str, axes: str, values: Floats | float, **attributes: str) -> None:
            variable = root.create_variable(name, tuple(axes), float)
            variable[...] = np.broadcast_to(values, [sizes[axis] for axis in axes])
            variable.attrs.update(_as_chars(attributes))

        root.attrs.update(
            _as_chars(
                {
                    "Conventions": "SOFA",
                    "Version": "2.1",
                    "SOFAConventions": "GeneralFIR-E" if several else "GeneralFIR",
                    "SOFAConventionsVersion": "2.0" if several else "1.0",
                    "DataType": "FIR-E" if several else "FIR",
                    "APIName": "room-sysid",
                    "APIVersion": version("room-sysid"),
                    "AuthorContact": "",
                    "Organization": "",
                    "License": "No license provided, ask the author for permission",
                    "RoomType": "reverberant",
                    "RoomDescription": "Not stated",
                    "DateCreated": now,
                    "DateModified": now,
                    "Title": "Estimated impulse response",
                    "Comment": "The positions are not known, and are written as zeros.",
                }
            )
        )
        places = {"Listener": "IC", "Source": "IC", "Receiver": "RC"}
        for name, axes in (places | {"Emitter": "EC" if several else "ECI"}).items():
            add(f"{name}Position", axes, 0.0, Type="cartesian", Units="metre")
        if several:
            add("Data.IR", "MRNE", response.swapaxes(1, 2))
        else:
            add("Data.IR", "MRN", response[:, 0])
        add("Data.Delay", "IRE" if several else "IR", 0.0)
        add("Data.SamplingRate", "I", fs, Units="hertz")


def _as_chars(attributes: dict[str, str]) -> dict[str, np.bytes_]:
    """Fixed-length text: the only kind that every SOFA reader takes."""
    return {name: np.bytes_(text) for name, text in attributes.items()}
