"""Values on a lattice that a shape cuts, with a polynomial round each node near a surface."""

from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np

from pdebench.fdm.cut.fits import monomials
from pdebench.fdm.cut.interpolation import Interpolation
from pdebench.fdm.cut.lookup import Anchors, Blocks
from pdebench.forms.form import Form, Integers, check_formulas, require
from pdebench.geometry.coordinates import Coordinate
from pdebench.geometry.levels import Levels
from pdebench.geometry.regions import Flags
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

_HIGHEST_DEGREE, _MOST_LISTED = 12, 2**18  # the blocks round a point, and the monomials, are listed one by one
_CHUNK = 2**18  # numbers held at once, so that they stay in cache


@dataclass(frozen=True, eq=False, repr=False)
class CutLattice(Form):
    """Lagrange's polynomial on the most central whole block that holds a point; else the nearest anchor's."""

    kind = "cut"
    takes_tensors = False
    box: Array  # its lowest corner and its highest, with all coordinates
    space: tuple[int, ...]  # the coordinates along which the lattice spans it
    numbers: Integers  # by lattice point: its place in `values`, or -1
    values: Array  # of shape (columns, nodes)
    width: int  # of a block
    is_whole: Flags  # by a block's lowest corner
    anchors: Array  # their positions, in cells
    degree: int
    polynomials: Array  # of shape (anchors, monomials of the offset in cells, columns)
    levels: tuple[Expr, ...]  # the remaining fields tell which anchors lie on a point's own side of the surfaces
    is_interface: Flags
    is_above: Flags
    normals: Array

    def __call__(self, points: Array) -> Array:
        blocks, (lo, hi) = Blocks(self.numbers, self.is_whole, self.width), self.box[:, self.space]
        cells = (points[:, self.space] - lo) / ((hi - lo) / (np.array(self.numbers.shape) - 1))
        corners, is_plain = blocks.corners(cells)
        result, rest = np.empty((len(points), len(self.values))), np.flatnonzero(~is_plain)
        if is_plain.any():
            result[is_plain] = blocks.lagrange(self.values, cells[is_plain], corners[is_plain])
        step = 1 + _CHUNK // self.polynomials[0].size
        for own in (rest[start : start + step] for start in range(0, len(rest), step)):
            owners = self._anchors.nearest(points[own], cells[own])
            table = monomials(cells[own] - self.anchors[owners], self.degree)
            result[own] = (table.T[:, None] @ self.polynomials[owners])[:, 0]
        return result

    @cached_property
    def _anchors(self) -> Anchors:
        levels = Levels(self.levels, [Coordinate("", lo, hi) for lo, hi in self.box.T.tolist()])
        spacing = 1 / (min(self.numbers.shape) - 1)
        return Anchors(self.anchors, levels, self.is_interface, self.is_above, self.normals, spacing)

    def columns(self, inputs: int) -> int:
        (count, nodes), (anchors, axes), levels = self.values.shape, self.anchors.shape, len(self.levels)
        check_formulas(self.levels, inputs, 0)
        require(self.box.shape == (2, inputs) and set(self.space) <= set(range(inputs)), "a lattice")
        require(axes == len(self.space) == self.numbers.ndim and min(self.numbers.shape) > 1, "a lattice")
        require(0 <= self.degree <= _HIGHEST_DEGREE and 1 < self.width <= _HIGHEST_DEGREE, "a degree")
        require(max(self.width, self.degree + 1) ** axes <= _MOST_LISTED, "a degree")
        require(self.is_whole.shape == tuple(max(0, n - self.width + 1) for n in self.numbers.shape), "a block")
        require(-1 <= self.numbers.min() <= self.numbers.max() < nodes, "a node's number")
        require(anchors and self.polynomials.shape == (anchors, comb(self.degree + axes, axes), count), "a polynomial")
        sides = self.is_interface.shape, self.is_above.shape, self.normals.shape
        require(sides == ((levels,), (anchors, levels), (anchors, levels, inputs)), "a surface")
        return int(count)


def cut_form(interpolation: Interpolation, values: Array) -> CutLattice:
    body, blocks, anchors = interpolation.lattice.body, interpolation.blocks, interpolation.anchors
    return CutLattice(
        np.array([(axis.lo, axis.hi) for axis in body.problem.axes]).T,
        tuple(body.space),
        blocks.numbers,
        values,
        blocks.width,
        blocks.is_whole,
        anchors.cells,
        interpolation.degree,
        interpolation.polynomials(values),
        anchors.levels.formulas,
        anchors.is_interface,
        anchors.is_above,
        anchors.normals,
    )
