"""Whether there was sound before the source's first sample, and after its last."""

import numpy as np

from sysid_core.recording.examination import Examination
from sysid_core.recording.rows import Edges, Rows

_LOUDER = 1.5  # an edge's residual over the rest's, from which the source went on there
_FEWEST_ROWS = 8  # that can test an edge
# Of the recording's power there, what a silent edge may leave if the fit has not seen it, or has.
_UNSEEN, _SEEN = 0.1, 1e-6


def tested_edges(found: Examination, *, hopeful: bool) -> Edges:
    """Only a fit that includes an edge can tell whether it is silent. So if `hopeful`, any edge
    that might be is included, to be tested in the next round."""
    window, samples = found.window, found.source.x.shape[1]
    running = np.cumsum(np.sum(found.responses(window) ** 2, axis=(0, 1)))
    early, late = np.searchsorted(running, running[-1] * np.array([0.05, 0.9])).tolist()
    late = max(late, early + 4 * _FEWEST_ROWS)
    probes = range(late), range(samples + early, samples + min(late, window.taps - 1))
    edges = Edges(
        *(
            (went_on and not hopeful) or _is_unexplained(found, rows, went_on)
            for rows, went_on in zip(probes, found.edges, strict=True)
        )
    )
    return edges if found.holds(window, edges) else found.edges


def _is_unexplained(found: Examination, rows: range, left_out: bool) -> bool:
    """Whether a source that is silent outside its samples leaves more here than elsewhere."""
    first, start = found.window.first, max(rows.start, -found.window.first)
    heard = found.y[:, first + start : max(first + rows.stop, 0)]
    if heard.shape[1] < _FEWEST_ROWS:
        return left_out
    probe = Rows(found.source.x, heard, found.window.taps, start).source
    count = heard.shape[1]
    for y, pilot in zip(heard, found.pilots, strict=True):
        slack = _UNSEEN * y.var() if left_out else _SEEN * pilot.unit**2
        left = np.mean((y - probe.convolve(pilot.response) - pilot.dc) ** 2)
        # Rumble and talkers make some other stretches of this length loud too.
        others = pilot.residual[: len(pilot.y) - len(pilot.y) % count].reshape(-1, count)
        levels = np.vecdot(others, others) / count
        usual = np.quantile(levels, 0.8) if len(levels) > 4 else pilot.left / len(pilot.y)
        if left > usual * (_LOUDER + 6 * np.sqrt(2 / count)) / found.spare + slack:
            return True
    return False
