"""Train in Koren's room, then record after it has changed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sysid_core.acoustics.layouts import ARC, Grid
from sysid_core.acoustics.person import Person
from sysid_core.acoustics.room import Room, speed_of_sound
from sysid_core.acoustics.signals import source_signal
from sysid_core.arrays import Floats, within
from sysid_core.cache import stage
from sysid_core.estimators.estimate import Options
from sysid_core.estimators.local_pca import affinity_of
from sysid_core.estimators.methods import method_named
from sysid_core.experiments.koren import Target
from sysid_core.experiments.occupied import OccupiedScene
from sysid_core.experiments.results import Curve
from sysid_core.experiments.settings import Experiment, Scene
from sysid_core.experiments.simulated_recording import SimulatedRecording
from sysid_core.experiments.training import trained
from sysid_core.linalg.excitation import Excitation
from sysid_core.models.anchors import unit
from sysid_core.parallel import serial_blas, thread_map

CHANGE_SNRS = (-10.0, 0.0, 10.0, 20.0, 30.0, 40.0)
_TAIL = 3  # a response with its tail is this many times the model's length
_ARC_LENGTH = Scene.distance * math.radians(ARC.span[0])  # metres


def _decay_rate(room: Room) -> float:
    """Eyring's dB/s: −10 log₁₀(1 − α) at each of c S / 4V reflections a second."""
    kept = 1 - room.wall_absorption
    return -60 * math.log(kept) / room.shortest_t60 if kept else math.inf


@dataclass(frozen=True)
class RoomChange:
    """Since training: degrees warmer, metres farther away, T60's relative drift, and a person.

    Training took one cluster about every `spacing` metres along the arc.
    """

    warmer: float = 0.0
    farther: float = 0.0
    t60_drift: float = 0.0
    tail: bool = False
    signal: str = "noise"
    seed: int = 0
    person: Person | None = None
    spacing: float = _ARC_LENGTH / ARC.cells[0]

    @property
    def grid(self) -> Grid:
        """The whole number of clusters that comes nearest to the spacing."""
        clusters = round(_ARC_LENGTH / within(self.spacing, "The training spacing (m)", 0.02, 1))
        return replace(ARC, cells=(clusters, 1))

    @property
    def trained_spacing(self) -> float:
        return _ARC_LENGTH / self.grid.cells[0]

    @property
    def decay_change(self) -> float:
        """dB/s by which sound dies away more slowly; −∞ if the walls now absorb everything."""
        before = self.before.room
        return _decay_rate(before) - _decay_rate(replace(self.after.room, c=before.c))

    @property
    def before(self) -> Scene:
        return Scene(seed=self.seed)

    @property
    def after(self) -> Scene:
        scene = self.before
        room = replace(
            scene.room,
            t60=None,
            absorption=min(
                1,
                scene.room.wall_absorption
                / within(1 + self.t60_drift, "1 + T60's drift", 0.01, 100),
            ),
            c=speed_of_sound(20 + within(self.warmer, "The change in temperature (°C)", -60, 60)),
        )
        empty = replace(scene, room=room, distance=scene.distance + self.farther)
        return OccupiedScene(**vars(empty), person=self.person) if self.person else empty


@dataclass(frozen=True, eq=False)
class Comparison:
    """One source's response (taps,) in the trained room and in the changed one."""

    before: Floats
    after: Floats
    fs: float

    @property
    def correlation(self) -> float:
        return float(unit(self.before) @ unit(self.after))


def compared(change: RoomChange, azimuth: float = 40.0) -> Comparison:
    scenes = change.before, change.after
    before, after = (one.responses(one.points(np.array([azimuth, 0.0])))[0] for one in scenes)
    return Comparison(before, after, change.before.fs)


@dataclass(frozen=True, eq=False)
class Score:
    """One method on one recording. `mse` is on a fresh signal, so overfitting earns nothing.

    The changes of temperature (°C) and decay (dB/s) are those it found, or None.
    """

    mse: float
    dimension: float
    trust: float
    response: Floats
    truth: Floats
    temperature_change: float | None = None
    decay_change: float | None = None


@stage
def _truth(target: Target, taps: int) -> Floats:
    """Shared by every SNR, since a long response with a person in it is slow to simulate."""
    return target.scene.responses(target.scene.points(np.array(target.angles)), taps)[0]


@stage
@serial_blas
def scores(
    change: RoomChange, methods: tuple[str, ...], trial: int, snr: float
) -> dict[str, Score]:
    scene, model = change.after, trained(change.before, change.grid)
    rng = np.random.default_rng([change.seed, 5, trial])
    samples = Experiment.samples if change.signal == "noise" else scene.fs
    target = Target(scene, change.grid, (rng.uniform(0, 90), 0.0), Experiment.samples, trial)
    truth = _truth(target, scene.taps * (_TAIL if change.tail else 1))
    x, fresh = (source_signal(change.signal, samples, scene.fs, rng)[None] for _ in range(2))
    source, judge = Excitation(x, scene.taps), Excitation(fresh, len(truth))
    clean = Excitation(x, len(truth)).convolve(truth)[: source.n_rows]
    equations = SimulatedRecording(
        source, truth, rng.standard_normal(source.n_rows), clean
    ).equations(snr)
    found = {}
    for name in methods:
        row = method_named(name)
        # The local methods' 50 neighbouring recordings are always of white noise.
        affinity = affinity_of(model, target.crude_responses(snr)) if row.local else None
        estimate = row.estimate(model, equations, Options(affinity=affinity))
        response = np.pad(estimate.response, (0, len(truth) - scene.taps))
        mse = float(judge.energy(response - truth) / judge.energy(truth))
        trust = row.trust(estimate, equations)
        found[name] = Score(
            mse,
            estimate.dimension,
            np.nan if trust is None else trust,
            response,
            truth,
            estimate.temperature_change,
            estimate.decay_change,
        )
    return found


@dataclass(frozen=True, eq=False)
class ChangeResults:
    """`trials[t][s]` holds the scores of trial t at CHANGE_SNRS[s]."""

    change: RoomChange
    trials: tuple[list[dict[str, Score]], ...]
    wanted: int

    @property
    def progress(self) -> float:
        return len(self.trials) / self.wanted

    def _table(self, method: str, field: str) -> Floats:
        return np.array([[getattr(at[method], field) for at in trial] for trial in self.trials])

    @property
    def curves(self) -> dict[str, Curve]:
        methods = self.trials[0][0]
        return {
            m: Curve(self._table(m, "mse"), self._table(m, "dimension").mean(axis=0))
            for m in methods
        }

    def temperatures(self, method: str) -> Floats:
        """The °C that it found, (trials, SNRs); NaN without evidence."""
        return self._table(method, "temperature_change").astype(float)

    @property
    def trust(self) -> dict[str, Floats]:
        """The mean trust of each learned method at each SNR."""
        means = {method: self._table(method, "trust").mean(axis=0) for method in self.trials[0][0]}
        return {method: mean for method, mean in means.items() if np.isfinite(mean).all()}


def stream(change: RoomChange, methods: tuple[str, ...], trials: int) -> Iterator[ChangeResults]:
    """Each method's error after the change, trial by trial."""
    if not methods:
        raise ValueError("An experiment needs at least one method.")
    cells = [(trial, snr) for trial in range(trials) for snr in CHANGE_SNRS]
    results, done = thread_map(lambda cell: scores(change, methods, *cell), cells), []
    for _ in range(trials):
        done.append([next(results) for _ in CHANGE_SNRS])
        yield ChangeResults(change, tuple(done), trials)
