"""The papers' canceller: one estimator, block by block, with nothing to hide its faults."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import Floats, whole_number
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.lapack import product
from sysid_core.linalg.solvers import conjugate_gradients, ridge_steps
from sysid_core.models.model import Model
from sysid_core.parallel import batches, serial_blas
from sysid_core.recording.rows import Rows
from sysid_core.recording.signals import checked_signals, response_taps

_STEPS = 16  # of conjugate gradients in each block
_SILENCE = 1e-5  # of the loudest block so far
_RIDGE = 1e-9  # of R's mean diagonal: keeps the answer finite while R is singular


def cancel_in_blocks(
    model: Model | None,
    x: ArrayLike,
    y: ArrayLike,
    *,
    taps: int | None = None,
    dimension: int | None = None,
    block: int = 2000,
    memory: int = 32_000,
) -> Iterator[tuple[Floats, Floats]]:
    """For each block, yield y less the echo predicted from earlier blocks, and the new response.

    After each block, a few warm-started steps of conjugate gradients follow the normal equations
    of the last `memory` samples. Without a model they solve least squares. With one they solve
    Fozunbal's Eq. (12) in `dimension` components or, by default, shrink every component by its
    cross-validated eigenvalue. x and y start together, with silence before them.
    """
    source, heard = checked_signals(x, y)
    if len(heard) > 1:
        raise ValueError(f"y has shape {heard.shape}; it must be one channel, (samples,).")
    if (taps := response_taps(model, source, heard, taps)) is None:
        raise ValueError("Without a model, give the response's length as taps.")
    microphone = heard[0]
    memory = whole_number(memory, "memory", whole_number(block, "block", 1, 2**31), 2**31)
    solver = _Subspace(model, dimension) if model else _Unconstrained(len(source) * taps)
    loudest = 0.0
    for rows in batches(min(source.shape[1], len(microphone)), block):
        first = max(0, rows.stop - memory)
        with serial_blas:
            equations = Rows(source, heard[:, first : rows.stop], taps, first).equations()
            predicted = equations.source.convolve(solver.response)
            residual = microphone[rows] - predicted[rows.start - first :]
            # While the far end is silent, noise alone would take over the estimate.
            loudness = np.sum(source[:, rows] ** 2)
            loudest = max(loudest, loudness)
            if loudness > _SILENCE * loudest:
                solver.update(equations)
        yield residual, solver.response.reshape(*np.shape(x)[:-1], taps)


class _Unconstrained:
    def __init__(self, size: int) -> None:
        self.response = np.zeros(size)

    def update(self, equations: NormalEquations) -> None:
        source = equations.source
        level = source.trace / source.size
        # Until samples outnumber unknowns, an exact fit would only follow the noise.
        ridge = level * (_RIDGE if source.n_rows > 2 * source.size else 0.01)
        gradient = equations.b - source.apply(self.response) - ridge * self.response
        self.response = self.response + ridge_steps(source, gradient, ridge, _STEPS, 1e-4 * level)


class _Subspace:
    def __init__(self, model: Model, dimension: int | None) -> None:
        spectrum = model.spectrum
        if dimension is None:
            self._prior = spectrum.notable
        else:
            most = whole_number(dimension, "dimension", 0, len(spectrum.mean))
            self._prior = np.full_like(spectrum.expected[:most], np.inf)
        used = len(self._prior)
        self._basis = spectrum.basis[:used].astype(np.float32)  # halves the memory traffic
        self._mean, self._weights = spectrum.mean, np.zeros(used)
        self.response = spectrum.mean

    def update(self, equations: NormalEquations) -> None:
        source, basis = equations.source, self._basis
        level = source.trace / source.size
        noise = equations.residual_energy(self.response) / source.n_rows
        penalty = noise / self._prior + _RIDGE * level
        gradient = product(equations.b - source.apply(self.response), basis.T)
        self._weights += conjugate_gradients(
            lambda w: product(source.apply(product(w, basis)), basis.T) + penalty * w,
            (gradient - penalty * self._weights)[None],
            lambda r: r / (level + penalty),
            0,
            _STEPS,
        )[0]
        self.response = self._mean + product(self._weights, basis)
