"""Interfaces of any shape between materials, and what stays continuous across them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING

from pdebench.geometry.box import space_axes
from pdebench.geometry.levels import is_switch
from pdebench.problem.model import Constraint, Problem
from pdebench.problem.structure import constraints_last, governing_equations, multipliers, pure
from pdebench.symbolic.calculus import expand, partial, variables_in
from pdebench.symbolic.expression import Expr, add, field, fields_in, mul, walk

if TYPE_CHECKING:
    from pdebench.geometry.parts import Contact, Part


def has_curved_flux(problem: Problem) -> bool:
    """Whether a flux switches across a surface that follows no axis, which a box's seams cannot stand for."""
    space = sum(1 << d for d in space_axes(problem.axes))
    return any(node.axes.bit_count() > 1 and not node.axes & ~space for node in _switches_in_fluxes(problem))


def has_corners_of_materials(problem: Problem) -> bool:
    """Whether fluxes switch across planes along several axes. Where those meet, the slope has no bound."""
    switched = {node.axes for node in _switches_in_fluxes(problem)}
    return sum(1 << d in switched for d in space_axes(problem.axes)) > 1


def _switches_in_fluxes(problem: Problem) -> list[Expr]:
    fluxes = [node for node in walk(equation.residual for equation in problem.equations) if node.op == "flux"]
    return [node for node in walk(fluxes) if is_switch(node)]


def transmitted(problem: Problem, normal: Sequence[Expr]) -> list[Expr]:
    """What must not jump across a surface with this normal: the unknowns of second order or more, then their fluxes.

    Above second order no coefficient jumps inside a derivative, so all lower normal derivatives are continuous.
    """
    space, count, bound = space_axes(problem.axes), len(problem.axes), multipliers(problem)
    orders = {m: max(own[d] for d in space) for m, own in enumerate(problem.orders) if m not in bound}
    orders, components = {m: n for m, n in orders.items() if n >= 2}, {d: normal[d] for d in space}
    residuals = {e.expanded: e.residual for e in problem.equations}
    own, fluxes = constraints_last(governing_equations(problem), bound, space), []
    for m, order in orders.items():
        if order == 2:
            fluxes.append(normal_flux(residuals[own[m]], m, bound, components, count))
        else:
            fluxes += [_along(components, m, k, count) for k in range(1, order)]
    return [*(pure(m, 0, 0, count) for m in orders), *fluxes]


def normal_flux(residual: Expr, unknown: int, bound: Sequence[int], normal: Mapping[int, Expr], dimension: int) -> Expr:
    """The quantity whose jump across a surface would put a delta function into a second-order equation.

    That is k u_n for div(k grad u), but u_n for k Δu, and u_n - p n_x / ν for ν Δu - p_x. `bound` are the multipliers.
    """
    slope = _along(normal, unknown, 1, dimension)
    if not any(is_switch(node) or (node.op == "field" and node.unknown in bound) for node in walk([residual])):
        return slope  # any flux would say the same, and this one is linear
    terms, scales = [], []
    for v in variables_in(residual):
        axes = [v.value] if v.op == "flux" else [d for d, order in enumerate(v.alpha) for _ in range(order)]
        if not axes or not set(axes) <= set(normal):
            continue
        across = partial(residual, v) * mul(*(normal[d] for d in axes))
        if v.op == "flux":
            terms.append(across * v.args[0])
            if any(w.unknown == unknown and w.alpha[v.value] for w in fields_in(expand(v.args[0]))):
                scales.append(across * normal[v.value])
        elif v.order == 2:
            terms.append(across * _along(normal, v.unknown, 1, dimension))
            scales += [across] * (v.unknown == unknown)
        elif v.unknown in bound:
            terms.append(across * pure(v.unknown, 0, 0, dimension))
    return expand(add(*terms) / add(*scales)) if scales else slope


def _along(normal: Mapping[int, Expr], unknown: int, times: int, dimension: int) -> Expr:
    """(n · ∇)^times of an unknown, with n held fixed."""
    return add(
        *(
            mul(*(normal[d] for d in axes), field(unknown, [axes.count(d) for d in range(dimension)]))
            for axes in product(normal, repeat=times)
        )
    )


def find_contacts(problem: Problem, surfaces: Sequence[Part]) -> tuple[Constraint[Contact], ...]:
    from pdebench.geometry.parts import Contact  # which boxes never load

    return tuple(
        Constraint(quantity, contact, "continuity across an interface")
        for contact in map(Contact, surfaces)
        for quantity in transmitted(problem, contact.surface.normal)
    )
