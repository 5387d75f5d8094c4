"""`identify_relative` and `enhance`: from several microphones, without knowing what was said."""

from numpy.typing import ArrayLike

from sysid_core.arrays import Floats, whole_number, within
from sysid_core.estimators.relative.hearing import Hearing
from sysid_core.estimators.relative.methods import relative_method
from sysid_core.estimators.relative.result import Relative
from sysid_core.estimators.relative.signals import check_model, checked_recording
from sysid_core.estimators.relative.steering import RelativeOptions
from sysid_core.models.model import Model
from sysid_core.parallel import serial_blas


@serial_blas
def identify_relative(
    model: Model | None,
    ys: ArrayLike,
    fs: float | None = None,
    *,
    method: str = "auto",
    reference: int = 0,
    noise: ArrayLike | None = None,
    frame: int | None = None,
) -> Relative:
    """Estimate Hₘ / H_ref from yₘ = hₘ ∗ s + noise, for one talker s who stays in one place.

    Parameters
    ----------
    model
        From `fit`, with responses (n, microphones, 1, taps), or None.
    ys : (microphones, samples)
        2 to 16 microphones on one clock.
    fs
        Their sample rate in Hz; by default the model's.
    method
        A name from `RELATIVE_METHODS`.
    reference
        The microphone, counted from 0, to which the others are relative.
    noise : (microphones, samples)
        A stretch of the noise alone. Otherwise it is estimated from the talker's pauses.
    frame
        The frames' length in samples, an even number. By default the method chooses.

    Examples
    --------
    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> rng = np.random.default_rng(0)
    >>> talk = rng.standard_normal(16_000) * np.tile(np.repeat([0, 1], 2000), 4)
    >>> ys = np.outer([1, 0.5], talk) + 0.01 * rng.standard_normal((2, 16_000))
    >>> ratios = sysid.identify_relative(None, ys, fs=8000).transfer(256)
    >>> np.median(abs(ratios), axis=1).round(2).tolist()
    [1.0, 0.5]
    """
    row = relative_method(method, model)
    if fs is None and model is None:
        raise ValueError("Without a model, give the sample rate as fs.")
    rate = float(
        within(
            model.training.fs if fs is None and model else fs or 0,
            "The sample rate fs (Hz)",
            1000,
            768_000,
        )
    )
    signals = checked_recording(ys, "The recording ys", rate)
    quiet = None if noise is None else checked_recording(noise, "noise", rate, len(signals))
    reference = whole_number(reference, "reference", 0, len(signals) - 1)
    if model:
        check_model(model, len(signals))
    hop = None if frame is None else whole_number(frame, "frame", 8, signals.shape[1] // 3) // 2
    return Relative(
        row.run(model, Hearing(signals, rate, quiet), RelativeOptions(hop, reference)),
        reference,
        rate,
    )


def enhance(
    model: Model | None,
    ys: ArrayLike,
    fs: float | None = None,
    *,
    method: str = "auto",
    reference: int = 0,
    noise: ArrayLike | None = None,
    frame: int | None = None,
) -> Floats:
    """The talker as the reference microphone hears them, with the least noise: (samples,).

    It is an MVDR beamformer steered by `identify_relative`, whose parameters these are.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> rng = np.random.default_rng(0)
    >>> talk = rng.standard_normal(16_000) * np.tile(np.repeat([0, 1], 2000), 4)
    >>> ys = talk + 0.1 * rng.standard_normal((4, 16_000))
    >>> noise = sysid.enhance(None, ys, fs=8000) - talk
    >>> round(float(noise.std()), 2)  # four microphones halve it
    0.05
    """
    found = identify_relative(
        model, ys, fs, method=method, reference=reference, noise=noise, frame=frame
    )
    return found.enhance(ys)
