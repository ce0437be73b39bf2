"""A condition's text to a residual on one face, or to a periodic axis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdebench import limits
from pdebench.errors import ProblemError
from pdebench.geometry.box import Box, faces, sample
from pdebench.problem.model import Condition, Constraint, Problem
from pdebench.problem.structure import inflow_side
from pdebench.reading.scope import Place, Scope
from pdebench.symbolic.calculus import derivative, expand, is_linear, partial
from pdebench.symbolic.expression import ZERO, Expr, const, coord, field, fields_in, substitute
from pdebench.symbolic.printing import Latex, Text
from pdebench.symbolic.program import evaluate

Face = tuple[int, int]


@dataclass(frozen=True)
class Periodic:
    """One derivative of one unknown is stated to match at the two ends of an axis."""

    axis: int
    variable: Expr
    line: int | None


def read_condition(text: str, line: int | None, scope: Scope, box: Box) -> Condition | Periodic:
    traces: dict[tuple[Face, Expr], None] = {}

    def note(variable: Expr, place: Place) -> Expr:
        face = _face(place, box, text)
        traces[face, variable] = None
        # The two ends are told apart by giving the second face's unknowns numbers of their own.
        m, alpha = variable.unknown, variable.alpha
        return variable if face == next(iter(traces))[0] else field(m + len(scope.unknowns), alpha)

    left, right = replace(scope, on_trace=note).sides(text)
    residual = expand(left - right)
    if not residual.has_field:
        raise ProblemError(f"The condition '{text}' holds no unknown.", _example(scope, box))
    order = max(v.order for v in fields_in(residual))
    limits.enforce(order, limits.DERIVATIVE_ORDER, "The order of a derivative", "Check the condition.")
    named = {face for face, _ in traces}
    if len(named) > 1:
        return _periodic(residual, list(traces), text, line, scope, box)
    (face,) = named
    if not faces(box, face[0])[face[1]].trace(residual).has_field:
        raise ProblemError(f"The unknown drops out of the condition '{text}' on its face.", _example(scope, box))
    shown = replace(scope, display=True, on_trace=lambda variable, place: variable).sides(text)
    return _condition(residual, shown, face, line, scope, box)


def from_exact(problem: Problem, exact: Sequence[Expr], line: int | None, scope: Scope) -> list[Condition]:
    """Initial data on `t`; on the other axes values, then derivatives, from the end at which any flow enters."""
    conditions = []
    time = problem.coordinates.index("t") if "t" in problem.coordinates else 0
    for m, orders in enumerate(problem.orders):
        for d, (axis, order) in enumerate(zip(problem.axes, orders, strict=True)):
            first = inflow_side(problem, d, time, 0) if order % 2 and d != time else 0
            for i in range(order):
                side, k = (0, i) if axis.name == "t" else ((i + (first or 0)) % 2, i // 2)
                alpha = [k * (j == d) for j in range(len(orders))]
                data = faces(problem.axes, d)[side].trace(derivative(exact[m], alpha))
                shown = field(m, alpha), data if data.size < 60 else Expr("name", (), "g")
                conditions.append(_condition(field(m, alpha) - data, shown, (d, side), line, scope, problem.axes))
    return conditions


def _condition(
    residual: Expr, shown: tuple[Expr, Expr], face: Face, line: int | None, scope: Scope, box: Box
) -> Condition:
    axis, side = face
    place = [const(box[d].end(side)) if d == axis else coord(d) for d in range(len(box))]
    forms = []
    for printer in (Text(scope.coordinates, scope.unknowns), Latex(scope.coordinates, scope.unknowns)):
        write = replace(printer, arguments=f"({', '.join(map(printer, place))})")
        forms.append(" = ".join(map(write, shown)))
    region = faces(box, axis)[side]
    return Constraint(region.trace(residual), region, forms[0], forms[1], line)


def _example(scope: Scope, box: Box) -> str:
    return f"Write, for example, {scope.unknowns[0]}({', '.join([f'{box[0].lo:g}', *scope.coordinates[1:]])}) = 0."


def _face(place: Place, box: Box, text: str) -> Face:
    fixed = [d for d, argument in enumerate(place) if argument is not coord(d)]
    if len(fixed) != 1 or place[fixed[0]].op != "const":
        raise ProblemError(
            f"The condition '{text}' is not on one face of the box.",
            f"Give the unknown the arguments ({', '.join(a.name for a in box)}), in this order, "
            "with exactly one of them replaced by an end of its interval.",
        )
    d, axis = fixed[0], box[fixed[0]]
    for side in (0, 1):
        if abs(place[d].value - axis.end(side)) <= 1e-9 * axis.length:
            return d, side
    raise ProblemError(
        f"The condition '{text}' is at {axis.name} = {place[d].value:.12g}, which is not an end of the domain.",
        f"Put it at {axis.lo:.12g} or {axis.hi:.12g}, or change the domain.",
    )


def _periodic(
    residual: Expr, traces: Sequence[tuple[Face, Expr]], text: str, line: int | None, scope: Scope, box: Box
) -> Periodic:
    ((axis, _), near), ((other_axis, _), twin) = traces[0], traces[-1]
    far = field(near.unknown + len(scope.unknowns), near.alpha)
    if len(traces) == 2 and axis == other_axis and near is twin and is_linear(residual):
        parts = [
            partial(residual, near),
            partial(residual, far),
            substitute(residual, {near: ZERO, far: ZERO}),
        ]
        a, b, rest = evaluate(parts, sample(box, 8)).T
        if np.allclose(a, -b, rtol=1e-12, atol=0) and not rest.any():
            return Periodic(axis, near, line)
    raise ProblemError(
        f"The condition '{text}' links two faces, which is supported only for periodic axes.",
        "Write a periodic condition as u(0, t) = u(2*pi, t), and any other on one face.",
    )
