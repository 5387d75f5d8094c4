"""Which axes of a stored array are time, channels and positions."""

import math

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.files.access import File, Question
from sysid_core.files.contents import Contents, Hints, chosen_channels, chosen_microphones
from sysid_core.models.training import MOST_LOUDSPEAKERS, MOST_MICROPHONES

_EARS = 2  # an axis this short is channels wherever it lies


def check_stated_layout(file: File, found: Contents, hints: Hints) -> None:
    """Refuse the options that do not fit a file which names all four axes itself."""
    hints.check_known_layout(file, found.fs)
    if hints.loudspeakers and found.responses.shape[2] == 1:
        raise file.error("has one loudspeaker. Leave out --loudspeakers.")


def flattened(file: File, grid: np.ndarray, axes: int) -> np.ndarray:
    """The leading `axes` as one, in the order of the file's own language: X(:) or ravel()."""
    if file.suffix == ".mat":
        grid = grid.transpose(*reversed(range(axes)), *range(axes, grid.ndim))
    return grid.reshape(-1, *grid.shape[axes:])


def time_axis(file: File, stored: Floats, known: int | None, hints: Hints) -> tuple[int, str]:
    """The axis of time, and the reason."""
    long = [axis for axis, length in enumerate(stored.shape) if length > 1]
    if (given := hints.time_axis) is not None:
        if not -stored.ndim <= given < stored.ndim:
            raise file.error(f"has shape {stored.shape}, with no axis {given}.")
        if given % stored.ndim not in long:
            raise file.error(f"has shape {stored.shape}, so axis {given} cannot be time.")
        return given % stored.ndim, "as given"
    if known is not None:
        return known % stored.ndim, "within each cell"
    if len(long) == 1:
        return long[0], "its only long one"
    # Responses decay with time, whereas their energy is about even from one to the next.
    axes = range(stored.ndim)
    energies = [np.einsum(stored, axes, stored, axes, [axis]) for axis in long]
    unevenness = np.array([np.mean(one**2) / (np.mean(one) ** 2 or 1) for one in energies])
    *_, second, first = np.argsort(unevenness)
    # NumPy's own convention stands unless the data plainly contradict it.
    if file.suffix != ".mat" and unevenness[-1] * 1.5 >= unevenness[first]:
        return long[-1], "the last, as is usual in NumPy"
    if unevenness[first] > 2 * unevenness[second] and stored.shape[long[first]] >= 32:
        return long[first], "along which the energy decays"
    raise file.error(
        f"has shape {stored.shape}, and which axis is time is unclear. Give --time-axis, from 0.",
        Question("time_axis", tuple(long)),
    )


def arranged(
    file: File, stored: Floats, time: int, count: int | None, hints: Hints, *, alone: bool
) -> tuple[Floats, str]:
    """(n, microphones, loudspeakers, taps), and a sentence on how the axes were taken.

    `count` is the number of the file's own positions, and `alone` that no other file is joined.
    """
    keeps_all = hints.microphones or hints.loudspeakers
    told = keeps_all or hints.channel is not None
    others = [axis for axis in range(stored.ndim) if axis != time]
    # With all four axes, one of length 1 tells microphones from loudspeakers.
    whole = told and stored.ndim == 4 and stored.shape[others[0]] > 1
    whole = whole and count in (None, stored.shape[others[0]])
    axes = [axis for axis in others if whole or stored.shape[axis] > 1]
    lengths = [stored.shape[axis] for axis in axes]
    array = np.moveaxis(stored, time, -1).reshape(*lengths, -1)
    if len(axes) == 3 and (whole or count == lengths[0] or (told and count is None)):
        if hints.loudspeakers and lengths[2] == 1:
            raise file.error(
                f"has shape {stored.shape}: one loudspeaker. Leave out --loudspeakers."
            )
        roles = "Axes {}, {} and {} are positions, microphones and loudspeakers.".format(*axes)
        return chosen_microphones(file, array, hints), roles

    channels, said = None, []
    if count is not None:
        channels = _uncounted(file, lengths, count)
    elif len(axes) == 1 and told and not alone:  # like audio files: one position each
        channels = 0
    elif len(axes) == 2 and (told or min(lengths) <= MOST_LOUDSPEAKERS):
        channels = 1 if hints.loudspeakers else _likely_channels(file, stored.shape, lengths, time)
    if channels is None:
        if keeps_all and (stored.ndim < 3 or len(axes) > 1):
            option = "--microphones" if hints.microphones else "--loudspeakers"
            raise file.error(
                f"has shape {stored.shape}, with no axis of channels; {option} needs "
                "(n, channels, taps) or (n, microphones, loudspeakers, taps)."
            )
        array = array[..., None, :]
    else:
        array = np.moveaxis(array, channels, -2)
        said.append(f"Axis {axes.pop(channels)} is {lengths.pop(channels)} channels.")
    if len(axes) > 1:
        order = "column-major, as X(:)" if file.suffix == ".mat" else "row-major, as ravel()"
        said.append(f"The {' × '.join(map(str, lengths))} grid of positions is listed {order}.")
    elif axes:
        said.append(f"Axis {axes[0]} is {lengths[0]} positions.")
    return chosen_channels(file, flattened(file, array, len(axes)), hints), " ".join(said)


def _uncounted(file: File, lengths: list[int], count: int) -> int | None:
    """The axis that the positions do not count, if any."""
    if math.prod(lengths) == count:
        return None
    for axis in reversed(range(len(lengths))):
        if math.prod(lengths) == count * lengths[axis]:
            return axis
    raise file.error(f"has {count} positions for {' × '.join(map(str, lengths)) or 1} responses.")


def _likely_channels(file: File, shape: tuple[int, ...], lengths: list[int], time: int) -> int:
    """Which of two axes is channels: the second, unless the first is plainly too short."""
    first, second = lengths
    if first >= second:
        return 1
    if second > MOST_MICROPHONES:
        return 0
    if first > MOST_LOUDSPEAKERS:
        return 1
    many = second > MOST_LOUDSPEAKERS
    if first <= _EARS or (many and time == 0):  # (taps, channels, n), as MATLAB users stack audio
        return 0
    if not many and time != 0:
        return 1
    raise file.error(
        f"has shape {shape}: {first} positions of {second} channels, or {second} of {first}? "
        "Save `positions` beside it, or save it as (n, microphones, loudspeakers, taps)."
    )
