"""The method of lines on the nodes' values. Conditions and interfaces are algebraic rows."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.assembly.system import Block
from pdebench.fdm.assembly.terms import Term, Time
from pdebench.fdm.discretisation import Discretisation, FastInverse
from pdebench.fdm.time.clock import Clock
from pdebench.numerics.elimination import Elimination, Matrix
from pdebench.numerics.pencils import PatternPencil, Solve
from pdebench.problem.evolution import FirstOrder
from pdebench.symbolic.calculus import is_linear
from pdebench.symbolic.program import Array

_PROBE = 1e-6  # of the state: a change that is small enough to be linear, and far above round-off
_POWER_STEPS = 5
_DENSE = 300  # rows up to which the constraints' matrix is faster dense

Factor = Callable[[Any], Solve]
"""As `Semidiscrete.factor`."""


class Nodal:
    """A `Semidiscrete` system. With `fast`, J is the stiff part that the mesh can invert without a factorisation."""

    def __init__(self, mesh: Discretisation, form: FirstOrder, clock: Clock, u: Array, fast: bool = False) -> None:
        self.mesh, self.clock, self.fast = mesh, clock, fast
        self.system = system = mesh.system(form.governing, u)
        evolves = np.repeat(np.logical_not(form.algebraic), system.size // len(form.algebraic))
        self.mass = 1.0 * (system.inner & evolves)
        # A free constant of an algebraic unknown is pinned: its value at one node is added to all its equations.
        self._pins = [system.rows(system.equations[m]) for m in form.floating]
        self.affine_constraints = self._is_affine(system.constraints)
        self._varying = system.equations if self.affine_constraints else system.blocks
        self._constant = self._is_affine(system.blocks)
        self.exact = self._constant and not fast
        self._offset: tuple[Time, Array] | None = None
        self._factor: Factor | None = None
        self._pencil: PatternPencil | None = None

    def _is_affine(self, blocks: Sequence[Block]) -> bool:
        """In u, with coefficients that do not change in time."""
        formulas = {term.formula for block in blocks for term in block.terms}
        slopes = [slope for formula in formulas for slope in formula.slopes.roots]
        fixed = not any(slope.has_field or slope.depends_on(self.clock.time) for slope in slopes)
        return fixed and all(is_linear(formula.expression) for formula in formulas)

    def state(self, u: Array) -> Array:
        return u.ravel()

    def values(self, states: Array) -> Array:
        return states.reshape(*states.shape[:-1], *self.system.shape)

    def spread(self, by_component: Array) -> Array:
        return np.repeat(by_component, self.system.size // len(by_component))

    def norm(self, changes: Any) -> float:
        return float(np.abs(changes).max())

    @cached_property
    def constraint_rows(self) -> tuple[Any, Matrix]:
        """The rows of affine constraints, and their matrix."""
        jacobian, outer = Jacobian(self.system, None, None, self.system.constraints), np.flatnonzero(~self.system.inner)
        return outer, (jacobian.dense() if self.system.size <= _DENSE else jacobian.sparse)[outer]

    def offsets(self, time: Time, count: int) -> Array:
        """Those rows at u = 0."""
        if self._offset is None or (self._offset[0] is not time and self._moving):
            rows = np.zeros((count if self._moving else 1, self.system.size))
            self.system.fill(self.values(rows).swapaxes(0, 1), self.system.constraints, None, time)
            self._offset = time, rows[:, self.constraint_rows[0]]
        return self._offset[1]

    @cached_property
    def _moving(self) -> bool:
        terms: list[Term] = [term for block in self.system.constraints for term in block.terms]
        return any(term.formula.expression.depends_on(self.clock.time) for term in terms)

    def rates(self, times: Array, states: Array) -> Array:
        time, f = self.clock.stages(times), np.empty_like(states)
        self.system.fill(self.values(f).swapaxes(0, 1), self._varying, self.values(states).swapaxes(0, 1), time)
        if self.affine_constraints and self.system.constraints:
            outer, matrix = self.constraint_rows
            f[:, outer] = (matrix @ states.T).T + self.offsets(time, len(times))
        for rows in self._pins:
            f[:, rows] += states[:, rows[:1]]
        return f

    def linearise(self, t: float, y: Array) -> bool:
        if self._factor and (self._constant or (self.fast and self._inverse_is_constant)):
            return False
        self._factor = self._pencil_of(Jacobian(self.system, self.values(y), self.clock.instant(t)))
        return True

    def _pencil_of(self, jacobian: Jacobian) -> Factor:
        if self.fast:
            inverse = self.mesh.fast_inverse(jacobian, (), principal=True)
            self.exact = self._constant and inverse.exact
            return lambda shifts: lambda b: self._solved(inverse, shifts, b)
        values = np.concatenate([jacobian.values(), *(np.ones(len(rows)) for rows in self._pins)])
        pencil = self._pencil = self._pencil or self._new_pencil(jacobian)
        return lambda shifts: pencil(values, shifts)

    @cached_property
    def _inverse_is_constant(self) -> bool:
        """Whether all that the fast inverse holds is: the constraints, and the coefficients of second derivatives."""
        formulas = [block.terms[0].formula for block in self.system.equations]
        stiff = [c for f in formulas for v, c in zip(f.variables, f.slopes.roots, strict=True) if v.order > 1]
        return self.affine_constraints and not any(c.has_field or c.depends_on(self.clock.time) for c in stiff)

    def _new_pencil(self, jacobian: Jacobian) -> PatternPencil:
        rows, columns = jacobian.pattern()
        rows = np.concatenate([rows, *self._pins])
        columns = np.concatenate([columns, *(np.full_like(pinned, pinned[0]) for pinned in self._pins)])
        by_node = np.arange(self.system.size).reshape(self.system.shape[0], -1).T.ravel()
        return PatternPencil(rows, columns, self.mass, by_node)

    def _solved(self, inverse: FastInverse, shifts: Any, b: Any) -> Any:
        x = -b
        inverse.solve(self.values(x).swapaxes(0, 1), shifts)
        return x

    def factor(self, shifts: Any) -> Solve:
        assert self._factor
        return self._factor(shifts)

    def contraction(self, t: float, y: Array, h: float) -> float:
        """The rate at which iterating with J converges in an Euler step of h, by the power method."""
        solve, times, size = self.factor(np.array([1 / h + 0j])), np.array([t + h]), _PROBE * (np.abs(y).max() or 1)
        at_y, error, rate = self.rates(times, y[None]), np.random.default_rng(0).standard_normal((1, len(y))), 0.0
        for _ in range(_POWER_STEPS):
            error *= size / (np.abs(error).max() or 1)
            residual = self.rates(times, y + error) - at_y - self.mass * error / h
            error = error + solve(residual + 0j).real
            rate = float(np.abs(error).max() / size)
        return rate


class Reduced:
    """The same as y' = f(t, y) for an explicit method: affine constraints give their nodes from the others."""

    def __init__(self, whole: Nodal) -> None:
        self.whole, self.inner = whole, np.flatnonzero(whole.system.inner)
        outer, matrix = whole.constraint_rows
        self._elimination = Elimination(matrix, self.inner, outer) if len(outer) else None

    def state(self, u: Array) -> Array:
        return np.asarray(u.ravel()[self.inner])

    def spread(self, by_component: Array) -> Array:
        return self.state(self.whole.spread(by_component))

    def complete(self, time: Time, y: Array) -> Array:
        whole = self.whole
        return whole.values(self._elimination.extend(y, -whole.offsets(time, 1)[0]) if self._elimination else y)

    def rate(self, t: float, y: Array) -> Array:
        time, system = self.whole.clock.instant(t), self.whole.system
        u, f, start = self.complete(time, y), np.empty_like(y), 0
        for block in system.equations:
            size = len(system.rows(block))
            f[start : start + size].reshape(block.nodes.shape)[...] = block.terms[0].value(u, time)
            start += size
        return f
