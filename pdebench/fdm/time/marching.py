"""Solving by marching in time, with a tolerance that tightens from mesh to mesh."""

import warnings
from itertools import pairwise
from typing import Any

import numpy as np

from pdebench.errors import SolveError
from pdebench.fdm.assembly.convection import stabilised
from pdebench.fdm.assembly.laws import Evolution
from pdebench.fdm.assembly.system import System
from pdebench.fdm.grids.grid import GridFunction, tabulate
from pdebench.fdm.grids.lines import Chebyshev
from pdebench.fdm.grids.meshes import Mesh, highest_modes
from pdebench.fdm.stage import Stage
from pdebench.fdm.time.dynamics import Dynamics
from pdebench.fdm.time.history import NODES, History
from pdebench.fdm.time.integrators import Integrator, choose, reconsider
from pdebench.problem.model import Problem
from pdebench.problem.pieces import cuts
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_TIGHTEST = 3e-14


class Marching:
    def __init__(self, problem: Problem, evolution: Evolution, goal: Goal) -> None:
        self.problem, self.evolution, self.goal = problem, evolution, goal
        self.rtol = 1e-4
        self.sizes: Array | None = None  # of each component of the state, on the mesh before

    def bytes_needed(self, mesh: Mesh) -> float:
        return float(mesh.nodes * len(self.evolution.laws) * 4000)

    def prepare(self, mesh: Mesh) -> None:
        """Before a mesh of a given size: make the error in time small beside that in space."""
        self.rtol = float(np.clip(1e-3 * mesh.spacing**mesh.order if mesh.spacing and mesh.order else 0, 1e-11, 1e-6))
        if self.sizes is not None and self.goal.refines:
            size = float(self.sizes.max()) or 1.0
            self.rtol = max(min(self.rtol, 0.02 * self.goal.tolerance(size) / size), _TIGHTEST)

    def stage(self, mesh: Mesh) -> Stage:
        evolution, grid, unknowns = self.evolution, list(mesh.grid()), len(self.problem.unknowns)
        t = evolution.axis
        start = tabulate(evolution.initial, grid)
        system = System(grid, stabilised(evolution.laws, grid, start, marching=True))
        dynamics = Dynamics(system, t, np.nan_to_num(start, posinf=0, neginf=0))
        times = cuts(self.problem, t)[:: -1 if evolution.side else 1]
        y = start.reshape(-1)[dynamics.inner]
        dynamics.span = _inside(times[0], times[-1])
        atol = self.rtol * np.repeat(self._scales(dynamics, times, y), start[0].size)[dynamics.inner]
        integrator = choose(dynamics, times[0], y, self.problem.axes[t].length)
        atol = np.full(len(y), atol.min()) if integrator.modal else integrator.forward(atol)
        peaks = np.zeros_like(start)

        def store(time: float, z: Array) -> Array:
            u = dynamics.complete(time, integrator.backward(z))
            np.maximum(peaks, np.abs(u), out=peaks)
            return u[:unknowns].copy()

        history, z, steps = History(times[0], store), integrator.forward(y), 0
        for span in pairwise(times):
            dynamics.span = _inside(*span)
            z, taken, integrator = self._march(dynamics, integrator, span, z, atol, history)
            steps += taken
        grid[t] = Chebyshev(sorted(history.edges), [NODES] * len(history.panels))
        function = GridFunction(grid, history.joined(t + 1, backward=bool(evolution.side)))
        exhausted = self.rtol <= _TIGHTEST and not mesh.space
        allowed = self.rtol * float(peaks[:unknowns].max())
        self.sizes = peaks.reshape(len(peaks), -1).max(axis=1)
        self._tighten(mesh, function)

        def doubt(tol: float) -> str | None:
            """Steps that stability or `max_step` sets are the same on two rungs, and so is their error."""
            return "The integrator's own tolerance is still above 'tol'." if allowed > tol else None

        return Stage(function, integrator.name, steps, doubt=doubt, last=exhausted, noise=allowed)

    def _scales(self, dynamics: Dynamics, times: list[float], y: Array) -> Array:
        """The size of each component, against which small values count as zero."""
        count = len(dynamics.u)
        initial = np.abs(dynamics.complete(times[0], y)).reshape(count, -1).max(axis=1)
        later = self.sizes
        if later is None:
            duration, later = abs(times[-1] - times[0]), initial
            for time in np.concatenate([np.linspace(a, b, 5) for a, b in pairwise(times)]):
                rate = dynamics.rate(time, y)
                reached = dynamics.u.copy()
                reached.reshape(-1)[dynamics.inner] = 1e-3 * duration * np.nan_to_num(rate, posinf=0, neginf=0)
                later = np.maximum(later, np.abs(reached).reshape(count, -1).max(axis=1))
        # Errors made while a growing solution is still small grow with it.
        scales = np.where(initial > 1e-13 * later, initial, later)
        return np.where(scales > 0, scales, scales.max() or 1.0)

    def _march(
        self, dynamics: Dynamics, method: Integrator, span: tuple[float, float], z: Array, atol: Array, history: History
    ) -> tuple[Array, int, Integrator]:
        def rate(time: float, z: Array) -> Array:
            return method.forward(dynamics.rate(time, method.backward(z)))

        def start(time: float, z: Array) -> Any:
            longest = min(method.max_step, abs(span[1] - span[0]) / (4 if method.name == "DOP853" else 12))
            return method.kind(rate, time, z, span[1], rtol=self.rtol, atol=atol, max_step=longest, **method.options())

        solver = start(span[0], z)
        # An unstable mesh shows early once a coarser one has told the solution's size.
        ceiling = 1e150
        if self.sizes is not None:
            ceiling = 1e4 * np.sqrt(len(z)) * max(self.sizes.max(), atol.max() / self.rtol)
        steps = 0
        while solver.status == "running":
            with warnings.catch_warnings(action="ignore"):  # the status tells the same
                solver.step()
            size = np.abs(solver.y).max()
            if solver.status == "failed" or not size < ceiling or solver.step_size < 4 * np.spacing(abs(solver.t)):
                raise SolveError(
                    f"The integration broke down at time {solver.t:.6g}: the solution may blow up or form a shock "
                    "there. Check the equation's signs, or shorten the interval."
                )
            history.add(solver.dense_output(), atol + self.rtol * size, final=solver.status == "finished")
            if 3 * history.nbytes > self.goal.memory:
                raise MemoryError("The solution's history does not fit")
            steps += 1
            if steps % 40 == 0:
                self.goal.report(f"time {solver.t:.4g}")
                better = reconsider(method, solver, dynamics, steps) if solver.status == "running" else method
                if better is not method:
                    method = better
                    solver = start(solver.t, solver.y)
            self.goal.check_time()
        return solver.y, steps, method

    def _tighten(self, mesh: Mesh, function: GridFunction) -> None:
        """Always by a factor, so that the difference of two rungs shows the error in time too."""
        size = float(np.abs(function.values).max()) or 1.0
        if mesh.order and mesh.space:
            wanted = min(self.rtol / 2**mesh.order, 0.01 * ((mesh.spacing or 1) / 2) ** mesh.order)
        else:
            useful = max(1e-3 * highest_modes(function, mesh.time), 0.02 * self.goal.tolerance(size)) / size
            wanted = min(self.rtol / (3 if mesh.space else 10), max(useful, 1e-3 * self.rtol))
        self.rtol = max(wanted, _TIGHTEST)


def _inside(a: float, b: float) -> tuple[float, float]:
    nudge = 8 * float(np.spacing(max(abs(a), abs(b))))
    return min(a, b) + nudge, max(a, b) - nudge
