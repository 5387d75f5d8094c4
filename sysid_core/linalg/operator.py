"""What every method may ask of the convolution A, for one microphone or several."""

import abc
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.cache import size_in_bytes
from sysid_core.parallel import batches

if TYPE_CHECKING:
    from sysid_core.linalg.excitation import Excitation

Product = Callable[[Floats], Floats]


class Operator(abc.ABC):
    """A, with `n_rows` rows, and R = AᵀA. Vectors have D = `channels` × `taps` entries, where a
    channel is the path from one loudspeaker to one microphone."""

    def __init__(self, channels: int, taps: int, n_rows: int) -> None:
        self.channels, self.taps, self.n_rows = channels, taps, n_rows
        self.size = channels * taps
        self._shared: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
        self._own: dict[str, Any] = {}

    @property
    @abc.abstractmethod
    def parts(self) -> list[Excitation]:
        """R's diagonal blocks, one for each microphone."""

    @abc.abstractmethod
    def convolve(self, response: Floats) -> Floats:
        """A h, shape (n_rows,)."""

    @abc.abstractmethod
    def correlate(self, y: Floats) -> Floats:
        """Aᵀy for y (n_rows,), shape (D,)."""

    @abc.abstractmethod
    def apply(self, vectors: Floats) -> Floats:
        """R v for each v in (..., D)."""

    @abc.abstractmethod
    def spectral_inverse(self, ridge: float) -> Product:
        """v ↦ roughly (R + ridge)⁻¹ v, in two FFTs."""

    def derived[Value](self, key: object, compute: Callable[[], Value]) -> Value:
        """What follows from this source alone (`key` is a name) or with one part of a model.

        Recordings of one source at several noise levels share it.
        """
        store: Any = self._own if isinstance(key, str) else self._shared
        if key not in store:
            store[key] = compute()
        return store[key]

    @property
    def nbytes(self) -> int:
        """Its own arrays, and all that has been derived from it so far."""
        return size_in_bytes(vars(self))

    def energy(self, vectors: Floats) -> Floats:
        """‖x ∗ v‖² = vᵀR v for each v in (..., D)."""
        return np.maximum((vectors * self.apply(vectors)).sum(axis=-1), 0)

    def gram(self, basis: Floats) -> Floats:
        """B R Bᵀ for rows B (r, D), with a ridge at rounding level so that it always factors.

        The products are taken in B's precision.
        """
        gram = np.empty((len(basis), len(basis)), basis.dtype)
        for rows in batches(len(basis), 128):  # symmetric: half the products will do
            images = self.apply(basis[rows]).astype(basis.dtype, copy=False)
            gram[rows, : rows.stop] = images @ basis[: rows.stop].T
            gram[: rows.start, rows] = gram[rows, : rows.start].T
        gram.flat[:: len(basis) + 1] += 1e-14 * self.trace * np.einsum("ij,ij->i", basis, basis)
        return gram

    @property
    def trace(self) -> float:
        return float(sum(part.diagonal.sum() for part in self.parts))
