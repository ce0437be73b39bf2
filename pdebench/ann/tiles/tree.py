"""A box halved again and again, one axis at a time: a k-d tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pdebench.geometry.regions import Flags
from pdebench.symbolic.program import Array

Numbers = NDArray[np.int_]

_SNAP = 0.2  # of a box: a cut moves so far from the middle to pass through a corner, which then leaves no sliver


@dataclass(frozen=True)
class Tree:
    """Each array has a row for each box. The first is the whole one."""

    lo: Array
    hi: Array
    along: Numbers  # the axis that is cut, or -1 for a leaf
    lower: Numbers  # the box below the cut. The next one lies above it.
    degrees: Numbers  # of the polynomials that a leaf's units stand for

    @staticmethod
    def whole(lo: Array, hi: Array, degree: int) -> Tree:
        return Tree(lo[None], hi[None], np.array([-1]), np.array([0]), np.array([degree]))

    @property
    def leaves(self) -> Numbers:
        return np.flatnonzero(self.along < 0)

    def locate(self, points: Array) -> Numbers:
        """The leaf of each point; for one outside, a near leaf."""
        boxes = np.zeros(len(points), int)
        while len(moving := np.flatnonzero(self.along[boxes] >= 0)):
            d, lower = self.along[boxes[moving]], self.lower[boxes[moving]]
            boxes[moving] = lower + (points[moving, d] > self.hi[lower, d])
        return boxes

    def halved(self, wanted: Flags, marks: Sequence[Array]) -> Tree:
        """`wanted[box, d]` asks for a cut across axis d. `marks[d]` are positions that make good cuts."""
        tree = self
        for d in range(wanted.shape[1]):
            boxes = np.flatnonzero(wanted[:, d] & (tree.along < 0))
            lo, hi = (ends[boxes].repeat(2, axis=0) for ends in (tree.lo, tree.hi))
            hi[::2, d] = lo[1::2, d] = [_cut(tree.lo[box, d], tree.hi[box, d], marks[d]) for box in boxes]
            along, lower = (np.append(old, np.full(len(lo), -1)) for old in (tree.along, tree.lower))
            along[boxes], lower[boxes] = d, len(tree.lo) + 2 * np.arange(len(boxes))
            degrees = np.append(tree.degrees, tree.degrees[boxes].repeat(2))
            tree = Tree(np.vstack([tree.lo, lo]), np.vstack([tree.hi, hi]), along, lower, degrees)
            wanted = np.vstack([wanted, wanted[boxes].repeat(2, axis=0)])
        return tree


def _cut(lo: float, hi: float, marks: Array) -> float:
    gaps = np.abs(marks - (lo + hi) / 2)
    return float(marks[gaps.argmin()] if gaps.min(initial=np.inf) < _SNAP * (hi - lo) else (lo + hi) / 2)
