"""`local-pca`: Koren et al.'s method on relative responses, as their conclusion proposes."""

import numpy as np
from scipy.fft import irfft, rfft

from sysid_core.arrays import Floats, Ints, Spectra
from sysid_core.estimators.local_pca import affinity_of
from sysid_core.estimators.relative.directions import interpolated
from sysid_core.estimators.relative.hearing import Frames, Hearing
from sysid_core.estimators.relative.locating import Likelihood, frames_for, known_bins, spectra_at
from sysid_core.estimators.relative.steering import RelativeOptions, Steering
from sysid_core.linalg.frames import power
from sysid_core.models.model import Model
from sysid_core.models.training import LazyResponses, TrainingSet
from sysid_core.parallel import batches

_LONGER = 4  # a relative response than the responses: it rings before and after its peak
_NULL = 1e-3  # of all microphones' power, below which the reference is not divided by
_SEGMENTS, _CANDIDATES = 8, 3


def estimate(model: Model, hearing: Hearing, options: RelativeOptions) -> Steering:
    """The relative responses g = ḡ + Ψc of the cluster that fits the recording's own best.

    The candidates are the clusters nearest by Eq. (5) and those with the nearest means, since
    the sub-intervals of a talker who keeps still differ by noise alone.
    """
    reference, ratio = options.reference, hearing.fs / model.training.fs
    relative = model.learned(f"relative to {reference}", lambda: _relative(model, reference))
    frames = frames_for(model, hearing, options.hop)
    crude = _Crude(frames, reference, ratio, relative.training.taps)
    means, likelihood = relative.signatures.means, Likelihood(relative, frames, hearing.fs)
    misfits = -np.concatenate([likelihood(means[some]) for some in batches(len(means), 64)])
    distances = affinity_of(relative, crude.segments()).distances(model.k, scaled=True)
    candidates = np.union1d(*(np.argsort(one)[:_CANDIDATES] for one in (misfits, distances)))
    fits = np.array([crude.within(relative, index) for index in candidates.tolist()])
    directions = crude.spectra(fits[[likelihood(fits).argmax()]])[0]
    known = known_bins(len(directions), ratio)
    directions[known:] = crude.ratios[known:]
    return Steering(directions, frames.noise, frames.hop)


def _divided(spectra: Spectra, reference: int) -> Spectra:
    """Hₘ / H_ref along axis 1, kept finite in the reference's nulls by scaling all alike."""
    by = spectra[:, [reference]]
    total = power(spectra).sum(axis=1, keepdims=True)
    return spectra * by.conj() / (np.maximum(power(by), _NULL * total) + 1e-300)


def _centred(ratios: Spectra) -> Floats:
    """Ratios (n, M, bins) as rows (n, M · L) of responses centred on tap L / 2."""
    return np.fft.fftshift(irfft(ratios), axes=-1).reshape(len(ratios), -1)


def _relative(model: Model, reference: int) -> Model:
    """The model of the same clusters' relative responses."""
    training, length = model.training, _LONGER * model.training.taps
    shape = (training.microphones, 1, length)

    def load(rows: Ints) -> Floats:
        spectra = rfft(training.rows(rows).reshape(len(rows), training.microphones, -1), length)
        return _centred(_divided(spectra, reference)).reshape(-1, *shape)

    responses = LazyResponses((len(training), *shape), load)
    relative = TrainingSet(responses, training.fs, training.positions, training.clusters)
    return Model(relative, model.k, model.centred)


class _Crude:
    """The recording's own `ratios` (bins, M), and the fit of a cluster to them."""

    def __init__(self, frames: Frames, reference: int, ratio: float, length: int) -> None:
        self._frames, self._reference, self._ratio, self._length = frames, reference, ratio, length
        cross = frames.talker_with(reference, frames.wiener)
        self.ratios = _divided(cross, reference)
        self._spoken = np.maximum(cross[:, [reference]].real, 0)
        self._spoken[known_bins(len(cross), ratio) :] = 0
        delayed = spectra_at(np.eye(1, length, length // 2), ratio, 2 * frames.hop).T
        self._advance = delayed.conj() / np.maximum(power(delayed), 1e-6)

    def spectra(self, rows: Floats) -> Spectra:
        """Relative responses (n, M · L) as ratios (n, bins, M) at the recording's rate."""
        responses = rows.reshape(len(rows), -1, self._length)
        return spectra_at(responses, self._ratio, 2 * self._frames.hop).mT * self._advance

    def within(self, relative: Model, cluster: int) -> Floats:
        """Least squares in a cluster, weighted by the ratios' variances and its eigenvalues."""
        pca = relative.cluster(cluster)
        rows = np.vstack([pca.mean, pca.basis * np.sqrt(pca.eigenvalues)[:, None]])
        spectra = self.spectra(rows)
        noise = np.einsum("fii->fi", self._frames.noise).real
        variances = noise + power(spectra[0]) * noise[:, [self._reference]]
        spectra[0] = self.ratios - spectra[0]
        weighted = (spectra * np.sqrt(self._spoken / variances)).reshape(len(rows), -1)
        products = (weighted @ weighted.conj().T).real
        shares = np.linalg.solve(products[1:, 1:] + np.eye(len(rows) - 1), products[1:, 0])
        return rows[0] + shares @ rows[1:]

    def segments(self) -> Floats:
        """The relative responses (n, M · L) of each sub-interval, at the model's rate."""
        frames, bins = self._frames, self._length // 2 + 1
        part = np.linspace(0, _SEGMENTS, frames.white.shape[2], endpoint=False).astype(int)
        ratios = np.zeros((_SEGMENTS, self.ratios.shape[1], bins), complex)
        for index in range(_SEGMENTS):
            cross = frames.talker_with(self._reference, frames.wiener * (part == index))
            own = interpolated(_divided(cross, self._reference), round(self._ratio * self._length))
            ratios[index, :, : len(own)] = own[:bins].T
        return _centred(ratios)
