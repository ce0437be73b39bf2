"""Which unknowns of a flow are its velocity."""

from pdebench.geometry.box import space_axes
from pdebench.problem.model import Problem
from pdebench.problem.structure import multipliers
from pdebench.symbolic.expression import fields_in


def velocity_of(problem: Problem) -> dict[str, str]:
    """By coordinate of space: the unknown whose derivative along it stands in the constraint of a pressure."""
    space, pressures = space_axes(problem.axes), multipliers(problem)
    for equation in problem.equations if pressures and len(space) > 1 else ():
        variables = fields_in(equation.expanded)
        along = {v.alpha.index(1): v.unknown for v in variables if v.order == 1}
        is_constraint = all(v.order <= 1 and v.unknown not in pressures for v in variables)
        if is_constraint and sorted(along) == space and len(set(along.values())) == len(space):
            return {problem.coordinates[d]: problem.unknowns[along[d]] for d in space}
    return {}
