"""One chosen source, in detail: its estimates, and its room's decay."""

from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.decay import Decay, measure_decay
from sysid_core.acoustics.simulator import most_taps
from sysid_core.arrays import Floats
from sysid_core.cache import shared, stage
from sysid_core.estimators.estimate import Estimate
from sysid_core.estimators.methods import METHODS
from sysid_core.experiments.koren import Target, estimates
from sysid_core.experiments.settings import Scene
from sysid_core.experiments.training import trained
from sysid_core.linalg.solvers import inverse_trace
from sysid_core.models.dimension import Bound
from sysid_core.parallel import serial_blas


@dataclass(frozen=True, eq=False)
class Example:
    """`bound` is Fozunbal's for this source signal, at the true noise level."""

    target: Target
    truth: Floats
    estimates: dict[str, Estimate]
    mse: dict[str, float]
    bound: Bound


@stage
@serial_blas
def example(target: Target, methods: tuple[str, ...], k: int, snr: float) -> Example:
    recording = target.kept_recording()

    def estimate(name: str) -> Estimate:
        key = (Example, target, snr, name, k if METHODS[name].local else None)
        return shared.get(key, lambda: estimates(target, recording, name, k, (snr,))[0])

    found = {name: estimate(name) for name in methods}
    bound = Bound(
        trained(target.scene, target.grid).spectrum.all_eigenvalues,
        recording.source.trace,
        # On a copy, so that its dense factor is not kept.
        shared.get(
            (inverse_trace, target.signal), lambda: inverse_trace(target.recording().source)
        ),
        recording.noise_variance(snr),
    )
    mse = {name: recording.mse(one.response) for name, one in found.items()}
    return Example(target, recording.truth, found, mse, bound)


@stage
def decay(scene: Scene) -> Decay:
    """The decay of one long response, from a source at 45°."""
    affordable = most_taps(scene.room, scene.fs, 1e6 if scene.simulator == "built-in" else 1e5)
    wanted = int(2 * (scene.room.t60 or 1) * scene.fs)
    taps = max(min(wanted, affordable), scene.taps * 5 // 4)
    response = scene.responses(scene.points(np.array([45.0, 0.0])), taps)[0]
    return measure_decay(response, scene.fs, scene.taps)
