"""How far a response reaches before it sinks into the noise."""

import numpy as np
from scipy.fft import rfft

from sysid_core.arrays import Floats, Ints
from sysid_core.linalg.frames import levelled, power, single_precision, smoothed, spectra_of
from sysid_core.recording.rows import Window
from sysid_core.recording.source import LONGEST_SECONDS, SourceSignal

_BANDS = (0, 1 / 64, 1 / 16, 1 / 4, 3 / 4)  # lower ends, in half rates: low notes ring longest
_FLOOR_QUANTILE = 0.7  # of the lags to one side, high enough to count a talker in
_ROUNDING = 1e-9  # of a signal's power, in single precision
_LEVELLED = 0.8  # the power of levelled noise
_SEEN = 0.3  # of a frequency's energy, which a lag needs within the recording to be judged
MARGIN = 0.25  # of a window's length, added for what lies just under the floor
_AHEAD_SECONDS = 0.5  # over which even a cathedral falls by the factor below
_WORTH = 1.5  # energy over the noise floor, from which a stretch of taps is taken in
_CAP = 8.0  # the most that one block counts, so that a lone click does not bridge a long gap
_EVIDENCE = 14.0  # summed over a band's cells, before the response is believed to go on


def extended(
    window: Window, lags: Window, left: Floats, source: SourceSignal, heard: range
) -> Window:
    """`window`, grown within `lags` as far as the source still explains `left`, the samples
    `heard` of a recording or of its residual."""
    block = source.hop
    reach = min(round(LONGEST_SECONDS * source.fs), 4 * window.taps + round(source.fs), len(heard))
    steps = block * np.arange(max(reach // block, 1))
    starts = np.concatenate([window.first - block - steps, window.stop + steps])
    ratios = _over_the_floor(starts, left, source, heard)
    ends = np.unique((np.array(_BANDS) * (block // 2)).round().astype(int).clip(1))
    widths = np.diff(ends, append=ratios.shape[1])
    bands = np.add.reduceat(ratios, ends, axis=1) / widths
    centres, ahead = starts + block // 2, max(round(_AHEAD_SECONDS * source.fs / block), 4)
    allowed = np.split((centres >= lags.first) & (centres < lags.stop), 2)
    earlier, later = (
        block * _decaying(side[inside], widths, ahead) if inside.any() else 0
        for side, inside in zip(np.split(bands, 2), allowed, strict=True)
    )
    if later and not source.is_swept:  # agreement fades before the response does
        later += int(MARGIN * (window.taps + later))
    return Window(window.first - earlier, window.stop + later)


def _over_the_floor(starts: Ints, left: Floats, source: SourceSignal, heard: range) -> Floats:
    """The energy of each block of lags over what noise would give, (blocks, bins).

    A sweep plays each frequency once, so its echoes show as energy above the lags around. Any other
    source shows by agreeing with the recording again and again, which levelling lets no other sound
    fake.
    """
    block, swept = source.hop, source.is_swept
    left = single_precision(left)
    if not swept:
        left = levelled(spectra_of(left, block), len(left))
    picture = source.correlated(left, starts[:, None] + np.arange(block) - heard.start, flat=swept)
    taper = np.sqrt(np.pi / 2 / block * np.sin(np.pi * (np.arange(block) + 0.5) / block))
    energy = power(rfft(picture * taper)).mean(axis=0)
    # At each lag the picture holds only the noise of those samples that the source reaches.
    centres = starts + block // 2
    seen = source.share_between(heard.start - centres, heard.stop - centres)[:, ::2]
    enough = _SEEN * seen.max(axis=0) + 1e-30
    energy /= np.maximum(seen, enough)
    floor = _floor(energy, seen > enough) / -np.log(1 - _FLOOR_QUANTILE)
    return energy / np.maximum(floor, _ROUNDING if swept else _LEVELLED)


def _decaying(bands: Floats, widths: Ints, ahead: int) -> int:
    """How many of the blocks (blocks, bands) belong to the response, in its longest band.

    A room only ever grows quieter: what is no louder than the blocks `ahead` is some other sound.
    """
    running = np.cumsum(np.pad(bands, ((0, ahead), (0, 0))), axis=0)
    counts = np.clip(np.arange(len(bands))[::-1, None], 1, ahead)
    bands = np.minimum(bands / np.maximum((running[ahead:] - running[:-ahead]) / counts, 1), _CAP)
    bands *= np.minimum.accumulate(smoothed(bands, 2, axis=0), axis=0) > _WORTH
    gains = np.cumsum((bands - _WORTH) * widths, axis=0)
    return int(np.where(gains.max(axis=0) > _EVIDENCE, gains.argmax(axis=0) + 1, 0).max())


def _floor(levels: Floats, is_seen: Floats) -> Floats:
    """Of the earlier lags or of the later ones, whichever is lower: a sweep's harmonics raise only
    the first, and its decay only the second."""
    sides = np.where(is_seen, levels, np.inf).reshape(2, len(levels) // 2, -1)
    counts = np.isfinite(sides).sum(axis=1, keepdims=True)
    floors = np.take_along_axis(np.sort(sides, axis=1), (_FLOOR_QUANTILE * counts).astype(int), 1)
    return np.where(counts > counts.max(axis=0) / 4, floors, np.inf).min(axis=0)
