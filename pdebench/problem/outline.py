"""The parts and the outline of any problem, a plain box's too."""

from dataclasses import replace

from pdebench.geometry.outline import Outline
from pdebench.geometry.parts import Part
from pdebench.geometry.selection import on_face
from pdebench.geometry.shape import Shape
from pdebench.geometry.survey import survey
from pdebench.problem.model import Problem
from pdebench.symbolic.expression import ONE


def survey_box(problem: Problem) -> tuple[Shape, list[Part], Outline | None]:
    """As `survey`, whose `ProblemError` it raises where the data's curves cannot be traced."""
    rules = [(on_face(c.region), c.residual) for c in problem.conditions_on(*Shape(problem.axes).faces)]
    return survey(problem.axes, ONE, rules, [equation.residual for equation in problem.equations])


def outline_of(problem: Problem) -> Outline:
    """For two coordinates of space, with or without time. On a plain box each arc's `part` is a `Face`."""
    if problem.outline:
        return problem.outline
    _, parts, drawn = survey_box(problem)
    assert drawn
    faces = {part.level: part.face for part in parts}
    return Outline([a if a.is_interface else replace(a, part=faces[a.level]) for a in drawn.arcs], drawn.corners)
