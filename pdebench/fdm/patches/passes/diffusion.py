"""Linear diffusion with steady data, by the exponential. One real factorisation serves two decades of time or more."""

from collections.abc import Iterator

import numpy as np

from pdebench.fdm.patches import refinement
from pdebench.fdm.patches.mesh import Patches
from pdebench.fdm.patches.passes.engine import Pass, Passes
from pdebench.fdm.patches.passes.krylov import MOST_VECTORS, Krylov
from pdebench.fdm.time.condensed import Condensed
from pdebench.numerics.marching import March
from pdebench.numerics.panels import Panel
from pdebench.symbolic.program import Array

_DEGREE = 8  # of the panels
_FIRST_SHARE = 1e-5  # of the range. Time is cheap here, so it leaves all the error to space.
_TIGHTEST = 1e-13  # of the range: round-off in a panel's highest mode
_LEAST_GAIN = 3  # of the tails, from each candidate for the next pass to the next
_USUAL_PANELS = 15


class Diffusion(Passes):
    name = "Krylov exponential"

    def first(self, mesh: Patches) -> Pass:
        return self._pass(mesh, _FIRST_SHARE)

    def _pass(self, mesh: Patches, share: float) -> Pass:
        vectors = MOST_VECTORS + (_DEGREE + 1) * _USUAL_PANELS
        memory = mesh.fast_cost()[0] + 8 * vectors * self.count * mesh.nodes
        return Pass(mesh, max(share, _TIGHTEST), mesh.factored_entries, memory)

    def finer(self, tails: refinement.Tails, in_time: float) -> Iterator[Pass]:
        worst, gain = max(float(tails.sizes.max()), 1), 1.0
        while True:
            gain = min(_LEAST_GAIN * gain, worst)
            aim = worst / gain
            mesh = self.refined(tails, aim, layers=True)
            yield self._pass(mesh, self.present.share / max(_LEAST_GAIN, in_time / aim))
            if gain == worst:
                return

    def panels(self, system: Condensed, start: float, end: float, y: Array) -> Iterator[Panel]:
        weights = np.tile(self.present.mesh.metric.weights.ravel(), self.count)
        stepper = Krylov(system, _DEGREE, weights, abs(end - start), self.goal.check_time)
        # Beside clashing data, the fastest values change in a time that is shorter than the span by many orders.
        pace = np.abs(system.mass * system.rates(np.array([start]), y[None]) / self.allowed(system)).max()
        first = abs(end - start) / max(1, abs(end - start) * np.nan_to_num(pace) * np.sqrt(self.present.share))
        march = March(stepper, lambda states: self.allowed(system), start, y, first)
        march.keep = 1
        while march.t != end:
            yield march.advance(end)
