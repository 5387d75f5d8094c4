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


def _over_time(found: Echoes, curve: str, y_label: str, y_range: tuple[float, float]) -> Chart:
    layers, latest = [], []
    for name, (label, colour) in _CANCELLERS.items():
        values = getattr(found.cancellers[name], curve)
        layers.append(
            Layer(
                "line", label, BLOCK_SECONDS * np.arange(1, len(values) + 1), values, colour=colour
            )
        )
        latest.append(f"{label} {signed(values[-8:].mean())}")
    layers.append(Layer("rule", "The talker moves", [found.call.seconds / 2], colour=PALE))
    reading, basis = f"Last second: {', '.join(latest)} dB", SIGNALS[found.call.signal]
    return Chart("Time (s)", y_label, layers, reading, basis, (0, found.call.seconds), y_range)


def misalignment_over_time(found: Echoes) -> Chart:
    snr = found.call.snr
    return _over_time(found, "misalignment_db", "Misalignment (dB)", (-25 - snr, max(5, 25 - snr)))


def echo_reduction_over_time(found: Echoes) -> Chart:
    snr = found.call.snr
    return _over_time(found, "reduction_db", "Echo reduction (dB)", (min(-5, snr - 15), 30 + snr))


def residual_sounds(found: Echoes) -> Chart:
    """The echo and what each canceller leaves of it, with the noise."""
    sounds = {"The echo": found.cancellers["ls"].echo}
    sounds |= {label: found.cancellers[name].residual for name, (label, _) in _CANCELLERS.items()}
    reading = "What the far end hears back, all at one gain. The talker moves halfway through."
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
