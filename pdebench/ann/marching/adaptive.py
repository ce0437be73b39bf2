"""A march that is held to an error. Units are added on the way, as the solution steepens."""

from collections.abc import Sequence
from math import prod

import numpy as np

from pdebench.ann.marching.accuracy import Accuracy
from pdebench.ann.marching.refinement import Refinement, excesses
from pdebench.ann.marching.run import Run
from pdebench.numerics.marching import March
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_REDONE = 10  # a step that ends with this many times the allowed error is taken again with more units
_TIME_SHARE = 0.3  # of an error in space that cannot be lowered


class AdaptiveRun(Run):
    def __init__(
        self, problem: Problem, form: FirstOrder, accuracy: Accuracy, refinement: Refinement, goal: Goal
    ) -> None:
        super().__init__(problem, form, accuracy, goal)
        self.refinement = refinement
        self.unresolved = 1.0  # the most by which an error in space has stayed above what was allowed
        self._excess = 1.0  # the same in the last step

    def _tolerance(self, states: Array) -> Array:
        """Short steps gain nothing beside a larger error in space."""
        allowed = self.accuracy.allowed() * max(1.0, _TIME_SHARE * self._excess)
        return np.repeat(allowed, prod(self.system.shape[1:]))

    def _prepare(self, march: March) -> bool:
        """Add units unless the present state is resolved."""
        found = self._excesses(march.t, march.y)
        return bool(max(map(np.max, found)) > 1) and self._refine(march, march.t, march.y, found)

    def _excesses(self, t: float, y: Array) -> list[Array]:
        return excesses(self.system, t, y, self.accuracy.allowed())

    def _advance(self, march: March) -> None:
        """One panel; or none, if it shows that units must be added first."""
        panel = self._panel(march)
        self.accuracy.observe(self.system.at_edges(panel.values))
        middle = panel.degree // 2
        both = self._excesses(panel.end, panel.values[-1]), self._excesses(panel.times[middle], panel.values[middle])
        found = list(map(np.maximum, *both))
        worst = max(map(np.max, found))
        if worst > _REDONE and self._refine(march, panel.start, panel.values[0], found):
            return
        self._keep(panel)
        self._excess = min(worst, self.unresolved)
        if 1 < worst <= _REDONE and panel.end != self.stops[-1]:
            self._refine(march, panel.end, panel.values[-1], found)

    def _refine(self, march: March, t: float, y: Array, found: Sequence[Array]) -> bool:
        """Go on from that state with more units. False if this march may have no more."""
        spacings = self.refinement.within_march(self.layers, found, t, self.accuracy.relative)
        if spacings is None:
            self.unresolved = max(self.unresolved, *map(np.max, found))
            return False
        self._move(march, spacings, t, y)
        self._excess = 1.0
        return True
