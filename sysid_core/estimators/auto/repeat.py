"""A prior for a recording made just where a training response was."""

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.estimators.auto.observation import SURPRISE, Observation
from sysid_core.models.model import Model

_CLOSER = 0.1  # of what training misses between its positions, what a repeat may miss


class Repeat:
    """One training response. It answers as a `Site` with no coordinates and no error would.

    A sparse set cannot tell what varies between its positions from what varies between
    measurements, so its other priors expect too much error here.
    """

    centre = reach = np.zeros(0)
    step = 0.0

    def __init__(self, model: Model, row: int, outline: Floats) -> None:
        self.row, self.outline, self.variances = row, outline, 0 * outline
        self._response = model.training.rows(np.array([row]))
        self.factor = self._response[:0]

    def at(self, u: Floats) -> Floats:
        return self._response

    def errors(self, u: Floats) -> Floats:
        return 0 * self._response

    def gain(
        self, seen: Observation, observed: Floats, noise: Floats, missed: Floats
    ) -> float | None:
        """Its gain in the tiles `observed`, if it leaves clearly less of them than the variance
        `missed` that another prior expects. Both lie above the variance `noise`."""
        cells, less, usual = (
            seen.tiles.forward(self._response[0]),
            noise + _CLOSER * missed,
            noise + missed,
        )
        gain = float((cells / less) @ observed / ((cells / less) @ cells + 1e-300))
        evidence = np.log(usual / less).sum() - (observed - gain * cells) ** 2 @ (
            1 / less - 1 / usual
        )
        return gain if evidence / 2 > SURPRISE * seen.inference.redundancy else None
