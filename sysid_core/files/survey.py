"""Raw recordings of one played signal, a file for each position, as a training set's responses."""

from dataclasses import dataclass

import numpy as np

from sysid_core.arrays import Floats, decibels
from sysid_core.estimators.estimate import Estimate
from sysid_core.estimators.identify import identify
from sysid_core.files.access import File
from sysid_core.files.account import Progress, Skipped
from sysid_core.files.audio import read_audio
from sysid_core.files.contents import Contents, Hints, chosen_microphones, one_channel
from sysid_core.models.time_axis import TimeAxis, cut, first_arrival, time_axis
from sysid_core.parallel import checkpoint, thread_map

_SAME_SAMPLE = 2.0**-14  # two steps of 16 bits: the source is still known in another format


@dataclass(frozen=True, eq=False)
class Survey:
    """How recordings became responses. `names` and `estimates` follow the responses' order.

    >>> import numpy as np
    >>> import soundfile
    >>> import sysid_core as sysid
    >>> x = np.random.default_rng(0).uniform(-0.5, 0.5, 4000)
    >>> soundfile.write("played.wav", x, 8000)
    >>> soundfile.write("near.wav", np.r_[np.zeros(100), x], 8000)
    >>> soundfile.write("far.wav", np.r_[np.zeros(120), x], 8000)
    >>> _, account = sysid.read_measurements(["near.wav", "far.wav"], source="played.wav")
    >>> print(account.survey)
    Their first arrivals lie within 2.5 ms, so they were taken as synchronous ...
    """

    names: tuple[str, ...]
    estimates: tuple[Estimate, ...]
    axis: TimeAxis
    fs: float

    @property
    def worst(self) -> int:
        """The recording with the largest predicted error."""
        return int(np.argmax([one.predicted_error or 0.0 for one in self.estimates]))

    def __str__(self) -> str:
        worst = self.estimates[self.worst]
        figures = {"predicted error": worst.predicted_error, "unexplained": worst.unexplained}
        known = [
            f"{k} {decibels(ratio):.1f} dB" for k, ratio in figures.items() if ratio is not None
        ]
        verdict = f"The worst recording is {self.names[self.worst]}: {', '.join(known)}."
        return "\n".join([self._alignment(), verdict, *(f"  {note}" for note in worst.notes)])

    def _alignment(self) -> str:
        milliseconds = 1000 * self.axis.arrivals / self.fs
        if self.axis.conflict is None:
            return (
                f"Their first arrivals lie within {np.ptp(milliseconds):.1f} ms, so they were "
                "taken as synchronous with the playback and all cut at sample "
                f"{self.axis.starts[0]}: the delays between positions are kept."
            )
        early, late = self.axis.conflict
        return (
            f"The sound comes {milliseconds[late] - milliseconds[early]:.1f} ms later in "
            f"{self.names[late]} than in {self.names[early]}, more than its travel explains. So "
            "each recording was aligned on its own first arrival: the delays between positions "
            "are lost."
        )


class Recordings:
    """The files that heard `source`. All are checked here, before the slow work of `responses`."""

    def __init__(
        self, files: list[File], source: File, source_channel: int | None, hints: Hints
    ) -> None:
        _check_options(hints, source_channel)
        played, self._fs = read_audio(source)
        self._source, self._hints = source, hints
        self._x = (
            played
            if hints.loudspeakers
            else one_channel(source, played, source_channel, "--source-channel")[None]
        )
        if not self._x.any():
            raise source.error("is silent: every sample is zero.")
        self.files: list[File] = []
        self.skipped: list[Skipped] = []
        for file in files:
            checkpoint()
            samples, _ = read_audio(file)
            if samples.shape == played.shape and np.allclose(samples, played, 0, _SAME_SAMPLE):
                self.skipped.append(Skipped(file.name, "the source itself"))
                continue
            count = len(self._heard(file, samples))
            if not self.files:
                self._microphones = count
            elif count != self._microphones:
                raise file.error(
                    f"has {count} channel(s), but {self.files[0].name} has {self._microphones}."
                )
            self.files.append(file)
        if len(self.files) < 2:
            raise source.error(
                f"has {len(self.files)} recording(s), and training needs at least 2. "
                "`sysid identify` gives the response of one."
            )

    def responses(
        self, positions: Floats | None, progress: Progress | None
    ) -> tuple[Contents, Survey]:
        """Identify each recording, and cut all the responses to one time axis."""
        stream = thread_map(self._identified, self.files)
        estimates = tuple(progress(stream, len(self.files)) if progress else stream)
        paths = (self._microphones, len(self._x))
        found = [one.response.reshape(*paths, one.response.shape[-1]) for one in estimates]
        offsets = np.array([one.offset for one in estimates])
        arrivals = offsets + [first_arrival(response) for response in found]
        axis = time_axis(arrivals, self._fs, positions, self._hints.taps)
        ends = offsets + [response.shape[-1] for response in found]
        taps = int(self._hints.taps or (ends - axis.starts).max())
        if (latest := int((arrivals - axis.starts).max())) >= taps:
            raise self.files[int(arrivals.argmax())].error(
                f"its sound arrives {latest} taps after the common start, past --taps {taps}. "
                "Give more taps."
            )
        self._source.check_size((len(found), *paths, taps))
        names = tuple(file.name for file in self.files)
        return (
            Contents(cut(found, axis.starts - offsets, taps), self._fs),
            Survey(names, estimates, axis, self._fs),
        )

    def _heard(self, file: File, samples: Floats) -> Floats:
        """The chosen channels, (microphones, samples)."""
        y = chosen_microphones(file, samples[None], self._hints)[0]
        if not y.any():
            raise file.error("is silent: every sample is zero.")
        return y

    def _identified(self, file: File) -> Estimate:
        samples, rate = read_audio(file)  # again, since all of them might not fit in memory
        x, y = (one[0] if len(one) == 1 else one for one in (self._x, self._heard(file, samples)))
        file.check_size([round(y.size * self._fs / rate)])
        try:
            estimate = identify(None, x, y, fs=self._fs, microphone_fs=rate, taps=None)
        except ValueError as error:
            raise file.error(str(error)) from error
        if not estimate.found:
            raise file.error(
                f"does not contain the source {self._source.name}. "
                "Leave it out, or check the source and the channel."
            )
        return estimate


def _check_options(hints: Hints, source_channel: int | None) -> None:
    for_arrays = {"--variable": hints.variable, "--time-axis": hints.time_axis, "--fs": hints.fs}
    for option, value in for_arrays.items():
        if value is not None:
            raise ValueError(f"{option} does not apply to recordings, which --source asks for.")
    if hints.loudspeakers and source_channel is not None:
        raise ValueError(
            "--loudspeakers keeps every channel of the source, and --source-channel keeps one. "
            "Give only one of them."
        )
