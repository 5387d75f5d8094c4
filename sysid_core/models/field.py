"""The wave field: the response as a function of position, learned patch by patch."""

import copy
import functools
import weakref
from collections.abc import Iterator

import numpy as np

from sysid_core.arrays import Floats, Ints
from sysid_core.cache import Memo, Section
from sysid_core.linalg.tiles import Tiles
from sysid_core.models.anchors import Anchors
from sysid_core.models.local_frame import LocalFrame
from sysid_core.models.patch import Patch, patch_of
from sysid_core.models.process import distances_between
from sysid_core.models.site import ERROR_SAMPLES, Site
from sysid_core.models.training import TrainingSet
from sysid_core.parallel import batches

FEWEST_PLACES = 2
_ONE_PATCH = 400  # responses; a larger set is cut into patches, whose cost grows as their cube
_FEW_ROWS, _MANY_ROWS = 144, 255  # of a patch; scattered positions off a line need more
_AROUND = {1: 9, 2: 9, 3: 27}  # anchors that surround one, there
_FRAME_ROWS = 24  # at least, so that a curve or a surface is not fitted by chance
_CORE = {1: 3, 2: 8, 3: 8}  # the inner one in so many of a patch's anchors may share it
_PREPARED = 128  # anchors


def has_field(training: TrainingSet) -> bool:
    positions = training.positions
    return positions is not None and len(np.unique(positions.round(6), axis=0)) >= FEWEST_PLACES


def has_one_patch(training: TrainingSet) -> bool:
    return len(training) <= _ONE_PATCH


class WaveField:
    """`parts` keeps the patches and sites that are in use."""

    def __init__(
        self, training: TrainingSet, anchors: Anchors, tiles: Tiles, parts: Memo | Section
    ) -> None:
        assert training.positions is not None
        assert anchors.positions is not None
        self._training, self._points, self._parts = training, training.positions, parts
        self._members, self.anchors = anchors.members, anchors.positions
        self.tiles, self.fs = tiles, training.fs

    def site(self, anchor: int) -> Site:
        """It reaches as far as the anchors on every side of this one."""

        def make() -> Site:
            frame = self._frame(anchor)
            reach = np.minimum(self._reach(anchor) or np.inf, frame.extents)
            # A site lies in `parts`. Holding them too, it would keep a dropped model in memory.
            field = copy.copy(self)
            field._parts = weakref.proxy(self._parts)
            patch = functools.partial(field._patch_around, self._centre(anchor))
            return Site(patch, frame, self.anchors[anchor], reach, self.tiles)

        return self._parts.get(("site", anchor), make)

    def prepare(self) -> None:
        """Learn now what a moving source would otherwise wait for, unless the set is large."""
        if len(self.anchors) <= _PREPARED or has_one_patch(self._training):
            for anchor in range(len(self.anchors)):
                self.site(anchor)
                self.patch_at(anchor)

    def patch_at(self, anchor: int) -> Patch:
        return self._patch_around(self._centre(anchor))

    def responses(self, points: Floats) -> Floats:
        """(m, 3) to (m, D)."""
        responses = np.empty((len(points), self._training.size))
        for patch, rows in self._by_patch(points):
            for some in batches(len(rows), 32):
                responses[rows[some]] = patch.responses(points[rows[some]])
        return responses

    def expected_errors(self, points: Floats) -> Floats:
        """The error's share of the response's expected energy, (m,)."""
        shares = np.empty(len(points))
        for patch, rows in self._by_patch(points):
            for row in rows:
                error = np.mean(patch.errors(points[row], ERROR_SAMPLES) ** 2)
                shares[row] = error / (error + np.mean(patch.responses(points[[row]]) ** 2) or 1)
        return shares

    def nearest_anchors(self, points: Floats) -> Ints:
        nearest = np.empty(len(points), np.intp)
        for some in batches(len(points), 256):
            nearest[some] = distances_between(points[some], self.anchors).argmin(axis=1)
        return nearest

    def _by_patch(self, points: Floats) -> Iterator[tuple[Patch, Ints]]:
        anchors, each = np.unique(self.nearest_anchors(points), return_inverse=True)
        centres = np.array([self._centre(int(anchor)) for anchor in anchors])[each]
        for centre in np.unique(centres):
            yield self._patch_around(int(centre)), np.flatnonzero(centres == centre)

    @property
    def spacing(self) -> float:
        """The usual distance in metres within which an anchor has others on every side."""
        some = range(0, len(self.anchors), 1 + len(self.anchors) // 8)
        return self._parts.get("spacing", lambda: float(np.median(list(map(self._reach, some)))))

    def _reach(self, anchor: int) -> float:
        """That distance for one anchor; 0 if there is no other."""
        apart = np.sort(distances_between(self.anchors[[anchor]], self.anchors)[0])
        return float(apart[apart > 1e-6][: 2 * self._frame(anchor).rank].max(initial=0))

    def _around(self, anchor: int, anchors: int, rows: int) -> list[int]:
        """The nearest anchors: at least so many, and with at least so many rows."""
        order = np.argsort(
            distances_between(self.anchors[[anchor]], self.anchors)[0], kind="stable"
        )
        held = np.cumsum([len(self._members[index]) for index in order[:rows]])
        return order[: max(anchors, int(np.searchsorted(held, rows)) + 1)].tolist()

    def _rows(self, anchors: list[int], most: int) -> Ints:
        rows = np.concatenate([self._members[index] for index in anchors])
        return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]

    def _frame(self, anchor: int) -> LocalFrame:
        def make() -> LocalFrame:
            rows = _FRAME_ROWS
            while True:  # repeated measurements may all share one position
                points = self._points[
                    self._rows(self._around(anchor, _AROUND[2], rows), 2 * rows + 200)
                ]
                if len(np.unique(points, axis=0)) >= _FRAME_ROWS or rows > len(self._points):
                    return LocalFrame.of(points)
                rows *= 2

        return self._parts.get(("frame", anchor), make)

    def _surroundings(self, anchor: int) -> tuple[list[int], int]:
        """The anchors that a patch around this one learns from, and how many rows it takes."""
        if has_one_patch(self._training):
            return list(range(len(self.anchors))), _ONE_PATCH
        rank = self._frame(anchor).rank
        is_clustered = len(self.anchors) < len(self._points)
        rows = _FEW_ROWS if rank <= 1 + is_clustered else _MANY_ROWS
        return self._around(anchor, _AROUND[rank], rows), rows

    def _centre(self, anchor: int) -> int:
        """The anchor whose patch serves this one. A fixed shuffle makes neighbours agree."""
        if has_one_patch(self._training):
            return 0
        near = self._surroundings(anchor)[0]
        return min(
            near[: max(len(near) // _CORE[self._frame(anchor).rank], 1)],
            key=lambda index: hash((index, 0)),
        )

    def _patch_around(self, centre: int) -> Patch:
        def learn() -> Patch:
            rows = self._rows(*self._surroundings(centre))
            responses = self._training.rows(rows).reshape(len(rows), -1, self._training.taps)
            return patch_of(self._points[rows], responses, self._training.fs, self.spacing)

        return self._parts.get(("patch", centre), learn)
