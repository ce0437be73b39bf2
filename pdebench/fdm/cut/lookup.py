"""Which block of the lattice, or which anchor's polynomial, gives the value at a point. Positions are in cells."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from pdebench.geometry.levels import TOUCH, Levels
from pdebench.geometry.regions import Flags
from pdebench.numerics.elimination import Indices
from pdebench.numerics.weights import interpolation, uniform
from pdebench.symbolic.program import Array

_CANDIDATES = 6  # nearest nodes, among which a point looks for an anchor on its own side of all surfaces
_CHUNK = 2**18  # numbers held at once, so that they stay in cache


@dataclass(frozen=True, eq=False)
class Blocks:
    numbers: Indices  # of the node at each lattice point
    is_whole: Flags  # by a block's lowest corner: whether all its points are nodes, and neighbours of each other
    width: int

    def corners(self, cells: Array) -> tuple[Indices, Flags]:
        """The lowest corner of the most central whole block that holds each point, and whether there is one."""
        reach, highest = self.width // 2 - 1, np.array(self.numbers.shape) - self.width
        central = np.floor(cells).astype(np.intp) - reach
        corners, rest = central.copy(), np.arange(len(cells))
        shifts = sorted(product(range(-reach, reach + 1), repeat=cells.shape[1]), key=lambda s: np.dot(s, s))
        for shift in shifts if self.is_whole.any() else ():
            corners[rest] = np.clip(central[rest] + shift, 0, highest)
            if not len(rest := rest[~self.is_whole[tuple(corners[rest].T)]]):
                break
        is_held = np.ones(len(cells), bool)
        is_held[rest] = False
        return corners, is_held

    def lagrange(self, values: Array, cells: Array, corners: Indices) -> Array:
        dimension, (positions, barycentric) = cells.shape[1], uniform(self.width)
        blocks = sliding_window_view(self.numbers, (self.width,) * dimension)
        result, size = np.empty((len(cells), len(values))), 1 + _CHUNK // (self.width**dimension * len(values))
        for chunk in (slice(start, start + size) for start in range(0, len(cells), size)):
            members = blocks[tuple(corners[chunk].T)]
            partial_sums = values.take(members, axis=1)
            for offsets in (cells[chunk] - corners[chunk]).T:
                weights = interpolation(offsets - positions[:, None], barycentric[:, None]).T
                partial_sums = weights[:, None] @ partial_sums.reshape(len(values), len(members), self.width, -1)
            result[chunk] = partial_sums[:, :, 0, 0].T
        return result


@dataclass(frozen=True, eq=False)
class Anchors:
    cells: Array
    levels: Levels
    is_interface: Flags  # by level
    is_above: Flags  # by anchor and level: whether the level is positive, a little way into the region
    normals: Array  # of the levels there
    spacing: float  # the widest, as a share of the box

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.cells)

    def nearest(self, points: Array, cells: Array) -> Indices:
        """The nearest of those from which the fewest levels part each point: by their sign, or by a fold."""
        candidates = self._tree.query(cells, range(1, min(_CANDIDATES, len(self.cells)) + 1))[1]
        if not len(self.levels):
            return np.asarray(candidates[:, 0])
        distances, normals = self.levels.linearised(points)
        is_off, is_near = (np.abs(distances) > TOUCH) | self.is_interface, np.abs(distances) < self.spacing
        parted = np.empty(candidates.shape)
        for i, own in enumerate(candidates.T):
            crosses = is_off & ((distances > 0) != self.is_above[own])
            parted[:, i] = (crosses | (is_near & ((normals * self.normals[own]).sum(axis=2) < 0))).sum(axis=1)
        return np.asarray(candidates[np.arange(len(cells)), parted.argmin(axis=1)])
