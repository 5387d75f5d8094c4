"""A user's own responses, and what can be estimated with them."""

import itertools
from typing import Any

import numpy as np

from sysid_core.acoustics.decay import Decay
from sysid_core.acoustics.layouts import to_angles
from sysid_core.arrays import Floats, decibels
from sysid_core.estimators.estimate import Estimate
from sysid_core.experiments.evaluation import Evaluation
from sysid_core.experiments.results import LABELS
from sysid_core.experiments.spacing import ENOUGH_DB
from sysid_core.models.dimension import cumulative_share
from sysid_core.models.training import TrainingSet
from sysid_dashboard.figures.chart import (
    ACCENT,
    COLOURS,
    PALE,
    SOURCE,
    Chart,
    Layer,
    counted,
    signed,
)
from sysid_dashboard.figures.curves import curve_layers
from sysid_dashboard.figures.fozunbal import eigenvalue_chart
from sysid_dashboard.figures.responses import AMPLITUDE, TIME, milliseconds
from sysid_dashboard.runtime.own_data import Identified

_MOST_ROWS, _MOST_COLUMNS, _MOST_POINTS = 150, 400, 3000
_T60_FLOOR_DB = -35  # where the fit of `measure_decay` ends
_LOWEST_DB = -65  # of a decay's plot
_WORTHWHILE_DB = 1  # a smaller gain is within the scatter of a few left-out positions


def training_responses(training: TrainingSet) -> Chart:
    """Each response's level against time (for the first loudspeaker)."""
    rows = np.linspace(0, len(training) - 1, min(len(training), _MOST_ROWS)).astype(int)
    starts = np.arange(0, training.taps, 1 + training.taps // _MOST_COLUMNS)
    peaks = np.maximum.reduceat(training.rows(rows)[:, : training.taps] ** 2, starts, axis=1)
    below = np.minimum(decibels(peaks.max()) - decibels(peaks), 60)
    time, number = (0, 1000 * training.taps / training.fs), (0, len(training))
    layer = Layer("image", "dB below the peak", time, number, below)
    reading = f"Training learns from these {len(training)} responses, each {time[1]:.0f} ms long."
    ranges: dict[str, Any] = {"x_range": time, "y_range": number}
    return Chart(TIME, "Response number", [layer], reading, details=str(training), **ranges)


def training_positions(training: TrainingSet, estimate: Estimate | None = None) -> Chart:
    """The positions along the two axes in which they spread most."""
    if training.positions is None:
        reading = "This set has no positions. Add a CSV table to see them and to locate a source."
        return Chart(
            "x (m)", "y (m)", [Layer("points", "Training", legend=False)], reading, equal_axes=True
        )
    spread = np.ptp(training.positions, axis=0)
    across, up = sorted(np.argsort(-spread, kind="stable")[:2])
    shown = training.positions[:: 1 + len(training) // _MOST_POINTS]
    layers = [Layer("points", "Training", shown[:, across], shown[:, up], colour=ACCENT, size=5)]
    reading = "The positions span " + " × ".join(f"{side:.3g}" for side in spread) + " m"
    if estimate and (place := estimate.position) is not None:
        layers.append(
            Layer(
                "points",
                "Estimate",
                place[[across]],
                place[[up]],
                colour=SOURCE,
                marker="ring",
                size=16,
            )
        )
        azimuth, elevation = to_angles(place, training.origin)
        reading += f"; the estimate is at azimuth {azimuth:.1f}°, elevation {elevation:.1f}°"
    return Chart(f"{'xyz'[across]} (m)", f"{'xyz'[up]} (m)", layers, reading, equal_axes=True)


def training_eigenvalues(eigenvalues: Floats) -> Chart:
    needed = np.searchsorted(cumulative_share(eigenvalues), [0.9, 0.99]).tolist()
    return eigenvalue_chart(
        eigenvalues,
        [],
        f"It takes {counted(needed[0], 'pattern')} to describe 90% of how the responses differ, "
        f"and {needed[1]} for 99%.",
    )


def left_out_errors(found: Evaluation) -> Chart:
    """MSE against SNR on positions that training did not see."""
    curves = found.curves
    reading, details = _worth_of_training(found) if {"kernel", "auto"} <= set(curves) else ("", "")
    if found.prediction:
        details = f"{details} {found.prediction.verdict}".strip()
    layers, basis = curve_layers(found.snrs, curves), _left_out(found)
    return Chart("SNR (dB)", "Mean MSE (dB)", layers, reading or details, basis, details=details)


def left_out_bands(found: Evaluation) -> Chart:
    """The error of `model.predict` against frequency, on positions that training did not see."""
    if (prediction := found.prediction) is None:
        raise ValueError("Predicting a left-out position needs three or more known positions.")
    hertz = prediction.bands[prediction.excited]
    errors = prediction.band_errors_db[prediction.excited]
    layers = [
        Layer("line", "Predicted from the position", hertz, errors, colour=ACCENT),
        Layer("line", "Enough", hertz, np.full(len(hertz), ENOUGH_DB), colour=PALE),
    ]
    if prediction.limit:
        layers.append(Layer("rule", "Limit of the spacing", np.array([prediction.limit])))
    reading = f"{prediction.verdict} {prediction.advice}".strip()
    return Chart("Frequency (Hz)", "Median error (dB)", layers, reading, _left_out(found))


def _left_out(found: Evaluation) -> str:
    return f"{len(found.outcomes)} of {found.wanted} positions"


def _worth_of_training(found: Evaluation) -> tuple[str, str]:
    """The finding in plain words, and in dB."""
    gains = found.curves["kernel"].level()[0] - found.curves["auto"].level()[0]
    helps = gains[[0, -1]] >= _WORTHWHILE_DB
    verdict = "Yes" if helps.all() else "In some noise" if helps.any() else "Hardly"
    low, high = (
        f"{abs(gains[end]):.1f} dB {'below' if gains[end] >= 0 else 'above'}" for end in (0, -1)
    )
    noisy, quiet = (_effect_on_error(gains[end]) for end in (0, -1))
    return (
        f"{verdict}. Training {noisy} in the most noise, and {quiet} in the least "
        f"({LABELS['auto']} against the untrained {LABELS['kernel']}).",
        f"At {signed(found.snrs[0], 0)} dB SNR, the error of {LABELS['auto']} is {low} that of "
        f"{LABELS['kernel']}; at {signed(found.snrs[-1], 0)} dB it is {high}.",
    )


def _effect_on_error(gain_db: float) -> str:
    if abs(gain_db) < _WORTHWHILE_DB:
        return "changes little"
    factor = _rounded(10 ** (abs(gain_db) / 10))
    return f"{'cuts' if gain_db > 0 else 'raises'} the error {factor}-fold"


def _rounded(number: float) -> str:
    """Two significant digits, with no exponent."""
    return np.format_float_positional(number, 2, fractional=False, trim="-")


def estimate_verdict(estimate: Estimate) -> str:
    """How far to trust it."""
    if (error := estimate.predicted_error) is None:
        return "This recording cannot tell how large the response's error is."
    share = "under 0.001%" if error < 1e-5 else f"about {_rounded(100 * error)}%"
    verdict = f"The response's error should be {share} of the sound's energy"
    return f"{verdict} ({signed(decibels(error), 0)}\N{NO-BREAK SPACE}dB)."


def estimated_response(estimate: Estimate, method: str, fs: float) -> Chart:
    responses = np.atleast_2d(estimate.response)
    paths, time = responses.shape[:-1], milliseconds(responses.shape[-1], fs)
    # Two axes are microphones or loudspeakers, as the signals had them.
    axes = ("microphone", "loudspeaker") if len(paths) == 2 else ("channel",)
    colours = itertools.cycle(dict.fromkeys([COLOURS[method], *COLOURS.values()]))
    layers = []
    for path, colour in zip(np.ndindex(paths), colours, strict=False):
        parts = [f"{axis} {i}" for axis, i, n in zip(axes, path, paths, strict=True) if n > 1]
        name = ", ".join(parts).capitalize() or LABELS[method]
        layers.append(Layer("line", name, time, responses[path], colour=colour, size=1.5))
    return Chart(TIME, AMPLITUDE, layers, estimate_verdict(estimate), details=str(estimate))


def estimate_spectrum(found: Identified) -> Chart:
    hertz, level = found.spectrum
    layers = [Layer("line", LABELS[found.method], hertz, level, colour=COLOURS[found.method])]
    low, high = found.estimate.band or (0, np.inf)
    known = np.where((low <= hertz) & (hertz <= high), level, -np.inf)
    reading = f"Sound near {hertz[known.argmax()]:.0f} Hz comes through most strongly."
    if band := found.estimate.band:
        layers.append(Layer("rule", "Ends of the source's band", np.maximum(band, hertz[0])))
        reading += f" The curve holds from {low:.0f} to {high:.0f} Hz, where the source had sound."
    return Chart("Frequency (Hz)", "Level (dB)", layers, reading, _path_of(found), log_x=True)


def estimate_decay(found: Identified) -> Chart:
    level = found.decay.level_db
    length = milliseconds(len(level), found.fs)[-1]
    reading = (
        f"Sound takes {found.decay.t60:.2f} s to die away (T60), or longer if noise or the end of "
        f"these {length:.0f} ms hides the tail."
        if level[-1] <= _T60_FLOOR_DB
        else f"It falls by only {-level[-1]:.0f} dB in {length:.0f} ms: too little for a T60."
    )
    return decay_chart(found.decay, found.fs, found.method, reading, basis=_path_of(found))


def decay_chart(decay: Decay, fs: float, method: str, reading: str, **words: Any) -> Chart:
    level = decay.level_db
    shown = slice(0, np.count_nonzero(level > _LOWEST_DB) + 1, 1 + len(level) // _MOST_POINTS)
    time = milliseconds(len(level), fs)
    layers = [Layer("line", LABELS[method], time[shown], level[shown], colour=COLOURS[method])]
    return Chart(TIME, "Energy left (dB)", layers, reading, y_range=(_LOWEST_DB, 2), **words)


def _path_of(found: Identified) -> str:
    response = found.estimate.response
    return "first channel" if response.size > response.shape[-1] else ""


def estimate_sounds(found: Identified) -> Chart:
    reading = "If the estimate is right, the first two differ only by the noise."
    return Chart("", "", [], reading, sounds=found.sounds, fs=found.fs)
