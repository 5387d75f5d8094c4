"""The trained position that explains a recording of an unknown talker best."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.fft import rfft

from sysid_core.arrays import Floats, Spectra
from sysid_core.estimators.relative.hearing import Frames, Hearing
from sysid_core.estimators.relative.noise import scatter
from sysid_core.estimators.relative.steering import Place
from sysid_core.linalg.frames import power
from sysid_core.models.field import WaveField
from sysid_core.models.local_frame import spread_about
from sysid_core.models.model import Model
from sysid_core.models.process import distances_between
from sysid_core.models.site import Site
from sysid_core.parallel import batches, thread_map
from sysid_core.recording.timing import retimed

_LEAK = 0.01  # of a cell, that a frame four times as long as the response smears into others
_MOST_BINS = 800  # the most telling ones
_MOST_PEAKS, _CANDIDATES = 4, 200
_MISFIT_NATS = 4  # what a misfit counts for, however large: it lies in a few strong harmonics
_AMBIGUOUS = 4.0  # nats behind the best place, up to which another is named beside it
_CAUTION = 2.0  # on the likelihood, since overlapping frames are not independent


class Likelihood:
    """Σ w |aᴴy|² / ‖a‖² over the whitened cells: the log likelihood of a direction a, if each
    cell's talker is Gaussian. w is its Wiener gain, less where a loud cell's leakage takes over."""

    def __init__(self, model: Model, frames: Frames, fs: float) -> None:
        self._training, self._n_fft, self._ratio = (
            model.training,
            2 * frames.hop,
            fs / model.training.fs,
        )
        weights = frames.wiener / (1 + _LEAK * frames.speech) / _CAUTION
        telling = np.sum(weights * frames.speech, axis=1)
        telling[known_bins(len(telling), self._ratio) :] = 0
        self._bins = bins = np.sort(np.argsort(-telling)[:_MOST_BINS])
        self._whitener = frames.whitener[bins].astype(np.complex64)
        self._scatter = scatter(frames.white[bins], weights[bins]).astype(np.complex64)
        self._total = np.trace(self._scatter, axis1=1, axis2=2).real.astype(float)
        self.spoken = float(telling[bins].sum())

    def __call__(self, responses: Floats) -> Floats:
        """For responses (n, D), less its most: minus what lies off each one's direction."""
        spectra = spectra_at(
            responses.reshape(len(responses), -1, self._training.taps).astype(np.float32),
            self._ratio,
            self._n_fft,
        )
        a = self._whitener @ spectra[..., self._bins].T.astype(np.complex64)
        along = np.sum(a.conj() * (self._scatter @ a), axis=1).real / (power(a).sum(axis=1) + 1e-30)
        return np.sum(along - self._total[:, None], axis=0)


def frames_for(model: Model, hearing: Hearing, hop: int | None) -> Frames:
    """By default four times as long as the model's responses, which they then hardly smear."""
    taps = model.training.taps * hearing.fs / model.training.fs
    return hearing.frames(hop or hearing.hop_near(2 * taps))


def known_bins(bins: int, ratio: float) -> int:
    """How many of a recording's bins a model knows, at `ratio` times the model's rate."""
    return bins if ratio <= 1 else int(0.9 * bins / ratio)


def spectra_at(responses: Floats, ratio: float, n_fft: int) -> Spectra:
    """The spectra of responses (..., taps) at `ratio` times their rate, on an FFT's bins."""
    responses = retimed(responses.reshape(-1, responses.shape[-1]), ratio).reshape(
        *responses.shape[:-1], -1
    )
    finer = -(-responses.shape[-1] // n_fft)
    return rfft(responses, finer * n_fft)[..., ::finer]


class Search:
    """`response` (D,) is the likeliest of the field's, or else of the training set's."""

    def __init__(self, model: Model, likelihood: Likelihood) -> None:
        anchors, self._field, self._spoken = model.anchors, model.field, likelihood.spoken
        pieces = [anchors.directions[some] for some in batches(len(anchors.directions), 64)]
        self._scores = scores = np.concatenate(list(thread_map(likelihood, pieces)))
        if (field := self._field) is None:
            rows = model.training.rows(anchors.members[int(scores.argmax())][:64])
            self.response = rows[likelihood(rows).argmax()]
        else:
            peaks = [_climbed(field.site(one), likelihood) for one in _peaks(field, scores)]
            self._peaks = best, *_ = sorted(peaks, key=lambda peak: -peak.score)
            self.response = best.site.responses(best.u[None])[0]

    def place(self, missed: float) -> Place | None:
        """`missed` is the talker's share that lies off the response. A model that misses much
        cannot tell its places apart as sharply."""
        if (field := self._field) is None:
            return None
        best, count = self._peaks[0], len(self._peaks)
        temper = 1 + missed * self._spoken / _MISFIT_NATS
        points = np.vstack([[peak.position for peak in self._peaks], field.anchors])
        nats = (np.r_[[peak.score for peak in self._peaks], self._scores] - best.score) / temper
        is_far = np.linalg.norm(points - best.position, axis=1) > 2 * field.spacing
        others = points[:count][(is_far & (nats > -_AMBIGUOUS))[:count]]
        spread = spread_about(best.position, points, np.exp(np.minimum(nats, 0)))
        return Place(
            best.position, float(np.sqrt(spread**2 + temper * best.variance)), others, nats[count:]
        )


def _peaks(field: WaveField, scores: Floats) -> list[int]:
    """The best few anchors that have no better one beside them."""
    ranked = np.argsort(-scores, kind="stable")[:_CANDIDATES]
    near = distances_between(field.anchors[ranked], field.anchors[ranked]) < 1.5 * field.spacing
    return ranked[~np.tril(near, -1).any(axis=1)][:_MOST_PEAKS].tolist()


@dataclass(frozen=True, eq=False)
class _Peak:
    site: Site
    u: Floats
    score: float
    variance: float

    @property
    def position(self) -> Floats:
        return self.site.position(self.u)


def _climbed(site: Site, likelihood: Likelihood) -> _Peak:
    """From the best point of a site's grid, by Newton's steps on ever smaller stencils."""
    on_grid, rank = likelihood(site.responses(site.grid)), len(site.centre)
    u = site.peak(on_grid)
    stencil = np.array(list(itertools.product((-1, 0, 1), repeat=rank)))
    terms = np.c_[
        np.ones(len(stencil)),
        stencil,
        (stencil[:, :, None] * stencil[:, None]).reshape(len(stencil), -1) / 2,
    ]
    for step in site.step / np.array([1, 3]):
        scores = likelihood(site.responses(u + step * stencil))
        fitted = np.linalg.lstsq(terms, scores)[0]
        sharpness, axes = np.linalg.eigh(-fitted[1 + rank :].reshape(rank, rank))
        covariance = axes / np.maximum(sharpness, (step / site.reach.max()) ** 2) @ axes.T
        u = u + step * np.clip(covariance @ fitted[1 : 1 + rank], -1, 1)
    score = float(likelihood(site.responses(u[None]))[0])
    if score < on_grid.max():  # the peak is no parabola
        u, score = site.grid[on_grid.argmax()], float(on_grid.max())
    return _Peak(site, u, score, float(step**2 * np.trace(covariance)))
