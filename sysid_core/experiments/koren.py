"""Koren's two experiments, one trial at a time."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sysid_core.acoustics.layouts import Grid
from sysid_core.arrays import Floats
from sysid_core.cache import MEGABYTE, Memo, shared, stage
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.estimators.methods import METHODS
from sysid_core.experiments.results import Outcome, Results
from sysid_core.experiments.settings import HINDSIGHT, Experiment, Scene
from sysid_core.experiments.simulated_recording import (
    SimulatedRecording,
    neighbour_errors,
    white_recording,
)
from sysid_core.experiments.training import perturbed, trained
from sysid_core.inference.subspace import SubspaceFit
from sysid_core.models.affinity import Affinity, NoisyTarget
from sysid_core.models.model import Model
from sysid_core.parallel import last, serial_blas, thread_map

# A chosen source needs its neighbours and their products at each SNR. A trial needs them once, and
# would only crowd the shared cache.
_recent = Memo(16 * MEGABYTE)
_NUDGE = 1e-3  # degrees: 26 µm at 1.5 m, far below the shortest wave


@dataclass(frozen=True)
class Target:
    """The unknown source of one trial, at `angles` (azimuth, elevation) in degrees."""

    scene: Scene
    grid: Grid
    angles: tuple[float, float]
    samples: int
    trial: int

    @property
    def signal(self) -> tuple[int, int, int, int]:
        """All that its source's signal depends on, as a key."""
        return self.scene.seed, self.trial, self.samples, self.scene.taps

    def recording(self) -> SimulatedRecording:
        """A new object each time, so that what estimators derive from it is freed with it."""
        rng = np.random.default_rng([self.scene.seed, 2, self.trial])
        return white_recording(_true_response(self.scene, self.angles), self.samples, rng)

    def kept_recording(self) -> SimulatedRecording:
        """For a first plot: its signal, which serves every room and position, keeps what
        estimators derive from it."""
        recording = self.recording()
        recording.source = shared.get((SimulatedRecording, self.signal), lambda: recording.source)
        return recording

    def neighbours(self) -> tuple[Floats, Floats]:
        """The responses h (50, taps) at the perturbed positions, and errors e such that least
        squares finds h + e there at 0 dB SNR."""
        scene = self.scene

        def simulate() -> tuple[Floats, Floats]:
            rng = np.random.default_rng([scene.seed, 3, self.trial])
            angles = perturbed(np.array([self.angles]), self.grid, scene.spread, rng)[0, 1:]
            errors = neighbour_errors(scene.seed, self.trial, self.samples, scene.taps)
            deviation = np.sqrt(self.recording().noise_variance(0))
            return scene.responses(scene.points(angles)), deviation * errors

        return _recent.get(self, simulate)

    def crude_responses(self, snr: float) -> Floats:
        responses, errors = self.neighbours()
        return responses + 10 ** (-snr / 20) * errors

    def tangents(self) -> Floats:
        """The directions (angles, taps) in which the response moves with each unknown angle."""
        scene, nudges = self.scene, _NUDGE * np.eye(2)[self.grid.free > 0]
        return scene.responses(scene.points(self.angles + nudges)) - _true_response(
            scene, self.angles
        )

    def is_far(self, cluster: int) -> bool:
        """A cluster is wrong if another centre lies between it and the source, in either angle."""
        return bool((np.abs(self.grid.centres[cluster] - self.angles) > self.grid.step).any())


@stage
def _true_response(scene: Scene, angles: tuple[float, float]) -> Floats:
    return scene.responses(scene.points(np.array(angles)))[0]


@stage
def affinities(target: Target, snrs: tuple[float, ...]) -> list[Affinity]:
    known = trained(target.scene, target.grid).signatures
    noisy = _recent.get((NoisyTarget, target), lambda: NoisyTarget(known, *target.neighbours()))
    return [noisy.affinity(10 ** (-snr / 20)) for snr in snrs]


def random_target(experiment: Experiment, trial: int) -> Target:
    scene, grid = experiment.scene, experiment.grid
    azimuth, elevation = np.random.default_rng([scene.seed, 4, trial]).random(2) * grid.span
    return Target(scene, grid, (float(azimuth), float(elevation)), experiment.samples, trial)


def estimates(
    target: Target, recording: SimulatedRecording, method: str, k: int, snrs: tuple[float, ...]
) -> list[Estimate]:
    """Run one method on the target's recording at each SNR."""
    row = METHODS[method]
    model = trained(target.scene, target.grid) if row.learned else None
    known = affinities(target, snrs) if row.local else [None] * len(snrs)
    return [
        row.estimate(model, recording.equations(snr), Options(k=k, affinity=affinity))
        for snr, affinity in zip(snrs, known, strict=True)
    ]


def _every_dimension(
    model: Model, recording: SimulatedRecording, snrs: tuple[float, ...]
) -> Floats:
    """Global PCA's MSE at each SNR and each d, (snrs, r + 1). This reads the truth."""
    ideal = SubspaceFit(recording.equations(np.inf), model.spectrum)
    outside = recording.mse(ideal.response(len(ideal.innovations))) * recording.energy
    bias = np.cumsum([outside, *ideal.innovations[::-1] ** 2])[::-1]
    curves = []
    for snr in snrs:
        noisy = SubspaceFit(recording.equations(snr), model.spectrum)
        curves.append(bias + np.cumsum([0, *(noisy.innovations - ideal.innovations) ** 2]))
    return np.array(curves) / recording.energy


@serial_blas
def run_trial(experiment: Experiment, trial: int) -> dict[str, Outcome]:
    """Every method on one random source. Only methods that use k run again when k changes."""
    target, snrs = random_target(experiment, trial), experiment.snrs
    recording = functools.cache(target.recording if trial else target.kept_recording)

    def score(method: str) -> Outcome:
        if method == HINDSIGHT:
            return Outcome(_every_dimension(trained(target.scene, target.grid), recording(), snrs))
        found = estimates(target, recording(), method, experiment.k, snrs)
        wrong = [target.is_far(one.cluster) for one in found if one.cluster is not None]
        # Auto fits one or two angles, so its mean over 50 trials would scatter by about 1 dB.
        luck = recording().luck(target.tangents(), snrs) if method == "auto" else None
        return replace(
            recording().outcome(found), wrong_cluster=np.array(wrong) if wrong else None, luck=luck
        )

    def cached(method: str) -> Outcome:
        k = experiment.k if method in METHODS and METHODS[method].local else None
        return shared.get((target, snrs, method, k), lambda: score(method))

    return {method: cached(method) for method in experiment.methods}


@serial_blas
def prepare(experiment: Experiment) -> None:
    """Learn, on all cores, what every trial would otherwise wait for."""
    methods = set(experiment.methods)
    if methods & {"global-pca", HINDSIGHT}:  # first, since the signatures may come with it
        _ = trained(experiment.scene, experiment.grid).spectrum
    if any(name == "auto" or METHODS[name].local for name in methods - {HINDSIGHT}):
        _ = trained(experiment.scene, experiment.grid).signatures


def stream(experiment: Experiment) -> Iterator[Results]:
    """The results so far, after each trial. They are the same on any number of threads."""
    prepare(experiment)
    # The first trial runs alone, so that a first plot never waits for work on later ones.
    outcomes = [run_trial(experiment, 0)]
    yield Results(experiment, tuple(outcomes))
    for outcome in thread_map(
        functools.partial(run_trial, experiment), range(1, experiment.trials)
    ):
        outcomes.append(outcome)
        yield Results(experiment, tuple(outcomes))


def run(experiment: Experiment) -> Results:
    """Run every trial."""
    return last(stream(experiment))
