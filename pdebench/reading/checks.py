"""Whether a problem is well posed and within what is supported, judged from its structure."""

from collections.abc import Sequence

import numpy as np

from pdebench import limits
from pdebench.errors import ProblemError, located
from pdebench.geometry.box import sample, sample_face
from pdebench.problem.model import Condition, Problem
from pdebench.problem.structure import degree, inflow_side, order_in
from pdebench.reading.conditions import Periodic
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import fields_in, walk
from pdebench.symbolic.program import evaluate


def check_equations(problem: Problem) -> None:
    equations, unknowns = problem.equations, problem.unknowns
    if len(equations) != len(unknowns):
        raise ProblemError(
            f"There are {len(equations)} equation(s) for {len(unknowns)} unknown(s): {', '.join(unknowns)}.",
            "Give one equation for each name under 'unknowns'.",
            line=equations[0].line,
        )
    for equation in equations:
        with located(line=equation.line):
            if not equation.expanded.has_field:
                raise ProblemError(f"The equation '{equation.text}' holds no unknown.", "Check its terms.")
            order = max(v.order for v in fields_in(equation.expanded))
            limits.enforce(order, limits.DERIVATIVE_ORDER, "The order of a derivative", "Rewrite it as a system.")
            inside_flux = walk(node for node in walk([equation.residual]) if node.op == "flux")
            jumps = [node for node in inside_flux if node.op == "step" or node.value == "sign"]
            if any(node.has_field or node.axes.bit_count() > 1 for node in jumps):
                raise ProblemError(
                    "Curved, slanted and moving interfaces inside diff(...) are not supported.",
                    "Let each test depend on one coordinate, or smooth the jump with tanh.",
                )
    with located(line=equations[0].line):
        if degree(problem, 0) < 0:
            raise ProblemError("The equations do not determine every unknown.", "Let each appear in one of its own.")
        if not any(map(any, problem.orders)):
            raise ProblemError("There is no derivative: algebraic equations are not supported.", "Check the equation.")
        in_time = [n for row in problem.orders for n, name in zip(row, problem.coordinates, strict=True) if name == "t"]
        if len(problem.axes) > 1 and max(in_time, default=0) > 2:
            raise ProblemError("PDEs above second order in t are not supported.", "Rewrite it as a system.")


def check_conditions(problem: Problem, periodic: Sequence[Periodic], line: int | None) -> None:
    """`line` is that of the key `conditions`."""
    for d, axis in enumerate(problem.axes):
        given = [c for c in problem.conditions if c.axis == d]
        _check_distinct(problem, given)
        if axis.periodic:
            _check_periodic(problem, d, [p for p in periodic if p.axis == d], given)
            continue
        needed = degree(problem, d)
        counts = f"'{axis.name}' takes {needed} condition(s), the order of the equation in it, but has {len(given)}."
        if len(given) > needed:
            raise ProblemError(f"Surplus condition: {counts}", "Remove one.", line=given[-1].line)
        if len(given) < needed:
            side = int(axis.name != "t" and 2 * sum(c.side == 0 for c in given) >= needed)
            remedy = f"Add one at {axis.name} = {axis.end(side):g}."
            raise ProblemError(f"Missing condition: {counts}", remedy, line=line)
        if len(problem.unknowns) == 1 and given:
            _check_placement(problem, d, given)
    if problem.evolution and len(problem.unknowns) == 1 and len(problem.axes) > 1:
        _check_growth(problem, *problem.evolution)


def _check_distinct(problem: Problem, given: Sequence[Condition]) -> None:
    """On a face, no condition may be a combination of those before it."""
    for side in (0, 1):
        conditions = [c for c in given if c.side == side]
        variables = fields_in(*(c.residual for c in conditions))
        generic = {v: np.float64(0.7 + 0.1 * i) for i, v in enumerate(variables)}
        rows: list[np.ndarray] = []
        for c in conditions:
            row = evaluate([partial(c.residual, v) for v in variables], sample(problem.axes, 1), generic)[0]
            row = np.nan_to_num(row * [problem.axes[c.axis].length ** -v.alpha[c.axis] for v in variables])
            rows.append(row / (np.abs(row).max() or 1))
            if len(rows) > 1 and np.linalg.matrix_rank(np.array(rows)) < len(rows):
                raise ProblemError(
                    f"Doubled condition: '{c.text}' fixes what is already fixed on that face.",
                    "Remove it, or move it to the face that was meant.",
                    line=c.line,
                )


def _check_periodic(problem: Problem, d: int, periodic: Sequence[Periodic], given: Sequence[Condition]) -> None:
    name = problem.axes[d].name
    if given:
        raise ProblemError(
            f"Surplus condition: '{name}' is periodic, and so takes no other such as '{given[0].text}'.",
            "Remove it. An axis that is periodic for some unknowns only is not supported.",
            line=given[0].line,
        )
    stated = {p.variable.unknown for p in periodic if not any(p.variable.alpha)}
    for m, unknown in enumerate(problem.unknowns):
        if m not in stated and problem.orders[m][d]:
            raise ProblemError(
                f"Missing condition: '{name}' is periodic, but not stated to be so for the values of {unknown}.",
                f"Equate {unknown} at the two ends.",
                line=periodic[0].line,
            )


def _check_placement(problem: Problem, d: int, given: Sequence[Condition]) -> None:
    axis, order = problem.axes[d], len(given)
    for c in given:
        if order_in(c.residual, 0, d) >= order:
            raise ProblemError(
                f"Misplaced condition: '{c.text}' has as high a derivative in '{axis.name}' as the equation.",
                f"Use derivatives below order {order}.",
                line=c.line,
            )
    upper = sum(c.side for c in given)
    if len(problem.axes) == 1 or (problem.evolution and problem.evolution[0] == d):
        return
    if axis.name == "t":
        remedy = f"Put all at t = {axis.lo:g}, or rename the coordinate if it is not time."
    elif abs(2 * upper - order) > 1:
        remedy = f"Share them between {axis.name} = {axis.lo:g} and {axis.name} = {axis.hi:g}."
    elif order % 2 and problem.evolution and inflow_side(problem, d, *problem.evolution) == (2 * upper < order):
        remedy = f"Move one to where the flow enters, at {axis.name} = {axis.end(2 * upper < order):g}."
    else:
        return
    raise ProblemError(
        f"Misplaced condition: those on '{axis.name}' make the problem ill posed.", remedy, line=given[-1].line
    )


def _check_growth(problem: Problem, t: int, side: int) -> None:
    """Hadamard's test with frozen coefficients: short waves must not grow ever faster."""
    equation, box = problem.equations[0], problem.axes
    variables = fields_in(equation.expanded)
    top = max(v.order for v in variables)
    slopes = {v: partial(equation.expanded, v) for v in variables}
    slopes = {v: slope for v, slope in slopes.items() if not slope.has_field or v.order == top}
    if any(slope.has_field for slope in slopes.values()) or problem.orders[0][t] not in (v.alpha[t] for v in slopes):
        return
    for coefficients in np.nan_to_num(evaluate(list(slopes.values()), sample_face(box, {}, 4)), posinf=0, neginf=0):
        rates = []
        for k in (1e3, 1e5):
            polynomial = np.zeros(problem.orders[0][t] + 1, complex)
            for v, c in zip(slopes, coefficients, strict=True):
                alpha = v.alpha
                waves = np.prod(
                    [(1j * k / a.length) ** n for d, (a, n) in enumerate(zip(box, alpha, strict=True)) if d != t]
                )
                polynomial[-1 - alpha[t]] += c * waves / box[t].length ** alpha[t]
            roots = np.roots(np.nan_to_num(polynomial, posinf=0, neginf=0)) * (-1 if side else 1)
            rates.append(max((root.real for root in roots if root.real > 1e-6 * abs(root)), default=0))
        if rates[1] > max(100, 30 * rates[0]):
            raise ProblemError(
                f"The problem is ill posed from {box[t].name} = {box[t].end(side):g}: short waves grow without bound.",
                f"Check the sign of the highest derivative, and at which end of '{box[t].name}' the conditions stand.",
                line=equation.line,
            )
