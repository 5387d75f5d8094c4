"""The files in a zip, under the names that their maker saw."""

import contextlib
import functools
import zipfile

from sysid_core.files.access import File, checked_zip

_UTF8_FLAG = 1 << 11


def members(file: File, opened: contextlib.ExitStack) -> dict[str, File]:
    """Each file by its path in the archive. They can be read until `opened` closes."""
    with file.reading("a zip archive"):
        archive = checked_zip(file, opened.enter_context(file.open()))
    return {
        name: File(f"{file.name}/{name}", functools.partial(archive.open, entry))
        for entry in archive.infolist()
        if not (name := _name(entry)).endswith("/")
    }


def _name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_FLAG:
        # macOS writes UTF-8 without saying so. Names in a code page are hardly ever valid UTF-8.
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")  # as PowerShell writes them
