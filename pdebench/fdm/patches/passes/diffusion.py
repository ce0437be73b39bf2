"""Linear diffusion with steady data, by the exponential. One real factorisation serves two decades of time or more."""

from collections.abc import Iterator

import numpy as np

from pdebench.fdm.patches import refinement
from pdebench.fdm.patches.mesh import Patches
from pdebench.fdm.patches.passes.engine import Passes
from pdebench.fdm.patches.passes.krylov import MOST_VECTORS, Krylov
from pdebench.fdm.patches.passes.pacing import Pass
from pdebench.fdm.time.condensed import Condensed
from pdebench.numerics.panels import Panel
from pdebench.symbolic.program import Array

_DEGREE = 8  # of the panels
_FIRST_SHARE = 1e-5  # of the range. Time is cheap here, so it leaves all the error to space.
_OPENING = 10  # the first space must reach from the earliest time that matters to the end of the first step
_USUAL_PANELS = 25
_COPIES = 2  # of the factors' size, while they are made


class Diffusion(Passes):
    name = "Krylov exponential"

    def first(self, mesh: Patches) -> Pass:
        return self._pass(mesh, _FIRST_SHARE)

    def _pass(self, mesh: Patches, share: float) -> Pass:
        vectors = MOST_VECTORS + (_DEGREE + 1) * _USUAL_PANELS
        memory = 8 * (_COPIES * mesh.factored_entries + vectors * self.count * mesh.nodes)
        return Pass(mesh, share, mesh.factored_entries, memory)

    def finer(self, tails: refinement.Tails, in_time: float) -> Iterator[Pass]:
        return (self._pass(mesh, share) for mesh, share in self.toward_the_goal(tails, in_time, layers=True))

    def opening(self) -> float:
        return _OPENING

    def panels(self, system: Condensed, start: float, end: float, y: Array) -> Iterator[Panel]:
        weights = np.tile(self.present.mesh.metric.weights.ravel(), self.count)
        stepper = Krylov(system, _DEGREE, weights, abs(end - start), self.goal.check_time)
        return self.controlled(stepper, system, start, end, y, keep=1)
