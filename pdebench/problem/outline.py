"""The outline of any problem in the plane, a plain box's too."""

from dataclasses import replace

from pdebench.geometry.outline import Outline, outline
from pdebench.geometry.selection import on_face
from pdebench.geometry.shape import Shape
from pdebench.problem.model import Problem


def outline_of(problem: Problem) -> Outline:
    """For two coordinates of space, with or without time. On a plain box each arc's `part` is a `Face`."""
    if problem.outline:
        return problem.outline
    shape = Shape(problem.axes)
    rules = [(on_face(c.region), c.residual) for c in problem.conditions_on(*shape.faces)]
    arcs, corners = outline(shape, rules, [equation.residual for equation in problem.equations])
    faces = dict(zip(shape.levels.formulas, shape.faces, strict=True))
    return Outline([arc if arc.is_interface else replace(arc, part=faces[arc.level]) for arc in arcs], corners)
