"""The four places for files on the page "Your measurements", each with its own answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sysid_core.arrays import whole_number, within
from sysid_core.files.access import Question
from sysid_core.files.containers import CONTAINERS
from sysid_dashboard.pages.measurements.wording import Remark, asked, remark
from sysid_dashboard.runtime.own_data import Refusal, Upload
from sysid_dashboard.widgets.shelf import Answer, Shelf
from sysid_dashboard.widgets.uploads import DropZone

_MOST_WHOLE = 10**9


@dataclass(frozen=True)
class Purpose:
    """`keep_all` are what all of a file's channels may be taken for."""

    heading: str
    hint: str
    keep_all: tuple[str, ...] = ()


PURPOSES = {
    "responses": Purpose(
        "Responses",
        "Drop SOFA, MAT, NPY, NPZ or audio files, a folder or a zip, with a table of positions if "
        "you have one. A model or raw recordings go here too.",
        ("microphones", "loudspeakers"),
    ),
    "played": Purpose(
        "Source of raw recordings",
        "Only if the files above are not yet responses.",
        ("loudspeakers",),
    ),
    "source": Purpose("What was played", "Drop the source's audio file.", ("loudspeakers",)),
    "microphone": Purpose("What was heard", "Drop the microphone's audio file.", ("microphones",)),
}


class Slot:
    """`upload` is its files with their answers, or None while it has none or more are to come."""

    def __init__(self, name: str, on_change: Callable[[], None]) -> None:
        self.name, self.purpose = name, PURPOSES[name]
        self.shelf = Shelf(multiple=name == "responses")
        self.zone = DropZone(
            self.shelf,
            on_change,
            self._answer,
            heading=self.purpose.heading,
            hint=self.purpose.hint,
            css_classes=[f"drop-{name}"],
        )
        self._upload: Upload | None = None
        self._held: tuple[Any, ...] = ()
        self._open: dict[str, tuple[str, Question]] = {}  # by option: the file and its question

    @property
    def upload(self) -> Upload | None:
        shelf = self.shelf
        if (held := (shelf.files, dict(shelf.answers))) != self._held:
            self._held = held
            self._upload = Upload(shelf.files, **self._keywords()) if shelf.files else None
        return self._upload if shelf.is_settled else None

    def forget(self) -> None:
        self.shelf.clear()
        self._upload, self._held = None, ()

    def show(self, results: list[Any], said: list[Remark]) -> None:
        """Its answers, any of the `results` that refuses its files, and what else is `said`."""
        shelf, keep_all = self.shelf, self.purpose.keep_all
        self._open = {key: (one.file, one.question) for key, one in shelf.answers.items()}
        remarks = [
            asked(one.question, keep_all, one.value, file=one.file)
            for one in shelf.answers.values()
        ]
        for one in results:
            if not (isinstance(one, Refusal) and one.upload and one.upload is self.upload):
                continue
            file, question = shelf.holder_of(one.file), one.question
            remarks.append(remark(one.message, is_problem=True, file=file))
            if question and question.option not in self._open:
                self._open[question.option] = file, question
                remarks.append(asked(question, keep_all, is_problem=True, file=file))
        for file, question in self._unasked():
            if question.option not in self._open:
                self._open[question.option] = file, question
                remarks.append(asked(question, keep_all, folded=True))
        self.zone.remarks = remarks + said

    def _unasked(self) -> list[tuple[str, Question]]:
        """What a visitor may want to overrule, though the readers had no doubt."""
        files = self.shelf.files
        if self.name == "microphone":
            return [(file, Question("offset")) for file in files]
        arrays = [file for file in files if file.lower().endswith(tuple(CONTAINERS - {".sofa"}))]
        if self.name != "responses" or not arrays:
            return []
        return [(arrays[0], Question(option)) for option in ("variable", "time_axis")]

    def _answer(self, option: str, text: str) -> None:
        if option not in self._open:
            return
        file, question = self._open[option]
        if file not in self.shelf.files or not (text := text.strip()):
            self.shelf.answers.pop(option, None)
        else:
            self.shelf.answers[option] = Answer(file, question, self._parsed(question, text))

    def _parsed(self, question: Question, text: str) -> int | float | str:
        listed = {str(one): one for one in question.choices}
        if text in listed:
            return listed[text]
        if question.option == "variable" or (
            question.option.endswith("channel") and text in self.purpose.keep_all
        ):
            return text
        try:
            number = float(text.replace("−", "-"))
        except ValueError:
            raise ValueError(f"{text[:40]!r} is not a number. Type digits only.") from None
        if question.option == "fs":
            return within(number, "The sample rate (Hz)", 1, 10**7)
        return whole_number(number, "The answer", -_MOST_WHOLE, _MOST_WHOLE)

    def _keywords(self) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        for option, one in self.shelf.answers.items():
            if option.endswith("channel") and isinstance(one.value, str):
                # `identify_files` counts the loudspeakers; the readers of sets only ask whether.
                keywords[one.value] = len(one.question.choices) if self.name == "source" else True
            else:
                keywords[option] = one.value
        return keywords
