"""The sound of a source or microphone that moves: a convolution whose response changes."""

from collections.abc import Callable, Iterator

import numpy as np
import scipy  # loads scipy.signal, which is slow, on first use

from sysid_core.acoustics.room import Room
from sysid_core.arrays import Floats, Ints, excerpt

# Six Chebyshev nodes follow a wave over a third of its length to about −90 dB.
_NODES = (1 - np.cos(np.pi * (np.arange(6) + 0.5) / 6)) / 2
_SPAN = 1 / 3  # of the shortest wavelength
_STRAY = 2e-5  # of it, by which the nodes may miss the path; a corner or a jump is far more
_LONGEST = 4096  # samples in a stretch


def moving_echo(
    responses_at: Callable[[Floats], Floats], positions: Floats, x: Floats, fs: float = 16_000
) -> Floats:
    """y(n) = Σₖ h(positions[n], k) x(n − k), shape (samples,).

    `responses_at` maps points (m, 3) to responses (m, taps) at the rate `fs`; `positions` is
    (samples, 3) metres and `x` (samples,). The path may turn corners and jump. Over each short,
    smooth stretch of it, y is interpolated between the outputs of a few fixed responses.
    """
    if x.ndim != 1 or positions.shape != (len(x), 3) or not len(x):
        raise ValueError(
            f"x has shape {x.shape} and positions {positions.shape}. "
            "They must be (samples,) and (samples, 3): one position for each sample."
        )
    wavelength, y = 2 * Room.c / fs, np.empty(len(x))
    for start in range(0, len(x), _LONGEST):
        stretches = list(_stretches(positions, start, min(start + _LONGEST, len(x)), wavelength))
        responses = responses_at(positions[np.concatenate([nodes for nodes, _ in stretches])])
        taps, at = responses.shape[1], start
        for nodes, weights in stretches:
            fixed, responses = np.split(responses, [len(nodes)])
            samples = weights.shape[1]
            played = excerpt(x[None], at - taps + 1, samples + taps - 1)
            y[at : at + samples] = np.sum(
                weights * scipy.signal.fftconvolve(played, fixed, "valid", 1), axis=0
            )
            at += samples
    return y


def _stretches(
    positions: Floats, start: int, stop: int, wavelength: float
) -> Iterator[tuple[Ints, Floats]]:
    """The nodes' samples (m,) and weights (m, samples) of each stretch, halved until smooth."""
    path = positions[start:stop]
    if np.linalg.norm(np.diff(path, axis=0), axis=1).sum() <= _SPAN * wavelength:
        nodes = np.unique(np.round(_NODES * (len(path) - 1)).astype(np.intp))
        weights = _lagrange(nodes, len(path))
        if (
            np.abs(weights.T @ (path[nodes] - path[0]) + path[0] - path).max()
            <= _STRAY * wavelength
        ):
            yield start + nodes, weights
            return
    middle = (start + stop) // 2
    yield from _stretches(positions, start, middle, wavelength)
    yield from _stretches(positions, middle, stop, wavelength)


def _lagrange(nodes: Ints, samples: int) -> Floats:
    """Π (n − other) / (node − other) for each node, (nodes, samples)."""
    n = np.arange(samples)
    others = [nodes[nodes != node, None] for node in nodes]
    return np.array(
        [np.prod((n - rest) / (node - rest), 0) for node, rest in zip(nodes, others, strict=True)]
    )
