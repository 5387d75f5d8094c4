"""One visitor's files and what follows from them. Nothing here enters the shared cache.

A file that cannot be used gives a `Refusal` and not an exception, so that a page can place it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sysid_core.acoustics.decay import Decay, measure_decay
from sysid_core.acoustics.frequency_response import frequency_response
from sysid_core.acoustics.signals import resampled
from sysid_core.arrays import Floats
from sysid_core.cache import Memo
from sysid_core.estimators.estimate import Estimate
from sysid_core.estimators.methods import method_named
from sysid_core.experiments.evaluation import Evaluation, evaluations
from sysid_core.files.access import File, FileError, Question, at_most
from sysid_core.files.account import Account
from sysid_core.files.recordings import Signals, identify_files, read_signals
from sysid_core.files.training_sets import read_measurements
from sysid_core.models.model import Model, fit
from sysid_core.streaming.calls import CancelledCall, cancel_call

MOST_UPLOADED_VALUES = 50_000_000
_HEARD_SECONDS = 10


class Upload:
    """Files that belong together, with the keywords that settle how they are read.

    Equal only to itself, and keeps its last model.
    """

    def __init__(self, contents: Mapping[str, bytes], **answers: Any) -> None:
        self.files = [File.in_memory(name, content) for name, content in contents.items()]
        self.answers = answers
        self.token = object()  # stands for it in a key, without keeping its files alive
        self.memo = Memo(3 * 8 * MOST_UPLOADED_VALUES + 1024)


@dataclass(frozen=True)
class Refusal:
    """Why there is no result. `upload` and `file` are at fault, and `question` would settle it.

    Without a message, the cause lies in an earlier step or in files that are still to come.
    """

    message: str = ""
    upload: Upload | None = None
    file: str = ""
    question: Question | None = None


@dataclass(frozen=True)
class TrainingFiles:
    """Responses or a model; or, with `played`, raw recordings of that file."""

    responses: Upload
    played: Upload | None = None
    taps: int | None = None


@dataclass(frozen=True, eq=False)
class Trained:
    model: Model
    account: Account

    @property
    def nbytes(self) -> int:
        return self.model.nbytes


@dataclass(frozen=True, eq=False)
class Identified:
    """All but the estimate are of the first microphone and loudspeaker, at the rate `fs`.

    `sounds` are the first seconds of the recording and of its model; `spectrum` is Hz and dB.
    """

    estimate: Estimate
    method: str
    fs: float
    sounds: dict[str, Floats]
    spectrum: tuple[Floats, Floats]
    decay: Decay


def learned_from(files: TrainingFiles) -> Trained | Refusal:
    """What `sysid train` makes of these files."""
    key = (files.played and files.played.token, files.taps)
    return files.responses.memo.get(key, lambda: _read(files))


@at_most(MOST_UPLOADED_VALUES)
def _read(files: TrainingFiles) -> Trained | Refusal:
    responses, played = files.responses, files.played
    raw = {"source": played.files[0], **played.answers} if played else {}
    try:
        training, account = read_measurements(
            responses.files, taps=files.taps, **responses.answers | raw
        )
        size = {} if account.k is None else {"k": account.k}
        return Trained(fit(training, **size, centred=account.centred), account)
    except ValueError as error:
        return _refusal(error, responses, played)


def eigenvalues_of(files: TrainingFiles) -> Floats | Refusal:
    found = learned_from(files)
    return found.model.spectrum.all_eigenvalues if isinstance(found, Trained) else Refusal()


def left_out(files: TrainingFiles, trials: int) -> Iterator[Evaluation | Refusal]:
    if not isinstance(found := learned_from(files), Trained):
        yield Refusal()
        return
    try:
        yield from evaluations(found.model.training, trials=trials)
    except ValueError as error:
        yield Refusal(str(error))


@at_most(MOST_UPLOADED_VALUES)
def identified(
    training: TrainingFiles | None,
    source: Upload,
    microphone: Upload,
    method: str = "auto",
    segments: int | None = None,
    taps: int | None = None,
) -> Identified | Refusal:
    """What `sysid identify` makes of a recording. `taps` counts only without training."""
    learned = training and learned_from(training)
    if isinstance(learned, Refusal):
        return Refusal()
    options: dict[str, Any] = source.answers | microphone.answers
    if method_named(method).local:
        options["segments"] = segments
    if not learned:
        options["taps"] = taps
    model = learned.model if learned else None
    try:
        estimate, signals = identify_files(
            model, source.files[0], microphone.files[0], method=method, **options
        )
    except ValueError as error:
        return _refusal(error, microphone, source)
    if not estimate.found:
        return Refusal(estimate.notes[0])
    fs = model.training.fs if model else signals.fs
    first = estimate.response.reshape(-1, estimate.response.shape[-1])[0]
    return Identified(
        estimate,
        method,
        fs,
        _sounds(estimate, signals, first, fs),
        frequency_response(first, fs),
        measure_decay(np.pad(first, (0, 1)), fs, len(first)),  # a lone tap has no slope
    )


def cancelled(
    training: TrainingFiles | None, source: Upload, microphone: Upload
) -> Iterator[CancelledCall | Refusal]:
    """What `sysid cancel` makes of a call whose far end is `source`."""
    learned = training and learned_from(training)
    if isinstance(learned, Refusal):
        yield Refusal()
        return
    model = learned.model if learned else None
    try:
        call = _call(model, source, microphone)
        yield from cancel_call(model, call.x, call.microphone, call.fs, call.microphone_fs)
    except ValueError as error:
        yield _refusal(error, microphone, source)


@at_most(MOST_UPLOADED_VALUES)
def _call(model: Model | None, source: Upload, microphone: Upload) -> Signals:
    options = source.answers | microphone.answers
    options.pop("offset", None)  # the canceller finds the delay
    if options.pop("microphones", False):
        raise ValueError("The echo is cancelled in one microphone. Choose one channel.")
    if model:
        options["loudspeakers"] = model.training.loudspeakers
    return read_signals(source.files[0], microphone.files[0], **options)


def _refusal(error: ValueError, heard: Upload, played: Upload | None) -> Refusal:
    if not isinstance(error, FileError):
        return Refusal(str(error), heard)
    if error.question:  # the two may have the same name
        is_played = error.question.option == "source_channel"
    else:
        is_played = played is not None and error.file == played.files[0].name
    return Refusal(str(error), played if is_played else heard, error.file, error.question)


def _sounds(estimate: Estimate, signals: Signals, response: Floats, fs: float) -> dict[str, Floats]:
    """From where the response starts. Both signals are on the microphone's clock, so aligned."""
    rate = signals.microphone_fs
    first = max(0, round(estimate.offset * rate / signals.fs))
    y, rebuilt = (
        resampled(np.atleast_2d(one)[0, first : first + round(_HEARD_SECONDS * rate)], fs / rate)
        for one in (signals.microphone, estimate.predict(signals.x))
    )
    return {
        "Microphone": y,
        "Source through the estimate": rebuilt,
        "The estimate, as a clap": response * abs(y).max() / (abs(response).max() or 1),
    }
