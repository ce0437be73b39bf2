"""Values between the nodes: Lagrange's on a block of the lattice that nothing cuts, and else a local fit's."""

from functools import cached_property

import numpy as np

from pdebench.fdm.cut.corrections import GAP, is_cornered
from pdebench.fdm.cut.crossings import NONE
from pdebench.fdm.cut.fits import BROAD, fits, monomials
from pdebench.fdm.cut.lookup import Anchors, Blocks
from pdebench.fdm.cut.nodes import CutNodes
from pdebench.geometry.survey import THINNEST
from pdebench.numerics.elimination import Indices
from pdebench.symbolic.program import Array

_PULL = 1e4  # times an anchor's usual weight, so that its polynomial all but passes through it
_WATCHED_IN_PLANE, _WATCHED_BEYOND = 4000, 300  # points of surfaces, and strays, at which misfits are taken
_NEIGHBOURS = 4  # nearest nodes at which a fit's misfit is taken, for each axis


class Interpolation:
    def __init__(self, nodes: CutNodes, order: int) -> None:
        self.nodes, self.lattice, self.degree, self.width = nodes, nodes.lattice, order, order + 2
        self._is_unknown = np.arange(len(nodes.cells)) < nodes.count
        self._watched = _WATCHED_IN_PLANE if len(self.lattice.counts) == 2 else _WATCHED_BEYOND

    @cached_property
    def blocks(self) -> Blocks:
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
        return Blocks(numbers, is_whole, self.width)

    def __call__(self, values: Array, points: Array) -> Array:
        """From values of shape (unknowns, nodes) to (points, unknowns)."""
        cells, result = self.lattice.cells(points), np.empty((len(points), len(values)))
        corners, is_plain = self.blocks.corners(cells)
        if is_plain.any():
            result[is_plain] = self.blocks.lagrange(values, cells[is_plain], corners[is_plain])
        if not is_plain.all():
            result[~is_plain] = self._fitted(values, points[~is_plain], cells[~is_plain])
        return result

    def _fitted(self, values: Array, points: Array, cells: Array) -> Array:
        anchors, owners = np.unique(self._rim[self.anchors.nearest(points, cells)], return_inverse=True)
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
        unheld = np.flatnonzero(~self.blocks.corners(nodes.cells[: nodes.inner])[1])
        return np.concatenate([unheld, np.arange(nodes.inner, len(nodes.cells))])

    @cached_property
    def anchors(self) -> Anchors:
        nodes, body, levels = self.nodes, self.nodes.body, self.nodes.body.levels
        steps = nodes.normals[self._rim] * levels.lengths[body.space].min() * THINNEST / 10
        distances, normals = levels.linearised(nodes.points[self._rim] - steps)
        interfaces = [own.part.level for own in body.surfaces if own.part.is_interface]
        is_interface = np.array([level in interfaces for level in levels.formulas], bool)
        spacing = 1 / (min(self.lattice.counts) - 1)
        return Anchors(nodes.cells[self._rim], levels, is_interface, distances > 0, normals, spacing)

    def polynomials(self, values: Array) -> Array:
        """The coefficients of every anchor's, of shape (anchors, monomials, unknowns)."""
        found = fits(self.nodes, self._rim, self.degree, self._is_unknown, _PULL)
        return np.concatenate([fit.coefficients(values.T[fit.members]) for _, fit in found])

    def tail(self, values: Array) -> float:
        """What agreement between grids may hide, where the lattice is cut.

        That is the misfit of the polynomials at the nodes nearest to a surface; and their distance from a second fit
        at the strays, whose values are extrapolated, and between the nodes of a narrow gap.
        """
        nodes, dimension, worst = self.nodes, len(self.lattice.counts), 0.0
        cut = nodes.inner + np.flatnonzero(~self.blocks.corners(nodes.cells[nodes.inner :])[1])
        held, strays = (
            np.random.default_rng(0).permutation(own)[: self._watched]
            for own in (cut[cut < nodes.count], cut[cut >= nodes.count])
        )
        for _, fit in fits(nodes, np.concatenate([held, strays]), self.degree, self._is_unknown, _PULL):
            misfits = np.abs(fit.misfits(values.T[fit.members])).max(axis=2) * np.isfinite(fit.distances)
            nearest = np.argsort(fit.distances, axis=1)[:, : _NEIGHBOURS * dimension]
            worst = max(worst, float(np.take_along_axis(misfits, nearest, 1).max()))
        return max(worst, self._disagreement(values, strays, 0 * nodes.cells[strays]), self._in_gaps(values))

    def _in_gaps(self, values: Array) -> float:
        """Two or three rows of nodes hardly fix a polynomial across a gap, so it may swing between them."""
        nodes, surface = self.nodes, np.arange(self.nodes.inner, self.nodes.count)
        walls = surface[is_cornered(nodes, surface, GAP)]
        ends = np.broadcast_to(walls, (*nodes.links.shape[:2], len(walls))), nodes.links[:, :, walls]
        pairs = np.stack(ends, axis=-1)[ends[1] != NONE]
        pairs = np.random.default_rng(0).permutation(np.vstack([pairs, pairs[:, ::-1]]))
        anchors, others = pairs[: self._watched].T
        return self._disagreement(values, anchors, (nodes.cells[others] - nodes.cells[anchors]) / 2)

    def _disagreement(self, values: Array, anchors: Indices, offsets: Array) -> float:
        """Between each anchor's fit and a broader one, at an offset from it."""
        gaps, table = np.zeros((len(anchors), len(values))), monomials(offsets, self.degree).T[:, None]
        for sign, breadth in ((1, 1), (-1, BROAD)):
            for chunk, fit in fits(self.nodes, anchors, self.degree, self._is_unknown, _PULL, breadth):
                gaps[chunk] += sign * (table[chunk] @ fit.coefficients(values.T[fit.members]))[:, 0]
        return float(np.abs(gaps).max(initial=0))
