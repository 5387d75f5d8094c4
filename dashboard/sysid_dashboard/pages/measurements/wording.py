"""What the readers ask and say, in the words of the page "Your measurements"."""

import re
from typing import Any

from sysid_core.files.access import Question
from sysid_core.recording.findings import PoorModel
from sysid_dashboard.figures.chart import counted
from sysid_dashboard.figures.measurements import estimate_verdict
from sysid_dashboard.runtime.own_data import Identified, Trained

Remark = dict[str, Any]  # as `DropZone.remarks` and `Step.remarks` take them

# A channel's question may also be answered with the keyword that keeps all channels.
KEEP_ALL = {"microphones": "All, as microphones", "loudspeakers": "All, as loudspeakers"}
# Each option's question, and how it labels a choice.
_QUESTIONS = {
    "channel": ("Which channel or receiver?", "Channel {}"),
    "source_channel": ("Which channel was played?", "Channel {}"),
    "variable": ("Which variable holds the responses?", "{}"),
    "time_axis": ("Which axis is time, from 0?", "Axis {}"),
    "fs": ("What is the sample rate, in Hz?", "{:g} Hz"),
    "offset": ("By how many samples is it late?", "{}"),
}
# The readers word their advice for the command line. Earlier rows go first.
_PAGE_WORDS = {
    r" (Choose (one|the responses) with|Give( it| the right one)?( in Hz with)?) "
    r"--(channel|source-channel|variable|time-axis|fs)\b.*": "",
    r"Choose one with --positions": "Remove one of them",
    r"a table, which is used only if --positions names it": "a table that is not named positions",
    r"Name the ones to read": "Remove the others",
    r"Move it away, or name the files to read": "Remove it",
    r"give --source": "add the file that was played, below",
    r"recordings, which --source asks for": "raw recordings",
    r"`sysid identify` gives": "Step 2 gives",
    r"Leave out --(microphones|loudspeakers)": "Choose one channel",
    r"Leave out --": "Clear the answer for --",
    r"--(microphones|loudspeakers)\b": r"“All, as \1”",
    r"--(source-)?channel\b": "the channel",
    r"--variable\b": "the variable",
    r"--time-axis\b": "the time axis",
    r"--fs\b": "the sample rate",
    r"--taps\b": "Taps =",
}


def remark(text: str, *, is_problem: bool = False, **more: Any) -> Remark:
    for pattern, words in _PAGE_WORDS.items():
        text = re.sub(rf"(?<![\w-]){pattern}" if pattern[0] == "-" else pattern, words, text)
    return {"text": text, "is_problem": is_problem, **more}


def asked(question: Question, keep_all: tuple[str, ...], value: object = "", **more: Any) -> Remark:
    """A question with its control. `keep_all` are the further answers to one about channels."""
    text, label = _QUESTIONS[question.option]
    choices = [[str(one), label.format(one)] for one in question.choices]
    if question.option.endswith("channel"):
        choices += [[one, KEEP_ALL[one]] for one in keep_all]
    return remark(text, option=question.option, choices=choices, value=str(value), **more)


def account_of(found: Trained) -> list[Remark]:
    model, account = found.model, found.account
    remarks = [remark(f"{model.training}.")]
    if 1 < len(account.read) < len(model.training):
        joined = f"{len(account.read)} files were joined. If they are different sets, keep one."
        remarks.append(remark(joined, is_problem=True))
    if account.k is not None:
        centring = "centred" if model.centred else "not centred"
        remarks.append(remark(f"A model with k = {model.k}, {centring}."))
    read, *rest = str(account).splitlines()  # the list of names is the least surprising
    return remarks + [remark(line) for line in (*rest, read)]


def findings_of_take(found: Identified, names: list[str]) -> list[Remark]:
    """On the last of the takes `names`. Its offset and rates are the browser's, so are left out."""
    estimate, earlier = found.estimate, counted(len(names) - 1, "earlier take")
    how = "with no training" if estimate.trust is None else f"trained on {earlier}"
    remarks = [remark(f"{names[-1]}, {how}.")]
    for one in estimate.findings:
        if isinstance(one, PoorModel):  # what movement does, and no fault
            remarks.append(remark("They add little: it differs from them by more than its noise."))
        elif one.is_problem:
            remarks.append(remark(str(one), is_problem=True))
    return remarks


def findings_of(found: Identified) -> list[Remark]:
    """How far to trust the result and what limits it, and then the summary."""
    estimate = found.estimate
    first, *rest = estimate.summary().splitlines()
    problems = [str(one) for one in estimate.findings if one.is_problem]
    return [
        remark(estimate_verdict(estimate)),
        *(remark(line, is_problem=True) for line in problems),
        remark(f"{first}."),
        *(remark(line) for line in rest if line not in problems),
    ]
