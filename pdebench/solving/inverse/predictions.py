"""What the forward problem predicts for the readings and the further conditions, and how that changes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdebench.errors import ProblemError, SolveError, Unsupported
from pdebench.problem.gauge import Fields
from pdebench.problem.inverse import Values
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal, OutOfTime
from pdebench.solving.inverse.expansion import Expansion
from pdebench.solving.inverse.functionals import Functionals, jets_of
from pdebench.solving.inverse.simulation import Forward, Simulation
from pdebench.solving.protocol import Rung
from pdebench.symbolic.program import Array

Slopes = Callable[[Rung, Problem, Expansion, float, Goal], Fields | None]
"""A method's own sensitivities. From a rung, its problem with the sought symbolic, and a relative precision, to fields
with the unknowns side by side for each coefficient. None leaves them to difference quotients."""

_PATIENCE, _LEAST_PATIENCE = 30, 5.0  # times the last solve's seconds, and seconds: a slower trial is a wild one
_LONGEST_QUOTIENT = 0.03  # of the size of what is sought


@dataclass(frozen=True)
class State:
    """One forward solve, and how it misses."""

    values: Values
    simulation: Simulation
    errors: Array  # predicted less read, by `Readings.cells`
    gaps: Array  # of the further conditions
    seconds: float = 0.0


@dataclass(frozen=True)
class Sensitivities:
    """With a column for each coefficient."""

    errors: Array
    gaps: Array
    precision: float  # relative


class Predictor:
    def __init__(self, problem: Problem, forward: Forward, slopes: Slopes | None, goal: Goal, accuracy: float) -> None:
        assert problem.inverse
        self.problem, self.inverse, self.readings = problem, problem.inverse, problem.inverse.readings
        self.forward, self.slopes, self.goal, self.accuracy = forward, slopes, goal, accuracy
        self.functionals = Functionals(problem, self.inverse.requirements)
        self.cells: tuple[Any, Any] = self.readings.cells if self.readings else (np.zeros(0, int), np.zeros(0, int))

    def state(self, values: Values, near: State | None = None, seconds: float = np.inf, anew: bool = False) -> State:
        """`near` gives a nonlinear solve its start; and its analysis, unless the problem is to be read `anew`."""
        started, start = self.goal.elapsed(), near.simulation.fields if near else None
        member = self.inverse.member(values, None if anew else near.simulation.problem if near else self.problem)
        simulation = Simulation(self.forward, member, self.goal, self.accuracy, start, seconds)
        return replace(self.observed(values, simulation), seconds=self.goal.elapsed() - started)

    def observed(self, values: Values, simulation: Simulation) -> State:
        """On the simulation's latest rung."""
        fields, errors = simulation.fields, np.zeros(0)
        if self.readings:
            errors = (fields(self.readings.points) - self.readings.values)[self.cells]
        if self.inverse.template is None:  # the pieces of its integrals move
            self.functionals = Functionals(simulation.problem, self.inverse.requirements, self.functionals.nodes)
        gaps = self.functionals(values, jets_of(simulation.problem, fields))[:, 0]
        if not (np.isfinite(errors).all() and np.isfinite(gaps).all()):
            raise SolveError("The solution is not finite at the readings or conditions.")
        return State(values, simulation, errors, gaps)

    def tried(self, values: Values, near: State) -> State | None:
        """None if the problem has no solution there, or none that comes in reasonable time."""
        try:
            return self.state(values, near, max(_PATIENCE * near.seconds, _LEAST_PATIENCE))
        except Unsupported:
            raise
        except (ProblemError, SolveError, OutOfTime):
            self.goal.check_time(near.seconds)
            return None

    def sensitivities(self, state: State, expansion: Expansion, precision: float) -> Sensitivities:
        return self._exact(state, expansion, precision) or self._quotients(state, expansion)

    def _exact(self, state: State, expansion: Expansion, precision: float) -> Sensitivities | None:
        simulation, (rows, unknowns) = state.simulation, self.cells
        floating = simulation.problem.gauge.floating  # the slopes of these depend on the gauge
        is_gauged = floating and (self.inverse.requirements or np.isin(floating, unknowns).any())
        if self.slopes is None or self.inverse.template is None or is_gauged:
            return None
        symbolic = self.inverse.symbolic(state.values, simulation.problem)
        if (slopes := self.slopes(simulation.rungs[-1], symbolic, expansion, precision, self.goal)) is None:
            return None
        errors, fields = np.zeros((0, expansion.size)), simulation.fields
        if self.readings:
            points = self.readings.points
            errors = slopes(points).reshape(len(points), expansion.size, -1)[rows, :, unknowns]
        jets = jets_of(simulation.problem, lambda points: np.hstack([fields(points), slopes(points)]))
        gaps = self.functionals(state.values, jets, expansion.size, expansion)[:, 1:]
        return Sensitivities(errors, gaps, max(precision, self.accuracy))

    def _quotients(self, state: State, expansion: Expansion) -> Sensitivities:
        """Central ones, whose step balances the solver's error against the curvature. One side may have no solution."""
        y, share, columns = expansion.vector(state.values), min(self.accuracy ** (1 / 3), _LONGEST_QUOTIENT), []
        for size, part in zip(expansion.sizes(y, state.simulation.ranges.max()), expansion.slices, strict=True):
            for step in share * size * np.eye(len(y))[part]:
                above, below = (self.tried(expansion.values(y + sign * step), state) or state for sign in (1, -1))
                if not (span := step.max() * ((above is not state) + (below is not state))):
                    raise SolveError("The problem has no solution near these values. Try other starting values.")
                columns.append(np.concatenate([above.errors - below.errors, above.gaps - below.gaps]) / span)
        errors, gaps = np.split(np.array(columns).T, [len(state.errors)])
        return Sensitivities(errors, gaps, self.accuracy / share)
