"""The size of each uniform grid, and the error that its march may make."""

from dataclasses import replace
from math import inf, log

import numpy as np

from pdebench.errors import Unsupported
from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.grids.meshes import Mesh
from pdebench.fdm.stage import Stage
from pdebench.fdm.time.control import Control
from pdebench.fdm.uniform.ghosts import walls_of
from pdebench.fdm.uniform.instructions import Instructions
from pdebench.fdm.uniform.kernels import REACH
from pdebench.fdm.uniform.marching import SINGLE, March
from pdebench.fdm.uniform.recording import HELD
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.model import Problem
from pdebench.problem.pieces import needed_spacing
from pdebench.solving.goal import Goal

_NAME, _ORDER = "explicit Runge–Kutta", 2 * REACH
_FIRST, _FIRST_NODES = 0.7, 10_000  # of the spectral mesh's nodes on each axis, for a first grid of up to so many
_FEWEST = 4 * REACH  # intervals on an axis
_GRADED = 5  # times its mean density: a spectral mesh that is somewhere so fine follows what one spacing cannot
_FIRST_STEPS = 4000, 1000  # on a first grid of the usual size, and on a large one: with more, the equation is stiff
_FIRST_SHARE = 1e-3  # of the range, while the roughness is not known
_LOOSEST = 8e-3  # of the range, on the first grid. It falls with the spacing even if the roughness does not.
_TIME_SHARE = 0.2  # of the roughness in space, which is about that error at the worst node
_TIGHTEST = 1e-12  # of the range: round-off
_GROWTH, _LEAST_GROWTH = 1.4, 1.15  # of each axis from one grid to the next
_PAIRED_GROWTH = 1.2  # the least for which two more marches beat one: the last is a little coarser, but better known
_LEAST_ORDER = 3.5  # with which errors are taken to fall: walls in a flow, and fronts of one cell, do little better
_SKEW = 1.15  # the most by which the rougher axis gains on that
_USED = 0.8  # of the time that is left, by the last march. The rest is for a wrong guess and the audit.
_HELD_SHARE = 0.25  # of the memory, for a march's history: the one before it is still held
_WORKING_BYTES = 16 * HELD  # for each value: the states that are held, their modes, and the stages
_DOUBLE_COST = 1.6  # of double precision, against single


class UniformGrids:
    """An `Engine`. Raises `Unsupported` for equations and conditions that the compiled loops do not hold."""

    def __init__(self, problem: Problem, form: FirstOrder, goal: Goal) -> None:
        self.problem, self.goal, self.control = problem, goal, Control(problem, form, goal)
        space = [d for d in range(len(problem.axes)) if d != form.time]
        self.code = Instructions([own.equation for own in form.governing], space, form.time)
        self.walls = walls_of(problem, form)
        self.control.share = _FIRST_SHARE
        self._marches: list[tuple[int, int, float]] = []  # the nodes, steps and roughness of each

    def first_stage(self, spectral: Mesh) -> Stage:
        """From the mesh that a spectral march has reached. Raises `SolveError` where that should go on instead."""
        points: list[int | None] = [None] * len(self.problem.axes)
        shrink = min(_FIRST, (_FIRST_NODES / spectral.nodes) ** 0.5)
        for d in spectral.space:
            axis, pieces = self.problem.axes[d], spectral.partitions[d]
            needed, count = axis.length / needed_spacing(self.problem, d, axis.lo, axis.hi), sum(pieces.counts)
            finest = axis.length * np.divide(pieces.counts, np.diff(pieces.edges)).max()
            if max(finest, needed) > _GRADED * count:
                raise Unsupported("The solution needs a graded mesh.")
            points[d] = 1 + round(max(shrink * count, needed, _FEWEST))
        mesh = Mesh.first(self.problem, _ORDER, spectral.time, points)
        if self.bytes_needed(mesh) > self.goal.memory:
            raise Unsupported("A uniform grid does not fit.")
        return self.stage(mesh)

    def bytes_needed(self, mesh: Discretisation) -> float:
        return float(mesh.nodes * len(self.problem.unknowns) * _WORKING_BYTES)

    def prepare(self, mesh: Discretisation) -> None:
        """Never needed: these grids choose their own sizes."""

    def stage(self, mesh: Discretisation) -> Stage:
        assert isinstance(mesh, Mesh)
        most = _FIRST_STEPS[mesh.nodes > 2 * _FIRST_NODES]
        self.control.bounds.forget()
        march = March(mesh, self.code, self.walls, self.control, inf if self._marches else most)
        march.run()
        self._mesh, self._roughness = mesh, np.maximum(march.roughness, _TIGHTEST)
        self._seconds, self._bytes = self.goal.elapsed() - march.started, march.trajectory.history.nbytes
        self._marches.append((mesh.nodes, march.count, self._roughness.max()))
        gain = (mesh.nodes / self._marches[-2:][0][0]) ** (_LEAST_ORDER / 2) - 1
        floor, mean_floor = self.control.finish(), np.sqrt(march.mean_squares)
        return Stage(mesh, march.trajectory, _NAME, march.count, floor=floor, mean_floor=mean_floor, gain=gain)

    def next_mesh(self) -> Discretisation | None:
        if self.control.share <= _TIGHTEST:
            return None
        growth = self._growth()
        self.control.share = self._share(growth)
        skew = np.clip((self._roughness[0] / self._roughness[1]) ** (0.5 / _ORDER), 1 / _SKEW, _SKEW)
        skew = np.clip(skew, growth**-0.5, growth**0.5)  # each axis must grow, or two grids would share its error
        partitions = list(self._mesh.partitions)
        for d, factor in zip(self._mesh.space, (growth * skew, growth / skew), strict=True):
            partitions[d] = partitions[d].scaled(factor, _FEWEST)
        return replace(self._mesh, partitions=partitions)

    def _powers(self) -> tuple[float, float]:
        """Those of the growth with which the steps have risen in number, and the roughness has fallen."""
        if len(self._marches) < 2:
            return 1.5, 3.0
        nodes, steps, roughness = map(log, np.divide(self._marches[-1], self._marches[-2]))
        return float(np.clip(2 * steps / nodes, 1, 2)), float(np.clip(-2 * roughness / nodes, 1, _ORDER))

    def _share(self, growth: float) -> float:
        """The error in time follows the one that is expected in space."""
        expected = _TIME_SHARE * self._roughness.max() * growth ** -self._powers()[1]
        loosest = _LOOSEST * (self._marches[0][0] / self._mesh.nodes) ** 0.5 / growth
        return float(max(min(expected, loosest), _TIGHTEST))

    def _growth(self) -> float:
        """The usual one, or that with which the last two marches, or the last one, take the time and memory left."""
        power = 2 + min(self._powers()[0] + 0.3, 2)  # diffusion limits the step more on each finer grid
        seconds, size = self._seconds, self._bytes
        if self.control.share > SINGLE >= self._share(_GROWTH):
            seconds *= _DOUBLE_COST
        in_time, in_memory = _USED * self.goal.remaining() / seconds, _HELD_SHARE * self.goal.memory / size
        self.goal.afford("A finer march", size * _LEAST_GROWTH**power / _HELD_SHARE, seconds * _LEAST_GROWTH**power)
        in_pair = min((0.25 + in_time) ** 0.5 - 0.5, in_memory**0.5)  # the x with x + x² = in_time, and x² in memory
        growth = in_pair ** (1 / power)
        if growth < _PAIRED_GROWTH:
            growth = min(in_time, in_memory) ** (1 / power)
        return float(np.clip(growth, _LEAST_GROWTH, _GROWTH))
