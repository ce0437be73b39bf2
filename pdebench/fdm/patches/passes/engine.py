"""One pass over the whole duration for each rung. The next one's patches follow from the tails at all its times."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from pdebench.fdm.discretisation import Discretisation
from pdebench.fdm.patches import refinement
from pdebench.fdm.patches.mesh import Patches
from pdebench.fdm.patches.passes.pacing import Pass, chosen
from pdebench.fdm.patches.passes.record import Record
from pdebench.fdm.patches.plane import Plane
from pdebench.fdm.stage import Stage
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.time.condensed import Condensed
from pdebench.fdm.time.control import Control
from pdebench.fdm.time.marching import Unresolved
from pdebench.geometry.coordinates import switch_gap
from pdebench.numerics.consistency import consistent
from pdebench.numerics.marching import Breakdown, March, Stepper
from pdebench.numerics.panels import Panel
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.pieces import cuts
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_RESOLVED = 1 / 3  # of a tail: the error that it stands for, as in a steady problem
_NEGLIGIBLE = 0.1  # of the tolerance: smaller tails are left as they are
_ROUND_OFF = 1e-13  # of the solution, for the highest modes in space and in time
_LEAST_GAIN = 3  # of the tails, from each candidate for the next pass to the next
_FIRST_STEP = 0.25  # of a span, at most
_CONFIRMATIONS = 3  # passes that follow one whose tails are all negligible


class Passes(ABC):
    """An `Engine`."""

    name: str
    present: Pass
    record: Record  # of the present pass

    def __init__(self, plane: Plane, form: FirstOrder, goal: Goal) -> None:
        self.problem, self.form, self.goal = plane.problem, form, goal
        self.control, self.count = Control(self.problem, form, goal), len(self.problem.unknowns)
        self.time = self.problem.axes[form.time]
        self._pace = 0.0  # seconds for each unit of work
        self._confirmations = 0
        self.negligible_share = 0.0  # of the ranges, after the first pass

    @abstractmethod
    def first(self, mesh: Patches) -> Pass: ...

    @abstractmethod
    def finer(self, tails: refinement.Tails, in_time: float) -> Iterator[Pass]:
        """Ever dearer passes, up to one that is expected to bring all tails to 1, in space and in time."""

    @abstractmethod
    def panels(self, system: Condensed, start: float, end: float, y: Array) -> Iterator[Panel]:
        """Between two switches of the data, from a consistent state. It may raise `Breakdown`."""

    def allowed(self, system: Condensed) -> Array:
        """In time, for each entry of the state."""
        return system.spread(self.control.allowed())

    def system(self, clock: Clock, u: Array) -> Condensed:
        return Condensed(self.present.mesh, self.form, clock, u)

    def state(self, system: Condensed, t: float, y: Array) -> Array:
        """That meets the algebraic rows."""
        return np.asarray(consistent(system, t, y))

    def values(self, system: Condensed, panel: Panel) -> Array:
        return system.values(panel.values)

    def opening(self) -> float:
        """How far the fastest value may change in a first step, in units of the error that is allowed."""
        return float(self.control.share**-0.5)

    def controlled(
        self, stepper: Stepper, system: Condensed, start: float, end: float, y: Array, keep: float
    ) -> Iterator[Panel]:
        """`panels` by the usual control of the steps, which stay as they are unless they could grow by `keep`."""
        # Beside clashing data, the fastest values change in a time that is shorter than the span by many orders.
        pace = np.abs(system.mass * system.rates(np.array([start]), y[None]) / self.allowed(system)).max()
        first = 1 / max(1 / (_FIRST_STEP * abs(end - start)), np.nan_to_num(pace) / self.opening())
        march = March(stepper, lambda states: self.allowed(system), start, y, first)
        march.keep, march.check = keep, self.goal.check_time
        while march.t != end:
            yield march.advance(end)

    def toward_the_goal(self, tails: refinement.Tails, in_time: float, layers: bool) -> Iterator[tuple[Patches, float]]:
        """For `finer`: the patches and the share for ever smaller tails."""
        worst, gain = max(float(tails.sizes.max()), in_time, 1), 1.0
        while True:
            gain = min(_LEAST_GAIN * gain, worst)
            yield (
                self.refined(tails, worst / gain, 1, layers),
                self.present.share / max(_LEAST_GAIN, in_time * gain / worst),
            )
            if not gain < worst:
                return

    def refined(self, tails: refinement.Tails, aim: float, least_rise: int, layers: bool = False) -> Patches:
        """The patches on which the tails would fall to `aim`."""
        plane, tiling, degree = self.present.mesh.plane, self.present.mesh.tiling, self.present.mesh.degree
        tails = refinement.Tails(tails.sizes / aim, tails.decays)
        rise, halved, rings = refinement.plan(tiling, degree, tails, plane.exponents, least_rise > 0, plane.blocks)
        if layers:  # a ring would skew them, and only a slope without bound needs one
            is_mild = (plane.exponents >= 1) & (rings > 0)
            halved, rings = halved | np.append(is_mild, False)[tiling.junction], rings * ~is_mild
        finer = tiling.halved(halved).graded(np.minimum(rings, refinement.MARCHED_RINGS))
        finer = refinement.layered(tiling, tails, finer) if layers else finer
        return Patches(plane, finer, degree + max(rise, least_rise))

    def prepare(self, mesh: Discretisation) -> None:
        raise AssertionError("Patches have no size that a user could give.")

    def bytes_needed(self, mesh: Discretisation) -> float:
        return self._planned(mesh).memory

    def _planned(self, mesh: Any) -> Pass:
        if not hasattr(self, "present"):
            self.present = self.first(mesh)
        return self.present

    def stage(self, mesh: Discretisation) -> Stage:
        started, plan = self.goal.elapsed(), self._planned(mesh)
        self.goal.check_time(plan.mesh.fast_cost()[1])
        self.control.begin(plan.mesh, False)
        self.control.share = max(plan.share, _ROUND_OFF)
        self.record = record = Record(plan.mesh, self.form.time)
        try:
            self._march(plan.mesh)
        except Breakdown as error:
            raise Unresolved(f"No step is short enough to get past {self.time.name} = {error.time:.6g}.") from None
        self._pace = (self.goal.elapsed() - started) / plan.work
        self.control.finish()
        floor = _RESOLVED * np.maximum(record.tails.sizes.max(axis=(1, 2)), record.in_time)
        mean_floor = _RESOLVED * np.sqrt(record.squares / self.time.length)
        return Stage(plan.mesh, record.trajectory, self.name, record.steps, floor=floor, mean_floor=mean_floor)

    def _march(self, mesh: Patches) -> None:
        clock = Clock(self.form.time, len(mesh.all_nodes().shape))
        u = np.nan_to_num(mesh.tabulate(self.form.initial), posinf=0, neginf=0)
        system = self.system(clock, u)
        y, stops = system.state(u), cuts(self.problem, self.form.time, clashes=False)
        for start, end in pairwise(stops[::-1] if self.form.backward else stops):
            clock.enter(start, end, switch_gap(self.time.lo, self.time.hi))
            y = self.state(system, start, y)
            self.control.observe(system.values(y[None]))
            self.record.begin(system.values(y)[: self.count], start)
            for panel in self.panels(system, start, end, y):
                values, y = self.values(system, panel), panel.values[-1]
                self.control.observe(values)
                self.record.add(replace(panel, values=np.array(values[:, : self.count])))
                self.goal.report(f"{mesh.shape} nodes, time {panel.end:.4g}")
                self.goal.afford("The solution's history", 2 * self.record.trajectory.history.nbytes, 0)

    def next_mesh(self) -> Discretisation | None:
        record = self.record
        negligible = _NEGLIGIBLE * self.goal.tolerances(record.bounds)
        negligible = np.maximum(negligible, _ROUND_OFF * np.abs(record.bounds).max(axis=1)) + np.finfo(float).tiny
        tails = refinement.Tails(record.tails.sizes / negligible[:, None, None], record.tails.decays)
        in_time = float((record.in_time / negligible).max())
        self.negligible_share = float((negligible / self.control.ranges[: self.count]).min())
        self._confirmations += max(tails.sizes.max(), in_time) <= 1
        if self._confirmations > _CONFIRMATIONS:
            return None
        self.present = chosen(self.finer(tails, in_time), self.present.work, self._pace, self.goal)
        return self.present.mesh
