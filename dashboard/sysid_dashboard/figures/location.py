"""Where the source is, and where the affinity says it is."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import distance_transform_edt

from sysid_core.acoustics.decay import Decay
from sysid_core.acoustics.layouts import ARC, Grid
from sysid_core.arrays import Floats
from sysid_core.experiments.affinity_maps import AffinityMap
from sysid_core.experiments.koren import Target
from sysid_core.experiments.results import LABELS
from sysid_core.experiments.settings import Scene
from sysid_dashboard.figures.chart import ACCENT, COLOURS, SOURCE, Chart, Layer, signed

MATERIALS = {
    "brickwork": "Brickwork",
    "plasterboard": "Plasterboard",
    "wooden_lining": "Wooden lining",
    "curtains_cotton_0.5": "Cotton curtains",
    "carpet_cotton": "Carpet",
}
_RULES = {"local-pca": True, "local-pca-printed": False}  # whether covariances are scaled


def _source(x: float, y: float) -> Layer:
    return Layer("points", "Source", [x], [y], colour=SOURCE, marker="cross", size=14)


def room_outline(scene: Scene) -> tuple[Layer, Layer]:
    """The walls and the microphone, from above."""
    width, length, _ = scene.room.size
    return (
        Layer("line", "Walls", [0, width, width, 0, 0], [0, 0, length, length, 0], legend=False),
        Layer("points", "Microphone", [scene.mic[0]], [scene.mic[1]], marker="triangle", size=13),
    )


def format_angles(angles: Floats | tuple[float, float]) -> str:
    return f"({signed(angles[0])}°, {signed(angles[1])}°)"


def _trained_region(scene: Scene, grid: Grid) -> Layer:
    """The floor under a grid on the sphere: a sector of a ring about the microphone."""
    azimuth, elevation = np.radians(grid.span)
    outer, inner = scene.distance, scene.distance * np.cos(elevation)
    x = np.linspace(inner * np.cos(azimuth), outer, 60)
    low, high = (np.sqrt(np.maximum(radius**2 - x**2, 0)) for radius in (inner, outer))
    if grid.span[0] < 90:
        high = np.minimum(high, x * np.tan(azimuth))
    across, up, _ = scene.mic
    return Layer("band", "Trained region", across + x, up + low, up + high, ACCENT, alpha=0.3)


def _pick(method: str, x: float, y: float, size: float) -> Layer:
    name = f"Found by {LABELS[method]}"
    return Layer("points", name, [x], [y], colour=COLOURS[method], marker="ring", size=size)


def _room_details(scene: Scene, decay: Decay | None) -> str:
    details = f"{scene.room}"
    if scene.room.t60:
        details += f", Sabine's T60 {scene.room.t60:g} s"
    if decay:
        lost = f"{signed(decay.cut_off_db, 0)} dB" if decay.cut_off_db > -120 else "none"
        details += (
            f", measured T60 {decay.t60:.2f} s; {scene.taps} taps cut off {lost} of the energy"
        )
    return f"{details}."


def floor_plan(
    target: Target, found: AffinityMap | None = None, decay: Decay | None = None
) -> Chart:
    """The room from above, with both training sets, the source and its estimate."""
    scene, room = target.scene, target.scene.room
    walls, microphone = room_outline(scene)
    arc, source = scene.points(ARC.centres), scene.points(np.array(target.angles))
    layers = [
        walls,
        _trained_region(scene, target.grid),
        Layer("line", "Trained arc", arc[:, 0], arc[:, 1], colour=ACCENT, size=2),
        microphone,
        _source(*source[:2]),
    ]
    finding = "the source is being sought"
    if found:
        place = scene.points(found.chosen())
        layers.append(_pick("local-pca", place[0], place[1], 20))
        off = f"{np.ceil(100 * np.linalg.norm(place - source)):.0f} cm"
        if not found.misses:
            finding = f"Local PCA finds the source to within {off}, with one microphone"
        elif found.progress == 1:
            finding = f"Local PCA misses the source by {off}"
    kind = f" with T60 {room.t60:g} s" if room.t60 else ""
    if room.material:
        kind = f" with walls of {MATERIALS.get(room.material, room.material).lower()}"
    return Chart(
        "x (m)",
        "y (m)",
        layers,
        f"In this {room} room{kind}, {finding}.",
        f"{target.grid}; click or drag the source",
        equal_axes=True,
        details=_room_details(scene, decay),
    )


def _peak(found: AffinityMap) -> str:
    peak, source = format_angles(found.chosen()), format_angles(found.target.angles)
    if not found.misses:
        return f"The bright peak finds the source. It is at {peak}, and the source at {source}."
    if found.progress < 1:
        return f"The best match so far is at {peak}; the source is at {source}."
    return f"⚠ The map misses the source: the best match is at {peak}, far from {source}."


def affinity_map(found: AffinityMap) -> Chart:
    """Koren's Fig. 2b. Cells not yet computed repeat their nearest known one."""
    grid = found.target.grid
    image = found.scaled.reshape(grid.cells[::-1])
    nearest = distance_transform_edt(np.isnan(image), return_distances=False, return_indices=True)
    # Rings of three sizes, since the peak is one cell and anything solid would hide it.
    layers = [
        Layer("image", "Distance", (0, grid.span[0]), (0, grid.span[1]), image[tuple(nearest)]),
        replace(_source(*found.target.angles), marker="ring", size=22),
    ]
    for name, scaled in _RULES.items():
        azimuth, elevation = found.chosen(scaled=scaled)
        layers.append(_pick(name, azimuth, elevation, 34 if scaled else 44))
    return Chart(
        "Azimuth (°)",
        "Elevation (°)",
        layers,
        _peak(found),
        f"{grid}" + (f", coarse: {found.progress:.0%} known" if found.progress < 1 else ""),
        x_range=(0, grid.span[0]),
        y_range=(0, grid.span[1]),
        details=f"Local PCA, printed picks {format_angles(found.chosen(scaled=False))}.",
    )


def affinity_curve(found: AffinityMap) -> Chart:
    """Koren's Fig. 1b: Eq. (5) against azimuth, scaled and as printed."""
    azimuths, truth = found.target.grid.centres[:, 0], found.target.angles[0]
    layers = [Layer("rule", "Source", [truth], colour=SOURCE)]
    for name, scaled in _RULES.items():
        distances = found.scaled if scaled else found.printed
        relative = distances / (distances.max() or 1)
        layers.append(Layer("line", LABELS[name], azimuths, relative, colour=COLOURS[name]))
    return Chart(
        "Azimuth (°)",
        "Distance (relative)",
        layers,
        f"Local PCA {'misses' if found.misses else 'finds'} the source at {truth:.1f}°: it picks "
        f"{found.chosen()[0]:g}°. Local PCA, printed picks {found.chosen(scaled=False)[0]:g}°",
        f"{found.target.grid}, source at elevation 0°",
        x_range=(0, 90),
        y_range=(0, 1.05),
        label_curves=True,
    )
