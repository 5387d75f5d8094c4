"""`nonstationarity`: the cross-spectrum rises and falls with the talker, and not with the noise."""

import functools

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.estimators.relative.frame_length import best_hop
from sysid_core.estimators.relative.hearing import Frames, Hearing
from sysid_core.estimators.relative.steering import RelativeOptions, Steering
from sysid_core.linalg.frames import power, smoothed
from sysid_core.models.model import Model


def estimate(model: Model | None, hearing: Hearing, options: RelativeOptions) -> Steering:
    """After Cohen (2004): fit φₘᵣ(t) − Φₘᵣ = Gₘ φₛ(t) in each bin, by weighted least squares.

    φₘᵣ is the short-time cross-spectrum with the reference r, Φ the noise's covariance, and
    φₛ = φᵣᵣ − Φᵣᵣ the talker's power. Each frame counts as far as the talker is present in it.
    """
    fit = functools.partial(_regressed, options.reference)
    frames = hearing.frames(options.hop or best_hop(hearing.excerpt, fit))
    return Steering(fit(frames, 1.0), frames.noise, frames.hop)


def _regressed(reference: int, frames: Frames, counted: Floats | float) -> Spectra:
    noise = frames.noise[:, reference, reference, None].real
    talker = np.maximum(smoothed(power(frames.spectra[:, reference])) - noise, 1e-3 * noise)
    # Smoothing the weights is smoothing every cross-spectrum.
    return frames.talker_with(reference, counted * smoothed((frames.wiener + 1e-6) * talker))
