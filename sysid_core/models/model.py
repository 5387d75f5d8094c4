"""A fitted model: a training set, and what the methods learn from it on first use."""

from collections.abc import Callable, Hashable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import Floats, Ints, finite_floats, whole_number
from sysid_core.cache import MEGABYTE, Memo, Section
from sysid_core.linalg.tiles import Tiles, sparsest_tiles
from sysid_core.models.affinity import SignatureBuilder, Signatures
from sysid_core.models.anchors import Anchors, anchors_of
from sysid_core.models.condensed import Condensed, condensed, is_redundant, pooled_pca
from sysid_core.models.eigenspectrum import Eigenspectrum, check_size, global_pca
from sysid_core.models.field import FEWEST_PLACES, WaveField, has_field
from sysid_core.models.neighbourhoods import cluster_members
from sysid_core.models.pca import Pca, local_pca
from sysid_core.models.training import TrainingSet


class Model:
    """What `fit` returns and `identify` takes. Safe to share between threads.

    A pickle or a deep copy holds the training set, and learns the rest again.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> places = np.linspace((1, 3, 1.5), (1.1, 3, 1.5), 20)
    >>> h = sysid.simulate(sysid.Room((4, 4, 3), t60=0.2), (2, 2, 1), places, taps=128)
    >>> training = sysid.TrainingSet(h, fs=16_000, positions=places)
    >>> sysid.fit(training).predict([(1.03, 3, 1.5), (1.07, 3, 1.5)]).shape
    (2, 128)
    """

    def __init__(self, training: TrainingSet, k: int, centred: bool) -> None:
        self.training, self.k, self.centred = training, k, centred
        self._whole = Memo(2**40)
        self._parts: Memo | Section = Memo(300 * MEGABYTE)

    def __repr__(self) -> str:
        return f"Model({self.training}, k={self.k}, centred={self.centred})"

    def learned[Value](self, name: str, compute: Callable[[], Value]) -> Value:
        """Something learned from the whole set: computed once and kept."""
        return self._whole.get(name, compute)

    def part[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Something learned about one region: kept while it is in use."""
        return self._parts.get(key, compute)

    @property
    def members(self) -> list[Ints]:
        """The rows of each cluster."""
        return self.learned("members", lambda: cluster_members(self.training))

    @property
    def signatures(self) -> Signatures:
        return self.learned("signatures", lambda: self._builder().finish(self.condensed_clusters()))

    @property
    def spectrum(self) -> Eigenspectrum:
        return self.learned("spectrum", self._learn_spectrum)

    def _learn_spectrum(self) -> Eigenspectrum:
        """Of redundant clusters, the same pass also gives the signatures."""
        check_size(self.training)
        if self.training.clusters is None or not is_redundant(self.training, self.members):
            return global_pca(self.training, centred=self.centred)
        builder = self._builder()
        spectrum = pooled_pca(builder.watch(self.condensed_clusters()), centred=self.centred)
        self.learned("signatures", builder.finish)
        return spectrum

    def _builder(self) -> SignatureBuilder:
        return SignatureBuilder(len(self.members), self.training.size, self.k)

    def condensed_clusters(self) -> Iterator[Condensed]:
        """Each cluster's mean and principal rows, in the order of `members`."""
        return condensed(self.training, self.members)

    @property
    def anchors(self) -> Anchors:
        clusters = None if self.training.clusters is None else self.members
        return self.learned(
            "anchors", lambda: anchors_of(self.training, clusters, lambda: self.signatures.means)
        )

    @property
    def tiles(self) -> Tiles:
        """The time-frequency tiles that suit these responses."""
        training = self.training
        some = np.arange(0, len(training), 1 + len(training) // 32)
        return self.learned("tiles", lambda: sparsest_tiles(training.rows(some), training.taps))

    @property
    def field(self) -> WaveField | None:
        """None if the training set has no positions, or too few distinct ones."""
        if not self.learned("has field", lambda: has_field(self.training)):
            return None
        return WaveField(self.training, self.anchors, self.tiles, self._parts)

    def predict(self, positions: ArrayLike) -> Floats:
        """The wave field's responses at positions (m, 3) in metres, shaped like the training set's.

        One position (3,) gives one response. Far from training, they fade towards its mean.
        """
        field, points = self._field_at(positions)
        return field.responses(points).reshape(*np.shape(positions)[:-1], *self.training.shape)

    def expected_error(self, positions: ArrayLike) -> Floats:
        """The expected ‖h − ĥ‖² / ‖h‖² of `predict` at each position; 1 outside the region."""
        field, points = self._field_at(positions)
        return field.expected_errors(points).reshape(np.shape(positions)[:-1])

    def _field_at(self, positions: ArrayLike) -> tuple[WaveField, Floats]:
        if (field := self.field) is None:
            raise ValueError(
                f"Predicting needs a training set with at least {FEWEST_PLACES} distinct "
                f"positions. This one is {self.training}."
            )
        points = finite_floats(positions, "positions")
        if points.shape[-1:] != (3,):
            raise ValueError(f"positions has shape {points.shape}; it must be (m, 3) or (3,).")
        return field, points.reshape(-1, 3)

    def cluster(self, index: int) -> Pca:
        """The local PCA model of one cluster."""
        return self.part(
            ("cluster", index), lambda: local_pca(self.training.rows(self.members[index]), self.k)
        )

    def centre(self, index: int) -> Floats | None:
        """A cluster's mean position in metres, if positions are known."""
        positions = self.training.positions
        return None if positions is None else positions[self.members[index]].mean(axis=0)

    @property
    def nbytes(self) -> int:
        """The bytes of its responses and of all that it has learned so far."""
        return self.training.responses.nbytes + self._whole.nbytes + self._parts.nbytes


def fit(training: TrainingSet, k: int = 25, *, centred: bool = True) -> Model:
    """Make a model of a training set.

    `k` is the most components a local model may use; `identify` takes any smaller k without
    refitting. Global PCA subtracts the mean if `centred` (Koren) and otherwise does not (Fozunbal).

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> places = np.linspace((1, 3, 1.5), (1.1, 3, 1.5), 20)
    >>> h = sysid.simulate(sysid.Room((4, 4, 3), t60=0.2), (2, 2, 1), places, taps=128)
    >>> training = sysid.TrainingSet(h, fs=16_000, positions=places)
    >>> x = np.random.default_rng(0).standard_normal(1000)
    >>> estimate = sysid.identify(sysid.fit(training), x, np.convolve(x, h[-1]))
    >>> estimate.position.round(2).tolist()
    [1.1, 3.0, 1.5]
    """
    if not isinstance(training, TrainingSet):
        raise TypeError(f"fit needs a TrainingSet(responses, fs), not {type(training).__name__}.")
    return Model(training, whole_number(k, "k", 1, 10_000), centred)
