"""The page "Lessons": one step at a time, on the controls and cards of another page."""

from collections.abc import Callable, Mapping
from typing import Any

import panel as pn

from sysid_core.arrays import one_of
from sysid_dashboard.lessons import equations
from sysid_dashboard.lessons.facts import facts_of, filled
from sysid_dashboard.lessons.text import Step, lessons
from sysid_dashboard.pages.changes import ChangesPage
from sysid_dashboard.pages.dimension import DimensionPage
from sysid_dashboard.pages.geometry import GeometryPage
from sysid_dashboard.pages.moving import MovingPage
from sysid_dashboard.pages.page import Page
from sysid_dashboard.pages.room import RoomPage
from sysid_dashboard.pages.talker import TalkerPage
from sysid_dashboard.runtime.settings import Settings
from sysid_dashboard.widgets.board import GRID, IN_VIEW, Board
from sysid_dashboard.widgets.stock import STOCK

STAGES: dict[str, type[Page]] = {
    "room": RoomPage,
    "dimension": DimensionPage,
    "changes": ChangesPage,
    "moving": MovingPage,
    "talker": TalkerPage,
    "geometry": GeometryPage,
}
_PROSE: dict[str, Any] = {
    "sizing_mode": "stretch_width",
    "styles": {"font-size": "16px"},
    "margin": (0, 12),
    "stylesheets": [".header-anchor { display: none; }", equations.STYLE],
}
_BESIDE = IN_VIEW | {"align-self": "start"}  # beside a long answer


def steps() -> dict[str, Step]:
    """Every step, by a number such as "3.2"."""
    return {
        f"{number}.{index}": step
        for number, lesson in enumerate(lessons(), 1)
        for index, step in enumerate(lesson.steps, 1)
    }


class LessonsPage:
    title = "Lessons"
    shareable = True

    def __init__(self) -> None:
        self._stage: Page
        self._steps, self._running = steps(), False
        self.after_drawing: list[Callable[[], None]] = [self._write_answer]
        self._choice = pn.widgets.Select(
            label="Step",
            options={f"{number} {step.title}": number for number, step in self._steps.items()},
            **STOCK,
        )
        self._choice.param.watch(lambda event: self._open(), "value")
        self._back, self._next = self._turner("Back", -1), self._turner("Next", 1)
        self._text, self.answer = (
            pn.pane.Markdown(**_PROSE),
            pn.pane.Markdown(css_classes=["answer"], **_PROSE),
        )
        self.reveal = pn.widgets.Toggle(label="Show the answer", max_width=180, **STOCK)
        self.reveal.param.watch(lambda event: self._write_answer(), "value")
        self._controls = pn.Column(sizing_mode="stretch_width")
        self._cards = pn.Column(styles=_BESIDE, sizing_mode="stretch_width")
        prose = pn.Column(self._text, self.reveal, self.answer, sizing_mode="stretch_width")
        self.sidebar = [self._choice, pn.Row(self._back, self._next), self._controls]
        self.main = [pn.Column(prose, self._cards, styles=GRID, sizing_mode="stretch_width")]
        self._open()

    @property
    def settings(self) -> Settings:
        return self._stage.settings

    @property
    def board(self) -> Board:
        return self._stage.board

    def _turner(self, label: str, by: int) -> Any:
        def turn(event: Any) -> None:
            numbers = list(self._steps)
            # A quick second click can arrive before the button is disabled.
            if 0 <= (index := numbers.index(self._choice.value) + by) < len(numbers):
                self._choice.value = numbers[index]

        return pn.widgets.Button(
            label=label, on_click=turn, color="primary" if by > 0 else "default", **STOCK
        )

    def _open(self) -> None:
        number, running = self._choice.value, self._running
        step, lesson = self._steps[number], lessons()[int(number.split(".")[0]) - 1]
        left = self._stage if running else None
        self._stage = STAGES[step.page](step.controls, step.cards)
        self.settings.enter(**step.settings)
        self.board.stack()
        self.board.after_drawing = self.after_drawing
        text, (first, *_, last) = equations.typeset(step.text), self._steps
        with pn.io.hold():
            self._back.disabled, self._next.disabled = number == first, number == last
            self._text.object = (
                f"{lesson.title}\n\n## {number} {step.title}\n\n{text}\n\n**{step.question}**"
            )
            self.reveal.value = False
            self._controls.objects, self._cards.objects = self._stage.sidebar, self._stage.main
        if left:
            left.stop()
            self.start()

    def _write_answer(self) -> None:
        feeds, text = self.board.feeds, ""
        if self.reveal.value:
            text = "*Computing…*"
            if any(feed.problem for feed in feeds.values()):
                text = "There is no answer for these settings."
            elif all(feed.finished for feed in feeds.values()):
                results = {name: feed.result for name, feed in feeds.items()}
                template = self._steps[self._choice.value].answer
                try:
                    text = filled(template, facts_of(self.settings, results))
                except KeyError as missing:  # a link can hide a method that the answer quotes
                    text = f"The answer needs {missing}, which these settings leave out."
        self.answer.object = text
        self.reveal.label = f"{'Hide' if self.reveal.value else 'Show'} the answer"

    def link(self) -> dict[str, str]:
        return {"step": self._choice.value} | self._stage.link()

    def restore(self, query: Mapping[str, str]) -> None:
        settings, problem = dict(query), ""
        try:
            self._choice.value = one_of(settings.pop("step", "1.1"), "step", self._steps)
        except ValueError as error:
            problem = f"Left out of the link: {error} "
        self._stage.restore(settings)
        self.settings.problem = problem + self.settings.problem

    def script(self) -> str:
        return self._stage.script()

    def start(self) -> None:
        self._running = True
        self._stage.start()

    def stop(self) -> None:
        self._running = False
        self._stage.stop()

    close = stop
