"""Fozunbal's scene: loudspeakers that play one far-end talker into a room with a microphone."""

from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.room import Room
from sysid_core.acoustics.signals import source_signal
from sysid_core.acoustics.simulator import simulate
from sysid_core.arrays import Floats, one_of, whole_number, within
from sysid_core.cache import stage
from sysid_core.linalg.excitation import Excitation
from sysid_core.models.model import Model, fit
from sysid_core.models.training import MOST_LOUDSPEAKERS, TrainingSet
from sysid_core.parallel import thread_map

LAYOUTS = {"table": "Microphone moves over a table", "pairs": "Random pairs (the paper's)"}
ROOM = Room((5.0, 10.0, 3.0), absorption=0.2)  # the paper's
TABLE_CENTRE, TABLE_SIZE = np.array([2.3, 3.1, 0.8]), np.array([0.8, 0.5, 0.0])
FAR_ROOM = Room((4.5, 5.5, 2.8), t60=0.3)
TALKER_PLACES = ((1.4, 2.9, 1.3), (3.2, 3.4, 1.5))


@dataclass(frozen=True)
class NearEnd:
    """The room whose echo is to be cancelled, and its `size` training responses."""

    layout: str = "table"
    loudspeakers: int = 2
    size: int = 2000
    fs: int = 8000
    taps: int = 500
    high_pass: bool = False
    centred: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        one_of(self.layout, "layout", LAYOUTS)
        whole_number(self.loudspeakers, "loudspeakers", 1, MOST_LOUDSPEAKERS)
        whole_number(self.size, "The training size", 2, 100_000)
        whole_number(self.seed, "seed", 0, 2**32 - 1)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Random responses (count, loudspeakers, taps), and the microphone's positions."""

        def heard(at: Floats, points: Floats) -> Floats:
            return simulate(ROOM, at, points, self.fs, self.taps, self.high_pass)

        if self.layout == "pairs":
            points = 0.1 + rng.random((count, 1 + self.loudspeakers, 3)) * np.subtract(
                ROOM.size, 0.2
            )
            return np.array(list(thread_map(lambda p: heard(p[0], p[1:]), points))), points[:, 0]
        mics = TABLE_CENTRE + (rng.random((count, 3)) - 0.5) * TABLE_SIZE
        speakers = np.linspace((1.2, 0.6, 1.3), (3.9, 0.6, 1.3), self.loudspeakers)
        return np.stack([heard(speaker, mics) for speaker in speakers], axis=1), mics  # reciprocity

    def training_set(self) -> TrainingSet:
        responses, mics = self.draw(self.size, np.random.default_rng([self.seed, 0]))
        responses.flags.writeable = False
        # With random pairs, the microphone's position alone does not determine the response.
        return TrainingSet(responses, self.fs, mics if self.layout == "table" else None)

    def left_out(self, count: int) -> Floats:
        """Responses from the same distribution that training never saw."""
        return self.draw(count, np.random.default_rng([self.seed, 1]))[0]


@stage
def trained(near: NearEnd) -> Model:
    return fit(near.training_set(), centred=near.centred)


def far_end(
    near: NearEnd, correlation: float, samples: int, signal: str = "noise", *, moves: bool = False
) -> Floats:
    """The loudspeakers' signals, (loudspeakers, samples), at unit power.

    x_l = √c (g_l ∗ s) + √(1 − c) w_l: the talker s through the far room to microphone l, and
    white noise of that channel's own. At c = 1, A′A is singular. If the talker
    `moves`, the g_l change midway.
    """
    within(correlation, "The channel correlation", 0, 1)
    rng = np.random.default_rng([near.seed, 2])
    talker = source_signal(signal, samples, near.fs, rng)
    # Far-end responses shorter than the echo path are what makes the answer not unique.
    taps = max(near.taps // 2, round(0.01 * near.fs))
    mics = np.linspace((1.9, 1.2, 1.0), (2.6, 1.2, 1.0), near.loudspeakers)
    first_half = np.arange(samples) < (samples // 2 if moves else samples)
    picked_up = np.zeros((near.loudspeakers, samples))
    for place, active in zip(TALKER_PLACES, (first_half, ~first_half), strict=True):
        speech = Excitation((talker * active)[None], taps)
        picked_up += [
            speech.convolve(g)[:samples] for g in simulate(FAR_ROOM, place, mics, near.fs, taps)
        ]
    picked_up /= picked_up.std(axis=1, keepdims=True)
    own = rng.standard_normal(picked_up.shape)
    return np.sqrt(correlation) * picked_up + np.sqrt(1 - correlation) * own
