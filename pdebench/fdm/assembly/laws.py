"""A problem regrouped by unknown, and reduced to first order in time for marching."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pdebench.problem.model import Condition, Problem
from pdebench.problem.structure import continuous_quantities, governing_equations, owned_conditions, pure
from pdebench.symbolic.calculus import differentiate, partial
from pdebench.symbolic.expression import ZERO, Expr, field, fields_in, substitute


@dataclass(frozen=True)
class Law:
    """The formulas that one unknown's nodes obey."""

    equation: Expr  # the residual; when marching, the rate of change
    conditions: Sequence[Sequence[tuple[int, Expr]]]  # by axis: (side, residual)
    continuous: Sequence[Sequence[Expr]]  # by axis: what matches across a cut
    periodic: Sequence[bool]  # by axis


def steady_laws(problem: Problem) -> list[Law]:
    """An unknown with more conditions than its order lends them to one with fewer, as u does in u'' = v, v'' = f."""
    owned = owned_conditions(problem)
    for d in range(len(problem.axes)):
        for own, orders in zip(owned, problem.orders, strict=True):
            here = sorted((c for c in own if c.axis == d), key=lambda c: (_highest(c), c.side))
            for condition in here[orders[d] :]:
                room = [
                    row[d] - sum(c.axis == d for c in other) for other, row in zip(owned, problem.orders, strict=True)
                ]
                if max(room) > 0:
                    own.remove(condition)
                    owned[room.index(max(room))].append(condition)
    return _laws(problem, owned)


def _highest(condition: Condition) -> int:
    return int(max(v.alpha[condition.axis] for v in fields_in(condition.residual)))


def _laws(problem: Problem, conditions: Sequence[Sequence[Condition]]) -> list[Law]:
    axes = range(len(problem.axes))
    return [
        Law(
            equation,
            [[(c.side, c.residual) for c in owned if c.axis == d] for d in axes],
            [continuous_quantities(problem, m, d) for d in axes],
            [axis.periodic for axis in problem.axes],
        )
        for m, (equation, owned) in enumerate(zip(governing_equations(problem), conditions, strict=True))
    ]


@dataclass(frozen=True)
class Evolution:
    """y' = f(y, t). The state holds each unknown, then the time derivatives below the highest."""

    axis: int
    side: int
    laws: Sequence[Law]
    initial: Sequence[Expr]


def evolution(problem: Problem) -> Evolution | None:
    """None unless the equations give the highest time derivatives, and the initial conditions the state."""
    if problem.evolution is None:
        return None
    t, side = problem.evolution
    n, orders = len(problem.axes), [row[t] for row in problem.orders]
    state = sorted(((m, j) for m, order in enumerate(orders) for j in range(order)), key=lambda pair: pair[::-1])
    rates = _solved_for([e.expanded for e in problem.equations], [pure(m, t, q, n) for m, q in enumerate(orders)])
    initial = _solved_for([c.residual for c in problem.conditions if c.axis == t], [pure(m, t, j, n) for m, j in state])
    if min(orders) == 0 or rates is None or initial is None or any(value.has_field for value in initial):
        return None

    def in_state(formula: Expr) -> bool:
        return all((v.unknown, v.alpha[t]) in state for v in fields_in(formula))

    def reduced(formula: Expr) -> Expr:
        names = {}
        for v in fields_in(formula):
            m, alpha = v.unknown, v.alpha
            names[v] = field(state.index((m, alpha[t])), [k * (d != t) for d, k in enumerate(alpha)])
        return substitute(formula, names)

    def at_level(formula: Expr, m: int, j: int) -> list[Expr]:
        """A constraint on unknown m, differentiated in time so that it binds ∂_t^j u."""
        level = max((v.alpha[t] for v in fields_in(formula) if v.unknown == m), default=0)
        derived = differentiate(formula, t, j - level)
        return [reduced(derived)] if j >= level and in_state(derived) else []

    if not all(map(in_state, [*rates, *(c.residual for c in problem.conditions)])):
        return None
    steady = _laws(problem, owned_conditions(problem))
    laws = [
        Law(
            reduced(rates[m] if j + 1 == orders[m] else pure(m, t, j + 1, n)),
            [
                [(end, f) for end, residual in conditions for f in at_level(residual, m, j) if d != t]
                for d, conditions in enumerate(steady[m].conditions)
            ],
            [
                [f for quantity in quantities for f in at_level(quantity, m, j) if d != t]
                for d, quantities in enumerate(steady[m].continuous)
            ],
            steady[m].periodic,
        )
        for m, j in state
    ]
    return Evolution(t, side, laws, initial)


def _solved_for(residuals: Sequence[Expr], variables: Sequence[Expr]) -> list[Expr] | None:
    """Gauss–Jordan elimination on formulas. None unless the residuals are affine in the variables."""
    rows = [[partial(r, v) for v in variables] + [-substitute(r, dict.fromkeys(variables, ZERO))] for r in residuals]
    if len(rows) != len(variables) or set(fields_in(*(entry for row in rows for entry in row))) & set(variables):
        return None
    for k in range(len(rows)):
        pivot = min(range(k, len(rows)), key=lambda i: (rows[i][k] is ZERO, rows[i][k].size))
        rows[k], rows[pivot] = rows[pivot], rows[k]
        if rows[k][k] is ZERO:
            return None
        rows[k] = [entry / rows[k][k] for entry in rows[k]]
        for i, row in enumerate(rows):
            if i != k:
                rows[i] = [a - row[k] * b for a, b in zip(row, rows[k], strict=True)]
    return [row[-1] for row in rows]
