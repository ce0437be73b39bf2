"""What patches need to know of the equations: which unknowns have values on the sides, and what matches there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pdebench.errors import Unsupported
from pdebench.geometry.levels import is_switch
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.model import Problem
from pdebench.problem.structure import governing_equations, multipliers
from pdebench.symbolic.calculus import expand, partial, variables_in
from pdebench.symbolic.expression import Expr, add, coord, field, fields_in, mul, walk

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
    fluxes = {m: in_state(_flux(residuals[own[m]], m, bound, space, len(problem.axes))) for m in full}
    owned = [_owned([in_state(formula) for formula in formulas], full) for formulas in conditions]
    return Rules([m not in full for m in range(len(equations))], bound, fluxes, owned)


def constraints_last(equations: Sequence[Expr], bound: Sequence[int], space: Sequence[int]) -> list[Expr]:
    """The equations by unknown, exchanged so that each multiplier has one without second derivatives in space."""
    paired = list(equations)
    is_low = [all(sum(v.alpha[d] for d in space) < 2 for v in fields_in(e)) for e in equations]
    spare = [m for m, low in enumerate(is_low) if low and m not in bound and any(v.order for v in fields_in(paired[m]))]
    for m, other in zip((m for m in bound if not is_low[m]), spare, strict=False):
        paired[m], paired[other] = paired[other], paired[m]
    return paired


def _flux(residual: Expr, unknown: int, bound: Sequence[int], space: Sequence[int], dimension: int) -> Expr:
    """The quantity whose jump across a side would put a delta function into the equation.

    That is k u_n for div(k grad u), but u_n for k Δu, and u_n - p n_x / ν for ν Δu - p_x.
    """
    normal = {d: coord(dimension + k) for k, d in enumerate(space)}

    def slope(m: int) -> Expr:
        return add(*(n * field(m, [int(d == j) for j in range(dimension)]) for d, n in normal.items()))

    if not any(is_switch(node) or (node.op == "field" and node.unknown in bound) for node in walk([residual])):
        return slope(unknown)  # any flux would say the same, and this one is linear
    terms, scales = [], []
    for v in variables_in(residual):
        axes = [v.value] if v.op == "flux" else [d for d, order in enumerate(v.alpha) for _ in range(order)]
        if not axes or not set(axes) <= set(space):
            continue
        across = partial(residual, v) * mul(*(normal[d] for d in axes))
        if v.op == "flux":
            terms.append(across * v.args[0])
            if any(w.unknown == unknown and w.alpha[v.value] for w in fields_in(expand(v.args[0]))):
                scales.append(across * normal[v.value])
        elif v.order == 2:
            terms.append(across * slope(v.unknown))
            scales += [across] * (v.unknown == unknown)
        elif v.unknown in bound:
            terms.append(across * field(v.unknown, [0] * dimension))
    if not scales:
        raise Unsupported(_SECOND_ORDER)
    return expand(add(*terms) / add(*scales))


def _owned(conditions: Sequence[Expr], full: Sequence[int]) -> dict[int, Expr]:
    """Each takes the rows of a full unknown, one of its own if it can. Any choice gives the same solution."""
    if conditions and len(conditions) != len(full):
        raise Unsupported(_SECOND_ORDER)
    owned: dict[int, Expr] = {}
    members = {c: {v.unknown for v in fields_in(c)} & set(full) for c in conditions}
    for condition in sorted(conditions, key=lambda c: len(members[c]) or len(full) + 1):
        owned[min((m for m in full if m not in owned), key=lambda m: m not in members[condition])] = condition
    return owned
