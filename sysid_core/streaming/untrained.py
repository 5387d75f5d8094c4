"""The members that need no model, and the decisions that they share."""

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.linalg.frames import power
from sysid_core.streaming.bank import Bank
from sysid_core.streaming.delay import DelayFinder
from sysid_core.streaming.framing import TINY, Framing
from sysid_core.streaming.mix import Mix
from sysid_core.streaming.priors import DecayPrior
from sysid_core.streaming.refit import FRAMES, Refit
from sysid_core.streaming.trim import Trim

# Tuned on double talk in simulated and measured rooms. Losses are in nats a bin.
_SLACK = 0.1  # by which another member may beat the fit in a hop, with no jump suspected
_JUMP = 1.5  # the sum of the rest that means a jump
_WORKING = -0.5  # a loss below which the echo is being cancelled
_SURPRISE = 10  # the factor by which the gain may prove wrong before all starts again
_USUAL = 2  # times the fit's usual lag behind the best member, which is no sign of a jump either
_SETTLING = 30  # hops after a start, in which the fit may be behind by any amount
_HARM_SLACK, _HARM = 0.03, 0.15  # the same test, of the slow filter against the microphone
_NOISE_KEPT = 0.5  # of the near end's power, from hop to hop
_GAIN_KEPT = 0.998  # of the gain's sums, from hop to hop
_FIT_KEPT = 0.3  # of the response, after a jump


class Untrained:
    """Mixes the untouched microphone, a `Refit`, a `Bank` and a `Trim` of their mix.

    It tells them when to start again, and with them the `followers`: fits with other priors.
    """

    def __init__(self, framing: Framing, loudspeakers: int, taps: int, memory: float) -> None:
        self._framing, self._taps = framing, taps
        self.fit = Refit(framing, DecayPrior(framing, loudspeakers, taps), memory)
        self.followers: list[Refit] = []
        self._bank = Bank(framing, loudspeakers, taps)
        self._finder = DelayFinder(framing, loudspeakers)
        self._mix = Mix(3 + len(self._bank), framing.bins)
        self._trim = Trim(framing.bins)
        self._noise = np.zeros(framing.bins)
        self._products = np.zeros(2)
        self.gain = self._assumed_gain = self._loss = self._suspicion = self._far_energy = 0.0
        self._suspect_hops = self._settled_hops = 0
        self._usual, self._harm = 1.0, 0.0
        self.arrival: int | None = None  # the lag of the strongest one

    def step(self, far: Floats, heard: Floats, spectrum: Spectra, is_muted: bool) -> Spectra:
        """What is left of `spectrum`, which is that of the last frame of `heard`."""
        framing, bank = self._framing, self._bank
        played = framing.spectrum(far)
        if (arrival := self._finder.step(played, spectrum)) is not None:
            self._aim(arrival, far)
        if bank.lag:
            played = framing.spectrum(far[:, : -bank.lag])
        self._follow_gain(float(power(played).sum()), float(power(spectrum).sum()))
        echoes = np.zeros((3 + len(bank), framing.bins), complex)
        echoes[1] = self.fit.predict(far)
        bank.predict(played, echoes[2:-1])
        echoes[-1] = echoes[2]
        steady = self._mix.held(echoes)
        echoes[-1] = self._trim.factor * steady
        errors = spectrum - echoes
        if is_muted:  # which says nothing of the path, or of the members
            return self._mix.held(errors)
        left = self._mix.step(errors)
        self._noise += (1 - _NOISE_KEPT) * (power(left) - self._noise)
        self._trim.update(steady, spectrum - steady, self._noise)
        bank.update(errors[2:-1], self._noise, self.fit.drift * framing.hop)
        self._watch(self._mix.losses[:-1])
        self.fit.update(far, heard, self.gain)
        return left

    def _follow_gain(self, far_energy: float, energy: float) -> None:
        """Regress the microphone's energy on the far end's: faint stretches count little."""
        self._far_energy = far_energy = max(far_energy, 0.7 * self._far_energy)  # echo lingers
        if far_energy**2 <= 1e-6 * self._products[1] or not energy:
            return
        self._products = _GAIN_KEPT * self._products + (far_energy * energy, far_energy**2)
        self.gain = self._products[0] / (self._products[1] + TINY)
        is_working = self._loss < _WORKING
        if self.gain > 1.2 * self._assumed_gain and not is_working:
            self._assumed_gain = self.gain
            self._bank.expect(self.gain)
        elif self.gain < self._assumed_gain / _SURPRISE and not is_working:
            self._assumed_gain = self.gain
            self._bank.restart(self.gain)
            self._restart_fits(4, 0)

    def _restart_fits(self, hops: int, kept: float) -> None:
        for fit in (self.fit, *self.followers):
            fit.restart(hops * self._framing.hop, kept)
        self._suspicion, self._suspect_hops, self._settled_hops = 0.0, 0, 0
        self._usual = 1.0

    def _watch(self, losses: Floats) -> None:
        """Page's cumulative sum of how far the fit is behind the best member."""
        self._loss += 0.02 * (losses[1:].min() - self._loss)
        self._settled_hops += 1
        behind = losses[1] - min(losses[0], losses[2:].min())
        if self._settled_hops < _SETTLING:
            self._usual = max(self._usual, behind)
        self._suspicion = max(self._suspicion + behind - max(_USUAL * self._usual, 0) - _SLACK, 0)
        self._usual += 0.03 * (behind - self._usual)
        self._suspect_hops = self._suspect_hops + 1 if self._suspicion else 0
        self._harm = max(self._harm + losses[2] - _HARM_SLACK, 0)
        if self._harm > _HARM:
            self._bank.doubt()
        if self._suspicion > _JUMP or (self._harm > _HARM and losses[1] > 0):
            self._restart_fits(min(self._suspect_hops, 8) - 1, _FIT_KEPT)
        self._harm *= self._harm <= _HARM

    def _aim(self, arrival: int, far: Floats) -> None:
        """Move the members, if the strongest arrival is not well inside their reach."""
        self.arrival, fit, lead = arrival, self.fit, self._taps // 8
        lag = max(arrival - lead, 0)
        place, energy = arrival - fit.lag, np.sum(fit.response**2, axis=0)
        is_outside = not -2 <= place < self._taps
        is_wasteful = place > 3 * lead and energy[: place - lead].sum() < 0.05 * energy.sum()
        if lag == self._bank.lag and abs(lag - fit.lag) <= 2:
            return
        if is_outside and self._loss < 2 * _WORKING and self._settled_hops > 2 * FRAMES:
            return  # a periodic far end also correlates at other lags
        if is_outside:
            fit.lag, self._products[:], self._assumed_gain, self._loss = lag, 0, 0.0, 0.0
        elif is_wasteful or (fit.lag > 0 and place < lead // 4):
            fit.slide(lag)
        elif lead // 4 <= arrival - self._bank.lag <= place + lead or not (lag or self._bank.lag):
            return
        self._bank.move(lag, far)
        self._bank.restart(self.gain)
