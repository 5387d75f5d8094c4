"""The one table of methods for an unknown talker."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sysid_core.arrays import one_of
from sysid_core.estimators.relative import local_pca, nonstationarity, trained, whitening
from sysid_core.estimators.relative.hearing import Hearing
from sysid_core.estimators.relative.steering import RelativeOptions, Steering
from sysid_core.models.model import Model


@dataclass(frozen=True)
class RelativeMethod:
    """A row of `RELATIVE_METHODS`. `learned` methods need a model.

    >>> import sysid_core as sysid
    >>> [name for name, row in sysid.RELATIVE_METHODS.items() if not row.learned]
    ['whitening', 'nonstationarity']
    """

    label: str
    colour: str  # as in the table of methods for a known source
    run: Callable[[Any, Hearing, RelativeOptions], Steering]
    learned: bool = True


RELATIVE_METHODS = {
    "whitening": RelativeMethod(
        "Covariance whitening", "#D55E00", whitening.estimate, learned=False
    ),
    "nonstationarity": RelativeMethod(
        "Non-stationarity", "#E69F00", nonstationarity.estimate, learned=False
    ),
    "local-pca": RelativeMethod("Local PCA", "#0072B2", local_pca.estimate),
    "auto": RelativeMethod("Auto", "#009E73", trained.estimate),
}
_UNTRAINED = replace(RELATIVE_METHODS["auto"], run=whitening.estimate, learned=False)


def relative_method(name: str, model: Model | None) -> RelativeMethod:
    """The method, once it is known to have what it needs."""
    row = RELATIVE_METHODS[one_of(name, "method", RELATIVE_METHODS)]
    row = _UNTRAINED if model is None and name == "auto" else row
    if model is None and row.learned:
        raise ValueError(f"The method {name!r} needs a model from fit().")
    return row
