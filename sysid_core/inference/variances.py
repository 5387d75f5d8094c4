"""Smooth families of variances over the tiles, and the likeliest member of one."""

from dataclasses import dataclass

import numpy as np

from sysid_core.arrays import Floats


def hats(values: Floats, knots: Floats) -> Floats:
    """The weight of each knot in linear interpolation at these values, (knots, values)."""
    return np.array([np.interp(values, knots, one) for one in np.eye(len(knots))])


@dataclass(frozen=True, eq=False)
class VarianceFamily:
    """A family of variances: log κ = one row of `offsets` + θ · `features`.

    `stiffness` is the precision of a zero-mean Gaussian prior on each θ; the first θ is the level.
    A known variance, `floor`, is added to κ.
    """

    offsets: Floats
    features: Floats
    stiffness: Floats
    floor: Floats | float = 0.0

    def likeliest(self, squares: Floats, weights: Floats, noise: Floats, near: Floats) -> Floats:
        """The κ that minimises Σ weights · log(κ + noise) + squares / (κ + noise).

        The search starts from the κ `near`, unless that is zero.
        """
        weights = weights + max(0, 0.05 - weights.sum()) / len(weights)
        noise, near = noise + self.floor, np.maximum(near - self.floor, 1e-12 * near)
        features, ridge = self.features, np.diag(2 * self.stiffness + 1e-9)

        def variances(logs: Floats) -> Floats:
            return np.exp(np.minimum(logs, 300)) + 1e-12 * noise

        def descend(offset: Floats) -> tuple[float, Floats]:
            def best_of(thetas: Floats) -> tuple[float, Floats]:
                totals = variances(offset + thetas @ features) + noise
                costs = (
                    np.log(totals) @ weights + (1 / totals) @ squares + thetas**2 @ self.stiffness
                )
                return float(costs.min()), thetas[costs.argmin()]

            if near.any():
                start = np.linalg.solve(
                    features @ features.T + ridge, features @ (np.log(near) - offset)
                )
                cost, theta = best_of(start[None])
            else:
                top = np.log(np.median(noise) + squares.max()) - offset.mean()
                cost, theta = best_of(np.outer(top - np.arange(0, 40, 2), np.eye(len(features))[0]))
            for _ in range(25):  # Fisher scoring, with a search along each step
                kappa = variances(offset + theta @ features)
                share, ratios = kappa / (kappa + noise), squares / (kappa + noise)
                gradient = features @ (share * (weights - ratios)) + ridge @ theta
                curvature = features * (share**2 * (ratios + 1) / 2) @ features.T + ridge
                step = np.linalg.solve(curvature, gradient)
                step /= max(1, np.abs(step @ features).max() / 3)
                previous, (cost, theta) = cost, best_of(theta - np.outer([0, 0.25, 1, 2.5], step))
                if previous - cost < 0.1:
                    break
            return cost, variances(offset + theta @ features)

        return self.floor + min(map(descend, self.offsets), key=lambda fit: fit[0])[1]
