"""The last stage, which keeps every quarter second of the output from being louder."""

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.compiled import compiled
from sysid_core.streaming.framing import History

_LOUDEST = 1.25  # of the microphone's energy: 0.97 dB
_SHARES = (1, 0.9, 0.75, 0.5, 0.25)


class Guard:
    """Subtracts as much of an echo estimate as is safe.

    With the excess d = output² − 1.25 microphone², every quarter second must have Σ d ≤ 0. A hop
    is let out only if that holds when the microphone passes untouched from then on, and falls
    silent after its last known sample. So passing it untouched is always left as a safe choice.
    """

    def __init__(self, fs: float) -> None:
        self._excess = History(round(fs / 4))

    def subtract(self, heard: Floats, echo: Floats) -> Floats:
        """`heard` starts with the hop that `echo` belongs to, and goes on as far as is known."""
        hop, energy = len(echo), heard**2
        excess = (1 - _LOUDEST) * energy
        for share in (*_SHARES, 0):
            output = heard[:hop] - share * echo
            excess[:hop] = output**2 - _LOUDEST * energy[:hop]
            if _is_safe(self._excess.samples, excess):
                break
        self._excess.push(excess[:hop])
        return output


@compiled()
def _is_safe(past: Floats, coming: Floats) -> bool:
    """No sum is a difference of two, in which a loud stretch would hide a faint one."""
    ahead, total = np.empty(len(coming)), 0.0
    for n in range(len(coming)):
        total += coming[n]
        ahead[n] = total
    total = 0.0
    for n in range(len(coming) - 1, -1, -1):
        total += coming[n]
        if total > 0:
            return False
    total = 0.0
    for back in range(1, len(past)):
        total += past[-back]
        if total + ahead[min(len(past) - back, len(coming)) - 1] > 0:
            return False
    return True
