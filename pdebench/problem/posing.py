"""Members of a family made by substitution, on the regions of a typical one. Reading a shape takes far longer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pdebench.problem.analysis import with_data_located, with_singularities_located
from pdebench.problem.family import Family
from pdebench.problem.model import CONSTRAINT_KINDS, Constraint, Problem
from pdebench.symbolic.expression import Expr, const, coord, field, fields_in, substitute
from pdebench.symbolic.program import Array, evaluate

_POINTS = 4  # at which two constraints are compared
_SAME = 1e-9  # of their size


class Posing:
    """The values are not checked, as they are by `Family.member`."""

    def __init__(self, problem: Problem, family: Family) -> None:
        self.problem, self.family, self.typical = problem, family, family.member(family.typical)
        self.own = len(self.typical.axes)
        variables = fields_in(*(constraint.residual for constraint in problem.constraints))
        self._fields = {v: field(v.unknown, v.alpha[: self.own]) for v in variables}
        # The family's boundary was surveyed by itself, and nothing promises the same parts in the same order.
        self._matches = all(
            _are_same(self._put(getattr(problem, kind), family.typical), getattr(self.typical, kind))
            for kind in CONSTRAINT_KINDS
        )

    def __call__(self, values: Array) -> Problem:
        """With the typical member's analysis, and so for its meshes."""
        if not self._matches:
            return self.family.member(values)
        values, changes = self.family.apart(values), dict[str, Any]()
        for kind in CONSTRAINT_KINDS:
            pairs = zip(getattr(self.typical, kind), self._put(getattr(self.problem, kind), values), strict=True)
            changes[kind] = tuple(replace(constraint, residual=residual) for constraint, residual in pairs)
        guess = self.problem.guess and tuple(self._formula(formula, values) for formula in self.problem.guess)
        return replace(self.typical, guess=guess, **changes)

    def analysed(self, values: Array) -> Problem:
        with np.errstate(all="ignore"):
            return with_singularities_located(with_data_located(self(values)))

    def _put(self, constraints: Sequence[Constraint[Any]], values: Array) -> list[Expr]:
        return [self._formula(constraint.residual, values) for constraint in constraints]

    def _formula(self, formula: Expr, values: Array) -> Expr:
        return substitute(formula, self._fields | {coord(d): const(x) for d, x in enumerate(values, self.own)})


def _are_same(residuals: Sequence[Expr], constraints: Sequence[Constraint[Any]]) -> bool:
    return len(residuals) == len(constraints) and all(map(_is_same, residuals, constraints))


def _is_same(residual: Expr, constraint: Constraint[Any]) -> bool:
    if residual is constraint.residual:
        return True
    formulas = [replace(constraint, residual=residual).expanded, constraint.expanded]
    points, rng = constraint.sample(_POINTS), np.random.default_rng(0)
    one, other = evaluate(formulas, points, {v: 1 + rng.random(len(points)) for v in fields_in(*formulas)}).T
    return bool(np.allclose(one, other, rtol=_SAME, atol=0, equal_nan=True))
