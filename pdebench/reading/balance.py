"""Whether a source balances the fluxes through the boundary, by the divergence theorem."""

from collections.abc import Sequence

import numpy as np

from pdebench.errors import ProblemError
from pdebench.geometry.box import lengths
from pdebench.problem.corners import robin_form
from pdebench.problem.model import Problem
from pdebench.problem.structure import pure
from pdebench.reading.jumps import arbitrary_values
from pdebench.symbolic.calculus import differentiate, partial
from pdebench.symbolic.expression import ZERO, Expr, fields_in, substitute, walk
from pdebench.symbolic.program import Array, evaluate

_SAMPLES = 16  # for an identity that holds everywhere or almost nowhere
_SAME_FORM = 1e-9  # relative: two ways of writing one operator differ by round-off
_BALANCE_POINTS = 7_000, 20_000  # two quadratures, whose difference estimates their error
_BALANCE_NODES = 16, 24  # the same on a shape, across each piece
_IMBALANCE = 1e-6  # of all that enters and leaves: data typed with eight digits still balance
_QUADRATURE_MARGIN = 100  # on that estimate, which is rough for data that are not smooth
_OBLIQUE = 1e-9  # radians: a condition that is further from the flux's direction does not give the flux


def check_balance(problem: Problem) -> None:
    """For Σ ∂_d(a_d ∂_d u) + f = 0 with fluxes given all round, the divergence theorem must hold."""
    if not (problem.gauge.floating and problem.linear and len(problem.unknowns) == 1) or problem.features:
        return
    box, equation, n = problem.axes, problem.equations[0], len(problem.axes)
    residual = equation.expanded
    a = [partial(residual, pure(0, d, 2, n)) for d in range(n)]
    source = substitute(residual, dict.fromkeys(fields_in(residual), ZERO))
    divergence = sum((differentiate(a[d] * pure(0, d, 1, n), d) for d in range(n)), source)
    values = arbitrary_values(fields_in(residual, divergence), problem)
    given, conservative = evaluate([residual, divergence], problem.interior.sample(_SAMPLES).points, values).T
    if not np.allclose(given, conservative, rtol=_SAME_FORM, atol=0):
        return
    is_piecewise = any(axis.breaks for axis in box) or problem.contacts
    if problem.evolution or (is_piecewise and not any(node.op == "flux" for node in walk([equation.residual]))):
        return
    if problem.is_box:
        rough, fine = (_inflows(problem, a, source, budget) for budget in _BALANCE_POINTS)
    else:
        rough, fine = (_inflows_of_shape(problem, a, source, nodes) for nodes in _BALANCE_NODES)
    total = abs(fine.sum())
    if total > _IMBALANCE * np.abs(fine).sum() + _QUADRATURE_MARGIN * abs(fine.sum() - rough.sum()):
        raise ProblemError(
            "There is no solution: with only derivative or periodic conditions, the source must balance the flux "
            f"through the boundary, but the imbalance is {total:.6g}.",
            "Correct the source or the fluxes, or fix the value on one side.",
            line=equation.line,
        )


def _inflows(problem: Problem, a: Sequence[Expr], source: Expr, budget: int) -> Array:
    """The terms of the quadrature of the source and of the fluxes. There are none unless all fluxes are given."""
    points, weights = problem.interior.quadrature(budget)
    parts = [weights * evaluate([source], points)[:, 0]]
    for c in problem.conditions:
        if (form := robin_form(c)) is None or list(form.coefficients) != [1]:
            return np.zeros(0)
        face, (d,) = c.region, c.region.fixed
        flux = a[d] * form.data * face.outward
        parts.append(weights * evaluate([flux], face.project(points))[:, 0] / face.coordinate.length)
    return np.asarray(np.concatenate(parts) * lengths(problem.axes).prod())


def _inflows_of_shape(problem: Problem, a: Sequence[Expr], source: Expr, n: int) -> Array:
    """The terms of the quadrature of ∫ f + ∮ Σ a_d n_d ∂_d u. There are none unless all fluxes are given."""
    from pdebench.geometry.quadrature import over_part, over_space  # which boxes never load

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
