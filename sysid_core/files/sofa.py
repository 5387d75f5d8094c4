"""SOFA (AES69) files of impulse responses."""

from dataclasses import dataclass, replace

import h5py
import numpy as np
from numpy.fft import irfft, rfft

from sysid_core.arrays import Floats
from sysid_core.files.access import File
from sysid_core.files.array_axes import check_stated_layout
from sysid_core.files.contents import Contents, Hints, check_finite, chosen_microphones
from sysid_core.files.hdf5 import attribute, datasets
from sysid_core.files.sofa_geometry import (
    Body,
    UnplacedError,
    is_harmonic,
    joined,
    moving,
    read_body,
    varies,
)
from sysid_core.models.training import MOST_LOUDSPEAKERS

_EARS = 2  # up to this many receivers or emitters are a head or a stereo pair, never an array


@dataclass(frozen=True, eq=False)
class Sofa:
    """One file with all its receivers, and its source and listener or why they are unknown."""

    file: File
    contents: Contents
    bodies: tuple[Body, Body] | str
    harmonic: bool
    free_field: bool


def read_sofa(file: File, hints: Hints) -> Sofa:
    with file.reading("SOFA") as stream, h5py.File(stream) as root:
        data = datasets(file, root)
        kind = attribute(root, "DataType").upper()
        if "Data.IR" not in data:
            raise file.error(f"holds {kind or 'no SOFA data'}, not impulse responses (FIR).")
        responses = _responses(file, data["Data.IR"][()].astype(float), kind)
        m, receivers, emitters, _ = responses.shape
        notes = [f"Read Data.IR, with {receivers} receiver(s) and {emitters} emitter(s)."]
        if "Data.Delay" in data and (delays := np.asarray(data["Data.Delay"][()], float)).any():
            responses = _delayed(file, responses, delays)
            notes.append("Data.Delay is added to the responses.")
        rates = np.unique(data["Data.SamplingRate"][()] if "Data.SamplingRate" in data else [])
        if len(rates) != 1:
            raise file.error(f"needs one sample rate, and states {rates.tolist()}.")
        harmonic = [part for part in ("Receiver", "Emitter") if is_harmonic(data, part)]
        notes += [f"The {part.lower()}s are spherical harmonics." for part in harmonic]
        bodies: tuple[Body, Body] | str
        try:
            bodies = (
                read_body(data, "Source", "Emitter", m, emitters if emitters > 1 else None, notes),
                read_body(data, "Listener", "Receiver", m, receivers, notes),
            )
        except UnplacedError as cause:
            bodies = str(cause)
        free_field = "freefield" in attribute(root, "SOFAConventions")
    contents = Contents(responses, float(rates[0]), notes=tuple(notes))
    check_stated_layout(file, contents, hints)
    return Sofa(file, contents, bodies, "Receiver" in harmonic, free_field)


def placed(sofas: list[Sofa], hints: Hints) -> list[Contents]:
    """Each file's responses and positions. What moves may show only from one file to the next."""
    origin = np.zeros(3)
    source = listener = positions = None
    try:
        source, listener = _bodies(sofas)
    except UnplacedError as cause:
        said = f"The file gives no positions: {cause}."
    by_receiver = _receivers_are_positions(sofas, source, listener, hints)
    parts = [
        one.contents.responses.swapaxes(0, 1)
        if by_receiver
        else chosen_microphones(one.file, one.contents.responses, hints)
        for one in sofas
    ]
    if source and listener:
        origin = listener.centre[0]
        first = hints.channel or 0
        kept = slice(None) if hints.microphones else slice(first, first + 1)
        try:
            if by_receiver:
                positions, origin = listener.parts.reshape(-1, 3), source.places[0][0]
                what = "the receivers' places in the room"
                if not varies(positions):
                    raise UnplacedError("all receivers are at one point")
            elif len(source.centre) == 1 and _emitters_are_positions(parts[0], source, hints):
                parts = [parts[0].swapaxes(0, 2)]
                positions, what = source.parts[0], "the emitters' places in the room, one each"
            else:
                positions, origin, what = moving(source, listener, kept, sofas[0].free_field)
            said = f"The file's positions are {what}."
        except UnplacedError as cause:
            positions, said = None, f"The file gives no positions: {cause}."
    notes = ["Each receiver of a single measurement is one response."] * by_receiver + [said]
    ends = np.cumsum([len(part) for part in parts])
    if ends[-1] == 1:
        advice = "Give a file for each position"
        if _receivers_are_positions(sofas, source, listener, Hints()):
            advice += ", or leave out --channel and --microphones to take each receiver as one"
        raise sofas[0].file.error(f"holds a single measurement. {advice}.")
    return [
        replace(
            one.contents,
            responses=part,
            positions=None if positions is None else positions[end - len(part) : end],
            origin=origin,
            notes=(*one.contents.notes, *notes),
        )
        for one, part, end in zip(sofas, parts, ends, strict=True)
    ]


def _bodies(sofas: list[Sofa]) -> tuple[Body, Body]:
    pairs = []
    for one in sofas:
        if isinstance(one.bodies, str):
            raise UnplacedError(f"in {one.file.name}, {one.bodies}" if sofas[1:] else one.bodies)
        pairs.append(one.bodies)
    return joined([pair[0] for pair in pairs]), joined([pair[1] for pair in pairs])


def _receivers_are_positions(
    sofas: list[Sofa], source: Body | None, listener: Body | None, hints: Hints
) -> bool:
    """Whether these are single shots of a microphone array, all from one source."""
    if hints.microphones or hints.channel is not None:
        return False
    for one in sofas:
        m, receivers, emitters, _ = one.contents.responses.shape
        if m > 1 or receivers <= _EARS or emitters > MOST_LOUDSPEAKERS or one.harmonic:
            return False
    if source is None or listener is None or len(sofas) == 1:
        return len(sofas) == 1
    return varies(listener.offsets[0]) and not varies(source.parts)


def _emitters_are_positions(responses: Floats, source: Body, hints: Hints) -> bool:
    """Whether a single measurement is one of a loudspeaker array."""
    return responses.shape[2] > _EARS and varies(source.parts[0]) and not hints.loudspeakers


def _responses(file: File, stored: Floats, kind: str) -> Floats:
    """(M, R, E, N). FIR has no emitter axis, FIR-E has it last, the older FIRE has time last."""
    check_finite(file, stored)
    if stored.ndim == 3:
        return stored[:, :, None]
    if stored.ndim != 4 or kind not in ("FIR-E", "FIRE"):
        raise file.error(f"has Data.IR of shape {stored.shape}, unlike its DataType '{kind}'.")
    return stored.swapaxes(2, 3) if kind == "FIR-E" else stored


def _delayed(file: File, responses: Floats, stored: Floats) -> Floats:
    """Put back the onset delays, in samples, that SOFA stores apart: (I or M, R[, I or E])."""
    delays, paths = np.atleast_3d(np.atleast_2d(stored)), responses.shape[:-1]
    if delays.ndim > 3 or any(n not in (1, m) for n, m in zip(delays.shape, paths, strict=True)):
        raise file.error(f"has Data.Delay of shape {stored.shape} for (M, R, E) = {paths}.")
    if not np.isfinite(delays).all():
        raise file.error("has a Data.Delay that is not finite.")
    delays = delays - min(np.floor(delays.min()), 0)  # no response may start before tap 0
    taps = responses.shape[-1] + int(np.ceil(delays.max()))
    file.check_size((*paths, taps))
    # Twice the length, or the ringing ahead of a fractional delay would wrap round to the tail.
    size = taps if (delays == delays.round()).all() else 2 * taps
    turns = np.exp(-2j * np.pi * delays[..., None] * np.fft.rfftfreq(size))
    return irfft(rfft(responses, size) * turns, size)[..., :taps]
