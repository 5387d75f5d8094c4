"""The teaching pictures."""

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.experiments.affinity_maps import AffinityMap
from sysid_core.experiments.geometry import Dip, Manifold, Slant
from sysid_dashboard.figures.chart import COLOURS, GREY, PALE, SOURCE, Chart, Layer, counted


def manifold(
    found: Manifold, axis: str = "Principal component", basis: str = "", *, face_on: bool = False
) -> Chart:
    """A curved set, with one plane against a line for each piece. Seen `face_on`, the plane is
    the plot itself, and the points are joined in their order."""
    gaps = np.full((len(found.tangents), 1, 2), np.nan)
    tangents = np.concatenate([found.tangents, gaps], axis=1).reshape(-1, 2).T
    (x, y), plane = found.points.T, found.plane.T
    layers = [
        Layer("points", "Points", x, y, colour=PALE, size=4),
        Layer("line", "Best plane", plane[0], plane[1], colour=COLOURS["global-pca"]),
    ]
    if face_on:
        layers = [Layer("line", "Responses", x, y, colour=PALE, size=8)]
    layers.append(
        Layer(
            "line", "A line for each piece", tangents[0], tangents[1], colour=COLOURS["local-pca"]
        )
    )
    count = len(found.tangents)
    verb = "misses" if count == 1 else "miss"
    reading = (
        f"The best plane misses {found.plane_misses:.1%} of the variance, and "
        f"{counted(count, 'line')} {verb} {found.tangents_miss:.1%}."
    )
    return Chart(f"{axis} 1", f"{axis} 2", layers, reading, basis, equal_axes=True)


def distance_against_affinity(
    found: AffinityMap, euclidean: Floats, *, mirror: bool = False
) -> Chart:
    """Two ways to find the source on the arc, perhaps with its mirror image marked."""
    azimuths, truth = found.target.grid.centres[:, 0], found.target.angles[0]
    affinity, plain = Dip(found.scaled, truth), Dip(euclidean, truth)
    layers = [
        Layer("rule", "Source", [truth], colour=SOURCE),
        Layer("line", "Affinity", azimuths, affinity.relative, colour=COLOURS["local-pca"]),
        Layer("line", "Euclidean distance", azimuths, plain.relative, colour=GREY),
    ]
    if mirror:
        layers.append(Layer("rule", "Mirror image", [90 - truth], colour=SOURCE, dash="dashed"))
    reading = (
        f"The source is at {truth:g}°. The affinity picks {affinity.picked:g}°, "
        f"and the Euclidean distance {plain.picked:g}°."
    )
    return Chart(
        "Azimuth (°)", "Distance (share of the largest)", layers, reading, "lower is more alike",
        (0, 90), (0, 1.05),
    )  # fmt: skip


def slant(found: Slant) -> Chart:
    """Fozunbal's Fig. 3."""
    # The axis widens in a few large steps, so that it stays put under most drags.
    farthest = max(abs(found.solution), abs(found.along), 3.5)
    edge = 4 * 2 ** np.ceil(np.log2(farthest / 3.5))
    reach = 3 * edge * np.array([-1, 1])
    across = found.across + reach * np.cos(np.radians(found.theta))
    along = found.along + reach * np.sin(np.radians(found.theta))
    layers = [
        Layer("rule", "The model", y=[0], colour=COLOURS["global-pca"], size=4),
        Layer("line", "All that fits the recording", along, across, colour=COLOURS["ls"], size=2),
        Layer("line", "Across", [found.along] * 2, [0, found.across], dash="dashed", size=2),
        Layer("points", "Estimate", [found.solution], [0], colour=COLOURS["local-pca"], size=16),
        Layer("points", "Truth", [found.along], [found.across], colour=SOURCE, size=16),
    ]
    reading = (
        f"The truth is {abs(found.across):.2f} from the model, and "
        f"the estimate is {found.error**0.5:.2f} from the truth."
    )
    return Chart(
        "Along the model",
        "Across the model",
        layers,
        reading,
        "drag the truth",
        (-edge, edge),
        (-4, 4),
    )
