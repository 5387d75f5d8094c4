"""`identify`: from a pair of signals to an impulse response."""

import functools
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import Floats, whole_number
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.estimators.least_squares import crude_response
from sysid_core.estimators.local_pca import affinity_of
from sysid_core.estimators.methods import method_for
from sysid_core.estimators.report import reported
from sysid_core.models.field import has_one_patch
from sysid_core.models.model import Model
from sysid_core.parallel import serial_blas, thread_map, together
from sysid_core.recording.check import check
from sysid_core.recording.choices import Choices
from sysid_core.recording.path import SignalPath
from sysid_core.recording.prepare import prepare
from sysid_core.recording.prepared import Prepared
from sysid_core.recording.rows import Rows
from sysid_core.recording.signals import checked_signals, response_taps

Pairs = Iterable[tuple[ArrayLike, ArrayLike]]


@serial_blas
def identify(
    model: Model | None,
    x: ArrayLike,
    y: ArrayLike,
    *,
    method: str = "auto",
    fs: float | None = None,
    microphone_fs: float | None = None,
    taps: int | None = None,
    offset: int | None = None,
    drift: float | None = None,
    edges: str | None = None,
    repeats: int | None = None,
    dc: float | None = None,
    clip: float | None = None,
    bandwidth: float | None = None,
    k: int | None = None,
    dimension: int | str | None = None,
    neighbours: Pairs | None = None,
    segments: int | None = None,
) -> Estimate:
    """Estimate h from y = x ∗ h + noise: prepare the recording, estimate, and check the result.

    Parameters
    ----------
    model
        From `fit`, or None.
    x, y : (samples,) or (loudspeakers, samples), and (samples,) or (microphones, samples)
        What was played, and what was heard. Microphones share one offset, drift and position.
    method
        A name from `METHODS`.
    fs, microphone_fs
        The sample rate in Hz, and y's if it differs. The response has the model's, or else `fs`.

    These are found from the recording unless they are given:

    taps
        The response's length. A model fixes it.
    offset
        The samples, at `fs`, by which tap 0 is late in y; 0 takes the signals as they are.
    drift
        The ppm by which the microphone's clock runs fast; 0 takes the clocks as equal.
    edges
        "full" if x is silent outside its samples, "running" if it was cut from a longer signal.
    repeats
        The most playings of x to use.
    dc, clip
        The constant in y, and the level from which its samples are clipped (inf for none).
    bandwidth
        The highest frequency to use, in Hz.

    These belong to some methods, and the others refuse them:

    dimension
        For global PCA: a number, "eq17" or "eq19". By default, chosen from the recording.
    k
        For the local methods: the components of a local model, up to the model's k.
    neighbours, segments
        For the local methods: further (x, y) pairs from around the same position, or the number
        of sub-intervals to cut this pair into.

    Examples
    --------
    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> x = np.random.default_rng(0).standard_normal(2000)
    >>> y = np.convolve(x, [1, -0.5, 0.25])
    >>> sysid.identify(None, x, y, method="ls", taps=3).response.round(3).tolist()
    [1.0, -0.5, 0.25]
    """
    own = {"k": k, "dimension": dimension, "neighbours": neighbours, "segments": segments}
    row = method_for(method, model, (name for name, value in own.items() if value is not None))
    source, microphones = checked_signals(x, y)
    taps = response_taps(model, source, microphones, taps)
    choices = Choices(taps, offset, drift, edges, repeats, dc, clip, bandwidth)
    timing = choices.timing(model.training.fs if model else None, fs, microphone_fs)
    preparing = functools.partial(prepare, model, source, microphones, timing, choices)
    if model and method == "auto" and has_one_patch(model.training):
        # It is needed wherever the source turns out to be, so it is learned meanwhile.
        prepared, _ = together(preparing, lambda: model.field and model.field.patch_at(0))
    else:
        prepared = preparing()

    options = Options(dimension=dimension)
    if model and row.local:
        options = _local_options(model, prepared, k, neighbours, segments)
    equations = prepared.weighted if row.weighted else prepared.equations
    found = row.estimate(model, equations, options)

    responses = found.response.reshape(len(microphones), len(source), prepared.window.taps)
    path = SignalPath(
        responses, prepared.window.first, prepared.examination.timing, source.shape[1], np.shape(y)
    )
    found = replace(found, trust=row.trust(found, equations), path=path)
    verdict = check(prepared, responses, found.dimension)
    found = reported(found, prepared, verdict, has_rate=bool(model or fs))
    return replace(found, response=found.response.reshape(*np.shape(y)[:-1], *np.shape(x)[:-1], -1))


def _local_options(
    model: Model, prepared: Prepared, k: int | None, neighbours: Pairs | None, segments: int | None
) -> Options:
    """Neighbouring recordings are taken to share this one's timing and edges."""
    k = model.k if k is None else whole_number(k, "k", 1, model.k)
    others = [] if segments is None else prepared.rows.segments(segments)
    for pair in () if neighbours is None else neighbours:
        x, y = checked_signals(*pair)
        response_taps(model, x, y, None)
        others.append(prepared.rows_like(x, y))
    if len(others) < 2:
        return Options(k=k)

    def crude(rows: Rows) -> Floats:
        return crude_response(replace(rows).equations())  # a copy, so that its factor is let go

    return Options(k=k, affinity=affinity_of(model, np.array(list(thread_map(crude, others)))))
