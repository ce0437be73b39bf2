"""The divergence theorem on a shape."""

from collections.abc import Sequence

import numpy as np

from pdebench.geometry.quadrature import over_part, over_space
from pdebench.problem.model import Problem
from pdebench.problem.structure import pure
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, Expr, fields_in, substitute
from pdebench.symbolic.program import Array, evaluate

_OBLIQUE = 1e-9  # radians: a condition that is further from the flux's direction does not give the flux


def inflows_of_shape(problem: Problem, a: Sequence[Expr], source: Expr, n: int) -> Array:
    """The terms of the quadrature of ∫ f + ∮ Σ a_d n_d ∂_d u. There are none unless all fluxes are given."""
    assert problem.shape
    points, weights = over_space(problem.shape, n, [source])
    terms, slopes = [weights * evaluate([source], points)[:, 0]], [pure(0, d, 1, len(a)) for d in range(len(a))]
    for condition in problem.part_conditions:
        if not set(fields_in(condition.residual)) <= set(slopes):
            return np.zeros(0)
        points, weights = over_part(condition.region, n, problem.axes)
        given = evaluate([partial(condition.residual, v) for v in slopes], points)
        conormal = evaluate(a, points) * condition.region.normals(points)
        ratio = (conormal * given).sum(axis=1) / (given**2).sum(axis=1)
        if not np.abs(ratio[:, None] * given - conormal).max(initial=0) <= _OBLIQUE * np.abs(conormal).max(initial=0):
            return np.zeros(0)
        data = -substitute(condition.residual, dict.fromkeys(slopes, ZERO))
        terms.append(weights * ratio * evaluate([data], points)[:, 0])
    return np.concatenate(terms)
