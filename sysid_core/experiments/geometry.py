"""Small pictures of why the methods work, for teaching."""

from dataclasses import dataclass

import numpy as np

from sysid_core.acoustics.layouts import ARC
from sysid_core.arrays import Floats
from sysid_core.experiments.koren import Target
from sysid_core.experiments.settings import Scene
from sysid_core.experiments.training import trained
from sysid_core.models.pca import Pca, local_pca

_POINTS = 600  # on a curve: ten to the shortest wave, even along the whole arc


@dataclass(frozen=True, eq=False)
class Manifold:
    """Points on a curve, drawn in two dimensions: `points` (n, 2), the corners of the best plane
    (5, 2), and the ends of each cluster's tangent (m, 2, 2). The shares of the total variance
    that the plane and the tangents miss are measured in the full space."""

    points: Floats
    plane: Floats
    tangents: Floats
    plane_misses: float
    tangents_miss: float


def _manifold(clusters: list[Floats], view: Floats | None = None) -> Manifold:
    points = np.vstack(clusters)
    whole = local_pca(points, 2)
    onto = whole.basis if view is None else view
    pieces = [local_pca(cluster, 1) for cluster in clusters]

    def missed(cluster: Floats, pca: Pca) -> float:
        return len(cluster) * float(cluster.var(axis=0).sum() - pca.eigenvalues.sum())

    def drawn(pca: Pca, deviations: Floats) -> Floats:
        offsets = deviations[:, : len(pca.basis)] * np.sqrt(pca.eigenvalues) @ pca.basis
        return (pca.mean - whole.mean + offsets) @ onto.T

    total = len(points) * float(points.var(axis=0).sum())
    return Manifold(
        (points - whole.mean) @ onto.T,
        drawn(whole, 1.8 * np.array([[1, 1], [1, -1], [-1, -1], [-1, 1], [1, 1]])),
        np.array([drawn(piece, np.array([[-1.8], [1.8]])) for piece in pieces]),
        missed(points, whole) / total,
        sum(map(missed, clusters, pieces, strict=True)) / total,
    )


def helix(pieces: int) -> Manifold:
    """Fozunbal's Fig. 1, (sin t, cos t, t / 4) with noise, cut into `pieces` and seen obliquely."""
    t = np.linspace(0, 5 * np.pi, _POINTS)
    points = np.column_stack([np.sin(t), np.cos(t), t / 4])
    points += 0.04 * np.random.default_rng(0).standard_normal(points.shape)
    view = np.array([[0.6, 0.8, 0], [-0.32, 0.24, 0.92]])  # shows the best plane's face
    return _manifold(np.array_split(points, pieces), view)


def response_manifold(scene: Scene, clusters: int, pieces: int = 12) -> Manifold:
    """The responses of a source that walks past the arc's first `clusters`, in the order of the
    walk, cut into `pieces` and seen in their own first two principal components."""
    azimuths = np.linspace(0, clusters * ARC.step[0], _POINTS)
    responses = scene.responses(scene.points(np.column_stack([azimuths, 0 * azimuths])))
    return _manifold(np.array_split(responses, pieces))


def euclidean_distances(target: Target, snr: float) -> Floats:
    """‖ĥ − h̄ᵢ‖² from the least-squares estimate to each cluster's mean, (clusters,)."""
    model = trained(target.scene, target.grid)
    means = np.array([model.training.rows(rows).mean(axis=0) for rows in model.members])
    return np.sum((means - target.recording().equations(snr).least_squares()[0]) ** 2, axis=1)


@dataclass(frozen=True, eq=False)
class Dip:
    """The `distances` (clusters,) from a source at `azimuth` degrees to the arc's clusters."""

    distances: Floats
    azimuth: float

    @property
    def relative(self) -> Floats:
        """As shares of the largest, so that two kinds of distance fit one axis."""
        return self.distances / (self.distances.max() or 1)

    @property
    def picked(self) -> float:
        return float(ARC.centres[self.distances.argmin(), 0])

    @property
    def finds(self) -> bool:
        """Whether it picks the source's own cell of the arc, or the next."""
        return bool(abs(self.picked - self.azimuth) <= 1.5 * ARC.step[0])

    @property
    def here(self) -> float:
        return self._lowest_beside(self.azimuth)

    @property
    def mirrored(self) -> float:
        return self._lowest_beside(90 - self.azimuth)

    @property
    def mirror_gap(self) -> float:
        return self.mirrored - self.here

    def _lowest_beside(self, azimuth: float) -> float:
        return float(self.relative[np.abs(ARC.centres[:, 0] - azimuth) <= ARC.step[0]].min())


@dataclass(frozen=True)
class Slant:
    """Fozunbal's Fig. 3. The model is the first axis; one noiseless equation leaves a line of
    solutions through the truth, at `theta` degrees from the second axis."""

    along: float
    across: float
    theta: float

    @property
    def solution(self) -> float:
        """Eq. (12), for A = (cos θ, −sin θ) and U = (1, 0)."""
        return self.along - self.across * float(np.tan(np.radians(self.theta)))

    @property
    def error(self) -> float:
        """‖x − x₀‖², which is ‖V′x₀‖² (1 + tan² θ)."""
        return (self.solution - self.along) ** 2 + self.across**2
