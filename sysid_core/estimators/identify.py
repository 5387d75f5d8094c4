"""`identify`: from a pair of signals to an impulse response."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.acoustics.signals import resampled
from sysid_core.arrays import Floats, whole_number, within
from sysid_core.estimators.alignment import find_offset
from sysid_core.estimators.diagnosis import diagnosed
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.estimators.least_squares import crude_response
from sysid_core.estimators.local_pca import affinity_of
from sysid_core.estimators.methods import method_named
from sysid_core.estimators.recording import Recording, checked_signals, response_taps
from sysid_core.models.model import Model
from sysid_core.parallel import serial_blas, thread_map


@serial_blas
def identify(
    model: Model | None,
    x: ArrayLike,
    y: ArrayLike,
    *,
    method: str = "auto",
    taps: int | None = None,
    fs: float | None = None,
    edges: str | None = None,
    offset: int | None = None,
    k: int | None = None,
    dimension: int | str | None = None,
    neighbours: Iterable[tuple[ArrayLike, ArrayLike]] | None = None,
    segments: int | None = None,
) -> Estimate:
    """Estimate h from y = x ∗ h + noise.

    Parameters
    ----------
    model
        From `fit`. With None, give `taps`; "auto" then means "kernel".
    x, y : (samples,) or (loudspeakers, samples), and (samples,)
        What was played, and what the microphone heard.
    method
        A name from `METHODS`.
    fs
        The signals' sample rate in Hz. They are resampled if it is not the model's.
    edges
        "full" if x is silent outside its samples, "running" if it was cut from a longer signal.
        By default "full" for a y of N + taps − 1 samples, or one too short for "running".
    offset
        The samples by which y is late. Estimated by default; 0 takes the signals as they are.
    k
        The components of a local model, up to the model's k.
    dimension
        For global PCA: a number, "eq17" or "eq19". By default, chosen from the recording.
    neighbours, segments
        For the local methods: further (x, y) pairs from around the same position, or the number
        of sub-intervals to cut this pair into.
    """
    row = method_named("kernel" if model is None and method == "auto" else method)
    if model is None and row.learned:
        raise ValueError(f"The method {method!r} needs a model from fit().")
    source, microphone = checked_signals(x, y)
    taps = response_taps(model, len(source), taps)
    rate = model.training.fs if model else fs
    ratio = rate / within(fs, "The sample rate fs (Hz)", 1, 10_000_000) if fs and rate else 1.0
    notes = [f"Resampled from {fs:g} Hz to the model's {rate:g} Hz."] if ratio != 1 else []
    source, microphone = resampled(source, ratio), resampled(microphone, ratio)
    shift = (
        find_offset(model, source, microphone, taps, edges)
        if offset is None
        else round(offset * ratio)
    )
    if offset is None and (offset := round(shift / ratio)):
        notes.append(
            f"The sound comes {abs(offset)} samples {'late' if offset > 0 else 'early'} in the "
            "microphone signal, which was shifted to match; an offset of 0 leaves it as it is."
        )
    recording = Recording.of(source, microphone, taps, edges, shift)

    options = Options(dimension=dimension)
    if model and row.local:
        others = recording.segments(segments) if segments is not None else []
        for pair in () if neighbours is None else neighbours:
            played, heard = (resampled(signal, ratio) for signal in checked_signals(*pair))
            others.append(
                Recording.of(played, heard, response_taps(model, len(played), None), edges, shift)
            )
        k = model.k if k is None else whole_number(k, "k", 1, model.k)
        affinity = affinity_of(model, _crude_responses(others)) if len(others) > 1 else None
        options = Options(k=k, affinity=affinity)
    equations = recording.equations()
    found = diagnosed(
        row.run(model, equations, options), recording, equations, rate, learned=row.learned
    )
    response = found.response.reshape(*np.shape(x)[:-1], taps)
    return replace(found, response=response, offset=int(offset or 0), notes=(*notes, *found.notes))


def _crude_responses(recordings: list[Recording]) -> Floats:
    return np.array(list(thread_map(lambda one: crude_response(one.equations()), recordings)))
