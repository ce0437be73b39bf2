"""The method of lines: the inner nodes as a system of ODEs, with the boundary nodes following from the conditions."""

from collections.abc import Sequence

import numpy as np

from pdebench.errors import SolveError
from pdebench.fdm.assembly.jacobian import Jacobian, invert
from pdebench.fdm.assembly.system import Block, System
from pdebench.fdm.grids.lines import Matrix
from pdebench.symbolic.program import Array

DENSE = 400
"""Nodes up to which dense matrices are faster."""


class Dynamics:
    def __init__(self, system: System, axis: int, start: Array) -> None:
        self.system, self.axis = system, axis
        self.inner, self.outer = np.flatnonzero(system.inner), np.flatnonzero(~system.inner)
        self.u = start.copy()
        self.span = (-np.inf, np.inf)
        self._affine = self._is_constant(system.constraints)  # then outer = extension · inner + offset(t)
        self._static = not any(t.formula.depends_on(axis) for block in system.constraints for t in block.terms)
        self._fixed = self._is_constant(system.blocks)
        self._inverse: Matrix = None
        self._extension: Matrix = None
        self._offset: tuple[float, Array] | None = None
        self._matrix: Matrix = None

    def _is_constant(self, blocks: Sequence[Block]) -> bool:
        slopes = [root for block in blocks for term in block.terms for root in term.slopes.roots]
        return not any(slope.has_field or slope.depends_on(self.axis) for slope in slopes)

    def _time(self, t: float) -> tuple[int, float]:
        """Data are taken just inside the span, on the right side of a switch and off a singular start."""
        return self.axis, min(max(t, self.span[0]), self.span[1])

    def _rows(self, t: float, blocks: Sequence[Block]) -> tuple[Matrix, Matrix]:
        """The Jacobian of the equations' or the constraints' rows, by the inner and by the outer nodes."""
        jacobian = Jacobian(self.system, self.u, self._time(t), blocks)
        matrix = jacobian.dense() if self.system.size <= DENSE else jacobian.sparse
        rows = matrix[self.inner if blocks is self.system.equations else self.outer]
        return rows[:, self.inner], rows[:, self.outer]

    def _linearise_constraints(self, t: float) -> None:
        by_inner, by_outer = self._rows(t, self.system.constraints)
        self._inverse = invert(by_outer)
        self._extension = -(self._inverse @ by_inner)

    def _newton_step(self, t: float, u: Array) -> Array:
        if self._inverse is None:
            self._linearise_constraints(t)
        residual = self.system.residual(u, self._time(t), self.system.constraints)
        step: Array = self._inverse @ residual.reshape(-1)[self.outer]
        if not np.isfinite(step).all():
            raise SolveError(f"The solution is not finite at time {t:.6g}: it may blow up. Check the signs.")
        return step

    def complete(self, t: float, y: Array) -> Array:
        """The values on all nodes. The result is overwritten by the next call."""
        flat = self.u.reshape(-1)
        flat[self.inner] = y
        if not len(self.outer):
            return self.u
        if self._affine:
            if self._offset is None or not (self._static or self._offset[0] == self._time(t)[1]):
                self._offset = self._time(t)[1], self._newton_step(t, np.zeros_like(self.u))
            flat[self.outer] = self._extension @ y - self._offset[1]
            return self.u
        previous = np.inf
        for _ in range(40):
            step = self._newton_step(t, self.u)
            flat[self.outer] -= step
            length = np.abs(step).max() / (np.abs(flat).max() or 1)
            slow = length > 0.03 * previous
            if length < (1e-11 if slow else 1e-14):
                break
            if slow:  # the inverse is renewed only when it no longer serves
                self._inverse = None
            previous = length
        return self.u

    def rate(self, t: float, y: Array) -> Array:
        u, time = self.complete(t, y), self._time(t)
        rates, start = np.empty(len(y)), 0
        for block in self.system.equations:
            term = block.terms[0]
            rates[start : start + block.size].reshape(block.shape)[...] = term.run(term.value, u, time)[0]
            start += block.size
        return rates

    def linearised(self, t: float, y: Array) -> Jacobian:
        return Jacobian(self.system, self.complete(t, y), self._time(t))

    def jacobian(self, t: float, y: Array) -> Matrix:
        if self._matrix is None or not self._fixed:
            self.complete(t, y)
            if len(self.outer) and not self._affine:
                self._linearise_constraints(t)
            by_inner, by_outer = self._rows(t, self.system.equations)
            self._matrix = by_inner + by_outer @ self._extension if len(self.outer) else by_inner
        return self._matrix
