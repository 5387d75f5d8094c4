"""Known responses, with what is known about where they were taken."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sysid_core.arrays import Floats, Ints, finite_floats, finite_samples, within

MOST_LOUDSPEAKERS = 8
MOST_MICROPHONES = 64  # the largest spherical arrays in common use


@dataclass(frozen=True)
class LazyResponses:
    """Responses too many to hold: `load(rows)` returns those rows of an array of `shape`.

    >>> import numpy as np
    >>> import sysid_core as sysid
    >>> np.save("responses.npy", np.eye(100, 512))
    >>> on_disk = np.load("responses.npy", mmap_mode="r")
    >>> sysid.TrainingSet(sysid.LazyResponses(on_disk.shape, lambda rows: on_disk[rows]), fs=8000)
    100 responses of 512 taps at 8000 Hz, with no positions
    """

    shape: tuple[int, ...]
    load: Callable[[Ints], Floats]
    nbytes = 0

    def __getitem__(self, rows: Ints) -> Floats:
        return self.load(rows)


class TrainingSet:
    """Impulse responses of one room.

    Parameters
    ----------
    responses : (n, taps), (n, loudspeakers, taps) or (n, microphones, loudspeakers, taps)
        Or `LazyResponses` of such a shape. `responses` and `shape` keep the form that was given.
        `responses` are float32 if they were given so, and else float64.
    fs
        Sample rate in Hz.
    positions : (n, 3), optional
        Where the moving source or microphone stood, in metres.
    clusters : (n,), optional
        Equal labels (numbers or text) mark small perturbations of one position.
    origin : (3,)
        The point about which angles are shown to people.

    Examples
    --------
    >>> import sysid_core as sysid
    >>> sysid.TrainingSet([[1, 0.5, 0], [1, 0.4, 0]], fs=8000, positions=[(0, 0, 1), (0.01, 0, 1)])
    2 responses of 3 taps at 8000 Hz, with positions
    """

    def __init__(
        self,
        responses: ArrayLike | LazyResponses,
        fs: float,
        positions: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
        origin: ArrayLike = (0.0, 0.0, 0.0),
    ) -> None:
        self.responses = responses if isinstance(responses, LazyResponses) else _checked(responses)
        self.fs = float(within(fs, "The sample rate fs (Hz)", 1, 10_000_000))
        self.origin = _shaped(finite_floats(origin, "origin").copy(), "origin", (3,))
        self.positions = self.clusters = None
        if positions is not None:
            points = finite_floats(positions, "positions").copy()
            self.positions = _shaped(points, "positions", (len(self), 3))
        if clusters is not None:
            labels = np.array(clusters)
            labels = labels.astype(str) if labels.dtype == object else labels
            self.clusters = _shaped(labels, "clusters", (len(self),))

    def __len__(self) -> int:
        return self.responses.shape[0]

    def __repr__(self) -> str:
        taps = " × ".join(map(str, self.shape))
        if self.microphones > 1:
            taps = (
                f"{self.microphones} microphones × {self.loudspeakers} loudspeaker(s) × {self.taps}"
            )
        known = ["no positions" if self.positions is None else "positions"]
        if self.clusters is not None:
            known.append(f"{len(np.unique(self.clusters))} clusters")
        return f"{len(self)} responses of {taps} taps at {self.fs:g} Hz, with {' and '.join(known)}"

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one response, as given: the last one to three axes of `full_shape`."""
        return self.responses.shape[1:]

    @property
    def full_shape(self) -> tuple[int, int, int]:
        """(microphones, loudspeakers, taps), whichever form was given."""
        microphones, loudspeakers, taps = (1, 1, *self.shape)[-3:]
        return microphones, loudspeakers, taps

    @property
    def microphones(self) -> int:
        return self.full_shape[0]

    @property
    def loudspeakers(self) -> int:
        return self.full_shape[1]

    @property
    def taps(self) -> int:
        return self.shape[-1]

    @property
    def size(self) -> int:
        """D, the number of unknowns in one response: microphones × loudspeakers × taps."""
        return int(np.prod(self.shape))

    def rows(self, rows: Ints) -> Floats:
        """A copy of the chosen responses as vectors, (len(rows), D), in `full_shape`'s order."""
        return np.asarray(self.responses[rows], float).reshape(len(rows), self.size)

    def subset(self, rows: Ints) -> TrainingSet:
        """The chosen responses as a set of their own, without copying them."""
        return TrainingSet(
            LazyResponses((len(rows), *self.shape), functools.partial(self._among, rows)),
            self.fs,
            None if self.positions is None else self.positions[rows],
            None if self.clusters is None else self.clusters[rows],
            self.origin,
        )

    def _among(self, rows: Ints, some: Ints) -> Floats:
        return self.responses[rows[some]]


def _checked(responses: ArrayLike) -> Floats:
    array = np.asarray(responses, order="C")
    # Single precision stays as it is, which halves a large set. `rows` converts what is used.
    if array.dtype != np.float32 or not np.isfinite(array).all():
        array = finite_samples(array, "responses")
    if array.ndim not in (2, 3, 4) or len(array) < 2 or not array.size:
        raise ValueError(
            f"responses has shape {array.shape}; training needs (n, taps), "
            "(n, loudspeakers, taps) or (n, microphones, loudspeakers, taps) with n of at least 2."
        )
    if array.ndim >= 3:
        within(array.shape[-2], "The number of loudspeakers", 1, MOST_LOUDSPEAKERS)
    if array.ndim == 4:
        within(array.shape[1], "The number of microphones", 1, MOST_MICROPHONES)
    if not array.any():
        raise ValueError("The training responses are silent: every sample is zero.")
    # Models read the responses on first use, so later edits by the caller must not reach them.
    shared = array.flags.writeable and np.may_share_memory(array, responses)
    return array.copy() if shared else array


def _shaped(array: np.ndarray, name: str, shape: tuple[int, ...]) -> np.ndarray:
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}; this training set needs {shape}.")
    return array
