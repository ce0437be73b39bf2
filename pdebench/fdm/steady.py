"""Solving on a grid over all axes at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdebench.errors import SINGULAR, SolveError, Stagnation, Unsupported
from pdebench.fdm.assembly.convection import stabilised
from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.assembly.laws import steady_laws
from pdebench.fdm.assembly.system import System
from pdebench.fdm.grids.grid import GridFunction, spread, tabulate
from pdebench.fdm.grids.meshes import Mesh
from pdebench.fdm.solvers.linear import candidates, make_solver
from pdebench.fdm.solvers.newton import Root, find_root
from pdebench.fdm.stage import Stage
from pdebench.problem.model import Problem
from pdebench.problem.trial import starting_guess
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_ITERATION_SHARE = 2e-4
"""The iteration error aimed at, as a share of the predicted discretisation error: five times below 0.1%."""


@dataclass
class _Solved:
    mesh: Mesh
    system: System
    function: GridFunction
    problem: Problem
    goal: Goal

    @cached_property
    def size(self) -> float:
        return float(np.abs(self.function.values).max())

    @cached_property
    def _jacobian(self) -> Jacobian:
        return Jacobian(self.system, self.function.values)

    @cached_property
    def _stiffness(self) -> Array:
        """On each equation's rows, the residual that a change of 1 across the box would leave."""
        result = np.zeros(self.system.shape)
        lengths = np.array([axis.length for axis in self.problem.axes])
        for p in self._jacobian.products:
            if p.block.axis is None and p.derivative.unknown == p.block.unknown:
                result[p.block.unknown][p.block.key] += abs(p.coefficient) / np.prod(lengths**p.derivative.alpha)
        return result

    @cached_property
    def response(self) -> float:
        """The largest change that a generic forcing of size 1 causes. It grows without bound at a resonance."""
        forcing = self._stiffness
        for d, (line, axis) in enumerate(zip(self.system.grid, self.problem.axes, strict=True)):
            forcing = forcing * spread(np.exp((line.nodes - axis.hi) / axis.length), d, len(self.system.grid))
        for name in candidates("auto", self.system):
            try:
                solver = make_solver(name, self._jacobian, self.problem.floating, self.goal)
                x = solver.solve(forcing.copy(), 0, 1e-3)[0]
                return float(max(np.ptp(v) if m in self.problem.floating else abs(v).max() for m, v in enumerate(x)))
            except SolveError:
                continue
        return np.inf

    def imbalance(self) -> float:
        """The uniform source that had to be added before a floating unknown had a solution, in units of u."""
        f = self.system.residual(self.function.values)
        return max((abs(f[m].sum() / self._stiffness[m].sum()) for m in self.problem.floating), default=0.0)


class Steady:
    def __init__(self, problem: Problem, solver: str, goal: Goal) -> None:
        self.problem, self.solver, self.goal = problem, solver, goal
        self.laws = steady_laws(problem)
        self.history: list[_Solved] = []

    def bytes_needed(self, mesh: Mesh) -> float:
        per_node = 64 if self.solver in ("auto", "transform") and self.problem.linear else 400
        return float(mesh.nodes * len(self.laws) * (per_node if len(mesh.space) > 1 else 800))

    def prepare(self, mesh: Mesh) -> None:
        """Before a single large grid, solve on two small ones: they give a start, and the size of its error."""
        small = min(0.5, (1100 / mesh.nodes) ** (1 / len(mesh.space)))
        if mesh.order is None or mesh.nodes < 1100 or (self.problem.linear and self._has_exact_solver(mesh)):
            return
        try:
            for factor in (small / 2, small):
                self._solve(mesh.scaled(factor), "auto")
        except SolveError:
            self.history = []

    def _has_exact_solver(self, mesh: Mesh) -> bool:
        constant = not any(
            root.axes
            for b in System(mesh.scaled(0).grid(), self.laws).blocks
            for t in b.terms
            for root in t.slopes.roots
        )
        return self.solver == "direct" or (self.solver in ("auto", "transform") and constant and mesh.order == 2)

    def stage(self, mesh: Mesh) -> Stage:
        root = self._solve(mesh, self.solver)
        *earlier, latest = self.history
        growing = len(earlier) > 1 and latest.size > 3 * earlier[1].size > 9 * earlier[0].size
        if growing and latest.response > max(1e4, 3 * earlier[1].response):
            raise SolveError(SINGULAR)
        if earlier and not 0.1 < latest.size / (earlier[-1].size or np.nan) < 10 and latest.response > 1e10:
            raise SolveError(SINGULAR)

        def doubt(tol: float) -> str | None:
            if latest.response > 1e10:
                raise SolveError(SINGULAR)
            if earlier and latest.response > 2 * earlier[-1].response:
                return "The operator looks singular: its inverse grows as the grid is refined."
            if self.problem.floating and latest.imbalance() > 100 * tol:
                return "The source and the fluxes through the boundary do not balance, so there is no solution."
            return None

        name = root.solver.name if self.problem.linear else f"Newton, {root.solver.name}"
        steps = None if self.problem.linear and root.solver.exact else root.steps
        return Stage(latest.function, name, steps, root.solved, doubt)

    def _accuracy(self, mesh: Mesh) -> float:
        """From the two grids before; 0, which asks for round-off, where they tell nothing."""
        if mesh.order is None or len(self.history) < 2:
            return 0.0
        coarse, fine = self.history[-2:]
        difference = np.abs(fine.function.on(coarse.function.grid) - coarse.function.values)
        for m in self.problem.floating:
            difference[m] = np.ptp(difference[m]) / 2
        if difference.max() > 0.05 * fine.size:
            return 0.0
        h, h_fine, h_coarse = ((m.spacing or 1) ** mesh.order for m in (mesh, fine.mesh, coarse.mesh))
        return float(_ITERATION_SHARE * difference.max() * h / max(h_coarse - h_fine, h_fine))

    def _solve(self, mesh: Mesh, solver: str) -> Root:
        grid, problem = mesh.grid(), self.problem
        starts: list[Array | None] = [None]
        if self.history and not (problem.linear and mesh.order is None):
            starts = [self.history[-1].function.on(grid)]
        if not problem.linear:
            starts = [start for start in starts if start is not None]
        failure: SolveError | None = None
        for attempt in range(1 if problem.linear else 3):
            if attempt == len(starts):  # the guess, then the guess moved off a degenerate 0
                guess = np.nan_to_num(tabulate(starting_guess(problem), grid), posinf=0, neginf=0)
                starts += [guess, guess + 1]
            system = System(grid, stabilised(self.laws, grid, starts[attempt], marching=False))
            try:
                root = find_root(system, problem, starts[attempt], self._accuracy(mesh), solver, self.goal)
            except (Unsupported, Stagnation):
                raise
            except SolveError as error:
                failure = failure or error
                if attempt == len(starts) - 1 > 0:
                    break
                continue
            solved = _Solved(mesh, system, GridFunction(grid, root.values), problem, self.goal)
            self.history = [*self.history[-2:], solved]
            return root
        raise failure or SolveError(SINGULAR)
