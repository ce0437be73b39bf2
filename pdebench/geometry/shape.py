"""A region of any shape: the points of a box that pass a test."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import product

import numpy as np

from pdebench.geometry.box import Box, Face, Interior, faces, lengths, space_axes
from pdebench.geometry.levels import TOUCH, Levels, in_smooth_levels, levels_in
from pdebench.geometry.points import nearest, quasi_random
from pdebench.geometry.regions import Flags, Sample
from pdebench.symbolic.expression import ONE, Expr, coord
from pdebench.symbolic.program import Array, Program

_MOST_DRAWS = 4_000_000  # of points in the window: a ball in ten dimensions keeps one in 400
_POOL = 2000  # points, the nearest of which stands in where a projection fails
_ASKEW = 0.2  # of a step into a wedge: it is bent so, or it could run along levels that coincide
_WEDGE = 3  # levels that meet at the sharpest vertex which `contains` can see into


@lru_cache(maxsize=64)
def compiled(*formulas: Expr) -> Program:
    """Kept here and not in the regions, which must pickle."""
    return Program(formulas)


def plane_of(face: Face) -> Expr:
    """The level that is 0 on a face, and positive outside it."""
    ((d, position),) = face.fixed.items()
    return face.outward * (coord(d) - position)


@dataclass(frozen=True, eq=False)
class Shape(Interior):
    """`test` is 1 inside and 0 outside, and depends on space alone. Points have a column for time too."""

    __eq__, __hash__ = object.__eq__, object.__hash__  # unlike the interiors of boxes, which all are equal

    test: Expr = ONE
    window: Array | None = field(default=None, repr=False)  # the two corners of a smaller box that holds it

    @cached_property
    def space(self) -> list[int]:
        return space_axes(self.box)

    @cached_property
    def faces(self) -> list[Face]:
        return [face for d in self.space for face in faces(self.box, d)]

    @cached_property
    def levels(self) -> Levels:
        """The smooth formulas on whose zeros the boundary lies. Those of `faces` come first, positive outside."""
        return Levels(list(dict.fromkeys([*map(plane_of, self.faces), *levels_in([self.test], self.box)])), self.box)

    @cached_property
    def corners(self) -> Array:
        """The lowest and the highest of a box that holds the region."""
        return np.array([[a.lo for a in self.box], [a.hi for a in self.box]]) if self.window is None else self.window

    @cached_property
    def _smooth_test(self) -> Expr:
        return in_smooth_levels(self.test)

    def inside(self, points: Array) -> Flags:
        """The test itself, which may go either way on the boundary."""
        lo, hi = np.array([(self.box[d].lo, self.box[d].hi) for d in self.space]).reshape(-1, 2).T
        in_box = ((points[:, self.space] >= lo) & (points[:, self.space] <= hi)).all(axis=1)
        return np.asarray(in_box & (compiled(self._smooth_test).at(points)[0] != 0))

    def contains(self, points: Array) -> Flags:
        """With the boundary: a point on a level counts if a short step into some wedge between levels is inside."""
        distances, normals = self.levels.linearised(points)
        result = self.inside(points)
        near = np.flatnonzero((np.abs(distances) < TOUCH).any(axis=1))
        met = np.minimum((np.abs(distances[near]) < TOUCH).sum(axis=1), _WEDGE)
        result[near] = False
        askew = _ASKEW * (quasi_random(1, len(self.box))[0] + 1) / len(self.box)
        for count in np.unique(met).tolist():
            rows = near[met == count]
            wedges = normals[rows[:, None], np.argsort(np.abs(distances[rows]), axis=1)[:, :count]]
            inverse = np.linalg.pinv(wedges, rcond=TOUCH) if count > 1 else wedges.transpose(0, 2, 1)
            for signs, aside in product(product((-1.0, 1.0), repeat=count), (askew, -askew)[:count]):
                steps = 2 * TOUCH * (inverse @ signs + aside) * self.levels.lengths
                result[rows] |= self.inside(points[rows] + steps)
        return result

    def sample(self, count: int, seed: int = 0) -> Sample:
        (lo, hi), draws = self.corners, 2 * count
        while True:
            points = lo + (hi - lo) * quasi_random(draws, len(self.box), seed)
            kept = np.flatnonzero(self.inside(points))[:count]
            if len(kept) == count or draws >= _MOST_DRAWS:
                break
            draws = min(_MOST_DRAWS, int(1.2 * draws * count / max(len(kept), 1)) + 1)
        used = kept[-1] + 1 if len(kept) == count > 0 else draws
        return Sample(points[kept], np.zeros_like(points[kept]), np.full(len(kept), (hi - lo).prod() / used))

    def project(self, points: Array) -> Array:
        """A point outside goes to the nearest of its feet on the levels, or to a point inside that is nearer."""
        points = Interior.project(self, points)
        outside = np.flatnonzero(~self.contains(points))
        if len(outside):
            lost, count = points[outside], len(self.levels)
            feet = self.levels.onto(np.repeat(lost, count, axis=0), np.tile(np.arange(count), len(lost))[:, None])
            feet[~self.contains(feet)] = np.inf
            inner = snapped(lost, self.sample(_POOL).points, self.box)
            candidates = np.concatenate([feet.reshape(len(lost), count, -1), inner[:, None]], axis=1)
            best = np.linalg.norm((candidates - lost[:, None]) / self.levels.lengths, axis=2).argmin(axis=1)
            points[outside] = Interior.project(self, candidates[np.arange(len(lost)), best])
        return points

    def quadrature(self, budget: int = 20_000) -> tuple[Array, Array]:
        from pdebench.geometry.quadrature import over_region  # which is built on this module

        points, weights = over_region(self, budget)
        return points, weights / weights.sum()


def snapped(points: Array, pool: Array, box: Box) -> Array:
    """Each point moved in space to the nearest of the pool. Its time stays."""
    space, moved = space_axes(box), points.copy()
    scale = lengths(box)[space]
    moved[:, space] = pool[nearest(points[:, space] / scale, pool[:, space] / scale)][:, space]
    return moved
