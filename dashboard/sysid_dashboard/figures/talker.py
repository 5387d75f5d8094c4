"""An unknown talker: where they are taken to be, each method's error, and the beamformers."""

import numpy as np

from sysid_core.arrays import Floats
from sysid_core.estimators.relative.methods import RELATIVE_METHODS
from sysid_core.experiments.talker import MICROPHONE, REGION, TALKER_SNRS, Heard, Talk, TalkerErrors
from sysid_dashboard.figures.chart import ACCENT, PALE, SOURCE, Chart, Layer, counted, signed
from sysid_dashboard.figures.curves import curve_layers, holding, levels_at, listed, snr_mark
from sysid_dashboard.figures.location import format_angles, room_outline
from sysid_dashboard.figures.wording import effect

_LABELS = {name: row.label for name, row in RELATIVE_METHODS.items()}
_COLOURS = {name: row.colour for name, row in RELATIVE_METHODS.items()}


def _basis(talk: Talk) -> str:
    return f"{talk.array.microphones} microphones, {talk.seconds:g} s"


def _marks(true: Floats, located: Floats) -> list[Layer]:
    """The talker, Auto's place and its alternatives, from the first two of their coordinates."""
    green, best, others = _COLOURS["auto"], located[:1].T, located[1:].T
    layers = [
        Layer("points", "Found by Auto", best[0], best[1], colour=green, marker="ring", size=22),
        Layer("points", "Talker", true[:1], true[1:2], colour=SOURCE, marker="cross", size=14),
    ]
    if others.size:
        layers.append(Layer("points", "Also likely", others[0], others[1], colour=PALE))
    return layers


def talker_likelihood(found: Heard) -> Chart:
    """How well each trained position explains the recording. Bright is likely."""
    talk, auto, nats = found.talk, found.found["auto"], found.likelihood
    azimuths, elevations = ((0, span) for span in REGION.span)
    outside = "" if talk.is_trained else ", who is outside the trained region,"
    return Chart(
        "Azimuth (°)",
        "Elevation (°)",
        [
            Layer("image", "Nats below the best", azimuths, elevations, nats.max() - nats),
            *_marks(np.array(talk.angles), found.angles),
        ],
        f"Without knowing the words, Auto places the talker{outside} {found.degrees_off:.2f}° off"
        f"{', but the place is ambiguous' * auto.ambiguous}. Its trust is {auto.trust:.2f}.",
        "click to place the talker",
        azimuths,
        elevations,
        details=f"The talker is at {format_angles(talk.angles)}, "
        f"and Auto finds {format_angles(found.angles[0])}.",
    )


def talker_plan(talk: Talk, found: Heard | None = None) -> Chart:
    """The room from above: the trained region, the microphones, the talker and the noise."""
    array = talk.array
    trained, microphones = array.scene.points(REGION.centres).T, array.positions.T
    layers = [
        room_outline(array.scene)[0],
        Layer("points", "Trained region", trained[0], trained[1], colour=PALE, size=3),
        Layer("points", "Microphones", microphones[0], microphones[1], size=5),
        *_marks(talk.point, found.located if found else np.empty((0, 3))),
    ]
    noise = "Each microphone has its own white noise."
    if talk.noise_source:
        x, y = talk.noise_source
        layers.append(
            Layer("points", "Noise source", [x], [y], colour=ACCENT, marker="square", size=13)
        )
        noise = f"White noise plays at ({x:g}, {y:g}) m."
    reading = (
        f"Trained at {len(REGION.centres)} positions, {REGION.step[0]:g}° apart, "
        f"for microphones {100 * array.spacing:g} cm apart. {noise}"
    )
    basis = "click to place the noise source"
    return Chart("x (m)", "y (m)", layers, reading, basis, equal_axes=True)


def relative_errors(found: TalkerErrors, snr: float = 0) -> Chart:
    """The share of the speech that lies off each method's estimated direction."""
    curves = found.curves
    layers = curve_layers(TALKER_SNRS, curves, labels=_LABELS, colours=_COLOURS)
    levels = levels_at(snr, TALKER_SNRS, curves)
    reading = f"{_LABELS[min(levels, key=levels.__getitem__)]} has the least error."
    if {"auto", "whitening"} <= levels.keys():
        gain = levels["whitening"] - levels["auto"]
        reading = f"At this noise level, training {effect(gain)} against covariance whitening."
    return Chart(
        "SNR (dB)",
        "Mean error (dB)",
        [*layers, snr_mark(snr)],
        reading,
        f"{_basis(found.talk)}, {len(found.outcomes)} of {counted(found.wanted, 'trial')}",
        y_range=holding((-35, 0), layers),
        label_curves=True,
        details=f"At {signed(snr, 0)} dB SNR: {listed(levels, _LABELS)}",
    )


def beamformer_sounds(found: Heard) -> Chart:
    """The first microphone, and the MVDR beamformer that each method steers, with their SNRs."""
    labels = {MICROPHONE: "Microphone"} | _LABELS
    sounds = {
        f"{labels[name]}: {signed(found.output_snr(name))} dB": sound
        for name, sound in found.sounds.items()
    }
    reading = "One microphone, and the beamformer that each method steers."
    if "auto" in found.sounds:
        before, after = (signed(found.output_snr(name)) for name in (MICROPHONE, "auto"))
        reading = f"Auto's beamformer takes the SNR from {before} to {after} dB. Hear it below."
    whole = sounds if found.progress == 1 else {}
    fs = found.talk.array.scene.fs
    return Chart("", "", [], reading, _basis(found.talk), sounds=whole, fs=fs)
