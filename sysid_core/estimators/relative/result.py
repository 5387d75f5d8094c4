"""What `identify_relative` returns."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.acoustics.room import format_place, format_point
from sysid_core.arrays import Floats, Spectra, whole_number
from sysid_core.estimators.relative.beamformer import mvdr, summed
from sysid_core.estimators.relative.directions import on_bins
from sysid_core.estimators.relative.signals import checked_microphones
from sysid_core.estimators.relative.steering import Steering


@dataclass(frozen=True, eq=False)
class Relative:
    """How each microphone hears a talker, relative to the `reference` one. `fs` is in Hz.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> rng = np.random.default_rng(0)
    >>> talk = rng.standard_normal(16_000) * np.tile(np.repeat([0, 1], 2000), 4)
    >>> ys = talk + 0.1 * rng.standard_normal((3, 16_000))
    >>> print(sysid.identify_relative(None, ys, fs=8000, reference=2))
    3 microphones relative to number 2
    """

    steering: Steering
    reference: int
    fs: float

    @property
    def position(self) -> Floats | None:
        """(3,) metres: the likeliest place in the trained region. None without positions."""
        return None if self.steering.place is None else self.steering.place.position

    @property
    def position_uncertainty(self) -> float | None:
        """The expected distance of `position` from the true one, in metres."""
        return None if self.steering.place is None else self.steering.place.uncertainty

    @property
    def alternatives(self) -> Floats:
        """(n, 3) other places, well apart, that explain the recording about as well."""
        return np.zeros((0, 3)) if self.steering.place is None else self.steering.place.alternatives

    @property
    def ambiguous(self) -> bool:
        """Whether there are such places, as in front of a head and behind it."""
        return len(self.alternatives) > 0

    @property
    def trust(self) -> float | None:
        """The model's share in the estimate, from 0 to 1, weighted by the talker's spectrum."""
        return self.steering.trust

    def transfer(self, n_fft: int) -> Spectra:
        """Hₘ(f) / H_ref(f) at an FFT's bins: (microphones, n_fft // 2 + 1), 1 at the reference."""
        directions = on_bins(self.steering.directions, whole_number(n_fft, "n_fft", 2, 2**24)).T
        reference = directions[self.reference]
        ratios = directions / np.where(np.abs(reference) > 1e-12, reference, 1e-12)
        ratios[self.reference] = 1
        return ratios

    @functools.cached_property
    def filters(self) -> Floats:
        """The MVDR beamformer, (microphones, L), centred on tap L / 2."""
        return mvdr(self.steering.directions, self.steering.noise, self.reference)

    def enhance(self, ys: ArrayLike) -> Floats:
        """The talker as the reference microphone hears them, with the least noise: (samples,).

        The filters are fixed, so any signals (microphones, samples) of this array may be given.
        """
        signals = checked_microphones(ys, "ys", self.steering.directions.shape[1])
        return summed(self.filters, signals)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the transfer functions, as JSON values."""
        names = "position", "position_uncertainty", "ambiguous", "alternatives", "trust"
        return {name: np.asarray(getattr(self, name)).tolist() for name in names} | {
            "microphones": self.steering.directions.shape[1],
            "reference": self.reference,
            "frame": 2 * self.steering.hop,
            "fs": self.fs,
        }

    def __str__(self) -> str:
        count = self.steering.directions.shape[1]
        facts = [f"{count} microphones relative to number {self.reference}"]
        if self.trust is not None:
            facts.append(f"trust in the model {self.trust:.2f}")
        if place := self.steering.place:
            facts.append(f"position {format_place(place.position, place.uncertainty)}")
        if self.ambiguous:
            others = " or ".join(format_point(one.round(3)) for one in self.alternatives)
            facts.append(f"ambiguous: it may also be {others}")
        return ", ".join(facts)
