"""The one table of methods, read by `identify`, the experiments, the CLI and the dashboard."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sysid_core.arrays import one_of
from sysid_core.estimators import global_pca, kernel, least_squares, local_pca, nlms
from sysid_core.estimators.auto import estimator as auto
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.linalg.equations import NormalEquations


@dataclass(frozen=True)
class Method:
    """`learned` methods need a model; `local` ones also neighbouring recordings, and use k."""

    label: str
    colour: str  # from Okabe and Ito's or Tol's colour-blind-safe sets
    run: Callable[[Any, NormalEquations, Options], Estimate]
    learned: bool = True
    local: bool = False


METHODS = {
    "ls": Method("Least squares", "#D55E00", least_squares.estimate, learned=False),
    "global-pca": Method("Global PCA", "#E69F00", global_pca.estimate),
    "local-pca": Method("Local PCA", "#0072B2", local_pca.estimate, local=True),
    "local-pca-printed": Method(
        "Local PCA, printed", "#CC79A7", local_pca.estimate_as_printed, local=True
    ),
    "kernel": Method("Kernel", "#56B4E9", kernel.estimate, learned=False),
    "nlms": Method("NLMS", "#997700", nlms.estimate, learned=False),
    "auto": Method("Auto", "#009E73", auto.estimate),
}


def method_named(name: str) -> Method:
    return METHODS[one_of(name, "method", METHODS)]
