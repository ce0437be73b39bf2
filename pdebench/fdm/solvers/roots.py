"""The root of a discrete system, by damped Newton steps. On a linear system they are iterative refinement."""

from dataclasses import dataclass, replace
from itertools import islice
from math import inf

import numpy as np

from pdebench.errors import SolveError, Stagnation
from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.assembly.system import System
from pdebench.fdm.discretisation import Condensing
from pdebench.fdm.solvers.linear import SOLVERS, Setting, Singular, Solver, candidates
from pdebench.numerics.newton import Damping, newton
from pdebench.symbolic.program import Array

_MOST_STEPS = 50
_ROUND_OFF = 2e-14  # of the solution's size
_NOISY = 1e-8  # of that size: steps this short that no longer halve are round-off, amplified by the Jacobian
_SURE = 1e-6  # of that size: a step this short is taken whole, as its merit is mostly noise
_AT_REST = 1e-4  # of the speed that a pressure would drive: the size of a flow in which a force balances it
_CURVATURE = 30  # a step of relative length r is taken to leave an error of this times r²
_LINEAR_REDUCTION, _NEWTON_REDUCTION = 1e-10, 1e-5  # asked of an iterative solver in each step
_CRAWL, _MOST_CRAWLS = 0.05, 3  # so many steps in a row, cut below this share, are heading for a singular Jacobian

# Halving, then faster: far from a root, a step may be too long by many orders.
_SEARCH = Damping([1, 1 / 2, 1 / 4, 1 / 8, *(8.0**-k / 16 for k in range(11))], armijo=0.25)
_CHORD = replace(_SEARCH, reuse=0.1)  # where a factorisation costs dozens of solves
_REFINEMENT = Damping([1], armijo=-inf, reuse=inf)

_BROKE_DOWN = "The iteration does not converge on this operator. Use 'solver: direct'."
_NO_ROOT = "Newton's method found no solution. The problem may have none; if it has one, give a 'guess' near it."


@dataclass(frozen=True)
class Root:
    values: Array
    solver: Solver
    steps: int  # sweeps or Krylov iterations if there were any, else Newton steps
    solved: bool


def find_root(
    system: System,
    linear: bool,
    start: Array | None,
    accuracy: float,
    name: str,
    setting: Setting,
    most: int = _MOST_STEPS,
) -> Root:
    """Solve F(u) = 0 until the iteration error is below `accuracy`, or round-off. `start` None stands for 0.

    It takes the Jacobian `most` times at most.
    """
    *first, last = candidates(name, setting.mesh, system.shape[0])
    for candidate in first:
        try:
            return _Iteration(system, linear, accuracy, candidate, setting).run(start, most)
        except Stagnation:
            continue
    return _Iteration(system, linear, accuracy, last, setting).run(start, most)


def _size(values: Array) -> float:
    return float(max(values.max(), -values.min()))


class _Iteration:
    """The `Equations` of `newton`. The merit is Deuflhard's natural one, |J⁻¹ F|, which no scaling of rows changes."""

    solver: Solver

    def __init__(self, system: System, linear: bool, accuracy: float, name: str, setting: Setting) -> None:
        self.system, self.linear, self.accuracy, self.name, self.setting = system, linear, accuracy, name, setting
        self.bound = list(setting.mesh.multipliers) if isinstance(setting.mesh, Condensing) else []
        self.earlier_steps = 0  # of the solvers that have been replaced
        self.drift = 0.0  # the lengths of the steps since the Jacobian was taken
        self.last_length, self.is_sure, self.converged = inf, False, False

    def run(self, start: Array | None, most: int) -> Root:
        self.solver = SOLVERS[self.name](Jacobian(self.system, start), self.setting)
        if self.linear and self.solver.exact:
            return Root(self._solved(self.system.residual(None), 0)[0], self.solver, 1, True)
        u, crawls = np.zeros(self.system.shape) if start is None else start, 0
        search = _CHORD if isinstance(self.setting.mesh, Condensing) else _SEARCH
        steps = newton(self, u, self.system.residual(start), _REFINEMENT if self.linear else search)
        for count, iterate in enumerate(islice(steps, _MOST_STEPS), 1):
            if iterate.settled:
                return Root(iterate.x, self.solver, self.earlier_steps + self.solver.steps or count, self.converged)
            crawls = crawls + 1 if iterate.share < _CRAWL else 0
            most -= iterate.fresh
            if crawls > _MOST_CRAWLS or not most:
                break
        raise Stagnation(_BROKE_DOWN) if self.linear else SolveError(_NO_ROOT)

    def _measured(self, values: Array) -> Array:
        """Multipliers follow from the rest. They have other units, and may have no bound at a corner."""
        return np.delete(values, self.bound, axis=0) if self.bound else values

    def _scale(self, x: Array) -> float:
        if not self.bound:
            return _size(x)
        typical = np.median(np.abs(x).reshape(len(x), -1), axis=1)
        return max(
            _size(self._measured(x)), _AT_REST * _size(self._measured(self.setting.goal.driven(0 * typical, typical)))
        )

    def residual(self, x: Array) -> Array:
        return self.system.residual(x)

    def linearise(self, x: Array) -> None:
        self.earlier_steps, self.is_sure, self.drift = self.earlier_steps + self.solver.steps, False, 0.0
        self.solver = SOLVERS[self.name](Jacobian(self.system, x), self.setting)

    def merit(self, f: Array) -> float:
        if self.linear or self.is_sure:
            return float(self.linear)
        return float(np.linalg.norm(self._measured(self.solver.approximate(f))))

    def _solved(self, f: Array, accuracy: float) -> tuple[Array, float]:
        """-J⁻¹ f, and the solver's estimate of its error."""
        is_finite = self.solver.exact or np.isfinite(f).all()
        delta, error = self.solver.solve(f, accuracy, _LINEAR_REDUCTION if self.linear else _NEWTON_REDUCTION)
        if np.isfinite(_size(delta)):
            return self.setting.gauge.centre(np.negative(delta, out=delta)), error
        if is_finite and not self.solver.exact:
            raise Stagnation(_BROKE_DOWN)
        raise Singular if self.linear else SolveError(_NO_ROOT)

    def correction(self, x: Array, f: Array) -> tuple[Array, bool]:
        goal = self.setting.goal
        floor = max(_ROUND_OFF, self.setting.sweeps.reduction)
        delta, error = self._solved(f, max(self.accuracy, floor * _size(x)))
        length, size = _size(self._measured(delta)), self._scale(x + delta)
        self.drift += length
        left = error if self.linear else max(error, length * min(1, _CURVATURE * self.drift / (size or 1)))
        is_accurate = left <= max(self.accuracy, floor * size)
        is_noise = self.last_length / 2 < length < _NOISY * size
        self.converged, self.is_sure, self.last_length = is_accurate or is_noise, length <= _SURE * size, length
        if self.converged or (goal.remaining() <= 0 and not goal.refines):  # a fixed size hands over what it has
            return delta, True
        goal.check_time()
        return delta, False
