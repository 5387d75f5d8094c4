"""A method's answer, completed with what preparing and checking the recording found."""

from collections.abc import Iterator
from dataclasses import replace

from sysid_core.estimators.estimate import Estimate
from sysid_core.recording import findings
from sysid_core.recording.check import Check
from sysid_core.recording.prepared import Prepared
from sysid_core.recording.timing import retimed

_WIDE = 0.4  # cycles a sample: 20 Hz to 20 kHz at 48 kHz counts as the whole band
_WORTH_SAYING = 10**-2.5  # of the sound; the air alone makes a real room vary somewhat less


def reported(found: Estimate, prepared: Prepared, check: Check, *, has_rate: bool) -> Estimate:
    """The offset is a whole number, so the response takes on the fraction of a sample."""
    assert found.path is not None
    timing, drift = prepared.examination.timing, prepared.choices.drift
    if drift is None and prepared.can_drift and prepared.is_clear:
        drift = timing.drift * 1e6
    scale = timing.fs if has_rate else 1
    found = replace(
        found,
        response=retimed(found.path.responses, delay=prepared.fraction),
        noise_variance=check.noise_variance,
        predicted_error=check.error,
        unexplained=check.unexplained,
        tail=check.tail,
        offset=prepared.offset,
        drift=drift,
        edges=str(prepared.edges),
        band=(check.band[0] * scale, check.band[1] * scale),
        fs=timing.fs if has_rate else None,
    )
    if check.found:
        return replace(
            found,
            findings=(
                *prepared.findings(),
                *_problems(found, check, prepared.choices.taps is not None),
            ),
        )
    return replace(
        found,
        position=None,
        position_uncertainty=None,
        cluster=None,
        temperature_change=None,
        decay_change=None,
        trust=found.trust and 0.0,
        findings=(findings.SourceNotFound(),),
    )


def _problems(found: Estimate, check: Check, has_taps: bool) -> Iterator[findings.Finding]:
    if found.trust is not None and found.trust < 0.5:
        yield findings.PoorModel(found.trust)
    if check.varying > _WORTH_SAYING:
        yield findings.PathVaries(check.varying)
    if has_taps and check.tail > check.error / 4:
        yield findings.Tail(check.tail)
    if found.band and check.band[1] - check.band[0] < _WIDE:
        yield findings.NarrowBand(*found.band, "Hz" if found.fs else "cycles a sample")
