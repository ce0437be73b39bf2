"""An integrator's steps, condensed to polynomials in time so that memory follows the solution, not the steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pdebench.numerics import weights
from pdebench.symbolic.program import Array

NODES = 13
_UNIT = weights.chebyshev(NODES)[0]


class History:
    """Chebyshev panels between `edges`, each as long as the tolerance allows."""

    def __init__(self, start: float, store: Callable[[float, Array], Array]) -> None:
        """`store` turns a time and the integrator's state into the values to keep."""
        self.edges, self.store = [start], store
        self.panels: list[Array] = []
        self.nbytes = 0
        self._steps: list[Any] = []
        self._length = 0.0

    def add(self, step: Any, tolerance: Array | float, final: bool) -> None:
        """Take one step's dense output."""
        self._steps.append(step)
        self._length = self._length or 8 * abs(step.t - step.t_old)
        while self._steps and (final or abs(step.t - self.edges[-1]) >= self._length):
            self._close_panel(tolerance)

    def _close_panel(self, tolerance: Array | float) -> None:
        start, reach = self.edges[-1], np.abs([step.t - self.edges[-1] for step in self._steps])
        last = min(int(np.searchsorted(reach, self._length)), len(reach) - 1)
        while True:
            end = self._steps[last].t
            times = start + (end - start) * _UNIT
            owners = np.minimum(np.searchsorted(reach, reach[last] * _UNIT), last)
            states = np.array([self._steps[i](t) for i, t in zip(owners, times, strict=True)])
            excess = weights.chebyshev_tail(states / tolerance, 0)
            if excess <= 1 or last == 0:
                break
            last = min(last - 1, int(np.searchsorted(reach, reach[last] / 2)))
        self.panels.append(np.array([self.store(t, state) for t, state in zip(times, states, strict=True)]))
        self.edges.append(end)
        self.nbytes += self.panels[-1].nbytes
        self._length = reach[last] * (2 if excess < 0.3 or last == 0 else 1.2)
        del self._steps[: last + 1]

    def joined(self, axis: int, backward: bool) -> Array:
        """All panels along the stored values' axis of length 1, in ascending time. They are released one by one."""
        shape = list(self.panels[0].shape[1:])
        shape[axis] = NODES * len(self.panels)
        values = np.empty(shape)
        by_time = np.moveaxis(values, axis, 0)[:: -1 if backward else 1]
        while self.panels:
            panel = self.panels.pop()
            by_time[NODES * len(self.panels) :][:NODES] = panel.squeeze(axis + 1)
        return values
