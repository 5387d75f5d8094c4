"""The page "Your measurements": takes of the room, or files; then the result."""

import functools
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import IO, Any

import panel as pn
import param
import soundfile

from sysid_core.estimators.methods import method_for
from sysid_core.experiments.example_files import simulated_files
from sysid_core.files.browser_takes import RoomTake, sweep_wav
from sysid_core.files.model_file import write_model
from sysid_core.files.response_file import write_response
from sysid_core.streaming.calls import CancelledCall
from sysid_dashboard import figures
from sysid_dashboard.figures.takes import take_changes, take_decay, take_spectrum
from sysid_dashboard.pages.knobs import METHOD_CHOICES
from sysid_dashboard.pages.measurements_help import HELP, QUESTION, TRIES
from sysid_dashboard.pages.measurements_slots import PURPOSES, Slot
from sysid_dashboard.pages.measurements_wording import (
    Remark,
    account_of,
    findings_of,
    findings_of_take,
    remark,
)
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime import own_data
from sysid_dashboard.runtime.feeds import Computation, Job, job
from sysid_dashboard.runtime.own_data import Identified, Refusal, Trained, TrainingFiles, Upload
from sysid_dashboard.runtime.scheduler import Priority
from sysid_dashboard.runtime.settings import FOLDED, HIDDEN, Settings, labelled
from sysid_dashboard.widgets.board import View
from sysid_dashboard.widgets.recorder import Recorder
from sysid_dashboard.widgets.step import StepHeading
from sysid_dashboard.widgets.stock import STOCK

_privately = functools.partial(job, private=True)
_NOTHING = _privately(Refusal)
_EXAMPLE_SLOTS = ("responses", "source", "microphone")
# Links of release 0.1.0 carry these. They belong to files, which a link does not hold.
_ANSWERS = ("channel", "variable", "time_axis", "fs", "loudspeakers", "source_channel", "offset")
_LEAST_TRAINING = 2  # takes
# The cards that come first once a call is asked for, and while takes are shown.
_OF_CALL = ("Echo removed", "Listen to the call")
_OF_TAKES = ("Estimate", "Decay", "What movement does", "Does training help?")
_FILL: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": 0}
_STEPS = {
    "display": "grid",
    "gap": "0 14px",
    "grid-template-columns": "repeat(auto-fit, minmax(min(100%, 290px), 1fr))",
}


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


def _inputs_of(takes: Mapping[str, RoomTake], before: Inputs) -> Inputs:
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


def _of_training(function: Callable[..., Any], settings: MeasurementsSettings, *more: Any) -> Job:
    return _privately(function, settings.training, *more) if settings.training else _NOTHING


def _identified(settings: MeasurementsSettings) -> Job:
    if settings.lack:
        return _NOTHING
    recording = settings.used.source, settings.used.microphone
    options = settings.method, settings.segments, settings.taps
    return _privately(own_data.identified, settings.prior_training, *recording, *options)


def _cancelled(settings: MeasurementsSettings) -> Job:
    if settings.missing_files or not settings.cancel:
        return _NOTHING
    inputs = settings.used
    return _privately(own_data.cancelled, settings.prior_training, inputs.source, inputs.microphone)


def _left_out(settings: MeasurementsSettings) -> Job:
    if not settings.prior_training:
        return _NOTHING
    return _of_training(own_data.left_out, settings, settings.trials)


def _takes(settings: MeasurementsSettings, least: int = 1) -> Job:
    takes = settings.used.takes
    return _privately(dict, takes) if len(takes) >= least else _NOTHING


def _decay(found: Identified, takes: dict[str, RoomTake] | Refusal | None) -> figures.Chart:
    if isinstance(takes, dict):
        return take_decay([*takes.values()][-1])
    return figures.estimate_decay(found)


def _spectrum(found: Identified, takes: dict[str, RoomTake] | Refusal | None) -> figures.Chart:
    return (take_spectrum if isinstance(takes, dict) else figures.estimate_spectrum)(found)


def _view(title: str, chart: Callable[..., figures.Chart], need: str, *extras: str) -> View:
    def captioned(settings: MeasurementsSettings, result: Any, *more: Any) -> figures.Chart:
        if isinstance(result, Refusal):
            return figures.Chart("", "", [], result.message)
        drawn = chart(result, *more)
        whose = "your takes" if settings.used.takes else "your files"
        whose = "simulated example" if settings.used.simulated else whose
        return replace(drawn, basis=", ".join(filter(None, [whose, drawn.basis])))

    return View(title, captioned, (need,), extras, help=HELP[title])


def _positions(found: Trained, identified: Identified | Refusal | None) -> figures.Chart:
    estimate = identified.estimate if isinstance(identified, Identified) else None
    return figures.training_positions(found.model.training, estimate)


class MeasurementsPage(Page):
    title = "Your measurements"
    question, tries = QUESTION, TRIES
    settings_type = MeasurementsSettings
    shareable = False
    computations = {  # noqa: RUF012
        "model": Computation(lambda settings: _of_training(own_data.learned_from, settings)),
        "eigenvalues": Computation(
            lambda settings: _of_training(own_data.eigenvalues_of, settings)
        ),
        "estimate": Computation(_identified),
        "call": Computation(_cancelled),
        "left out": Computation(_left_out, Priority.MORE_TRIALS),
        "takes": Computation(_takes),
        "movement": Computation(lambda settings: _takes(settings, least=2)),
    }
    views = {  # noqa: RUF012
        "estimate": _view(
            "Estimate",
            lambda one: figures.estimated_response(one.estimate, one.method, one.fs),
            "estimate",
        ),
        "spectrum": _view("Frequency response", _spectrum, "estimate", "takes"),
        "responses": _view(
            "Responses", lambda one: figures.training_responses(one.model.training), "model"
        ),
        "left out": _view("Does training help?", figures.left_out_errors, "left out"),
        "decay": _view("Decay", _decay, "estimate", "takes"),
        "movement": _view("What movement does", take_changes, "movement"),
        "listen": _view("Listen", figures.estimate_sounds, "estimate"),
        "positions": _view("Positions", _positions, "model", "estimate"),
        "eigenvalues": _view("Cumulative eigenvalues", figures.training_eigenvalues, "eigenvalues"),
        "removed": _view("Echo removed", figures.call_echo_removed, "call"),
        "call": _view("Listen to the call", figures.call_sounds, "call"),
    }

    def __init__(self, *shown: Any) -> None:
        super().__init__(*shown)
        self.slots = {name: Slot(name, self._files_changed) for name in PURPOSES}
        self.recorder = Recorder(self._takes_changed)
        self._of_takes = Inputs()
        self._example = dict(zip(_EXAMPLE_SLOTS, simulated_files().items(), strict=True))
        self._outcome = StepHeading(heading="3. The result", **_FILL)
        self._downloads = {
            "estimate": _download("Response", "response.wav", self._write_response),
            "model": _download("Model", "model.npz", self._write_model),
            "call": _download("Cancelled", "cancelled.wav", self._write_call),
        }
        zones = [slot.zone for slot in self.slots.values()]
        steps = [
            [StepHeading(heading="1. Training (optional)", **_FILL), *zones[:2]],
            [StepHeading(heading="2. A recording", **_FILL), *zones[2:]],
            [self._outcome, pn.Row(*self._downloads.values(), **_FILL)],
        ]
        columns = [
            pn.Column(*step, styles={"gap": "6px", "min-width": "0"}, **_FILL) for step in steps
        ]
        *self._file_steps, self._last_step = columns
        path = pn.Column(*columns, styles=_STEPS, sizing_mode="stretch_width", margin=(0, 0, 10, 0))
        self.main[-1:-1] = [self.recorder, path]
        self.sidebar += [
            pn.pane.HTML("A simulated example, also as a template", **STOCK),
            pn.widgets.Button(label="Load the example", on_click=self._load_example, **STOCK),
            *(
                _download(name, name, lambda stream, content=content: stream.write(content))
                for name, content in self._example.values()
            ),
        ]
        self.board.after_drawing.append(self._show)
        self._load_example()

    def restore(self, query: Mapping[str, str]) -> None:
        super().restore({name: text for name, text in query.items() if name not in _ANSWERS})

    def close(self) -> None:
        """The widgets are left alone: the document that they were in may be gone."""
        super().close()
        for slot in self.slots.values():
            slot.forget()
        self.recorder.close()
        self._of_takes = Inputs()
        self.settings.enter(inputs=Inputs())

    def _load_example(self, *click: Any) -> None:
        for slot in self.slots.values():
            slot.shelf.clear()
            slot.shelf.put(dict([self._example[slot.name]] if slot.name in self._example else []))
        self._simulated = True
        self.recorder.in_use = False
        self._adopt()

    def _files_changed(self) -> None:
        if self._simulated and any(slot.shelf.arrival for slot in self.slots.values()):
            # The example's recording says nothing about a visitor's room, nor the reverse.
            self._simulated = False
            for name, (file, _) in self._example.items():
                self.slots[name].shelf.remove(file)
        self._adopt()

    def _takes_changed(self) -> None:
        takes = self.recorder.takes
        if tuple(takes.items()) != self._of_takes.takes:
            self._of_takes = _inputs_of(takes, self._of_takes) if takes else Inputs()
        self._adopt()

    def _adopt(self) -> None:
        """Show what the visitor has just touched: the takes, or the files."""
        uploads: dict[str, Any] = {name: slot.upload for name, slot in self.slots.items()}
        waiting = frozenset(name for name, slot in self.slots.items() if not slot.shelf.is_settled)
        files = Inputs(**uploads, waiting=waiting, simulated=self._simulated)
        self.settings.enter(inputs=self._of_takes if self.recorder.in_use else files, example=False)
        for slot in self.slots.values():
            slot.zone.refresh()
        self._show()

    def _result(self, name: str) -> Any:
        feed = self.board.feeds.get(name)  # a notebook may show only some of the cards
        return feed and (Refusal(feed.problem) if feed.problem else feed.result)

    def _show(self) -> None:
        """Everything beside the cards, and which of the cards have anything to show."""
        model, found, call = map(self._result, ("model", "estimate", "call"))
        account = account_of(model) if isinstance(model, Trained) else []
        if model is None and self.settings.training:
            account = [remark("Reading…")]
        refused = [found] if found == call else [found, call]
        for name, slot in self.slots.items():
            slot.show([model, *refused], account if name == "responses" else [])
        self._outcome.remarks = self._call_verdict(call) + self._verdict(found)
        for name, button in self._downloads.items():
            is_ready = isinstance(self._result(name), Trained | Identified | CancelledCall)
            button.disabled = not (is_ready and self.board.feeds[name].finished)
        used = self.settings.used
        self._arrange(used)
        for view, card in self.board.cards.items():
            name = view.needs[0]
            if isinstance(result := self._result(name), Refusal):
                card.visible = name == "left out" and bool(result.message)
            else:
                card.visible = self.board.feeds[name].wanted != _NOTHING
            if used.takes and view.title == "Positions":  # a browser knows none
                card.visible = False

    def _arrange(self, used: Inputs) -> None:
        """The steps for files are hidden while the result is not of their files."""
        of_files = not used.takes and used.simulated == self.settings.inputs.simulated
        for step in self._file_steps:
            step.visible = of_files
        self._outcome.heading = "3. The result" if of_files else "The result"
        self._last_step.styles = self._last_step.styles | {
            "grid-column": "auto" if of_files else "1 / -1"
        }
        first = _OF_CALL + _OF_TAKES if used.takes else _OF_CALL
        for view, card in self.board.cards.items():
            order = first.index(view.title) - len(first) if view.title in first else 0
            card.styles = card.styles | {"order": str(order)}

    def _verdict(self, found: Identified | Refusal | None) -> list[Remark]:
        if self.settings.lack or found is None:
            return [remark(self.settings.lack or "Estimating…")]
        names = [name for name, _ in self.settings.used.takes]
        if isinstance(found, Identified):
            return findings_of_take(found, names) if names else findings_of(found)
        if names:  # they have no zone in which to say it
            return [remark(found.message or self._training_problem(), is_problem=True)]
        if found.message and not found.upload:
            return [remark(found.message, is_problem=True)]
        return [remark(f"A file in step {2 if found.upload else 1} needs your attention first.")]

    def _training_problem(self) -> str:
        model = self._result("model")
        return model.message if isinstance(model, Refusal) else "The takes could not be trained on."

    def _call_verdict(self, call: CancelledCall | Refusal | None) -> list[Remark]:
        if isinstance(call, Refusal):
            is_unplaced = call.message and (self.settings.used.takes or not call.upload)
            return [remark(call.message, is_problem=True)] if is_unplaced else []
        if not self.settings.cancel or self.settings.missing_files:
            return []
        if call and call.progress == 1:
            how = "with the model" if self.settings.prior_training else "without a model"
            return [remark(f"Cancelled {how}, the call is {call.overall_db:z.1f} dB quieter.")]
        return [remark("Cancelling the echo…")]

    def _write_call(self, stream: IO[bytes]) -> None:
        call = self._result("call")
        soundfile.write(stream, call.output, round(call.fs), "FLOAT", format="WAV")

    def _write_model(self, stream: IO[bytes]) -> None:
        write_model(self._result("model").model, stream)

    def _write_response(self, stream: IO[bytes]) -> None:
        found = self._result("estimate")
        write_response(found.estimate.response, found.fs, stream, ".wav")


def _download(label: str, filename: str, write: Callable[..., object]) -> Any:
    def content() -> io.BytesIO:
        write(stream := io.BytesIO())
        stream.seek(0)
        return stream

    return pn.widgets.FileDownload(label=label, filename=filename, callback=content, **STOCK)
