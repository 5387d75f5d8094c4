"""What becomes of each method when the room is not as it was in training."""

import numpy as np

from sysid_core.acoustics.person import HEIGHT, RADIUS
from sysid_core.experiments.changes import CHANGE_SNRS, ChangeResults, Comparison, RoomChange, Score
from sysid_core.experiments.occupied import arc_of
from sysid_core.experiments.results import LABELS
from sysid_dashboard.figures.chart import (
    ACCENT,
    COLOURS,
    GREY,
    PALE,
    SOURCE,
    Chart,
    Layer,
    counted,
    signed,
)
from sysid_dashboard.figures.curves import curve_layers, holding, levels_at, listed, snr_mark
from sysid_dashboard.figures.location import room_outline
from sysid_dashboard.figures.responses import AMPLITUDE, TIME, milliseconds
from sysid_dashboard.figures.wording import effect


def _basis(found: ChangeResults) -> str:
    return f"{found.change.grid}, {len(found.trials)} of {counted(found.wanted, 'trial')}"


def _kept(levels: dict[str, float]) -> str:
    """What is left of training's gain."""
    trained = [name for name in ("auto", "local-pca") if name in levels]
    if "ls" not in levels or not trained:
        return f"{LABELS[min(levels, key=levels.__getitem__)]} has the least error."
    effects = (f"{LABELS[name]} {effect(levels['ls'] - levels[name])}" for name in trained)
    return f"Against least squares, {'; '.join(effects)}."


def errors_after_change(found: ChangeResults, snr: float = 20) -> Chart:
    curves = found.curves
    layers, levels = curve_layers(CHANGE_SNRS, curves), levels_at(snr, CHANGE_SNRS, curves)
    return Chart(
        "SNR (dB)",
        "Mean MSE (dB)",
        [*layers, snr_mark(snr)],
        _kept(levels),
        _basis(found),
        y_range=holding((-75, 20), layers),
        label_curves=True,
        details=f"At {signed(snr, 0)} dB SNR: {listed(levels)}",
    )


def trust_after_change(found: ChangeResults, snr: float = 20) -> Chart:
    trust = found.trust
    layers = [
        Layer("line", LABELS[name], CHANGE_SNRS, mean, colour=COLOURS[name])
        for name, mean in trust.items()
    ]
    now = {LABELS[name]: np.interp(snr, CHANGE_SNRS, mean) for name, mean in trust.items()}
    verdicts = (
        f"{label} {'trusts' if value >= 0.5 else 'doubts'} it ({value:.2f})"
        for label, value in now.items()
    )
    reading = f"Does the training still fit? {', '.join(verdicts)}."
    if not trust:
        reading = "None of these methods judges its training. Show Auto to see its trust."
    return Chart(
        "SNR (dB)",
        "Trust (0 to 1)",
        [*layers, snr_mark(snr)],
        reading,
        _basis(found),
        y_range=(-0.03, 1.05),
        label_curves=True,
    )


def _beside(found: float | None, true: float, unit: str, digits: int) -> str:
    def amount(value: float) -> str:
        return "+" * (round(value, digits) > 0) + f"{signed(value, digits)} {unit}"

    truth = amount(true) if np.isfinite(true) else "no echoes left"
    return f"{'no change' if found is None else amount(found)} (true: {truth})"


def found_change(
    change: RoomChange, one: Score, snr: float, found: ChangeResults | None = None
) -> Chart:
    """What Auto says of the room: in `one` recording at `snr`, and in each trial of `found`."""
    snrs, degrees = np.empty(0), np.empty(0)
    if found and "auto" in found.curves:
        table = found.temperatures("auto")
        trials, columns = np.nonzero(np.isfinite(table))
        snrs, degrees = np.take(CHANGE_SNRS, columns), table[trials, columns]
    now = [] if one.temperature_change is None else [one.temperature_change]
    ends, green = (CHANGE_SNRS[0], CHANGE_SNRS[-1]), COLOURS["auto"]
    air = _beside(one.temperature_change, change.warmer, "°C", 2)
    decay = _beside(one.decay_change, change.decay_change, "dB/s", 0)
    shown = [0, change.warmer, *degrees, *now]
    return Chart(
        "SNR (dB)",
        "Warmer by (°C)",
        [
            Layer("line", "True", ends, [change.warmer] * 2, colour=PALE, size=3),
            Layer("points", "Found in a trial", snrs, degrees, colour=green, size=5),
            Layer(
                "points",
                "This recording",
                [snr] * len(now),
                now,
                colour=green,
                marker="ring",
                size=14,
            ),
            snr_mark(snr),
        ],
        f"From the sound alone, Auto finds {air} in the air, and {decay} in the decay.",
        f"one recording at {signed(snr, 0)} dB SNR",
        y_range=(min(shown) - 0.5, max(shown) + 0.5),
    )


def changed_room(change: RoomChange) -> Chart:
    """The room from above: where it was trained, where the source is now, and the person."""
    scene, person = change.after, change.person
    trained, arc = change.before.points(change.grid.centres), arc_of(scene)
    turn = np.linspace(0, 2 * np.pi, 33) if person else np.empty(0)
    x, y = (person.x, person.y) if person else (0, 0)
    reading = f"Trained every {100 * change.trained_spacing:.1f} cm. "
    reading += (
        f"The person, a cylinder {2 * RADIUS:g} m by {HEIGHT:g} m, shadows the paths through it "
        "(the bass less) and adds an echo."
        if person
        else "Nobody is in the room."
    )
    return Chart(
        "x (m)",
        "y (m)",
        [
            *room_outline(scene),
            Layer("points", "Training", trained[:, 0], trained[:, 1], colour=GREY, size=6),
            Layer("line", "Source now", arc[:, 0], arc[:, 1], colour=SOURCE, size=1.5),
            Layer(
                "line",
                "Person",
                x + RADIUS * np.cos(turn),
                y + RADIUS * np.sin(turn),
                colour=ACCENT,
                size=3,
            ),
        ],
        reading,
        "click to place a person",
        equal_axes=True,
    )


def _likeness(correlation: float) -> str:
    if correlation > 0.999:
        return "unchanged"
    return "still much the same" if correlation > 0.9 else "no longer the one that was trained"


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
        f"The response is {_likeness(found.correlation)}: it has a correlation of "
        f"{signed(found.correlation, 2)} with the trained one.",
        "source at 40°, the first 25 ms",
        x_range=(max(0, np.floor(direct) - 1), 25),
    )
