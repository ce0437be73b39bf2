"""The functions that need the coordinates: disc, ball, polygon, normal, integral and mean."""

from collections.abc import Sequence

import numpy as np

from pdebench import limits
from pdebench.errors import ProblemError
from pdebench.geometry.figures import ball, polygon
from pdebench.reading.grammar import Syntax
from pdebench.reading.normals import component
from pdebench.reading.scope import Scope
from pdebench.symbolic.expression import Expr, coord


def read_geometric(name: str, parts: Sequence[Syntax], scope: Scope) -> Expr:
    if name in ("integral", "mean"):
        if scope.on_integral is None:
            raise ProblemError(
                f"'{name}' makes a nonlocal term, which is not supported here.",
                "Use it under 'outputs', or in a condition such as mean(p) = 0.",
            )
        return scope.on_integral(name, parts)
    if name == "polygon":
        vertices = [[scope.meaning(x) for x in p.children] if p.kind == "vertex" else [] for p in parts]
        return Expr("name", (), name) if scope.display else _polygon(vertices, scope.space)
    arguments = [scope.meaning(part) for part in parts]
    if scope.display:
        return Expr("call", tuple(arguments), name)
    if name != "normal":
        scope.usage.variables.update(map(coord, scope.space))
        return _ball(name, arguments, scope.space)
    if len(arguments) != 1 or arguments[0] not in map(coord, scope.space):
        raise ProblemError("'normal' takes one coordinate of space.", f"Write normal({scope.coordinates[0]}).")
    return component(arguments[0].value)


def _ball(name: str, arguments: Sequence[Expr], space: Sequence[int]) -> Expr:
    """A disc lies in the first two coordinates of space, so that with a third it is a cylinder."""
    count = 2 if name == "disc" else len(space)
    if len(space) < count:
        raise ProblemError("A disc needs two coordinates of space.", "Write an inequality, such as 0.2 < x < 0.4.")
    if len(arguments) != count + 1:
        raise ProblemError(
            f"'{name}' takes {count + 1} arguments here, not {len(arguments)}.",
            f"Give the centre's {count} coordinates, then the radius. Decimals take a point, not a comma.",
        )
    *centre, radius = arguments
    if radius.op == "const" and not radius.value > 0:
        raise ProblemError(f"The radius of a {name} must be positive.", "It is the last argument.")
    return ball([coord(d) for d in space[:count]], centre, radius)


def _polygon(vertices: Sequence[Sequence[Expr]], space: Sequence[int]) -> Expr:
    """In the first two coordinates of space."""
    if len(space) < 2 or any(len(vertex) != 2 or any(x.op != "const" for x in vertex) for vertex in vertices):
        raise ProblemError(
            "A polygon takes pairs of numbers, and needs two coordinates of space.",
            "Write, for example, polygon((0, 0), (1, 0), (0, 1)).",
        )
    limits.enforce(len(vertices), limits.LEVELS, "The number of a polygon's vertices", "Use fewer.")
    return polygon(coord(space[0]), coord(space[1]), np.array([[x.value for x in vertex] for vertex in vertices]))
