"""A candidate's derivatives from its values along short rays that stay in the region, and on one side of interfaces.

Along a direction v, the derivative of order k is Σ_α k!/α! v^α ∂^α u over |α| = k. As many directions as there are
such α give each ∂^α u. They are taken from a cone that fits into the region, so that corners are served too.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import factorial
from typing import Any

import numpy as np

from pdebench.geometry.box import Interior, lengths, space_axes
from pdebench.geometry.levels import Levels, levels_in
from pdebench.geometry.points import quasi_random
from pdebench.geometry.regions import Flags
from pdebench.problem.model import Problem
from pdebench.solving.audit.stencils import lobatto
from pdebench.symbolic.expression import Alpha, coord
from pdebench.symbolic.program import Array

NODES = 7  # on a ray: exact enough for fourth derivatives, with weights that are not yet large
_OPENINGS = 1.0, 0.3, 0.05  # of the cone: 1 is a quadrant of the axes
_SHRINK, _ATTEMPTS = 4, 11  # where no cone fits, rays are tried this much shorter, this often
_OBTUSE = np.pi / 2 + 1e-6
_SHORTEST = 1e-5  # of the box: round-off would spoil the stencils on shares of a shorter ray
_STAR = 32  # directions that are tried for the way into the region, for each axis


def span(problem: Problem, alpha: Alpha) -> tuple[int, ...]:
    """The axes along which the rays for a derivative may run. They serve all of one order and one span."""
    space = [] if problem.is_box and not problem.has_curves else space_axes(problem.axes)
    return tuple(d for d, k in enumerate(alpha) if k or (d in space and any(alpha[j] for j in space)))


def _from_corners(problem: Problem, points: Array) -> Array:
    """At an obtuse corner a slope may be infinite, and varies on the scale of the distance from it."""
    corners = [c.point for c in problem.outline.corners if c.angle > _OBTUSE] if problem.outline else []
    space, distances = space_axes(problem.axes), np.full(len(points), np.inf)
    for corner in corners:
        distances = np.minimum(distances, np.abs((points - corner) / lengths(problem.axes))[:, space].max(axis=1))
    return np.asarray(np.maximum(_SHRINK * distances, _SHORTEST))


class Rays:
    """For the derivative `alpha` at some points: a cone of rays from each. Where none fits, `reach` is NaN."""

    def __init__(self, problem: Problem, alpha: Alpha, points: Array, reach: float, shares: Sequence[float]) -> None:
        """`reach` is the longest ray, as a share of the box. There is a stencil on each of these shares of it."""
        self.shares, self.steps = shares, np.multiply.outer(shares, lobatto(NODES).nodes)
        self.problem, self.alpha, self.origins, self.scale = problem, alpha, points, lengths(problem.axes)
        self.axes = list(span(problem, alpha))
        picks = combinations_with_replacement(range(len(self.axes)), sum(alpha))
        self.orders = np.array([np.bincount(pick, minlength=len(self.axes)) for pick in picks])
        breaks = [coord(d) - x for d, axis in enumerate(problem.axes) for x in axis.breaks if d in self.axes]
        self.interfaces = Levels(
            [*levels_in((e.residual for e in problem.equations), problem.axes), *breaks], problem.axes
        )
        self.directions = np.zeros((len(points), len(self.orders), len(alpha)))  # in the unit box
        self.reach = np.full(len(points), np.nan)
        longest = _from_corners(problem, points) if sum(alpha) == 1 else np.inf
        for length in reach / _SHRINK ** np.arange(_ATTEMPTS):
            if len(rows := np.flatnonzero(np.isnan(self.reach) & (length <= longest))):
                self._fit(rows, float(length))

    def _fit(self, rows: Any, length: float) -> None:
        """First the quadrant toward the box's centre, which serves most points; then cones round the way in."""
        middle = [(axis.lo + axis.hi) / 2 for axis in self.problem.axes]
        rows = self._try(rows, np.where(self.origins[rows] < middle, 1.0, -1.0)[:, self.axes], 1.0, length)
        if not len(rows):
            return
        star = np.zeros((_STAR * len(self.axes), len(self.alpha)))
        star[:, self.axes] = 2 * quasi_random(len(star), len(self.axes)) - 1
        star /= np.linalg.norm(star, axis=1, keepdims=True)
        fits = self._stays(rows, self.origins[rows, None] + length * star * self.scale)
        inward = np.zeros((len(self.origins), len(self.axes)))
        inward[rows] = fits @ star[:, self.axes] / np.linalg.norm(fits @ star, axis=1, keepdims=True).clip(1e-300)
        rows = rows[fits.any(axis=1)]
        for opening in _OPENINGS:
            rows = self._try(rows, inward[rows], opening, length)

    def _try(self, rows: Any, inward: Array, opening: float, length: float) -> Any:
        """Keeps the cones that fit, and returns the other rows."""
        signs = np.where(inward < 0, -1.0, 1.0)
        edges = (1 - opening) * inward[:, None] + opening * signs[:, None] * np.eye(len(self.axes))
        directions = np.zeros((len(rows), *self.directions.shape[1:]))
        directions[..., self.axes] = self.orders @ edges / sum(self.alpha)
        nodes = self._nodes(self.origins[rows], length * directions, self.steps[:, 1:].ravel())
        fits = self._stays(rows, nodes).all(axis=1)
        self.directions[rows[fits]], self.reach[rows[fits]] = directions[fits], length
        return np.asarray(rows[~fits])

    def _nodes(self, origins: Array, rays: Array, shares: Array) -> Array:
        """Of shape (points, rays × shares, axes)."""
        nodes = origins[:, None, None] + (rays * self.scale)[:, :, None] * shares[:, None]
        return np.asarray(nodes.reshape(len(origins), len(self.orders) * len(shares), len(self.alpha)))

    def _stays(self, rows: Any, ends: Array) -> Flags:
        """For `ends` of shape (rows, any, axes). A point on an interface belongs to its negative side."""
        flat, count = ends.reshape(-1, len(self.alpha)), len(self.interfaces)
        own = self.interfaces.values(self.origins[rows])[:, None] > 0
        same = ((self.interfaces.values(flat) > 0).reshape(*ends.shape[:2], count) == own).all(axis=2)
        inside = self.problem.shape.inside(flat) if self.problem.shape else True  # which is cheaper than `contains`
        return np.asarray(same & (inside & Interior(self.problem.axes).contains(flat)).reshape(ends.shape[:2]))

    def nodes(self) -> Array:
        """Of shape (shares, points, nodes, axes)."""
        rays = np.nan_to_num(self.reach)[:, None, None] * self.directions
        return np.array([self._nodes(self.origins, rays, steps) for steps in self.steps])

    def weights(self, alpha: Alpha) -> Array:
        """Of those nodes."""
        k, fits = sum(alpha), np.isfinite(self.reach)
        multinomials = [factorial(k) / np.prod([factorial(n) for n in order]) for order in self.orders]
        powers = (self.directions[:, :, None, self.axes] ** self.orders).prod(axis=3) * multinomials
        wanted = self.orders.tolist().index([alpha[d] for d in self.axes])
        by_ray = np.linalg.inv(np.where(fits[:, None, None], powers, np.eye(len(self.orders))))[:, wanted]
        weights = (by_ray[:, :, None] * lobatto(NODES).derivatives[k][0]).reshape(len(by_ray), -1)
        weights /= (self.reach**k)[:, None] * np.prod(self.scale**alpha)
        return np.asarray(weights / np.reshape(self.shares, (-1, 1, 1)) ** k)
