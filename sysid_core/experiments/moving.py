"""A loudspeaker moves through Koren's room during a call, and its echo is cancelled three ways."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.layouts import ARC
from sysid_core.acoustics.motion import moving_echo
from sysid_core.acoustics.signals import SIGNALS, resampled, source_signal
from sysid_core.arrays import Floats, decibels, excerpt, one_of, within
from sysid_core.cache import stage
from sysid_core.estimators import nlms
from sysid_core.experiments.training import trained
from sysid_core.experiments.walks import Walk
from sysid_core.streaming.canceller import EchoCanceller

LONGEST_CALL = 30  # seconds
SETTLING_SECONDS = 1.0  # left out of the overall figures
WINDOW_SECONDS = 0.5  # behind each point of a curve; it bridges the pauses of speech
_BLOCK = 1024  # samples between two readings of the position
_BLOCKS_PER_RESULT = 4
_OTHER_VOICE = 0.8  # the near-end talker is the far end's recording, this much as long


@dataclass(frozen=True)
class MovingCall:
    """`snr` is the echo's power over the noise's, in dB. With `double_talk`, a near-end talker as
    loud as the echo speaks through the middle third."""

    walk: Walk = Walk()  # noqa: RUF009
    snr: float = 30.0
    double_talk: bool = False
    signal: str = "speech"
    seconds: float = 4.0

    def __post_init__(self) -> None:
        within(self.snr, "SNR (dB)", -60, 120)
        within(self.seconds, "The call's length (s)", 2, LONGEST_CALL)
        one_of(self.signal, "signal", SIGNALS)

    @property
    def fs(self) -> int:
        return self.walk.scene.fs

    @property
    def talking(self) -> tuple[float, ...]:
        """When the near end starts and stops, in seconds; empty without double talk."""
        return (self.seconds / 3, 2 * self.seconds / 3) if self.double_talk else ()


@dataclass(frozen=True, eq=False)
class Followed:
    """The call so far. `outputs` has "nlms", "untrained" and "trained", aligned with `microphone`.

    `true` and `tracked` are (readings, 3) metres at `times` seconds; `tracked` is NaN while the
    canceller reports no position.
    """

    call: MovingCall
    echo: Floats
    microphone: Floats
    outputs: dict[str, Floats]
    times: Floats
    true: Floats
    tracked: Floats

    @property
    def progress(self) -> float:
        return len(self.outputs["trained"]) / len(self.microphone)

    @property
    def errors(self) -> Floats:
        """Metres between the tracked and the true position, or NaN."""
        return np.linalg.norm(self.tracked - self.true, axis=1)

    @property
    def locked(self) -> float:
        """The share of the readings that have a position."""
        return float(np.isfinite(self.errors).mean())

    @property
    def median_error(self) -> float | None:
        """In metres, or None if there never was a position."""
        return float(np.nanmedian(self.errors)) if self.locked else None

    def removed_db(self, name: str, start: float = SETTLING_SECONDS, stop: float = np.inf) -> float:
        """10 log₁₀ of the echo's energy over that of the echo left, between two times in seconds.

        The noise and the near end are known here, so harm to them counts as echo left.
        """
        output = self.outputs[name]
        span = slice(*np.clip(np.multiply((start, stop), self.call.fs), 0, len(output)).astype(int))
        left = output[span] - self.microphone[span] + self.echo[span]
        return float(decibels(np.sum(self.echo[span] ** 2)) - decibels(left @ left))

    def removed_over_time(self, name: str) -> Floats:
        """The same over the half second before each of `times`."""
        return np.array([self.removed_db(name, end - WINDOW_SECONDS, end) for end in self.times])


@stage
def _far_end(walk: Walk, signal: str, samples: int) -> tuple[Floats, Floats]:
    """What is played, and its echo by the image method."""
    scene = walk.scene
    x = source_signal(signal, samples, scene.fs, np.random.default_rng([scene.seed, 6]))
    return x, moving_echo(scene.responses, walk.positions(samples), x, scene.fs)


def _near_end(call: MovingCall, samples: int) -> Floats:
    """The noise and the talker, for an echo of unit power."""
    rng = np.random.default_rng([call.walk.scene.seed, 7])
    near = rng.standard_normal(samples) / 10 ** (call.snr / 20)
    if call.double_talk:
        start, stop = (round(time * call.fs) for time in call.talking)
        speech = source_signal("speech", 2 * (stop - start), call.fs, rng)
        voice = resampled(speech, _OTHER_VOICE)[: stop - start]
        near[start:stop] += voice / voice.std()
    return near


def followed(call: MovingCall) -> Iterator[Followed]:
    """Run NLMS, and `EchoCanceller` without and with a model of the arc, block by block."""
    scene, samples = call.walk.scene, round(call.seconds * call.fs)
    x, echo = _far_end(call.walk, call.signal, samples)
    y, positions = echo + echo.std() * _near_end(call, samples), call.walk.positions(samples)
    cancellers = {
        "untrained": EchoCanceller(None, fs=call.fs, taps=scene.taps),
        "trained": EchoCanceller(trained(scene, ARC), fs=call.fs, taps=scene.taps),
    }
    latency = max(one.latency for one in cancellers.values())
    late = {name: np.empty(samples + latency + _BLOCK) for name in cancellers}
    plain, tracked = nlms.cancelled(x[None], y, scene.taps), []
    for count, start in enumerate(range(0, samples + latency, _BLOCK), 1):
        stop, blocks = start + _BLOCK, [excerpt(one, start, _BLOCK) for one in (x, y)]
        for name, canceller in cancellers.items():
            late[name][start:stop] = canceller.process(*blocks)
        if stop <= samples:
            position = cancellers["trained"].position
            tracked.append(np.full(3, np.nan) if position is None else position)
        done = min(stop - latency, samples)
        if done == samples or count % _BLOCKS_PER_RESULT == 0:
            outputs = {name: late[name][one.latency :][:done] for name, one in cancellers.items()}
            ends = _BLOCK * np.arange(1, len(tracked) + 1)
            yield Followed(
                call, echo, y, {"nlms": plain[:done]} | outputs,
                ends / call.fs, positions[ends - 1], np.array(tracked),
            )  # fmt: skip
