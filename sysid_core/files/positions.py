"""Tables of positions, as people and spreadsheets save them."""

import math
import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.layouts import to_cartesian
from sysid_core.arrays import Floats
from sysid_core.files.access import File
from sysid_core.files.delimited import Line, number, read_lines, read_sheet
from sysid_core.files.npy import read_npy

_SYSTEMS = (("x", "y", "z"), ("azimuth", "elevation", "distance"))
_ALIASES = {"filename": "file", "az": "azimuth", "el": "elevation", "radius": "distance"}
_METRES = {"": 1, "m": 1, "metre": 1, "meter": 1, "cm": 0.01, "mm": 0.001}
_DEGREES = {"": 1, "°": 1, "deg": 1, "degree": 1, "rad": 180 / math.pi, "radian": 180 / math.pi}
_HEADING = re.compile(r"#?\s*(file[ _]?name|[a-z]+)[\s_(\[/]*(?:in )?(.*?)s?[)\]]?")


@dataclass(frozen=True, eq=False)
class Column:
    """A column that may name the files. `is_declared` says that its heading does."""

    heading: str
    cells: list[str]
    is_declared: bool


@dataclass(frozen=True, eq=False)
class PositionTable:
    """points are (n, 3) metres. `about_origin` says they were given as angles and a distance.

    `ascends` says that some coordinate, as it was typed, rises from row to row.
    """

    file: File
    points: Floats
    about_origin: bool
    others: list[Column]
    clusters: np.ndarray | None
    ascends: bool


def has_positions(file: File) -> bool:
    """Whether a text file is a table of positions, and not a README or the like."""
    return any(_is_header(cells) for _, cells in read_lines(file, _is_header))


def read_points(file: File) -> np.ndarray | None:
    """The (n, 3) of an NPY file, or None if it holds anything else."""
    with file.reading("NPY") as stream:
        array = read_npy(file, stream)
    return array if array.shape[1:] == (3,) and array.dtype.kind in "iuf" else None


def read_positions(file: File) -> PositionTable:
    if file.suffix == ".npy":
        if (stored := read_points(file)) is None:
            raise file.error("is not an array of shape (n, 3), with x, y, z in metres.")
        return PositionTable(file, stored.astype(float), False, [], None, _ascends(stored))
    titles, rows = _titles_and_rows(file)
    header = [_heading(cell) for cell in titles]
    names = [name for name, _ in header]
    system = next(system for system in _SYSTEMS if set(system) <= set(names))
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise file.error(
                f"line {line} has more cells than the header. Is a decimal comma unquoted?"
            )

    def column(name: str) -> list[tuple[int, str]]:
        if names.count(name) > 1:
            raise file.error(f"has {names.count(name)} columns named {name}.")
        index = names.index(name)
        found = [(line, cells[index] if index < len(cells) else "") for line, cells in rows]
        if blank := next((line for line, text in found if not text), None):
            raise file.error(f"line {blank} has no {name}.")
        return found

    def numbers(name: str) -> list[float]:
        units, unit = _DEGREES if name in _SYSTEMS[1][:2] else _METRES, dict(header)[name]
        if unit not in units:
            raise file.error(
                f"gives {name} in {unit!r}; the known units are {', '.join(filter(None, units))}."
            )
        return [number(file, line, name, text) * units[unit] for line, text in column(name)]

    def labels(name: str) -> list[str] | None:
        index = names.index(name) if name in names else None
        used = index is not None and any(any(cells[index : index + 1]) for _, cells in rows)
        return [text for _, text in column(name)] if used else None

    values, clusters = np.column_stack([numbers(name) for name in system]), labels("cluster")
    spherical = system == _SYSTEMS[1]
    points = to_cartesian(values[:, :2], values[:, 2]) if spherical else values
    labels("file")  # refuses a blank name by its line
    others = [
        Column(titles[i], ["".join(cells[i : i + 1]) for _, cells in rows], name == "file")
        for i, name in enumerate(names)
        if name not in (*system, "cluster")
    ]
    return PositionTable(
        file,
        points,
        spherical,
        [one for one in others if any(one.cells)],
        np.array([_label(text) for text in clusters]) if clusters else None,
        _ascends(values),
    )


def _ascends(values: Floats) -> bool:
    steps = np.diff(values, axis=0)
    return bool((steps > 0).all(axis=0).any())


def _is_header(cells: list[str]) -> bool:
    names = {_heading(cell)[0] for cell in cells}
    return any(set(system) <= names for system in _SYSTEMS)


def _titles_and_rows(file: File) -> tuple[list[str], list[Line]]:
    """The header's cells, and the rows below them that are not comments."""
    if file.suffix in (".xls", ".ods", ".numbers"):
        raise file.error("is a kind of spreadsheet that is not read. Save it as XLSX or CSV.")
    lines = iter((read_sheet if file.suffix == ".xlsx" else read_lines)(file, _is_header))
    titles = next((cells for _, cells in lines if _is_header(cells)), None)
    if titles is None:
        raise file.error(
            "has no header row with the columns x, y, z or azimuth, elevation, distance."
        )
    rows = [
        (line, cells)
        for line, cells in lines
        if cells != titles and not (cells[0].startswith("#") and not any(cells[2:]))
    ]
    if not rows:
        raise file.error("has a header but no positions.")
    while not titles[-1]:
        titles.pop()
    return titles, rows


def _heading(cell: str) -> tuple[str, str]:
    """A column's name and unit."""
    text = unicodedata.normalize("NFKC", cell).strip(" \ufeff\t").casefold()
    if not (match := _HEADING.fullmatch(text)):
        return text, ""
    name = re.sub("[ _]", "", match[1])
    return _ALIASES.get(name, name), match[2]


def _label(text: str) -> str:
    """One cluster, however it is typed: Left and left, 1 and 1.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", text).casefold())
