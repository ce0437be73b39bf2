"""A family by finite differences: members at chosen values, interpolated, and where it can be on one mesh."""

from collections.abc import Generator
from contextlib import suppress

from pdebench.errors import SolveError
from pdebench.fdm.families.joining import FirstMesh, Joining
from pdebench.problem.model import Problem
from pdebench.solving.families.interpolation import Interpolation
from pdebench.solving.families.members import member_at
from pdebench.solving.goal import Goal
from pdebench.solving.options import FdmOptions
from pdebench.solving.protocol import Rung


def rungs(problem: Problem, options: FdmOptions, goal: Goal, first_mesh: FirstMesh) -> Generator[Rung, None, str]:
    assert problem.family
    mesh = None
    with suppress(SolveError):  # stencils may take a shape that patches do not
        mesh = None if problem.has_fronts else first_mesh(member_at(problem.family, problem.family.centre))
    return Interpolation(problem, "fdm", options, goal, Joining(mesh) if mesh else None).rungs()
