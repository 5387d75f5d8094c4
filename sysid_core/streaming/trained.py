"""The members that use a model."""

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.models.model import Model, fit
from sysid_core.models.training import TrainingSet
from sysid_core.recording.timing import retimed
from sysid_core.streaming.framing import Framing, History
from sysid_core.streaming.priors import ComponentPrior
from sysid_core.streaming.refit import Refit
from sysid_core.streaming.tracker import Tracker
from sysid_core.streaming.untrained import Untrained


def at_rate(model: Model, fs: float) -> Model:
    """The model of the same responses, sampled at `fs`."""
    training = model.training
    if fs == training.fs:
        return model

    def resampled() -> Model:
        responses = training.rows(np.arange(len(training))).reshape(-1, *training.shape)
        responses = retimed(responses, fs / training.fs) * (training.fs / fs)
        return fit(TrainingSet(responses, fs, training.positions), model.k, centred=model.centred)

    return model.part(("at rate", fs), resampled)


class InSubspace:
    """A `Refit` of the model's principal components."""

    def __init__(
        self, framing: Framing, model: Model, untrained: Untrained,
        dimension: int | None, memory: float,
    ) -> None:  # fmt: skip
        self._prior, self._untrained = ComponentPrior(framing, model, dimension), untrained
        self._fit = Refit(framing, self._prior, memory)
        untrained.followers.append(self._fit)

    @property
    def response(self) -> Floats:
        return self._fit.response

    def step(self, far: Floats, heard: Floats, is_muted: bool) -> Spectra:
        """The echo in the last frame."""
        fit, arrival = self._fit, self._untrained.arrival
        is_outside = arrival is not None and not -2 <= arrival - fit.lag < fit.response.shape[1]
        if arrival is not None and is_outside:
            fit.lag = arrival - self._prior.peak
            fit.restart(0, 0)
        echo = fit.predict(far)
        if not is_muted:
            fit.update(far, heard, self._untrained.gain)
        return echo


class InField:
    """A `Tracker` of the position in the model's wave field."""

    def __init__(self, framing: Framing, model: Model, untrained: Untrained) -> None:
        self._framing, self._fit = framing, untrained.fit
        self.tracker, self._echo = Tracker(model, framing.hop), History(framing.size)

    @property
    def response(self) -> Floats:
        return self.tracker.response

    def step(self, far: Floats, heard: Floats, is_muted: bool) -> Spectra:
        """The echo in the last frame."""
        fit, last = self._fit, heard[-self._framing.hop :]
        self._echo.push(self.tracker.step(far, last, lambda: (fit.lag, fit.response)))
        return self._framing.spectrum(self._echo.samples)
