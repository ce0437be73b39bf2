"""A candidate's values and first derivatives, from its values alone."""

from collections.abc import Sequence

import numpy as np

from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array


def folded(problem: Problem, points: Array) -> Array:
    """The points brought into the box: round a periodic axis, and else to the nearest face."""
    points = points.copy()
    for d, axis in enumerate(problem.axes):
        if axis.periodic:
            points[:, d] = axis.lo + (points[:, d] - axis.lo) % axis.length
    return problem.interior.project(points)


def jets(problem: Problem, fields: Fields, points: Array, variables: Sequence[Expr], step: float) -> dict[Expr, Array]:
    """The variables at the points. Derivatives are central differences over `step` of the box each way."""
    by_alpha = {}
    for alpha in dict.fromkeys(v.alpha for v in variables):
        if not any(alpha):
            by_alpha[alpha] = fields(folded(problem, points))
            continue
        d = alpha.index(1)
        shift = step * problem.axes[d].length * np.array(alpha)
        before, after = folded(problem, points - shift), folded(problem, points + shift)
        width = 2 * shift[d] if problem.axes[d].periodic else np.maximum(after - before, shift)[:, d, None]
        by_alpha[alpha] = (fields(after) - fields(before)) / width
    return {v: by_alpha[v.alpha][:, v.unknown] for v in variables}
