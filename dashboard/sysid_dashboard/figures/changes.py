"""What becomes of each method when the room is not as it was in training."""

import numpy as np

from sysid_core.acoustics.layouts import ARC
from sysid_core.experiments.changes import CHANGE_SNRS, Changed, Comparison
from sysid_core.experiments.results import LABELS
from sysid_dashboard.figures.chart import ACCENT, COLOURS, PALE, Chart, Layer, counted, signed
from sysid_dashboard.figures.curves import curve_layers, holding, levels_at, listed, snr_mark
from sysid_dashboard.figures.responses import AMPLITUDE, TIME, milliseconds


def _basis(found: Changed) -> str:
    return f"{ARC}, {len(found.trials)} of {counted(found.wanted, 'trial')}"


def errors_after_change(found: Changed, snr: float = 20) -> Chart:
    curves = found.curves
    layers = curve_layers(CHANGE_SNRS, curves)
    return Chart(
        "SNR (dB)",
        "Mean MSE (dB)",
        [*layers, snr_mark(snr)],
        f"At {signed(snr, 0)} dB SNR: {listed(levels_at(snr, CHANGE_SNRS, curves))}",
        _basis(found) + ", on a fresh signal",
        y_range=holding((-75, 20), layers),
    )


def trust_after_change(found: Changed, snr: float = 20) -> Chart:
    trust = found.trust
    layers = [
        Layer("line", LABELS[name], CHANGE_SNRS, mean, colour=COLOURS[name])
        for name, mean in trust.items()
    ]
    now = ", ".join(
        f"{LABELS[name]} {np.interp(snr, CHANGE_SNRS, mean):.2f}" for name, mean in trust.items()
    )
    reading = f"At {signed(snr, 0)} dB SNR: {now}. Only Auto acts on its doubt."
    if not trust:
        reading = "None of these methods judges its training. Show Auto to see its trust."
    return Chart(
        "SNR (dB)",
        "Trust (0 to 1)",
        [*layers, snr_mark(snr)],
        reading,
        _basis(found),
        y_range=(-0.03, 1.05),
    )


def response_change(found: Comparison) -> Chart:
    time = milliseconds(len(found.before), found.fs)
    # The direct sound is the first tap that comes near the peak.
    direct = min(time[np.argmax(abs(h) > abs(h).max() / 4)] for h in (found.before, found.after))
    return Chart(
        TIME,
        AMPLITUDE,
        [
            Layer("line", "In training", time, found.before, colour=PALE, size=3),
            Layer("line", "Now", time, found.after, colour=ACCENT, size=1.5),
        ],
        f"The two responses have a correlation of {signed(found.correlation, 2)}",
        "source at 40°, the first 25 ms",
        x_range=(max(0, np.floor(direct) - 1), 25),
    )
