"""One march over the whole duration. Units are added on the way, as the solution steepens."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod

import numpy as np

from pdebench.ann.budget import Budget
from pdebench.ann.marching.accuracy import Accuracy
from pdebench.ann.marching.dynamics import Dynamics
from pdebench.ann.marching.galerkin import Galerkin
from pdebench.ann.marching.layer import GradedLayer
from pdebench.ann.marching.refinement import Refinement, excesses
from pdebench.ann.marching.spacing import Spacing
from pdebench.ann.marching.starts import Arrival, initial_state, state_after
from pdebench.ann.marching.steps import longest_step
from pdebench.ann.marching.trajectory import Trajectory
from pdebench.errors import SolveError
from pdebench.geometry.points import quasi_random
from pdebench.numerics.consistency import consistent
from pdebench.numerics.marching import March
from pdebench.numerics.panels import Panel
from pdebench.numerics.radau import Radau, stages_for
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.model import Problem
from pdebench.problem.pieces import cuts
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_FIRST_STEP = 0.1  # of the first span
_RESPONSE_TIMES = 4  # in each span, at which the data are tried
_RESPONSE_SHARE = 0.1  # of the response that is taken as a range, because data rarely keep their peak
_REDONE = 10  # a step that ends with this many times the allowed error is taken again with more units
_TIME_SHARE = 0.3  # of an error in space that cannot be lowered
_BLOWN_UP, _SUDDEN = 1e6, 1e-7  # so many times the expected range, in steps of this share of the time so far

_MOST_UNITS = 1600  # on one axis, whose modes then take several seconds to find
_SETUP = 8  # a layer's singular vectors and bases, in QR factorisations of its units at their points
_POINTS_PER_UNIT = 2.2  # about what the quadrature takes
_ARRAYS = 60  # that hold each component at each point: a few derivatives at each stage


class TooSteep(SolveError):
    """No fixed layer follows the solution, though a trained network may."""


class Run:
    def __init__(
        self, problem: Problem, form: FirstOrder, accuracy: Accuracy, refinement: Refinement, goal: Goal
    ) -> None:
        self.problem, self.form, self.goal = problem, form, goal
        self.accuracy, self.refinement = accuracy, refinement
        self.time, self.budget = problem.axes[form.time], Budget(goal)
        self.stops = cuts(problem, form.time, clashes=False)[:: -1 if form.backward else 1]
        self.span = self.stops[0], self.stops[1]
        self.trajectory, self.steps = Trajectory(form.time, len(problem.unknowns)), 0
        self.layers: Sequence[GradedLayer] = ()
        self.unresolved = 1.0  # the most by which an error in space has stayed above what was allowed
        self._excess = 1.0  # the same in the last step
        self._arrival: Arrival | None = None

    def march(self, spacings: Sequence[Spacing]) -> None:
        """Raises `TooSteep`, `Breakdown`, or `LinAlgError` where the conditions leave some weights open."""
        self._build(spacings, self.stops[0])
        start, y = self.stops[0], self._starting_state()
        if self.accuracy.is_first:
            self._expect(y)
        march = March(self._stepper(), self._tolerance, start, y, _FIRST_STEP * (self.stops[1] - start))
        self._resolve(march)
        for span in pairwise(self.stops):
            self.span = span
            if self.span[0] != start:
                self._cross(march)
            while march.t != self.span[1]:
                self._advance(march)

    def _build(self, spacings: Sequence[Spacing], t: float) -> None:
        """Layers whose spacing is unchanged are kept."""
        counts = [len(s.edges(s.coordinate.lo, s.coordinate.hi)) for s in spacings]
        if max(counts) > _MOST_UNITS:
            raise TooSteep(f"Near {self.time.name} = {t:.4g} the solution is too fine for a fixed layer.")
        points = [int(_POINTS_PER_UNIT * n) for n in counts]
        self.budget.reserve(prod(points), _ARRAYS * len(self.form.components), square=False)
        self.goal.check_time(sum(self.budget.seconds(_SETUP * q, n) for q, n in zip(points, counts, strict=True)))
        kept = {id(layer.spacing): layer for layer in self.layers}
        self.layers = [kept.get(id(spacing)) or GradedLayer(spacing) for spacing in spacings]
        self.system = Galerkin(self.problem, self.form, self.layers, self.stops[0])
        self.dynamics = Dynamics(self.system, self.budget)
        self.dynamics.enter(*self.span)

    def _stepper(self) -> Radau:
        return Radau(self.dynamics, stages_for(self.accuracy.relative), self.problem.modes.growth)

    def _tolerance(self, states: Array) -> Array:
        """Short steps gain nothing beside a larger error in space."""
        allowed = self.accuracy.allowed() * max(1.0, _TIME_SHARE * self._excess)
        return np.repeat(allowed, prod(self.system.shape[1:]))

    def _starting_state(self) -> Array:
        """Of the present span. It is found anew for more units, because its ringing would be handed on."""
        t = self.span[0]
        if self._arrival is None:
            return self._consistent(t, initial_state(self.system, t))
        return self._consistent(t, state_after(self.system, self._arrival, self.dynamics.inside(t)))

    def _consistent(self, t: float, y: Array) -> Array:
        y = np.asarray(consistent(self.dynamics, t, y))
        self.accuracy.observe(self.system.at_edges(y))
        return y

    def _expect(self, y: Array) -> None:
        shares = quasi_random(_RESPONSE_TIMES, 1)[:, 0]
        times = np.concatenate([start + shares * (end - start) for start, end in pairwise(self.stops)])
        self.dynamics.enter(self.stops[0], self.stops[-1])
        changes = self.system.at_edges(self.dynamics.response(times, y, self.stops[-1] - self.stops[0]))
        self.dynamics.enter(*self.span)
        sizes = np.abs(np.nan_to_num(changes, posinf=0, neginf=0)).swapaxes(0, 1).reshape(self.system.shape[0], -1)
        self.accuracy.expect(_RESPONSE_SHARE * sizes.max(axis=1))

    def _resolve(self, march: March) -> None:
        """Add units until the present state is resolved."""
        while (found := self._excesses(march.t, march.y)) and max(map(np.max, found)) > 1:
            if not self._refine(march, march.t, march.y, found):
                return

    def _excesses(self, t: float, y: Array) -> list[Array]:
        return excesses(self.system, t, y, self.accuracy.allowed())

    def _advance(self, march: March) -> None:
        """One panel; or none, if it shows that units must be added first."""
        panel = march.advance(self.span[1], longest_step(self.problem, march, self.span, self.accuracy.relative))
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

    def _keep(self, panel: Panel) -> None:
        self.trajectory.add(panel, self.system)
        self.steps += 1
        self.goal.report(f"{self.shape} units, time {panel.end:.4g}")
        if self.trajectory.history.nbytes > self.goal.memory / 2:  # the march before is still held
            raise MemoryError("The history of the output weights does not fit")
        is_sudden = abs(panel.end - panel.start) < _SUDDEN * abs(panel.end - self.span[0])
        if is_sudden and self.accuracy.growth > _BLOWN_UP:
            when = f"{self.time.name} = {panel.end:.6g}"
            raise SolveError(f"The solution grows without bound toward {when}. End the interval before that.")

    def _refine(self, march: March, t: float, y: Array, found: Sequence[Array]) -> bool:
        """Go on from that state with more units. False if this march may have no more."""
        coarse, spacings = self.system, self.refinement.within_march(self.layers, found, t, self.accuracy.relative)
        if spacings is None:
            self.unresolved = max(self.unresolved, *map(np.max, found))
            return False
        self._build(spacings, t)
        y = self._starting_state() if t == self.span[0] else self._consistent(t, self.system.transferred(coarse, y))
        march.restart(t, y, self._stepper())
        self._excess = 1.0
        return True

    def _cross(self, march: March) -> None:
        """Go on past a switch of the data. What the equations conserve there keeps its value."""
        self._arrival = Arrival(self.system, march.y, self.dynamics.inside(march.t))
        self.dynamics.enter(*self.span)
        self.trajectory.history.restart()
        march.restart(march.t, self._starting_state())
        self._resolve(march)

    @property
    def shape(self) -> str:
        return "*".join(str(layer.width) for layer in self.layers)
