"""Radau steps, which are so dear that the first pass must be coarse, and each later one must spend its nodes well."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import cast

import numpy as np

from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.patches import refinement
from pdebench.fdm.patches.mesh import Patches
from pdebench.fdm.patches.passes.engine import Passes
from pdebench.fdm.patches.passes.pacing import Pass
from pdebench.fdm.stage import Stage
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.time.condensed import Condensed
from pdebench.fdm.time.marching import DEAR_KEEP, ZeroMeans
from pdebench.fdm.time.schemes import Scheme, choose
from pdebench.numerics.panels import Panel
from pdebench.numerics.radau import Radau, stages_for
from pdebench.symbolic.program import Array

_FIRST_SHARE = 1e-2  # of the range: Newton's method takes no longer steps than this allows
_ROUGH, _FEW_STAGES = 5e-4, 4  # at a looser share, so few stages are faster
_STEP_POWER = -1 / 6  # of the share, which the count of steps follows
_LOST = 0.5  # of the range: with a larger tail the patches have lost the solution, and soon no step is short enough
_HALVED = _LOST / 8  # the tail from which a patch is then halved, since its neighbours are about to follow
_MOST_RESTARTS = 6


class _Lost(Exception):
    """The pass is not worth finishing."""


class Stepping(Passes):
    name = "Radau"
    _scheme: Scheme
    _may_restart = False

    def first(self, mesh: Patches) -> Pass:
        return self._pass(mesh, _FIRST_SHARE)

    def _pass(self, mesh: Patches, share: float) -> Pass:
        return Pass(mesh, share, mesh.factored_entries * share**_STEP_POWER, 8 * _stages(share) * mesh.factored_entries)

    def finer(self, tails: refinement.Tails, in_time: float) -> Iterator[Pass]:
        return (self._pass(mesh, share) for mesh, share in self.toward_the_goal(tails, in_time, layers=False))

    def stage(self, mesh: Discretisation) -> Stage:
        """A first pass that loses the solution begins again, with the patches halved where it did."""
        for _ in range(_MOST_RESTARTS * self.control.is_first):
            self._may_restart = True
            try:
                return super().stage(mesh)
            except _Lost:
                lost, sizes = self.present.mesh, self._relative_tails()
                mesh = Patches(lost.plane, lost.tiling.halved(sizes > _HALVED), lost.degree)
                self.present = self.first(mesh)
        self._may_restart = False
        return super().stage(mesh)

    def _relative_tails(self) -> Array:
        """By axis and patch, as shares of the ranges. Multipliers follow from the rest."""
        shares = self.record.tails.sizes / self.control.ranges[: self.count, None, None]
        return np.asarray(np.delete(shares, self.form.multipliers, axis=0).max(axis=0))

    def system(self, clock: Clock, u: Array) -> Condensed:
        radau = partial(Radau, stages=_stages(self.present.share), growth=self.problem.modes.growth)
        self._scheme = choose(self.present.mesh, self.form, clock, u, radau, self.goal)
        return cast(Condensed, cast(Radau, self._scheme.stepper).system)

    def state(self, system: Condensed, t: float, y: Array) -> Array:
        return np.asarray(self._scheme.state(t, system.values(y)))

    def allowed(self, system: Condensed) -> Array:
        return self._scheme.spread(self.control.allowed())

    def values(self, system: Condensed, panel: Panel) -> Array:
        return self._gauged(self._scheme.values(panel.times, panel.values), self.present.mesh)

    @cached_property
    def _gauged(self) -> ZeroMeans:
        return ZeroMeans(self.problem, self.form)

    def panels(self, system: Condensed, start: float, end: float, y: Array) -> Iterator[Panel]:
        for panel in self.controlled(self._scheme.stepper, system, start, end, y, DEAR_KEEP):
            yield panel
            if self._may_restart and self._relative_tails().max() > _LOST:
                raise _Lost


def _stages(share: float) -> int:
    return _FEW_STAGES if share > _ROUGH else stages_for(share)
