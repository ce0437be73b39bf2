"""Residuals at single points: of conditions and interfaces, and of equations with too many axes for patches.

Derivatives come from one-sided stencils, so an error e changes each by at most max|e| Σ|weights|. A residual beyond
that proves an error. A much shorter stencil gives each derivative again, and their difference is allowed for too.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np

from pdebench.geometry.points import tensor
from pdebench.geometry.regions import Region
from pdebench.problem.cells import spread_over
from pdebench.problem.corners import judged
from pdebench.problem.features import around
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Constraint, Problem
from pdebench.problem.scaling import term_size
from pdebench.solving.audit.patches import Finding, pieces_at
from pdebench.solving.audit.stencils import lobatto
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array, Program

if TYPE_CHECKING:
    from pdebench.solving.audit.shapes import RayStencil

_NODES = 7  # of a stencil: exact enough for fourth derivatives, with weights that are not yet large
_POINTS = {False: 48, True: 8}  # for a constraint on values alone, and for one that takes stencils
_LONG = 0.25  # a stencil's length, as a share of the piece
_SHORT = {1: 1e-9, 2: 1e-5, 3: 1e-3, 4: 1e-3}  # the other's, by order: inside any boundary layer, and above round-off
_ROUND_OFF = 2e-16  # of max|u|: without it, a short stencil that is only noise could agree by chance
_MOST_CONSTRAINTS = 60  # hundreds of breakpoints are sampled


class Stencil:
    """One derivative at some points, each stencil pointing to the far end of its piece."""

    def __init__(self, problem: Problem, variable: Expr, points: Array) -> None:
        self.variable, self.count = variable, len(points)
        if not variable.order:
            self.points, self.weights, self.scales = points, np.ones(1), np.ones((1, len(points)))
            return
        rule, pieces = lobatto(_NODES), pieces_at(problem, points)
        steps = np.multiply.outer(
            [_LONG, _SHORT[variable.order]], np.where(points < pieces.centres, 1, -1) * pieces.widths
        )
        offsets = tensor([rule.nodes if k else np.zeros(1) for k in variable.alpha])
        self.points = (points[:, None] + steps[:, :, None] * offsets).reshape(-1, points.shape[1])
        self.weights = reduce(np.multiply.outer, [rule.derivatives[k][0] for k in variable.alpha if k]).ravel()
        self.scales = (steps ** -np.array(variable.alpha)).prod(axis=2)

    def __call__(self, values: Array, tolerances: Array) -> tuple[Array, Array]:
        """From the unknowns at `self.points`: the derivative, and how far off it may be."""
        m = self.variable.unknown
        estimates = values[:, m].reshape(len(self.scales), self.count, -1) @ self.weights * self.scales
        round_off = _ROUND_OFF * np.abs(values[:, m]).max() * np.abs(self.scales[-1])
        noise = (tolerances[m] * np.abs(self.scales[0]) + round_off) * np.abs(self.weights).sum()
        return estimates[0], noise + 2 * np.abs(estimates[0] - estimates[-1])


def stencil_for(problem: Problem, variable: Expr, points: Array) -> Stencil | RayStencil:
    if problem.is_box or not variable.order:
        return Stencil(problem, variable, points)
    from pdebench.solving.audit.shapes import RayStencil  # which boxes never load

    return RayStencil(problem, variable, points)


class _Side:
    """One side of a constraint's region."""

    def __init__(self, problem: Problem, formula: Expr, points: Array) -> None:
        self.points, self.variables = points, fields_in(formula)
        self.stencils = [stencil_for(problem, v, points) for v in self.variables]
        self.program = Program([formula, *(partial(formula, v) for v in self.variables)])

    def __call__(self, values: Iterator[Array], tolerances: Array) -> tuple[Array, Array]:
        """The formula's value, and how far off it may be."""
        derivatives, slack = zip(*(stencil(next(values), tolerances) for stencil in self.stencils), strict=True)
        value, *slopes = self.program.at(self.points, dict(zip(self.variables, derivatives, strict=True)))
        return value, term_size(slopes, slack)


class PointResiduals:
    def __init__(self, problem: Problem, constraints: Sequence[Constraint[Region]]) -> None:
        self.checks: list[tuple[Constraint[Region], list[tuple[float, _Side]]]] = []
        on_features = around(problem.features, problem.axes, 32, seed=3) if problem.features else None
        most = _MOST_CONSTRAINTS + len(problem.part_conditions)
        for constraint in (constraints[i] for i in spread_over(len(constraints), most)):
            region, count = constraint.region, _POINTS[any(v.order for v in fields_in(constraint.expanded))]
            points = region.sample(count, seed=3).points
            if on_features is not None:
                points = np.concatenate([points, region.project(on_features)])
            if len(points := points[judged(problem, points)]) and constraint.expanded.has_field:
                sides = [(s, _Side(problem, constraint.expanded, part.project(points))) for s, part in region.sides]
                self.checks.append((constraint, sides))
        self.parts = [stencil.points for _, sides in self.checks for _, side in sides for stencil in side.stencils]

    def findings(self, fields: Fields, tolerances: Array, mean: bool = False) -> Iterator[Finding]:
        """With `mean`, only the mean residual of each constraint counts."""
        if not self.parts:
            return
        joined, ends = fields(np.concatenate(self.parts)), accumulate(map(len, self.parts), initial=0)
        values = (joined[lo:hi] for lo, hi in pairwise(ends))
        for constraint, sides in self.checks:
            residual, allowed = np.zeros((2, len(sides[0][1].points)))
            for sign, side in sides:
                value, slack = side(values, tolerances)
                residual, allowed = residual + sign * value, allowed + slack
            excess = np.where(np.isfinite(residual), np.fmax(np.abs(residual) / allowed, 0), 0)  # 0/0 is no excess
            worst = float(np.median(excess) if mean else excess.max())
            yield Finding(constraint.text, sides[0][1].points[excess.argmax()], worst)
