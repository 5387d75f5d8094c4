"""The length of frame in which a method that works bin by bin does best."""

from collections.abc import Callable

import numpy as np

from sysid_core.arrays import Floats, Spectra
from sysid_core.estimators.relative.directions import on_bins
from sysid_core.estimators.relative.hearing import Frames, Hearing
from sysid_core.estimators.relative.noise import scatter

_SHORTEST, _LONGEST = 0.002, 0.26  # seconds between frames


def best_hop(hearing: Hearing, fit: Callable[[Frames, Floats], Spectra]) -> int:
    """Short frames smear a long response, and long ones average too little noise away.

    So each length is fitted to one half of the talk, and judged by what it takes up of the other.
    `fit` gives the directions (bins, M) from the frames that it is told to count.
    """
    shortest, longest = (
        hearing.hop_near(_SHORTEST * hearing.fs),
        hearing.hop_near(_LONGEST * hearing.fs),
    )
    judge = hearing.frames(longest)
    spoken = np.cumsum(judge.wiener.sum(axis=0))
    middle = (np.searchsorted(spoken, spoken[-1] / 2) + 0.5) * longest

    def halves(frames: Frames) -> list[Floats]:
        early = np.arange(frames.white.shape[2]) * frames.hop < middle
        return [early, ~early]

    def spoken_in(half: Floats) -> Spectra:
        weights = half * judge.wiener
        return scatter(judge.spectra, weights) - weights.sum(axis=1)[:, None, None] * judge.noise

    tests = [spoken_in(half) for half in halves(judge)[::-1]]

    def taken_up(hop: int) -> float:
        frames = judge if hop == longest else Frames(hearing, hop)  # not kept: they add up
        fits = (on_bins(fit(frames, half), 2 * longest) for half in halves(frames))
        return sum(
            np.vecdot(a, np.matvec(test, a)).real.sum() for a, test in zip(fits, tests, strict=True)
        )

    best = max(
        (shortest << step for step in range((longest // shortest).bit_length())), key=taken_up
    )
    # The whole talk has twice the frames of a half, to spend on a response that still needs them.
    return min(2 * best, longest) if best > 2 * shortest else best
