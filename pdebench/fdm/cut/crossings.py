"""Where the lines of a lattice meet the surfaces. Positions are in cells, from the lowest corner of the box."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from pdebench.fdm.cut.body import Body
from pdebench.geometry.box import lengths
from pdebench.geometry.levels import TOUCH, Levels
from pdebench.geometry.regions import Flags
from pdebench.geometry.roots import crossings, segments
from pdebench.numerics.elimination import Indices
from pdebench.symbolic.program import Array

NONE = -1
"""In place of the number of a node or a surface."""

_IN_PLANE, _BEYOND = 129, 25  # samples along a line: a level is taken not to turn twice between two
_CHUNK = 2**17  # samples of levels that are held at once


@dataclass(frozen=True)
class Lattice:
    body: Body
    counts: tuple[int, ...]  # of points along each coordinate of space

    @cached_property
    def widths(self) -> Array:
        return np.asarray(lengths(self.body.problem.axes)[self.body.space] / (np.array(self.counts) - 1))

    def points(self, cells: Array) -> Array:
        """With a column for time too. The ends of the box are exact."""
        points = np.tile(self.body.origin, (len(cells), 1))
        for k, d in enumerate(self.body.space):
            axis, share = self.body.problem.axes[d], cells[:, k] / (self.counts[k] - 1)
            points[:, d] = np.where(share == 1, axis.hi, axis.lo + axis.length * share)
        return points

    def cells(self, points: Array) -> Array:
        return np.asarray((points - self.body.origin)[:, self.body.space] / self.widths)

    @property
    def samples(self) -> int:
        """Along each line, of each level."""
        return _IN_PLANE if len(self.counts) == 2 else _BEYOND

    def reach(self, cells: float) -> float:
        """A radius. Past three dimensions it is shortened, so that it holds about as many points of a surface."""
        return float(cells ** min(1, 2 / (len(self.counts) - 1)))

    def unravelled(self, flat: Indices) -> Array:
        return np.stack(np.unravel_index(flat, self.counts), axis=1).astype(float)

    def ravelled(self, cells: Array) -> Indices:
        """The numbers of the nearest lattice points."""
        return np.ravel_multi_index(tuple(np.rint(cells).astype(np.intp).T), self.counts, mode="clip")


class Cuts(NamedTuple):
    """Of the lines along one axis."""

    cells: Array
    surface: Indices


def cuts_along(lattice: Lattice, k: int) -> Cuts:
    """An interface is given by the first of its two sides."""
    body, last = lattice.body, lattice.counts[k] - 1
    across = [1 if j == k else n for j, n in enumerate(lattice.counts)]
    starts = np.stack(np.unravel_index(np.arange(prod(across)), across), axis=1).astype(float)
    stride, samples, found = last * np.eye(len(across))[k], lattice.samples, [starts[:0]]
    for level in body.levels.formulas:
        levels = Levels([level], body.problem.axes)
        for some in np.array_split(starts, 1 + len(starts) * samples // _CHUNK):
            body.goal.check_time()
            paths = segments(lattice.points(some), lattice.points(some + stride))
            line, _, s = crossings(levels, paths, len(some), samples)
            found.append(some[line] + s[:, None] * stride)
    cells = np.concatenate(found)
    cells = cells[np.lexsort((cells[:, k], *np.delete(cells, k, axis=1).T))]
    # Two levels that meet on a line cut it once.
    is_new = np.abs(np.diff(cells, axis=0, prepend=-1)).max(axis=1) > TOUCH * last
    surface = surfaces_at(body, lattice.points(cells[is_new]))
    return Cuts(cells[is_new][surface != NONE], surface[surface != NONE])


def surfaces_at(body: Body, points: Array) -> Indices:
    """The number of the surface on which each point lies. On a rim: an interface first, then one that gives values."""
    found = np.full(len(points), NONE)
    ranked = sorted(
        enumerate(body.surfaces), key=lambda pair: (not pair[1].part.is_interface, not pair[1].gives_values)
    )
    parts = [(number, surface.part) for number, surface in ranked if surface.outward > 0]
    distances = Levels([part.level for _, part in parts], body.problem.axes).linearised(points)[0]
    is_on = np.abs(distances) < TOUCH
    is_alone = _distinct_levels(is_on, [part.level for _, part in parts]) == 1
    for (number, part), on in zip(parts, is_on.T, strict=True):
        if len(plain := np.flatnonzero(on & is_alone & (found == NONE))):
            found[plain[part.holds(points[plain])]] = number
    for (number, part), on in zip(parts, is_on.T, strict=True):  # this test takes in the rim, and costs more
        if len(rest := np.flatnonzero(on & (found == NONE))):
            found[rest[part.contains(points[rest])]] = number
    return found


def _distinct_levels(is_on: Flags, levels: Sequence[object]) -> Indices:
    firsts = [levels.index(level) for level in dict.fromkeys(levels)]
    return is_on[:, firsts].sum(axis=1)
