"""Which equation and conditions govern which unknown, and what stays continuous where data jump."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pdebench.geometry.box import Seam, sample, seams
from pdebench.problem.model import Condition, Constraint, Interface, Problem
from pdebench.symbolic.calculus import expand, partial, variables_in
from pdebench.symbolic.expression import ZERO, Expr, add, field, fields_in, substitute
from pdebench.symbolic.program import evaluate

_ABSENT = -1e6  # the score of an unknown in an equation that does not hold it
_AS_WRITTEN = 1e-3  # breaks ties in favour of the order in the file


def pure(unknown: int, axis: int, order: int, dimension: int) -> Expr:
    """A derivative along one axis."""
    return field(unknown, [order * (d == axis) for d in range(dimension)])


def order_in(formula: Expr, unknown: int, axis: int) -> int:
    """The highest derivative along the axis in an expanded formula; -1 if the unknown is absent."""
    return max((v.alpha[axis] for v in fields_in(formula) if v.unknown == unknown), default=-1)


def _best_pairing(problem: Problem, weight: Callable[[Sequence[int]], float]) -> tuple[list[int], float]:
    """The equation for each unknown that makes the summed weight of the derivatives greatest."""
    count = len(problem.unknowns)
    scores = np.full((count, count), _ABSENT)
    for i, equation in enumerate(problem.equations):
        for variable in fields_in(equation.expanded):
            m, alpha = variable.unknown, variable.alpha
            scores[m, i] = max(scores[m, i], weight(alpha))
    pairing = list(range(count))
    if (scores.diagonal()[:, None] < scores).any():  # else the order in the file is the best
        from scipy.optimize import linear_sum_assignment  # slow to import

        pairing = linear_sum_assignment(scores + _AS_WRITTEN * np.eye(count), maximize=True)[1].tolist()
    return pairing, float(scores[range(count), pairing].sum())


def governing_equations(problem: Problem) -> list[Expr]:
    """For each unknown, the expanded equation that holds its highest derivatives."""
    pairing, _ = _best_pairing(problem, lambda alpha: sum(n * n for n in alpha))
    return [problem.equations[i].expanded for i in pairing]


def multipliers(problem: Problem) -> list[int]:
    """Unknowns like a pressure: differentiated less than the others, and absent from an equation that binds those."""
    top = [max(orders) for orders in problem.orders]
    members = [{v.unknown for v in fields_in(equation.expanded)} for equation in problem.equations]
    return [m for m, order in enumerate(top) if 0 < order < max(top) and any(m not in held for held in members)]


def is_homogeneous(problem: Problem) -> bool:
    """Whether 0 solves it."""
    residuals = [*problem.residuals, *(pin.residual for pin in problem.pins)]
    zeros = dict.fromkeys(fields_in(*residuals), ZERO)
    return not any(problem.means.values()) and all(substitute(residual, zeros) is ZERO for residual in residuals)


def degree(problem: Problem, axis: int) -> int:
    """The number of conditions that the axis takes: the order of the system's determinant along it."""
    return round(_best_pairing(problem, lambda alpha: alpha[axis])[1])


def owned_conditions(problem: Problem) -> list[list[Condition]]:
    """Each unknown's conditions. A coupled one goes to the unknown that has fewest on that face."""
    owned: list[list[Condition]] = [[] for _ in problem.unknowns]

    def members(condition: Condition) -> list[int]:
        return sorted({v.unknown for v in fields_in(condition.residual)})

    for c in sorted(problem.conditions, key=lambda c: len(members(c))):
        taken = [sum(other.region == c.region for other in own) for own in owned]
        variable = min(fields_in(c.residual), key=lambda v: (taken[v.unknown], -c.region.order(v), v.unknown))
        owned[variable.unknown].append(c)
    return owned


def continuous_quantities(problem: Problem, unknown: int, axis: int) -> list[Expr]:
    """What must not jump across a plane normal to the axis, lowest order first: u and k u_x for (k u_x)_x."""
    top = problem.orders[unknown][axis]
    highest = [e for e in problem.equations if order_in(e.expanded, unknown, axis) == top] or [problem.equations[0]]
    own = [e for e in highest if len(highest) == 1 or e.expanded is governing_equations(problem)[unknown]]
    current = (own or highest)[0].residual
    quantities = []
    for order in range(top, 0, -1):
        current = _integrated(current, unknown, axis, order, len(problem.axes))
        quantities.append(expand(current))
    return quantities[::-1]


def matching(problem: Problem, unknown: int, axis: int, seam: Seam) -> list[Interface]:
    """The constraints that join an unknown across a seam of the axis, lowest order first."""
    name = problem.coordinates[axis]
    text = f"periodic in {name}" if seam.wraps else f"continuity at {name} = {seam.before.position:.6g}"
    return [Constraint(quantity, seam, text) for quantity in continuous_quantities(problem, unknown, axis)]


def find_interfaces(problem: Problem) -> tuple[Interface, ...]:
    return tuple(
        constraint
        for d in range(len(problem.axes))
        for seam in (_left_of(seam, problem) for seam in seams(problem.axes, d))
        if problem.is_box or seam.wraps or d == problem.time
        for m in range(len(problem.unknowns))
        for constraint in matching(problem, m, d, seam)
    )


def _left_of(seam: Seam, problem: Problem) -> Seam:
    """What a shape leaves of it."""
    if problem.is_box:
        return seam
    on_parts = [part for part in problem.parts if part.face == seam.before]
    within = on_parts[0] if on_parts else problem.shape
    return Seam(replace(seam.before, within=within), replace(seam.after, within=within))


def _integrated(formula: Expr, unknown: int, axis: int, order: int, dimension: int) -> Expr:
    """The quantity whose jump would put a delta function into `formula`."""
    highest, lower = (pure(unknown, axis, k, dimension) for k in (order, order - 1))
    terms = {v: v.args[0] for v in variables_in(formula) if v.op == "flux" and v.value == axis}
    if highest in variables_in(formula):
        terms[highest] = lower
    leading = next((v for v in terms if order_in(expand(v), unknown, axis) == order), None)
    if leading is None:
        return lower
    scale = partial(formula, leading)
    return add(*(inner if v is leading else partial(formula, v) / scale * inner for v, inner in terms.items()))


def inflow_side(problem: Problem, axis: int, time: int, start: int) -> int | None:
    """For one equation of odd order along the axis: the end that takes the odd condition, if the sign is clear."""
    residual, n = problem.equations[0].expanded, len(problem.axes)
    order = problem.orders[0][axis]
    speed = partial(residual, pure(0, axis, order, n)) / partial(residual, pure(0, time, 1, n))
    if len(problem.unknowns) > 1 or problem.orders[0][time] != 1 or speed.has_field:
        return None
    signs = set(np.sign(evaluate([speed], sample(problem.axes, 16))[:, 0] * (-1) ** (order // 2 + start)))
    return 0 if signs == {1} else 1 if signs == {-1} else None


def constraints_last(equations: Sequence[Expr], bound: Sequence[int], space: Sequence[int]) -> list[Expr]:
    """The equations by unknown, exchanged so that each multiplier has one without second derivatives in space."""
    paired = list(equations)
    is_low = [all(sum(v.alpha[d] for d in space) < 2 for v in fields_in(e)) for e in equations]
    spare = [m for m, low in enumerate(is_low) if low and m not in bound and any(v.order for v in fields_in(paired[m]))]
    for m, other in zip((m for m in bound if not is_low[m]), spare, strict=False):
        paired[m], paired[other] = paired[other], paired[m]
    return paired
