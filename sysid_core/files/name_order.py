"""The order of files, by the numbers in their names."""

import re

from natsort import natsorted, ns

from sysid_core.files.access import File

_NUMBER = re.compile(r"([-−+]?)(\d+(?:\.\d+)?)")


def by_digits(files: list[File]) -> list[File]:
    """Natural order, which knows runs of digits only: 2 before 10, but 1.2 before 1.15."""
    return natsorted(files, lambda file: str(file.path), alg=ns.IGNORECASE | ns.PATH)


def by_value(files: list[File]) -> list[File]:
    """−10 before −5, and 1.15 before 1.2, if the names differ in nothing but their numbers."""
    files = by_digits(files)
    stems = [str(file.path.with_suffix("")).casefold() for file in files]
    if len({_NUMBER.sub("0", stem) for stem in stems}) != 1:
        return files
    columns = []
    for found in zip(*(_NUMBER.finditer(stem) for stem in stems), strict=True):
        # A dash that every name has straight after a word, as in take-1, only separates.
        separates = all(m[1] and m.string[: m.start()][-1:].isalnum() for m in found)
        columns.append([float(m[2]) * (1 if separates or m[1] in ("", "+") else -1) for m in found])
    values = list(zip(*columns, strict=True))
    if len(set(values)) < len(files):  # 1.1 beside 1.10: the dot separates two counts
        return files
    return [files[index] for index in sorted(range(len(files)), key=values.__getitem__)]
