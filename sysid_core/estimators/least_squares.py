"""`ls`: the estimate that uses no training."""

from sysid_core.arrays import Floats
from sysid_core.estimators.estimate import Estimate, Options
from sysid_core.linalg.equations import NormalEquations
from sysid_core.linalg.solvers import MOST_DENSE, solve
from sysid_core.models.model import Model


def estimate(model: Model | None, equations: NormalEquations, options: Options) -> Estimate:
    """Koren et al., Eq. (3): h = (XXᵀ)⁻¹ X y, or the h of least norm if XXᵀ is singular."""
    source = _determined(equations).source
    is_large = source.size > MOST_DENSE
    response, rank = solve(source, equations.b) if is_large else equations.least_squares()
    return Estimate(response, rank)


def crude_response(equations: NormalEquations) -> Floats:
    """The same, for a covariance: a large problem is solved only as far as its residual needs."""
    return _determined(equations).least_squares()[0]


def _determined(equations: NormalEquations) -> NormalEquations:
    source = equations.source
    if source.n_rows < source.size:
        raise ValueError(
            f"Least squares needs at least as many samples as unknown taps: this recording gives "
            f"{source.n_rows} usable samples for {source.size}. Record for longer, ask for fewer "
            "taps, or use a learned method."
        )
    return equations
