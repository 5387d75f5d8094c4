"""Tables of numbers as plain text."""

from collections.abc import Iterable, Mapping

from tabulate import tabulate


def text_table(
    title: str, columns: Iterable[object], rows: Mapping[str, Iterable[float]], digits: int = 1
) -> str:
    """`title` heads the row names; every value is shown to `digits` decimals."""
    cells = [[name, *map(float, row)] for name, row in rows.items()]
    return tabulate(cells, [title, *map(str, columns)], "plain", f".{digits}f", numalign="right")
