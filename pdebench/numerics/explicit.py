"""Panels filled by scipy's explicit DOP853, for waves on large grids, where no factorisation pays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pdebench.numerics.marching import Tolerance
from pdebench.numerics.panels import Panel, radau_nodes
from pdebench.symbolic.program import Array

_STABLE = 5.0  # hρ: DOP853 is stable to 5.9 on the imaginary axis, and to 6.3 on the real one
_STEP_SHARE = 0.03  # of the tolerance, for each of the many steps in a panel
_POWER_STEPS = 8  # of J², which settle ρ to a few percent
_NUDGE = 1e-6  # of the state's size, for difference quotients


class Explicit:
    """For y' = rate(t, y). Only the states at a panel's nodes are kept, however many steps lie between."""

    name = "DOP853"
    degree = 14  # long panels spread the cost of a restart

    def __init__(self, rate: Callable[[float, Array], Array], check: Callable[[], None]) -> None:
        """`check` is called at each step, and may raise to end the march."""
        self.rate, self.check = rate, check
        self._radius: float | None = None

    def norm(self, changes: Any) -> float:
        return float(np.abs(changes).max())

    def attempt(self, t: float, y: Any, h: float, tolerance: Tolerance, before: Panel | None) -> Any:
        from scipy.integrate import DOP853  # slow to import, as it brings scipy.optimize

        self._radius = self._radius or self._spectral_radius(t, y)
        longest = min(abs(h), _STABLE / self._radius) if self._radius else abs(h)
        times = t + h * radau_nodes(self.degree).nodes
        allowed = _STEP_SHARE * tolerance(np.array([y, y + longest * self.rate(t, y)]))
        solver = DOP853(self.rate, t, y, t + h, max_step=longest, first_step=longest * 0.99, rtol=1e-13, atol=allowed)
        states = [y]
        while solver.status == "running":
            self.check()
            solver.step()
            passed = times[len(states) : -1]
            if len(passed := passed[(solver.t - passed) * h >= 0]):
                states += list(solver.dense_output()(passed).T)
        return np.array([*states, solver.y]) if solver.status == "finished" else None

    def _spectral_radius(self, t: float, y: Array) -> float:
        """By power iteration. Pairs of steps are taken, as a wave's J swaps two parts of unlike scale."""
        v, f = np.random.default_rng(0).standard_normal(len(y)), self.rate(t, y)
        nudge, growth = _NUDGE * (np.abs(y).max() or 1), []
        for _ in range(2 * _POWER_STEPS):
            v = (self.rate(t, y + nudge * v / (np.abs(v).max() or 1)) - f) / nudge
            growth.append(np.abs(v).max())
        return float(np.prod(np.power(growth[_POWER_STEPS:], 1 / _POWER_STEPS)))
