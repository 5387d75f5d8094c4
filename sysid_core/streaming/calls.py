"""Whole signals through an `EchoCanceller`, with its latency taken out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import Floats, decibels, excerpt, finite_samples, whole_number, within
from sysid_core.models.model import Model
from sysid_core.parallel import batches, checkpoint
from sysid_core.recording.signals import checked_source, response_taps
from sysid_core.recording.timing import retimed
from sysid_core.streaming.canceller import EchoCanceller
from sysid_core.streaming.framing import TINY

STEP_SECONDS = 0.25
_USUAL_RATE = 16_000


@dataclass(frozen=True, eq=False)
class CancelledCall:
    """A call so far. `output` is aligned with `microphone`, which is whole; both are at `fs`.

    `removed_db` is the microphone's power over the output's in each quarter second, so a near-end
    talker lowers it. `delay` is the strongest echo's in seconds, or None if none was found.
    """

    microphone: Floats
    output: Floats
    fs: float
    removed_db: Floats
    delay: float | None
    drift: float
    position: Floats | None

    @property
    def progress(self) -> float:
        return len(self.output) / len(self.microphone)

    @property
    def times(self) -> Floats:
        """The middle of each step of `removed_db`, in seconds."""
        return (np.arange(len(self.removed_db)) + 0.5) * STEP_SECONDS

    @property
    def overall_db(self) -> float:
        return _removed_db(self.microphone[: len(self.output)], self.output)


def cancel_call(
    model: Model | None,
    x: ArrayLike,
    y: ArrayLike,
    fs: float,
    microphone_fs: float | None = None,
    *,
    taps: int | None = None,
) -> Iterator[CancelledCall]:
    """Yield ever more of the microphone signal y without the echo of x, which is at `fs`."""
    far, heard = _checked(x, y)
    rate = fs if microphone_fs is None else microphone_fs
    canceller = EchoCanceller(model, rate, taps=taps, loudspeakers=len(far))
    if rate != fs:
        far = retimed(far, rate / within(fs, "fs", 1000, 768_000))
    output, removed = np.zeros(len(heard)), np.zeros(len(heard) // round(STEP_SECONDS * rate) + 1)
    for step, (rows, left) in enumerate(
        _aligned(canceller, far, heard, round(STEP_SECONDS * rate))
    ):
        output[rows], removed[step] = left, _removed_db(heard[rows], left)
        delay = None if canceller.delay is None else canceller.delay / rate
        yield CancelledCall(
            heard, output[: rows.stop], rate, removed[: step + 1], delay,
            canceller.drift, canceller.position,
        )  # fmt: skip


def cancel_echo(
    model: Model | None,
    x: ArrayLike,
    y: ArrayLike,
    *,
    taps: int | None = None,
    dimension: int | None = None,
    block: int = 2000,
    memory: int = 32_000,
    fs: float | None = None,
) -> Iterator[tuple[Floats, Floats]]:
    """For each block, yield y less its echo, and the response so far.

    x and y start together, with silence before them. `fs` is by default the model's, or 16 kHz.
    The other options are `EchoCanceller`'s.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> x = np.random.default_rng(0).standard_normal(8000)
    >>> y = np.convolve(x, [0, 0.5, -0.25])[:8000]
    >>> blocks = [left for left, response in sysid.cancel_echo(None, x, y, fs=8000)]
    >>> len(blocks), bool(blocks[-2].std() < y.std() / 30)
    (4, True)
    """
    far, heard = _checked(x, y)
    if fs is None:
        response_taps(model, far, heard[None], taps)
        fs = model.training.fs if model else _USUAL_RATE
    block = whole_number(block, "block", 1, 2**31)
    canceller = EchoCanceller(
        model, fs, taps=taps, loudspeakers=len(far), dimension=dimension, memory=memory
    )
    for _, left in _aligned(canceller, far, heard[: far.shape[1]], block):
        yield left, canceller.response.reshape(*np.shape(x)[:-1], -1)


def _checked(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    heard = np.atleast_2d(finite_samples(y, "The microphone signal y"))
    if heard.ndim != 2 or len(heard) != 1 or not heard.size:
        raise ValueError(f"y has shape {np.shape(y)}; it must be one channel, (samples,).")
    return checked_source(x), heard[0]


def _aligned(
    canceller: EchoCanceller, far: Floats, heard: Floats, block: int
) -> Iterator[tuple[slice, Floats]]:
    def feed(first: int, count: int) -> Floats:
        return canceller.process(excerpt(far, first, count), excerpt(heard, first, count))

    feed(0, canceller.latency)
    for rows in batches(len(heard), block):
        checkpoint()
        yield rows, feed(rows.start + canceller.latency, rows.stop - rows.start)


def _removed_db(heard: Floats, left: Floats) -> float:
    return float(decibels((heard @ heard + TINY) / (left @ left + TINY)))
