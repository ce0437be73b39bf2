"""A box as a shape, so that its corners, the jumps in its data and its curved interfaces are known."""

from dataclasses import replace

from pdebench.geometry.selection import on_face
from pdebench.geometry.survey import survey
from pdebench.problem.contacts import find_contacts
from pdebench.problem.model import Constraint, Problem
from pdebench.symbolic.expression import ONE


def as_shape(problem: Problem) -> Problem:
    """For a steady problem. A shape stays as it is."""
    if not problem.is_box:
        return problem
    rules = [(on_face(c.region), c.residual) for c in problem.conditions]
    shape, parts, outline = survey(problem.axes, ONE, rules, [equation.residual for equation in problem.equations])
    boundary = tuple(part for part in parts if not part.is_interface)
    return replace(
        problem,
        shape=shape,
        parts=boundary,
        outline=outline,
        conditions=(),
        part_conditions=tuple(
            Constraint(c.residual, part, c.text)
            for c in problem.conditions
            for part in boundary
            if part.face == c.region
        ),
        contacts=find_contacts(problem, [part for part in parts if part.is_interface]),
    )
