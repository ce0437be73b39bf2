"""A formula of a solution, with an estimate of its error.

The errors of values and derivatives are carried through the formula to first order, in absolute value, so that no
cancellation is counted on. Those of differencing and of quadrature are added.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pdebench.problem.integration import Rules
from pdebench.problem.model import Problem
from pdebench.problem.quantities import Integral, Quantity, Reduction
from pdebench.problem.scaling import term_size
from pdebench.solving.derivatives import Differentiator, derivatives
from pdebench.solving.protocol import Rung
from pdebench.solving.rays import span
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Alpha, Expr, fields_in
from pdebench.symbolic.program import Array, evaluate

Estimated = tuple[Array, Array]
"""Values, and their errors."""

_BATCH = 200_000  # points that are taken at once, which bounds the memory
_SLOWER = 2  # derivatives converge more slowly than values, so their change from rung to rung counts this often
_TYPICAL = 32  # points at which that change is taken as a floor, since at any one point it may vanish by chance
_FIRST_NODES, _MOST_NODES = 8, 256  # across a piece; they are doubled
_ERROR_NODES = 16  # past this many, the integrand's error is not integrated again: one digit of it is enough
_FAST = 30  # a doubling that shrinks the change by this much has left far less
_MOST_POINTS = 15_000  # of one integral: no rule is doubled once it has this many
_NEGLIGIBLE = 0.1  # of the solution's own error: a quadrature that is this good is done
_ROUND_OFF = 1e-13  # of the sum of the terms' sizes
_INTEGRALS = 8  # that are taken at once


@dataclass
class Estimator:
    problem: Problem
    rung: Rung
    before: Rung | None  # the rung with which it was compared
    estimates: Array  # of each unknown's error; NaN where there is none
    _floors: dict[Alpha, Array] = field(default_factory=dict)
    _rules: dict[int, tuple[Integral, Rules]] = field(default_factory=dict)

    def __call__(self, quantity: Quantity, points: Array, with_errors: bool) -> Estimated:
        """Outside the region both are NaN."""
        with np.errstate(all="ignore"):
            real, *imaginary = (self._formula(f, quantity.reductions, points, with_errors) for f in quantity.formulas)
        return (real[0] + 1j * imaginary[0][0], np.hypot(real[1], imaginary[0][1])) if imaginary else real

    @cached_property
    def _rungs(self) -> list[Differentiator]:
        return [Differentiator(self.problem, rung) for rung in (self.rung, self.before) if rung]

    def _formula(self, formula: Expr, reductions: Mapping[int, Reduction], points: Array, errors: bool) -> Estimated:
        variables = fields_in(formula)
        groups: dict[Hashable, list[Alpha]] = {}
        for alpha in dict.fromkeys(v.alpha for v in variables if v.unknown not in reductions):
            groups.setdefault((sum(alpha), span(self.problem, alpha)), []).append(alpha)
        jets = {a: jet for own in groups.values() for a, jet in zip(own, self._jets(own, points, errors), strict=True)}
        values, changes = {}, []
        for v in variables:
            if v.unknown in reductions:
                values[v], change = self._reduced(reductions[v.unknown], reductions, points)
            else:
                values[v], change = (part[:, v.unknown] for part in jets[v.alpha])
            changes.append(change)
        value, *slopes = evaluate([formula, *(partial(formula, v) for v in variables)], points, values).T
        return value, term_size(slopes, changes) + 0 * value

    def _reduced(self, reduction: Reduction, reductions: Mapping[int, Reduction], points: Array) -> Estimated:
        """Once for each value of its free coordinates."""
        keys = np.where(np.isin(range(points.shape[1]), list(reduction.free)), points, 0)
        _, first, rows = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        operation, distinct = reduction.operation, points[first]
        if isinstance(operation, Integral):
            batches = np.split(distinct, range(_INTEGRALS, len(distinct), _INTEGRALS))
            values, errors = np.hstack([self._integral(operation, reductions, batch) for batch in batches])
        else:
            values, errors = self._formula(operation.variable, {}, evaluate(operation.arguments, distinct), True)
        return values[rows.ravel()], errors[rows.ravel()]

    def _integral(self, integral: Integral, reductions: Mapping[int, Reduction], points: Array) -> Estimated:
        rules = self._rules.setdefault(id(integral), (integral, Rules(self.problem, integral)))[1]
        n, values, gaps = _FIRST_NODES, list[Array](), [np.full(len(points), np.inf)]
        while True:
            value, carried, size, count = self._sums(rules, reductions, points, n)
            if n <= _ERROR_NODES:
                error = carried
            gaps += [np.abs(value - values[-1])] if values else []
            values.append(value)
            if len(gaps) > 1:
                # Two rules may agree by chance, so the step before counts too, unless it shows fast convergence.
                is_fast = np.isfinite(gaps[-2]) & (_FAST * gaps[-1] < gaps[-2])
                own = np.where(is_fast, gaps[-1], gaps[-1] + gaps[-2] / 2)
                is_done = not (own > _NEGLIGIBLE * np.nan_to_num(error) + _ROUND_OFF * size).any()
                if is_done or n >= _MOST_NODES or count > _MOST_POINTS * len(points):
                    return value, error + np.where(np.isfinite(own), own, 2 * gaps[-1]) + _ROUND_OFF * size
            n *= 2

    def _sums(
        self, rules: Rules, reductions: Mapping[int, Reduction], points: Array, n: int
    ) -> tuple[Array, Array, Array, int]:
        """One rule's integrals of the integrand, of its error and of its size; and the number of its nodes."""
        sums, count = np.zeros((4, len(points))), 0
        for integrand, nodes, weights, owners in rules(points, n):
            values, errors = self._formula(integrand, reductions, nodes, n <= _ERROR_NODES)
            terms = values, errors, np.abs(values), np.ones(len(values))
            sums += [np.bincount(owners, weights * term, len(points)) for term in terms]
            count += len(nodes)
        value, error, size, _ = sums / sums[3] if rules.integral.is_mean else sums
        return value, error, size, count

    def _jets(self, alphas: Sequence[Alpha], points: Array, with_errors: bool) -> Array:
        """Derivatives that share their rays, and their errors: of shape (alphas, 2, points, unknowns)."""
        found = np.full((len(alphas), 2, len(points), len(self.estimates)), np.nan)
        inside = np.flatnonzero(self.problem.interior.contains(points))
        for rows in np.split(inside, range(_BATCH, len(inside), _BATCH)) if len(inside) else ():
            found[:, 0, rows], change, differencing = self._changes(alphas, points[rows], with_errors)
            if with_errors:
                floors = np.array([self._floor(alpha) for alpha in alphas])[:, None]
                found[:, 1, rows] = np.maximum(change, floors) + differencing
        return found

    def _changes(self, alphas: Sequence[Alpha], points: Array, with_errors: bool) -> tuple[Array, Array, Array]:
        """The derivatives, how far they moved since the rung before, and the errors of their differences."""
        (values, differencing), *others = derivatives(self._rungs[: 1 + with_errors], alphas, points)
        change = np.abs(values - others[0][0]) if others else np.zeros_like(values)
        return values, change * (_SLOWER if any(alphas[0]) else 1), differencing

    def _floor(self, alpha: Alpha) -> Array:
        """The solution's own estimate, and for a derivative its typical change over the region."""
        if alpha not in self._floors:
            floor = self.estimates / np.prod([a.length**k for a, k in zip(self.problem.axes, alpha, strict=True)])
            if any(alpha):
                change = self._changes([alpha], self.problem.interior.sample(_TYPICAL, seed=5).points, True)[1][0]
                floor = np.maximum(floor, np.nan_to_num(change).mean(axis=0))
            self._floors[alpha] = floor
        return self._floors[alpha]
