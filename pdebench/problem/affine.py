"""Whether a linear family's coefficients and data are sums Σ_q θ_q(μ) g_q(x) of few terms."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pdebench.problem.family import Family
from pdebench.problem.features import around
from pdebench.problem.model import Problem
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ONE, ZERO, Expr, const, coord, fields_in, substitute
from pdebench.symbolic.program import Array, Program

_MOST_TERMS = 40  # each costs a solve's worth of work for every member of a basis
_POINTS, _VALUES = 200, 3 * _MOST_TERMS  # of each region, and of the parameters, at which formulas are compared
_DEPENDENT = 1e-12  # of a formula's size: a remainder below this is round-off


@dataclass(frozen=True)
class Affine:
    """Then the residual at any μ is Σ_j λ_j(μ) times that at `values[j]`, where λ(μ) = θ(μ) `inverse`."""

    thetas: tuple[Expr, ...]  # in the parameters alone, as coordinates from 0 on
    values: Array
    inverse: Array


def affine_form(problem: Problem, family: Family) -> Affine | None:
    """The θ_q are some of the formulas themselves, each at one point (empirical interpolation)."""
    values, own = family.judged(_VALUES, seed=6), len(problem.axes) - len(family.axes)
    sources, rows = [(ONE, np.zeros(own))], [np.ones((1, len(values)))]
    for constraint in problem.constraints:
        variables = fields_in(residual := constraint.expanded)
        formulas = [substitute(residual, dict.fromkeys(variables, ZERO)), *(partial(residual, v) for v in variables)]
        near = around(problem.features, problem.axes, _POINTS)
        for formula in dict.fromkeys(formula for formula in formulas if formula.axes >> own):
            for _, side in constraint.region.sides:
                x = np.vstack([side.sample(_POINTS).points, side.project(near) if len(near) else near])[:, :own]
                (table,) = Program([formula])([*x.T[..., None], *values.T[:, None]])
                table = np.broadcast_to(table, (len(x), len(values)))
                if not np.isfinite(table).all():
                    return None
                chosen = _independent(table / (np.abs(table).max() or 1))
                sources += [(formula, point) for point in x[chosen]]
                rows.append(table[chosen])
    sizes = np.abs(table := np.vstack(rows)).max(axis=1, keepdims=True)
    chosen = _independent(table / sizes)
    if len(chosen) > _MOST_TERMS:
        return None
    anchors = linalg.qr((table / sizes)[chosen], mode="r", pivoting=True)[1][: len(chosen)]
    renamed = {coord(own + d): coord(d) for d in range(len(family.axes))}
    thetas = tuple(
        substitute(formula, renamed | {coord(d): const(x) for d, x in enumerate(point)})
        for formula, point in (sources[k] for k in chosen)
    )
    return Affine(thetas, values[anchors], np.linalg.inv(table[chosen][:, anchors].T))


def _independent(rows: Array) -> list[int]:
    r, order = linalg.qr(rows.T, mode="r", pivoting=True)
    return list(order[: (np.abs(r.diagonal()) > _DEPENDENT * np.sqrt(rows.shape[1])).sum()])
