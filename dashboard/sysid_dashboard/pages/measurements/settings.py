"""The settings of "Your measurements", with a visitor's files or takes among them."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import param

from sysid_core.estimators.methods import method_for
from sysid_core.experiments.example_files import simulated_files
from sysid_core.files.browser_takes import RoomTake, sweep_wav
from sysid_dashboard.pages.knobs import METHOD_CHOICES
from sysid_dashboard.runtime.own_data import TrainingFiles, Upload
from sysid_dashboard.runtime.settings import FOLDED, HIDDEN, Settings, labelled

_LEAST_TRAINING = 2  # takes


@dataclass(frozen=True)
class Inputs:
    """Each slot's files, and the names of the slots that are `waiting` for more.

    Of `takes`, the newest is the `microphone` and all are the `responses`. Its estimate may learn
    only from the `earlier` ones.
    """

    responses: Upload | None = None
    played: Upload | None = None
    source: Upload | None = None
    microphone: Upload | None = None
    waiting: frozenset[str] = frozenset()
    simulated: bool = False
    takes: tuple[tuple[str, RoomTake], ...] = ()
    earlier: Upload | None = None


@functools.cache
def _example_inputs() -> Inputs:
    responses, source, microphone = (Upload(dict([one])) for one in simulated_files().items())
    return Inputs(responses, None, source, microphone, simulated=True)


def inputs_of(takes: Mapping[str, RoomTake], before: Inputs) -> Inputs:
    """Takes as raw recordings with their source. The set of `before` keeps what it has learned."""
    named = tuple(takes.items())
    sweep = before.source if before.takes else Upload({"sweep.wav": sweep_wav()})

    def upload(some: tuple[tuple[str, RoomTake], ...]) -> Upload:
        return Upload({f"{name}.wav": one.wav for name, one in some})

    def training(some: tuple[tuple[str, RoomTake], ...]) -> Upload | None:
        if len(some) < _LEAST_TRAINING:
            return None
        return before.responses if some == before.takes else upload(some)

    every, earlier = training(named), training(named[:-1])
    return Inputs(every, every and sweep, sweep, upload(named[-1:]), takes=named, earlier=earlier)


class MeasurementsSettings(Settings):
    method = param.Selector(
        default="auto", label="Method", objects=labelled(METHOD_CHOICES),
        doc="The local methods cut the recording into sub-intervals.",
    )  # fmt: skip
    taps = param.Integer(
        None, label="Taps", bounds=(1, 2**20),
        doc="The length of each response. If blank, all taps are kept, or the length is found.",
    )  # fmt: skip
    cancel = param.Boolean(
        False, label="Cancel the echo",
        doc="Takes the recording for a call, and removes what was played from what was heard.",
    )  # fmt: skip
    example = param.Boolean(
        False, label="Use the example, not my data",
        doc="Shows the simulated example. Your files and takes are kept.",
    )  # fmt: skip
    segments = param.Integer(
        50, label="Sub-intervals L′", bounds=(2, 1000), precedence=FOLDED,
        doc="For the local methods.",
    )  # fmt: skip
    trials = param.Integer(
        8, label="Positions left out", bounds=(1, 200), precedence=FOLDED,
        doc="Behind the MSE curves.",
    )  # fmt: skip
    inputs: Any = param.Parameter(Inputs(), precedence=HIDDEN)

    @property
    def used(self) -> Inputs:
        return _example_inputs() if self.example else self.inputs

    @property
    def prior_training(self) -> TrainingFiles | None:
        """The training that the recording's estimate may use: never the recording itself."""
        inputs = self.used
        if not inputs.takes:
            return self.training
        return TrainingFiles(inputs.earlier, inputs.played, self.taps) if inputs.earlier else None

    @property
    def training(self) -> TrainingFiles | None:
        inputs = self.used
        if not inputs.responses or "played" in inputs.waiting:
            return None
        return TrainingFiles(inputs.responses, inputs.played, self.taps)

    @property
    def missing_files(self) -> str:
        inputs = self.used
        if inputs.waiting:
            return "There is no result until all the files are in place."
        if inputs.played and not inputs.responses:
            return "Add the raw recordings to Responses in step 1, or remove the played file."
        if not (inputs.source or inputs.microphone):
            more = "" if inputs.responses else " Responses in step 1 are optional."
            return f"Add a recording in step 2: what was played, and what was heard.{more}"
        if not (inputs.source and inputs.microphone):
            return f"Add what was {'heard' if inputs.source else 'played'} in step 2."
        return ""

    @property
    def lack(self) -> str:
        """What to add next, or nothing if there is all that an estimate needs."""
        if self.missing_files:
            return self.missing_files
        if not self.prior_training:
            try:
                method_for(self.method, None, ())
            except ValueError:
                name = METHOD_CHOICES[self.method]
                if self.used.takes:
                    return f"{name} needs training. Measure three takes, or choose Auto."
                return f"{name} needs training. Add responses in step 1, or choose Auto."
        return ""
