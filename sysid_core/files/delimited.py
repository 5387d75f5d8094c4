"""CSV text, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable

from bs4 import UnicodeDammit

from sysid_core.files.access import File

Line = tuple[int, list[str]]  # a line number and its cells
_MOST_BYTES = 50_000_000


def read_lines(file: File, is_header: Callable[[list[str]], bool]) -> list[Line]:
    """The lines that hold anything, cut at the delimiter that shows a header, or else at commas."""
    with file.reading("a CSV table") as stream:
        if len(content := stream.read(_MOST_BYTES + 1)) > _MOST_BYTES:
            raise file.error(f"is past the limit of {_MOST_BYTES:,} bytes for a table.")
        text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""

        def cut(delimiter: str) -> list[Line]:
            source = io.StringIO(text, newline=None)
            reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
            lines = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
            return [line for line in lines if any(line[1])]

        headed = (lines for lines in map(cut, ",;\t|") if any(is_header(c) for _, c in lines))
        return next(headed, None) or cut(",")


def number(file: File, line: int, name: str, text: str) -> float:
    """No table here needs a thousands separator, so a comma is a decimal one."""
    plain = text.replace("−", "-").replace(",", ".").rstrip("°")
    if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", plain):
        raise file.error(f"line {line} has {text!r} for {name}, which is not a plain number.")
    return float(plain)
