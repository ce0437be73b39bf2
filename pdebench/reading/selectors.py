"""What follows `on`, as a selector of the boundary: see `geometry.selection`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from pdebench.errors import ProblemError
from pdebench.geometry.box import Box, faces, space_axes
from pdebench.geometry.figures import any_of
from pdebench.geometry.selection import on_face, rim_of, within
from pdebench.reading.normals import check_no_normal
from pdebench.reading.scope import Scope
from pdebench.reading.spelling import ON_LEVEL
from pdebench.reading.statements import Statement
from pdebench.symbolic.complex_parts import split
from pdebench.symbolic.expression import ONE, ZERO, Expr, mul, step, substitute, walk

REST = Expr("name", (), "rest")
"""Stands for all that the other conditions leave, until those are known."""


def selector(tree: Any, scope: Scope, is_filled: bool = False) -> Expr:
    """A shape stands for its rim. Beside an equality, as in z = 0 and disc(0, 0, 1), it is filled."""
    parts, dimension = tree.children, scope.dimension
    match tree.kind:
        case "group" | "part":
            return selector(parts[0], scope, is_filled)
        case "both":
            is_filled |= any(part.kind == "relation" and ON_LEVEL in part.children for part in parts)
            return mul(*(selector(part, scope, is_filled) for part in parts))
        case "either":
            return any_of(*(selector(part, scope, is_filled) for part in parts))
        case "negation":
            return 1 - selector(parts[0], scope, is_filled)
        case "name" if parts[0] in ("rest", "boundary") and not scope.declares(parts[0]):
            return REST if parts[0] == "rest" else ONE
        case "relation":
            sides = pairwise(in_space(scope.meaning(part), scope) for part in parts[::2])
            return mul(*(_compared(a, sign, b, dimension) for (a, b), sign in zip(sides, parts[1::2], strict=True)))
    test = in_space(scope.test(tree), scope)
    return within(test, dimension, closed=True) if is_filled else rim_of(test, dimension)


def named_by(condition: Statement) -> Expr:
    """Nothing, for a condition in time or at a point."""
    face = condition.face
    return on_face(face) if face and not face.coordinate.is_time else condition.on[0]


def on_boundary(written: Expr, conditions: Sequence[Statement], box: Box) -> Expr:
    """With `rest` filled in, and without centres and the ends of periodic axes, which are no boundary."""
    rest = mul(*(1 - named for named in map(named_by, conditions) if REST not in walk([named])))
    ends = [face for d in space_axes(box) if box[d].periodic for face in faces(box, d)]
    ends += [c.face for c in conditions if c.face and c.is_centre and written is not named_by(c)]
    return mul(substitute(written, {REST: rest}), *(1 - on_face(end) for end in ends))


def touches_nothing(part: str, user: str) -> ProblemError:
    return ProblemError(
        f"{part} is no part of the region's boundary, so this {user} touches nothing.",
        "A shape names the boundary that it makes: see that 'region' uses it and that it lies in the domain. "
        "A face or curve is named by an equality, such as y = 0.",
    )


def _compared(a: Expr, sign: str, b: Expr, dimension: int) -> Expr:
    if sign == ON_LEVEL:
        return rim_of(step(a - b), dimension)
    return within(step(a - b if ">" in sign else b - a), dimension, closed="=" in sign)


def in_space(formula: Expr, scope: Scope) -> Expr:
    if formula.has_field:
        raise ProblemError("A shape cannot depend on an unknown.", "Use coordinates and parameters only.")
    if scope.time is not None and formula.depends_on(scope.time):
        time = scope.coordinates[scope.time]
        raise ProblemError(
            f"Shapes and 'on' concern space, and cannot depend on '{time}'.",
            f"Write an initial value as {scope.unknowns[0]}({', '.join(scope.coordinates)}) = ... with the start "
            f"in place of {time}, and data that switch in time with where(...).",
        )
    parts = split(check_no_normal(formula))
    if parts.im is not ZERO:
        raise ProblemError("A shape cannot be complex.", "Compare re(...), im(...) or abs(...).")
    return parts.re
