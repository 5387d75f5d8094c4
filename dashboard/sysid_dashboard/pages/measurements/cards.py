"""What "Your measurements" computes, and the cards that show it."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sysid_core.files.browser_takes import RoomTake
from sysid_dashboard import figures
from sysid_dashboard.figures.takes import take_changes, take_decay, take_spectrum
from sysid_dashboard.pages.measurements.help import HELP
from sysid_dashboard.pages.measurements.settings import MeasurementsSettings
from sysid_dashboard.runtime import own_data
from sysid_dashboard.runtime.feeds import Computation, Job, job
from sysid_dashboard.runtime.own_data import Identified, Refusal, Trained
from sysid_dashboard.runtime.scheduler import Priority
from sysid_dashboard.widgets.board import View

_privately = functools.partial(job, private=True)
NOTHING = _privately(Refusal)


def _of_training(function: Callable[..., Any], settings: MeasurementsSettings, *more: Any) -> Job:
    return _privately(function, settings.training, *more) if settings.training else NOTHING


def _identified(settings: MeasurementsSettings) -> Job:
    if settings.lack:
        return NOTHING
    recording = settings.used.source, settings.used.microphone
    options = settings.method, settings.segments, settings.taps
    return _privately(own_data.identified, settings.prior_training, *recording, *options)


def _cancelled(settings: MeasurementsSettings) -> Job:
    if settings.missing_files or not settings.cancel:
        return NOTHING
    inputs = settings.used
    return _privately(own_data.cancelled, settings.prior_training, inputs.source, inputs.microphone)


def _left_out(settings: MeasurementsSettings) -> Job:
    if not settings.prior_training:
        return NOTHING
    return _of_training(own_data.left_out, settings, settings.trials)


def _takes(settings: MeasurementsSettings, least: int = 1) -> Job:
    takes = settings.used.takes
    return _privately(dict, takes) if len(takes) >= least else NOTHING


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


COMPUTATIONS = {
    "model": Computation(lambda settings: _of_training(own_data.learned_from, settings)),
    "eigenvalues": Computation(lambda settings: _of_training(own_data.eigenvalues_of, settings)),
    "estimate": Computation(_identified),
    "call": Computation(_cancelled),
    "left out": Computation(_left_out, Priority.MORE_TRIALS),
    "takes": Computation(_takes),
    "movement": Computation(lambda settings: _takes(settings, least=2)),
}
VIEWS = {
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
