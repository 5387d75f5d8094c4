"""MAT, NPY and NPZ files: named arrays, among which responses or a signal must be found."""

from dataclasses import replace

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.files.access import File, Question
from sysid_core.files.array_axes import arranged, check_stated_layout, flattened, time_axis
from sysid_core.files.contents import Contents, Hints, check_finite
from sysid_core.files.model_file import model_contents
from sysid_core.files.variables import (
    RATE_NAMES,
    Variables,
    beside,
    listing,
    read_variables,
    role,
    signed,
    stated_rates,
    usable,
)
from sysid_core.models.training import MOST_MICROPHONES

_COMPANIONS = {"positions", "clusters", "origin", *RATE_NAMES}
_FEWEST_FRAMES = 16  # shorter arrays are settings, such as a position
_NOT_SIGNALS = {"t", "time", "times", *_COMPANIONS}


def read_signal(file: File) -> tuple[Floats, float]:
    """Samples (channels, frames) and the sample rate. Time is the longer axis."""
    variables = read_variables(file)
    signals = {
        name: one
        for name, one in variables.items()
        if one.values.dtype.kind in "iuf"
        and max(one.values.shape, default=0) >= _FEWEST_FRAMES
        and role(name) not in _NOT_SIGNALS
    }
    if not signals:
        raise file.error(f"holds no real signal; found {listing(variables)}.")
    if len(signals) > 1:
        raise file.error(
            f"holds several signals: {listing(signals)}. Save each in its own file, with fs."
        )
    (name,) = signals
    stored = np.atleast_2d(signed(file, variables, name).squeeze())
    if stored.ndim > 2 or min(stored.shape) > min(MOST_MICROPHONES, max(stored.shape) - 1):
        raise file.error(
            f"holds {listing(signals)}; a signal has one long axis of time and up to "
            f"{MOST_MICROPHONES} channels."
        )
    if len(rates := stated_rates(variables, name)) != 1 or not 0 < rates[0] < np.inf:
        found = f"the sample rate(s) {rates}" if rates else "no sample rate"
        raise file.error(f"states {found}. Save one beside the signal as fs, in Hz, in MAT or NPZ.")
    samples = np.array(stored.T if len(stored) > stored.shape[1] else stored, float, order="C")
    # PCM, as audioread(..., "native") and scipy.io.wavfile give it. No audio is int64.
    if stored.dtype.kind == "i" and stored.itemsize <= 4:
        samples /= -np.iinfo(stored.dtype).min
    check_finite(file, samples)
    return samples, rates[0]


def read_numeric(file: File, hints: Hints, *, alone: bool = True) -> Contents:
    """`alone` is false if other files will be joined, so that this may be a single position."""
    variables = read_variables(file)
    if "format_version" in variables:
        arrays = {name: one.values for name, one in variables.items()}
        found = model_contents(file, arrays, replace(hints, fs=None))
        check_stated_layout(file, found, hints)
        return replace(found, notes=("Read the training set of a model.",))
    name = _variable(file, variables, hints, alone)
    stored = np.asarray(signed(file, variables, name), float)
    check_finite(file, stored)
    time, reason = time_axis(file, stored, variables[name].time_axis, hints)
    notes = [f"Read {listing({name: variables[name]})}. Time is axis {time}, {reason}."]
    if variables[name].padded:
        notes.append("Shorter cells are padded with zeros.")
    if variables[name].values.dtype.kind == "i":
        notes.append("The integers are taken as they are, unscaled.")

    def companion(kind: str) -> np.ndarray | None:
        if len(names := beside(variables, name, {kind})) > 1:
            raise file.error(f"holds both {names[0]} and {names[1]}. Keep only one.")
        notes.extend(f"Took the {kind} from the variable {one}." for one in names)
        return usable(file, variables, names[0]) if names else None

    points, labels, origin = map(companion, ("positions", "clusters", "origin"))
    grid = tuple(n for axis, n in enumerate(stored.shape) if axis != time and n > 1)
    positions = None if points is None else _points(file, points.squeeze(), grid)
    count = None if positions is None else len(positions)
    responses, layout = arranged(file, stored, time, count, hints, alone=alone)
    if labels is not None:
        _check_grid(file, "clusters", labels.squeeze().shape, grid)
        labels = flattened(file, labels, labels.ndim)
    if origin is not None and (origin.size != 3 or origin.dtype.kind not in "iuf"):
        origin, notes[-1] = None, "The variable origin is not x, y and z, and is not used."
    return Contents(
        responses,
        _rate(file, stated_rates(variables, name), hints),
        positions,
        labels,
        np.zeros(3) if origin is None else origin.ravel(),
        notes=tuple(filter(None, [notes[0], layout, *notes[1:]])),
    )


def _variable(file: File, variables: Variables, hints: Hints, alone: bool) -> str:
    if hints.variable is not None and file.suffix == ".npy":
        raise file.error("holds one array with no name, so --variable does not apply.")
    if hints.variable in variables:
        usable(file, variables, hints.variable)
    real = {
        name: one
        for name, one in variables.items()
        if one.values.dtype.kind in "iuf" and one.values.size > 1 and role(name) not in _COMPANIONS
    }
    matrices = {name: one for name, one in real.items() if one.values.squeeze().ndim >= 2}
    if hints.variable in (matrices if alone else real):
        return hints.variable
    if not alone:  # one of several files may hold one response
        matrices = matrices or {name: one for name, one in real.items() if one.values.size > 3}
    large = [n for n, one in matrices.items() if sorted((0, *one.values.shape))[-2] > 3]
    if hints.variable is None and len(likely := large or list(matrices)) == 1:
        # Cells that could not be stacked may be the responses, and this matrix something else.
        if large or not any(one.fault for one in variables.values()):
            return likely[0]
        matrices = variables
    if not matrices:
        raise file.error(f"holds no real matrix of responses; found {listing(variables)}.")
    raise file.error(
        f"holds {listing(matrices)}. Choose the responses with --variable NAME.",
        Question("variable", tuple(matrices)),
    )


def _points(file: File, points: np.ndarray, grid: tuple[int, ...]) -> Floats:
    """A list or a grid of points, with x, y and z last or else first, as (n, 3)."""
    if points.dtype.kind not in "iuf" or 3 not in points.shape[:1] + points.shape[-1:]:
        raise file.error(f"has positions of {points.dtype} {points.shape}; they must be (n, 3).")
    if points.shape[-1] != 3 or points.shape[1:] == grid != points.shape[:-1]:
        points = np.moveaxis(points, 0, -1)
    _check_grid(file, "positions", points.shape[:-1], grid)
    return flattened(file, points, points.ndim - 1).astype(float)


def _check_grid(file: File, kind: str, shape: tuple[int, ...], grid: tuple[int, ...]) -> None:
    """A transposed grid has the right count, and would put nearly everything in the wrong place."""
    fitting = {grid} | {grid[:axis] + grid[axis + 1 :] for axis in range(len(grid))}
    if len(shape) > 1 and shape not in fitting:
        raise file.error(f"has {kind} on a grid of {shape}, but responses on one of {grid}.")


def _rate(file: File, rates: list[float], hints: Hints) -> float:
    if len(rates) == 1:
        Hints(fs=hints.fs).check_known_layout(file, rates[0])
        return rates[0]
    if hints.fs is None or (rates and hints.fs not in rates):
        found = f"the sample rates {rates}" if rates else "no sample rate"
        raise file.error(
            f"states {found}. Give {'the right one' if rates else 'it'} in Hz with --fs.",
            Question("fs", tuple(rates)),
        )
    return hints.fs
