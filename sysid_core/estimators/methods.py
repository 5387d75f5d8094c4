"""The one table of methods, read by `identify`, the experiments, the CLI and the dashboard."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sysid_core.arrays import one_of
from sysid_core.estimators import global_pca, kernel, least_squares, local_pca, nlms
from sysid_core.estimators.auto import estimator as auto
from sysid_core.estimators.auto import untrained
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.linalg.equations import NormalEquations
from sysid_core.models.model import Model

_LOCAL = ("k", "neighbours", "segments")
_DEVIATIONS = 5  # before a residual counts as more than noise


@dataclass(frozen=True)
class Method:
    """`learned` methods need a model. `options` are the keywords of `identify` that are its own.

    A `weighted` method gets equations in which uneven noise is weighed down; the others count
    every sample alike, as their papers do.

    >>> import sysid_core as sysid
    >>> row = sysid.METHODS["global-pca"]
    >>> row.label, row.learned, row.options
    ('Global PCA', True, ('dimension',))
    """

    label: str
    colour: str  # from Okabe and Ito's or Tol's colour-blind-safe sets
    run: Callable[[Any, NormalEquations, Options], Estimate]
    learned: bool = True
    options: tuple[str, ...] = ()
    weighted: bool = False

    @property
    def local(self) -> bool:
        """Whether it needs neighbouring recordings."""
        return "neighbours" in self.options

    def estimate(
        self, model: Model | None, equations: NormalEquations, options: Options
    ) -> Estimate:
        """The one way to run a method. Only a model ties several microphones together."""
        if self.learned:
            return self.run(model, equations, options)
        each = [self.run(model, one, options) for one in equations.each_microphone()]
        return replace(
            each[0],
            response=np.concatenate([one.response for one in each]),
            dimension=sum(one.dimension for one in each),
        )

    def trust(self, found: Estimate, equations: NormalEquations) -> float | None:
        """Its own, or else the residual expected of it over the one found.

        A fit of d parameters leaves rank − d noise variances more than least squares does. Any
        excess is error that the model forced on it.
        """
        if found.trust is not None or not self.learned or not (noise := equations.noise_variance):
            return found.trust
        plain, rank = equations.least_squares()
        expected = max(rank - found.dimension, 1) * noise
        left = float(equations.source.energy(found.response - plain))
        return expected / left if left - expected > _DEVIATIONS * np.sqrt(2 * rank) * noise else 1.0


METHODS = {
    "ls": Method("Least squares", "#D55E00", least_squares.estimate, learned=False),
    "global-pca": Method("Global PCA", "#E69F00", global_pca.estimate, options=("dimension",)),
    "local-pca": Method("Local PCA", "#0072B2", local_pca.estimate, options=_LOCAL),
    "local-pca-printed": Method(
        "Local PCA, printed", "#CC79A7", local_pca.estimate_as_printed, options=_LOCAL
    ),
    "kernel": Method("Kernel", "#56B4E9", kernel.estimate, learned=False, weighted=True),
    "nlms": Method("NLMS", "#997700", nlms.estimate, learned=False),
    "auto": Method("Auto", "#009E73", auto.estimate, weighted=True),
}
_UNTRAINED = replace(METHODS["auto"], run=untrained.estimate, learned=False)


def method_named(name: str) -> Method:
    return METHODS[one_of(name, "method", METHODS)]


def method_for(name: str, model: Model | None, options: Iterable[str]) -> Method:
    """The method, once it is known to have what it needs and to take these options."""
    row = _UNTRAINED if model is None and name == "auto" else method_named(name)
    if model is None and row.learned:
        raise ValueError(f"The method {name!r} needs a model from fit().")
    for option in options:
        if option not in row.options:
            takers = " and ".join(other for other, one in METHODS.items() if option in one.options)
            raise ValueError(f"{option} does not apply to the method {name!r}, only to {takers}.")
    return row
