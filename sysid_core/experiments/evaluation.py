"""Whether training helps in one particular room: leave positions out, and identify them."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import Floats, whole_number
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.estimators.local_pca import affinity_of
from sysid_core.estimators.methods import METHODS, Method, method_named
from sysid_core.experiments.folds import centres_of, folds_of, gaps_of, places_of
from sysid_core.experiments.played import Played, played_for
from sysid_core.experiments.results import Curve, Outcome, curves_of
from sysid_core.experiments.simulated_recording import SimulatedRecording
from sysid_core.experiments.spacing import Miss, Prediction, band_edges, miss_of
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.operator import Operator
from sysid_core.linalg.stack import stacked
from sysid_core.models.model import Model, fit
from sysid_core.models.training import LazyResponses, TrainingSet
from sysid_core.parallel import batches, last, n_threads, serial_blas, thread_map
from sysid_core.tables import text_table

EVALUATION_SNRS = (-10.0, 0.0, 10.0, 20.0)
_NO_PREDICTION = (
    "With three or more known positions, this would also show how well a response is predicted "
    "from its position, and how densely to measure."
)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each method's MSE at `snrs`, on the left-out positions finished so far.

    `prediction` needs positions. `taps` are the model's and the true responses'.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> training = sysid.TrainingSet(np.random.default_rng(0).standard_normal((9, 32)), fs=8000)
    >>> evaluation = sysid.evaluate(training, methods=["ls"], trials=3, snrs=[0, 10])
    >>> evaluation.curves["ls"].mse.shape, evaluation.prediction
    ((3, 2), None)
    """

    snrs: tuple[float, ...]
    samples: int
    outcomes: tuple[dict[str, Outcome], ...]
    wanted: int
    prediction: Prediction | None = None
    source: str = "white noise"
    taps: tuple[int, int] = (0, 0)

    @property
    def progress(self) -> float:
        return len(self.outcomes) / self.wanted

    @property
    def curves(self) -> dict[str, Curve]:
        return curves_of(self.outcomes)

    def __str__(self) -> str:
        snrs = [f"{snr:g}" for snr in self.snrs]
        mse = {name: curve.level()[0] for name, curve in self.curves.items()}
        played = f"{self.samples} samples of {self.source}"
        kept, whole = self.taps
        tail = f"; {kept} taps judged against all {whole}" if kept < whole else ""
        parts = [
            f"{len(self.outcomes)} positions left out; {played}{tail}",
            text_table("mean MSE (dB) at SNR (dB)", snrs, mse),
        ]
        if "ls" in mse and len(mse) > 1:
            gains = {name: mse["ls"] - level for name, level in mse.items() if name != "ls"}
            parts.append(text_table("gain over ls (dB) at SNR (dB)", snrs, gains))
        return "\n\n".join([*parts, str(self.prediction or _NO_PREDICTION)])

    def to_dict(self) -> dict[str, Any]:
        methods = {name: curve.to_dict() for name, curve in self.curves.items()}
        return {
            "left_out": len(self.outcomes),
            "samples": self.samples,
            "snr_db": list(self.snrs),
            "methods": methods,
            "source": self.source,
            "model_taps": self.taps[0],
            "response_taps": self.taps[1],
            "prediction": self.prediction and self.prediction.to_dict(),
        }


def evaluations(
    training: TrainingSet,
    methods: Iterable[str] | None = None,
    trials: int = 24,
    snrs: Iterable[float] = EVALUATION_SNRS,
    seed: int = 0,
    *,
    source: ArrayLike | None = None,
    source_fs: float | None = None,
    model_taps: int | None = None,
) -> Iterator[Evaluation]:
    """`evaluate`, trial by trial."""
    places, levels = places_of(training), tuple(map(float, snrs))
    counts, centres = np.bincount(places), centres_of(training, places)
    if len(training) - counts.max() < 2:
        raise ValueError(
            "Leaving a position out needs at least two responses from other positions."
        )
    rows = _methods(methods, training.clusters is not None and counts.min() >= 3)
    trials = min(whole_number(trials, "trials", 1, 100_000), len(counts))
    chosen = np.sort(np.random.default_rng([seed, 0]).choice(len(counts), trials, replace=False))
    learned = _first_taps(training, model_taps)
    played = played_for(learned, source, source_fs)
    spacing, edges = float(np.median(gaps_of(centres))), band_edges(learned.fs, learned.taps)

    @serial_blas
    def run(job: tuple[int, Model]) -> tuple[dict[str, Outcome], Miss | None]:
        trial, model = job
        rng = np.random.default_rng([seed, 1, trial])
        own = rng.permutation(np.flatnonzero(places == chosen[trial]))[:51]
        truths = training.rows(own).reshape(len(own), -1, training.taps)
        if not (first := truths[0, :, : learned.taps]).any():
            raise ValueError("A response of this set is silent, so it has no SNR.")
        outcome = _identified(model, truths, played, rows, levels, rng)
        if training.positions is None or model.field is None or np.isinf(spacing):
            return outcome, None
        return outcome, miss_of(model, training.positions[own[0]], first)

    folds, outcomes, misses = folds_of(centres, chosen), [], []
    for some in batches(len(folds), n_threads()):  # a model for each thread, and no more in memory
        kept = (np.flatnonzero(~np.isin(places, chosen[fold])) for fold in folds[some])
        models = [fit(learned.subset(own)) for own in kept]
        if "global-pca" in rows:  # within a trial it would get one core, while the others wait
            list(thread_map(operator.attrgetter("spectrum"), models))
        jobs = [
            [(trial, model) for trial in fold]
            for fold, model in zip(folds[some], models, strict=True)
        ]
        for outcome, miss in thread_map(run, filter(None, chain(*zip_longest(*jobs)))):
            outcomes.append(outcome)
            misses += [miss] if miss else []
            prediction = Prediction(spacing, edges, tuple(misses)) if misses else None
            taps = learned.taps, training.taps
            yield Evaluation(
                levels, played.samples, tuple(outcomes), trials, prediction, str(played), taps
            )


def evaluate(
    training: TrainingSet,
    *,
    methods: Iterable[str] | None = None,
    trials: int = 24,
    snrs: Iterable[float] = EVALUATION_SNRS,
    seed: int = 0,
    source: ArrayLike | None = None,
    source_fs: float | None = None,
    model_taps: int | None = None,
) -> Evaluation:
    """Leave `trials` positions out of `training`, with their clusters; identify and predict them.

    The recordings are simulated: the source through the left-out response, plus white noise.

    Parameters
    ----------
    methods
        By default, all that the set allows.
    source : (samples,) or (loudspeakers, samples), optional
        What is played, in place of white noise. `source_fs` is its rate, if not the set's.
    model_taps
        The methods learn and estimate only so many taps. The recording and the MSE keep the tail.

    Examples
    --------
    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> places = np.linspace((1, 3, 1.5), (1.1, 3, 1.5), 20)
    >>> h = sysid.simulate(sysid.Room((4, 4, 3), t60=0.2), (2, 2, 1), places, taps=128)
    >>> training = sysid.TrainingSet(h, fs=16_000, positions=places)
    >>> evaluation = sysid.evaluate(training, methods=["ls", "auto"], trials=2, snrs=[0])
    >>> bool(evaluation.curves["auto"].mse.mean() < evaluation.curves["ls"].mse.mean())
    True
    """
    own: dict[str, Any] = {"source": source, "source_fs": source_fs, "model_taps": model_taps}
    return last(evaluations(training, methods, trials, snrs, seed, **own))


def _methods(names: Iterable[str] | None, has_neighbours: bool) -> dict[str, Method]:
    usable = [name for name, row in METHODS.items() if has_neighbours or not row.local]
    rows = {name: method_named(name) for name in (usable if names is None else names)}
    if not rows or set(rows) - set(usable):
        raise ValueError(
            f"This set can evaluate {', '.join(usable)}; "
            "the local methods need labelled clusters of three or more."
        )
    return rows


def _first_taps(training: TrainingSet, taps: int | None) -> TrainingSet:
    if taps is None:
        return training
    taps = whole_number(taps, "The number of the model's taps", 1, training.taps)
    shape = (len(training), *training.shape[:-1], taps)
    cut = LazyResponses(shape, lambda rows: training.responses[rows][..., :taps].copy())
    return TrainingSet(cut, training.fs, training.positions, training.clusters, training.origin)


def _identified(
    model: Model,
    truths: Floats,
    played: Played,
    rows: dict[str, Method],
    snrs: tuple[float, ...],
    rng: np.random.Generator,
) -> dict[str, Outcome]:
    """Each method on the first of `truths` (n, paths, taps). The others are its neighbours."""
    microphones, _, taps = model.training.full_shape
    tail = truths.shape[-1] - taps

    def through(x: Floats, length: int) -> Operator:
        return stacked([Excitation(x, length)] * microphones)

    x = played.draw(rng)
    source = through(x, taps)
    room = through(x, taps + tail) if tail else source

    def recorded(truth: Floats) -> SimulatedRecording:
        clean = room.convolve(truth.ravel()).reshape(microphones, -1)[:, : x.shape[1] + taps - 1]
        return SimulatedRecording(
            source, truth.ravel(), rng.standard_normal(source.n_rows), clean.ravel()
        )

    local = any(row.local for row in rows.values())
    recording, *others = map(recorded, truths[: None if local else 1])
    # Fitting the tail of one stretch of noise earns nothing on the next.
    judge = (
        SimulatedRecording(through(played.draw(rng), taps + tail), recording.truth, np.empty(0))
        if tail
        else recording
    )

    def options(snr: float) -> Options:
        crude = [other.equations(snr).least_squares()[0] for other in others]
        return Options(model.k, affinity=affinity_of(model, np.array(crude)) if crude else None)

    def estimate(row: Method, snr: float) -> Estimate:
        found = row.estimate(model, recording.equations(snr), asked[snr])
        padded = np.pad(found.response.reshape(-1, taps), ((0, 0), (0, tail)))
        return replace(found, response=padded.ravel())

    asked = {snr: options(snr) for snr in snrs}
    return {name: judge.outcome([estimate(row, snr) for snr in snrs]) for name, row in rows.items()}
