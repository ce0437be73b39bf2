"""What patches need to know of the equations: which unknowns have values on the sides, and what matches there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pdebench.errors import Unsupported
from pdebench.problem.contacts import normal_flux
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.model import Problem
from pdebench.problem.structure import constraints_last, governing_equations, multipliers
from pdebench.symbolic.expression import Expr, coord, fields_in

_SECOND_ORDER = (
    "On a shape or with a pressure, 'fdm' takes equations of second order in both coordinates of space. "
    "Write the problem as such a system, or use 'ann'."
)


@dataclass(frozen=True)
class Rules:
    """An unknown is a component of the state while marching. The full ones are those that are differentiated twice."""

    lowered: Sequence[bool]
    multipliers: Sequence[int]
    fluxes: dict[int, Expr]  # by full unknown. The normal's components follow the coordinates.
    conditions: Sequence[dict[int, Expr]]  # by curve and full unknown


def find_rules(
    problem: Problem, form: FirstOrder | None, space: Sequence[int], conditions: Sequence[Sequence[Expr]]
) -> Rules:
    """`conditions` are by curve. Each unknown must be full, a multiplier, or not differentiated in space."""
    equations = [own.equation for own in form.governing] if form else governing_equations(problem)
    in_state: Callable[[Expr], Expr] = form.reduced if form else lambda formula: formula
    variables, bound = fields_in(*equations), multipliers(problem)
    orders = [
        [max([0, *(v.alpha[d] for v in variables if v.unknown == m)]) for d in space] for m in range(len(equations))
    ]
    full = [m for m, own in enumerate(orders) if own == [2, 2] and m < len(problem.unknowns)]
    if not full or any(v.order > (2 if v.unknown in full else v.unknown in bound) for v in variables):
        raise Unsupported(_SECOND_ORDER)
    if form and any(v.alpha[form.time] for own in conditions for v in fields_in(*own)):
        # The rate on a side would be extrapolated from inside, which is unstable.
        raise Unsupported("Patches take no time derivative in a condition on the boundary. Use 'ann'.")
    residuals = {e.expanded: e.residual for e in problem.equations}
    own = constraints_last(governing_equations(problem), bound, space)
    normal = {d: coord(len(problem.axes) + k) for k, d in enumerate(space)}
    fluxes = {m: in_state(normal_flux(residuals[own[m]], m, bound, normal, len(problem.axes))) for m in full}
    owned = [_owned([in_state(formula) for formula in formulas], full) for formulas in conditions]
    return Rules([m not in full for m in range(len(equations))], bound, fluxes, owned)


def _owned(conditions: Sequence[Expr], full: Sequence[int]) -> dict[int, Expr]:
    """Each takes the rows of a full unknown, one of its own if it can. Any choice gives the same solution."""
    if conditions and len(conditions) != len(full):
        raise Unsupported(_SECOND_ORDER)
    owned: dict[int, Expr] = {}
    members = {c: {v.unknown for v in fields_in(c)} & set(full) for c in conditions}
    for condition in sorted(conditions, key=lambda c: len(members[c]) or len(full) + 1):
        owned[min((m for m in full if m not in owned), key=lambda m: m not in members[condition])] = condition
    return owned
