"""Echo cancellation against time, to see and to hear."""

import numpy as np

from sysid_core.acoustics.signals import SIGNALS
from sysid_core.arrays import Floats
from sysid_core.experiments.echo import BLOCK_SECONDS, Echoes
from sysid_dashboard.figures.chart import COLOURS, PALE, Chart, Layer, signed

_CANCELLERS = {
    "ls": ("Least squares", COLOURS["ls"]),
    "rectifier": ("Rectified least squares", "#882255"),
    "global-pca": ("Global PCA", COLOURS["global-pca"]),
}
_WAITING = "The call is running. The far-end talker moves halfway through."


def _over_time(
    found: Echoes, curve: str, y_label: str, y_range: tuple[float, float], blocks: slice, says: str
) -> Chart:
    """`says` is the reading, with a field for each canceller's mean over `blocks`."""
    layers, levels, latest = [], {}, []
    for name, (label, colour) in _CANCELLERS.items():
        values = getattr(found.cancellers[name], curve)
        times = BLOCK_SECONDS * np.arange(1, len(values) + 1)
        layers.append(Layer("line", label, times, values, colour=colour))
        latest.append(f"{label} {signed(values[-8:].mean())}")
        if len(values) >= blocks.stop:
            levels[name] = signed(values[blocks].mean(), 0)
    layers.append(Layer("rule", "The talker moves", [found.call.seconds / 2], colour=PALE))
    return Chart(
        "Time (s)",
        y_label,
        layers,
        says.format_map(levels) if levels else _WAITING,
        SIGNALS[found.call.signal],
        (0, found.call.seconds),
        y_range,
        details=f"In the last second: {', '.join(latest)} dB.",
        label_curves=True,
    )


def misalignment_over_time(found: Echoes) -> Chart:
    snr, before = found.call.snr, slice(found.move - 1, found.move)
    says = (
        "Just before the move, Least squares has the response wrong by {ls} dB, Global PCA by "
        "{global-pca} dB and Rectified least squares by {rectifier} dB."
    )
    limits = -25 - snr, max(5, 25 - snr)
    return _over_time(found, "misalignment_db", "Misalignment (dB)", limits, before, says)


def echo_reduction_over_time(found: Echoes) -> Chart:
    snr, after = found.call.snr, slice(found.move + 1, found.move + 3)
    says = (
        "When the talker moves, Least squares removes {ls} dB of the echo, Global PCA "
        "{global-pca} dB and Rectified least squares {rectifier} dB."
    )
    limits = min(-5, snr - 15), 30 + snr
    return _over_time(found, "reduction_db", "Echo reduction (dB)", limits, after, says)


def residual_sounds(found: Echoes) -> Chart:
    """The echo and what each canceller leaves of it, with the noise."""
    sounds = {"The echo": found.cancellers["ls"].echo}
    sounds |= {label: found.cancellers[name].residual for name, (label, _) in _CANCELLERS.items()}
    if found.progress < 1:
        return _listen(found, _WAITING, sounds)
    louder = found.sent_after_move_db("ls") - found.sent_after_move_db("global-pca")
    finding = f"is {abs(louder):.0f} dB {'louder' if louder > 0 else 'quieter'} than"
    reading = (
        f"Listen at {found.call.seconds / 2:g} s, when the talker moves: for the next second, "
        f"Least squares {finding if abs(louder) >= 1 else 'is as loud as'} Global PCA."
    )
    return _listen(found, reading, sounds)


def rectifier_sounds(found: Echoes) -> Chart:
    """One loudspeaker without and with the rectifier, and their difference."""
    plain, bent = (found.cancellers[name].played[0] for name in ("ls", "rectifier"))
    bent = bent * (plain @ plain) / (plain @ bent)
    sounds = {"As received": plain, "Rectified": bent, "The distortion alone": bent - plain}
    reading = f"Decorrelating the channels costs {signed(found.distortion_db)} dB of distortion."
    if found.distortion_db < -200:  # rounding errors
        reading = "The rectifier is off: nothing is distorted, and nothing is decorrelated."
    return _listen(found, reading, sounds)


def _listen(found: Echoes, reading: str, sounds: dict[str, Floats]) -> Chart:
    whole = sounds if found.progress == 1 else {}
    return Chart(
        "", "", [], reading, SIGNALS[found.call.signal], sounds=whole, fs=found.call.near.fs
    )
