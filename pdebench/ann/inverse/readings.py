"""Fitting readings: the shared rules for smoothing, noise and errors, on a network that the readings pull on.

The constraints weigh P times as much as the readings. A small P lets the network follow the readings first, so that
far starting values do no harm. It then rises until the readings no longer bend the solution.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from math import inf

import numpy as np

from pdebench.ann.fitting.elm import Fit, fit_outputs
from pdebench.ann.inverse.evidence import Evidence
from pdebench.ann.inverse.joint import JointModel, Present
from pdebench.ann.inverse.projection import STIFF, Projection, Refitting
from pdebench.ann.inverse.rows import Coupled
from pdebench.ann.inverse.task import Finished, Task
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.strategies.monitor import ROUND_OFF
from pdebench.errors import ProblemError
from pdebench.problem.inverse import Values
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal, OutOfTime
from pdebench.solving.inverse.assessment import CONFIRMED, FINEST_SLOPES, Assessment
from pdebench.solving.inverse.expansion import Expansion
from pdebench.solving.inverse.identifiability import undetermined
from pdebench.solving.inverse.simulation import Forward, Simulation
from pdebench.solving.protocol import Rung

GAINING = 0.8
"""Of a residual: a wider layer that leaves more is held back by the model."""

_FIRST_STIFFNESS = 0.3
_UNRESOLVED = 3e-3  # of the range: with a larger residual, what a layer found is no start for the next
_ADEQUATE, _AMPLE = 10, 100  # times the residual: a misfit that is not the network's; and not that of any near it
_COARSEST = 1e-3  # accuracy, at which steps end and smoothing begins, however poor a layer is
_TRAINED_COEFFICIENTS = 60  # with which training starts, at most: beside the weights, they cost nothing
_CHANGING = "What is found still changes."


class ReadingsTask(Task, Assessment):
    has_readings = True
    predictor: Refitting
    descent: Projection

    def __init__(self, problem: Problem, forward: Forward, goal: Goal) -> None:
        assert problem.inverse
        Assessment.__init__(self, problem, forward, None, goal)
        self.inverse, self.predictor = problem.inverse, Refitting(problem, forward, None, goal, _COARSEST)
        self.descent = Projection(self.predictor, self._weights())
        Task.__init__(self, self.inverse.symbolic(self.inverse.start, problem), goal)
        self._residual = inf  # `unmet`, in the units of the rows
        self.is_settled = self.is_wide = self.is_assessed = False
        self._before: Values | None = None  # of the last rung
        self._coarser: Values | None = None  # what fewer coefficients gave
        self._stood = False  # whether the last layer was too good to be blamed for its fault
        self._loosest = inf  # the rows' norm on the last layer, at the first P
        self._late: OutOfTime | None = None  # what cut the last layer's fit short
        self._restart(Expansion(self.inverse.sought))

    def _restart(self, expansion: Expansion) -> None:
        self.descent.restart(expansion, _FIRST_STIFFNESS)
        self.present, self._coarser = Present(expansion, expansion.vector(self.inverse.start)), None

    def take(self, ansatz: Ansatz, is_trained: bool) -> None:
        """An unknown that was read lies as far from its lift as its readings do."""
        evidence = Evidence(ansatz, self.readings, self.predictor.functionals)
        gaps, sizes = (evidence.read.lift - evidence.targets).cpu().numpy(), ansatz.sizes.copy()
        for m in np.unique(self.unknowns):
            sizes[m] = np.sqrt(np.mean(gaps[self.unknowns == m] ** 2)) or sizes[m]
        ansatz.sizes = sizes
        self.evidence = Evidence(ansatz, self.readings, self.predictor.functionals)
        self.is_trained = self.descent.is_trained = self.evidence.is_judged = is_trained
        if is_trained:
            expansion = Expansion(self.inverse.sought)
            while (finer := expansion.finer()) and finer.size <= _TRAINED_COEFFICIENTS:
                expansion = finer
            self._restart(expansion)
            self.descent.pull(self.evidence)

    @property
    def is_resolved(self) -> bool:
        return (super().is_resolved or self._outweighs(_ADEQUATE)) and not self._misfit()

    @property
    def is_lost(self) -> bool:
        is_explained = self.descent.expansion.functions and (self.unmet < _UNRESOLVED or self._outweighs(_ADEQUATE))
        return self.descent.stiffness == _FIRST_STIFFNESS or bool(self._misfit() and not is_explained)

    def before_layer(self) -> bool:
        self.evidence.is_judged = is_anew = self.is_lost
        if is_anew:
            self._restart(self.descent.expansion)
        self.descent.pull(self.evidence)
        return not is_anew

    def fit(self, collocation: Coupled, model: Model, start: Model | None, steps: int | None) -> Fit:
        return fit_outputs(collocation, JointModel.of(model, self.present.expansion, self.present.y), start, steps)

    def settle(self, collocation: Coupled, fresh: Coupled, fit: Fit) -> Fit:
        descent, predictor, taken = self.descent, self.predictor, len(self.descent.losses)
        self.evidence.is_judged, predictor.collocation = False, collocation
        descent.state = predictor.after(fit, self._simulation(self.problem, fit.model))
        descent = self._best_descent(fresh, len(fit.model.theta))
        state = descent.state
        assert state.ridge
        self.present, self.is_assessed = Present(descent.expansion, state.model.y), not self._late
        steps = [merit / descent.scale**2 for merit in descent.losses[taken:]]
        return Fit(state.model, state.ridge, [*fit.loss, *steps, collocation.unmet(state.model) ** 2], fit.dw)

    def _best_descent(self, fresh: Coupled, weights: int) -> Projection:
        """The last one, unless the time ends within it, or its further coefficients have done harm."""
        stood, coarser = None, self._coarser
        try:
            for _ in self._descents(fresh, weights):
                if stood and self.descent.is_misled(stood) and not self._agrees_with(self._coarser):
                    break
                stood, coarser = copy(self.descent) if self.descent.stiffness >= STIFF else None, self._coarser
            else:
                return self.descent
        except OutOfTime as late:
            if stood is None:
                raise
            self._late = late
        self.descent, self.predictor.expansion, self._coarser, self.is_wide = stood, stood.expansion, coarser, False
        self._measure(fresh)
        return stood

    def _descents(self, fresh: Coupled, weights: int) -> Iterator[None]:
        """With a rising P, and then more coefficients, for as long as this layer can tell. It pauses after each."""
        descent, predictor, is_first = self.descent, self.predictor, True
        while True:
            self._measure(fresh)
            accuracy, self.is_settled = predictor.accuracy, self._descend()
            descent.state = replace(descent.state, simulation=self._simulation(self.problem, descent.state.model))
            self._measure(fresh)
            if descent.stiffness == _FIRST_STIFFNESS and self._is_too_narrow():
                self.is_settled = False
                return
            yield
            if descent.stiffen(STIFF, self._residual) or predictor.accuracy < accuracy / _ADEQUATE:
                continue
            self.is_wide = self._is_wide_enough(self._coarser)
            if not ((is_first or self._outweighs(_AMPLE)) and self.widen(weights)):
                return
            descent.state, is_first = predictor.refitted(descent.state.values, descent.state), False

    def _is_too_narrow(self) -> bool:
        """Whether the layer misses the readings even while they pull hard, and the last widening gained on that."""
        before, self._loosest = self._loosest, float(np.linalg.norm(self.descent.state.rows))
        return self.may_widen and self._loosest < GAINING * before and bool(self._misfit())

    def widen(self, weights: int) -> bool:
        descent = self.descent
        if self.is_wide or (finer := self._wider(self._coarser)) is None or finer.size > weights:
            return False
        self._coarser, descent.expansion, self.predictor.expansion = descent.state.values, finer, finer
        self.present, self.evidence.smoothing = Present(finer, finer.vector(self._coarser)), None
        return True

    def assess(self, collocation: Coupled, fresh: Coupled, model: JointModel) -> None:
        descent, self.predictor.collocation = self.descent, collocation
        descent.state = self.predictor.at(model.frozen(), self._simulation(self.problem, model))
        self._measure(fresh)
        self.numerical = descent.linearise().step()[0]
        self._assess()
        self.is_settled, self.is_assessed = self._is_small(self.numerical, CONFIRMED), True
        self.is_wide = self._is_wide_enough(self._coarser)
        self.present, self.evidence.is_judged = Present(descent.expansion, model.y), bool(self._misfit())

    def tune(self) -> None:
        descent = self.descent
        descent.weights = self._weights()
        descent.stiffen(0, self._residual)
        descent.pull(self.evidence)
        self.evidence.smoothing = descent.linearised.penalty / descent.scale

    def _simulation(self, problem: Problem, model: Model) -> Simulation:
        rung, goal = Rung(self.evidence.ansatz.fields(model), len(model.theta)), replace(self.goal, time_limit=inf)
        return Simulation(lambda *_: iter([rung]), problem, goal, self.predictor.accuracy, None, inf)

    def _measure(self, fresh: Coupled) -> None:
        state = self.descent.state
        self._residual = max(fresh.unmet(state.model), ROUND_OFF)
        self.unmet = self._residual * float((self.evidence.ansatz.sizes / state.simulation.ranges.clip(1e-300)).min())
        self.predictor.accuracy = float(np.clip(self.unmet, ROUND_OFF, _COARSEST))

    def _outweighs(self, times: float) -> bool:
        """Whether the misfit is so many times the constraints' residual."""
        return bool(self.residuals) and self.descent.misfit > times * self._residual

    def found(self, rung: Rung, model: JointModel) -> Iterator[Rung]:
        descent, fault = self.descent, None
        try:
            member = self.inverse.member(model.values)
        except ProblemError as error:
            member, fault = self.inverse.symbolic(model.values, self.problem), f"With the values found: {error}"
        errors, simulation = self.evidence.errors(model).cpu().numpy(), self._simulation(member, model)
        descent.state = replace(descent.state, values=model.values, errors=errors, simulation=simulation)
        self._assess()
        if self._before and not self.is_trained:
            self.numerical = model.y - descent.expansion.vector(self._before)
        misfit, precision = self._misfit(), max(self.predictor.accuracy, FINEST_SLOPES)
        loose, is_doubtful = undetermined(descent.linearised, descent.deviation, precision)
        fault = misfit or loose or fault or self._unfinished(self.is_settled, self.is_wide)
        self.fault = fault if self.is_settled or not self.is_trained else None  # more steps may mend it
        is_steady = len(self.numerical) == len(model.y) and self._is_small(self.numerical, CONFIRMED)
        is_stale, self.is_assessed, self._before = not self.is_assessed, False, model.values
        fit = replace(self._fit(), refines=not (misfit or loose))
        rung = replace(rung, partial=rung.partial or is_stale or not fit.refines)
        yield self._judged(rung, fit, fault or (None if is_steady else _CHANGING), not (fault or is_stale))
        if self._late:
            raise self._late
        if misfit:
            stands = self.is_wide or not descent.expansion.finer()
        else:
            stands = bool(loose) and not (is_doubtful and precision > FINEST_SLOPES)
        stands &= not self.is_trained and (self._outweighs(_ADEQUATE) or self.unmet < self.tolerance)
        if fault and stands and self._stood:
            raise Finished(fault, is_misfit=bool(misfit))
        self._stood = stands
