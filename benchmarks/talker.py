"""An unknown talker: `SYSID_DATA=... python benchmarks/talker.py [trials] [parts]`.

The tests use its recordings and its peer, which share no signal processing with the package.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import studio
from report import median_seconds, report, whole_process
from scipy import signal
from studio import FS, db

import sysid_core as sysid
from sysid_core.acoustics.layouts import ARC
from sysid_core.acoustics.room import speed_of_sound
from sysid_core.arrays import Floats, Spectra
from sysid_core.experiments.settings import Scene
from sysid_core.experiments.training import training_set

SCENE, N_FFT = Scene(), 8192
NOISE_PLACES = np.array([[1, 3.2, 1.2], [0.7, 0.9, 2.0], [3.3, 0.8, 1.0]])
PEER_FRAMES = 2 ** np.arange(6, 14)
_VOICES = ("cmu_arctic_us_aew_a0001", "cmu_arctic_us_axb_a0004")


def responses(places: Floats, microphones: int = 2, room: sysid.Room = SCENE.room) -> Floats:
    """(places, microphones, taps), for microphones on a ring 10 cm across in Koren's room."""
    turns = 2 * np.pi * np.arange(microphones) / microphones
    ring = np.array(SCENE.mic) + 0.05 * np.c_[np.cos(turns), np.sin(turns), 0 * turns]
    return np.stack([sysid.simulate(room, one, places) for one in ring], axis=1)


def on_arc(degrees: Floats, distance: float = SCENE.distance) -> Floats:
    return replace(SCENE, distance=distance).points(np.c_[degrees, np.zeros(len(degrees))])


def model_of(h: Floats, positions: Floats | None, clusters: Floats | None = None) -> sysid.Model:
    return sysid.fit(sysid.TrainingSet(h[:, :, None], FS, positions, clusters))


@cache
def arc_model(microphones: int) -> sysid.Model:
    koren = training_set(SCENE, ARC)
    return model_of(responses(koren.positions, microphones), koren.positions, koren.clusters)


def ears(folder: Path, taps: int) -> tuple[sysid.Model, Floats, Floats]:
    """A model of every second azimuth, and the responses and positions between them."""
    measured = sysid.read_training(folder, microphones=True)
    h = measured.rows(np.arange(len(measured))).reshape(len(measured), 2, -1)
    h = signal.resample_poly(h, FS, int(measured.fs), axis=-1)[..., :taps]
    held = np.random.default_rng(0).permutation(np.arange(1, len(h) - 1, 2))
    return model_of(h[::2], measured.positions[::2]), h[held], measured.positions[held]


@dataclass(frozen=True)
class Talk:
    """`clean`, `noise` and `quiet`, another stretch of that noise, are (microphones, samples)."""

    h: Floats
    speech: Floats
    clean: Floats
    noise: Floats
    quiet: Floats

    @property
    def ys(self) -> Floats:
        return self.clean + self.noise

    def error(self, transfer: Spectra) -> float:
        """The share of the speech off the directions (microphones, bins up to N_FFT / 2)."""
        true = np.fft.rfft(self.h, N_FFT)
        spoken = signal.welch(self.speech, nperseg=N_FFT)[1]
        along = abs(np.vecdot(transfer, true, axis=0)) ** 2 / np.sum(abs(transfer) ** 2, axis=0)
        return 1 - spoken @ along / (spoken @ np.sum(abs(true) ** 2, axis=0))

    def error_of(self, found: sysid.Relative) -> float:
        return self.error(found.transfer(N_FFT))

    def output_snr(self, found: sysid.Relative) -> float:
        return db(found.enhance(self.clean).var() / found.enhance(self.noise).var())


def talk(
    h: Floats,
    snr: float,
    seed: int,
    seconds: float = 2,
    other: Floats | None = None,
    voice: Floats | None = None,
) -> Talk:
    """Running speech through h (microphones, taps), in white noise at each microphone, or from a
    source with the responses `other` over such noise 30 dB down."""
    rng, samples, taps = np.random.default_rng([9, seed]), int(seconds * FS), h.shape[1]
    voice = studio.source("speech", 8 * FS, rng) if voice is None else voice
    speech = np.resize(voice[rng.integers(len(voice) // 4) :], samples + taps - 1)
    clean = signal.fftconvolve(speech[None], h, "valid", axes=1)
    noise = rng.normal(size=(len(h), 2 * samples))
    if other is not None:
        played = rng.normal(size=(1, 2 * samples + other.shape[1] - 1))
        heard = signal.fftconvolve(played, other, "valid", axes=1)
        noise = heard / heard.std() + 0.03 * noise
    noise *= clean.std() / noise.std() * 10 ** (-snr / 20)
    return Talk(h, speech, clean, noise[:, :samples], noise[:, samples:])


def textbook_whitening(ys: Floats, frame: int) -> Spectra:
    """For white noise of one level, whose true covariance is the identity: the top eigenvector of
    each bin's covariance, as (microphones, bins), interpolated in phase with its neighbour."""
    spectra = signal.stft(ys, nperseg=frame, noverlap=frame * 3 // 4)[2].transpose(1, 0, 2)
    vectors = np.linalg.eigh(spectra @ spectra.conj().mT)[1][..., -1]
    turns = np.r_[0, np.cumsum(np.angle(np.vecdot(vectors[:-1], vectors[1:])))]
    coarse, fine = np.fft.rfftfreq(frame), np.fft.rfftfreq(N_FFT)
    return np.array([np.interp(fine, coarse, one) for one in vectors.T * np.exp(-1j * turns)])


def peer_db(talks: list[Talk]) -> float:
    """The textbook's mean error, at the frame length that is best in hindsight."""
    errors = [[one.error(textbook_whitening(one.ys, n)) for n in PEER_FRAMES] for one in talks]
    return db(np.mean(errors, axis=0).min())


def mean_db(model: sysid.Model | None, talks: list[Talk], method: str = "auto") -> float:
    found = (sysid.identify_relative(model, one.ys, FS, method=method) for one in talks)
    return db(np.mean(list(map(Talk.error_of, talks, found, strict=True))))


def steered_truly(found: sysid.Relative, h: Floats) -> sysid.Relative:
    """The same beamformer, with the same estimate of the noise, given the true responses."""
    return replace(found, steering=replace(found.steering, directions=np.fft.rfft(h, 2**15).T))


def is_confidently_wrong(found: sysid.Relative, true: Floats) -> bool:
    """Over 30 cm and three of its uncertainties away, and not called ambiguous."""
    distance = np.linalg.norm(found.position - true)
    return distance > max(0.3, 3 * found.position_uncertainty) and not found.ambiguous


def _write_a_minute(model: str, heard: str, rate: int) -> None:
    places = on_arc(np.arange(0, 90, 0.5))
    sysid.save_model(model_of(responses(places, 8), places), model)
    ys = signal.resample_poly(talk(responses(on_arc([40.3]), 8)[0], 0, 0, 60).ys, rate, FS, axis=1)
    soundfile.write(heard, ys.T / abs(ys).max() / 2, rate, "PCM_24")


class Benchmark:
    """Two recorded voices and a synthesised one take turns."""

    def __init__(self, data: Path, trials: int) -> None:
        self.data, self.trials = data, trials
        self.voices = [*(soundfile.read(data / f"speech/{n}.wav")[0] for n in _VOICES), None]
        self.degrees = np.random.default_rng(1).uniform(0, ARC.span[0], trials)

    def talks(self, h: Floats, snr: float, other: Floats | None = None) -> list[Talk]:
        others = [None] * 3 if other is None else other
        return [
            talk(h[i % len(h)], snr, i, other=others[i % 3], voice=self.voices[i % 3])
            for i in range(self.trials)
        ]

    def errors(self, name: str, model: sysid.Model, talks: list[Talk], gain: float | None) -> None:
        peer = peer_db(talks)
        errors = {method: mean_db(model, talks, method) for method in sysid.RELATIVE_METHODS}
        for method, error in ({"textbook whitening": peer} | errors).items():
            report(f"{name}: {method}", error, "dB")
        report(f"{name}: auto below the textbook", peer - errors["auto"], "dB", least=gain)

    def arc(self) -> None:
        model, places = arc_model(2), on_arc(self.degrees)
        for snr, gain, most in ((-10, 8, 1), (0, 18, 0.1), (10, 18, None)):
            talks = self.talks(responses(places), snr)
            self.errors(f"arc at {snr} dB", model, talks, gain)
            found = [sysid.identify_relative(model, one.ys).position for one in talks]
            angles = np.degrees(np.linalg.norm(found - places, axis=1) / SCENE.distance)
            report(f"arc at {snr} dB: median error of position", np.median(angles), "°", most=most)

    def head(self) -> None:
        model, h, places = ears(self.data / "kemar", 256)
        self.errors("kemar at -10 dB", model, self.talks(h, -10), 12)
        for snr in (-20, -10, 0):
            found = [sysid.identify_relative(model, one.ys) for one in self.talks(h, snr)]
            wrong = sum(
                map(is_confidently_wrong, found, np.resize(places, (len(found), 3)), strict=True)
            )
            report(f"kemar at {snr} dB: called ambiguous", sum(f.ambiguous for f in found), "")
            report(f"kemar at {snr} dB: confidently wrong", wrong, "", most=0)

    def wrong_models(self) -> None:
        arc, places = arc_model(2), on_arc(self.degrees)
        warm = replace(SCENE.room, c=SCENE.room.c * speed_of_sound(22) / speed_of_sound(20))
        outside, beyond = on_arc(self.degrees, 1.2), on_arc(self.degrees + 135)
        cases = {
            "surrey_room_a": ears(self.data / "surrey_room_a", 2048),
            "2 °C warmer": (arc, responses(places, room=warm), places),
            "T60 of 0.25 s": (arc, responses(places, room=replace(SCENE.room, t60=0.25)), places),
            "30 cm off the arc": (arc, responses(outside), outside),
            "across the room": (arc, responses(beyond), beyond),
        }
        for name, (model, h, true) in cases.items():
            excess, wrong = [], 0
            for snr in (-20, -10, 0, 10, 30):
                talks = self.talks(h, snr)
                found = [sysid.identify_relative(model, one.ys) for one in talks]
                ours = db(np.mean(list(map(Talk.error_of, talks, found, strict=True))))
                excess.append(ours - mean_db(None, talks))
                wrong += sum(
                    map(is_confidently_wrong, found, np.resize(true, (len(found), 3)), strict=True)
                )
            report(f"{name}: most above the untrained default", max(excess), "dB", most=1)
            report(f"{name}: confidently wrong, of {5 * self.trials}", wrong, "", most=0)

    def second_source(self) -> None:
        talks = self.talks(responses(on_arc(self.degrees), 4), 0, responses(NOISE_PLACES, 4))
        for name in ("noise from the pauses", "2 s of noise given"):
            snrs = []
            for one in talks:
                quiet = one.quiet if "given" in name else None
                found = sysid.identify_relative(arc_model(4), one.ys, noise=quiet)
                snrs.append([one.output_snr(found), one.output_snr(steered_truly(found, one.h))])
            ours, true = np.mean(snrs, axis=0)
            report(f"second source, {name}: output SNR", ours, "dB")
            report(f"second source, {name}: below true responses", true - ours, "dB", most=1)

    def speed(self) -> None:
        ys = talk(responses(on_arc([40.3]))[0], 0, 0).ys
        seconds = median_seconds(
            lambda: sysid.identify_relative(arc_model(2), ys), clock=time.process_time
        )
        report("one call, two microphones: CPU", seconds, "s", most=0.3)

    def command(self) -> None:
        """Run first, and with its files made elsewhere: a child's peak memory counts ours."""
        with tempfile.TemporaryDirectory() as folder:
            model, heard, output = (f"{folder}/{name}" for name in ("m.npz", "in.wav", "out.wav"))
            for rate in (FS, 3 * FS):
                with ProcessPoolExecutor(1) as pool:
                    pool.submit(_write_a_minute, model, heard, rate).result()
                for name, files in (("untrained", [heard]), ("trained", [model, heard])):
                    command = sys.executable, "-c", "from sysid_core.cli import run; run()"
                    seconds, memory, _ = whole_process(*command, "enhance", *files, "-o", output)
                    what = f"sysid enhance, 60 s from eight at {rate} Hz, {name}"
                    report(what, seconds, "s", most=5)
                    report(what, memory, "GB", most=1)


if __name__ == "__main__":
    benchmark = Benchmark(Path(os.environ["SYSID_DATA"]), int(sys.argv[1]) if sys.argv[1:] else 30)
    for part in sys.argv[2:] or (
        "command",
        "speed",
        "arc",
        "head",
        "wrong_models",
        "second_source",
    ):
        getattr(benchmark, part)()
