"""How well left-out positions are predicted, and so how densely a room must be measured."""

import functools
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from sysid_core.acoustics.room import Room
from sysid_core.arrays import Floats, Ints, decibels
from sysid_core.models.model import Model
from sysid_core.tables import text_table

ENOUGH_DB = -10.0  # a band counts as predicted once nine tenths of its energy are
_EXCITED_DB = -30.0  # below the strongest band's power per hertz, a measurement is mostly noise
_LOWEST_BAND = -12  # thirds of an octave from 1 kHz: 63 Hz
_FEWEST_BINS = 1024  # short responses are padded, so that narrow bands hold some


@dataclass(frozen=True, eq=False)
class Miss:
    """One left-out response, in shares of its energy: what it holds in each band, what the
    prediction misses there, what it misses in all, and what the model expected to miss."""

    held: Floats
    missed: Floats
    error: float
    expected: float


def band_edges(fs: float, taps: int) -> Floats:
    """Third-octave bands in Hz, from the lowest that `taps` resolve. The last ends at fs / 2."""
    edges = 1000 * 2 ** ((np.arange(_LOWEST_BAND, 40) - 0.5) / 3)
    lowest = fs * max(1 / taps, 4 / max(taps, _FEWEST_BINS))  # a band is a quarter of that wide
    inner = edges[(edges >= lowest) & (edges < fs / 2 / 2 ** (1 / 6))]
    return np.append(inner if len(inner) else fs / 4, fs / 2)


def miss_of(model: Model, position: Floats, truth: Floats) -> Miss:
    """`truth` (paths, taps) was measured at `position` (3,), which the model has not seen."""
    fs, taps = model.training.fs, model.training.taps
    error = truth - model.predict(position).reshape(truth.shape)
    length, energy = max(taps, _FEWEST_BINS), np.sum(truth**2)
    hertz, edges = np.fft.rfftfreq(length, 1 / fs), band_edges(fs, taps)
    powers = (np.sum(abs(np.fft.rfft(one, length)) ** 2, axis=0) for one in (truth, error))
    held, missed = (np.histogram(hertz, edges, weights=one)[0] * 2 / length for one in powers)
    expected = float(model.expected_error(position))
    return Miss(held / energy, missed / energy, float(np.sum(error**2) / energy), expected)


@dataclass(frozen=True, eq=False)
class Prediction:
    """`model.predict` at left-out positions. `spacing` is the median distance in metres from a
    position or cluster to the nearest other one, and `edges` bound the bands, in Hz.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> places = np.linspace((1, 3, 1.5), (1.1, 3, 1.5), 20)
    >>> h = sysid.simulate(sysid.Room((4, 4, 3), t60=0.2), (2, 2, 1), places, taps=128)
    >>> training = sysid.TrainingSet(h, fs=16_000, positions=places)
    >>> prediction = sysid.evaluate(training, methods=["ls"], trials=2).prediction
    >>> prediction.verdict
    'The spacing of 5.3 mm suffices for the whole band, up to 8.0 kHz.'
    """

    spacing: float
    edges: Floats
    misses: tuple[Miss, ...]

    @property
    def error_db(self) -> float:
        """The mean of ‖h − ĥ‖² / ‖h‖²."""
        return float(decibels(np.mean([one.error for one in self.misses])))

    @property
    def expected_error_db(self) -> float:
        return float(decibels(np.mean([one.expected for one in self.misses])))

    @property
    def bands(self) -> Floats:
        """The bands' centres in Hz."""
        return np.sqrt(self.edges[:-1] * self.edges[1:])

    @functools.cached_property
    def band_errors_db(self) -> Floats:
        """The median over positions, since those at the set's edge say little about its spacing."""
        shares = [one.missed / (one.held + 1e-300) for one in self.misses]
        return decibels(np.median(shares, axis=0))

    @functools.cached_property
    def excited(self) -> Ints:
        """The bands in which the responses have sound."""
        levels = decibels(np.mean([one.held for one in self.misses], axis=0) / np.diff(self.edges))
        return np.flatnonzero(levels >= levels.max() + _EXCITED_DB)

    @property
    def top(self) -> float:
        """Where the responses' sound ends, in Hz."""
        return float(self.edges[self.excited[-1] + 1])

    @functools.cached_property
    def _predicted(self) -> Ints:
        """The run of excited bands in which the predicted ones outnumber the others by most.
        So neither a noisy bass nor one odd band, good or bad, sets the limit."""
        votes = np.where(self.band_errors_db[self.excited] <= ENOUGH_DB, 1, -1)
        sums = np.append(0, np.cumsum(votes))
        stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
        return self.excited[int(np.argmin(sums[: stop + 1])) : stop]

    @property
    def limit(self) -> float | None:
        """The frequency in Hz where the error rises through ENOUGH_DB: `top` if it never does, and
        None if no band is predicted."""
        if not len(self._predicted):
            return None
        if (last := self._predicted[-1]) == self.excited[-1]:
            return self.top
        pair = [last, self.excited[self.excited > last][0]]
        return float(np.interp(ENOUGH_DB, self.band_errors_db[pair], self.bands[pair]))

    @property
    def needed_spacing(self) -> float:
        """Metres, for all bands up to `top`. The limit scales as 1 / spacing; where none was found,
        this is half a wavelength."""
        return self.spacing * self.limit / self.top if self.limit else Room.c / 2 / self.top

    @property
    def verdict(self) -> str:
        start = f"The spacing of {_length(self.spacing)} suffices"
        if self.limit is None:
            return f"{start} in no band."
        whole = "for the whole band, " if self.limit == self.top else ""
        return f"{start} {whole}up to {_frequency(self.limit)}."

    @property
    def advice(self) -> str:
        if self.limit == self.top:
            return ""
        whole, needed = f"The whole band, up to {_frequency(self.top)},", self.needed_spacing
        if self.limit:
            return f"{whole} would need about {_length(needed)}."
        if needed < self.spacing:
            return f"{whole} would need less than half a wavelength, {_length(needed)}."
        return "It is under half a wavelength, so check the positions, the timing and the noise."

    def _caveats(self) -> list[str]:
        if not self.limit:
            return []
        said = []
        if (first := self._predicted[0]) != self.excited[0]:
            said.append(
                f"Below {_frequency(self.edges[first])} prediction fails too, where the cause is "
                "not the spacing but probably noise."
            )
        if self.limit < self.top:
            said.append(
                f"A band counts if its error is below {ENOUGH_DB:g} dB. A left-out position lies "
                "in a gap of twice the spacing, so the limit is a little low on a line or a "
                "surface; on a regular grid in a volume it can be high. The spacing is half a "
                f"wavelength at {_frequency(Room.c / 2 / self.spacing)}."
            )
        return said

    def __str__(self) -> str:
        shown = np.array_split(self.excited, -(-len(self.excited) // 9))
        tables = [
            text_table(
                "third octave (Hz)",
                [f"{hertz:.0f}" for hertz in self.bands[some]],
                {"median error (dB)": self.band_errors_db[some]},
            )
            for some in shown
        ]
        head = (
            f"Predicted from the position alone, the mean error is {self.error_db:.1f} dB; "
            f"the model expected {self.expected_error_db:.1f} dB."
        )
        said = [f"{self.verdict} {self.advice}", " ".join(self._caveats())]
        ending = "\n".join(textwrap.fill(one, 100) for one in said if one)
        return "\n\n".join([head, *tables, ending])

    def to_dict(self) -> dict[str, Any]:
        return {
            "error_db": self.error_db,
            "expected_error_db": self.expected_error_db,
            "bands_hz": self.bands[self.excited].tolist(),
            "band_error_db": self.band_errors_db[self.excited].tolist(),
            "spacing_m": self.spacing,
            "suffices_up_to_hz": self.limit,
            "whole_band_hz": self.top,
            "needed_spacing_m": self.needed_spacing,
        }


def _length(metres: float) -> str:
    scale, unit = (1, "m") if metres >= 0.995 else (100, "cm") if metres >= 0.01 else (1000, "mm")
    return f"{float(f'{scale * metres:.2g}'):g} {unit}"


def _frequency(hertz: float) -> str:
    return f"{hertz / 1000:.1f} kHz" if hertz >= 1000 else f"{hertz:.0f} Hz"
