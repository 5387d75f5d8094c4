"""Fozunbal's Figs. 2 and 4 at full size."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sysid_core.acoustics.simulator import high_passed
from sysid_core.arrays import Floats
from sysid_core.experiments.conference import NearEnd
from sysid_core.experiments.tradeoff import Study, Tradeoff, tradeoffs
from sysid_core.models.dimension import cumulative_share
from sysid_core.parallel import last, thread_map
from sysid_core.tables import text_table

PAPER_SHARE = 0.84  # "about 84% of the norm of Λ lies in 10% of its eigenvalues"
_CORRELATIONS = (0.58, 0.972, 0.9973)  # χ/D² of about 2, 20 and 200
_GAMMA_DB = 10


@dataclass(frozen=True, eq=False)
class Eigenvalues:
    """The eigenvalues (D,) of Eq. (7) without and with the high-pass, so far."""

    spectra: dict[str, Floats]

    @property
    def progress(self) -> float:
        return len(self.spectra) / 2

    def shares(self, rho: float | Floats) -> dict[str, Floats]:
        return {
            name: cumulative_share(values)[np.rint(np.multiply(rho, len(values))).astype(int)]
            for name, values in self.spectra.items()
        }

    def __str__(self) -> str:
        rho = np.array([0.0005, 0.01, 0.05, 0.1, 0.2, 0.5])
        rows = {name: 100 * share for name, share in self.shares(rho).items()}
        table = text_table("Q (%) at ρ", rho, rows)
        return f"{table}\n\nThe paper reports {PAPER_SHARE:.0%} at ρ = 0.1."

    def to_dict(self) -> dict[str, Any]:
        return {
            "paper_q_at_10_percent": PAPER_SHARE,
            "q_at_10_percent": {name: float(share) for name, share in self.shares(0.1).items()},
            "q": {name: cumulative_share(values).tolist() for name, values in self.spectra.items()},
        }


def eigenvalues(seed: int = 0) -> Iterator[Eigenvalues]:
    """Fig. 2: 2000 random pairs of positions, 2000 taps at 8 kHz."""
    near = NearEnd("pairs", loudspeakers=1, taps=2000, seed=seed)
    raw = near.training_set().rows(np.arange(near.size))
    sets = {"high-pass off": raw, "high-pass on": high_passed(raw, near.fs)}
    found: dict[str, Floats] = {}
    spectra = thread_map(lambda h: np.linalg.eigvalsh(h.T @ h / len(h)), sets.values())
    for name, values in zip(sets, spectra, strict=True):
        found[name] = np.maximum(values[::-1], 0)
        yield Eigenvalues(dict(found))


@dataclass(frozen=True, eq=False)
class Dimensions:
    """The trade-off for each of three values of χ, so far."""

    cases: tuple[Tradeoff, ...]

    @property
    def progress(self) -> float:
        return len(self.cases) / len(_CORRELATIONS)

    def __str__(self) -> str:
        chis = [f"{case.bound.chi / case.bound.size**2:.3g}" for case in self.cases]
        rules = [case.rules() for case in self.cases]
        chosen = {name: [one[name][0] for one in rules] for name in rules[0]}
        errors = {name: [one[name][1] for one in rules] for name in rules[0]}
        errors["bound, at its least"] = [float(c.in_db(c.bound.total.min())) for c in self.cases]
        first = self.cases[0]
        return (
            f"D = {first.bound.size}, γ = {first.bound.gamma_db:.1f} dB, "
            f"{first.study.trials} left-out responses\n\n"
            f"{text_table('dimension at χ/D²', chis, chosen, digits=0)}\n\n"
            f"{text_table('misalignment (dB) at χ/D²', chis, errors)}"
        )

    def to_dict(self) -> dict[str, Any]:
        return {"cases": [case.to_dict() for case in self.cases]}


def dimensions(seed: int = 0, layout: str = "pairs") -> Iterator[Dimensions]:
    """Fig. 4: D = 2000 (two loudspeakers) at γ = 10 dB, with the measured error."""
    near = NearEnd(layout, taps=1000, seed=seed)
    cases: list[Tradeoff] = []
    for correlation in _CORRELATIONS:
        study = Study(near, correlation)
        snr = _GAMMA_DB - next(tradeoffs(study, 0.0)).bound.gamma_db
        cases.append(last(tradeoffs(study, snr)))
        yield Dimensions(tuple(cases))
