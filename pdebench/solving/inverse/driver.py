"""The rungs of a fit: coarse solves and few coefficients first, then finer and more, until what is found stands."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from pdebench.errors import ProblemError, SolveError
from pdebench.problem.inverse import Values
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal, OutOfTime, default_accuracy
from pdebench.solving.inverse.descent import Descent
from pdebench.solving.inverse.expansion import Expansion
from pdebench.solving.inverse.fit import Fit
from pdebench.solving.inverse.identifiability import undetermined
from pdebench.solving.inverse.noise import Residuals, noise_levels
from pdebench.solving.inverse.predictions import Predictor, Slopes
from pdebench.solving.inverse.simulation import Forward
from pdebench.solving.protocol import Rung
from pdebench.symbolic.program import Array

_FIRST_ACCURACY = 1e-3  # most steps are taken here, where solves are cheap
_LEAP = 100  # from one accuracy to the next; three times that if it is the last
_MARGIN = 10  # of the last accuracy under the tolerance, so that the ladder sees two rungs agree
_AT_FRONTS = 1e-2, 1.0  # those two where solves are of first order. A smeared front also smooths the misfit.
_TIGHTEST = 1e-13
_AT_FIXED_SIZE = 1e-5, 2e-3  # the tolerance of the steps, and the error that a given size is expected to have
_SLOPES, _FINEST_SLOPES = 1e-4, 1e-7  # their precision: enough for steps and errors; and to tell constants apart
_UNDER_NOISE = 0.1  # of the noise, as a share of the range: a precision beyond which the smoothing takes over
_NUMERICAL, _LOOSEST = 0.1, 1e-3  # under noise, the default tolerance is this share of the statistical error, at most
CONFIRMED = 0.3  # of a standard error: the most by which a finer solve may move what is found
_WIDE = 0.7  # the same for more coefficients, which the smoothing answers with a little chance of its own
_NOUGHT = 0.01  # of the tolerance: a change that moves the readings by less is none, though the constant be 0
_WITHIN_SOLVER = 5  # tolerances: a misfit that may be the solver's own, or the rounding of exact data
_REWEIGHED = 1.1  # the least change of one unknown's weight beside another's that is worth more steps
_HORIZONS = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)  # of the readings, earliest first


class Fitting:
    def __init__(self, problem: Problem, forward: Forward, slopes: Slopes | None, goal: Goal) -> None:
        self.problem, self.goal = problem, goal
        first, margin = _AT_FRONTS if problem.has_fronts else (_FIRST_ACCURACY, _MARGIN)
        self.margin: float = margin
        self.predictor = predictor = Predictor(problem, forward, slopes, goal, first)
        self.readings, self.unknowns = predictor.readings, predictor.cells[1]
        self.residuals: dict[int, Residuals] = {}  # by unknown that was read, after the last descent
        self.descent = Descent(predictor, self._weights())
        self.tolerance, self.exactly = _AT_FIXED_SIZE  # shares of the range; the second makes no allowance for noise
        self.numerical = np.zeros(0)  # the last step that a finer solve asked for

    def rungs(self) -> Generator[Rung, None, str]:
        try:
            self.descent.begin(self.predictor.inverse.start)
        except (ProblemError, SolveError) as error:
            raise type(error)(f"At the starting values: {error}") from None
        try:
            return (yield from self._rounds())
        except OutOfTime:
            if self.descent.losses:  # the errors are those of the last linearisation
                self._assess()
                yield from self._yielded(trusted=False)
            raise

    def _rounds(self) -> Generator[Rung, None, str]:
        descent, predictor = self.descent, self.predictor
        coarser: Values | None = None  # what fewer coefficients gave
        may_retry = bool(self.problem.evolution and not descent.expansion.functions)
        while True:
            settled = self._descend()
            if may_retry and self._misfit():
                may_retry, settled = False, self._from_early_readings()
            misfit, target = self._misfit(), self.tolerance / self.margin
            is_sharp = predictor.accuracy < 2 * target
            is_wide = not descent.expansion.functions or (not misfit and self._agrees_with(coarser))
            wider = None if is_wide or (self._is_at_floor() and not is_sharp) else self._wider(coarser)
            if wider or not is_sharp:
                yield from self._yielded(trusted=False)
                if wider:
                    coarser, descent.expansion = descent.state.values, wider
                    descent.begin(coarser, descent.state)
                else:
                    self._sharpen(target if predictor.accuracy < 3 * _LEAP * target else predictor.accuracy / _LEAP)
                continue
            assert descent.sensitivities
            loose, is_doubtful = undetermined(descent.linearised, descent.deviation, descent.sensitivities.precision)
            if is_doubtful and not misfit and descent.precision > _FINEST_SLOPES:
                precision = max(descent.precision / _LEAP, _FINEST_SLOPES)
                descent.sharpen(min(predictor.accuracy, precision), precision)
                continue
            fault = misfit or loose or self._unfinished(settled, is_wide)
            if fault or not self.goal.refines:
                yield from self._yielded(trusted=not fault)
                return fault or ""
            yield from self._confirmed()
            if descent.state.simulation.cause or predictor.accuracy < _TIGHTEST:
                return descent.state.simulation.cause or "Finer solves change nothing but round-off."
            self._sharpen(predictor.accuracy / _MARGIN)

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
        self.tolerance = self.exactly = max(float(shares.min(initial=_FIRST_ACCURACY * _MARGIN)), _TIGHTEST)
        if is_default and self.readings and (self.readings.noise is not None or not self._is_at_floor()):
            noise = min(own.noise / (ranges[m] or 1) for m, own in self.residuals.items())
            statistical = noise * np.sqrt(descent.linearised.freedom / len(errors))
            self.tolerance = goal.relative = max(self.exactly, min(_NUMERICAL * statistical, _LOOSEST))

    def _sharpen(self, accuracy: float) -> None:
        """A function's coefficients are ill conditioned, and need finer slopes than constants, as far as noise lets."""
        noise = (self.tolerance > self.exactly) * _UNDER_NOISE * self.descent.deviation / (self.descent.unit or 1)
        finest = max(_FINEST_SLOPES, noise) if self.descent.expansion.functions else _SLOPES
        self.descent.sharpen(accuracy, min(self.descent.precision, max(accuracy, finest)))

    def _is_at_floor(self) -> bool:
        """Whether the misfit may be the solver's, so that neither noise nor more coefficients could show."""
        allowed = _WITHIN_SOLVER * self.predictor.accuracy * self.descent.state.simulation.ranges
        return all(own.misfit < allowed[m] for m, own in self.residuals.items())

    def _misfit(self) -> str | None:
        allowed = _WITHIN_SOLVER * max(self.exactly, self.predictor.accuracy) * self.descent.state.simulation.ranges
        return next(filter(None, (own.fault(allowed[m]) for m, own in self.residuals.items())), None)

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
        share = max(self.tolerance, _SLOPES * bool(descent.expansion.functions))  # a polynomial meets them only so well
        if (np.abs(linear.held * descent.state.gaps) > _WITHIN_SOLVER * share * reach.max(axis=1)).any():
            return "No values were found that meet all the conditions. Check them, or try other starting values."
        if not settled:
            return "The steps of the fit do not settle. Try other starting values."
        if is_wide:
            return None
        if descent.expansion.finer():
            return "What is found still changes with more coefficients."
        return "What is found still changes with the most coefficients that are tried: it may jump."

    def _confirmed(self) -> Iterator[Rung]:
        """The last solve's rungs for the ladder to judge, and finer ones for as long as they bear the fit out."""
        descent, predictor, state = self.descent, self.predictor, self.descent.state
        unseen = len(state.simulation.rungs)
        predictor.functionals = predictor.functionals.finer or predictor.functionals
        while state.simulation.advance():
            descent.state = replace(predictor.observed(state.values, state.simulation), seconds=state.seconds)
            self.numerical = descent.linearise().step()[0]
            if not self._is_small(self.numerical, CONFIRMED):
                return
            yield from self._yielded(trusted=True, count=unseen + 1)
            unseen = 0
        yield from self._yielded(trusted=True, count=unseen)

    def _from_early_readings(self) -> bool:
        """Errors grow in an evolution, until a fit locks onto the wrong swing. Early readings have no such minima."""
        descent, evolution = self.descent, self.problem.evolution
        assert evolution and self.readings
        best, weights = descent.state, descent.weights
        times = evolution.direction * self.readings.points[self.predictor.cells[0], evolution.time]
        descent.begin(self.predictor.inverse.start)
        for share in (share for share in _HORIZONS if share * len(times) > 2 * descent.expansion.size):
            descent.reweigh(weights * (times <= np.quantile(times, share)))
            descent.run()
        descent.reweigh(weights)
        descent.run()
        if np.linalg.norm(weights * best.errors) < np.linalg.norm(weights * descent.state.errors):
            descent.begin(best.values, best)
        return self._descend()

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

    def _yielded(self, trusted: bool, count: int = 1) -> Iterator[Rung]:
        """The last rungs of the present solve. The ladder judges only those that are trusted."""
        descent, fit = self.descent, self._fit()
        for rung in descent.state.simulation.rungs[::-1][:count][::-1]:
            own = replace(rung, scheme=f"{rung.scheme}, Gauss–Newton", steps=len(descent.losses), loss=descent.losses)
            yield replace(own, fit=fit, partial=not trusted, solved=rung.solved and trusted)
