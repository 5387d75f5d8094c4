"""Where a fit starts: the training responses, and the stretch of time, that match best."""

import numpy as np

from sysid_core.arrays import Floats, Ints
from sysid_core.estimators.auto.change import Change
from sysid_core.estimators.auto.fit import Guess
from sysid_core.estimators.auto.neighbours import Neighbours
from sysid_core.estimators.auto.view import SURPRISE, View
from sysid_core.linalg.resampling import at_times
from sysid_core.models.field import WaveField
from sysid_core.models.model import Model
from sysid_core.models.site import Site

_WIDEST_STRETCH = 0.03  # 17 °C either way
_MOST_STRETCHES = 50  # on each side of none
_MOST_SITES = 4
_RIVAL_NATS = 12  # behind the best anchor, up to which noise may have hidden the right one
_RIVAL_MATCH = 0.6  # of the best anchor's match, down to which a changed room may have hidden it


def searched(model: Model, view: View, kappa: Floats | None) -> Guess:
    """`kappa` is the diffuse part of a changed room; None takes the room as it was trained."""
    tiles, inference = view.tiles, view.inference
    stretches, looks, observed = np.zeros(1), view.rough[None], view.observed[None]
    if kappa is not None:
        stretches = _stretches(view.rough, tiles.taps)
        looks, sharp = _unstretched(
            np.array([view.rough, tiles.inverse(view.observed)]), stretches, tiles.taps
        )
        observed = tiles.forward(sharp)
    matches, noise = model.anchors.matches(looks), inference.noise / inference.excitation

    if (field := model.field) is None:
        row = int(matches.max(axis=1).argmax())

        def products(pool: Floats, known: Floats) -> tuple[Floats, Floats]:
            if kappa is None:
                return view.normal(pool, known)
            weighted = (cells := tiles.forward(pool)) / (noise + kappa)
            return weighted @ cells.T, weighted @ observed[row]

        local = Neighbours(model, view, looks[row], products)
        change = Change(stretch=float(stretches[row]))
        return Guess(local, local.centre, change, view.loudness(local.outline))

    best = matches.max(axis=0)
    nats = view.rough @ inference.equations.b / (2 * inference.noise)
    least = best.max() - _RIVAL_NATS / max(nats, 1e-9)
    least = least if kappa is None else min(least, _RIVAL_MATCH * best.max())
    ranked = np.flatnonzero(best >= least)
    sites = _sites(field, ranked[np.argsort(-best[ranked], kind="stable")])
    loudness = view.loudness(sites[0].outline)
    weights = 1 / (noise + (loudness * sites[0].variances if kappa is None else kappa))
    return _likeliest(sites, stretches, observed, weights / inference.redundancy, loudness)


def _likeliest(
    sites: list[Site], stretches: Floats, observed: Floats, weights: Floats, loudness: float
) -> Guess:
    """The best point of all grids, given the recording (stretches, cells) and its precision."""
    overlaps = np.hstack([observed * weights @ site.cells.T for site in sites])
    energies = np.concatenate([site.cells**2 @ weights for site in sites]) + 1e-300
    scores = np.array([overlaps - energies / 2, overlaps**2 / (2 * energies) - SURPRISE])
    has_gain, row, best = np.unravel_index(scores.argmax(), scores.shape)
    gain = overlaps[row, best] / energies[best] if has_gain else 1.0
    site, u = [(site, u) for site in sites for u in site.grid][best]
    points = np.vstack([site.points for site in sites])
    apart = np.linalg.norm(points - points[best], axis=1)
    chances = np.exp(scores.max(axis=(0, 1)) - scores.max())
    doubt = np.average(apart**2 * (apart > 2 * site.step), weights=chances)
    return Guess(
        site, u, Change(float(gain), stretch=float(stretches[row])), loudness, float(doubt)
    )


def _stretches(response: Floats, taps: int) -> Floats:
    """In steps that move a response, where its energy lies, by half a sample."""
    energy = np.sum(response.reshape(-1, taps) ** 2, axis=0) + 1e-300
    step = 0.5 / np.sqrt(np.average(np.arange(1, taps + 1) ** 2, weights=energy))
    count = min(int(_WIDEST_STRETCH / step), _MOST_STRETCHES)
    return step * np.arange(-count, count + 1)


def _unstretched(responses: Floats, stretches: Floats, taps: int) -> Floats:
    """What responses (n, D) were before each stretch: (n, len(stretches), D)."""
    times = np.arange(taps) / (1 + stretches[:, None])
    moved = at_times(responses.reshape(len(responses), -1, taps), times)
    return moved.swapaxes(1, 2).reshape(len(responses), len(stretches), -1)


def _sites(field: WaveField, ranked: Ints) -> list[Site]:
    """Those of the best few anchors, less any that lies well inside an earlier one."""
    sites: list[Site] = []
    while len(ranked) and len(sites) < _MOST_SITES:
        sites.append(field.site(int(ranked[0])))
        apart = np.linalg.norm(field.anchors[ranked] - field.anchors[ranked[0]], axis=1)
        ranked = ranked[apart > 0.7 * sites[-1].reach.max()]
    return sites
