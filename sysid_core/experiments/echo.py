"""A call in which the far-end talker changes place midway, with its echo cancelled three ways."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.signals import distortion, half_wave
from sysid_core.arrays import Floats, decibels, within
from sysid_core.cache import stage
from sysid_core.experiments.block_canceller import cancel_in_blocks
from sysid_core.experiments.conference import NearEnd, far_end, trained
from sysid_core.linalg.excitation import Excitation

BLOCK_SECONDS, MEMORY_SECONDS = 0.125, 2.0


@dataclass(frozen=True)
class Call:
    near: NearEnd = NearEnd()  # noqa: RUF009
    correlation: float = 0.99
    snr: float = 20.0
    signal: str = "speech"
    seconds: float = 6.0

    def __post_init__(self) -> None:
        within(self.seconds, "The call's length (s)", 1, 3600)


@dataclass(frozen=True, eq=False)
class Cancellation:
    """One canceller so far. `played` (loudspeakers, samples), `echo` and `residual` (what is sent
    back, with the noise) are signals; the curves have one value for each block."""

    played: Floats
    echo: Floats
    residual: Floats
    misalignment_db: Floats
    reduction_db: Floats


@dataclass(frozen=True, eq=False)
class Echoes:
    """`cancellers` has "ls", "rectifier" (least squares on rectified signals) and "global-pca"."""

    call: Call
    cancellers: dict[str, Cancellation]
    progress: float

    @property
    def move(self) -> int:
        """The first block after the talker has moved."""
        return round(self.call.seconds / 2 / BLOCK_SECONDS)

    def sent_after_move_db(self, name: str) -> float:
        """What is sent back in the second after the move, noise and all, over the echo."""
        run, fs = self.cancellers[name], self.call.near.fs
        start = round(self.call.seconds / 2 * fs)
        sent, echo = (signal[start : start + fs] for signal in (run.residual, run.echo))
        return float(decibels(sent @ sent / (echo @ echo)))

    @property
    def distortion_db(self) -> float:
        played = [self.cancellers[name].played for name in ("ls", "rectifier")]
        return float(decibels(distortion(*played)))


@stage
def _signals(
    near: NearEnd, correlation: float, signal: str, seconds: float, rectifier: float
) -> tuple[Floats, Floats, Floats, Floats]:
    """What is played, the true response, its echo, and noise of unit variance."""
    samples = round(seconds * near.fs)
    played = half_wave(far_end(near, correlation, samples, signal, moves=True), rectifier)
    # A loudspeaker radiates no offset, and rectifying adds one.
    played -= played.mean(axis=1, keepdims=True)
    truth = near.left_out(1)[0]
    echo = Excitation(played, near.taps).convolve(truth)[:samples]
    return played, truth, echo, np.random.default_rng([near.seed, 4]).standard_normal(samples)


def _cancel(
    call: Call, rectifier: float, learned: bool, dimension: int | None
) -> Iterator[Cancellation]:
    near, scene = call.near, (call.near, call.correlation, call.signal, call.seconds)
    played, truth, echo, noise = _signals(*scene, rectifier)
    noise = noise * _signals(*scene, 0.0)[2].std() / 10 ** (call.snr / 20)
    block = round(BLOCK_SECONDS * near.fs)
    blocks = cancel_in_blocks(
        trained(near) if learned else None, played, echo + noise,
        taps=near.taps, dimension=dimension, block=block, memory=round(MEMORY_SECONDS * near.fs),
    )  # fmt: skip
    sent, misalignments, reductions = np.zeros(len(echo)), [], []
    for index, (residual, response) in enumerate(blocks):
        stop = index * block + len(residual)
        sent[index * block : stop] = residual
        recent = slice(max(0, stop - 2 * block), stop)  # two blocks bridge the pauses of speech
        misalignments.append(np.sum((response - truth) ** 2) / np.sum(truth**2))
        reductions.append(np.sum(echo[recent] ** 2) / np.sum((sent[recent] - noise[recent]) ** 2))
        yield Cancellation(played, echo, sent[:stop], decibels(misalignments), decibels(reductions))


def echoes(call: Call, dimension: int | None = None, rectifier: float = 0.5) -> Iterator[Echoes]:
    """Run the three cancellers side by side, block by block."""
    within(rectifier, "The rectifier's strength", 0, 1)
    runs = {
        "ls": _cancel(call, 0.0, False, None),
        "rectifier": _cancel(call, rectifier, False, None),
        "global-pca": _cancel(call, 0.0, True, dimension),
    }
    for step in zip(*runs.values(), strict=True):
        progress = len(step[0].residual) / len(step[0].echo)
        yield Echoes(call, dict(zip(runs, step, strict=True)), progress)
