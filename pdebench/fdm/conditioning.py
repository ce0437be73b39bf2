"""How strongly a discrete system responds to a forcing, which tells a resonance from a solution."""

from functools import cached_property

import numpy as np

from pdebench.errors import SolveError
from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.assembly.system import System
from pdebench.fdm.discretisation import Condensing, points_of
from pdebench.fdm.solvers.linear import SOLVERS, Setting, Solver, candidates
from pdebench.geometry.box import lengths
from pdebench.problem.corners import judged
from pdebench.problem.model import Problem
from pdebench.problem.scaling import derivative_sizes
from pdebench.symbolic.program import Array

_ROUGHLY = 1e-3  # the accuracy to which a response is solved for
_NEGLIGIBLE = 1e-9  # of the largest unknown: a smaller one may be 0, and gives no scale


class Solved:
    """A root, with its linearisation."""

    def __init__(
        self, problem: Problem, system: System, values: Array, setting: Setting, solver: Solver | None
    ) -> None:
        self.problem, self.system, self.values, self.setting, self.mesh = problem, system, values, setting, setting.mesh
        self._solver = solver if solver and (solver.exact or solver.name.endswith("diagonalised")) else None
        self.multipliers = list(self.mesh.multipliers) if isinstance(self.mesh, Condensing) else []

    @cached_property
    def sizes(self) -> Array:
        return np.asarray(np.abs(self.judged).reshape(len(self.values), -1).max(axis=1))

    @property
    def size(self) -> float:
        return float(self.sizes.max())

    @cached_property
    def judged(self) -> Array:
        """The values that give the ranges. A pressure has no bound where the velocity jumps, so blind zones are out."""
        if not self.multipliers:
            return self.values
        return self.values.reshape(len(self.values), -1)[:, judged(self.problem, points_of(self.mesh))]

    def release(self) -> None:
        """Give up the factors, once a finer mesh needs the memory."""
        self._solver = None

    @cached_property
    def _jacobian(self) -> Jacobian:
        return Jacobian(self.system, self.values)

    @cached_property
    def _units(self) -> Array:
        largest, bound = np.delete(self.sizes, self.multipliers).max(), self.multipliers
        units = np.where(self.sizes > _NEGLIGIBLE * largest, self.sizes, largest or 1)
        if bound:  # their sizes may be any number of times the rest's, or 0
            units[bound] = np.maximum(self.sizes, self.setting.goal.driven(0 * units, units))[bound]
        return np.where(units > 0, units, 1)

    @cached_property
    def _stiffness(self) -> Array:
        """On each equation's rows, the residual that a change of one unit across the box would leave."""
        result, wavenumbers = np.zeros(self.system.shape), 1 / lengths(self.problem.axes)
        products = [p for p in self._jacobian.products if p.block.is_equation]
        held = {p.block.unknown for p in products if p.variable.unknown == p.block.unknown}  # a multiplier is not
        own = [p for p in products if p.variable.unknown == p.block.unknown or p.block.unknown not in held]
        for p, size in zip(own, derivative_sizes([p.variable for p in own], self._units, wavenumbers), strict=True):
            result[p.block.unknown][p.block.nodes.key] += abs(p.coefficient) * size
        return result

    @cached_property
    def response(self) -> float:
        """The largest change, in units, that a generic forcing of one unit causes. At a resonance it has no bound."""
        forcing = self._stiffness
        for x, axis in zip(self.mesh.coordinates, self.problem.axes, strict=True):
            forcing = forcing * np.exp((x - axis.hi) / axis.length)  # this has a share of every mode
        for name in candidates("auto", self.mesh, len(self.values)):
            try:
                solver, self._solver = self._solver or SOLVERS[name](self._jacobian, self.setting), None
                change = self.problem.gauge.centre(solver.solve(forcing.copy(), 0, _ROUGHLY)[0])
            except SolveError:
                continue
            shares = np.abs(change).reshape(len(change), -1).max(axis=1) / self._units
            response = np.delete(shares, self.multipliers).max()  # theirs has no bound at a sharp corner
            return float(np.nan_to_num(response, nan=np.inf))
        return np.inf

    def typical_source(self) -> float:
        """In the first unknown's equation, one that would change it by about its own size."""
        return float(np.median(self._stiffness[0][self._stiffness[0] > 0]))

    def imbalances(self) -> Array:
        """The uniform source that had to be added before each floating unknown had a solution, in units of u."""
        f, result = self.system.residual(self.values), np.zeros(len(self.values))
        for m in self.problem.gauge.floating:
            result[m] = abs(f[m][self._stiffness[m] > 0].sum() / self._stiffness[m].sum()) * self._units[m]
        return result
