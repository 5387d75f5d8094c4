"""The canceller's member that follows a position through the wave field, and finds it again."""

from collections import deque
from collections.abc import Callable

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.models.model import Model
from sysid_core.streaming.lookout import Lookout
from sysid_core.streaming.track import Track

_TRIAL_STEPS = 5  # that a rival track gets
_WINNING = 0.9  # nats a frequency, over its steps, by which it must leave less; twice if locked
_SOUND = 0.01  # of the microphone: less echo is silence, and less residual needs no lookout
_GOOD_BAND = 600  # Hz in which a step must be clear; a near-end talker leaves that much free
# Such a step earns the track some credit, in seconds, and any other with sound in it spends its
# length. With enough credit the track is locked.
_EARNED, _LOCKED, _MOST_CREDIT = 0.12, 0.3, 1.0
_LACKING = 0.25  # of the predicted echo's energy, that a microphone seldom lacks by chance
_VAGUE = 0.06  # metres, uncertain or gone unheard, past which a position is not reported
_ALIGN_SECONDS = 0.1


class Tracker:
    """Keeps one `Track`, and tries a rival wherever the `Lookout` sees a better place."""

    def __init__(self, model: Model, hop: int) -> None:
        assert model.field is not None
        self._field, self._hop, self._training = model.field, hop, model.training
        self._field.prepare()
        self._lookout = Lookout(model, hop)
        self._track: Track | None = None
        self._rival: Track | None = None
        self._tried: deque[int] = deque(maxlen=3)
        self._steps = self._trial = 0
        self._lead = self._credit = self._coasted = 0.0

    @property
    def _is_locked(self) -> bool:
        return self._credit > _LOCKED

    def position(self, later: int) -> Floats | None:
        """(3,) metres, so many samples after the last step; None while it is not known."""
        if self._track and self._is_locked and self._coasted + self._track.uncertainty < _VAGUE:
            return self._track.position(later)
        return None

    @property
    def response(self) -> Floats:
        """(loudspeakers, taps)"""
        response = self._track.response if self._track else np.zeros(self._training.size)
        return response.reshape(-1, self._training.taps)

    def step(self, far: Floats, heard: Floats, path: Callable[[], tuple[int, Floats]]) -> Floats:
        """The echo (hop,) in `heard`.

        `far` (loudspeakers, samples) is the far end's history up to this step's end. `path` gives
        an untrained estimate of the echo path, after the lag of its first tap.
        """
        seconds, self._steps = self._hop / self._training.fs, self._steps + 1
        echo = self._track.step(far, heard) if self._track else np.zeros(self._hop)
        energy, left = heard @ heard, np.sum((heard - echo) ** 2)
        if self._track:
            self._judge(self._track, seconds, float(energy), float(echo @ echo), left)
        if left <= _SOUND * energy and not self._rival:
            return echo
        if not self._is_locked and self._steps % round(_ALIGN_SECONDS / seconds) == 0:
            self._lookout.align(*path())
        self._lookout.see(far, heard, echo)
        if not self._rival:
            self._propose()
        return self._contest(far, heard, echo) if self._rival else echo

    def _judge(self, track: Track, seconds: float, heard: float, echo: float, left: float) -> None:
        """From the energies of one step."""
        self._coasted = 0 if track.clear_band else self._coasted + track.stride
        if track.is_outside:
            self._credit = 0
        elif track.clear_band > _GOOD_BAND:
            self._credit = min(self._credit + _EARNED, _MOST_CREDIT)
        elif echo > _SOUND * heard:
            # A near-end talker adds to the microphone, while a wrong position takes from the echo.
            is_wrong = echo > heard / 2 and heard - left < echo * (1 - _LACKING)
            self._credit = max(self._credit - (_EARNED if is_wrong else seconds), 0)

    def _propose(self) -> None:
        if found := self._lookout.rival(self._tried):
            self._rival = Track(self._field, self._hop, *found, self._lookout.lag)
            self._tried.append(found[0])
            self._trial, self._lead = 0, 0.0

    def _contest(self, far: Floats, heard: Floats, echo: Floats) -> Floats:
        assert self._rival is not None
        other = self._rival.step(far, heard)
        self._trial += 1
        self._lead = max(self._lead, 0) + (
            self._track.misfit - self._rival.misfit if self._track else np.inf
        )
        if self._lead > _WINNING * (2 if self._is_locked else 1):
            self._track, self._rival, self._credit = self._rival, None, 0
            return other
        if self._trial >= _TRIAL_STEPS:
            self._rival = None
        return echo
