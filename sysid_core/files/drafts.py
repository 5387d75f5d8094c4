"""The hidden files that a write fills first. Their names say whose they are."""

import contextlib
import os
import platform
import re
import time
import uuid
import zlib
from pathlib import Path

_HOST = f"{zlib.crc32(platform.node().encode(errors='replace')):08x}"
_DRAFT = re.compile(r"\..*\.(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,10})-[0-9a-f]{32}\.part")
_LONGEST_WRITE_S = 24 * 3600  # on a shared disk, only age shows that another machine gave up


def draft_for(target: Path) -> Path:
    stem = target.name[:40]  # the whole must still be a legal name
    return target.with_name(f".{stem}.{_HOST}-{os.getpid()}-{uuid.uuid4().hex}.part")


def clear_abandoned(folder: Path) -> None:
    """Delete the drafts of processes that were killed while writing."""
    names = []
    with contextlib.suppress(OSError):
        names = os.listdir(folder)
    for draft in filter(None, map(_DRAFT.fullmatch, names)):
        with contextlib.suppress(OSError):
            path = folder / draft.string
            if _has_no_owner(draft) or time.time() - path.stat().st_mtime > _LONGEST_WRITE_S:
                path.unlink()


def _has_no_owner(draft: re.Match[str]) -> bool:
    import psutil

    return draft["host"] == _HOST and not psutil.pid_exists(int(draft["pid"]))
