"""The teaching pictures."""

from dataclasses import replace

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.experiments.affinity_maps import AffinityMap
from sysid_core.experiments.geometry import Manifold, Slant
from sysid_dashboard.figures.chart import COLOURS, GREY, PALE, SOURCE, Chart, Layer, counted
from sysid_dashboard.figures.location import affinity_curve


def manifold(found: Manifold, axis: str = "Principal component", basis: str = "") -> Chart:
    """A curved set, with one global plane against local tangents."""
    gaps = np.full((len(found.tangents), 1, 2), np.nan)
    tangents = np.concatenate([found.tangents, gaps], axis=1).reshape(-1, 2)
    layers = [
        Layer("points", "Data", found.points[:, 0], found.points[:, 1], colour=PALE, size=4),
        Layer(
            "line",
            "Global plane",
            found.plane[:, 0],
            found.plane[:, 1],
            colour=COLOURS["global-pca"],
        ),
        Layer(
            "line", "Local tangents", tangents[:, 0], tangents[:, 1], colour=COLOURS["local-pca"]
        ),
    ]
    count = len(found.tangents)
    verb = "misses" if count == 1 else "miss"
    reading = (
        f"The plane misses {found.plane_misses:.1%} of the variance, and "
        f"{counted(count, 'tangent')} {verb} {found.tangents_miss:.1%}"
    )
    return Chart(f"{axis} 1", f"{axis} 2", layers, reading, basis, equal_axes=True)


def distance_against_affinity(found: AffinityMap, euclidean: Floats) -> Chart:
    chart, azimuths = affinity_curve(found), found.target.grid.centres[:, 0]
    plain = Layer("line", "Euclidean distance", azimuths, euclidean / euclidean.max(), colour=GREY)
    reading = f"{chart.reading}; the Euclidean distance picks {azimuths[euclidean.argmin()]:g}°"
    return replace(chart, layers=[*chart.layers, plain], reading=reading)


def slant(found: Slant) -> Chart:
    """Fozunbal's Fig. 3."""
    half_width = max(3, np.ceil(1.1 * abs(found.solution)))  # so that the estimate stays in view
    reach = 3 * half_width * np.array([-1, 1])
    across = found.across + reach * np.cos(np.radians(found.theta))
    along = found.along + reach * np.sin(np.radians(found.theta))
    layers = [
        Layer("rule", "The model", y=[0], colour=COLOURS["global-pca"], size=4),
        Layer("line", "All that fits the recording", along, across, colour=COLOURS["ls"], size=2),
        Layer("line", "Approximation", [found.along] * 2, [0, found.across], dash="dashed", size=2),
        Layer("points", "Estimate", [found.solution], [0], colour=COLOURS["local-pca"], size=16),
        Layer("points", "Truth", [found.along], [found.across], colour=SOURCE, size=16),
    ]
    reading = (
        f"The truth is {abs(found.across):.2f} from the model; "
        f"the estimate is {found.error**0.5:.2f} from the truth, a squared error of "
        f"{found.error:.2f}"
    )
    return Chart(
        "Along the model, U′x",
        "Across it, V′x",
        layers,
        reading,
        "drag the truth",
        (-half_width, half_width),
        (-4, 4),
    )
