"""A family by finite differences: members at chosen values, interpolated, and where it can be on one mesh."""

from collections.abc import Generator
from contextlib import suppress

from pdebench.errors import SolveError
from pdebench.fdm.families.joining import FirstMesh, Joining
from pdebench.fdm.families.projection import NotAffine, Projection
from pdebench.problem.affine import affine_form
from pdebench.problem.model import Problem
from pdebench.problem.posing import Posing
from pdebench.solving.families.interpolation import Interpolation
from pdebench.solving.goal import Goal
from pdebench.solving.options import FdmOptions
from pdebench.solving.protocol import Rung


def rungs(problem: Problem, options: FdmOptions, goal: Goal, first_mesh: FirstMesh) -> Generator[Rung, None, str]:
    assert problem.family
    posing, mesh = Posing(problem, problem.family), None
    with suppress(SolveError):  # stencils may take a shape that patches do not
        mesh = None if problem.has_fronts else first_mesh(posing.typical)
    is_spectral = options.order in (None, "spectral") and not (options.solver or options.points)
    suits_basis = is_spectral and problem.linear and not problem.evolution
    if mesh and suits_basis and (affine := affine_form(problem, problem.family)):
        with suppress(NotAffine):
            return (yield from Projection(posing, affine, goal).rungs(mesh))
    return (yield from Interpolation(posing, "fdm", options, goal, Joining(mesh) if mesh else None).rungs())
