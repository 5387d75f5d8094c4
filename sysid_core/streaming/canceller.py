"""`EchoCanceller`: blocks of any length in, and as many samples out."""

import contextlib

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.acoustics.simulator import MOST_TAPS
from sysid_core.arrays import Floats, excerpt, finite_samples, whole_number, within
from sysid_core.models.model import Model
from sysid_core.models.training import MOST_LOUDSPEAKERS
from sysid_core.parallel import serial_blas
from sysid_core.streaming.delay import LONGEST_SECONDS
from sysid_core.streaming.framing import Framing, History
from sysid_core.streaming.guard import Guard
from sysid_core.streaming.mix import ModelMix
from sysid_core.streaming.refit import FRAMES
from sysid_core.streaming.trained import InField, InSubspace, at_rate
from sysid_core.streaming.untrained import Untrained

_ECHO_SECONDS, _MEMORY_SECONDS = 0.128, 2.0


class EchoCanceller:
    """Removes from a microphone's signal the echo of what 1 to 8 loudspeakers play.

    `fs` is the rate of both signals, by default the model's. `taps` is the echo's length after any
    delay, by default 128 ms or the model's if that is longer. With a `dimension`, the model is used
    through Fozunbal's Eq. (12). Old sound fades from the estimate in `memory` samples (2 s).

    The output is `latency` samples late, and no quarter second of it is more than 1 dB louder than
    the microphone.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> x = np.random.default_rng(0).standard_normal(8000)
    >>> y = np.convolve(x, [0, 0.5, -0.25])[:8000]
    >>> canceller = sysid.EchoCanceller(fs=8000)
    >>> for start in range(0, 8000, 160):
    ...     out = canceller.process(x[start : start + 160], y[start : start + 160])
    >>> canceller.response[1:3].round(2).tolist()
    [0.5, -0.25]
    """

    def __init__(
        self,
        model: Model | None = None,
        fs: float | None = None,
        *,
        taps: int | None = None,
        loudspeakers: int | None = None,
        dimension: int | None = None,
        memory: int | None = None,
    ) -> None:
        if not isinstance(model, Model | None):
            raise TypeError(f"model must come from fit, or be None, not {type(model).__name__}.")
        if fs is None and model is None:
            raise ValueError("Without a model, give the signals' sample rate as fs.")
        self.fs = within(
            model.training.fs if model and fs is None else fs or 0, "fs", 1000, 192_000
        )
        self.loudspeakers = _loudspeakers(model, loudspeakers)
        if model is None and dimension is not None:
            raise ValueError(f"dimension = {dimension} needs a model.")
        model = model and at_rate(model, self.fs)
        if taps is None:
            taps = max(round(_ECHO_SECONDS * self.fs), model.training.taps if model else 0)
        reach = whole_number(taps, "taps", 1, MOST_TAPS)
        self.taps = model.training.taps if model else reach
        fading = _MEMORY_SECONDS * self.fs if memory is None else within(memory, "memory", 1, 2**31)

        framing = self._framing = Framing(self.fs)
        self.latency = framing.size - 1
        self._untrained = Untrained(framing, self.loudspeakers, reach, fading)
        self._trained: InField | InSubspace | None = None
        if model and dimension is None and model.field is not None:
            self._trained = InField(framing, model, self._untrained)
        elif model:
            self._trained = InSubspace(framing, model, self._untrained, dimension, fading)
        self._mix, self._guard = ModelMix(framing.bins), Guard(self.fs)
        self._model_loss = 0.0 if dimension is None else -np.inf

        stretch = (FRAMES + 4) * framing.size // 2
        longest = round(LONGEST_SECONDS * self.fs) + max(reach, self.taps) + stretch
        self._far, self._heard = History(self.loudspeakers, longest), History(stretch)
        self._echo = np.zeros(framing.size)
        self._waiting, self._filled = np.zeros((self.loudspeakers + 1, framing.hop)), 0
        self._ready, self._hops = np.zeros(framing.hop - 1), 0
        self._units = np.zeros(2)  # each signal's first peak, so that no level can overflow

    @property
    def position(self) -> Floats | None:
        """(3,) metres at the last sample given, while a model's wave field shows where the source
        or microphone is."""
        if isinstance(self._trained, InField):
            return self._trained.tracker.position(self._filled)
        return None

    @property
    def delay(self) -> int | None:
        """The samples by which the strongest echo follows the far end, once that is clear."""
        return self._untrained.arrival

    @property
    def drift(self) -> float:
        """The parts per million by which the microphone's clock is fast."""
        return 1e6 * float(self._untrained.fit.drift)

    @property
    def response(self) -> Floats:
        """The echo path, (taps,) or (loudspeakers, taps).

        It starts at lag 0, or shortly before the echo if `delay` is longer than the response.
        """
        fit = self._untrained.fit
        if self._trained and (self._model_loss < 0.05 or self.position is not None):
            response = self._trained.response
        else:
            first = -fit.lag if (self.delay or 0) < self.taps else 0
            response = excerpt(fit.shifted_response, first, self.taps)
        response = response * (self._units[1] / self._units[0] if self._units.all() else 1)
        return response[0] if self.loudspeakers == 1 else response

    def process(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """The next len(y) samples of output.

        x (samples,) or (loudspeakers, samples) was played while y (samples,) was heard. A block
        that is refused changes nothing.
        """
        block, hop = self._checked(x, y), self._framing.hop
        count, done, pieces = block.shape[1], 0, [self._ready]
        # Only a model has products large enough for BLAS to start its threads.
        with serial_blas if self._trained else contextlib.nullcontext():
            while done < count:
                taken = min(hop - self._filled, count - done)
                self._waiting[:, self._filled :][:, :taken] = block[:, done : done + taken]
                done, self._filled = done + taken, (self._filled + taken) % hop
                if not self._filled:
                    pieces.append(self._step(self._waiting[:-1], self._waiting[-1]))
        output = np.concatenate(pieces)
        self._ready = output[count:].copy()
        return output[:count]

    def _checked(self, x: ArrayLike, y: ArrayLike) -> Floats:
        far, heard = (
            finite_samples(x, "The far end x"),
            finite_samples(y, "The microphone signal y"),
        )
        if heard.ndim != 1:
            raise ValueError(f"y has shape {heard.shape}; it must be one channel, (samples,).")
        if far.ndim not in (1, 2) or len(np.atleast_2d(far)) != self.loudspeakers:
            raise ValueError(
                f"x has shape {far.shape}, but this canceller has {self.loudspeakers} "
                "loudspeaker(s). Give (loudspeakers, samples), with time last."
            )
        if far.shape[-1] != len(heard):
            raise ValueError(
                f"x has {far.shape[-1]} samples and y has {len(heard)}; they must be equally long."
            )
        return np.vstack([far, heard])

    def _step(self, played: Floats, recorded: Floats) -> Floats:
        framing, hop, units = self._framing, self._framing.hop, self._units
        if not units.all():
            peaks = abs(played).max(), abs(recorded).max()
            units[:] = np.where(units, units, self._first_units(*peaks))
        self._far.push(played / (units[0] or 1))
        self._heard.push(recorded / (units[1] or 1))
        far, heard = self._far.samples, self._heard.samples
        spectrum = framing.spectrum(heard)
        is_muted = not heard[-hop // 8 :].any()  # or the call has ended
        left = self._untrained.step(far, heard, spectrum, is_muted)
        if self._trained:
            # A mix of its own, so that the untrained members never depend on the model.
            errors = np.stack([left, spectrum - self._trained.step(far, heard, is_muted)])
            left = self._mix.held(errors) if is_muted else self._mix.step(errors)
            self._model_loss = 0.9 * self._model_loss + 0.1 * self._mix.losses[1]
        self._echo = excerpt(self._echo, hop, framing.size) + framing.sound(spectrum - left)
        frame = heard[-framing.size :]
        if is_muted:
            self._echo[len(np.trim_zeros(frame, "b")) :] = 0
        return self._guard.subtract(frame, self._echo[:hop]) * units[1]

    def _first_units(self, far_peak: float, peak: float) -> tuple[float, float]:
        if np.isinf(self._model_loss):  # Eq. (12) takes the model's mean at its own level
            return 1, 1
        return far_peak, peak


def _loudspeakers(model: Model | None, count: int | None) -> int:
    if model is None:
        return whole_number(1 if count is None else count, "loudspeakers", 1, MOST_LOUDSPEAKERS)
    training = model.training
    if training.microphones > 1:
        raise ValueError(
            f"The model was trained on {training.microphones} microphones; a canceller has one."
        )
    if count not in (None, training.loudspeakers):
        raise ValueError(
            f"loudspeakers = {count}, but the model was trained on {training.loudspeakers}."
        )
    return training.loudspeakers
