"""Covariance whitening: in each bin, the direction in which the sound most exceeds the noise."""

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.estimators.relative.directions import normalised
from sysid_core.estimators.relative.frame_length import best_hop
from sysid_core.estimators.relative.hearing import Frames, Hearing
from sysid_core.estimators.relative.noise import scatter
from sysid_core.estimators.relative.steering import RelativeOptions, Steering
from sysid_core.models.model import Model


def estimate(model: Model | None, hearing: Hearing, options: RelativeOptions) -> Steering:
    """a = L v, for the noise's covariance L Lᴴ and the top eigenvector v of L⁻¹ Σ w y yᴴ L⁻ᴴ.

    w is the talker's share of each cell.
    """
    frames = hearing.frames(options.hop or best_hop(hearing.excerpt, _principal))
    return Steering(_principal(frames), frames.noise, frames.hop)


def _principal(frames: Frames, counted: Floats | float = 1.0) -> Spectra:
    weights = counted * (frames.wiener + 1e-6)
    vectors = np.linalg.eigh(scatter(frames.white, weights))[1][..., -1]
    return normalised(np.matvec(frames.root, vectors))
