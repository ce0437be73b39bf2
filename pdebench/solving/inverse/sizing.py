"""The error that a march of sensitivities may make, before their sizes are known."""

from typing import Any, Protocol

import numpy as np

from pdebench.numerics.marching import Tolerance
from pdebench.numerics.panels import Panel
from pdebench.numerics.radau import Radau, Semidiscrete
from pdebench.symbolic.program import Array


class Tangent(Semidiscrete, Protocol):
    """Its state holds the components' sensitivities to one coefficient after another."""

    columns: int  # coefficients
    units: Array  # the largest value of each component of the solution so far

    def sizes(self, states: Array) -> Array:
        """The largest values, by coefficient and component."""


class Sizing(Radau):
    """Each coefficient's errors are held to a share of the largest that its sensitivities have been in any attempt."""

    system: Tangent

    def __init__(self, system: Tangent, stages: int, precision: float) -> None:
        super().__init__(system, stages)
        self.precision, self.largest = precision, np.zeros((system.columns, len(system.units)))

    def _sizes(self, states: Array) -> Array:
        return np.asarray(np.maximum(self.largest, self.system.sizes(states)))

    def allowed(self, states: Array) -> Array:
        units = np.where(self.system.units > 0, self.system.units, 1)
        sizes = (self._sizes(states) / units).max(axis=1, keepdims=True) * units
        return np.repeat(self.precision * np.where(sizes > 0, sizes, 1), states.shape[1] // sizes.size)

    def attempt(self, t: float, y: Any, h: float, tolerance: Tolerance, before: Panel | None) -> Any:
        states = super().attempt(t, y, h, tolerance, before)
        if states is not None and np.isfinite(states).all():
            self.largest = self._sizes(states)
        return states
