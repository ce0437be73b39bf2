"""The audit's patches and stencils on a shape: inside the region, and clear of interfaces."""

import numpy as np

from pdebench.geometry.box import space_axes
from pdebench.geometry.levels import in_smooth_levels
from pdebench.problem.cells import Cells
from pdebench.problem.model import Problem
from pdebench.solving.rays import Rays
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.intervals import Bounds
from pdebench.symbolic.program import Array

_SHRINK, _ATTEMPTS = 0.8, 40  # down to 1e-4 of the box
_REACH, _SHORTER = 0.25, 4e-3  # the long stencil as a share of the box, and the short one as a share of the long
_AS_PART = 0.5  # of a part's size: longer rays could not follow the solution round a small hole


def fitted(problem: Problem, centres: Array, cells: Cells) -> Cells:
    """The cells, drawn in toward the centres until bounds prove them inside. Those that never are, are dropped."""
    assert problem.shape
    levels = list(dict.fromkeys(contact.region.surface.level for contact in problem.contacts))
    bounds = Bounds([in_smooth_levels(problem.shape.test), *levels])
    in_space = np.isin(range(len(problem.axes)), space_axes(problem.axes))
    shares = np.where(in_space, _SHRINK ** np.arange(_ATTEMPTS)[:, None, None], 1)
    lo, hi = (centres + shares * (corner - centres) for corner in (cells.lo, cells.hi))
    test, *others = bounds(lo.reshape(-1, len(in_space)), hi.reshape(-1, len(in_space)))
    is_clear = np.all([test[0] > 0, *((least > 0) | (most < 0) for least, most in others)], axis=0)
    is_clear = is_clear.reshape(_ATTEMPTS, len(centres))
    first, rows = is_clear.argmax(axis=0), np.arange(len(centres))
    return Cells(lo[first, rows], hi[first, rows])[is_clear.any(axis=0)]


class RayStencil:
    """As `pointwise.Stencil`. Where no rays fit, as in a cusp, the derivative is NaN."""

    def __init__(self, problem: Problem, variable: Expr, points: Array) -> None:
        extent = np.ptp(points, axis=0) / [axis.length for axis in problem.axes]
        reach = min(_REACH, _AS_PART * extent[space_axes(problem.axes)].max() or _REACH)
        rays = Rays(problem, variable.alpha, points, reach, [1, _SHORTER])
        self.variable, self.points = variable, rays.nodes().reshape(-1, points.shape[1])
        self.weights = rays.weights(variable.alpha)

    def __call__(self, values: Array, tolerances: Array) -> tuple[Array, Array]:
        m = self.variable.unknown
        long, short = (values[:, m].reshape(self.weights.shape) * self.weights).sum(axis=2)
        return long, tolerances[m] * np.abs(self.weights[0]).sum(axis=1) + 2 * np.abs(long - short)
