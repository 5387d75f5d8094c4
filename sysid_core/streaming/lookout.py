"""Where in the trained region, and how late, the latest sound seems to come from."""

from collections.abc import Container

import numpy as np
from numpy.fft import irfft, rfft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import next_fast_len

from sysid_core.acoustics.room import Room
from sysid_core.arrays import Floats, Ints, excerpt
from sysid_core.models.anchors import Anchors
from sysid_core.models.model import Model

_PRODUCTS = 4e6  # multiplications a step, which set how many of its samples are looked at
_FEWEST_SAMPLES = 4
_MEMORY = 0.75  # of the sums, from one step to the next
_EMPHASIS = 0.6  # of the first difference: a voice's bass alone fits half the room
_AT_ONCE = 24  # anchors that are tried against an echo path in one step
_BETTER = 0.9  # of what the echo found leaves, which an anchor must leave less than
_FADING = 0.95  # of the best match so far, from one try to the next
_CLEARLY = 1.1  # times the match at the present lag, before another is taken


class Lookout:
    """Passes the far end through every anchor's response, and compares each with the microphone.

    `lag` is the number of samples by which the model's tap 0 is taken to be late.
    """

    def __init__(self, model: Model, hop: int) -> None:
        training, anchors = model.training, model.anchors
        self._taps, self._shape = training.taps, (-1, training.loudspeakers, training.taps)
        self._training, self._members = training, anchors.members
        self._watched = _watched(anchors, training.fs)
        is_whole = len(self._watched) == len(anchors.directions)
        self._directions = anchors.directions if is_whole else anchors.directions[self._watched]
        count = int(np.clip(_PRODUCTS / self._directions.size, _FEWEST_SAMPLES, hop - 1))
        self._samples = np.linspace(0, hop - 2, count).astype(int)
        self._sums = np.zeros((4, len(self._directions)))
        self._next, self._match = 0, 0.0
        self.lag = 0

    def see(self, far: Floats, heard: Floats, echo: Floats) -> None:
        """One step: the far end's history, the microphone (hop,) and the echo found in it."""
        length = self._taps + len(heard) - 1
        played = _emphasised(excerpt(far, far.shape[1] - self.lag - length, length))
        level = np.abs(played).max() or 1
        windows = sliding_window_view((played / level).astype(np.float32), self._taps, axis=1)
        rows = windows[:, self._samples, ::-1].swapaxes(0, 1).reshape(len(self._samples), -1)
        outputs = level * (self._directions @ rows.T).astype(float)
        y, left = _emphasised(np.array([heard, heard - echo]))[:, self._samples]
        sums = outputs @ y, np.vecdot(outputs, outputs), y @ y, left @ left
        self._sums = _MEMORY * self._sums + np.broadcast_arrays(*sums)

    def rival(self, tried: Container[int]) -> tuple[int, float] | None:
        """An anchor that leaves less than the echo found does, and its gain. Of the best few, one
        that was not `tried` lately goes first."""
        overlaps, energies, heard, left = self._sums
        gains = overlaps / (energies + 1e-300)
        missed = heard - gains * overlaps
        best = [int(one) for one in np.argsort(missed)[:4] if missed[one] < _BETTER * left[one]]
        if not best or not gains[one := min(best, key=lambda one: self._watched[one] in tried)]:
            return None
        anchor = int(self._watched[one])
        return anchor, gains[one] / np.linalg.norm(self._training.rows(self._members[anchor][:1]))

    def align(self, first: int, path: Floats) -> None:
        """Take the lag at which an echo path (loudspeakers, L), from lag `first` on, clearly
        matches an anchor best. Each call tries the next few anchors."""
        if not path.any():
            return
        some = (self._next + np.arange(min(_AT_ONCE, len(self._directions)))) % len(
            self._directions
        )
        self._next = some[-1] + 1
        length = next_fast_len(path.shape[1] + self._taps, real=True)
        spectra = rfft(self._directions[some].reshape(self._shape), length).conj()
        products = irfft(
            (spectra * rfft(path / np.linalg.norm(path), length).astype(np.complex64)).sum(axis=1),
            length,
        )
        matches = np.roll(np.abs(products).max(axis=0), self._taps)
        lags = first - self._taps + np.arange(length)
        self._match = max(_FADING * self._match, matches[lags == self.lag].max(initial=0))
        if matches.max() > _CLEARLY * self._match:
            self.lag, self._match = int(lags[matches.argmax()]), matches.max()
            self._sums[:] = 0


def _watched(anchors: Anchors, fs: float) -> Ints:
    """All of them or, of a large set, one in each cube of half the shortest wavelength."""
    if anchors.positions is None or anchors.directions.size <= _PRODUCTS:
        return np.arange(len(anchors.directions))
    cubes = np.floor(anchors.positions * fs / Room.c)
    return np.sort(np.unique(cubes, axis=0, return_index=True)[1])


def _emphasised(signals: Floats) -> Floats:
    return signals[..., 1:] - _EMPHASIS * signals[..., :-1]
