"""From a test to a shape with its parts, or to the reason why it cannot be meshed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdebench import limits
from pdebench.errors import ProblemError
from pdebench.geometry.box import Box, in_words, lengths, sample
from pdebench.geometry.levels import is_quadric, levels_in
from pdebench.geometry.outline import Outline, outline, vertices
from pdebench.geometry.parts import Part
from pdebench.geometry.points import bisected
from pdebench.geometry.search import find_parts, parts_of_outline
from pdebench.geometry.shape import Shape
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

THINNEST = 1e-6
"""Of the box. A wall or a hole thinner than this is within a thousand times the rounding of typed positions."""

_NET_POINTS, _NET_PAIRS = 4096, 128  # that are tested, and pairs of them across the boundary
_BISECTIONS = 40  # bring a pair within a thousandth of the distance at which points coincide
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
    if any(not is_quadric(level, len(box)) for level in shape.levels.formulas):
        _check_complete(shape, [part for part in parts if not part.is_interface])
    if not parts:
        raise ProblemError(
            "The region is empty, or too thin to mesh: no point of the domain passes its test.",
            "Check 'not', 'and' and 'or', and that the shapes lie in the domain.",
        )
    _check_thickness(shape, parts)
    if drawn:
        _check_closed(drawn, box)
    windows = np.array([part.window for part in parts])
    shape = replace(shape, window=np.clip([windows[:, 0].min(axis=0), windows[:, 1].max(axis=0)], *shape.corners))
    return shape, parts, drawn


def _too_thin(box: Box, point: Array) -> ProblemError:
    return ProblemError(
        f"The shape is too thin to mesh near {in_words(box, point)}: under {THINNEST:g} of the domain.",
        "Widen it, close the gap, or fit the domain more tightly round it.",
    )


def _check_thickness(shape: Shape, parts: Sequence[Part]) -> None:
    """A part is too thin if the other side is that close all along it. A cusp or a narrow neck is not."""
    looks = [part.seen[:: max(1, len(part.seen) // _LOOKS)][1:] for part in parts]
    points, owners = np.concatenate(looks), np.repeat(np.arange(len(parts)), list(map(len, looks)))
    normals = np.concatenate(list(map(Part.normals, parts, looks))) * lengths(shape.box)
    steps = THINNEST * lengths(shape.box) * normals / np.linalg.norm(normals, axis=1, keepdims=True)
    is_within, is_beyond = shape.inside(points - steps), shape.inside(points + steps)
    for k, part in enumerate(parts):
        if len(looks[k]) and (~is_within | (is_beyond != part.is_interface))[owners == k].all():
            raise _too_thin(shape.box, part.middle)


def _check_closed(drawn: Outline, box: Box) -> None:
    """As many arcs of the boundary must leave each point as reach it."""
    boundary = [arc for arc in drawn.arcs if not arc.is_interface]
    for rays in vertices(boundary, lengths(box)):
        if 2 * sum(end for _, end in rays) != len(rays):
            raise _broken(box, boundary[rays[0][0]].ends[rays[0][1]])


def _check_complete(shape: Shape, parts: Sequence[Part]) -> None:
    """A level with no closed form may escape the search. But between inside and outside there is always a part."""
    points = sample(shape.box, _NET_POINTS)
    is_in = shape.inside(points)
    count = min(is_in.sum(), (~is_in).sum(), _NET_PAIRS)
    inner, _ = bisected(shape.inside, points[is_in][:count], points[~is_in][:count], _BISECTIONS)
    is_found, scale = np.zeros(count, bool), lengths(shape.box)[shape.space]
    for part in parts:
        is_near = np.full(count, not part.curves)
        for curve in part.curves:
            line = curve.at(np.linspace(0, 1, _NET_PAIRS))[:, shape.space] / scale
            gaps = np.abs(inner[:, None, shape.space] / scale - line).max(axis=2).min(axis=1)
            is_near |= gaps <= np.abs(np.diff(line, axis=0)).max()
        is_found[is_near] |= part.contains(inner[is_near])
    if not is_found.all():
        raise _broken(shape.box, inner[is_found.argmin()])


def _broken(box: Box, point: Array) -> ProblemError:
    return ProblemError(
        f"The boundary cannot be followed near {in_words(box, point)}: the shape is too thin to mesh there, "
        "or one of its inequalities is not smooth or not defined.",
        "Widen it, or build it from smooth inequalities joined by 'and' and 'or'.",
    )
