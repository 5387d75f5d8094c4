"""The page "Your measurements": takes of the room, or files; then the result."""

import io
from collections.abc import Callable, Mapping
from typing import IO, Any

import panel as pn
import soundfile

from sysid_core.experiments.example_files import simulated_files
from sysid_core.files.model_file import write_model
from sysid_core.files.response_file import write_response
from sysid_core.streaming.calls import CancelledCall
from sysid_dashboard.pages.measurements.cards import COMPUTATIONS, NOTHING, VIEWS
from sysid_dashboard.pages.measurements.help import QUESTION, TRIES
from sysid_dashboard.pages.measurements.settings import Inputs, MeasurementsSettings, inputs_of
from sysid_dashboard.pages.measurements.slots import PURPOSES, Slot
from sysid_dashboard.pages.measurements.wording import (
    Remark,
    account_of,
    findings_of,
    findings_of_take,
    remark,
)
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime.own_data import Identified, Refusal, Trained
from sysid_dashboard.widgets.recorder import Recorder
from sysid_dashboard.widgets.step import StepHeading
from sysid_dashboard.widgets.stock import STOCK

_EXAMPLE_SLOTS = ("responses", "source", "microphone")
# Links of release 0.1.0 carry these. They belong to files, which a link does not hold.
_ANSWERS = ("channel", "variable", "time_axis", "fs", "loudspeakers", "source_channel", "offset")
# The cards that come first once a call is asked for, and while takes are shown.
_OF_CALL = ("Echo removed", "Listen to the call")
_OF_TAKES = ("Estimate", "Decay", "What movement does", "Does training help?")
_FILL: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": 0}
_STEPS = {
    "display": "grid",
    "gap": "0 14px",
    "grid-template-columns": "repeat(auto-fit, minmax(min(100%, 290px), 1fr))",
}


class MeasurementsPage(Page):
    title = "Your measurements"
    question, tries = QUESTION, TRIES
    settings_type = MeasurementsSettings
    shareable = False
    computations, views = COMPUTATIONS, VIEWS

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
        for button in self._downloads.values():
            button.margin = 4, 2  # three abreast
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
            self._of_takes = inputs_of(takes, self._of_takes) if takes else Inputs()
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
                card.visible = self.board.feeds[name].wanted != NOTHING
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
