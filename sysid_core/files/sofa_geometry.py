"""Where a SOFA file's receivers and emitters are, and which of them give the positions.

AES69 puts the listener and the source in the room's frame. Receivers are in the listener's own
frame and emitters in the source's, whose +x is its View and whose +z is its Up.
"""

import re
from dataclasses import dataclass

import h5py
import numpy as np

from sysid_core.acoustics.layouts import to_cartesian
from sysid_core.arrays import Floats
from sysid_core.files.hdf5 import attribute

_STILL = 1e-6  # metres or radians: above the rounding of single precision
_METRES = {"m": 1.0, "metre": 1.0, "meter": 1.0, "cm": 0.01, "mm": 0.001}
_METRES |= {"centimetre": 0.01, "centimeter": 0.01, "millimetre": 0.001, "millimeter": 0.001}
_DEGREES = {"degree": 1.0, "deg": 1.0, "radian": 180 / np.pi, "rad": 180 / np.pi}
_X, _Y, _Z = np.eye(3)

Data = dict[str, h5py.Dataset]


class UnplacedError(Exception):
    """Why there are no positions. The responses are still of use."""


@dataclass(frozen=True, eq=False)
class Body:
    """The listener with its receivers, or the source with its emitters, at M measurements."""

    centre: Floats  # (M, 3)
    frame: Floats  # (M, 3, 3): its own x, y and z as rows
    offsets: Floats  # (M, parts, 3), in that frame

    @property
    def parts(self) -> Floats:
        """(M, parts, 3), in the room."""
        return self.centre[:, None] + self.offsets @ self.frame

    @property
    def places(self) -> list[Floats]:
        """The (M, 3) points that can stand for it, best first."""
        parts = self.parts
        return [self.centre, parts.mean(axis=1)] * (parts.shape[1] > 1) + list(parts.swapaxes(0, 1))


def joined(bodies: list[Body]) -> Body:
    if len({body.offsets.shape[1] for body in bodies}) > 1:
        raise UnplacedError("the files differ in their emitters")
    columns = zip(*((body.centre, body.frame, body.offsets) for body in bodies), strict=True)
    return Body(*map(np.concatenate, columns))


def varies(values: Floats) -> bool:
    return bool(np.ptp(values, axis=0).max() > _STILL)


def is_harmonic(data: Data, part: str) -> bool:
    name = f"{part}Position"
    return name in data and "harmonic" in attribute(data[name], "Type")


def read_body(
    data: Data, name: str, part: str, m: int, parts: int | None, notes: list[str]
) -> Body:
    """`parts` is how many the responses have, if they tell them apart."""
    centre = _rows(data, f"{name}Position", m, np.zeros(3))
    offsets, key = np.zeros((1, 1, 3)), f"{part}Position"
    if key in data and not is_harmonic(data, part):  # harmonics all belong to the centre
        stored = np.atleast_3d(np.atleast_2d(data[key][()]))  # (parts, C, M)
        offsets = _cartesian(np.moveaxis(stored, -1, 0), data[key], key)
    offsets = _spread(offsets, (m, parts or offsets.shape[1], 3), key)
    return Body(centre, _frame(data, name, m, notes), offsets)


def _frame(data: Data, name: str, m: int, notes: list[str]) -> Floats:
    x, up = _rows(data, f"{name}View", m, _X), _rows(data, f"{name}Up", m, _Z)
    left_at_default = f"{name}Up" in data and (data[f"{name}Up"][()] == _Z).all()
    # Many writers make the View spherical and leave Up at (0, 0, 1), which would then mean +x.
    if left_at_default and not np.allclose(up, _Z) and np.abs(np.sum(x * up, -1)).max() > _STILL:
        up = _Z
        notes.append(f"{name}Up (0, 0, 1) is taken as Cartesian, though its View is spherical.")
    if (unset := np.linalg.norm(x, axis=-1, keepdims=True) < _STILL).any():
        notes.append(f"{name}View is zero, and is taken as +x.")
    x = _unit(np.where(unset, _X, x))
    y = np.cross(up, x)
    if (unset := np.linalg.norm(y, axis=-1, keepdims=True) < _STILL).any():
        notes.append(f"{name}Up gives no direction across {name}View, so no roll is assumed.")
    level = np.where(np.abs(x[:, 2:]) > 1 - _STILL, _Y, np.cross(_Z, x))
    y = _unit(np.where(unset, level, y))
    return np.stack([x, y, np.cross(x, y)], axis=1)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _rows(data: Data, name: str, m: int, default: Floats) -> Floats:
    if name not in data:
        return np.tile(default, (m, 1))
    described = data[name]
    if name.endswith("Up") and not attribute(described, "Type"):  # it shares its View's Type
        described = data.get(name.removesuffix("Up") + "View", described)
    stored = np.atleast_2d(data[name][()])
    stored = stored[..., 0] if stored.shape[2:] == (1,) else stored
    points = _cartesian(stored, described, name, direction=not name.endswith("Position"))
    return _spread(points, (m, 3), name)


def _spread(points: Floats, shape: tuple[int, ...], name: str) -> Floats:
    try:
        return np.broadcast_to(points, shape)
    except ValueError:
        raise UnplacedError(f"the shape of {name} does not fit Data.IR") from None


def _cartesian(
    stored: np.ndarray, described: h5py.Dataset, name: str, *, direction: bool = False
) -> Floats:
    """(..., 3) in metres. Of a spherical `direction`, only the angles count."""
    values = stored.astype(float)
    if values.shape[-1] != 3 or not (np.abs(values) < 1e30).all():  # netCDF fills with 1e37
        raise UnplacedError(f"{name} is not three finite coordinates")
    kind, stated = attribute(described, "Type").strip(), attribute(described, "Units")
    units = [word.removesuffix("s") for word in re.findall(r"[a-z]+", stated)]
    angles = [_DEGREES[unit] for unit in units if unit in _DEGREES]
    lengths = [_METRES[unit] for unit in units if unit in _METRES]
    spherical = kind == "spherical" or (not kind and bool(angles))
    unknown = len(angles) + len(lengths) < len(units) or (bool(angles) and not spherical)
    if kind not in ("", "cartesian", "spherical") or (unknown and not direction):
        raise UnplacedError(f"{name} has Type '{kind}' and Units '{stated}'")
    metres = lengths[-1] if lengths and not direction else 1.0
    if not spherical:
        return values * metres
    radius = 1.0 if direction else values[..., 2] * metres
    return to_cartesian(values[..., :2] * np.resize(angles or 1.0, 2), radius)


def moving(source: Body, listener: Body, kept: slice, free: bool) -> tuple[Floats, Floats, str]:
    """The positions of whichever moves, the place of the other, and what the positions are.

    `kept` are the receivers in use. In a `free` field only the relative position matters.
    """
    heard = Body(listener.centre, listener.frame, listener.offsets[:, kept])
    sends, turns = varies(source.parts), varies(listener.frame)
    walks = varies(listener.centre) or varies(heard.offsets)
    # One receiver off the centre is a microphone on a boom; several turn as a head does.
    if listener.offsets.shape[1] == 1 and varies(heard.parts) and not sends:
        walks, turns = True, False
    if sends and not (walks or turns):
        return _first_varying(source.places), listener.centre[0], "where the source emits"
    if walks and not (sends or turns):
        return _first_varying(heard.places), source.places[0][0], "where the listener receives"
    if (turns and not (sends or walks)) or (free and (sends or turns)):
        origin = listener.centre[0]
        seen = [
            origin + np.einsum("mij,mj->mi", listener.frame, place - listener.centre)
            for place in source.places
        ]
        return _first_varying(seen), origin, "where the listener sees the source, in its own frame"
    if sends or walks:
        both = "the source and the listener both move" if sends else "the listener moves and turns"
        raise UnplacedError(both)
    raise UnplacedError("no emitter or receiver changes its place")


def _first_varying(places: list[Floats]) -> Floats:
    for place in places:
        if varies(place):
            return place
    raise UnplacedError("the source keeps its place as the listener sees it")
