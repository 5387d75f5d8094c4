"""Which row of a table of positions belongs to which response."""

import re
import unicodedata

import numpy as np

from sysid_core.arrays import Ints
from sysid_core.files import audio
from sysid_core.files.access import File
from sysid_core.files.account import Matching
from sysid_core.files.containers import CONTAINERS
from sysid_core.files.name_order import by_digits
from sysid_core.files.positions import Column, PositionTable

# Windows writes a zip's names in its own code page and does not say which. They are read as 437,
# so a table's name is also tried as it would then appear.
_CODE_PAGES = ("cp850", "cp852", "cp857", "cp866", "cp737", "cp932", "gbk", "cp949", "cp950")
_Index = dict[str, list[int]]  # the files that each way of naming one would fit


def matched(table: PositionTable, files: list[File], count: int) -> tuple[Ints, Matching]:
    """The row of each of `count` responses: by name if a column names the files, else in order."""
    is_file_each = len(files) == count
    if is_file_each:
        index = _indexed(files)
        if column := _name_column(table, index):
            rows = _rows_by_name(table.file, column, files, index)
            return rows, Matching(table.file.name, column.heading)
    if len(table.points) != count:
        raise table.file.error(f"has {len(table.points)} positions for {count} responses.")
    if files != by_digits(files) and not table.ascends:
        raise table.file.error(
            "names no files, and their order depends on how signs and decimals are read, as in "
            f"{files[0].path.name}. Add a column with each row's file name."
        )
    return np.arange(count), Matching(table.file.name, None)


def _indexed(files: list[File]) -> _Index:
    index: _Index = {}
    for place, file in enumerate(files):
        # A folder for each position, with the same file name in all, is named by the folder.
        for key in {*_endings(file.name), *_endings(f"{file.path.parent}")}:
            index.setdefault(key, []).append(place)
    return index


def _name_column(table: PositionTable, index: _Index) -> Column | None:
    """The column that names files, whatever its heading."""
    suffixes = tuple(audio.SUFFIXES | CONTAINERS)

    def evidence(column: Column) -> tuple[bool, int, int]:
        hits = sum(len(_matches(cell, index)) == 1 for cell in column.cells)
        is_numbers = all(re.fullmatch(r"[-+\d.,]*", cell) for cell in column.cells)
        if is_numbers and hits < len(column.cells):
            hits = 0  # a count of the rows, which meets some names by chance
        names = sum(cell.lower().endswith(suffixes) for cell in column.cells)
        score = max(hits, names)
        enough = 2 * score >= len(column.cells)
        # Words outrank numbers, which may only count the rows.
        return column.is_declared, enough * (1 if is_numbers else 2), enough * (hits + names)

    best = max(table.others, key=evidence, default=None)
    return best if best and any(evidence(best)) else None


def _rows_by_name(table: File, column: Column, files: list[File], index: _Index) -> Ints:
    rows = np.full(len(files), -1)
    for row, name in enumerate(column.cells):
        if len(matches := _matches(name, index)) != 1:
            raise table.error(f"names {name!r}, which matches {len(matches)} of the files.")
        if rows[matches[0]] >= 0:
            raise table.error(f"names {name!r} twice.")
        rows[matches[0]] = row
    if (rows < 0).any():
        raise table.error(
            f"has no row for {files[int(rows.argmin())].name}. Add one, or leave that file out."
        )
    return rows


def _matches(name: str, index: _Index) -> list[int]:
    pages = () if name.isascii() else _CODE_PAGES
    spellings = [name, *(name.encode(page, "replace").decode("cp437") for page in pages)]
    found = (index[key] for one in spellings for key in _endings(one) if key in index)
    return min(found, key=len, default=[])


def _endings(name: str) -> list[str]:
    """The ways to name a file: with ever fewer folders, each with and without its extension."""
    parts = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")
    paths = ["/".join(parts[start:]) for start in range(len(parts))]
    return [key for path in paths for key in (path, re.sub(r"\.[a-z]\w{1,3}$", "", path)) if key]
