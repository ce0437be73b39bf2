"""The patches: straight quadrilaterals in the charts' unit squares, which are refined in two ways.

A patch is halved along one of its axes, whatever its neighbours do. The patches round a junction of the outline
change all at once: they are halved both ways, or cut in three a quarter of the way from it, which adds a ring. So of
two sides that overlap, one always holds the other, and all positions are exact binary fractions.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdebench.fdm.patches.atlas import Placement
from pdebench.fdm.patches.charts import Charts
from pdebench.fdm.patches.segments import Points
from pdebench.numerics.elimination import Indices
from pdebench.symbolic.program import Array

GRADING = 0.25
"""The size of each ring of patches round a junction, over that of the ring outside it."""


class Joints(NamedTuple):
    """Sides are numbered 4 · patch + side. Each short side lies along a long one, which may be as short."""

    short: Indices
    long: Indices
    spans: Array  # of shape (joints, 2): the short side's ends, as shares of the long one
    free: Indices  # the sides on the region's boundary


@dataclass(frozen=True, eq=False)
class Tiling(Placement):
    charts: Charts
    lines: Indices  # by patch and side
    spans: Array  # by patch and side: its two ends along its line

    @staticmethod
    def of(charts: Charts) -> Tiling:
        n = len(charts)
        return Tiling(
            charts, np.arange(n), np.tile([0, 1, 1j, 1 + 1j], (n, 1)), charts.lines, np.tile([0.0, 1], (n, 4, 1))
        )

    @cached_property
    def junction(self) -> Indices:
        """For each patch, the junction that it touches at (0, 0); or -1."""
        return np.where(self.corners[:, 0] == 0, self.charts.junction[self.chart], -1)

    def lengths(self, x: float = 1.0, y: float = 1.0) -> Array:
        """By axis and patch, with the coordinates stretched by these factors."""
        tangents = np.array(self.map(np.array([0.5, 0.5j, 1 + 0.5j, 0.5 + 1j]))[1:])
        return np.asarray(np.hypot(x * tangents.real, y * tangents.imag).max(axis=2))

    def holders(self, finer: Tiling) -> Indices:
        """The patch in which each of a finer tiling's lies."""
        return self.locate(finer.chart, finer.corners.mean(axis=1))[0]

    def _replaced(self, parents: Indices, children: Sequence[tuple[Points, Indices, Array]]) -> Tiling:
        kept = np.ones(len(self), bool)
        kept[parents] = False
        parts = zip((self.corners, self.lines, self.spans), *children, strict=True)
        corners, lines, spans = (np.concatenate([old[kept], *new]) for old, *new in parts)
        return Tiling(
            self.charts, self.chart[np.r_[np.flatnonzero(kept), np.tile(parents, len(children))]], corners, lines, spans
        )

    def halved(self, marks: NDArray[np.bool_]) -> Tiling:
        """`marks` is by axis and patch."""
        tiling, marks = self, marks | ((self.junction >= 0) & np.isin(self.junction, self.junction[marks.any(axis=0)]))
        for axis in (0, 1):
            parents = np.flatnonzero(marks[axis])
            marks = np.hstack([marks[:, ~marks[axis]], marks[:, parents], marks[:, parents]])
            tiling = tiling._replaced(parents, [tiling._half(parents, axis, end) for end in (0, 1)])
        return tiling

    def _half(self, parents: Indices, axis: int, end: int) -> tuple[Points, Indices, Array]:
        """The half that is left when this end of the axis moves to the middle."""
        corners, lines, spans = self.corners[parents], self.lines[parents], self.spans[parents]
        grid = corners.reshape(-1, 2, 2).swapaxes(1, 2 - axis)  # a view, with the halved axis first
        grid[:, end] = grid.mean(axis=1)
        shortened, new = slice(2 * axis, 2 * axis + 2), 2 - 2 * axis + end
        spans[:, shortened, end] = spans[:, shortened].mean(axis=2)
        lines[:, new], spans[:, new] = self.lines.max() + 1 + np.arange(len(parents)), (0, 1)
        return corners, lines, spans

    def graded(self, rings: Indices) -> Tiling:
        """With so many more rings round each junction."""
        tiling = self
        for ring in range(int(rings.max(initial=0))):
            tiling = tiling._cut(np.flatnonzero(np.append(rings > ring, False)[tiling.junction]))
        return tiling

    def _cut(self, parents: Indices) -> Tiling:
        corners, lines, spans = self.corners[parents], self.lines[parents], self.spans[parents]
        top, right, diagonal = self.lines.max() + 1 + np.arange(3 * len(parents)).reshape(3, -1)
        small, whole = GRADING * corners, np.tile([0.0, 1], (len(parents), 1))
        near = GRADING * spans  # the sides through the junction are measured from it
        far = np.stack([near[..., 1], spans[..., 1]], axis=2)
        children = [
            ([*small.T], [lines[:, 0], top, lines[:, 2], right], [near[:, 0], whole, near[:, 2], whole]),
            (
                [small[:, 1], corners[:, 1], small[:, 3], corners[:, 3]],
                [lines[:, 0], diagonal, right, lines[:, 3]],
                [far[:, 0], whole, whole, spans[:, 3]],
            ),
            (
                [small[:, 2], small[:, 3], corners[:, 2], corners[:, 3]],
                [top, lines[:, 1], lines[:, 2], diagonal],
                [whole, spans[:, 1], far[:, 2], whole],
            ),
        ]
        return self._replaced(parents, [(np.stack(z, 1), np.stack(k, 1), np.stack(s, 1)) for z, k, s in children])

    @cached_property
    def joints(self) -> Joints:
        """Sorted along each line, longest first, a long side is followed by those that it holds."""
        spans = self.spans.reshape(-1, 2)
        ranks = np.unique(spans, return_inverse=True)[1].reshape(-1, 2)
        starts, ends = (self.lines.reshape(-1, 1) * (ranks.max() + 1) + ranks).T
        order = np.lexsort([-ends, starts])
        is_long = starts[order] >= np.append(-1, np.maximum.accumulate(ends[order])[:-1])
        short, long = order[~is_long], order[is_long][np.cumsum(is_long)[~is_long] - 1]
        shares = (spans[short] - spans[long, :1]) / np.diff(spans[long])
        return Joints(short, long, shares, np.sort(order[is_long & np.append(is_long[1:], True)]))

    def curves(self, sides: Indices) -> Indices:
        """The curve of the outline on which each side lies; or -1."""
        known = np.append(self.charts.curves, -1)
        return known[np.minimum(self.lines.ravel()[sides], len(known) - 1)]

    def are_periodic(self, sides: Indices) -> NDArray[np.bool_]:
        return np.isin(self.lines.ravel()[sides], np.flatnonzero(self.charts.is_periodic))
