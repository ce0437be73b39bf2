"""Interfaces of any shape between materials, and what stays continuous across them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pdebench.geometry.box import space_axes
from pdebench.geometry.levels import is_switch
from pdebench.problem.model import Constraint, Problem
from pdebench.problem.structure import governing_equations, multipliers, pure
from pdebench.symbolic.calculus import expand, partial, variables_in
from pdebench.symbolic.expression import ONE, Expr, add, field, fields_in, walk

if TYPE_CHECKING:
    from pdebench.geometry.parts import Contact, Part


def has_curved_flux(problem: Problem) -> bool:
    """Whether a flux switches across a surface that follows no axis, which a box's seams cannot stand for."""
    space = sum(1 << d for d in space_axes(problem.axes))
    fluxes = [node for node in walk(equation.residual for equation in problem.equations) if node.op == "flux"]
    return any(is_switch(node) and node.axes.bit_count() > 1 and not node.axes & ~space for node in walk(fluxes))


def transmitted(problem: Problem, normal: Sequence[Expr]) -> list[Expr]:
    """What must not jump across a surface with this normal: the unknowns of second order, then their fluxes.

    Σ c ∂_d(I) holds the delta function Σ c n_d [I]. A factor outside the derivatives may jump itself, as ρ does in
    diff(k*u_x, x)/ρ, so the sum is divided by the first such factor. The data in the result still switch.
    """
    space, count = space_axes(problem.axes), len(problem.axes)
    members = [m for m, orders in enumerate(problem.orders) if max(orders[d] for d in space) >= 2]
    members = [m for m in members if m not in multipliers(problem)]
    fluxes = []
    for m in members:
        residual = next(e.residual for e in problem.equations if e.expanded is governing_equations(problem)[m])
        terms, scale = [], None
        for variable in variables_in(residual):
            if (integrand := _integrand(variable, space, members)) is None:
                continue
            (inner, d), factor = integrand, partial(residual, variable)
            terms.append(factor * normal[d] * expand(inner))
            if scale is None and any(v.unknown == m and v.order > 1 for v in fields_in(expand(variable))):
                scale = factor
        fluxes.append(add(*terms) / (scale or ONE))
    return [*(pure(m, 0, 0, count) for m in members), *fluxes]


def _integrand(variable: Expr, space: Sequence[int], continuous: Sequence[int]) -> tuple[Expr, int] | None:
    """I and d with variable = ∂_d I, unless I is an unknown that cannot jump."""
    if variable.op == "flux":
        return (variable.args[0], variable.value) if variable.value in space else None
    axes = [d for d in space if variable.alpha[d]]
    if not axes or (variable.order == 1 and variable.unknown in continuous):
        return None
    return field(variable.unknown, [k - (d == axes[0]) for d, k in enumerate(variable.alpha)]), axes[0]


def find_contacts(problem: Problem, surfaces: Sequence[Part]) -> tuple[Constraint[Contact], ...]:
    from pdebench.geometry.parts import Contact  # which boxes never load

    return tuple(
        Constraint(quantity, contact, "continuity across an interface")
        for contact in map(Contact, surfaces)
        for quantity in transmitted(problem, contact.surface.normal)
    )
