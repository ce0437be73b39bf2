"""A problem with a kinked k(T), rewritten for Kirchhoff's potential U = ∫ k dT.

Where T passes a kink of k, T_xx jumps. No mesh follows that place, and Newton's method meets a residual that jumps.
But k T_x is U_x, so U stays smooth, and steady conduction even becomes linear. Each material has its own potential.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from pdebench.geometry.box import Box, Face, sample
from pdebench.geometry.levels import is_switch
from pdebench.problem.conductivities import conductivity_like, is_piecewise_linear, kinked_coefficients, kinks_in
from pdebench.problem.model import Constraint, Problem
from pdebench.problem.states import prescribed, values_of
from pdebench.problem.structure import find_interfaces
from pdebench.problem.switches import restrict
from pdebench.symbolic.calculus import differentiate, expand, is_linear, partial, variables_in
from pdebench.symbolic.expression import (
    ZERO,
    Expr,
    const,
    coord,
    fields_in,
    flux,
    given,
    mul,
    rebuild,
    step,
    substitute,
    walk,
    where,
)
from pdebench.symbolic.potential import Conductivity, Potential
from pdebench.symbolic.program import evaluate

_PROPORTIONAL = 1e-11  # relative: a coefficient is a multiple of the conductivity if only round-off parts them
_SAMPLES = 4  # points at which that is tested, for each value of the unknown
_MOST_CELLS = 256  # between breakpoints, each of which may be a material


@dataclass(frozen=True)
class Substitution:
    problem: Problem  # in the potentials
    originals: tuple[Expr, ...]  # each unknown, as a formula of the coordinates and the potentials
    potentials: tuple[Expr, ...]  # and the other way round


@dataclass(frozen=True)
class _Change:
    """Of one unknown. The potential takes its place, and its number."""

    u: Expr
    original: Expr
    potential: Expr
    box: Box

    def __call__(self, formula: Expr) -> Expr:
        new: dict[Expr, Expr] = {}
        for node in walk([formula]):
            if node.op == "field" and node.unknown == self.u.unknown:
                new[node] = self._derivative(node)
            else:
                new[node] = self._cancelled(node) or (rebuild(node, [new[a] for a in node.args]) if node.args else node)
        return new[formula]

    def _derivative(self, variable: Expr) -> Expr:
        """Between materials the potential jumps. A flux term then tells that it is the original that does not."""
        result = self.original
        for d in (d for d, order in enumerate(variable.alpha) for _ in range(order)):
            result = flux(result, d) if self.original.depends_on(d) else differentiate(expand(result), d)
        return result

    def _cancelled(self, node: Expr) -> Expr | None:
        """c g(T) T_x as c U_x, for one material."""
        if node.op != "mul" or self.original.op != "given":
            return None
        rates = [factor for factor in node.args if fields_in(factor) not in ([], [self.u])]
        if len(rates) != 1 or not self._is_gradient(rates[0]):
            return None
        k, g = mul(*(factor for factor in node.args if factor is not rates[0])), self.original.value.conductivity
        if not is_piecewise_linear(k, self.u):
            return None
        knots = np.union1d(g.knots, kinks_in(k, self.u))
        knots = np.concatenate([[2 * knots[0] - knots[-1] - 1], knots, [2 * knots[-1] - knots[0] + 1]])
        states = (knots[:-1] + np.outer([1 / 3, 2 / 3], np.diff(knots))).ravel()
        at_origin = substitute(k, {self.u: const(g.knots[g.origin])})
        formulas = [k, at_origin * partial(self.potential, self.u)]
        points = np.repeat(sample(self.box, _SAMPLES), len(states), axis=0)
        own, multiple = evaluate(formulas, points, {self.u: np.tile(states, _SAMPLES)}).T
        return at_origin * rates[0] if np.allclose(own, multiple, rtol=_PROPORTIONAL, atol=0) else None

    def _is_gradient(self, formula: Expr) -> bool:
        """Whether it is a sum of first derivatives of the unknown, with coefficients that hold none."""
        variables = fields_in(formula)
        if any(node.op == "flux" for node in walk([formula])) or not is_linear(formula):
            return False
        is_own = all(v.unknown == self.u.unknown and v.order == 1 for v in variables)
        return is_own and substitute(formula, dict.fromkeys(variables, ZERO)) is ZERO

    def of_data(self, data: Expr) -> Expr:
        value = substitute(self.potential, {self.u: data})
        return value if value.axes else const(evaluate([value], sample(self.box, 1))[0, 0])


def in_potentials(problem: Problem) -> Substitution | None:
    """None where no flux kinks in its unknown, or no potential would smooth it."""
    originals, potentials, changed = values_of(problem), values_of(problem), problem
    for m, k in kinked_coefficients(problem).items():
        if change := _change(problem, k, originals[m]):
            originals[m], potentials[m], changed = change.original, change.potential, _applied(change, changed)
    if changed is problem or changed.gauge.floating != problem.gauge.floating:  # a free constant would be hidden
        return None
    return Substitution(replace(changed, interfaces=find_interfaces(changed)), tuple(originals), tuple(potentials))


def leaves_no_kinks(problem: Problem) -> bool:
    """Whether the equations are linear in the potentials, within each material."""
    values = values_of(problem)
    if not all(is_piecewise_linear(k, values[m]) for m, k in kinked_coefficients(problem).items()):
        return False
    outside = [v for equation in problem.equations for v in variables_in(equation.residual) if v.op != "flux"]
    return not outside and in_potentials(problem) is not None


def _change(problem: Problem, k: Expr, u: Expr) -> _Change | None:
    box = problem.axes
    switches = [node for node in walk([k]) if is_switch(node) and node.value != "abs"]
    axes = [d for d in range(len(box)) if any(node.depends_on(d) for node in switches)]
    if axes and not (problem.is_box and all(node.axes.bit_count() == 1 for node in switches)):
        return None
    if problem.time in axes or np.prod([len(box[d].intervals) for d in axes]) > _MOST_CELLS:
        return None

    @cache
    def of_material(formula: Expr, cell: Box) -> Conductivity | None:
        return conductivity_like(formula, u, sample(cell, 1))

    def by_material(cell: Box, remaining: Sequence[int], inverse: bool) -> Expr:
        if not remaining:
            g = of_material(restrict(k, cell) if axes else k, cell)
            return given(Potential(g, inverse), u) if g else u
        d, *others = remaining
        *lower, result = (
            by_material((*cell[:d], replace(cell[d], lo=lo, hi=hi), *cell[d + 1 :]), others, inverse)
            for lo, hi in box[d].intervals
        )
        for position, piece in zip(box[d].breaks[::-1], lower[::-1], strict=True):
            result = where(step(position - coord(d)), piece, result)
        return result

    original = by_material(tuple(box), axes, True)
    return None if original is u else _Change(u, original, by_material(tuple(box), axes, False), box)


def _applied(change: _Change, problem: Problem) -> Problem:
    def condition(c: Constraint[Any]) -> Constraint[Any]:
        """A given value stays one, so that methods can still build it in."""
        data = prescribed([c]).get(change.u) if is_linear(c.residual) else None
        residual = expand(change(c.residual)) if data is None else change.u - change.of_data(data)
        return replace(c, residual=c.region.trace(residual) if isinstance(c.region, Face) else residual)

    m, guess = change.u.unknown, problem.guess
    return replace(
        problem,
        equations=tuple(replace(e, residual=change(e.residual)) for e in problem.equations),
        conditions=tuple(map(condition, problem.conditions)),
        part_conditions=tuple(map(condition, problem.part_conditions)),
        contacts=tuple(replace(c, residual=expand(change(c.residual))) for c in problem.contacts),
        guess=guess and (*guess[:m], change.of_data(guess[m]), *guess[m + 1 :]),
    )
