"""One march over the whole duration: what all marches share, however they choose their units."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import prod

import numpy as np

from pdebench.ann.budget import Budget
from pdebench.ann.marching.accuracy import Accuracy
from pdebench.ann.marching.dynamics import Dynamics
from pdebench.ann.marching.galerkin import Galerkin
from pdebench.ann.marching.layer import GradedLayer
from pdebench.ann.marching.spacing import Spacing
from pdebench.ann.marching.starts import Arrival, initial_state, state_after
from pdebench.ann.marching.steps import longest_step
from pdebench.ann.marching.trajectory import Trajectory
from pdebench.errors import SolveError
from pdebench.geometry.points import quasi_random
from pdebench.numerics.consistency import consistent
from pdebench.numerics.marching import March, Stepper
from pdebench.numerics.panels import Panel
from pdebench.numerics.radau import Radau, stages_for
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.model import Problem
from pdebench.problem.pieces import cuts
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

MOST_UNITS = 1600
"""On one axis, whose modes then take several seconds to find."""

_FIRST_STEP = 0.1  # of the first span
_RESPONSE_TIMES = 4  # in each span, at which the data are tried
_RESPONSE_SHARE = 0.1  # of the response that is taken as a range, because data rarely keep their peak
_BLOWN_UP, _SUDDEN = 1e6, 1e-7  # so many times the expected range, in steps of this share of the time so far

_SETUP = 8  # a layer's singular vectors and bases, in QR factorisations of its units at their points
_POINTS_PER_UNIT = 2.2  # about what the quadrature takes
_ARRAYS = 60  # that hold each component at each point: a few derivatives at each stage


class TooSteep(SolveError):
    """No fixed layer follows the solution, though a trained network may."""


class Run(ABC):
    def __init__(self, problem: Problem, form: FirstOrder, accuracy: Accuracy, goal: Goal) -> None:
        self.problem, self.form, self.accuracy, self.goal = problem, form, accuracy, goal
        self.time, self.budget = problem.axes[form.time], Budget(goal)
        self.stops = cuts(problem, form.time, clashes=False)[:: -1 if form.backward else 1]
        self.span = self.stops[0], self.stops[1]
        self.trajectory, self.steps = Trajectory(form.time, len(problem.unknowns)), 0
        self.layers: Sequence[GradedLayer] = ()
        self._arrival: Arrival | None = None

    def march(self, spacings: Sequence[Spacing]) -> Iterator[float]:
        """Pauses after each piece of work, with the share of the duration that is done.

        Raises `TooSteep`, `Breakdown`, or `LinAlgError` where the conditions leave some weights open.
        """
        self._build(spacings, self.stops[0])
        start, y = self.stops[0], self._starting_state()
        if self.accuracy.is_first:
            self._expect(y)
        march = March(self._stepper(), self._tolerance, start, y, _FIRST_STEP * (self.stops[1] - start))
        for span in pairwise(self.stops):
            self.span = span
            if self.span[0] != start:
                self._cross(march)
            while self._prepare(march):
                yield self.share_at(march.t)
            while march.t != self.span[1]:
                self._advance(march)
                yield self.share_at(march.t)

    def share_at(self, t: float) -> float:
        """Of the duration."""
        return abs(t - self.stops[0]) / self.time.length

    def _prepare(self, march: March) -> bool:
        """At the start of a span. True if the layers have changed, and are to be looked at again."""
        return False

    @abstractmethod
    def _advance(self, march: March) -> None:
        """Take a panel, change the layers, or both."""

    @abstractmethod
    def _tolerance(self, states: Array) -> Array:
        """The error allowed in a step, for each weight."""

    def _stepper(self) -> Stepper:
        return Radau(self.dynamics, stages_for(self.accuracy.relative), self.problem.modes.growth)

    def _build(self, spacings: Sequence[Spacing], t: float) -> None:
        """Layers whose spacing is unchanged are kept."""
        counts = [spacing.count for spacing in spacings]
        if max(counts) > MOST_UNITS:
            raise TooSteep(f"Near {self.time.name} = {t:.4g} the solution is too fine for a fixed layer.")
        points = [int(_POINTS_PER_UNIT * n) for n in counts]
        self.budget.reserve(prod(points), _ARRAYS * len(self.form.components), square=False)
        self.goal.check_time(sum(self.budget.seconds(_SETUP * q, n) for q, n in zip(points, counts, strict=True)))
        kept = {id(layer.spacing): layer for layer in self.layers}
        self.layers = [kept.get(id(spacing)) or GradedLayer(spacing) for spacing in spacings]
        self.system = Galerkin(self.problem, self.form, self.layers, self.stops[0])
        self.dynamics = Dynamics(self.system, self.budget)
        self.dynamics.enter(*self.span)

    def _move(self, march: March, spacings: Sequence[Spacing], t: float, y: Array) -> None:
        """Go on from that state, on other layers."""
        before = self.system
        self._build(spacings, t)
        y = self._starting_state() if t == self.span[0] else self._consistent(t, self.system.transferred(before, y))
        march.restart(t, y, self._stepper())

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

    def _panel(self, march: March) -> Panel:
        return march.advance(self.span[1], longest_step(self.problem, march, self.span, self.accuracy.relative))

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

    def _cross(self, march: March) -> None:
        """Go on past a switch of the data. What the equations conserve there keeps its value."""
        self._arrival = Arrival(self.system, march.y, self.dynamics.inside(march.t))
        self.dynamics.enter(*self.span)
        self.trajectory.history.restart()
        march.restart(march.t, self._starting_state())

    @property
    def shape(self) -> str:
        return "*".join(str(layer.width) for layer in self.layers)

    @property
    def size(self) -> int:
        return len(self.problem.unknowns) * prod(layer.size for layer in self.layers)
