"""What a fit expects of the echo path: a decay that it learns, or a model's components."""

from typing import Protocol

import numpy as np
from scipy.ndimage import uniform_filter1d

from sysid_core.arrays import Floats, Spectra, whole_number
from sysid_core.linalg.frames import power
from sysid_core.linalg.lapack import product
from sysid_core.linalg.operator import Product
from sysid_core.models.model import Model
from sysid_core.streaming.framing import Framing
from sysid_core.streaming.information import ResponseTiles, applied, inverted

# Tuned on double talk in simulated and measured rooms.
_ENVELOPE_SECONDS = 0.004
_DECAY_SECONDS = 0.03  # in which the power expected of an unknown path falls to 1 / e
_LEARNED = 2.0  # times the estimate's envelope, which understates bands not yet heard
_UNKNOWN = 3.0  # times the gain, at first: too wide a prior costs less than too narrow a one


class PathPrior(Protocol):
    """A response is `origin` + `expand`(coordinates), and the coordinates are independent."""

    size: int
    origin: Floats
    tiles: ResponseTiles

    def expand(self, coordinates: Floats) -> Floats: ...
    def project(self, response: Floats) -> Floats: ...
    def weigh(
        self, response: Floats, gain: float, doubt: float, information: Spectra
    ) -> tuple[Floats, Product]:
        """The coordinates' inverse variances, and roughly the inverse of all that is known.

        The path's power is about `gain`, and `doubt` falls from 1 as `response` is learned.
        """


class DecayPrior:
    """Each tap varies as its neighbours do in the estimate so far."""

    def __init__(self, framing: Framing, loudspeakers: int, taps: int) -> None:
        self.size, self.origin = loudspeakers * taps, np.zeros((loudspeakers, taps))
        self.tiles = ResponseTiles(framing, taps)
        self._width = round(_ENVELOPE_SECONDS * framing.fs)
        decay = np.exp(-np.arange(taps) / (_DECAY_SECONDS * framing.fs)) + 0.003
        self._unknown = decay / decay.sum()

    def expand(self, coordinates: Floats) -> Floats:
        return coordinates.reshape(self.origin.shape)

    def project(self, response: Floats) -> Floats:
        return response.ravel()

    def weigh(
        self, response: Floats, gain: float, doubt: float, information: Spectra
    ) -> tuple[Floats, Product]:
        envelope = abs(uniform_filter1d(np.mean(response**2, axis=0), self._width))
        penalty = 1 / (_LEARNED * envelope + _UNKNOWN * doubt * gain * self._unknown)
        inverse = inverted(information, 1 / self.tiles.means(1 / penalty))

        def precondition(gradient: Floats) -> Floats:
            tiles = self.tiles.split(self.expand(gradient))
            return self.tiles.join(applied(inverse, tiles)).ravel()

        return np.tile(penalty, len(response)), precondition


class ComponentPrior:
    """A model's principal components, each with its cross-validated variance, at any gain.

    With a `dimension`, Fozunbal's Eq. (12): that many components, free, about the mean as it is.
    """

    def __init__(self, framing: Framing, model: Model, dimension: int | None) -> None:
        spectrum, taps = model.spectrum, model.training.taps
        mean = spectrum.mean
        self.origin, self.tiles = mean.reshape(-1, taps), ResponseTiles(framing, taps)
        if dimension is None:
            shares = spectrum.notable
            basis = spectrum.basis[: len(shares)]
            if energy := mean @ mean:
                basis, shares = np.vstack([mean / energy**0.5, basis]), np.r_[energy, shares]
            self.origin, self._shares = np.zeros_like(self.origin), shares / shares.sum()
        else:
            basis = spectrum.basis[: whole_number(dimension, "dimension", 0, len(mean))]
            self._shares = np.full(len(basis), 1e6)
        self.size, self._basis = len(basis), basis.astype(np.float32)  # half the memory traffic
        shaped = self._basis.reshape(self.size, *self.origin.shape)
        self.peak = int(np.argmax(self._shares @ np.sum(shaped**2, axis=1)))
        self._spectra = np.zeros((self.size, framing.bins), np.float32)
        for row, component in zip(self._spectra, shaped, strict=True):
            row[:] = power(self.tiles.split(component)).sum(axis=(0, 1)) * 2 / framing.size

    def expand(self, coordinates: Floats) -> Floats:
        return product(coordinates, self._basis).reshape(self.origin.shape)

    def project(self, response: Floats) -> Floats:
        return product(response.ravel(), self._basis.T)

    def weigh(
        self, response: Floats, gain: float, doubt: float, information: Spectra
    ) -> tuple[Floats, Product]:
        penalty = 1 / (self._shares * (np.sum(response**2) + doubt * gain))
        by_bin = np.einsum("liik->k", information[:2]).real / (2 * len(response))
        diagonal = product(by_bin, self._spectra.T) + penalty
        return penalty, lambda gradient: gradient / diagonal
