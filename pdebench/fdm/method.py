"""The `fdm` method: rungs on finer and finer meshes."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from pdebench.errors import IllPosed, SolveError, Stagnation, Unsupported
from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.fronts import method as fronts
from pdebench.fdm.grids.meshes import Mesh
from pdebench.fdm.grids.rough import prefers_stencils
from pdebench.fdm.stage import Differentiable, Engine, GridRung, Stage
from pdebench.fdm.steady import Steady
from pdebench.fdm.time.marching import Marching, Unresolved
from pdebench.geometry.box import space_axes
from pdebench.problem.characteristics import is_first_order
from pdebench.problem.evolution import FirstOrder, first_order
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.structure import multipliers
from pdebench.solving.goal import Goal
from pdebench.solving.options import FdmOptions
from pdebench.solving.protocol import Rung, below_given_size
from pdebench.symbolic.program import Array

if TYPE_CHECKING:
    from pdebench.fdm.patches.mesh import Patches
    from pdebench.solving.families.audit import State

Rungs = Generator[Rung, None, str | None]

_STENCILS = {1: "three-point", 2: "five-point", 3: "seven-point"}
_MOST_FAILURES, _TOO_LARGE_TO_RETRY = 4, 20_000  # a mesh may be too coarse to have a solution at all
_COARSENING = {True: 2, False: 1.3}  # of the meshes that measure a given one's error: stencils, and spectral
_DISTINCT = 1.2  # times the nodes, at least, for a coarser mesh to tell anything
_OPTIMISM = 0.7  # the next mesh is tried if this share of its time, in proportion to its nodes, is left
_LEAST_SECONDS = 3e-9  # for each node and axis: a third of the fastest solve. In 10D even a first grid takes seconds.
_SPECTRAL_SHARE = 0.4  # of the time limit, for a first spectral march before stencils take over
_LONG_STRIP = 400  # spacings along two axes: a strip so long for its width would take thousands of patches
_OUTPUT_TIMES = 11
_CUT_ORDER = 4  # on a shape in three dimensions


class FiniteDifferences:
    def is_fixed(self, problem: Problem, options: FdmOptions) -> bool:
        return any(n and d != problem.time for d, n in enumerate(options.points_along(problem.coordinates)))

    def fitted(self, problem: Problem, options: FdmOptions, goal: Goal) -> Rungs | None:
        assert problem.inverse
        return self.rungs(problem, options, goal) if problem.inverse.is_square else None

    def slopes(self, *arguments: Any) -> Fields | None:
        from pdebench.fdm.inverse.slopes import slopes  # which forward problems never load

        return slopes(*arguments)

    def rungs(self, problem: Problem, options: FdmOptions, goal: Goal) -> Rungs:
        if problem.family:
            from pdebench.fdm.families.method import rungs  # which other problems never load

            return (yield from rungs(problem, options, goal, spectral_mesh))
        fixed, solver = self.is_fixed(problem, options), options.solver or "auto"
        chosen = options.order or ("2" if fixed or options.solver else "spectral")
        order = None if chosen == "spectral" else int(chosen)
        is_free = not (options.order or options.solver)
        if not (fixed or order or options.solver) and (patches := _first_patches(problem, goal)):
            ladder = _Ladder(problem, patches.plane.form, solver, options.points_along(problem.coordinates), goal)
            return (yield from ladder.climb(ladder.engine(), patches))
        if not problem.is_box:
            if options.order == "spectral" or solver == "transform":
                raise Unsupported("On a shape, 'fdm' takes no 'transform', and is 'spectral' only on its own patches.")
            order, is_free = order or _CUT_ORDER, False
        if is_free and not (order or problem.has_fronts) and prefers_stencils(problem):
            order, is_free = 2, False
        if is_free and problem.has_fronts and fronts.applies(problem):
            return (yield from fronts.rungs(problem, options, goal))
        # An initial value problem in a coordinate other than time takes a grid when a stencil is asked for.
        form = None if problem.time is None and (order or fixed or problem.inverse) else first_order(problem)
        if form and solver not in ("auto", "direct"):
            raise Unsupported(f"'{solver}' is for steady problems; this one is marched in time. Leave 'solver' out.")
        ladder = _Ladder(problem, form, solver, options.points_along(problem.coordinates), goal, options.omega)
        if fixed:
            return (yield from ladder.given(order))
        if form and len(problem.axes) > 1 and is_free:
            try:
                return (yield from ladder.spectral_within(_SPECTRAL_SHARE * goal.time_limit))
            except Unresolved:  # the solution is not smooth
                if is_first_order(problem) and fronts.applies(problem):
                    return (yield from fronts.rungs(problem, options, goal))
                order = 2
        return (yield from ladder.climb(ladder.engine(), ladder.first_mesh(order)))

    def singular_between(self, one: "State", other: "State", goal: Goal) -> bool:
        """For the audit of a family: whether the operator is singular anywhere between two of its members."""
        from pdebench.fdm.families.crossings import singular_between

        return singular_between([one, other], goal, spectral_mesh)


def spectral_mesh(problem: Problem) -> Discretisation | None:
    """The first one over all axes at once, time included. A shape has one only in the plane, and only if steady."""
    if problem.time is None and (patches := _first_patches(problem, Goal())):
        return patches
    return Mesh.first(problem, None, None, [None] * len(problem.axes)) if problem.is_box else None


def _first_patches(problem: Problem, goal: Goal) -> "Patches | None":
    """In the plane: for a shape, and for a box with a pressure or a curved interface if they take its equations."""
    is_thin = any(((f.hi - f.lo) > _LONG_STRIP * f.spacing).sum() > 1 for f in problem.features)
    follows_curves = problem.has_curves and not (problem.has_fronts or is_thin)
    is_wanted = not problem.is_box or multipliers(problem) or follows_curves
    space = space_axes(problem.axes)
    is_fourier = problem.is_box and problem.time is not None and all(problem.axes[d].periodic for d in space)
    if not is_wanted or is_fourier or len(space) != 2:
        return None
    from pdebench.fdm.patches.mesh import Patches  # which most boxes never load
    from pdebench.fdm.patches.plane import Plane

    try:
        return Patches.first(Plane(problem, goal.check_time))
    except SolveError:
        if problem.is_box:
            return None
        raise


@dataclass(frozen=True)
class _Ladder:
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
        return "The given 'points' cannot meet 'tol'. Raise 'points' or leave it out."

    def _coarser(self, engine: Engine, mesh: Discretisation) -> Iterator[Rung]:
        ratio = _COARSENING[bool(mesh.order)]
        for coarse in (mesh.scaled(ratio**-2), mesh.scaled(1 / ratio)):
            try:
                if _DISTINCT * coarse.nodes < mesh.nodes:
                    yield replace(self._rung(self._stage(engine, coarse)), doubt=below_given_size)
            except SolveError:
                continue

    def spectral_within(self, seconds: float) -> Rungs:
        """Raises `Unresolved` if not even the first, loose march gets through in that time."""
        assert self.form
        engine = Marching(self.problem, self.form, self.goal)
        engine.deadline = seconds
        stage = self._stage(engine, self.first_mesh(None))
        engine.deadline = inf
        yield self._rung(stage, adaptive=True)
        return (yield from self.climb(engine, engine.next_mesh(), climbed=True))

    def climb(self, engine: Engine, mesh: Discretisation | None, climbed: bool = False) -> Rungs:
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
            yield self._rung(stage, adaptive=not mesh.order)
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
            nodes[mesh.time] = np.linspace(time.lo, time.hi, self.points[mesh.time] or _OUTPUT_TIMES)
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
            gain=2.0 if mesh.order and 0 < mesh.dimension < 4 else 1.0,  # a halving gains 3 at order 2
            floor=stage.floor,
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
