"""Gaussian processes over position, one for each column of a table of training values."""

import numpy as np

from sysid_core.arrays import Floats, Ints

# What a column may hold that no neighbour predicts, over what is smooth. The steps are finer
# where measured sets lie.
NUGGETS = 10.0 ** np.array([-12, -10, -8, -7, -6, -5, -4, -3, -2.5, -2, -1.5, -1, -0.5, 0, 1, 3])


def distances_between(points: Floats, others: Floats) -> Floats:
    """(m, 3) and (n, 3) to (m, n)."""
    steps = points.T[:, :, None] - others.T[:, None]
    return np.sqrt(np.einsum("imn,imn->mn", steps, steps))


def wave_kernel(distances: Floats, wavenumber: Floats | float, width: float) -> Floats:
    """sinc(k d) exp(−(w d)² / 2): how waves from all directions correlate d metres apart, if their
    wavenumbers lie around k with the deviation w (rad/m)."""
    phases = np.maximum(wavenumber * distances, 1e-30)
    return np.sin(phases) / phases * np.exp(-0.5 * (width * distances) ** 2)


class Basis:
    """The eigenvectors of a kernel at n training positions, in which its processes are white."""

    def __init__(self, distances: Floats, wavenumber: float, width: float) -> None:
        self.wave = wavenumber, width
        kernel, lower = np.zeros_like(distances), np.tri(len(distances), dtype=bool)
        kernel[lower] = wave_kernel(distances[lower], *self.wave)
        powers, self.vectors = np.linalg.eigh(kernel)
        self.powers = np.maximum(powers, 0)
        self.variances = self.powers + NUGGETS[:, None]
        self._log_determinants = np.log(self.variances).sum(axis=1, keepdims=True)

    def rotated(self, values: Floats) -> Floats:
        """Values (n, c) in this basis."""
        return self.vectors.T @ values

    def costs(self, rotated: Floats) -> Floats:
        """−2 log likelihood of each column at its best scale, for each nugget: (nuggets, c)."""
        scales = ((1 / self.variances).astype(rotated.dtype) @ rotated**2).astype(float)
        logs = len(rotated) * np.log(scales + 1e-300) + self._log_determinants
        return np.where(scales > 0, logs, 0)  # a column of zeros favours no choice


class Processes:
    """Columns of zero mean and covariance s (kernel + nugget · δ), each with its own nugget.

    Points are given by their `kernels` (m, n): the kernel `wave` at their distances from the
    training positions. Results have one column for each process.
    """

    def __init__(self, basis: Basis, rotated: Floats, nuggets: Ints) -> None:
        """`rotated` (n, c) are the training values in the basis; `nuggets` (c,) index NUGGETS."""
        self.wave, self._nuggets = basis.wave, nuggets
        solved = rotated / basis.variances.T[:, nuggets]
        self._precisions = basis.vectors**2 @ (1 / basis.variances.T)
        self._weights = basis.vectors @ solved
        kept = slice(np.searchsorted(basis.powers, NUGGETS[0] / 10, "right"), None)
        self._vectors, self._kept, self._gains = basis.vectors, kept, 1 / basis.variances[:, kept]

    def means(self, kernels: Floats) -> Floats:
        return kernels @ self._weights

    def misses(self, rows: Ints) -> Floats:
        """These training values, each less what the others predict of it."""
        return self._weights[rows] / self._precisions[rows][:, self._nuggets]

    def errors(self, kernels: Floats, rows: Ints) -> Floats:
        """Those misses, rescaled from their own variance to that at one point."""
        explained = (kernels @ self._vectors[:, self._kept]) ** 2 @ self._gains.T
        variances = np.maximum(1 - explained, 0) + NUGGETS
        return self._weights[rows] * np.sqrt(variances / self._precisions[rows])[:, self._nuggets]
