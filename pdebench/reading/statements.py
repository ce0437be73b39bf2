"""An equation's or a condition's text to its residual, before anything is known of the problem as a whole."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdebench.errors import NonlocalCondition, ProblemError
from pdebench.geometry.box import Box, Face, Point, faces, sample, space_axes
from pdebench.geometry.coordinates import END_SLACK
from pdebench.reading.grammar import Syntax
from pdebench.reading.normals import check_no_normal
from pdebench.reading.parameters import Usage
from pdebench.reading.scope import Arguments, Scope
from pdebench.reading.spelling import ON
from pdebench.symbolic.calculus import expand, is_linear, partial
from pdebench.symbolic.complex_parts import needs_splitting
from pdebench.symbolic.expression import ZERO, Expr, coord, field, substitute, walk
from pdebench.symbolic.program import evaluate

MEASURE = Expr("name", (), "measure")

_ROUND_OFF = 1e-12  # relative, between the factors of a periodic condition's two sides
_SAMPLES = 8  # at which those factors are compared


@dataclass(frozen=True)
class Statement:
    """An equation; or a condition, with its face, its point or what it is `on`."""

    residual: Expr
    shown: tuple[Expr, Expr]  # the two sides, with parameters by name
    usage: Usage
    line: int | None
    face: Face | None = None
    point: Point | None = None
    on: tuple[Expr, str] = (ZERO, "")  # a selector of the boundary, and its text
    is_mean: bool = False  # the unknown stands for its mean over the region
    is_centre: bool = False  # the face is no boundary, and the equation itself gave this condition

    @property
    def is_gauge(self) -> bool:
        """Whether it can only fix a constant."""
        return self.is_mean or self.point is not None


@dataclass(frozen=True)
class Periodic:
    """One derivative of one unknown is stated to match at the two ends of a coordinate."""

    coordinate: str
    variable: Expr
    line: int | None


def read_equation(text: str, line: int | None, scope: Scope) -> Statement:
    usage = Usage()
    left, right = replace(scope, usage=usage).sides(text)
    return Statement(check_no_normal(left - right), replace(scope, display=True).sides(text), usage, line)


def read_condition(text: str, line: int | None, scope: Scope, box: Box) -> Statement | Periodic:
    statement, part = scope.cut_at_on(text)
    if part is not None:
        return _on_part(statement, part, line, scope)
    if not all(map(scope.declares, re.findall(r"(?i)\b(mean|integral)\s*\(", text))):
        return _on_mean(text, line, scope)
    traces: dict[tuple[Face | Point, Expr], None] = {}

    def note(variable: Expr, arguments: Arguments) -> Expr:
        face = _point(arguments, box) or _face(arguments, box, text)
        traces[face, variable] = None
        # The two ends are told apart by giving the second face's unknowns numbers of their own.
        m, alpha = variable.unknown, variable.alpha
        return variable if face == next(iter(traces))[0] else field(m + len(scope.unknowns), alpha)

    usage = Usage()
    left, right = replace(scope, on_trace=note, usage=usage).sides(text)
    residual, named = left - right, {face for face, _ in traces}
    if not (named and residual.has_field):
        raise ProblemError(f"The condition '{text}' holds no unknown with arguments.", example(scope.unknowns, box))
    if len(named) > 1:
        return _periodic(residual, list(traces), text, line, scope, box)
    shown = replace(scope, display=True, on_trace=lambda variable, arguments: variable).sides(text)
    if isinstance(region := named.pop(), Point):
        return Statement(check_no_normal(residual), shown, usage, line, point=region)
    return Statement(residual, shown, usage, line, region)


def _on_part(text: str, part: str, line: int | None, scope: Scope) -> Statement:
    from pdebench.reading.selectors import selector  # which boxes never load

    def bare(variable: Expr, arguments: Arguments) -> Expr:
        if arguments != tuple(map(coord, range(len(arguments)))):
            raise ProblemError("With 'on', the unknowns take no arguments.", "Write u = 0 on y = 0 and x < 1.")
        return variable

    usage = Usage()
    left, right = replace(scope, on_trace=bare, usage=usage).sides(text)
    if not (left - right).has_field:
        raise ProblemError(f"The condition '{text.strip()}' holds no unknown.", "Write, for example, u = 0 on rest.")
    picked = selector(scope.parsed(f"{ON} {part}"), replace(scope, usage=Usage()))
    return Statement(left - right, replace(scope, display=True).sides(text), usage, line, on=(picked, part))


def _on_mean(text: str, line: int | None, scope: Scope) -> Statement:
    """The unknown stands for its mean, and `MEASURE` for the size of the region."""
    remedy = "Write, for example, mean(p) = 0 or integral(p) = 1. Other integrals go under 'outputs'."
    refusal = NonlocalCondition("In a condition, an integral can only be that of one unknown over the region.", remedy)

    def mean(name: str, parts: Sequence[Syntax]) -> Expr:
        if len(parts) > 1 or parts[0].kind != "name" or (variable := scope.meaning(parts[0])).op != "field":
            raise refusal
        return variable * (MEASURE if name == "integral" else 1)

    def shown(name: str, parts: Sequence[Syntax]) -> Expr:
        return Expr("call", (scope.meaning(parts[0]),), name)

    def outside(variable: Expr, arguments: Arguments) -> Expr:
        raise refusal

    left, right = replace(scope, on_integral=mean, on_trace=outside).sides(text)
    sides = replace(scope, on_integral=shown, display=True).sides(text)
    return Statement(check_no_normal(left - right), sides, Usage(), line, is_mean=True)


def _point(arguments: Arguments, box: Box) -> Point | None:
    """With one coordinate of space, its ends are faces."""
    fixed = [d for d, argument in enumerate(arguments) if argument is not coord(d)]
    if not (fixed and fixed == space_axes(box) and all(arguments[d].op == "const" for d in fixed)):
        return None
    position, axis = tuple(arguments[d].value for d in fixed), box[fixed[0]]
    is_inner = min(position[0] - axis.lo, axis.hi - position[0]) > END_SLACK * axis.length
    return Point(box, position) if len(fixed) > 1 or is_inner else None


def example(unknowns: Sequence[str], box: Box) -> str:
    return f"Write, for example, {unknowns[0]}({', '.join([f'{box[0].lo:g}', *(a.name for a in box[1:])])}) = 0."


def _face(arguments: Arguments, box: Box, text: str) -> Face:
    fixed = [d for d, argument in enumerate(arguments) if argument is not coord(d)]
    if len(fixed) != 1 or arguments[fixed[0]].op != "const":
        raise ProblemError(
            f"The condition '{text}' is not on one face of the box.",
            f"Give the unknown the arguments ({', '.join(a.name for a in box)}), in this order, "
            "with exactly one of them replaced by an end of its interval.",
        )
    axis, position = box[fixed[0]], arguments[fixed[0]].value
    for face in faces(box, fixed[0]):
        if abs(position - face.position) <= END_SLACK * axis.length:
            return face
    raise ProblemError(
        f"The condition '{text}' is at {axis.name} = {position:.12g}, which is not an end of the domain.",
        f"Put it at {axis.lo:.12g} or {axis.hi:.12g}, or change the domain.",
    )


def _periodic(
    residual: Expr, traces: Sequence[tuple[Face | Point, Expr]], text: str, line: int | None, scope: Scope, box: Box
) -> Periodic:
    (face, near), (opposite, twin) = traces[0], traces[-1]
    far = field(near.unknown + len(scope.unknowns), near.alpha)
    if isinstance(face, Point) or isinstance(opposite, Point):
        raise ProblemError(
            f"The condition '{text}' links a point that is not an end of the domain to another.",
            "Conditions hold on the boundary, and one at a point can only fix a constant.",
        )
    is_pair = len(traces) == 2 and face.coordinate == opposite.coordinate and near is twin
    is_plain = not (needs_splitting([residual]) or any(node.op == "name" for node in walk([residual])))  # no normal
    if is_pair and is_plain and is_linear(residual := expand(residual)):
        parts = [partial(residual, near), partial(residual, far), substitute(residual, {near: ZERO, far: ZERO})]
        if not any(part.has_field for part in parts):
            a, b, rest = evaluate(parts, sample(box, _SAMPLES)).T
            if a.any() and np.allclose(a, -b, rtol=_ROUND_OFF, atol=0) and not rest.any():
                return Periodic(face.coordinate.name, near, line)
    raise ProblemError(
        f"The condition '{text}' links two faces, which is supported only for periodic axes.",
        "Write a periodic condition as u(0, t) = u(2*pi, t), and any other on one face.",
    )
