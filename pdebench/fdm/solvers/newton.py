"""Damped Newton iteration. On a linear system it is iterative refinement."""

from dataclasses import dataclass

import numpy as np

from pdebench.errors import SINGULAR, SolveError, Stagnation
from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.assembly.system import System
from pdebench.fdm.solvers.linear import Solver, candidates, make_solver
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_MOST_STEPS = 50
_ROUND_OFF = 2e-14
_BROKE_DOWN = "The iteration does not converge on this operator. Use 'solver: direct'."
_NO_ROOT = "Newton's method diverged: the problem may have no solution. If it has one, give a 'guess' near it."


@dataclass(frozen=True)
class Root:
    values: Array
    solver: Solver
    steps: int  # sweeps or Krylov iterations if there were any, else Newton steps
    solved: bool


def find_root(system: System, problem: Problem, start: Array | None, accuracy: float, solver: str, goal: Goal) -> Root:
    """Solve F(u) = 0 until the iteration error is below `accuracy`, or round-off. `start` None stands for 0."""
    *first, last = candidates(solver, system)
    for name in first:
        try:
            return _iterate(system, problem, start, accuracy, name, goal)
        except Stagnation:
            continue
    return _iterate(system, problem, start, accuracy, last, goal)


def _size(values: Array) -> float:
    return float(max(values.max(), -values.min()))


def _iterate(system: System, problem: Problem, u: Array | None, accuracy: float, name: str, goal: Goal) -> Root:
    solver = make_solver(name, Jacobian(system, u), problem.floating, goal)
    if problem.linear and solver.exact:
        u = None
    f = system.residual(u)
    inner_steps, previous, crawls = 0, np.inf, 0
    for step in range(1, _MOST_STEPS + 1):
        floor = accuracy if u is None else max(accuracy, _ROUND_OFF * _size(u))
        merit = 0.0 if problem.linear else float(np.linalg.norm(solver.approximate(f)))
        delta, error = solver.solve(f, floor, 1e-10 if problem.linear else 1e-5)
        for m in problem.floating:
            delta[m] -= delta[m].mean()
        length = _size(delta)
        if not np.isfinite(length):
            if solver.exact or not np.isfinite(system.residual(u)).all():
                raise SolveError(SINGULAR if problem.linear else _NO_ROOT)
            raise Stagnation(_BROKE_DOWN)
        new = np.negative(delta, out=delta) if u is None else u - delta
        size = length if u is None else _size(new)
        floor = max(accuracy, _ROUND_OFF * size)
        # A Newton step this short leaves an error of about its square, or only round-off if steps no longer shrink.
        left = error if problem.linear else max(error, length * min(1, 30 * length / max(size, 1e-300)))
        settled = left <= floor or previous / 2 < length < 1e-8 * size
        if settled or (goal.remaining() <= 0 and not goal.refines):
            return Root(new, solver, inner_steps + solver.steps or step, settled)
        goal.check_time()
        f = system.residual(new)
        if u is not None and not problem.linear:
            damping = 1.0
            while length > 1e-6 * size and not np.linalg.norm(solver.approximate(f)) < (1 - damping / 4) * merit:
                damping /= 2 if damping > 0.1 else 8
                if damping < 1e-11:
                    raise SolveError(_NO_ROOT)
                new = u - damping * delta
                f = system.residual(new)
            crawls = crawls + 1 if damping < 0.05 else 0
            if crawls > 3:  # the iterates are heading for a singular Jacobian
                raise SolveError(_NO_ROOT)
            inner_steps += solver.steps
            solver = make_solver(name, Jacobian(system, new), problem.floating, goal)
        u, previous = new, length
    raise Stagnation(_BROKE_DOWN) if problem.linear else SolveError(_NO_ROOT)
