"""An evolution as a system of first order in time, M y' = f(t, y), still in formulas."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pdebench.geometry.box import faces
from pdebench.problem.governing import Governing, governing
from pdebench.problem.model import Problem, Unknown
from pdebench.problem.structure import governing_equations, multipliers, pure
from pdebench.symbolic.calculus import differentiate, insert, partial
from pdebench.symbolic.expression import ZERO, Expr, add, field, fields_in, mul, substitute


@dataclass(frozen=True)
class FirstOrder:
    """The state holds the unknowns, then their time derivatives below the highest. In the formulas, a field's
    `unknown` is a component of the state, and none is differentiated in time."""

    time: int
    backward: bool
    components: Sequence[tuple[int, int]]  # (unknown, order in time)
    governing: Sequence[Governing]  # by component. The conditions are those in space.
    algebraic: Sequence[bool]  # by component: it has no time derivative, and its equation is a residual
    initial: Sequence[Expr]  # by component; for an algebraic one, only a guess
    conserved: Sequence[Expr]  # by component: what is continuous when the data switch, as momentum is
    floating: Sequence[int]  # the algebraic components that are fixed only up to a constant at each time
    multipliers: Sequence[int]  # the algebraic components that, like a pressure, hold the others to a constraint

    def reduced(self, formula: Expr) -> Expr:
        """A formula in the unknowns as one in the components."""
        return _reduced(formula, self.components, self.time)

    def is_plain(self, count: int) -> bool:
        """Whether the state holds just so many unknowns and their velocities, and keeps its value at switches."""
        if self.floating or self.multipliers or any(m >= count or j > 1 for m, j in self.components):
            return False
        return not any(quantity.depends_on(self.time) for quantity in self.conserved)


def _reduced(formula: Expr, components: Sequence[tuple[int, int]], t: int) -> Expr:
    names = {
        v: field(components.index((v.unknown, v.alpha[t])), [k * (d != t) for d, k in enumerate(v.alpha)])
        for v in fields_in(formula)
    }
    return substitute(formula, names)


def first_order(problem: Problem) -> FirstOrder | None:
    """None unless the equations give the highest time derivatives, and the initial conditions the state."""
    if problem.evolution is None:
        return None
    t, n = problem.evolution.time, len(problem.axes)
    if with_momenta := _with_momenta(problem, t):
        return first_order(with_momenta)
    orders = [row[t] for row in problem.orders]
    components = [(m, j) for j in range(max(orders)) for m, order in enumerate(orders) if j < max(order, 1)]
    evolving = [(m, j) for m, j in components if orders[m]]
    highest = [pure(m, t, order, n) for m, order in enumerate(orders) if order]
    dynamic = [e.expanded for e in problem.equations if set(fields_in(e.expanded)) & set(highest)]
    at_start = [c.residual for c in problem.conditions_on(*faces(problem.axes, t))]
    rates = _solved_for(dynamic, highest)
    initial = _solved_for(at_start, [pure(m, t, j, n) for m, j in evolving])
    if not highest or rates is None or initial is None or any(value.has_field for value in initial.values()):
        return None
    # Each unknown without a time derivative takes an equation without one: its own, if that is such.
    own = governing_equations(problem)
    spare = [e for m, e in enumerate(own) if e not in dynamic and orders[m]]
    static = {m: e if e not in dynamic else spare.pop(0) for m, e in enumerate(own) if not orders[m]}

    def in_state(formula: Expr) -> bool:
        return all((v.unknown, v.alpha[t]) in components for v in fields_in(formula))

    def reduced(formula: Expr) -> Expr:
        return _reduced(formula, components, t)

    def at_level(formula: Expr, m: int, j: int) -> list[Expr]:
        """A constraint on unknown m, differentiated in time so that it binds ∂_t^j u."""
        level = max((v.alpha[t] for v in fields_in(formula) if v.unknown == m), default=0)
        derived = differentiate(formula, t, j - level)
        return [reduced(derived)] if j >= level and in_state(derived) else []

    if not all(map(in_state, [*rates.values(), *static.values(), *(c.residual for c in problem.all_conditions)])):
        return None
    whole, parts, conserved = governing(problem, lend=bool(static)), [], []
    for m, j in components:
        above = pure(m, t, j + 1, n)
        conditions = [
            [replace(c, residual=f) for c in row for f in at_level(c.residual, m, j) if d != t]
            for d, row in enumerate(whole[m].conditions)
        ]
        continuous = [
            [f for q in row for f in at_level(q, m, j) if d != t] for d, row in enumerate(whole[m].continuous)
        ]
        parts.append(Governing(reduced(static[m] if m in static else rates.get(above, above)), conditions, continuous))
        kept = whole[m].continuous[t][j : j + 1]
        conserved.append(reduced(kept[0] if kept and in_state(kept[0]) else pure(m, t, j, n)))
    guess = problem.guess or [ZERO] * len(orders)
    start = [initial.get(pure(m, t, j, n), guess[m]) for m, j in components]
    algebraic, floating = [m in static for m, _ in components], [m for m in problem.gauge.floating if m in static]
    bound = [m for m in multipliers(problem) if m in static and m not in {v.unknown for v in fields_in(static[m])}]
    return FirstOrder(t, problem.evolution.backward, components, parts, algebraic, start, conserved, floating, bound)


def _with_momenta(problem: Problem, t: int) -> Problem | None:
    """Where an equation is (L u)_t = f with derivatives in L, as in u_t - u_xxt: the same with w = L u as an unknown.

    Then w is marched, and u follows from it as a potential does. None if there is no such equation.
    """
    n, start = len(problem.axes), faces(problem.axes, t)
    for i, equation in enumerate(problem.equations):
        rates = [v for v in fields_in(equation.expanded) if v.alpha[t]]
        if not any(v.order > v.alpha[t] for v in rates):
            continue
        slopes, m = [partial(equation.expanded, v) for v in rates], rates[0].unknown
        given = [c for c in problem.conditions_on(*start) if any(v.unknown == m for v in fields_in(c.residual))]
        initial = _solved_for([c.residual for c in given], [pure(m, t, 0, n)])
        is_plain = all((v.unknown, v.alpha[t]) == (m, 1) for v in rates)
        if not (initial and is_plain) or any(c.has_field or c.depends_on(t) for c in slopes):
            return None
        below = [field(m, [k * (d != t) for d, k in enumerate(v.alpha)]) for v in rates]
        momentum, w = add(*map(mul, slopes, below)), len(problem.unknowns)
        guess = [*(problem.guess or [ZERO] * w), ZERO]
        (guess[m],) = initial.values()
        marched = pure(w, t, 1, n) + substitute(equation.expanded, dict.fromkeys(rates, ZERO))
        equations = [*problem.equations, replace(equation, residual=marched)]
        equations[i] = replace(equation, residual=momentum - pure(w, t, 0, n))
        conditions = [c for c in problem.conditions if c not in given]
        conditions.append(replace(given[0], residual=pure(w, t, 0, n) - insert(momentum, guess)))
        dependents = (*problem.dependents, Unknown("momentum", tuple(range(n))))
        return replace(
            problem, dependents=dependents, equations=tuple(equations), conditions=tuple(conditions), guess=tuple(guess)
        )
    return None


def _solved_for(residuals: Sequence[Expr], variables: Sequence[Expr]) -> dict[Expr, Expr] | None:
    """Gauss–Jordan elimination on formulas. None unless the residuals are affine in the variables, and fix them."""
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
    return {v: row[-1] for v, row in zip(variables, rows, strict=True)}
