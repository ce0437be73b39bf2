"""The built-in shapes: disc(x0, y0, r), ball(x0, y0, z0, r) and polygon((x0, y0), ...)."""

from collections.abc import Sequence

import numpy as np

from pdebench import limits
from pdebench.errors import ProblemError
from pdebench.geometry.figures import ball, polygon
from pdebench.symbolic.expression import Expr, coord


def read_ball(name: str, arguments: Sequence[Expr], space: Sequence[int]) -> Expr:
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


def read_polygon(vertices: Sequence[Sequence[Expr]], space: Sequence[int]) -> Expr:
    """In the first two coordinates of space."""
    if len(space) < 2 or any(len(vertex) != 2 or any(x.op != "const" for x in vertex) for vertex in vertices):
        raise ProblemError(
            "A polygon takes pairs of numbers, and needs two coordinates of space.",
            "Write, for example, polygon((0, 0), (1, 0), (0, 1)).",
        )
    limits.enforce(len(vertices), limits.LEVELS, "The number of a polygon's vertices", "Use fewer.")
    return polygon(coord(space[0]), coord(space[1]), np.array([[x.value for x in vertex] for vertex in vertices]))
