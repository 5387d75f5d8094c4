"""Fozunbal's bound beside the error measured on responses left out of training."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sysid_core.arrays import Floats, decibels, whole_number, within
from sysid_core.cache import stage
from sysid_core.estimators.global_pca import choose_dimension
from sysid_core.experiments.conference import NearEnd, far_end, trained
from sysid_core.inference.subspace import SubspaceFit
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.excitation import Excitation
from sysid_core.linalg.solvers import inverse_trace
from sysid_core.models.dimension import Bound
from sysid_core.parallel import serial_blas, thread_map, together


@dataclass(frozen=True)
class Study:
    """One far-end signal of `samples` at unit power, heard through `trials` left-out responses."""

    near: NearEnd = NearEnd()  # noqa: RUF009
    correlation: float = 0.99
    samples: int = 8000
    trials: int = 24

    def __post_init__(self) -> None:
        within(self.correlation, "The channel correlation", 0, 1)
        whole_number(self.samples, "The signal length (samples)", 64, 1_000_000)
        whole_number(self.trials, "trials", 1, 10_000)


@dataclass(frozen=True, eq=False)
class _Trials:
    """What does not depend on the SNR. With noise of deviation σ, the squared error at each d is
    errors[:, 0] + σ errors[:, 1] + σ² errors[:, 2], shape (trials, r + 1)."""

    source: Excitation
    clean: Floats
    noise: Floats
    errors: Floats
    response_energy: float

    @property
    def nbytes(self) -> int:
        return 5 * 8 * self.source.size**2 + 2 * self.clean.nbytes  # the source keeps its factors


@stage
@serial_blas
def _trials(study: Study) -> _Trials:
    near = study.near
    # The recording ends with the signal: rows past that would decorrelate the channels.
    x = far_end(near, study.correlation, study.samples)
    source = Excitation(x, near.taps, stop=study.samples)
    spectrum, _ = together(lambda: trained(near).spectrum, lambda: inverse_trace(source))
    truths = near.left_out(study.trials).reshape(study.trials, -1)
    clean = np.array([source.convolve(truth) for truth in truths])
    noise = np.random.default_rng([near.seed, 3]).standard_normal(clean.shape)

    def errors(trial: int) -> Floats:
        offset = truths[trial] - spectrum.mean
        weights = spectrum.basis @ offset
        outside = max(offset @ offset - weights @ weights, 0)
        ideal, both, noise_only = (
            SubspaceFit(NormalEquations(source, y), spectrum)
            for y in (
                clean[trial],
                clean[trial] + noise[trial],
                noise[trial] + source.convolve(spectrum.mean),
            )
        )
        approximation = ideal.squared_distances(weights)
        estimation = noise_only.squared_distances(0 * weights)
        cross = both.squared_distances(weights) - approximation - estimation
        return np.array([approximation + outside, cross, estimation])

    measured = [errors(0), *thread_map(errors, range(1, study.trials))]  # the first one factors
    return _Trials(
        source, clean, noise, np.array(measured), float(np.mean(np.vecdot(truths, truths)))
    )


@dataclass(frozen=True, eq=False)
class Tradeoff:
    """Mean squared errors for d = 0 … r, where r is the training set's rank.

    They and `bound` are in the responses' own units; `in_db` turns either into misalignment.
    `chosen` is the default rule's d in each finished trial.
    """

    study: Study
    snr: float
    bound: Bound
    approximation: Floats
    estimation: Floats
    trial_totals: Floats
    response_energy: float
    chosen: tuple[int, ...]

    @property
    def progress(self) -> float:
        return len(self.chosen) / self.study.trials

    @property
    def total(self) -> Floats:
        return self.trial_totals.mean(axis=0)

    def in_db(self, error: Floats | float) -> Floats:
        return decibels(np.divide(error, self.response_energy))

    def rules(self) -> dict[str, tuple[int, float]]:
        """Each rule's d and its measured misalignment in dB. "hindsight" reads the truth."""
        fixed = {
            "hindsight": int(self.total.argmin()),
            "eq17": min(self.bound.dimension_eq17, len(self.total) - 1),
            "eq19": self.bound.dimension_eq19,
        }
        own = self.trial_totals[np.arange(len(self.chosen)), list(self.chosen)].mean()
        rules = {"global-pca": (round(float(np.mean(self.chosen))), float(self.in_db(own)))}
        return rules | {name: (d, float(self.in_db(self.total[d]))) for name, d in fixed.items()}

    def to_dict(self) -> dict[str, Any]:
        curves = {
            "bound_approximation_db": self.bound.approximation[: len(self.total)],
            "bound_estimation_db": self.bound.estimation[: len(self.total)],
            "bound_db": self.bound.total[: len(self.total)],
            "measured_approximation_db": self.approximation,
            "measured_estimation_db": self.estimation,
            "measured_db": self.total,
        }
        return {
            "correlation": self.study.correlation,
            "chi_over_d_squared": self.bound.chi / self.bound.size**2,
            "gamma_db": self.bound.gamma_db,
            "snr_db": self.snr,
            "rules": {
                name: {"d": d, "misalignment_db": db} for name, (d, db) in self.rules().items()
            },
        } | {name: self.in_db(curve).round(3).tolist() for name, curve in curves.items()}


def tradeoffs(study: Study, snr: float) -> Iterator[Tradeoff]:
    """The curves at once, and the default rule's choice as it runs on each trial's recording."""
    trials, spectrum = _trials(study), trained(study.near).spectrum
    source, variance = trials.source, float(np.mean(trials.clean**2)) / 10 ** (snr / 10)
    bound = Bound(spectrum.all_eigenvalues, source.trace, inverse_trace(source), variance)
    terms = trials.errors * np.sqrt(variance) ** np.arange(3)[:, None]
    approximation, _, estimation = terms.mean(axis=0)
    curves = approximation, estimation, terms.sum(axis=1), trials.response_energy

    @serial_blas
    def choose(trial: int) -> int:
        y = trials.clean[trial] + np.sqrt(variance) * trials.noise[trial]
        return choose_dimension(SubspaceFit(NormalEquations(source, y), spectrum), spectrum, None)

    chosen = [choose(0)]
    yield Tradeoff(study, snr, bound, *curves, tuple(chosen))
    for d in thread_map(choose, range(1, study.trials)):
        chosen.append(d)
        yield Tradeoff(study, snr, bound, *curves, tuple(chosen))
