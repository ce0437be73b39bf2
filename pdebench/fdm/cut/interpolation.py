"""Values between the nodes: Lagrange's on a block of the lattice that nothing cuts, and else a local fit's."""

from functools import cached_property
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from pdebench.fdm.cut.crossings import NONE
from pdebench.fdm.cut.fits import BROAD, fits, monomials
from pdebench.fdm.cut.nodes import CutNodes
from pdebench.geometry.levels import TOUCH
from pdebench.geometry.regions import Flags
from pdebench.geometry.survey import THINNEST
from pdebench.numerics.elimination import Indices
from pdebench.numerics.weights import interpolation, uniform
from pdebench.symbolic.program import Array

_CANDIDATES = 6  # nearest nodes, among which a point looks for an anchor on its own side of all surfaces
_CHUNK = 2**18  # numbers held at once, so that they stay in cache
_PULL = 1e4  # times an anchor's usual weight, so that its polynomial all but passes through it
_MOST_WATCHED = {2: 4000, 3: 300}  # by dimension: points of surfaces, and strays, at which misfits are taken
_NEIGHBOURS = 4  # nearest nodes at which a fit's misfit is taken, for each axis


class Interpolation:
    def __init__(self, nodes: CutNodes, order: int) -> None:
        self.nodes, self.lattice, self.degree, self.width = nodes, nodes.lattice, order, order + 2
        self._is_unknown = np.arange(len(nodes.cells)) < nodes.count

    @cached_property
    def _is_whole(self) -> Flags:
        """By a block's lowest corner: whether all its points are nodes, and neighbours of each other."""
        numbers = self.nodes.numbers
        is_whole = np.ones(np.maximum(np.array(numbers.shape) - self.width + 1, 0), bool)
        for k in range(numbers.ndim) if is_whole.size else ():
            lower, upper = np.delete(numbers, -1, k), np.delete(numbers, 0, k)
            is_joined = (lower != NONE) & (upper != NONE) & (self.nodes.links[k, 1][lower] == upper)
            for j in range(numbers.ndim):
                span = is_whole.shape[j]
                shifted = [np.moveaxis(is_joined, j, 0)[i : i + span] for i in range(self.width - (j == k))]
                is_joined = np.moveaxis(np.logical_and.reduce(shifted), 0, j)
            is_whole &= is_joined
        return is_whole

    def _blocks(self, cells: Array) -> tuple[Indices, Flags]:
        """The lowest corner of the most central whole block that holds each point, and whether there is one."""
        reach, highest = self.width // 2 - 1, np.array(self.lattice.counts) - self.width
        central = np.floor(cells).astype(np.intp) - reach
        corners, rest = central.copy(), np.arange(len(cells))
        shifts = sorted(product(range(-reach, reach + 1), repeat=cells.shape[1]), key=lambda s: np.dot(s, s))
        for shift in shifts if self._is_whole.size else ():
            corners[rest] = np.clip(central[rest] + shift, 0, highest)
            if not len(rest := rest[~self._is_whole[tuple(corners[rest].T)]]):
                break
        is_held = np.ones(len(cells), bool)
        is_held[rest] = False
        return corners, is_held

    def __call__(self, values: Array, points: Array) -> Array:
        """From values of shape (unknowns, nodes) to (points, unknowns)."""
        cells, result = self.lattice.cells(points), np.empty((len(points), len(values)))
        corners, is_plain = self._blocks(cells)
        if is_plain.any():
            result[is_plain] = self._lagrange(values, cells[is_plain], corners[is_plain])
        if not is_plain.all():
            result[~is_plain] = self._fitted(values, points[~is_plain], cells[~is_plain])
        return result

    def _lagrange(self, values: Array, cells: Array, corners: Indices) -> Array:
        dimension, (positions, barycentric) = cells.shape[1], uniform(self.width)
        blocks = sliding_window_view(self.nodes.numbers, (self.width,) * dimension)
        result, size = np.empty((len(cells), len(values))), 1 + _CHUNK // (self.width**dimension * len(values))
        for chunk in (slice(start, start + size) for start in range(0, len(cells), size)):
            members = blocks[tuple(corners[chunk].T)]
            partial_sums = values.take(members, axis=1)
            for offsets in (cells[chunk] - corners[chunk]).T:
                weights = interpolation(offsets - positions[:, None], barycentric[:, None]).T
                partial_sums = weights[:, None] @ partial_sums.reshape(len(values), len(members), self.width, -1)
            result[chunk] = partial_sums[:, :, 0, 0].T
        return result

    def _fitted(self, values: Array, points: Array, cells: Array) -> Array:
        anchors, owners = np.unique(self._anchors(points, cells), return_inverse=True)
        result = np.empty((len(points), len(values)))
        for chunk, fit in fits(self.nodes, anchors, self.degree, self._is_unknown, _PULL):
            own = np.flatnonzero((chunk.start <= owners) & (owners < chunk.stop))
            table = monomials(cells[own] - self.nodes.cells[anchors[owners[own]]], self.degree)
            coefficients = fit.coefficients(values.T[fit.members])
            result[own] = (table.T[:, None] @ coefficients[owners[own] - chunk.start])[:, 0]
        return result

    @cached_property
    def _rim(self) -> Indices:
        """The nodes that can be anchors: those on surfaces, and the inner ones that no whole block holds."""
        nodes = self.nodes
        unheld = np.flatnonzero(~self._blocks(nodes.cells[: nodes.inner])[1])
        return np.concatenate([unheld, np.arange(nodes.inner, len(nodes.cells))])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.nodes.cells[self._rim])

    @cached_property
    def _sides(self) -> tuple[Array, Array]:
        """`Levels.linearised` at those nodes, a little way into the region."""
        nodes, levels = self.nodes, self.nodes.body.levels
        steps = nodes.normals[self._rim] * levels.lengths[nodes.body.space].min() * THINNEST / 10
        return levels.linearised(nodes.points[self._rim] - steps)

    def _anchors(self, points: Array, cells: Array) -> Indices:
        """The nearest node of those from which the fewest levels part each point: by their sign, or by a fold."""
        body = self.nodes.body
        candidates = self._tree.query(cells, range(1, min(_CANDIDATES, len(self._rim)) + 1))[1]
        if not len(body.levels):
            return self._rim[candidates[:, 0]]
        distances, normals = body.levels.linearised(points)
        interfaces = [own.part.level for own in body.surfaces if own.part.is_interface]
        is_off = (np.abs(distances) > TOUCH) | [level in interfaces for level in body.levels.formulas]
        is_near = np.abs(distances) < 1 / (min(self.lattice.counts) - 1)
        parted = np.empty(candidates.shape)
        for i, own in enumerate(candidates.T):
            crosses = is_off & ((distances > 0) != (self._sides[0][own] > 0))
            parted[:, i] = (crosses | (is_near & ((normals * self._sides[1][own]).sum(axis=2) < 0))).sum(axis=1)
        return self._rim[candidates[np.arange(len(cells)), parted.argmin(axis=1)]]

    def tail(self, values: Array) -> float:
        """What agreement between grids may hide, where the lattice is cut.

        That is the misfit of the polynomials at the nodes nearest to a surface; and at the strays, whose values are
        extrapolated, their distance from a second fit.
        """
        nodes, dimension, worst = self.nodes, len(self.lattice.counts), 0.0
        cut = nodes.inner + np.flatnonzero(~self._blocks(nodes.cells[nodes.inner :])[1])
        held, strays = (
            np.random.default_rng(0).permutation(own)[: _MOST_WATCHED[dimension]]
            for own in (cut[cut < nodes.count], cut[cut >= nodes.count])
        )
        for _, fit in fits(nodes, np.concatenate([held, strays]), self.degree, self._is_unknown, _PULL):
            misfits = np.abs(fit.misfits(values.T[fit.members])).max(axis=2) * np.isfinite(fit.distances)
            nearest = np.argsort(fit.distances, axis=1)[:, : _NEIGHBOURS * dimension]
            worst = max(worst, float(np.take_along_axis(misfits, nearest, 1).max()))
        gaps = np.zeros((len(strays), len(values)))
        for sign, breadth in ((1, 1), (-1, BROAD)):
            for chunk, fit in fits(nodes, strays, self.degree, self._is_unknown, _PULL, breadth):
                gaps[chunk] += sign * fit.coefficients(values.T[fit.members])[:, 0]
        return max(worst, float(np.abs(gaps).max(initial=0)))
