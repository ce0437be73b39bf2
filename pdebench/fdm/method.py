"""The `fdm` method: rungs on finer and finer meshes."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from pdebench.errors import SolveError, Stagnation, Unsupported
from pdebench.fdm.assembly.laws import evolution
from pdebench.fdm.grids.meshes import Mesh, highest_modes
from pdebench.fdm.stage import Stage
from pdebench.fdm.steady import Steady
from pdebench.fdm.time import spacetime
from pdebench.fdm.time.marching import Marching
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.solving.options import FdmOptions
from pdebench.solving.protocol import Rung, below_given_size

_STENCILS = {1: "three-point", 2: "five-point", 3: "seven-point"}
_ROUND_OFF = "The solution is resolved to round-off. Raise 'tol'."
_MOST_FAILURES = 4  # a mesh may be too coarse to have a solution at all


class FiniteDifferences:
    def is_fixed(self, problem: Problem, options: FdmOptions) -> bool:
        given = options.points_along(problem.coordinates)
        return any(n and name != "t" for n, name in zip(given, problem.coordinates, strict=True))

    def rungs(self, problem: Problem, options: FdmOptions, goal: Goal) -> Generator[Rung, None, str | None]:
        fixed, solver = self.is_fixed(problem, options), options.solver or "auto"
        chosen = options.order or ("2" if fixed or options.solver else "spectral")
        order = None if chosen == "spectral" else int(chosen)
        # An initial value problem in a coordinate other than t takes a grid when a stencil is asked for.
        gridded = "t" not in problem.coordinates and (order is not None or fixed)
        marched = None if gridded else evolution(problem)
        if marched and solver not in ("auto", "direct"):
            raise Unsupported(f"'{solver}' is for steady problems; this one is marched in time. Leave 'solver' out.")
        engine = Marching(problem, marched, goal) if marched else Steady(problem, solver, goal)
        points = options.points_along(problem.coordinates)
        most = max((n or 0 for n, name in zip(points, problem.coordinates, strict=True) if name != "t"), default=0)
        mesh = Mesh.first(problem, order, marched.axis if marched else None, [n or most or None for n in points])
        if not goal.refines:
            _check_memory(engine, mesh, goal)
            engine.prepare(mesh)
            yield _rung(mesh, _stage(engine, mesh, goal), points)
            return None
        if fixed:
            yield from _up_to(engine, mesh, goal, points)
            return "The given 'points' cannot meet 'tol'. Raise 'points' or leave it out."
        reached = np.inf
        if marched and options.order is None and order is None:
            for whole, stage in spacetime.stages(problem, marched, goal):
                yield _rung(whole, stage, points)
                if stage.last:
                    return _ROUND_OFF
                reached = highest_modes(stage.function)
        return (yield from _climb(engine, mesh, goal, points, reached))


def _check_memory(engine: Steady | Marching, mesh: Mesh, goal: Goal) -> None:
    if (needed := engine.bytes_needed(mesh)) > goal.memory:
        raise MemoryError(f"A grid of {mesh.shape} nodes needs about {needed / 1e9:.3g} GB")


def _stage(engine: Steady | Marching, mesh: Mesh, goal: Goal) -> Stage:
    _check_memory(engine, mesh, goal)
    goal.report(f"{mesh.shape} nodes")
    return engine.stage(mesh)


def _up_to(engine: Steady | Marching, mesh: Mesh, goal: Goal, points: list[int | None]) -> Iterator[Rung]:
    """Two coarser meshes, which measure the error of the given one."""
    ratio = 2 if mesh.order else 1.3
    for coarse in (mesh.scaled(ratio**-2), mesh.scaled(1 / ratio)):
        try:
            if coarse.nodes < mesh.nodes / 1.2:
                yield replace(_rung(coarse, _stage(engine, coarse, goal), points), doubt=below_given_size)
        except SolveError:
            continue
    if isinstance(engine, Marching):
        engine.prepare(mesh)
    yield _rung(mesh, _stage(engine, mesh, goal), points)


def _climb(
    engine: Steady | Marching, mesh: Mesh, goal: Goal, points: list[int | None], reached: float
) -> Generator[Rung, None, str]:
    """Rungs that cannot be better than `reached` only lead the refinement."""
    failures = confirmations = 0
    while True:
        started = goal.elapsed()
        try:
            stage = _stage(engine, mesh, goal)
        except SolveError as error:
            failures += 1
            if isinstance(error, Unsupported | Stagnation) or failures > _MOST_FAILURES or mesh.nodes > 20_000:
                raise
            if isinstance(engine, Marching):
                engine.sizes = None  # the coarser mesh may be the one that was wrong
            mesh = mesh.finer(None, 0)
            continue
        seconds = goal.elapsed() - started
        if reached == np.inf or max(stage.noise, highest_modes(stage.function, mesh.time)) < reached:
            yield _rung(mesh, stage, points)
        size = float(np.abs(stage.function.values).max())
        finer = mesh.finer(stage.function, max(goal.tolerance(size) / 30, 2e-15 * size, stage.noise))
        if finer.nodes == mesh.nodes and isinstance(engine, Steady):  # resolved, but the ladder wants to see it
            finer, confirmations = mesh.scaled(1.1), confirmations + 1
        if stage.last or confirmations > 2:
            return _ROUND_OFF
        goal.check_time(0.7 * seconds * finer.nodes / mesh.nodes)
        mesh = finer


def _doubt(mesh: Mesh, stage: Stage, tol: float) -> str | None:
    """A front can lie between the points at which rungs are compared, but it cannot hide from the highest modes."""
    if not mesh.problem.clashes and highest_modes(stage.function, mesh.time) > tol / 3:
        return "The grid does not resolve the solution everywhere."
    return stage.doubt(tol) if stage.doubt else None


def _rung(mesh: Mesh, stage: Stage, points: list[int | None]) -> Rung:
    function, problem = stage.function, mesh.problem
    scheme = f"order {mesh.order}" if mesh.order else "spectral"
    if mesh.order == 2 and max(map(max, problem.orders)) <= 2:
        scheme = _STENCILS.get(len(mesh.space), scheme)
    nodes = [line.nodes for line in function.grid]
    for d, axis in enumerate(problem.axes):
        if d == mesh.time or (axis.name == "t" and points[d] and mesh.order is None):
            nodes[d] = np.linspace(axis.lo, axis.hi, points[d] or 11)
    return Rung(
        function,
        size=mesh.nodes * len(problem.unknowns),
        scheme=f"{scheme}, {stage.solver}" if mesh.space else stage.solver,
        shape=mesh.shape or "adaptive",
        steps=stage.steps,
        spacing=mesh.spacing,
        nodes=nodes,
        gain=2.0 if mesh.order and 0 < len(mesh.space) < 4 else 1.0,
        solved=stage.solved,
        doubt=partial(_doubt, mesh, stage),
    )
