"""Constants without readings, solved for together with the unknowns: F(u, y) = 0, and conditions G(u, y) = 0.

    [ J    F_y ] [δu]     [F]
    [ G_u  G_y ] [δy] = - [G]

is solved by eliminating δu. J may be all but singular, as at an eigenvalue: what its inverse amplifies then lies along
the mode, and the conditions take it out again (Keller, 1977).
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np

from pdebench.errors import SolveError
from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.assembly.system import System
from pdebench.fdm.conditioning import Solved
from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.inverse.forcing import Forcing, inverse_of
from pdebench.fdm.solvers.linear import Setting
from pdebench.fdm.stage import Stage
from pdebench.fdm.steady import Steady
from pdebench.numerics.newton import Damping, newton
from pdebench.problem.governing import governing
from pdebench.problem.model import Problem
from pdebench.problem.trial import starting_guess
from pdebench.solving.goal import Goal
from pdebench.solving.inverse.constants import LINEAR, SAMPLES, Constants
from pdebench.solving.inverse.functionals import Jets
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

_DAMPING = Damping([1, 1 / 2, 1 / 4, 1 / 8, 1 / 32, 1 / 256], armijo=0.25, reuse=0.1)
_MOST_STEPS = 60
_SHARE = 1e-3  # of the tolerance, for Newton's own error
_NOISY = 1e-8  # relative: steps this short that no longer halve are round-off
_NO_ROOT = "Newton's method found no solution. Give a 'guess' and starting values that are nearer to it."


class _Regular(Solved):
    response = 1.0  # J alone may be singular


class Bordered(Steady):
    def __init__(self, problem: Problem, goal: Goal) -> None:
        super().__init__(problem, "auto", goal)
        self.constants = Constants(problem, goal)

    def prepare(self, mesh: Discretisation) -> None:
        pass

    def stage(self, mesh: Discretisation) -> Stage:
        constants, before = self.constants, self.history[-1] if self.history else None
        equations = _Equations(self.problem, mesh, constants, self.goal)
        if before:
            u = before.mesh.transferred(before.values, mesh)
        else:
            u = np.nan_to_num(mesh.tabulate(constants.guess or starting_guess(self.problem)), posinf=0, neginf=0)
        x = np.append(u, constants.y)
        is_modal = constants.has_modes and (self.problem.linear or not (before or self.problem.guess))
        if is_modal:
            x = equations.mode(x)
        if is_modal or (constants.is_homogeneous and not before):
            x[: u.size] *= constants.amplitude(x[u.size :], equations.jets([equations.parted(x)[0]] * 2))
        if not (is_modal and self.problem.linear):
            equations.linearise(x)
        x = equations.root(x, fresh=not is_modal)
        while constants.sharpened(x[u.size :], equations.jets([equations.parted(x)[0]] * 2)):
            x = equations.root(x, fresh=False)
        u, y = equations.parted(x)
        solved = _Regular(self.problem, equations.system(x), u, equations.setting, None)
        self.history = [*self.history[-2:], solved]
        fit, unsettled = constants.found(y, solved.typical_source)
        stage = self._stage(f"bordered Newton, {equations.name}", equations.steps)
        return replace(stage, doubt=lambda: stage.doubt() or unsettled(), fit=fit)


class _Equations:
    """For `newton`, on the nodes' values followed by the coefficients. The merit is the length of the step."""

    def __init__(self, problem: Problem, mesh: Discretisation, constants: Constants, goal: Goal) -> None:
        self.problem, self.mesh, self.constants, self.expansion = problem, mesh, constants, constants.expansion
        self.setting, self.shape = Setting(mesh, problem.gauge, goal), (len(problem.unknowns), *mesh.all_nodes().shape)
        self.steps, self.name, self._last = 0, "", np.inf
        self._system: tuple[bytes, System] | None = None

    def parted(self, x: Array) -> tuple[Array, Array]:
        return x[: -self.expansion.size].reshape(self.shape), x[-self.expansion.size :]

    def system(self, x: Array) -> System:
        u, y = self.parted(x)
        if self._system is None or self._system[0] != y.tobytes():
            posed = self.constants.posed(y)
            self._system = y.tobytes(), self.mesh.posed(posed).system(governing(posed), u)
        return self._system[1]

    def jets(self, columns: list[Array]) -> Jets:
        stacked, nodes = np.stack(columns, axis=1), self.mesh.all_nodes()

        def jets(variable: Expr, points: Array) -> Array:
            return self.mesh.interpolant(nodes.derivative(variable)(stacked))(points)

        return jets

    def residual(self, x: Array) -> Array:
        u, y = self.parted(x)
        return np.append(self.system(x).residual(u), self.constants.gaps(y, self.jets([u]))[:, 0])

    def _factor(self, x: Array, u: Array | None) -> None:
        self._solve, self.name = inverse_of(Jacobian(self.system(x), u), self.setting, np.inf)
        self._forcing = Forcing(self.system(x).blocks, self.expansion)

    def linearise(self, x: Array) -> None:
        self._factor(x, self.parted(x)[0])
        self._border(x)

    def _border(self, x: Array) -> None:
        u, y = self._about = self.parted(x)
        self._columns = [-self._solve(b, 0) for b in self._forcing(u).swapaxes(0, 1)]
        self._matrix = self.constants.gaps(y, self.jets([u, *self._columns]), len(y), by_series=True)[:, 1:]
        sizes = np.abs(u).reshape(len(u), -1).max(axis=1)
        sizes = np.maximum(sizes, _NOISY * sizes.max()) if sizes.any() else sizes + 1
        self._scales = np.append(np.repeat(sizes, u[0].size), self.constants.sizes(y, sizes.max()))

    def _step(self, f: Array) -> Array:
        (rows, gaps), (u, y) = self.parted(f), self._about
        du = -self._solve(rows, 0)
        dy = self.constants.step(self._matrix, gaps + self.constants.gaps(y, self.jets([u, du]), 1)[:, 1])
        return np.append(self.problem.gauge.centre(du + np.tensordot(dy, self._columns, 1)), dy)

    def merit(self, f: Array) -> float:
        return float(np.abs(self._step(f) / self._scales).max()) if np.isfinite(f).all() else np.inf

    def correction(self, x: Array, f: Array) -> tuple[Array, bool]:
        self.setting.goal.check_time()
        step, last = self._step(f), self._last
        self._last = length = float(np.abs(step / self._scales).max())
        if not np.isfinite(length):
            raise SolveError(_NO_ROOT)
        return step, length < _SHARE * self.constants.share or last / 2 < length < _NOISY

    def root(self, x: Array, fresh: bool) -> Array:
        if not fresh:
            self._border(x)
        for iterate in islice(newton(self, x, self.residual(x), _DAMPING, fresh), _MOST_STEPS):
            self.steps += 1
            if iterate.settled or (iterate.fresh and not iterate.share and self._last < _NOISY):
                return np.asarray(iterate.x)
        raise SolveError(_NO_ROOT)

    def mode(self, x: Array) -> Array:
        """The mode that is most like the guess, or else whose constant is nearest to its start. It is sought anew on
        each mesh, since a coarse one may not hold it."""
        constants, points = self.constants, self.problem.interior.sample(SAMPLES).points
        start = np.nan_to_num(self.mesh.tabulate(constants.guess), posinf=0, neginf=0).ravel()

        def apply(v: Array) -> Array:
            scale = LINEAR / np.abs(v).max()
            return np.asarray(-self._solve(self._forcing(scale * v.reshape(self.shape))[:, 0], 0).ravel() / scale)

        def sampled(rows: Array) -> Array:
            return self.mesh.interpolant(rows.reshape(-1, *self.shape[1:]))(points).T.reshape(len(rows), -1)

        def shifted(shift: float) -> Callable[[Array], Array]:
            self._factor(np.append(x[:-1], shift), None)
            return apply

        return np.append(*constants.mode(x[-1], shifted, start, sampled, sampled(start[None])[0]))
