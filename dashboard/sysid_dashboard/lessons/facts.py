"""What answers may quote from each computation's live result, and how they are filled in."""

import operator
import re
import string
from collections.abc import Callable
from typing import Any

import numpy as np

from sysid_core.arrays import decibels
from sysid_core.experiments.changes import CHANGE_SNRS, ChangeResults
from sysid_core.experiments.echo import Echoes
from sysid_core.experiments.geometry import Dip, Slant
from sysid_core.experiments.moving import SETTLING_SECONDS, Followed
from sysid_core.experiments.results import LABELS, Results
from sysid_core.experiments.talker import TALKER_SNRS, Heard
from sysid_core.experiments.tradeoff import Tradeoff
from sysid_dashboard.figures.curves import levels_at


def _errors(mse: dict[str, float]) -> dict[str, Any]:
    """Each method's error, and its `gain` on least squares, in dB."""
    gain = {name: mse["ls"] - level for name, level in mse.items()} if "ls" in mse else {}
    return {"mse": mse, "gain": gain, "best": LABELS[min(mse, key=mse.__getitem__)]}


def _curves(state: Any, results: Results) -> dict[str, Any]:
    snrs, curves = results.experiment.snrs, results.curves
    mse = levels_at(state.snr, snrs, curves, state.statistic)
    bound = np.interp(state.snr, snrs, results.bound_db)
    wrong = {n: c.wrong_cluster for n, c in curves.items() if c.wrong_cluster is not None}
    return _errors(mse) | {
        "recorded": state.samples + state.taps - 1,
        "wrong": {name: np.interp(state.snr, snrs, rate) for name, rate in wrong.items()},
        "wrong_when_clean": {name: rate[-1] for name, rate in wrong.items()},
        "bound": bound,
        "above_bound": {name: level - bound for name, level in mse.items()},
        # Local PCA's error beyond the noise in its k weights.
        "unexplained": mse.get("local-pca", np.nan) - bound - decibels(state.k),
    }


def _slant(state: Any, found: Slant) -> dict[str, Any]:
    return {"miss": abs(found.across), "distance": found.error**0.5}


def _tradeoff(state: Any, found: Tradeoff) -> dict[str, Any]:
    rules, kept = found.rules(), min(state.d, len(found.total) - 1)
    return {
        "dimension": {name: d for name, (d, _) in rules.items()},
        "error": {name: level for name, (_, level) in rules.items()},
        "loss": {name: level - rules["hindsight"][1] for name, (_, level) in rules.items()},
        "kept": kept,
        "yours": float(found.in_db(found.total[kept])),
    }


def _echoes(state: Any, found: Echoes) -> dict[str, Any]:
    move, runs = found.move, found.cancellers
    before = {name: run.reduction_db[move - 1] for name, run in runs.items()}
    after = {name: run.reduction_db[move + 1 : move + 3].mean() for name, run in runs.items()}
    return {
        "before": before,
        "after": after,
        "drop": {name: before[name] - after[name] for name in runs},
        "lead": {name: after["global-pca"] - after[name] for name in runs},
        "misalignment": {name: run.misalignment_db[move - 1] for name, run in runs.items()},
        "distortion": found.distortion_db,
    }


def _changed(state: Any, found: ChangeResults) -> dict[str, Any]:
    now, cleanest = (levels_at(at, CHANGE_SNRS, found.curves) for at in (state.snr, np.inf))
    return _errors(now) | {"cleanest": cleanest}


def _followed(state: Any, found: Followed) -> dict[str, Any]:
    removed = {name: found.removed_db(name) for name in found.outputs}
    settled = found.times > SETTLING_SECONDS
    curves = {name: found.removed_over_time(name)[settled] for name in ("trained", "untrained")}
    return {
        "removed": removed,
        "lead": removed["trained"] - max(removed["untrained"], removed["nlms"]),
        "last": {name: curve[-1] for name, curve in curves.items()},
        "worst": curves["trained"].min(),
        "harm": (curves["untrained"] - curves["trained"]).max(),
        "locked": found.locked,
        # A pause in the speech leaves a short gap in the positions.
        "located_at_end": np.isfinite(found.errors[found.times > state.seconds - 0.25]).any(),
    }


def _heard(state: Any, found: Heard) -> dict[str, Any]:
    output, auto = {name: found.output_snr(name) for name in found.sounds}, found.found["auto"]
    return {
        "output": output,
        "lead": output["auto"] - output.get("whitening", np.nan),
        "degrees_off": found.degrees_off,
        "is_trained": found.talk.is_trained,
        "ambiguous": auto.ambiguous,
        "trust": auto.trust,
    }


FACTS: dict[str, Callable[[Any, Any], dict[str, Any]]] = {
    "curves": _curves,
    "arc": lambda state, found: {"affinity": Dip(found.scaled, state.azimuth)},
    "euclidean": lambda state, found: {"euclidean": Dip(found, state.azimuth)},
    "helix": lambda state, found: {"fit": found},
    "manifold": lambda state, found: {"fit": found},
    "slant": _slant,
    "tradeoff": _tradeoff,
    "echoes": _echoes,
    "changed": _changed,
    "followed": _followed,
    "heard": _heard,
    "relative": lambda state, found: {"off": levels_at(state.snr, TALKER_SNRS, found.curves)},
}
_BRANCH = re.compile(r"(?:(if|elif) (.+?)|else): (.+)")
_COMPARISONS = {"<": operator.lt, ">": operator.gt, "==": operator.eq, "!=": operator.ne}


class _Fields(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        """A number gets a real minus sign, unless it rounds to zero."""
        if not format_spec:
            return str(value)
        return format(value, "z" + format_spec).replace("-", "−")


def _holds(clause: str, facts: dict[str, Any]) -> bool:
    def value(word: str) -> Any:
        is_number = re.fullmatch(r"-?[\d.]+", word)
        return float(word) if is_number else _Fields().get_field(word, (), facts)[0]

    match clause.split():
        case [name]:
            return bool(value(name))
        case ["not", name]:
            return not value(name)
        case [left, sign, right] if sign in _COMPARISONS:
            return bool(_COMPARISONS[sign](value(left), value(right)))
    raise ValueError(f"Cannot read the condition {clause!r}: write `a`, `not a` or `a < b`.")


def filled(template: str, facts: dict[str, Any]) -> str:
    """Join the lines that apply, and fill in their {fields}.

    Of a run of lines that start with `if a < b:`, `elif c and not d:` and `else:`, only the first
    that holds applies. Every other line always does.
    """
    lines, is_settled = [], False
    for line in template.splitlines():
        if not (branch := _BRANCH.fullmatch(line)):
            lines.append(line)
            continue
        keyword, condition, words = branch.groups()
        is_settled &= keyword != "if"
        clauses = condition.split(" and ") if condition else []
        # Every condition is read, so that a slip in a rare branch shows at once.
        verdicts = [_holds(clause, facts) for clause in clauses]
        if all(verdicts) and not is_settled:
            lines.append(words)
            is_settled = True
    return _Fields().vformat(" ".join(lines), (), facts)


def facts_of(state: Any, results: dict[str, Any]) -> dict[str, Any]:
    """The settings, and what the finished results add to them."""
    facts: dict[str, Any] = state.values()
    for computation in results.keys() & FACTS:
        facts |= FACTS[computation](state, results[computation])
    return facts
