"""Whether training helps in one particular room: leave positions out, and identify them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sysid_core.arrays import Ints, whole_number
from sysid_core.estimators.estimate import Options
from sysid_core.estimators.local_pca import affinity_of
from sysid_core.estimators.methods import METHODS, method_named
from sysid_core.experiments.recordings import Take
from sysid_core.experiments.results import Curve, Outcome, curves_of
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.stack import stacked
from sysid_core.models.model import Model, fit
from sysid_core.models.training import TrainingSet
from sysid_core.parallel import last, serial_blas, thread_map
from sysid_core.tables import text_table

EVALUATION_SNRS = (-10.0, 0.0, 10.0, 20.0)
_SMALL = 2_000_000  # values; a larger set is refitted only twice, not once for each trial


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each method's MSE at `snrs`, on the left-out positions finished so far."""

    snrs: tuple[float, ...]
    samples: int
    outcomes: tuple[dict[str, Outcome], ...]
    wanted: int

    @property
    def progress(self) -> float:
        return len(self.outcomes) / self.wanted

    @property
    def curves(self) -> dict[str, Curve]:
        return curves_of(self.outcomes)

    def __str__(self) -> str:
        snrs = [f"{snr:g}" for snr in self.snrs]
        mse = {name: curve.level()[0] for name, curve in self.curves.items()}
        parts = [
            f"{len(self.outcomes)} positions left out; {self.samples} samples of white noise",
            text_table("mean MSE (dB) at SNR (dB)", snrs, mse),
        ]
        if "ls" in mse and len(mse) > 1:
            gains = {name: mse["ls"] - level for name, level in mse.items() if name != "ls"}
            parts.append(text_table("gain over ls (dB) at SNR (dB)", snrs, gains))
        return "\n\n".join(parts)

    def to_dict(self) -> dict[str, Any]:
        methods = {name: curve.to_dict() for name, curve in self.curves.items()}
        return {
            "left_out": len(self.outcomes),
            "samples": self.samples,
            "snr_db": list(self.snrs),
            "methods": methods,
        }


def _places(training: TrainingSet) -> Ints:
    """One number for each position, shared by its repeats and by the members of its cluster."""
    known = training.positions if training.clusters is None else training.clusters
    if known is None:
        return np.arange(len(training))
    return np.unique(known, axis=0, return_inverse=True)[1].ravel()


def evaluations(
    training: TrainingSet,
    methods: Iterable[str] | None = None,
    trials: int = 24,
    snrs: Iterable[float] = EVALUATION_SNRS,
    seed: int = 0,
) -> Iterator[Evaluation]:
    """`evaluate`, trial by trial."""
    places, levels = _places(training), tuple(map(float, snrs))
    counts = np.bincount(places)
    if len(training) - counts.max() < 2:
        raise ValueError(
            "Leaving a position out needs at least two responses from other positions."
        )
    has_neighbours = training.clusters is not None and counts.min() >= 3
    usable = [name for name, row in METHODS.items() if has_neighbours or not row.local]
    rows = {name: method_named(name) for name in (usable if methods is None else methods)}
    if not rows or set(rows) - set(usable):
        raise ValueError(
            f"This set can evaluate {', '.join(usable)}; "
            "the local methods need labelled clusters of three or more."
        )
    trials = min(whole_number(trials, "trials", 1, 100_000), len(counts))
    chosen = np.sort(np.random.default_rng([seed, 0]).choice(len(counts), trials, replace=False))
    samples = max(5000, 3 * training.loudspeakers * training.taps)

    def without(left_out: Ints) -> Model:
        return fit(training.subset(np.flatnonzero(~np.isin(places, left_out))))

    is_large = len(training) * training.size > _SMALL and len(counts) >= 10 * trials
    halves = [without(chosen[half::2]) for half in range(2)] if is_large else []

    @serial_blas
    def run(trial: int) -> dict[str, Outcome]:
        rng = np.random.default_rng([seed, 1, trial])
        model = halves[trial % 2] if halves else without(chosen[[trial]])
        truths = training.rows(rng.permutation(np.flatnonzero(places == chosen[trial]))[:51])
        if not truths[0].any():
            raise ValueError("A response of this set is silent, so it has no SNR.")
        played = Excitation(rng.standard_normal((training.loudspeakers, samples)), training.taps)
        source = stacked([played] * training.microphones)
        local = any(row.local for row in rows.values())
        take, *others = (
            Take(source, h, rng.standard_normal(source.n_rows))
            for h in truths[: None if local else 1]
        )

        def options(snr: float) -> Options:
            crude = [other.equations(snr).least_squares()[0] for other in others]
            return Options(model.k, affinity=affinity_of(model, np.array(crude)) if crude else None)

        asked = {snr: options(snr) for snr in levels}
        return {
            name: take.outcome(
                [row.estimate(model, take.equations(snr), asked[snr]) for snr in levels]
            )
            for name, row in rows.items()
        }

    outcomes = []
    for outcome in thread_map(run, range(trials)):
        outcomes.append(outcome)
        yield Evaluation(levels, samples, tuple(outcomes), trials)


def evaluate(training: TrainingSet, **options: Any) -> Evaluation:
    """Each method's MSE against SNR on positions left out of `training`, with their clusters.

    Keywords: `methods` (by default all that the set allows), `trials`, `snrs` and `seed`. The
    recordings are simulated: white noise through the left-out response, plus white noise.
    """
    return last(evaluations(training, **options))
