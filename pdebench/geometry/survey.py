"""From a test to a shape with its parts, or to the reason why it cannot be meshed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdebench import limits
from pdebench.errors import ProblemError
from pdebench.geometry.box import Box, lengths, space_axes
from pdebench.geometry.levels import levels_in
from pdebench.geometry.outline import Outline, outline, vertices
from pdebench.geometry.parts import Part, find_parts, parts_of_outline
from pdebench.geometry.shape import Shape
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

THINNEST = 1e-6
"""Of the box. A wall or a hole thinner than this is within a thousand times the rounding of typed positions."""

_LOOKS = 8  # points of each part at which the thickness is tried


def survey(
    box: Box, test: Expr, rules: Sequence[tuple[Expr, Expr]] = (), data: Sequence[Expr] = ()
) -> tuple[Shape, list[Part], Outline | None]:
    """The parts include the interfaces at which the `data` switch. Only a plane region has an outline."""
    shape, selectors, drawn = Shape(box, test), [selector for selector, _ in rules], None
    count = len(levels_in([test, *selectors, *data], box))
    limits.enforce(count, limits.LEVELS, "The number of edges and inequalities in the shapes", "Use fewer.")
    if len(shape.space) == 2:
        parts, drawn = parts_of_outline(shape, selectors, outline(shape, rules, data))
    else:
        parts = find_parts(shape, selectors, data)
    if not parts:
        raise ProblemError(
            "The region is empty, or too thin to mesh: no point of the domain passes its test.",
            "Check 'not', 'and' and 'or', and that the shapes lie in the domain.",
        )
    for part in parts:
        _check_thickness(part)
    if drawn:
        _check_closed(drawn, box)
    windows = np.array([part.window for part in parts])
    shape = replace(shape, window=np.clip([windows[:, 0].min(axis=0), windows[:, 1].max(axis=0)], *shape.corners))
    return shape, parts, drawn


def _too_thin(box: Box, point: Array) -> ProblemError:
    near = ", ".join(f"{box[d].name} = {point[d]:.6g}" for d in space_axes(box))
    return ProblemError(
        f"The shape is too thin to mesh near {near}: under {THINNEST:g} of the domain.",
        "Widen it, close the gap, or fit the domain more tightly round it.",
    )


def _check_thickness(part: Part) -> None:
    """A part is too thin if the other side is that close all along it. A cusp or a narrow neck is not."""
    shape, points = part.shape, part.seen[:: max(1, len(part.seen) // _LOOKS)][1:]
    normals = part.normals(points) * lengths(shape.box)
    steps = THINNEST * lengths(shape.box) * normals / np.linalg.norm(normals, axis=1, keepdims=True)
    is_thin = ~shape.inside(points - steps) | (shape.inside(points + steps) != part.is_interface)
    if len(points) and is_thin.all():
        raise _too_thin(shape.box, part.middle)


def _check_closed(drawn: Outline, box: Box) -> None:
    """As many arcs of the boundary must leave each point as reach it. Else some were too close to be told apart."""
    boundary = [arc for arc in drawn.arcs if not arc.is_interface]
    for rays in vertices(boundary, lengths(box)):
        if 2 * sum(end for _, end in rays) != len(rays):
            raise _too_thin(box, boundary[rays[0][0]].ends[rays[0][1]])
