"""Several microphones as one problem, whose matrix is block diagonal."""

from collections.abc import Iterable, Sequence

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.operator import Operator, Product


class Stack(Operator):
    """One excitation for each microphone, all of one shape. Vectors and rows run part by part."""

    def __init__(self, parts: Sequence[Excitation]) -> None:
        self._parts = list(parts)
        super().__init__(
            len(parts) * parts[0].channels, parts[0].taps, len(parts) * parts[0].n_rows
        )

    @property
    def parts(self) -> list[Excitation]:
        return self._parts

    def _each(self, products: Iterable[Product], vectors: Floats) -> Floats:
        pieces = np.split(vectors, len(self._parts), axis=-1)
        return np.concatenate([one(v) for one, v in zip(products, pieces, strict=True)], axis=-1)

    def convolve(self, response: Floats) -> Floats:
        return self._each((part.convolve for part in self._parts), response.ravel())

    def correlate(self, y: Floats) -> Floats:
        return self._each((part.correlate for part in self._parts), y)

    def apply(self, vectors: Floats) -> Floats:
        return self._each((part.apply for part in self._parts), vectors)

    def spectral_inverse(self, ridge: float) -> Product:
        inverses = [part.spectral_inverse(ridge) for part in self._parts]
        return lambda vectors: self._each(inverses, vectors)


def stacked(parts: Sequence[Excitation]) -> Operator:
    return parts[0] if len(parts) == 1 else Stack(parts)
