"""Where a fit starts: the training responses, and the stretch or delay, that match best."""

import numpy as np

from sysid_core.acoustics.room import Room
from sysid_core.arrays import Floats
from sysid_core.estimators.auto.fit import Guess
from sysid_core.estimators.auto.neighbours import Neighbours
from sysid_core.estimators.auto.observation import CLEAR, SURPRISE, Observation
from sysid_core.estimators.auto.repeat import Repeat
from sysid_core.estimators.auto.warp import UNCHANGED, Warp
from sysid_core.linalg.resampling import at_times
from sysid_core.models.field import WaveField
from sysid_core.models.model import Model
from sysid_core.models.site import Site
from sysid_core.recording.alignment import SLIGHT_DELAY_SECONDS
from sysid_core.recording.timing import filtered

_WIDEST_STRETCH = 0.03  # 17 °C either way
_MOST_STEPS = 40  # of stretch and of delay, on each side of none
_MOST_SITES = 4
_ALIKE = 4.0  # radians between anchors, up to which a point between them still resembles one
_RIVAL_MATCH = 0.6  # of the best anchor's match, down to which another may be the right one


def searched(model: Model, seen: Observation, kappa: Floats | None) -> Guess:
    """`kappa` is the diffuse part of a changed room; None takes the room as it was trained."""
    tiles, inference = seen.tiles, seen.inference
    warps, looks, observed = [UNCHANGED], seen.rough[None], seen.observed[None]
    if kappa is not None:
        warps = _changes(seen.rough, tiles.taps, model.training.fs)
        looks, sharp = _undone(
            np.array([seen.rough, tiles.inverse(seen.observed)]), warps, tiles.taps
        )
        observed = tiles.forward(sharp)
    matches = model.anchors.matches(looks)
    best = int(matches.max(axis=1).argmax())
    noise = inference.noise / inference.excitation + (0 if kappa is None else kappa)

    def products(pool: Floats, known: Floats) -> tuple[Floats, Floats]:
        if kappa is None:
            return seen.normal(pool, known)
        weighted = (cells := tiles.forward(pool)) / noise
        return weighted @ cells.T, weighted @ observed[best]

    if field := model.field:
        scores = matches.max(axis=0)
        # In a clear recording a wrong place leaves a surprise, and is searched for again.
        is_clear = kappa is None and seen.signal > CLEAR * inference.noise
        if not is_clear:  # the source may also lie far between the anchors
            closest = scores.argmax()
            scores += model.anchors.matches(_bass(looks, field, model.training.fs)).max(axis=0)
            scores[closest] = scores.max()  # the bass alone confuses a head's front and back
        sites = _sites(field, scores, 1 if is_clear else _RIVAL_MATCH)
        guess = _likeliest(seen, sites, warps, observed, noise)
    else:
        local = Neighbours(model, seen, looks[best], products)
        guess = Guess(local, local.centre, warps[best], seen.loudness(local.outline))

    missed = guess.loudness * guess.local.variances
    if inference.rough_dimension(missed) > SURPRISE:
        repeat = Repeat(
            model, int(model.anchors.nearest_rows(looks[best], 1)[0]), guess.local.outline
        )
        if gain := repeat.gain(seen, observed[best], noise, missed):
            return Guess(repeat, repeat.centre, warps[best]._replace(gain=gain), guess.loudness)
    return guess


def _likeliest(
    seen: Observation,
    sites: list[Site],
    warps: list[Warp],
    observed: Floats,
    noise: Floats,
) -> Guess:
    """The best point of all grids, given the recording before each change and its variance."""
    loudness = seen.loudness(sites[0].outline)
    weights = 1 / ((noise + loudness * sites[0].variances) * seen.inference.redundancy)
    overlaps = np.hstack([observed * weights @ site.cells.T for site in sites])
    energies = np.concatenate([site.cells**2 @ weights for site in sites]) + 1e-300
    scores = np.array([overlaps - energies / 2, overlaps**2 / (2 * energies) - SURPRISE])
    scores -= (observed**2 @ weights)[:, None] / 2
    has_gain, row, best = np.unravel_index(scores.argmax(), scores.shape)
    gain = overlaps[row, best] / energies[best] if has_gain else 1.0
    ends = np.cumsum([len(site.grid) for site in sites])
    site = sites[owner := int(np.searchsorted(ends, best, side="right"))]
    u = site.peak(np.split(scores[has_gain, row], ends)[owner])
    points = np.vstack([site.points for site in sites])
    apart = np.linalg.norm(points - points[best], axis=1)
    chances = np.exp(scores.max(axis=(0, 1)) - scores.max())
    doubt = np.average(apart**2 * (apart > 2 * site.step), weights=chances)
    return Guess(site, u, warps[row]._replace(gain=float(gain)), loudness, float(doubt))


def _changes(response: Floats, taps: int, fs: float) -> list[Warp]:
    """Stretches and delays, in steps that move a response half a sample where its energy lies."""
    energy = np.sum(response.reshape(-1, taps) ** 2, axis=0) + 1e-300
    typical = np.sqrt(np.average(np.arange(1, taps + 1) ** 2, weights=energy))

    def shifts(most: float) -> list[float]:
        count = min(int(2 * most), _MOST_STEPS)
        return [step / 2 for step in range(-count, count + 1)]

    stretches = [Warp(stretch=shift / typical) for shift in shifts(_WIDEST_STRETCH * typical)]
    return stretches + [Warp(delay=shift) for shift in shifts(SLIGHT_DELAY_SECONDS * fs) if shift]


def _undone(responses: Floats, warps: list[Warp], taps: int) -> Floats:
    """What responses (n, D) were before each change: (n, len(changes), D)."""
    _, delays, stretches, _ = np.transpose(warps)[..., None]
    times = (np.arange(taps) + delays) / (1 + stretches)
    moved = at_times(responses.reshape(len(responses), -1, taps), times)
    return moved.swapaxes(1, 2).reshape(len(responses), len(warps), -1)


def _bass(responses: Floats, field: WaveField, fs: float) -> Floats:
    """Responses (n, D) without the frequencies that change between two anchors."""
    phases = np.linspace(0, np.pi * fs / Room.c * field.spacing, 33)
    gains = np.exp(-((phases / _ALIKE) ** 2))
    return filtered(responses.reshape(-1, field.tiles.taps), gains).reshape(responses.shape)


def _sites(field: WaveField, scores: Floats, share: float) -> list[Site]:
    """Those of a few anchors with this share of the best score, less any inside an earlier one."""
    ranked = np.flatnonzero(scores >= share * scores.max())
    ranked = ranked[np.argsort(-scores[ranked], kind="stable")]
    sites: list[Site] = []
    while len(ranked) and len(sites) < _MOST_SITES:
        sites.append(field.site(int(ranked[0])))
        apart = np.linalg.norm(field.anchors[ranked] - field.anchors[ranked[0]], axis=1)
        ranked = ranked[apart > 0.7 * sites[-1].reach.max()]
    return sites
