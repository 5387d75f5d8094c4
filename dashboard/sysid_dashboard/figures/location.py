"""Where the source is, and where the affinity says it is."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from sysid_core.acoustics.decay import Decay
from sysid_core.acoustics.layouts import ARC
from sysid_core.arrays import Floats
from sysid_core.experiments.affinity_maps import AffinityMap
from sysid_core.experiments.koren import Target
from sysid_core.experiments.results import LABELS
from sysid_core.experiments.settings import Scene
from sysid_dashboard.figures.chart import COLOURS, GREY, PALE, SOURCE, Chart, Layer, signed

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


def floor_plan(
    target: Target, found: AffinityMap | None = None, decay: Decay | None = None
) -> Chart:
    """The room from above, with both training sets, the source and its estimate."""
    scene, grid = target.scene, target.grid
    walls, microphone = room_outline(scene)
    sphere = scene.points(grid.centres.reshape(*grid.cells[::-1], 2)[2::4, ::2].reshape(-1, 2))
    arc = scene.points(ARC.centres)
    layers = [
        walls,
        Layer("points", "Sphere (thinned)", sphere[:, 0], sphere[:, 1], colour=PALE, size=2),
        Layer("points", "Arc", arc[:, 0], arc[:, 1], colour=GREY, size=3),
        microphone,
        _source(*scene.points(np.array(target.angles))[:2]),
    ]
    if found:
        x, y, _ = scene.points(found.chosen())
        layers.insert(
            -1,
            Layer(
                "points", "Estimate", [x], [y], colour=COLOURS["local-pca"], marker="ring", size=20
            ),
        )
    reading = f"{scene.room}"
    if scene.room.t60:
        reading += f", Sabine's T60 {scene.room.t60:g} s"
    if material := scene.room.material:
        reading += f", walls of {MATERIALS.get(material, material).lower()}"
    if decay:
        lost = f"{signed(decay.cut_off_db, 0)} dB" if decay.cut_off_db > -120 else "none"
        reading += (
            f", measured{'' if scene.room.t60 else ' T60'} {decay.t60:.2f} s; "
            f"{scene.taps} taps cut off {lost} of the energy"
        )
    return Chart(
        "x (m)", "y (m)", layers, reading, f"{grid}; click or drag the source", equal_axes=True
    )


def affinity_map(found: AffinityMap) -> Chart:
    """Koren's Fig. 2b. Cells not yet computed repeat their nearest known one."""
    grid = found.target.grid
    image = found.scaled.reshape(grid.cells[::-1])
    nearest = distance_transform_edt(np.isnan(image), return_distances=False, return_indices=True)
    layers = [
        Layer("image", "Distance", (0, grid.span[0]), (0, grid.span[1]), image[tuple(nearest)])
    ]
    for (name, scaled), marker in zip(_RULES.items(), ("ring", "diamond"), strict=True):
        azimuth, elevation = found.chosen(scaled=scaled)
        size, colour = 24 if scaled else 12, COLOURS[name]
        layers.append(
            Layer(
                "points",
                LABELS[name],
                [azimuth],
                [elevation],
                colour=colour,
                marker=marker,
                size=size,
            )
        )
    reading = (
        f"Source at {format_angles(found.target.angles)}; "
        f"Eq. (5) picks {format_angles(found.chosen())} "
        f"scaled and {format_angles(found.chosen(scaled=False))} as printed"
    )
    return Chart(
        "Azimuth (°)",
        "Elevation (°)",
        [*layers, _source(*found.target.angles)],
        reading,
        f"{grid}" + (f", coarse: {found.progress:.0%} known" if found.progress < 1 else ""),
        x_range=(0, grid.span[0]),
        y_range=(0, grid.span[1]),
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
        f"Source at {truth:.1f}°; Eq. (5) picks {found.chosen()[0]:g}° scaled and "
        f"{found.chosen(scaled=False)[0]:g}° as printed",
        f"{found.target.grid}, source at elevation 0°",
        x_range=(0, 90),
        y_range=(0, 1.05),
    )
