"""A sweep's tidy CSV table, which is also its record of what is done."""

import csv
import io
import os
import re
from pathlib import Path
from typing import Any

from sysid_core.files.access import File, replacing, writing
from sysid_core.files.delimited import number, read_lines

Row = dict[str, Any]
SCORES = ("mean_mse_db", "median_mse_db", "dimension", "wrong_cluster_rate")
_TEXT = ("experiment", "method", "error")
_COUNTS = ("taps", "samples", "trials", "seed")


class SweepTable:
    """`rows` are those written earlier. Any other file is refused, since it would be replaced."""

    def __init__(self, path: str | os.PathLike[str], settings: list[str]) -> None:
        self._path, self._columns = Path(path), [*settings, "method", *SCORES, "error"]
        self.rows = self._read(File.of(path)) if self._path.exists() else []
        self._is_ours = False

    def add(self, rows: list[Row]) -> None:
        """Append rows. The first time, the whole file is written, in case another program did."""
        if not self._is_ours:
            header = dict(zip(self._columns, self._columns, strict=True))
            with replacing(self._path) as stream:
                stream.write(self._text([header, *self.rows]).encode("utf-8-sig"))
            self._is_ours = True
        with writing(self._path):
            size = self._path.stat().st_size
            try:
                with self._path.open("ab") as stream:
                    stream.write(self._text(rows).encode())
                    stream.flush()
                    os.fsync(stream.fileno())
            except OSError:
                os.truncate(self._path, size)  # half a row could pass for a whole one
                raise

    def _text(self, rows: list[Row]) -> str:
        text = io.StringIO()
        csv.DictWriter(text, self._columns).writerows(rows)
        return text.getvalue()

    def _read(self, file: File) -> list[Row]:
        lines = read_lines(file, lambda cells: set(self._columns) <= set(map(str.lower, cells)))
        header = [cell.lower() for cell in lines[0][1]] if lines else self._columns
        if sorted(filter(None, header)) != sorted(self._columns):
            raise file.error(
                "is not a table as `sysid sweep` writes it: its first line must name those "
                "columns and no others. Choose another file."
            )
        is_short = len(lines) > 1 and len(lines[-1][1]) < len(self._columns)
        if is_short and not self._path.read_bytes().endswith((b"\n", b"\r")):
            lines.pop()  # a write was cut short, so that row is run again
        return [self._row(file, line, header, cells) for line, cells in lines[1:]]

    def _row(self, file: File, line: int, header: list[str], cells: list[str]) -> Row:
        named = {name: text for name, text in zip(header, cells, strict=False) if name}
        if sum(map(bool, cells)) > sum(map(bool, named.values())):
            raise file.error(f"line {line} has a cell that belongs to no column.")

        def value(name: str, text: str) -> Any:
            if name in _TEXT:
                return text
            if name in _COUNTS and re.fullmatch(r"\d{1,3}[.,]\d{3}", text):
                raise file.error(
                    f"line {line} has {text!r} for {name}. Write it without a separator."
                )
            return None if name in SCORES and not text else number(file, line, name, text)

        row = {name: value(name, named.get(name, "")) for name in self._columns}
        if row["mean_mse_db"] is None and not row["error"]:
            raise file.error(
                f"line {line} has neither a score nor a cause. Delete it to run it again."
            )
        return row
