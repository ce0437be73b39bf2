"""Lagaris's trial function on a shape: u = A + D N, with a distance factor D that vanishes on the boundary alone.

D is the product of the parts' levels. If D_k is the product of those that are held at the value g_k, then
A = Σ g_k Π_(j≠k) D_j / Σ Π_(j≠k) D_j. Data that vary along a part are left to penalties: their formula says
nothing about the inside, and with `conditions: from exact` it would be the answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import comb, prod

import numpy as np

from pdebench.ann.residuals.cells import Cell, Projection
from pdebench.geometry.shape import compiled
from pdebench.problem.kinks import can_be_lifted
from pdebench.problem.model import PartCondition, Problem
from pdebench.problem.states import prescribed, values_of
from pdebench.symbolic.calculus import derivative
from pdebench.symbolic.expression import ONE, Expr, add, fields_in, mul
from pdebench.symbolic.program import Array, evaluate

_CHECKS = 2000  # points of the region, at all of which each level must have its inner sign


@dataclass(frozen=True)
class Factored:
    lift: Expr
    factor: Expr  # at most about 1
    carried: Sequence[PartCondition]


def factored(problem: Problem) -> dict[int, Factored]:
    """For the unknowns that are held on the whole boundary, at one value on each part."""
    assert problem.shape
    if any(clash.jump and problem.time not in clash.position for clash in problem.clashes):
        return {}
    points = problem.shape.sample(_CHECKS).points
    levels = list(dict.fromkeys(part.level for part in problem.parts))
    depths = -evaluate(levels, points)
    if not (np.isfinite(depths) & (depths > 0)).all():
        return {}
    distances = {z: -z / float(size) for z, size in zip(levels, depths.max(axis=0), strict=True)}
    found = {}
    for m, u in enumerate(values_of(problem)):
        carried = [c for c in problem.part_conditions if fields_in(c.residual) == [u] and u in prescribed([c])]
        held = {(c.region.level, prescribed([c])[u]): None for c in carried}
        is_uniform = not any(g.depends_on(d) for _, g in held for d in problem.shape.space)
        is_uniform = is_uniform and all(can_be_lifted(g, problem) for _, g in held)
        if is_uniform and len(carried) == len(problem.parts) and len(held) == len(levels):
            others = {g: mul(ONE, *(distances[z] for z, other in held if other is not g)) for _, g in held}
            lift = add(*(g * weight for g, weight in others.items())) / add(*others.values())
            factor = mul(*distances.values())
            found[m] = Factored(lift, factor / float(evaluate([factor], points).max()), carried)
    return found


class FactoredCell(Cell):
    def __init__(self, problem: Problem, factors: dict[int, Factored], scaled: bool) -> None:
        """`problem` has no conditions of its own."""
        super().__init__(problem, False, scaled)
        self.factors = factors
        for m, own in factors.items():
            self.trials[m] = replace(self.trials[m], lift=own.lift)

    def distance_factor(self, m: int) -> Expr:
        return self.factors[m].factor if m in self.factors else ONE

    def projections(self, variables: Sequence[Expr], points: Array) -> Iterator[Projection]:
        """By Leibniz's rule, ∂^α (D N) = Σ_β C(α, β) ∂^(α-β) D ∂^β N."""
        for plain in super().projections(variables, points):
            if plain.unknown not in self.factors:
                yield plain
                continue
            terms = [
                (i, v.alpha, beta)
                for i, v in enumerate(variables)
                if v.unknown == plain.unknown
                for beta in product(*(range(n + 1) for n in v.alpha))
            ]
            factor, betas = self.factors[plain.unknown].factor, list(dict.fromkeys(beta for _, _, beta in terms))
            slopes = compiled(*(derivative(factor, tuple(np.subtract(a, b).tolist())) for _, a, b in terms)).at(points)
            coefficients = np.zeros((len(variables), len(betas), len(points)))
            for (i, alpha, beta), slope in zip(terms, slopes, strict=True):
                coefficients[i, betas.index(beta)] = prod(map(comb, alpha, beta)) * slope / np.prod(self.radius**beta)
            yield replace(plain, betas=betas, coefficients=coefficients)
