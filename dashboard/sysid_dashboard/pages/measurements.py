"""The page "Your measurements"."""

import functools
import io
from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any

import panel_material_ui as pmui
import param

from sysid_core.experiments import own_data
from sysid_core.experiments.example_files import simulated_files
from sysid_core.experiments.own_data import Files
from sysid_core.files.contents import Hints
from sysid_core.files.model_file import write_model
from sysid_core.files.response_file import write_response
from sysid_dashboard import figures
from sysid_dashboard.pages.knobs import METHOD_CHOICES
from sysid_dashboard.pages.page import Page
from sysid_dashboard.runtime.feeds import Call, Source, call
from sysid_dashboard.runtime.scheduler import Priority
from sysid_dashboard.runtime.settings import FOLDED, HIDDEN, Settings, labelled
from sysid_dashboard.widgets.board import View
from sysid_dashboard.widgets.uploads import Dropper

_privately = functools.partial(call, private=True)
_SLOTS = {
    "responses": "Responses, and a CSV of positions",
    "source": "Recording: what was played",
    "microphone": "Recording: what was heard",
}


def _optional(label: str, tip: str, least: int, most: int, *, folded: bool = True) -> Any:
    return param.Integer(
        None, label=label, bounds=(least, most), precedence=FOLDED if folded else None,
        doc=f"{tip} Leave it blank unless asked.",
    )  # fmt: skip


class MeasurementsSettings(Settings):
    method = param.Selector(
        default="auto", label="Method", objects=labelled(METHOD_CHOICES),
        doc="The local methods cut the recording into sub-intervals.",
    )  # fmt: skip
    channel = _optional("Receiver (--channel)", "Which of several, from 0.", 0, 9999, folded=False)
    taps = _optional("Taps (--taps)", "Keep only the first taps.", 1, 2**20)
    variable = param.String(
        "", label="Variable (--variable)", precedence=FOLDED,
        doc="Which array of a MAT or NPZ file.",
    )  # fmt: skip
    time_axis = _optional("Time axis (--time-axis)", "From 0.", 0, 7)
    fs = _optional("Sample rate (--fs)", "In Hz.", 1, 10**7)
    loudspeakers = param.Boolean(
        False, label="Channels are loudspeakers", precedence=FOLDED, doc="Keep them all.",
    )  # fmt: skip
    source_channel = _optional("Source channel", "Of the played file.", 0, 9999)
    offset = _optional("Offset", "Samples by which the microphone is late.", -(10**9), 10**9)
    segments = param.Integer(
        50, label="Sub-intervals L′", bounds=(2, 1000), precedence=FOLDED,
        doc="For the local methods.",
    )  # fmt: skip
    trials = param.Integer(
        8, label="Positions left out", bounds=(1, 200), precedence=FOLDED,
        doc="Behind the MSE curves.",
    )  # fmt: skip
    responses: Any = param.Parameter(precedence=HIDDEN)  # Files, or None
    source: Any = param.Parameter(precedence=HIDDEN)  # Files, or None
    microphone: Any = param.Parameter(precedence=HIDDEN)  # Files, or None

    @property
    def training(self) -> tuple[Files | None, Hints]:
        """The arguments that determine the model. File options do not apply to the example."""
        if self.responses and self.responses.simulated:
            return self.responses, Hints(taps=self.taps)
        variable = self.variable or None
        return self.responses, Hints(
            self.channel, self.loudspeakers, variable, self.time_axis, self.fs, self.taps
        )


def _identified(state: MeasurementsSettings) -> Call | None:
    if not (state.responses and state.source and state.microphone):
        return None
    if len({files.simulated for files in (state.responses, state.source, state.microphone)}) > 1:
        return None  # an example's recording says nothing about a visitor's room, nor the reverse
    names = ("method", "channel", "source_channel", "offset", "segments")
    options = tuple((name, getattr(state, name)) for name in names)
    return _privately(own_data.identified, *state.training, state.source, state.microphone, options)


def _view(title: str, chart: Callable[..., figures.Chart], need: str, *extras: str) -> View:
    def labelled(state: MeasurementsSettings, *results: Any) -> figures.Chart:
        drawn = chart(*results)
        whose = (
            "simulated example" if state.responses and state.responses.simulated else "your files"
        )
        return replace(drawn, basis=", ".join(filter(None, [whose, drawn.basis])))

    return View(title, labelled, (need,), extras)


class MeasurementsPage(Page):
    title = "Your measurements"
    settings_type = MeasurementsSettings
    shareable = False
    sources = {  # noqa: RUF012
        "model": Source(lambda state: _privately(own_data.model_of, *state.training)),
        "eigenvalues": Source(lambda state: _privately(own_data.eigenvalues_of, *state.training)),
        "estimate": Source(_identified),
        "left out": Source(
            lambda state: _privately(own_data.left_out, *state.training, state.trials),
            Priority.MORE_TRIALS,
        ),
    }
    views = {  # noqa: RUF012
        "responses": _view(
            "Responses", lambda model: figures.training_responses(model.training), "model"
        ),
        "positions": _view(
            "Positions",
            lambda model, found: figures.training_positions(
                model.training, found and found.estimate
            ),
            "model",
            "estimate",
        ),
        "left out": _view("Does training help?", figures.left_out_errors, "left out"),
        "estimate": _view(
            "Estimate",
            lambda one: figures.estimated_response(one.estimate, one.method, one.fs),
            "estimate",
        ),
        "eigenvalues": _view("Cumulative eigenvalues", figures.training_eigenvalues, "eigenvalues"),
        "listen": _view("Listen", figures.estimate_sounds, "estimate"),
    }

    def __init__(self, *shown: Any) -> None:
        super().__init__(*shown)
        example = simulated_files()
        self._example = {
            slot: Files({name: content}, simulated=True)
            for slot, (name, content) in zip(_SLOTS, example.items(), strict=True)
        }
        self.settings.enter(**self._example)
        self.droppers = {slot: self._dropper(slot) for slot in _SLOTS}
        zones = [
            part for slot, label in _SLOTS.items() for part in (_label(label), self.droppers[slot])
        ]
        self._model = _download(
            "Model", "model.npz", lambda stream: write_model(self._result("model"), stream)
        )
        self._response = _download("Response", "response.wav", self._write_response)
        templates = [
            _download(name, name, lambda stream, name=name: stream.write(example[name]), "text")
            for name in example
        ]
        self.sidebar = [
            *zones,
            self.controls,
            self._model,
            self._response,
            _label("The example, as a template"),
            *templates,
        ]
        self.board.after_drawing.append(self._offer_downloads)

    def _dropper(self, slot: str) -> Dropper:
        def receive(contents: dict[str, bytes]) -> None:
            files = Files(contents) if contents else self._example[slot]
            self.settings.enter(**{slot: files})

        return Dropper(
            receive,
            functools.partial(setattr, self.settings, "problem"),
            multiple=slot == "responses",
            sizing_mode="stretch_width",
            margin=(0, 10),
            styles={
                "max-height": "170px",
                "overflow-y": "auto",
                "border": "1px dashed #888",
                "border-radius": "8px",
            },
            css_classes=[f"drop-{slot}"],
        )

    def _result(self, source: str) -> Any:
        return self.board.feeds[source].result

    def _write_response(self, stream: IO[bytes]) -> None:
        found = self._result("estimate")
        write_response(found.estimate.response, found.fs, stream, ".wav")

    def _offer_downloads(self) -> None:
        self._model.disabled = self._result("model") is None
        self._response.disabled = self._result("estimate") is None

    def close(self) -> None:
        super().close()
        self.settings.enter(**dict.fromkeys(_SLOTS))
        self._example.clear()
        self._model.data = self._response.data = None
        for dropper in self.droppers.values():
            dropper.forget()


def _label(text: str) -> Any:
    return pmui.Typography(text, variant="body2", margin=(8, 10, 2, 10))


def _download(
    label: str, filename: str, write: Callable[..., object], variant: str = "outlined"
) -> Any:
    def content() -> io.BytesIO:
        write(stream := io.BytesIO())
        stream.seek(0)
        return stream

    return pmui.FileDownload(
        label=label, filename=filename, callback=content, variant=variant, size="small",
        sizing_mode="stretch_width", margin=(2, 10), sx={"textTransform": "none"},
    )  # fmt: skip
