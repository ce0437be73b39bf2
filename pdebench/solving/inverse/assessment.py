"""What any fit to readings asks of its descent: the weights, the tolerance, more coefficients, and a verdict."""

import numpy as np

from pdebench.problem.inverse import Values
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal, default_accuracy
from pdebench.solving.inverse.descent import Descent
from pdebench.solving.inverse.expansion import Expansion
from pdebench.solving.inverse.fit import Fit
from pdebench.solving.inverse.noise import Residuals, noise_levels
from pdebench.solving.inverse.predictions import Predictor, Slopes
from pdebench.solving.inverse.simulation import Forward
from pdebench.symbolic.program import Array

MARGIN = 10  # of the last accuracy under the tolerance, so that the ladder sees two rungs agree
_FIRST_ACCURACY = 1e-3  # most steps are taken here, where solves are cheap
_AT_FRONTS = 1e-2, 1.0  # that and the margin, where solves are of first order. A smeared front smooths the misfit.
TIGHTEST = 1e-13  # accuracy, below which is round-off
_AT_FIXED_SIZE = 1e-5, 2e-3  # the tolerance of the steps, and the error that a given size is expected to have
SLOPES, FINEST_SLOPES = 1e-4, 1e-7  # precisions of sensitivities: for steps and errors; to tell constants apart
_NUMERICAL, _LOOSEST = 0.1, 1e-3  # under noise, the default tolerance is this share of the statistical error, at most
CONFIRMED = 0.3  # of a standard error: the most by which a finer solve may move what is found
_WIDE = 0.7  # the same for more coefficients, which the smoothing answers with a little chance of its own
_NOUGHT = 0.01  # of the tolerance: a change that moves the readings by less is none, though the constant be 0
_WITHIN_SOLVER = 5  # tolerances: a misfit that may be the solver's own, or the rounding of exact data
_REWEIGHED = 1.1  # the least change of one unknown's weight beside another's that is worth more steps


class Assessment:
    """The base of a fit by forward solves, and of the networks' own."""

    def __init__(self, problem: Problem, forward: Forward, slopes: Slopes | None, goal: Goal) -> None:
        self.problem, self.goal = problem, goal
        first, margin = _AT_FRONTS if problem.has_fronts else (_FIRST_ACCURACY, MARGIN)
        self.margin: float = margin
        self.predictor = predictor = Predictor(problem, forward, slopes, goal, first)
        self.readings, self.unknowns = predictor.readings, predictor.cells[1]
        self.residuals: dict[int, Residuals] = {}  # by unknown that was read, after the last descent
        self.descent = Descent(predictor, self._weights())
        self.tolerance, self.exactly = _AT_FIXED_SIZE  # shares of the range; the second makes no allowance for noise
        self.numerical = np.zeros(0)  # the last step that a finer solve asked for

    def _descend(self) -> bool:
        """Unknowns whose noise is not stated are weighted by their misfits, which is the most likely fit."""
        descent, settled = self.descent, self.descent.run()
        self._assess()
        ratios = (weights := self._weights()) / descent.weights
        if len(ratios) and ratios.max() > _REWEIGHED * ratios.min():
            descent.reweigh(weights)
            settled = descent.run()
            self._assess()
        return settled

    def _weights(self) -> Array:
        if self.readings is None:
            return np.zeros(0)
        return np.asarray(1 / noise_levels(self.readings, self.residuals, self.predictor.accuracy)[self.unknowns])

    def _assess(self) -> None:
        """The residuals, and the tolerance. The default follows the fitted problem, and stays near any noise."""
        descent, goal, simulation = self.descent, self.goal, self.descent.state.simulation
        errors, ranges = descent.state.errors, simulation.ranges
        if self.readings:
            free = 1 - descent.linearised.freedom / len(errors)
            self.residuals = {
                m: Residuals(self.problem, self.readings, m, errors[self.unknowns == m], free)
                for m in np.unique(self.unknowns).tolist()
            }
        if not goal.refines:
            return
        is_default = goal.is_default and goal.tol is None
        goal.relative = (
            default_accuracy(simulation.problem, simulation.rungs[-1].fronts) if is_default else goal.relative
        )
        shares = goal.tolerances(simulation.sample)[ranges > 0] / ranges[ranges > 0]
        self.tolerance = self.exactly = max(float(shares.min(initial=_FIRST_ACCURACY * MARGIN)), TIGHTEST)
        if is_default and self.readings and (self.readings.noise is not None or not self._is_at_floor()):
            noise = min(own.noise / (ranges[m] or 1) for m, own in self.residuals.items())
            statistical = noise * np.sqrt(descent.linearised.freedom / len(errors))
            self.tolerance = goal.relative = max(self.exactly, min(_NUMERICAL * statistical, _LOOSEST))

    def _is_at_floor(self) -> bool:
        """Whether the misfit may be the solver's, so that neither noise nor more coefficients could show."""
        allowed = _WITHIN_SOLVER * self.predictor.accuracy * self.descent.state.simulation.ranges
        return all(own.misfit < allowed[m] for m, own in self.residuals.items())

    def _misfit(self) -> str | None:
        allowed = _WITHIN_SOLVER * max(self.exactly, self.predictor.accuracy) * self.descent.state.simulation.ranges
        return next(filter(None, (own.fault(allowed[m]) for m, own in self.residuals.items())), None)

    def _is_wide_enough(self, coarser: Values | None) -> bool:
        """Whether the functions need no more coefficients. `coarser` is what fewer gave."""
        return not self.descent.expansion.functions or (not self._misfit() and self._agrees_with(coarser))

    def _agrees_with(self, coarser: Values | None) -> bool:
        descent = self.descent
        return coarser is not None and self._is_small(descent.linearised.y - descent.expansion.vector(coarser), _WIDE)

    def _wider(self, coarser: Values | None) -> Expansion | None:
        """Implied data have the most coefficients, so they get no more if the last ones hardly moved the readings."""
        descent = self.descent
        expansion, linear = descent.expansion, descent.linearised
        if coarser is None or self._misfit():
            return expansion.finer()
        step, errors = linear.y - expansion.vector(coarser), descent.deviation * linear.spread
        kept = [
            j
            for j in expansion.functions
            if expansion.sought[j].is_implied and linear.effect(step, j) < _WIDE * linear.effect(errors, j)
        ]
        return expansion.finer(kept) or expansion.finer()

    def _is_small(self, step: Array, of_error: float) -> bool:
        """What is implied counts only by its effect on the rest."""
        descent = self.descent
        nought = _NOUGHT * self.tolerance * descent.unit * np.sqrt(len(descent.weights)) / (descent.deviation or 1)
        small = descent.are_small(step, self.tolerance, max(of_error, nought))
        return all(flag or own.is_implied for own, flag in zip(descent.expansion.sought, small, strict=True))

    def _unfinished(self, settled: bool, is_wide: bool) -> str | None:
        descent, linear = self.descent, self.descent.linearised
        sizes = descent.expansion.sizes(linear.y, descent.state.simulation.ranges.max())
        reach = np.abs(linear.conditions) * np.repeat(sizes, list(map(len, descent.expansion.degrees)))
        share = max(self.tolerance, SLOPES * bool(descent.expansion.functions))  # a polynomial meets them only so well
        if (np.abs(linear.held * descent.state.gaps) > _WITHIN_SOLVER * share * reach.max(axis=1)).any():
            return "No values were found that meet all the conditions. Check them, or try other starting values."
        if not settled:
            return "The steps of the fit do not settle. Try other starting values."
        if is_wide:
            return None
        if descent.expansion.finer():
            return "What is found still changes with more coefficients."
        return "What is found still changes with the most coefficients that are tried: it may jump."

    def _fit(self) -> Fit:
        descent, state, names = self.descent, self.descent.state, self.problem.unknowns
        expansion, rows = descent.linearised.expansion, [descent.deviation * descent.linearised.spread]
        rows += [self.numerical] if len(self.numerical) == expansion.size else []
        return Fit(
            expansion.sought,
            state.values,
            expansion.arrays(np.vstack(rows)),
            state.simulation.problem,
            {names[m]: own.misfit for m, own in self.residuals.items()},
            {names[m]: own.stated or own.noise * (not self._is_at_floor()) for m, own in self.residuals.items()},
        )
