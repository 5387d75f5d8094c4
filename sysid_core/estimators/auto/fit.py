"""The prior's few nonlinear parameters, position and change, by Gauss-Newton's method."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from sysid_core.arrays import Floats, Ints
from sysid_core.estimators.auto.observation import SURPRISE, Observation
from sysid_core.estimators.auto.warp import UNCHANGED, Warp
from sysid_core.inference.posterior import Prior

# The standard deviations of the changes, before the recording is seen. The gain's is in units of
# the recording's amplitude; 1% of stretch is 6 °C; a growth of 1.5 about halves or doubles T60.
_DEVIATIONS = Warp(gain=3.0, delay=8.0, stretch=0.01, growth=1.5)
# The nats of evidence that each needs. Decay changes with every visitor, and slightly.
_NEEDED = np.array(Warp(SURPRISE, SURPRISE, SURPRISE, 5.0))
_CHOSEN = 2  # free parameters, for which training responses count and how far
_WIDEST = 10  # of those deviations, past which a change has only run away
_MOST_STEPS = 8
_SETTLED = 0.03  # noise variances that the linear model may miss after the last step


class Local(Protocol):
    """What training knows near a response: a `Site` of the field, `Neighbours` or a `Repeat`."""

    centre: Floats
    reach: Floats
    step: float
    factor: Floats

    @property
    def outline(self) -> Floats: ...

    @property
    def variances(self) -> Floats: ...

    def at(self, u: Floats) -> Floats: ...

    def errors(self, u: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Guess:
    """Coordinates u in a `local`, and a change. `loudness` scales all that training missed,
    and `doubt` (m²) is what rival places add to the position's variance."""

    local: Local
    u: Floats
    warp: Warp
    loudness: float
    doubt: float = 0.0


@dataclass(frozen=True, eq=False)
class Fit:
    """A settled guess and the prior that is linear around it, whose mean is `mean` (D,).

    `response` adds the factor's share to that mean, with `dimension` free parameters in all.
    `variance` is that of the position, in m².
    """

    guess: Guess
    mean: Floats
    rows: Floats
    response: Floats
    dimension: float
    variance: float

    def prior(self, seen: Observation, kappa: Floats) -> Prior:
        return Prior(seen.tiles.forward(self.mean), seen.tiles.forward(self.rows), kappa)


def settled(
    seen: Observation, guess: Guess, factor: Floats, kappa: Floats, *, is_strict: bool = True
) -> Fit:
    """The likeliest position and change near a guess, beside a factor (r, D) and a diffuse part.

    If `is_strict`, each change is kept only with evidence of its own.
    The unknowns are u, the change and the factor's weights, each in units of its prior deviation.
    """
    local, rank, zeros = guess.local, len(guess.u), np.zeros(len(factor))
    widths = _DEVIATIONS._replace(gain=_DEVIATIONS.gain * guess.loudness**0.5)
    deviations = np.concatenate([2 * local.reach, widths, zeros + 1])
    centres = np.concatenate([local.centre, np.zeros(4), zeros])
    neutral = np.concatenate([local.centre, UNCHANGED, zeros])
    warps, curved = np.arange(rank, rank + 4), np.r_[:rank, rank + 1 : rank + 4]
    u, warp = guess.u, guess.warp
    factor = warp._replace(gain=1.0).applied(factor, taps := seen.tiles.taps)
    for _ in range(_MOST_STEPS):
        now = np.concatenate([u, warp, zeros])
        moved = warp.applied(local.at(u), taps)
        mean = moved[0]
        rows = np.vstack([moved[1:], warp.slopes(mean, taps), factor]) * deviations[:, None]
        gram, right = seen.normal(np.vstack([mean, rows]), kappa)
        precision = gram[1:, 1:] + np.eye(len(rows))
        pull = right[1:] - gram[0, 1:] + (centres - now) / deviations

        def bend(step: Floats, gram: Floats = gram) -> float:
            """What the linear model may miss after a step: its energy, squared, over the mean's."""
            moves = step[curved] @ gram[1 + curved][:, 1 + curved] @ step[curved]
            return float(moves**2 / (gram[0, 0] + 1))

        least = is_strict * (_NEEDED + bend(np.linalg.solve(precision, pull)))
        step, variances = _solved(precision, pull, (neutral - now) / deviations, warps, least)
        free = variances > 0
        new = np.where(free, now + step * deviations, neutral)
        u = u + np.clip(new[:rank] - u, -local.step, local.step)
        most = _WIDEST * np.array(widths)
        gain, *others = np.clip(new[warps], -most, most).tolist()
        warp = Warp(gain or 1e-9 * widths.gain, *others)
        if bend(step) < _SETTLED:
            break
    return Fit(
        replace(guess, u=u, warp=warp),
        mean + step[: rank + 4] @ rows[: rank + 4],
        rows[free],
        mean + step @ rows,
        float(np.sum(1 - variances[free])) + _CHOSEN * (not rank),
        float(variances[:rank] @ deviations[:rank] ** 2),
    )


def _solved(
    precision: Floats, pull: Floats, back: Floats, doubted: Ints, needed: Floats
) -> tuple[Floats, Floats]:
    """The step to a Gaussian's peak, and its variances. One at a time, the `doubted` unknowns with
    under `needed` nats against it are held at the step `back`, with no variance."""
    covariance = np.linalg.inv(precision)
    step, left = covariance @ pull, np.ones(len(doubted), bool)
    while left.any():
        evidence = (step - back)[doubted[left]] ** 2 / (2 * covariance.diagonal()[doubted[left]])
        if (evidence > needed[left]).all():
            break
        held = doubted[left][np.argmin(evidence - needed[left])]
        left &= doubted != held
        gains = covariance[held] / covariance[held, held]
        step = step + gains * (back[held] - step[held])
        covariance = covariance - np.outer(gains, covariance[held])
        covariance[held] = 0
    return step, np.maximum(covariance.diagonal(), 0)
