"""Fozunbal's figures: eigenvalues, and error against dimension."""

from dataclasses import replace

import numpy as np

from sysid_core.arrays import Floats, decibels
from sysid_core.experiments.conference import NearEnd
from sysid_core.experiments.fozunbal import PAPER_SHARE, Eigenvalues
from sysid_core.experiments.tradeoff import Tradeoff
from sysid_core.models.dimension import Bound, cumulative_share
from sysid_dashboard.figures.chart import (
    ACCENT,
    COLOURS,
    GREY,
    PALE,
    SOURCE,
    Chart,
    Layer,
    counted,
    signed,
)
from sysid_dashboard.figures.wording import effect

RULES = {
    "global-pca": ("Default rule", COLOURS["global-pca"]),
    "eq17": ("Eq. (17)", "#2A9D8F"),
    "eq19": ("Eq. (19)", "#B5459C"),
    "hindsight": ("Best fixed d", GREY),
}
EQ19 = RULES["eq19"][1]


def eigenvalue_chart(
    eigenvalues: Floats, marks: list[Layer], reading: str, basis: str = ""
) -> Chart:
    """Q(ρ) on the left axis and the eigenvalues themselves on the right."""
    size = len(eigenvalues)
    shown = min(size, int(1.2 * np.count_nonzero(eigenvalues)) + 2)
    rho = np.arange(shown + 1) / size
    levels = decibels(eigenvalues[:shown])
    top = 10 * np.ceil(levels[0] / 10) + 5
    return Chart(
        f"Relative dimension ρ = d / {size}",
        "Q(ρ) (% of energy)",
        [
            Layer(
                "line", "Q(ρ)", rho, 100 * cumulative_share(eigenvalues)[: shown + 1], colour=ACCENT
            ),
            Layer("line", "Eigenvalues", rho[1:], levels, colour=PALE, size=2, right=True),
            *marks,
        ],
        reading,
        basis,
        x_range=(0, rho[-1]),
        y_range=(0, 104),
        right_label="Eigenvalue (dB)",
        right_range=(top - 100, top),
        label_curves=True,
    )


def cumulative_eigenvalues(bound: Bound, used: int, basis: str = "") -> Chart:
    """Fig. 2, with the threshold of Eq. (19), its dimension, and the one global PCA `used`."""
    d, size = bound.dimension_eq19, bound.size
    marks = [
        Layer("rule", RULES["eq19"][0], [d / size], colour=EQ19),
        Layer("rule", RULES["global-pca"][0], [used / size], colour=COLOURS["global-pca"]),
    ]
    if np.isfinite(bound.threshold):
        level = float(decibels(bound.threshold))
        marks.insert(
            0, Layer("rule", "Threshold η", y=[level], colour=EQ19, dash="dashed", right=True)
        )
        share = "over 99.9%" if bound.share[d] > 0.999 else f"{bound.share[d]:.1%}"
        reading = (
            f"The noise threshold keeps {d} of {counted(size, 'component')} (ρ = {d / size:.2g}), "
            f"with {share} of the training set's energy."
        )
        details = (
            f"η = {signed(level)} dB, χ/D² = {bound.chi / size**2:.3g}, "
            f"γ = {signed(bound.gamma_db)} dB."
        )
    else:
        reading = "The signals cannot tell all responses apart, so the threshold keeps nothing."
        details = "A′A is singular, and η is infinite."
    chart = eigenvalue_chart(bound.eigenvalues, marks, reading, basis)
    return replace(chart, details=f"{details} The default rule keeps {used}.")


def eigenvalue_shares(found: Eigenvalues) -> Chart:
    """Fig. 2 at full size, beside the paper's one number."""
    rho = np.linspace(0, 1, 2001)
    layers = [
        Layer("line", name.capitalize(), rho, 100 * share, colour=colour)
        for (name, share), colour in zip(found.shares(rho).items(), (ACCENT, EQ19), strict=False)
    ]
    layers.append(Layer("points", "The paper", [0.1], [100 * PAPER_SHARE], colour=SOURCE))
    reading = ", ".join(f"{share:.0%} with the {name}" for name, share in found.shares(0.1).items())
    return Chart(
        "Relative dimension ρ",
        "Q(ρ) (% of energy)",
        layers,
        f"Q(0.1) is {reading}",
        "2000 random pairs",
    )


def training_basis(near: NearEnd) -> str:
    return f"{near.size} responses, {near.layout}"


def error_against_dimension(found: Tradeoff, d: int | None = None) -> Chart:
    """Fig. 4: the bound's terms (dashed) over the measured ones, and each rule's choice."""
    bound, rank = found.bound, len(found.total) - 1
    dimensions = np.arange(1, rank + 1)
    terms = {
        "Approximation": (found.approximation, bound.approximation, "#0072B2"),
        "Estimation": (found.estimation, bound.estimation, COLOURS["ls"]),
        "Total": (found.total, bound.total, GREY),
    }
    layers = []
    for name, (measured, bounded, colour) in terms.items():
        width = 4 if name == "Total" else 2
        limit = np.minimum(found.in_db(bounded[1 : rank + 1]), 300)
        layers += [
            Layer("line", name, dimensions, found.in_db(measured[1:]), colour=colour, size=width),
            Layer(
                "line",
                f"{name}, bound",
                dimensions,
                limit,
                colour=colour,
                dash="dashed",
                size=2,
                legend=False,
            ),
        ]
    rules = found.rules()
    for (name, (label, colour)), marker in zip(
        RULES.items(), ("circle", "square", "diamond", "ring"), strict=True
    ):
        size = 18 if marker == "ring" else 12
        layers.append(
            Layer(
                "points",
                label,
                [rules[name][0]],
                [rules[name][1]],
                colour=colour,
                marker=marker,
                size=size,
            )
        )
    best_d, best = rules.pop("hindsight")
    whole = float(found.in_db(found.total[rank]))
    reading = (
        f"Keeping the best {best_d} of {counted(rank, 'component')} {effect(whole - best)}, "
        f"to {signed(best)} dB."
    )
    details = "; ".join(
        f"{RULES[name][0]}: d = {kept}, {signed(level)} dB" for name, (kept, level) in rules.items()
    )
    details += f"; all {rank}: {signed(whole)} dB, over {found.study.trials} responses."
    if rules["global-pca"][1] < best:
        details += " The default rule beats the best fixed d by choosing anew for each recording."
    if d is not None:
        layers.append(Layer("rule", "Your d", [min(d, rank)], colour=SOURCE))
        yours = f"Your d = {d}" + (f" can use only those {rank}, and" if d > rank else "")
        reading += f" {yours} gives {signed(found.in_db(found.total[min(d, rank)]))} dB."
    return Chart(
        "Dimension d",
        "Misalignment (dB)",
        layers,
        reading,
        "dashed: the bound",
        x_range=(0, rank),
        y_range=(10 * np.floor(best / 10) - 10, 10),
        details=details,
        label_curves=True,
    )
