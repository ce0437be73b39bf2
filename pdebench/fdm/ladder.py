"""Rungs on finer and finer meshes of one kind."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from pdebench.errors import IllPosed, SolveError, Stagnation, Unsupported
from pdebench.fdm.discretisation import Cut, Discretisation
from pdebench.fdm.grids.meshes import Mesh
from pdebench.fdm.stage import OUTPUT_TIMES, TOO_FEW_POINTS, Differentiable, Engine, GridRung, Stage
from pdebench.fdm.steady import Steady
from pdebench.fdm.time.marching import Marching, Unresolved
from pdebench.fdm.uniform.handover import Handover, TakenOver
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.solving.protocol import Rung, below_given_size
from pdebench.symbolic.program import Array

Rungs = Generator[Rung, None, str | None]

_STENCILS = {1: "three-point", 2: "five-point", 3: "seven-point"}
_MOST_FAILURES, _TOO_LARGE_TO_RETRY = 4, 20_000  # a mesh may be too coarse to have a solution at all
_COARSENING = {True: 2, False: 1.3}  # of the meshes that measure a given one's error: stencils, and spectral
_DISTINCT = 1.2  # times the nodes, at least, for a coarser mesh to tell anything
_OPTIMISM = 0.7  # the next mesh is tried if this share of its time, in proportion to its nodes, is left
_LEAST_SECONDS = 3e-9  # for each node and axis: a third of the fastest solve. In 10D even a first grid takes seconds.


@dataclass(frozen=True)
class Ladder:
    problem: Problem
    form: FirstOrder | None  # if it is marched
    solver: str
    points: list[int | None]
    goal: Goal
    omega: float | None = None

    def engine(self) -> Engine:
        problem, goal = self.problem, self.goal
        if problem.inverse:
            from pdebench.fdm.inverse.bordered import Bordered  # which forward problems never load

            return Bordered(problem, goal)
        return Marching(problem, self.form, goal) if self.form else Steady(problem, self.solver, goal, self.omega)

    def first_mesh(self, order: int | None) -> Discretisation:
        """Axes that `points` leaves out get as many nodes as the largest that it gives."""
        most = max((n or 0 for d, n in enumerate(self.points) if d != self.problem.time), default=0)
        counts = [n or most or None for n in self.points]
        if order and not self.problem.is_box:
            from pdebench.fdm.cut.mesh import CutGrid  # which boxes never load

            return CutGrid.first(self.problem, self.form, self.goal, order, counts)
        return Mesh.first(self.problem, order, self.form.time if self.form else None, counts)

    def given(self, order: int | None) -> Rungs:
        """The mesh that the user gave. Under a tolerance, two coarser ones measure its error."""
        engine, mesh = self.engine(), self.first_mesh(order)
        self._check_memory(engine, mesh)
        if self.form or not self.goal.refines:
            engine.prepare(mesh)
        if self.goal.refines:
            yield from self._coarser(engine, mesh)
        yield self._rung(self._stage(engine, mesh))
        return TOO_FEW_POINTS

    def _coarser(self, engine: Engine, mesh: Discretisation) -> Iterator[Rung]:
        ratio = _COARSENING[bool(mesh.order)]
        for coarse in (mesh.scaled(ratio**-2), mesh.scaled(1 / ratio)):
            try:
                if _DISTINCT * coarse.nodes < mesh.nodes:
                    yield replace(self._rung(self._stage(engine, coarse)), doubt=below_given_size)
            except SolveError:
                continue

    def spectral_within(self, seconds: float) -> Rungs:
        """Raises `Unresolved` if not even the first, loose march gets through in that time.

        Where that march outgrows its time or its nodes, uniform grids take over if they can.
        """
        assert self.form
        engine = Marching(self.problem, self.form, self.goal)
        engine.deadline, engine.when_outgrown = seconds, Handover(self.problem, self.form, self.goal).offer
        try:
            stage = self._stage(engine, self.first_mesh(None))
        except TakenOver as taken:
            yield self._rung(taken.stage, adaptive=True)
            return (yield from self.climb(taken.engine, taken.engine.next_mesh(), climbed=True, adaptive=True))
        engine.deadline, engine.when_outgrown = inf, lambda mesh: None
        yield self._rung(stage, adaptive=True)
        return (yield from self.climb(engine, engine.next_mesh(), climbed=True))

    def climb(
        self, engine: Engine, mesh: Discretisation | None, climbed: bool = False, adaptive: bool = False
    ) -> Rungs:
        failures = 0
        while mesh:
            started = self.goal.elapsed()
            try:
                stage = self._stage(engine, mesh)
            except (Unsupported, Stagnation, IllPosed):
                raise
            except SolveError as error:
                failures += 1
                can_retry = mesh.dimension and (mesh.order or not self.form) and mesh.nodes < _TOO_LARGE_TO_RETRY
                if can_retry and failures <= _MOST_FAILURES:
                    mesh = mesh.finer(None)
                    continue
                if climbed and isinstance(error, Unresolved):
                    return f"At a tighter tolerance: {error}"
                raise
            seconds, climbed = self.goal.elapsed() - started, True
            yield self._rung(stage, adaptive=adaptive or not mesh.order)
            if stage.end:
                return stage.end
            if mesh := engine.next_mesh():
                self.goal.check_time(_OPTIMISM * seconds * mesh.nodes / stage.mesh.nodes)
        return "Finer grids and shorter steps no longer change the solution."

    def _check_memory(self, engine: Engine, mesh: Discretisation) -> None:
        seconds = _LEAST_SECONDS * mesh.nodes * mesh.dimension
        self.goal.afford(f"A grid of {mesh.shape} nodes", engine.bytes_needed(mesh), seconds)

    def _stage(self, engine: Engine, mesh: Discretisation) -> Stage:
        self._check_memory(engine, mesh)
        self.goal.report(f"{mesh.shape} nodes")
        return engine.stage(mesh)

    def _lines(self, mesh: Mesh) -> list[Array]:
        nodes = [line.nodes for line in mesh.grid]
        if mesh.time is not None:
            time = self.problem.axes[mesh.time]
            nodes[mesh.time] = np.linspace(time.lo, time.hi, self.points[mesh.time] or OUTPUT_TIMES)
        return nodes

    def _rung(self, stage: Stage, adaptive: bool = False) -> Rung:
        mesh, problem = stage.mesh, self.problem
        scheme = f"order {mesh.order}" if mesh.order else "spectral" if isinstance(mesh, Mesh) else "spectral patches"
        if mesh.order == 2 and max(map(max, problem.orders)) <= 2:
            scheme = _STENCILS.get(mesh.dimension, scheme)
        return GridRung(
            stage.fields,
            size=mesh.nodes * len(problem.unknowns),
            scheme=f"{scheme}, {stage.solver}" if mesh.dimension else stage.solver,
            shape=mesh.shape or "adaptive",
            steps=stage.steps,
            spacing=mesh.spacing,
            nodes=self._lines(mesh) if isinstance(mesh, Mesh) else None,
            gain=stage.gain or _gain(mesh),
            floor=stage.floor,
            mean_floor=stage.mean_floor,
            solved=stage.solved,
            doubt=lambda tol: stage.doubt(),
            derivative=stage.fields.derivative if isinstance(stage.fields, Differentiable) else None,
            holds=mesh.holds if adaptive else None,
            omega=stage.omega,
            residuals=stage.residuals,
            fit=stage.fit,
            mesh=mesh,
            is_marched=bool(self.form),
        )


def _gain(mesh: Discretisation) -> float:
    """At order 2, a halving gains 3. Past three dimensions a cut grid's width falls by 1.25 or so, which gains 0.56."""
    if mesh.dimension > 3 and isinstance(mesh, Cut):
        return 0.5
    return 2.0 if mesh.order and 0 < mesh.dimension < 4 else 1.0
