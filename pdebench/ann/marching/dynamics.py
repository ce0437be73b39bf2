"""The output weights as a system for the shared integrator."""

from typing import Any

import numpy as np

from pdebench.ann.budget import Budget
from pdebench.ann.marching.galerkin import Galerkin
from pdebench.ann.marching.jacobians import Dense, Modal
from pdebench.geometry.coordinates import switch_gap
from pdebench.numerics.pencils import Solve
from pdebench.symbolic.program import Array

_ALWAYS_DENSE = 150  # weights up to which factors cost no more than a few iterations
# With one axis of space and with more: the defect from which factors pay, and the most weights for which they can.
_DENSE_DEFECT = {True: 0.1, False: 0.85}
_MOST_DENSE = {True: 2500, False: 1200}
_COMPLEX_LU = 2  # its operations, over those of a real QR


class Dynamics:
    """A `Semidiscrete` system."""

    def __init__(self, system: Galerkin, budget: Budget) -> None:
        self.system, self.budget, self.mass, self.exact = system, budget, system.mass, False
        self.span = (-np.inf, np.inf)
        slopes = [slope for block in system.blocks for side in block.sides for slope in side.slope_formulas]
        self._is_constant = not any(slope.has_field or slope.depends_on(system.form.time) for slope in slopes)
        self._jacobian: Dense | Modal | None = None

    def enter(self, start: float, end: float) -> None:
        """Data are taken just inside this span of time, and so on the right side of their switches."""
        time = self.system.problem.axes[self.system.form.time]
        gap = switch_gap(time.lo, time.hi)
        self.span = min(start, end) + gap, max(start, end) - gap

    def inside(self, t: float) -> float:
        return min(max(t, self.span[0]), self.span[1])

    def rates(self, times: Array, states: Array) -> Array:
        self.budget.goal.check_time()
        return self.system.rates(times.clip(*self.span), states)

    def norm(self, changes: Any) -> float:
        return float(np.abs(self.system.at_edges(changes)).max())

    def linearise(self, t: float, y: Array) -> bool:
        if self._jacobian and self._is_constant:
            return False
        t, on_line = self.inside(t), len(self.system.layers) == 1
        modal = Modal(self.system, t, y) if len(y) > _ALWAYS_DENSE else None
        if modal and (modal.defect < _DENSE_DEFECT[on_line] or len(y) > _MOST_DENSE[on_line]):
            self._jacobian = modal
        else:
            self._jacobian, self.exact = Dense(self.system, t, y), self._is_constant
        return True

    def factor(self, shifts: Any) -> Solve:
        assert self._jacobian
        if isinstance(self._jacobian, Dense):
            n = len(self.mass)
            self.budget.reserve(n * len(shifts), n, square=True)
            self.budget.goal.check_time(_COMPLEX_LU * len(shifts) * self.budget.seconds(n, n))
        return self._jacobian.factor(shifts)

    def response(self, times: Array, y: Array, duration: float) -> Array:
        """About how far the data of each time would move a state in so long: one step of the implicit Euler method."""
        self.linearise(times[0], y)
        solve = self.factor(np.array([(1 + 1j) / duration]))  # off the real axis, where no growing mode can meet it
        return np.array([solve(self.rates(np.array([t]), y[None]).astype(complex))[0].real for t in times])
