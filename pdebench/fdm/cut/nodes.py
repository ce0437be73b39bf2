"""The nodes of a cut grid, and their neighbours along its lines.

The inner nodes come first, in the lattice's order, then those on the surfaces, then the strays. A stray is a point of
a surface that no inner node has for a neighbour, as in a gap narrower than a cell. It holds no unknown, unless a
condition gives its value.
"""

from functools import cached_property
from math import prod

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from pdebench.fdm.cut.crossings import NONE, Cuts, Lattice, cuts_along, surfaces_at
from pdebench.geometry.levels import TOUCH, Levels
from pdebench.geometry.regions import Flags
from pdebench.numerics.elimination import Indices, Matrix
from pdebench.symbolic.program import Array

_SHORTEST = 0.02  # of a cell: a lattice point nearer to a surface is left out, which bounds all weights
_LONGEST = 2.5  # cells between neighbours, so that a line goes on past one such point
_ALONG_SURFACE = 1.75  # cells within which points of one surface are neighbours: just over a cell's diagonal
_TWIN_GAP = 1e-7  # of a cell: it puts the two sides of an interface in their order on a line
_TANGENT = 1e-6  # of a unit normal along a line: less is the round-off of a point where they touch
_EVERY_AXIS = -1


class CutNodes:
    cells: Array  # positions, of shape (nodes, axes of space)
    surface: Indices  # NONE for an inner node
    line: Indices  # the axis of the line on which it lies
    twin: Indices  # on an interface: the same point on the other side
    links: Indices  # of shape (axes, 2, nodes): the neighbour before, and the one after

    def __init__(self, lattice: Lattice) -> None:
        self.lattice, self.body = lattice, lattice.body
        axes = range(len(lattice.counts))
        cuts = [cuts_along(lattice, k) for k in axes]
        flat, surface = self._lattice_points(cuts)
        is_kept = np.zeros(prod(lattice.counts), bool)
        is_kept[flat] = True
        self.cells, self.surface = lattice.unravelled(flat), surface
        self.line, self.twin = np.full(len(flat), _EVERY_AXIS), np.full(len(flat), NONE)
        for k, (cells, surface) in enumerate(cuts):
            is_new = ~((_offsets(cells, k) < _SHORTEST) & is_kept[lattice.ravelled(cells)])
            is_new &= ~self._only_touch(cells, surface, k)
            self._add(cells[is_new], surface[is_new], k)
        self.links = np.stack([self._linked(k) for k in axes])
        self.inner = int((self.surface == NONE).sum())
        self._sort()

    def _lattice_points(self, cuts: list[Cuts]) -> tuple[Indices, Indices]:
        """Those inside and those on the boundary, with their surfaces."""
        lattice, body = self.lattice, self.body
        is_on, is_near = np.ones(lattice.counts, bool), np.zeros(prod(lattice.counts), bool)
        is_on[(slice(1, -1),) * is_on.ndim] = False
        is_on = is_on.ravel()
        is_interface = np.array([surface.part.is_interface for surface in body.surfaces])
        for k, (cells, surface) in enumerate(cuts):
            flat, offsets = lattice.ravelled(cells), _offsets(cells, k)
            touches = (offsets < TOUCH * lattice.counts[k]) & ~is_interface[surface]
            is_on[flat[touches]] = True
            is_near[flat[~touches & (offsets < _SHORTEST)]] = True
        lines = [body.origin[d] for d in range(len(body.origin))]
        for k, d in enumerate(body.space):
            lines[d] = body.origin[d] + lattice.widths[k] * np.arange(lattice.counts[k])
        points = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, len(lines))
        inner, on = np.flatnonzero(~is_on & ~is_near & body.shape.inside(points)), np.flatnonzero(is_on & ~is_near)
        surface = surfaces_at(body, points[on])
        is_held = (surface != NONE) & ~is_interface[surface]
        return np.concatenate([inner, on[is_held]]), np.concatenate([np.full(len(inner), NONE), surface[is_held]])

    def _only_touch(self, cells: Array, surface: Indices, k: int) -> Flags:
        """Where a line is tangent to an interface, and so stays on one side of it."""
        found = np.zeros(len(cells), bool)
        for number, own in enumerate(self.body.surfaces):
            if own.part.is_interface and (members := surface == number).any():
                normals = own.part.normals(self.lattice.points(cells[members]))
                found[members] = np.abs(normals[:, self.body.space[k]]) < _TANGENT
        return found

    def _add(self, cells: Array, surface: Indices, k: int) -> None:
        start, twin, cells = len(self.cells), np.full(len(cells), NONE), cells.copy()
        for number, own in enumerate(self.body.surfaces):
            if own.part.is_interface and own.outward > 0 and len(first := np.flatnonzero(surface == number)):
                shift = np.zeros((len(first), cells.shape[1]))
                normals = own.part.normals(self.lattice.points(cells[first]))[:, self.body.space[k]]
                shift[:, k] = np.where(normals < 0, -_TWIN_GAP, _TWIN_GAP)
                twin[first] = start + len(cells) + np.arange(len(first))
                cells, twin = np.vstack([cells, cells[first] + shift]), np.append(twin, start + first)
                cells[first] -= shift
                surface = np.append(surface, np.full(len(first), number + 1))
        self.cells, self.surface = np.vstack([self.cells, cells]), np.append(self.surface, surface)
        self.line, self.twin = np.append(self.line, np.full(len(cells), k)), np.append(self.twin, twin)

    def _linked(self, k: int) -> Indices:
        """Nodes that follow each other on a line are neighbours if the region lies between them."""
        members = np.flatnonzero((self.line == k) | (self.line == _EVERY_AXIS))
        starts = self.cells[members] * (np.arange(self.cells.shape[1]) != k)
        # Lines are laid end to end, further apart than any neighbours.
        along = self.lattice.ravelled(starts) * (self.lattice.counts[k] + 2 * _LONGEST) + self.cells[members, k]
        order = np.argsort(along, kind="stable")
        pairs = np.flatnonzero(along[order][1:] - along[order][:-1] < _LONGEST)
        a, b = members[order[pairs]], members[order[pairs + 1]]
        a, b = np.where(self.cells[a, k] > self.cells[b, k], (b, a), (a, b))
        is_joined = self.twin[a] != b
        doubtful = np.flatnonzero((self.surface[a] != NONE) & (self.surface[b] != NONE) & is_joined)
        middles = self.lattice.points((self.cells[a[doubtful]] + self.cells[b[doubtful]]) / 2)
        is_joined[doubtful] = self._holds(middles)
        links = np.full((2, len(self.cells)), NONE, np.int32)
        links[0, b[is_joined]], links[1, a[is_joined]] = a[is_joined], b[is_joined]
        return links

    def _holds(self, points: Array) -> Flags:
        """As `Shape.contains`, but what passes the test itself needs no closer look."""
        found = self.body.shape.inside(points)
        found[~found] = self.body.shape.contains(points[~found])
        return found

    def _sort(self) -> None:
        """Puts the strays last, and cuts the lines at them."""
        inward = self.lattice.ravelled(np.clip(self.cells, 1, np.array(self.lattice.counts) - 2))
        is_inner = np.zeros(prod(self.lattice.counts), bool)
        is_inner[inward[: self.inner]] = True  # the box's edges are kept too, to complete the blocks that interpolate
        is_needed = np.append(self.gives_values | ((self.line == _EVERY_AXIS) & is_inner[inward]), False)
        is_needed[self.links[:, :, : self.inner]] = True
        is_needed = is_needed[:-1] | (is_needed[self.twin] & (self.twin != NONE))
        order = np.argsort(~is_needed, kind="stable")
        number = np.append(np.argsort(order), NONE).astype(np.int32)
        self.cells, self.surface, self.line = self.cells[order], self.surface[order], self.line[order]
        self.twin, self._all_links = number[self.twin[order]], number[self.links[:, :, order]]
        self.count = int(is_needed.sum())
        self.links = np.where(self._all_links < self.count, self._all_links, NONE)

    @property
    def gives_values(self) -> Flags:
        """By node."""
        return np.asarray(np.array([*(own.gives_values for own in self.body.surfaces), False])[self.surface])

    @cached_property
    def points(self) -> Array:
        """The two sides of an interface lie just off it, so that the data at each are its own."""
        points = self.lattice.points(self.cells)
        for number, own in enumerate(self.body.surfaces):
            if own.part.is_interface and len(members := np.flatnonzero(self.surface == number)):
                points[members] = own.part.project(points[members])
        return points

    @cached_property
    def normals(self) -> Array:
        """Out of the region, or out of an interface's side; 0 at inner nodes."""
        normals = np.zeros_like(self.points)
        for number, own in enumerate(self.body.surfaces):
            members = np.flatnonzero(self.surface == number)
            normals[members] = own.outward * own.part.normals(self.points[members])
        return normals

    @cached_property
    def numbers(self) -> Indices:
        """Of the node at each lattice point."""
        numbers, members = (
            np.full(prod(self.lattice.counts), NONE, np.int32),
            np.flatnonzero(self.line[: self.count] == _EVERY_AXIS),
        )
        numbers[self.lattice.ravelled(self.cells[members])] = members
        return numbers.reshape(self.lattice.counts)

    @cached_property
    def graph(self) -> Matrix:
        """Joins each node to itself and its neighbours on lines and surfaces. No edge crosses a slit or interface."""
        is_cutting = np.array([*(not own.part.face for own in self.body.surfaces), False])
        total, loose = len(self.cells), np.flatnonzero(is_cutting[self.surface])
        reach = self.lattice.reach(_ALONG_SURFACE)
        a, b = loose[KDTree(self.cells[loose]).query_pairs(reach, output_type="ndarray").T]
        is_close = (self.surface[a] == self.surface[b]) & ((self.normals[a] * self.normals[b]).sum(axis=1) > 0)
        if interfaces := [own.part.level for own in self.body.surfaces if own.part.is_interface]:
            sides = Levels(list(dict.fromkeys(interfaces)), self.body.problem.axes).values(self.points) > 0
            is_close &= (sides[a] == sides[b]).all(axis=1)
        after = self._all_links[:, 1]
        a = np.concatenate([a[is_close], np.nonzero(after != NONE)[1]])
        b = np.concatenate([b[is_close], after[after != NONE]])
        edges = sparse.csr_array((np.ones(len(a), bool), (a, b)), shape=(total, total))
        return edges + edges.T + sparse.eye_array(total, dtype=bool, format="csr")


def _offsets(cells: Array, k: int) -> Array:
    """From the nearest lattice point."""
    return np.asarray(np.abs(cells[:, k] - np.rint(cells[:, k])))
