"""Somebody talks in Koren's room, and several microphones work out from where, and enhance it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy  # loads scipy.signal, which is slow, on first use
from scipy.fft import rfft

from sysid_core.acoustics.layouts import Grid, to_angles
from sysid_core.acoustics.signals import source_signal
from sysid_core.acoustics.simulator import simulate
from sysid_core.arrays import Floats, Spectra, decibels, whole_number, within
from sysid_core.cache import stage
from sysid_core.estimators.relative.directions import off_share, on_bins
from sysid_core.estimators.relative.hearing import Hearing
from sysid_core.estimators.relative.methods import relative_method
from sysid_core.estimators.relative.result import Relative
from sysid_core.estimators.relative.steering import RelativeOptions
from sysid_core.experiments.results import Curve, Outcome, curves_of
from sysid_core.experiments.settings import Scene
from sysid_core.models.anchors import unit
from sysid_core.models.model import Model, fit
from sysid_core.models.training import TrainingSet
from sysid_core.parallel import checkpoint, last, serial_blas, thread_map

# As dense as Koren's arc, and few enough for the field to learn them as one patch, in a second.
REGION = Grid("region", (48.0, 24.0), (24, 12))
TALKER_SNRS = (-20.0, -10.0, 0.0, 10.0, 20.0)
SPACINGS = 0.02, 0.5  # metres, the least and the most
DURATIONS = 0.5, 10  # seconds
NOISE_SOURCE = 0.8, 2.9  # (x, y) metres
MICROPHONE = "microphone"  # the first one, among the beamformers' outputs
_NOISE_HEIGHT = 1.2  # metres: below the microphones, so that it is never on one of them
_SENSOR_NOISE = 0.03  # each microphone's own, in amplitude, beside a noise source: −30 dB
_JUDGED_FFT = 8192  # eight times the response, so that the true directions are resolved


@dataclass(frozen=True)
class Array:
    """A pair along x, `spacing` metres apart about the scene's microphone; with 4, also along y."""

    microphones: int = 4
    spacing: float = 0.1
    scene: ClassVar[Scene] = Scene()

    def __post_init__(self) -> None:
        whole_number(self.microphones, "microphones", 2, 4)
        within(self.spacing, "The microphones' spacing (m)", *SPACINGS)

    @property
    def positions(self) -> Floats:
        cross = np.array([[-1, 0, 0], [1, 0, 0], [0, -1, 0], [0, 1, 0]])
        return self.scene.mic + self.spacing / 2 * cross[: self.microphones]

    def responses(self, points: Floats) -> Floats:
        """(n, 3) metres to (n, microphones, taps)."""
        scene = self.scene
        each = [simulate(scene.room, one, points, scene.fs, scene.taps) for one in self.positions]
        return np.stack(each, axis=1)


@stage
def array_model(array: Array) -> Model:
    """Trained on one response for each microphone and each point of the region."""
    scene = array.scene
    points = scene.points(REGION.centres)
    responses = array.responses(points)[:, :, None]
    return fit(TrainingSet(responses, scene.fs, points, origin=scene.mic))


@dataclass(frozen=True)
class Talk:
    """A talker at `angles` (azimuth, elevation) in degrees speaks for so many `seconds`.

    White noise comes from (x, y) metres, or with `noise_source` None from each microphone itself.
    """

    array: Array = Array()
    angles: tuple[float, float] = (30.4, 10.3)
    noise_source: tuple[float, float] | None = NOISE_SOURCE
    seconds: float = 2.0
    seed: int = 0

    def __post_init__(self) -> None:
        within(self.angles[0], "The talker's azimuth (°)", -180, 180)
        within(self.angles[1], "The talker's elevation (°)", -90, 90)
        within(self.seconds, "The duration (s)", *DURATIONS)
        if self.noise_source is not None:
            self.array.scene.room.points_inside(self.noise_point, "The noise source")

    @property
    def point(self) -> Floats:
        return self.array.scene.points(np.array(self.angles))

    @property
    def noise_point(self) -> Floats:
        return np.array([*(self.noise_source or (np.nan, np.nan)), _NOISE_HEIGHT])

    @property
    def is_trained(self) -> bool:
        """Whether the talker stands in the trained region."""
        return all(0 <= angle <= span for angle, span in zip(self.angles, REGION.span, strict=True))


@dataclass(frozen=True, eq=False)
class _Parts:
    """The talker and the noise at the microphones, (microphones, samples) of unit power each; the
    talker's true directions (bins, microphones), and the share of the speech in each bin."""

    speech: Floats
    noise: Floats
    directions: Spectra
    shares: Floats


@stage
def _parts(talk: Talk, trial: int) -> _Parts:
    array, scene = talk.array, talk.array.scene
    rng, samples = np.random.default_rng([talk.seed, 8, trial]), round(talk.seconds * scene.fs)

    def sounded(kind: str, responses: Floats) -> tuple[Floats, Floats]:
        source = source_signal(kind, samples + scene.taps - 1, scene.fs, rng)
        heard = scipy.signal.fftconvolve(source[None], responses, "valid", axes=1)
        return source, heard / heard.std()

    responses = array.responses(talk.point[None])[0]
    said, speech = sounded("speech", responses)
    noise = rng.standard_normal(speech.shape)
    if talk.noise_source is not None:
        from_source = sounded("noise", array.responses(talk.noise_point[None])[0])[1]
        noise = from_source + _SENSOR_NOISE * noise
    directions = rfft(responses, _JUDGED_FFT).T
    power = scipy.signal.welch(said, nperseg=_JUDGED_FFT)[1] * np.sum(
        np.abs(directions) ** 2, axis=1
    )
    return _Parts(speech, noise / noise.std(), directions, power / power.sum())


@dataclass(frozen=True, eq=False)
class Heard:
    """One recording, with what each method has found in it so far.

    `sounds` holds the MICROPHONE and each method's beamformer, and `speech` what they should be.
    `errors` are the shares of the speech that lie off the estimated directions.
    """

    talk: Talk
    speech: Floats
    sounds: dict[str, Floats]
    found: dict[str, Relative]
    errors: dict[str, float]
    progress: float

    def output_snr(self, name: str) -> float:
        """The first microphone's speech over all else in a sound, distortion too, in dB."""
        return float(
            decibels(np.sum(self.speech**2) / np.sum((self.sounds[name] - self.speech) ** 2))
        )

    @property
    def located(self) -> Floats:
        """Auto's position and then its alternatives: (n, 3) metres."""
        auto = self.found["auto"]
        return np.vstack([auto.position, auto.alternatives])  # type: ignore[list-item]

    @property
    def angles(self) -> Floats:
        """The same as (n, 2) degrees."""
        return to_angles(self.located, self.talk.array.scene.mic)

    @property
    def degrees_off(self) -> float:
        """The angle between Auto's position and the talker, seen from the microphones."""
        ours, true = unit(np.array([self.located[0], self.talk.point]) - self.talk.array.scene.mic)
        return math.degrees(math.acos(min(ours @ true, 1)))

    @property
    def likelihood(self) -> Floats:
        """Auto's log likelihood less its highest, on the region: (elevations, azimuths) nats."""
        place = self.found["auto"].steering.place
        assert place is not None
        return place.likelihood.reshape(REGION.cells[::-1])


def heard(talk: Talk, methods: tuple[str, ...], snr: float, trial: int = 0) -> Iterator[Heard]:
    """Method by method. They get the recording alone, so the noise is known only from pauses."""
    if not methods:
        raise ValueError("An experiment needs at least one method.")
    parts, model, fs = _parts(talk, trial), array_model(talk.array), talk.array.scene.fs
    recording = parts.speech + parts.noise / 10 ** (within(snr, "SNR (dB)", -60, 120) / 20)
    hearing, sounds = Hearing(recording, fs), {MICROPHONE: recording[0]}
    found, errors = dict[str, Relative](), dict[str, float]()
    for count, name in enumerate(methods, 1):
        checkpoint()
        with serial_blas:
            steering = relative_method(name, model).run(model, hearing, RelativeOptions())
        off = off_share(on_bins(steering.directions, _JUDGED_FFT), parts.directions)
        found = found | {name: Relative(steering, 0, fs)}
        errors = errors | {name: float(parts.shares @ off)}
        sounds = sounds | {name: found[name].enhance(recording)}
        yield Heard(talk, parts.speech[0], sounds, found, errors, count / len(methods))


@dataclass(frozen=True, eq=False)
class TalkerErrors:
    """Each finished trial's errors at TALKER_SNRS. Trials differ in their words and noise."""

    talk: Talk
    outcomes: tuple[dict[str, Outcome], ...]
    wanted: int

    @property
    def progress(self) -> float:
        return len(self.outcomes) / self.wanted

    @property
    def curves(self) -> dict[str, Curve]:
        return curves_of(self.outcomes)


@stage
def _errors(talk: Talk, methods: tuple[str, ...], snr: float, trial: int) -> dict[str, float]:
    return last(heard(talk, methods, snr, trial)).errors


def talker_errors(talk: Talk, methods: tuple[str, ...], trials: int) -> Iterator[TalkerErrors]:
    """Each method's error against SNR, trial by trial."""
    whole_number(trials, "trials", 1, 100_000)
    cells = [(snr, trial) for trial in range(trials) for snr in TALKER_SNRS]
    results, done = thread_map(lambda cell: _errors(talk, methods, *cell), cells), []
    uncounted = np.full(len(TALKER_SNRS), np.nan)  # these methods report no dimension
    for _ in range(trials):
        trial = [next(results) for _ in TALKER_SNRS]
        done.append({m: Outcome(np.array([at[m] for at in trial]), uncounted) for m in methods})
        yield TalkerErrors(talk, tuple(done), trials)
