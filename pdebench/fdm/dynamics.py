"""The method of lines: the inner nodes as a system of ODEs, with the boundary nodes following from the conditions."""

import numpy as np

from pdebench.errors import SolveError
from pdebench.fdm.jacobian import Condensed, Jacobian, invert
from pdebench.fdm.lines import Matrix
from pdebench.fdm.system import System
from pdebench.problem.program import Array

_DENSE = 160


class Dynamics:
    def __init__(self, system: System, axis: int, start: Array) -> None:
        self.system, self.axis = system, axis
        self.inner, self.outer = np.flatnonzero(system.inner), np.flatnonzero(~system.inner)
        self.u = start.copy()
        self.span = (-np.inf, np.inf)
        self._inverse: Matrix = None
        self._matrix: Matrix = None
        self._fixed_constraints = self._is_constant(constraints_only=True)
        self._fixed = self._is_constant(constraints_only=False)

    def _is_constant(self, constraints_only: bool) -> bool:
        blocks = self.system.constraints if constraints_only else self.system.blocks
        slopes = [root for block in blocks for term in block.terms for root in term.slopes.roots]
        return not any(slope.has_field or slope.depends_on(self.axis) for slope in slopes)

    def _time(self, t: float) -> tuple[int, float]:
        """Data are taken just inside the span, on the right side of a switch and off a singular start."""
        return self.axis, min(max(t, self.span[0]), self.span[1])

    def _assembled(self, jacobian: Jacobian) -> Matrix:
        return jacobian.dense() if self.system.size <= _DENSE else jacobian.sparse

    def complete(self, t: float, y: Array) -> Array:
        """The values on all nodes. The result is overwritten by the next call."""
        flat, time, system = self.u.reshape(-1), self._time(t), self.system
        flat[self.inner] = y
        previous = np.inf
        for _ in range(40 if len(self.outer) else 0):
            if self._inverse is None:
                matrix = self._assembled(Jacobian(system, self.u, time, system.constraints))
                self._inverse = invert(matrix[self.outer][:, self.outer])
            step = self._inverse @ system.residual(self.u, time, system.constraints).reshape(-1)[self.outer]
            length = np.abs(step).max()
            if not length < np.inf:
                raise SolveError(f"The solution is not finite at time {t:.6g}: it may blow up. Check the signs.")
            flat[self.outer] -= step
            if self._fixed_constraints or length <= 1e-14 * np.abs(flat).max():
                break
            if length > 0.03 * previous:  # the inverse is renewed only when it no longer serves
                if length < 1e-11 * np.abs(flat).max():
                    break
                self._inverse = None
            previous = length
        return self.u

    def rate(self, t: float, y: Array) -> Array:
        return self.system.residual(self.complete(t, y), self._time(t), self.system.equations).reshape(-1)[self.inner]

    def linearised(self, t: float, y: Array) -> Jacobian:
        return Jacobian(self.system, self.complete(t, y), self._time(t))

    def jacobian(self, t: float, y: Array) -> Matrix:
        if self._matrix is None or not self._fixed:
            self._matrix = Condensed(self._assembled(self.linearised(t, y)), self.system).matrix
        return self._matrix
