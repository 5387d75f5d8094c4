"""Work on a long table in runs of rows, which stay in the cache and spread over the cores."""

from collections.abc import Callable

from sysid_core.parallel import batches, thread_map

_PIECE = 2**18  # values in a run
_TOGETHER = 4  # rows that an FFT takes through one vector register


def in_pieces[Result](work: Callable[[slice], Result], rows: int, width: int) -> list[Result]:
    """`work` on each run of a table's `rows`, which hold `width` values each."""
    size = _TOGETHER * max(_PIECE // (_TOGETHER * width), 1)
    if rows <= size:
        return [work(slice(0, rows))]
    return list(thread_map(work, batches(rows, size), uses_blas=False))
