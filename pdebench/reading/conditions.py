"""Conditions as constraints on faces, and those that `from exact` stands for."""

from collections.abc import Sequence

from pdebench.errors import ProblemError
from pdebench.geometry.box import Box, Face, faces
from pdebench.problem.model import Condition, Constraint, Problem
from pdebench.problem.structure import degree, inflow_side, multipliers
from pdebench.reading.derivatives import check_order
from pdebench.reading.jumps import check_differentiated
from pdebench.reading.normals import normal_of, with_normal
from pdebench.reading.statements import Statement, example
from pdebench.symbolic.calculus import derivative, expand
from pdebench.symbolic.expression import Expr, const, coord, field, fields_in
from pdebench.symbolic.printing import equated

_LONGEST_SHOWN = 60  # operations in data that still fit a line


def on_face(
    residual: Expr, shown: Sequence[Expr], face: Face, line: int | None, unknowns: Sequence[str], box: Box
) -> Condition:
    """`shown` holds the two sides as they are printed, in terms of `unknowns`."""
    at = [const(face.fixed[d]) if d in face.fixed else coord(d) for d, axis in enumerate(box) if not axis.is_parameter]
    text, latex = equated(shown, [axis.name for axis in box], unknowns, at)
    residual = face.trace(expand(residual))
    if not residual.has_field:
        raise ProblemError(f"The unknown drops out of the condition '{text}' on its face.", example(unknowns, box))
    check_order(max(v.order for v in fields_in(residual)))
    return Constraint(residual, face, text, latex, line)


def stated_on(face: Face, statement: Statement, unknowns: Sequence[str]) -> Condition:
    if statement.is_centre:
        text = f"{statement.shown[0].value} is smooth at {face.coordinate.name} = {face.position:.10g}"
        return Constraint(statement.residual, face, text)
    check_differentiated(statement.usage.differentiated, face.box, face)
    residual = with_normal(statement.residual, normal_of(face))
    return on_face(residual, statement.shown, face, statement.line, unknowns, face.box)


def from_exact(problem: Problem, exact: Sequence[Expr], line: int | None) -> list[Condition]:
    """Initial data in time; on the other axes values, then derivatives, from the end at which any flow enters."""
    conditions = []
    box, time = problem.axes, problem.time or 0
    for m, orders in enumerate(problem.orders):
        for d, order in enumerate(orders):
            if m in multipliers(problem) and sum(row[d] for row in problem.orders) > degree(problem, d):
                continue  # a pressure takes none
            first = inflow_side(problem, d, time, 0) if order % 2 and d != time else 0
            for i in range(order):
                end, k = (0, i) if box[d].is_time else ((i + (first or 0)) % 2, i // 2)
                face, variable = faces(box, d)[end], field(m, [k * (j == d) for j in range(len(box))])
                data = face.trace(derivative(exact[m], variable.alpha))
                shown = variable, data if data.size < _LONGEST_SHOWN else Expr("name", (), "g")
                conditions.append(on_face(variable - data, shown, face, line, problem.unknowns, box))
    return conditions
