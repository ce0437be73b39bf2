"""Sets of small boxes, and a formula's bounds on them: the means by which data are searched."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pdebench.geometry.box import Box
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import Expr, walk
from pdebench.symbolic.intervals import Bounds
from pdebench.symbolic.kinks import is_jump
from pdebench.symbolic.program import Array, Program


@dataclass(frozen=True)
class Cells:
    lo: Array  # of shape (cells, axes)
    hi: Array

    @staticmethod
    def whole(box: Box) -> Cells:
        return Cells(np.array([[a.lo for a in box]]), np.array([[a.hi for a in box]]))

    @staticmethod
    def joined(parts: Sequence[Cells]) -> Cells:
        return Cells(np.concatenate([part.lo for part in parts]), np.concatenate([part.hi for part in parts]))

    def __len__(self) -> int:
        return len(self.lo)

    def __getitem__(self, index: Any) -> Cells:
        return Cells(self.lo[index], self.hi[index])

    @property
    def centres(self) -> Array:
        return (self.lo + self.hi) / 2

    @property
    def widths(self) -> Array:
        return self.hi - self.lo

    def split(self, axes: Any, parts: int = 2) -> Cells:
        """Each cell cut evenly along its own axis. The parts of one cell follow each other."""
        chosen = np.arange(self.lo.shape[1]) == np.reshape(axes, (-1, 1, 1))
        lo, hi, share = self.lo[:, None], self.hi[:, None], np.linspace(0, 1, parts + 1)[:, None]
        edges = lo * (1 - share) + hi * share
        corners = np.where(chosen, edges[:, :-1], lo), np.where(chosen, edges[:, 1:], hi)
        return Cells(*(corner.reshape(-1, self.lo.shape[1]) for corner in corners))

    def clusters(self) -> list[Cells]:
        """Groups in which each cell lies within about its own width of another."""
        from scipy.sparse.csgraph import connected_components  # slow to import, and smooth data never get here

        near = np.ones((len(self), len(self)), bool)
        for x, width in zip(self.centres.T, self.widths.T, strict=True):
            near &= np.abs(x[:, None] - x) <= 1.5 * (width[:, None] + width)
        count, labels = connected_components(near, directed=False)
        return [self[labels == label] for label in range(count)]


def spread_over(count: int, most: int) -> Any:
    """The indices of at most `most` of `count` items, from first to last."""
    return np.linspace(0, count - 1, min(count, most)).astype(int)


class Enclosure:
    """Bounds of a formula z: the tighter of plain intervals and the mean value form z(c) ± Σ |∂_d z| w_d / 2."""

    def __init__(self, z: Expr, dimension: int) -> None:
        self.z, self.dimension, self.plain = z, dimension, Bounds([z])

    @cached_property
    def _parts(self) -> tuple[Program, Bounds, bool]:
        continuous = not any(map(is_jump, walk([self.z])))
        slopes = [differentiate(self.z, d) for d in range(self.dimension)]
        return Program([self.z]), Bounds([self.z, *slopes]), continuous

    def at(self, points: Array) -> Array:
        return np.asarray(self._parts[0].at(points)[0])

    def __call__(self, cells: Cells) -> tuple[Array, Array, Any]:
        """The least and the greatest value on each cell, and the axis along which it is best cut."""
        _, bounds, continuous = self._parts
        (least, most), *slopes = bounds(cells.lo, cells.hi)
        changes = np.nan_to_num(np.abs(slopes).max(axis=1).T * cells.widths, posinf=np.inf)
        reach = changes.sum(axis=1) / 2
        if continuous:
            centre = self.at(cells.centres)
            least, most = np.fmax(least, centre - reach), np.fmin(most, centre + reach)
        # Where the slopes tell nothing, the cells are kept about as square as they began.
        used = np.array([self.z.depends_on(d) for d in range(self.dimension)])
        shares = used * cells.widths / np.maximum(cells.hi.max(axis=0) - cells.lo.min(axis=0), np.finfo(float).tiny)
        telling = np.isfinite(reach) & (reach > 0) & continuous
        return least, most, np.where(telling, changes.argmax(axis=1), shares.argmax(axis=1))
