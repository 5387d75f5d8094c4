"""The canceller's exact member: a response in time, refitted to the last moments of the call."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from sysid_core.arrays import Floats, Spectra, excerpt
from sysid_core.streaming.framing import Framing, turns
from sysid_core.streaming.information import applied
from sysid_core.streaming.priors import PathPrior
from sysid_core.streaming.stretch import Stretch

FRAMES = 24  # in a stretch, half a frame apart: 0.8 s
_STEPS = 3  # of conjugate gradients on each stretch
_EAGER_HOPS = 120  # after a start, with a piece of work in each
_REST = 4  # hops from piece to piece after that
_RECYCLED = 6  # earlier directions to which a step is conjugate, across stretches
_FEW_LOUDSPEAKERS = 4  # with more, setting a stretch up is too much work for one hop
_DRIFT = 1e-4  # the spread expected of two clocks' rates
_MOST_DRIFT = 1e-3
_LEAST_SHIFT = 1e-3  # samples; less changes a response by under −50 dB
_OLD = 0.5  # the weight of frames that have left: tiles overstate what they tell
_DRIFT_KEPT = 0.9  # of what is known of the drift, from stretch to stretch
_SILENCE = 1e-3  # of the far end's peak: less teaches nothing


class Refit:
    """Minimises a `Stretch`'s misfit + a `PathPrior`'s + that to what earlier stretches found.

    The work is cut into pieces, one a hop. Frames that leave the stretch are kept as information
    about tiles of the response, which fades in `memory` samples. Clock drift is fitted too: the
    response starts `lag` + `_shift` samples late, which grows by `drift` with each sample.
    """

    def __init__(self, framing: Framing, prior: PathPrior, memory: float) -> None:
        self._framing, self.prior, self._memory = framing, prior, memory
        self._size = next_fast_len(framing.size + prior.origin.shape[1], real=True)
        self.lag, self._shift, self.drift = 0, 0.0, 0.0
        self._drift_known, self._old_drift = _DRIFT**-2, 0.0
        self._loudest = self._gain = 0.0
        self.restart(0, 0)

    def restart(self, samples: int, kept: float) -> None:
        """Forget all but the last `samples`, and go on from the share `kept` of the response."""
        self._age, self._unfolded, self._learned = samples, 0, 0
        self._old: Spectra | None = None
        self._old_pull = np.zeros_like(self.prior.origin)
        self._steps: deque[tuple[Floats, Floats]] = deque(maxlen=_RECYCLED)
        self._work: Iterator[bool] = iter(())
        self._set(kept * self._coordinates if kept else np.zeros(self.prior.size))

    def slide(self, lag: int) -> None:
        """Start a response of plain taps at another lag, and keep what is known of it."""
        by, taps, self.lag = lag - self.lag, self.response.shape[1], lag
        self._set(excerpt(self.response, by, taps).ravel())
        self.restart(self._age, 1)

    @property
    def shifted_response(self) -> Floats:
        """`response` with the fraction of a sample by which the clocks have drifted."""
        if abs(self._shift) < _LEAST_SHIFT:
            return self.response
        turn = turns(-2 * np.pi * self._shift / self._size, self._transfer.shape[1])
        return irfft(self._transfer * turn, self._size)[:, : self.response.shape[1]]

    def _set(self, coordinates: Floats) -> None:
        self._coordinates = coordinates
        self.response = self.prior.origin + self.prior.expand(coordinates)
        self._transfer = rfft(self.response, self._size)

    def predict(self, far: Floats) -> Spectra:
        """The echo in the frame with which `far` ends. Call it once a hop."""
        framing = self._framing
        self._shift += self.drift * framing.hop
        if abs(self._shift) > 1 and -framing.hop < self.lag + self._shift < far.shape[1]:
            self.lag, self._shift = self.lag + int(self._shift), self._shift - int(self._shift)
        recent = rfft(excerpt(far, far.shape[1] - self.lag - self._size, self._size))
        echo = framing.spectrum(irfft((recent * self._transfer).sum(axis=0), self._size))
        return echo * framing.delayed(self._shift)

    def update(self, far: Floats, heard: Floats, gain: float) -> None:
        """Do a hop's share of the work. The path's power is about `gain`."""
        self._age += self._framing.hop
        self._unfolded += self._framing.hop
        frames = min(max(self._age // (2 * self._framing.hop), 1), FRAMES)
        hops = self._age // self._framing.hop
        if not gain or (hops > _EAGER_HOPS and hops % _REST):
            return
        if not next(self._work, False):
            self._work = self._refit(far, heard, frames, gain)
            next(self._work, False)

    def _refit(self, far: Floats, heard: Floats, frames: int, gain: float) -> Iterator[bool]:
        half, prior, tiles = self._framing.size // 2, self.prior, self.prior.tiles
        length = (frames + tiles.frames) * half
        far = excerpt(far, far.shape[1] - self.lag - length, length)
        heard, peak = heard[-(frames + 1) * half :], abs(far).max()
        self._loudest = max(self._loudest * 0.999, peak)
        if peak <= _SILENCE * self._loudest or not heard.any():
            self._unfolded = 0
            return
        times = half * np.arange(1.0 - frames, 1)
        stretch = Stretch(
            self._framing, far, heard, self.response, self._shift + self.drift * times
        )
        leaving = min(self._unfolded // half, frames) if frames == FRAMES else 0
        self._unfolded %= half
        self._learned += 1
        gradient = stretch.pull(stretch.errors) + self._old_pull - self._recall(self.response)
        pauses = [True] * (len(far) > _FEW_LOUDSPEAKERS)
        yield from pauses
        known = stretch.information(0, frames)
        yield from pauses
        penalty, precondition = prior.weigh(
            self.response,
            gain,
            max(1 / self._learned, 0.01),
            known if self._old is None else known + self._old,
        )
        residual = prior.project(gradient) - penalty * self._coordinates
        for step in range(_STEPS):
            if step or pauses:
                yield True
            direction = precondition(residual)
            for earlier, earlier_image in self._steps:
                direction -= (earlier_image @ direction) * earlier
            change = prior.expand(direction)
            echo = stretch.heard_through(change)
            image = prior.project(stretch.pull(echo) + self._recall(change)) + penalty * direction
            if not (curvature := direction @ image) > 1e-9:
                break
            length = residual @ direction / curvature
            self._steps.append((direction, image / curvature))
            self._set(self._coordinates + length * direction)
            residual -= length * image
            stretch.errors -= np.float32(length) * echo
        yield True
        if 2 * frames >= FRAMES:
            self._follow_drift(*stretch.lateness(), times, leaving)
        if leaving:
            self._fold(
                _OLD * stretch.information(0, leaving), np.exp(-leaving * half / self._memory)
            )

    def _recall(self, response: Floats) -> Floats | float:
        tiles = self.prior.tiles
        return 0.0 if self._old is None else tiles.join(applied(self._old, tiles.split(response)))

    def _fold(self, information: Spectra, kept: float) -> None:
        tiles = self.prior.tiles
        pull = tiles.join(applied(information, tiles.split(self.response)))
        self._old_pull = kept * self._old_pull + pull
        self._old = information if self._old is None else kept * self._old + information

    def _follow_drift(self, known: Floats, slopes: Floats, times: Floats, leaving: int) -> None:
        """One Gauss-Newton step on the shift and its rate."""
        if not (total := known.sum()) > 1:
            return
        centre = known @ times / total
        spread = known @ (times - centre) ** 2
        held = self._drift_known * (self.drift - self._old_drift)
        change = (slopes @ (times - centre) - held) / (spread + self._drift_known)
        change = np.clip(self.drift + change, -_MOST_DRIFT, _MOST_DRIFT) - self.drift
        self._shift += slopes.sum() / (total + 1) - change * centre
        self.drift += change
        added = spread * leaving / FRAMES
        self._drift_known = _DRIFT_KEPT * self._drift_known + added + (1 - _DRIFT_KEPT) * _DRIFT**-2
        self._old_drift += (self.drift - self._old_drift) * added / self._drift_known
