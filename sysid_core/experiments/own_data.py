"""One visitor's files and what follows from them. Nothing here enters the shared cache."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sysid_core.acoustics.signals import resampled
from sysid_core.arrays import Floats
from sysid_core.cache import Memo
from sysid_core.estimators.estimate import Estimate
from sysid_core.estimators.methods import method_named
from sysid_core.experiments.evaluation import Evaluation, evaluations
from sysid_core.files.access import File, at_most
from sysid_core.files.contents import Hints
from sysid_core.files.recordings import Signals, identify_files
from sysid_core.files.training_sets import read_training
from sysid_core.models.model import Model, fit

MOST_UPLOADED_VALUES = 50_000_000
_HEARD_SECONDS = 10


class Files:
    """Files that were handed over together. Equal only to itself, and keeps its last model."""

    def __init__(self, contents: dict[str, bytes], *, simulated: bool = False) -> None:
        self.files = [File.in_memory(name, content) for name, content in contents.items()]
        self.simulated = simulated
        self.memo = Memo(3 * 8 * MOST_UPLOADED_VALUES + 1024)


@at_most(MOST_UPLOADED_VALUES)
def model_of(files: Files, hints: Hints) -> Model:
    return files.memo.get(hints, lambda: fit(read_training(files.files, **vars(hints))))


def eigenvalues_of(files: Files, hints: Hints) -> Floats:
    return model_of(files, hints).spectrum.all_eigenvalues


def left_out(files: Files, hints: Hints, trials: int) -> Iterator[Evaluation]:
    return evaluations(model_of(files, hints).training, trials=trials)


@dataclass(frozen=True, eq=False)
class Identified:
    """`sounds` are the first seconds of the recording and of its model, at the model's rate."""

    estimate: Estimate
    method: str
    fs: float
    sounds: dict[str, Floats]


@at_most(MOST_UPLOADED_VALUES)
def identified(
    files: Files,
    hints: Hints,
    source: Files,
    microphone: Files,
    options: tuple[tuple[str, Any], ...],
) -> Identified:
    model, asked = model_of(files, hints), dict(options)
    if not method_named(asked["method"]).local:
        del asked["segments"]
    estimate, signals = identify_files(model, source.files[0], microphone.files[0], **asked)
    return Identified(
        estimate, asked["method"], model.training.fs, _sounds(estimate, signals, model.training.fs)
    )


def _sounds(estimate: Estimate, signals: Signals, fs: float) -> dict[str, Floats]:
    """Of the first microphone, from where the response starts."""
    rate = signals.microphone_fs
    first = max(0, round(estimate.offset * rate / signals.fs))
    y, rebuilt = (
        resampled(np.atleast_2d(one)[0, first : first + round(_HEARD_SECONDS * rate)], fs / rate)
        for one in (signals.microphone, estimate.predict(signals.x))
    )
    response = estimate.response.reshape(-1, estimate.response.shape[-1])[0]
    return {
        "Microphone": y,
        "Source through the estimate": rebuilt,
        "The estimate, as a clap": response * abs(y).max() / (abs(response).max() or 1),
    }
