"""What an estimator is asked, and what it answers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.acoustics.room import format_place
from sysid_core.arrays import Floats, decibels
from sysid_core.models.affinity import Affinity
from sysid_core.recording.findings import Finding, SourceNotFound
from sysid_core.recording.path import SignalPath


@dataclass(frozen=True)
class Options:
    """`k` and `affinity` (to the neighbouring recordings) serve the local methods, and
    `dimension` global PCA."""

    k: int = 25
    dimension: int | str | None = None
    affinity: Affinity | None = None


@dataclass(frozen=True, eq=False)
class Estimate:
    """An identified impulse response. What a method or the signals cannot tell is None.

    response : (taps,), after an axis of microphones if y has one and of loudspeakers if x has one
    dimension : the effective number of free parameters
    position : (3,) metres
    cluster : the index, among the sorted labels, of the cluster whose model was used
    position_uncertainty : the expected distance of `position` from the true one, in metres
    temperature_change : °C by which the air is warmer than in training, if there is evidence
    decay_change : dB/s by which the sound dies away more slowly than in training, likewise
    noise_variance : of one microphone sample, counting any tail past the last tap
    predicted_error : the expected ‖x ∗ (h − ĥ)‖² / ‖x ∗ h‖², counting `tail` and a varying path
    unexplained : the share of y's energy that is not predicted, without the gain of overfitting
    tail : the share of x ∗ h found to come from outside the taps
    trust : 1 if the model explained the recording, down to 0 if it was of no use
    offset : the samples, at the source's rate, by which tap 0 is late in the microphone signal
    drift : the ppm by which the microphone's clock runs fast, already corrected
    edges : "full", "running", or which one end was "running before" or "running after"
    band : the lowest and highest excited frequency, in Hz (cycles a sample if no rate is known)
    fs : the response's sample rate in Hz
    findings : what a user should know about this recording; `notes` are their sentences

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> x = np.random.default_rng(0).standard_normal(4000)
    >>> y = np.r_[np.zeros(300), 0.5 * x]
    >>> estimate = sysid.identify(None, x, y, fs=8000)
    >>> estimate.offset + int(estimate.response.argmax())
    300
    >>> np.allclose(estimate.predict(x), y, atol=1e-3)
    True
    """

    response: Floats
    dimension: float
    position: Floats | None = None
    cluster: int | None = None
    position_uncertainty: float | None = None
    noise_variance: float | None = None
    predicted_error: float | None = None
    unexplained: float | None = None
    tail: float = 0.0
    trust: float | None = None
    offset: int = 0
    drift: float | None = None
    edges: str | None = None
    band: tuple[float, float] | None = None
    fs: float | None = None
    findings: tuple[Finding, ...] = ()
    temperature_change: float | None = None
    decay_change: float | None = None
    path: SignalPath | None = field(default=None, repr=False)

    @property
    def found(self) -> bool:
        """Whether the source is in the microphone signal at all."""
        return SourceNotFound() not in self.findings

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(map(str, self.findings))

    def predict(self, x: ArrayLike) -> Floats:
        """What the microphones would record of x, on y's own clock and shaped like y.

        The offset, drift, rates and repeats are applied. A longer x gives a longer signal.
        """
        if self.path is None:
            raise ValueError("Only an estimate from `identify` knows its recording's clock.")
        return self.path.predict(x)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the response itself, as JSON values."""
        hidden = ("response", "findings", "path")
        fields = {name: value for name, value in vars(self).items() if name not in hidden}
        return {name: np.asarray(value).tolist() for name, value in fields.items()} | {
            "taps": self.response.shape[-1],
            "found": self.found,
            "findings": [finding.to_dict() for finding in self.findings],
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        if not self.found:
            return "the source was not found in the microphone signal"
        count = round(self.dimension)
        facts = [f"{count} free parameter{'s' * (count != 1)}"]
        if self.predicted_error is not None:
            facts.append(f"predicted error {decibels(self.predicted_error):.1f} dB")
        if self.trust is not None:
            facts.append(f"trust in the model {self.trust:.2f}")
        if self.position is not None:
            facts.append(f"position {format_place(self.position, self.position_uncertainty)}")
        if warmer := self.temperature_change:
            facts.append(f"air {abs(warmer):.2g} °C {'warmer' if warmer > 0 else 'colder'}")
        if slower := self.decay_change:
            facts.append(f"decay {abs(slower):.0f} dB/s {'slower' if slower > 0 else 'faster'}")
        return ", ".join(facts)

    def summary(self) -> str:
        """In plain words: what was explained, the offset, the drift, the length, and the notes."""
        if not self.found or self.unexplained is None:
            return "\n".join([str(self), *self.notes])
        taps, level = self.response.shape[-1], decibels(self.unexplained)
        share = np.floor(1e4 * (1 - self.unexplained)) / 100
        seconds = f" ({1000 * taps / self.fs:.0f} ms at {self.fs:g} Hz)" if self.fs else ""
        drift = "unknown, since these signals cannot show it"
        if self.drift is not None:
            drift = f"{self.drift:.1f} ppm, corrected" if self.drift else "none"
        lines = [
            str(self),
            f"Explained: {share:g}% of the microphone's energy; the rest is {-level:.1f} dB down.",
            f"Offset: {self.offset} samples. Clock drift: {drift}.",
            f"Length: {taps} taps{seconds}. Edges: {self.edges}.",
        ]
        if self.fs and self.band:
            lines[-1] += f" Band: {self.band[0]:.0f} to {self.band[1]:.0f} Hz."
        return "\n".join([*lines, *self.notes])
