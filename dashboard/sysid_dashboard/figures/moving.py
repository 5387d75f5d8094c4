"""A moving source: where it is, where the canceller takes it to be, and the echo that is left."""

from dataclasses import replace

import numpy as np

from sysid_core.acoustics.layouts import ARC, to_angles
from sysid_core.acoustics.signals import SIGNALS
from sysid_core.arrays import Floats
from sysid_core.experiments.moving import SETTLING_SECONDS, Followed, MovingCall
from sysid_core.experiments.walks import Walk
from sysid_dashboard.figures.chart import ACCENT, COLOURS, PALE, SOURCE, Chart, Layer, signed
from sysid_dashboard.figures.location import room_outline
from sysid_dashboard.figures.wording import fold

_CANCELLERS = {
    "nlms": ("NLMS", COLOURS["nlms"]),
    "untrained": ("Untrained", COLOURS["kernel"]),
    "trained": ("Trained", COLOURS["auto"]),
}
_TRACKED = COLOURS["auto"]
_MOST_ERROR = 10  # mm, the top of its axis
_JUMP = 0.2  # metres between two readings, which no walk covers
_BEHIND = 0.4  # metres of the floor behind the microphone that are always shown


def _basis(call: MovingCall) -> str:
    return f"{SIGNALS[call.signal]}, {signed(call.snr, 0)} dB SNR"


def _double_talk(call: MovingCall) -> list[Layer]:
    edges = Layer("rule", "Double talk", call.talking, colour=PALE, dash="dashed")
    return [edges] if call.double_talk else []


def _accuracy(found: Followed) -> str:
    if found.median_error is None:
        return "No position: it is found only on the trained arc, and in enough sound."
    return (
        f"From the echo alone, the canceller places the source to "
        f"{1000 * found.median_error:.2f} mm (median), {found.locked:.0%} of the time."
    )


def _trail(points: Floats) -> tuple[Floats, Floats]:
    """x and y, with a gap at each jump."""
    jumps = np.linalg.norm(np.diff(points, axis=0), axis=1) > _JUMP
    x, y, _ = np.insert(points, np.flatnonzero(jumps) + 1, np.nan, axis=0).T
    return x, y


def walked_path(walk: Walk, found: Followed | None = None) -> Chart:
    """The room from above: the trained arc, the path, and as much of the call as has run."""
    scene, route = walk.scene, walk.route
    true, tracked = (found.true, found.tracked) if found else (route[:1], route[:0])
    walls, microphone = room_outline(scene)
    if np.nanmin(route[:, 1]) > scene.mic[1] - _BEHIND / 2:  # the arc's half, drawn larger
        (width, length, _), cut = scene.room.size, scene.mic[1] - _BEHIND
        walls = replace(walls, x=[0, 0, width, width], y=[cut, length, length, cut])
    layers = [
        walls,
        microphone,
        Layer(
            "line",
            "Trained arc",
            *_trail(scene.points(ARC.centres)),
            colour=PALE,
            size=18,
            alpha=0.5,
        ),
        Layer("line", "Path", route[:, 0], route[:, 1], dash="dotted", size=1.5, legend=False),
        Layer("line", "True", *_trail(true), colour=SOURCE, size=9, alpha=0.45),
        Layer("line", "Tracked", *_trail(tracked), colour=_TRACKED),
        Layer("points", "Source", true[-1:, 0], true[-1:, 1], colour=SOURCE, size=12, legend=False),
    ]
    if walk.path == "drawn" and walk.waypoints:
        x, y = np.transpose(walk.waypoints)
        layers.append(Layer("points", "Waypoints", x, y, colour=ACCENT, size=7))
    reading = _accuracy(found) if found else "The source starts at the dot."
    return Chart("x (m)", "y (m)", layers, reading, "click or drag to draw", equal_axes=True)


def position_over_time(found: Followed) -> Chart:
    call, errors = found.call, 1000 * found.errors
    true, tracked = (
        to_angles(one, call.walk.scene.mic)[:, 0] for one in (found.true, found.tracked)
    )
    layers = [
        Layer("line", "True", found.times, true, colour=SOURCE, size=7, alpha=0.45),
        Layer("line", "Tracked", found.times, tracked, colour=_TRACKED),
        Layer(
            "line",
            "Error",
            found.times,
            np.minimum(errors, _MOST_ERROR),
            colour=ACCENT,
            size=1.5,
            right=True,
        ),
        *_double_talk(call),
    ]
    reading = "The canceller has reported no position."
    if found.locked:
        first = found.times[np.isfinite(errors)][0]
        reading = (
            f"The source is found after {first:.2f} s, and is then known to 2 mm "
            f"{np.mean(errors < 2):.0%} of the time ({np.nanmax(errors):.1f} mm at worst)."
        )
    return Chart(
        "Time (s)", "Azimuth (°)", layers, reading, "a gap: no position reported",
        (0, call.seconds), (min(0, true.min() - 2), max(ARC.span[0], true.max() + 2)),
        right_label="Error (mm)", right_range=(0, _MOST_ERROR),
    )  # fmt: skip


def echo_removed_while_moving(found: Followed) -> Chart:
    call = found.call
    curves = {name: found.removed_over_time(name) for name in _CANCELLERS}
    layers = [
        Layer("line", label, found.times, curves[name], colour=colour)
        for name, (label, colour) in _CANCELLERS.items()
    ]
    start = SETTLING_SECONDS if found.times[-1] > 1.5 * SETTLING_SECONDS else 0
    levels = {name: found.removed_db(name, start) for name in _CANCELLERS}
    gain = levels["trained"] - levels["untrained"]
    finding = f"Training leaves {fold(gain)} less echo" if gain > 1 else "Training gains nothing"
    listed = ", ".join(f"{_CANCELLERS[name][0]} {signed(db)}" for name, db in levels.items())
    shown = np.r_[*curves.values(), -5, call.snr + 35] / 10
    return Chart(
        "Time (s)", "Echo removed (dB)", [*layers, *_double_talk(call)],
        f"{finding}. Removed {'after the first second' if start else 'so far'}: {listed} dB.",
        _basis(call),
        (0, call.seconds), (10 * np.floor(shown.min()), 10 * np.ceil(shown.max())),
        label_curves=True,
    )  # fmt: skip


def moving_sounds(found: Followed) -> Chart:
    """The microphone, and what each canceller makes of it."""
    sounds = {"Microphone": found.microphone}
    sounds |= {label: found.outputs[name] for name, (label, _) in _CANCELLERS.items()}
    kept = "the near-end talker and the noise" if found.call.double_talk else "the noise"
    reading = f"What the far end hears back, all at one gain. Ideally, only {kept}."
    whole = sounds if found.progress == 1 else {}
    return Chart("", "", [], reading, _basis(found.call), sounds=whole, fs=found.call.fs)
