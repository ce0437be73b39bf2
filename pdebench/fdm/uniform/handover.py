"""When uniform grids take over from a spectral march."""

from pdebench.errors import SolveError
from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.grids.meshes import Mesh
from pdebench.fdm.stage import Engine, Stage
from pdebench.fdm.time.schemes import is_diffusive
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.kinks import jumps_anywhere
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal


class TakenOver(Exception):
    """Ends a spectral march: a uniform grid has got through."""

    def __init__(self, engine: Engine, stage: Stage) -> None:
        self.engine, self.stage = engine, stage


class Handover:
    def __init__(self, problem: Problem, form: FirstOrder, goal: Goal) -> None:
        self.problem, self.form, self.goal = problem, form, goal
        self._offered = False

    def offer(self, mesh: Discretisation) -> None:
        """For a spectral mesh that cannot keep up. The first time, a coarse uniform grid tries the whole march."""
        is_first, self._offered = not self._offered, True
        if not (is_first and isinstance(mesh, Mesh) and self._applies(mesh)):
            return
        from pdebench.fdm.uniform.engine import UniformGrids  # which loads the compiler

        try:
            engine = UniformGrids(self.problem, self.form, self.goal)
            stage = engine.first_stage(mesh)
        except SolveError:
            return
        raise TakenOver(engine, stage)

    def _applies(self, mesh: Mesh) -> bool:
        """Diffusion in a plane, with smooth data: wide stencils gain nothing on a jump."""
        problem, form = self.problem, self.form
        is_smooth = not (jumps_anywhere(problem) or any(problem.axes[d].breaks for d in mesh.space))
        is_smooth = is_smooth and not any(clash.jump for clash in problem.clashes)
        is_plain = form.is_plain(len(problem.unknowns)) and not any(form.algebraic) and not form.components[-1][1]
        return mesh.dimension == 2 and is_smooth and is_plain and is_diffusive(form)
