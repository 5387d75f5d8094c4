"""Tables of positions, as people and spreadsheets save them."""

import math
import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.layouts import to_cartesian
from sysid_core.arrays import Floats, Ints
from sysid_core.files.access import File
from sysid_core.files.delimited import Line, number, read_lines

_SYSTEMS = (("x", "y", "z"), ("azimuth", "elevation", "distance"))
_ALIASES = {"filename": "file", "az": "azimuth", "el": "elevation", "radius": "distance"}
_METRES = {"": 1, "m": 1, "metre": 1, "meter": 1, "cm": 0.01, "mm": 0.001}
_DEGREES = {"": 1, "°": 1, "deg": 1, "degree": 1, "rad": 180 / math.pi, "radian": 180 / math.pi}
_HEADING = re.compile(r"#?\s*(file[ _]?name|[a-z]+)[\s_(\[/]*(?:in )?(.*?)s?[)\]]?")


@dataclass(frozen=True, eq=False)
class PositionTable:
    """points are (n, 3) metres. `about_origin` says they were given as angles and a distance."""

    source: File
    points: Floats
    about_origin: bool
    files: list[str] | None
    clusters: np.ndarray | None

    def rows_for(self, files: list[File] | None, count: int) -> Ints:
        """The table's row for each response: by file name where both have one, else in order."""
        if files is None or self.files is None:
            if len(self.points) != count:
                raise self.source.error(f"has {len(self.points)} positions for {count} responses.")
            return np.arange(count)
        by_ending: dict[str, list[int]] = {}
        for index, file in enumerate(files):
            for ending in _endings(file.name):
                by_ending.setdefault(ending, []).append(index)
        rows = np.full(count, -1)
        for row, name in enumerate(self.files):
            matches = next((by_ending[key] for key in _endings(name) if key in by_ending), [])
            if len(matches) != 1:
                raise self.source.error(
                    f"names {name!r}, which matches {len(matches)} of the files."
                )
            if rows[matches[0]] >= 0:
                raise self.source.error(f"names {name!r} twice.")
            rows[matches[0]] = row
        if (rows < 0).any():
            raise self.source.error(f"has no row for {files[int(rows.argmin())].name}.")
        return rows


def _endings(name: str) -> list[str]:
    """The ways to name a file: with ever fewer folders, and then without its extension."""
    parts = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")
    paths = ["/".join(parts[start:]) for start in range(len(parts))]
    bare = re.sub(r"\.[a-z]\w{1,3}$", "", parts[-1])
    return list(dict.fromkeys([*paths, bare]))


def read_positions(file: File) -> PositionTable:
    header, rows = _header_and_rows(file)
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
    return PositionTable(
        file,
        points,
        spherical,
        labels("file"),
        np.array([_label(text) for text in clusters]) if clusters else None,
    )


def _is_header(cells: list[str]) -> bool:
    names = {_heading(cell)[0] for cell in cells}
    return any(set(system) <= names for system in _SYSTEMS)


def _header_and_rows(file: File) -> tuple[list[tuple[str, str]], list[Line]]:
    """Each column's (name, unit), and the rows below them that are not comments."""
    lines = iter(read_lines(file, _is_header))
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
    header = [_heading(cell) for cell in titles]
    while not header[-1][0]:
        header.pop()
    return header, rows


def _heading(cell: str) -> tuple[str, str]:
    text = cell.strip(" \ufeff\xa0\t").casefold()
    if not (match := _HEADING.fullmatch(text)):
        return text, ""
    name = re.sub("[ _]", "", match[1])
    return _ALIASES.get(name, name), match[2]


def _label(text: str) -> str:
    """One cluster, however it is typed: Left and left, 1 and 1.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", text).casefold())
