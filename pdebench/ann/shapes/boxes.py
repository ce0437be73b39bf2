"""A box as a shape, so that its corners, the jumps in its data and its curved interfaces are known."""

from dataclasses import replace

from pdebench.problem.contacts import find_contacts
from pdebench.problem.model import Constraint, Problem
from pdebench.problem.outline import survey_box


def as_shape(problem: Problem) -> Problem:
    """A shape stays as it is."""
    if not problem.is_box:
        return problem
    in_time = tuple(c for c in problem.conditions if c.region.coordinate.is_time)
    shape, parts, outline = survey_box(problem)
    boundary = tuple(part for part in parts if not part.is_interface)
    return replace(
        problem,
        shape=shape,
        parts=boundary,
        outline=outline,
        conditions=in_time,
        part_conditions=tuple(
            Constraint(c.residual, part, c.text)
            for c in problem.conditions
            for part in boundary
            if part.face == c.region
        ),
        contacts=find_contacts(problem, [part for part in parts if part.is_interface]),
    )
