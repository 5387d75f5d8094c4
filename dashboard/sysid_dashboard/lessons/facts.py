"""The numbers that answers may quote, from each source's live result."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from sysid_core.acoustics.layouts import ARC
from sysid_core.experiments.affinity_maps import AffinityMap
from sysid_core.experiments.changes import CHANGE_SNRS, Changed
from sysid_core.experiments.dimension import Tradeoff
from sysid_core.experiments.echo import BLOCK_SECONDS, Echoes
from sysid_core.experiments.moving import Followed
from sysid_core.experiments.results import Results
from sysid_core.experiments.talker import TALKER_SNRS, Heard
from sysid_dashboard.figures.curves import levels_at


def _curves(state: Any, results: Results) -> dict[str, Any]:
    snrs, curves = results.experiment.snrs, results.curves
    mse = levels_at(state.snr, snrs, curves, state.statistic)
    bound = np.interp(state.snr, snrs, results.bound_db)
    wrong = {
        n: np.interp(state.snr, snrs, c.wrong_cluster)
        for n, c in curves.items()
        if c.wrong_cluster is not None
    }
    return {
        "mse": mse,
        "wrong": wrong,
        "bound": bound,
        "above_bound": {name: level - bound for name, level in mse.items()},
        "theory": np.interp(state.snr, snrs, results.theory_db(state.taps)),
    }


def _arc(state: Any, found: AffinityMap) -> dict[str, Any]:
    azimuths = found.target.grid.centres[:, 0]
    here, mirrored = (
        found.scaled[np.abs(azimuths - a) <= 2].min() for a in (state.azimuth, 90 - state.azimuth)
    )
    return {"scaled": found.chosen()[0], "here": here, "mirrored": mirrored}


def _tradeoff(state: Any, found: Tradeoff) -> dict[str, Any]:
    rules = found.rules()
    return {
        "dimension": {name: d for name, (d, _) in rules.items()},
        "error": {name: level for name, (_, level) in rules.items()},
        "yours": float(found.in_db(found.total[min(state.d, len(found.total) - 1)])),
        "chi": found.bound.chi / found.bound.size**2,
    }


def _echoes(state: Any, found: Echoes) -> dict[str, Any]:
    move = round(found.call.seconds / 2 / BLOCK_SECONDS)
    runs = found.cancellers
    return {
        "before": {name: run.reduction_db[move - 4 : move].mean() for name, run in runs.items()},
        "after": {name: run.reduction_db[move + 1 : move + 3].mean() for name, run in runs.items()},
        "misalignment": {name: run.misalignment_db[move - 1] for name, run in runs.items()},
        "distortion": found.distortion_db,
    }


def _changed(state: Any, found: Changed) -> dict[str, Any]:
    trust = (
        np.interp(state.snr, CHANGE_SNRS, found.trust["auto"]) if "auto" in found.trust else np.nan
    )
    return {"mse": levels_at(state.snr, CHANGE_SNRS, found.curves), "trust": trust}


def _followed(state: Any, found: Followed) -> dict[str, Any]:
    error = found.median_error
    return {
        "removed": {name: found.removed_db(name) for name in found.outputs},
        "last": {name: found.removed_db(name, state.seconds - 1) for name in found.outputs},
        "worst": found.removed_over_time("trained")[found.times > 1].min(),
        "locked": found.locked,
        "error": "unknown" if error is None else f"{1000 * error:.2f} mm",
    }


def _heard(state: Any, found: Heard) -> dict[str, Any]:
    return {
        "output": {name: found.output_snr(name) for name in found.sounds},
        "degrees_off": found.degrees_off,
        "trust": found.found["auto"].trust,
    }


FACTS: dict[str, Callable[[Any, Any], dict[str, Any]]] = {
    "curves": _curves,
    "arc": _arc,
    "euclidean": lambda state, found: {"euclidean": ARC.centres[found.argmin(), 0]},
    "helix": lambda state, found: {"fit": found},
    "manifold": lambda state, found: {"fit": found},
    "slant": lambda state, found: {"slant": found, "across_squared": found.across**2},
    "tradeoff": _tradeoff,
    "echoes": _echoes,
    "changed": _changed,
    "followed": _followed,
    "heard": _heard,
    "relative": lambda state, found: {"off": levels_at(state.snr, TALKER_SNRS, found.curves)},
}


def answer(template: str, state: Any, results: dict[str, Any]) -> str:
    """Fill a step's answer from the settings and the finished results."""
    facts = state.values()
    for source in results.keys() & FACTS:
        facts |= FACTS[source](state, results[source])
    return re.sub(r"(?<!\w)-(?=\d)", "−", template.format(**facts))
