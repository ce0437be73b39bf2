"""The solution's sensitivities S = ∂u/∂y on the mesh of a forward solve. In a steady problem, J S = -∂F/∂y."""

import numpy as np

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.discretisation import points_of
from pdebench.fdm.inverse import tangent
from pdebench.fdm.inverse.forcing import Forcing, inverse_of
from pdebench.fdm.solvers.linear import Setting
from pdebench.fdm.stage import GridRung
from pdebench.problem.gauge import Fields
from pdebench.problem.governing import governing
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.solving.inverse.expansion import Expansion
from pdebench.solving.protocol import Rung

_SAFETY = 0.01  # of the precision, for an iterative solver


def slopes(rung: Rung, problem: Problem, expansion: Expansion, precision: float, goal: Goal) -> Fields | None:
    """As `predictions.Slopes`. The conservative scheme for shocks has none: they hold delta functions."""
    if not (isinstance(rung, GridRung) and rung.mesh):
        return None
    mesh = rung.mesh.posed(problem)
    if rung.is_marched:
        return tangent.marched(mesh, rung.evaluate, problem, expansion, precision, goal)
    u = rung.evaluate(points_of(mesh)).T.reshape(-1, *mesh.all_nodes().shape)
    system = mesh.system(governing(problem), u)
    solve, _ = inverse_of(Jacobian(system, u), Setting(mesh, problem.gauge, goal), expansion.size)
    forcing, columns = Forcing(system.blocks, expansion)(u), []
    for b in forcing.swapaxes(0, 1):
        goal.check_time()
        columns.append(-solve(b, _SAFETY * precision))
    return mesh.interpolant(np.concatenate(columns))
