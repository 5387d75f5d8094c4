"""Tables, as people and spreadsheets save them: CSV text and XLSX."""

import csv
import io
import re
import warnings
from collections.abc import Callable

from sysid_core.files.access import File, checked_zip

Line = tuple[int, list[str]]  # a line number and its cells
_MOST_BYTES = 50_000_000
_TOO_LARGE = f"is past the limit of {_MOST_BYTES:,} bytes for a table."


def read_lines(file: File, is_header: Callable[[list[str]], bool]) -> list[Line]:
    """The lines that hold anything, cut at the delimiter that shows a header, or else at commas."""
    from bs4 import UnicodeDammit  # slow to import

    with file.reading("a CSV table") as stream:
        if len(content := stream.read(_MOST_BYTES + 1)) > _MOST_BYTES:
            raise file.error(_TOO_LARGE)
        text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
        text = re.sub(r"\Asep=.", "", text)  # a hint for Excel, not a row

        def cut(delimiter: str) -> list[Line]:
            source = io.StringIO(text, newline=None)
            reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
            lines = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
            return [line for line in lines if any(line[1])]

        headed = (lines for lines in map(cut, ",;\t|") if any(is_header(c) for _, c in lines))
        return next(headed, None) or cut(",")


def read_sheet(file: File, is_header: Callable[[list[str]], bool]) -> list[Line]:
    """The rows that hold anything, of the one sheet of a workbook that shows a header."""
    import openpyxl  # slow to import

    sheets: dict[str, list[Line]] = {}
    with file.reading("an XLSX table") as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and other decoration
        if sum(entry.file_size for entry in checked_zip(file, stream).infolist()) > _MOST_BYTES:
            raise file.error(_TOO_LARGE)
        for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            lines, count = [], 0
            for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
                file.check_size([count := count + len(row) + 1])
                if any(cells := ["" if cell is None else str(cell).strip() for cell in row]):
                    lines.append((line, cells))
            if any(is_header(cells) for _, cells in lines):
                sheets[sheet.title] = lines
    if len(sheets) > 1:
        raise file.error(f"has a table on each of the sheets {', '.join(sheets)}. Keep only one.")
    return next(iter(sheets.values()), [])


def number(file: File, line: int, name: str, text: str) -> float:
    """No table here needs a thousands separator, so a comma is a decimal one."""
    plain = text.replace("−", "-").replace(",", ".").rstrip("°")
    if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", plain):
        raise file.error(f"line {line} has {text!r} for {name}, which is not a plain number.")
    return float(plain)
