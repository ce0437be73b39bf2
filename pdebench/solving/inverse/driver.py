"""The rungs of a fit: coarse solves and few coefficients first, then finer and more, until what is found stands."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from pdebench.errors import ProblemError, SolveError
from pdebench.problem.inverse import Values
from pdebench.solving.goal import OutOfTime
from pdebench.solving.inverse.assessment import CONFIRMED, FINEST_SLOPES, MARGIN, SLOPES, TIGHTEST, Assessment
from pdebench.solving.inverse.identifiability import undetermined
from pdebench.solving.protocol import Rung

_LEAP = 100  # from one accuracy to the next; three times that if it is the last
_UNDER_NOISE = 0.1  # of the noise, as a share of the range: a precision beyond which the smoothing takes over
_HORIZONS = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)  # of the readings, earliest first


class Fitting(Assessment):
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
            is_wide = self._is_wide_enough(coarser)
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
            if is_doubtful and not misfit and descent.precision > FINEST_SLOPES:
                precision = max(descent.precision / _LEAP, FINEST_SLOPES)
                descent.sharpen(min(predictor.accuracy, precision), precision)
                continue
            fault = misfit or loose or self._unfinished(settled, is_wide)
            if fault or not self.goal.refines:
                yield from self._yielded(trusted=not fault)
                return fault or ""
            yield from self._confirmed()
            if descent.state.simulation.cause or predictor.accuracy < TIGHTEST:
                return descent.state.simulation.cause or "Finer solves change nothing but round-off."
            self._sharpen(predictor.accuracy / MARGIN)

    def _sharpen(self, accuracy: float) -> None:
        """A function's coefficients are ill conditioned, and need finer slopes than constants, as far as noise lets."""
        noise = (self.tolerance > self.exactly) * _UNDER_NOISE * self.descent.deviation / (self.descent.unit or 1)
        finest = max(FINEST_SLOPES, noise) if self.descent.expansion.functions else SLOPES
        self.descent.sharpen(accuracy, min(self.descent.precision, max(accuracy, finest)))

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

    def _yielded(self, trusted: bool, count: int = 1) -> Iterator[Rung]:
        """The last rungs of the present solve. The ladder judges only those that are trusted."""
        descent, fit = self.descent, self._fit()
        for rung in descent.state.simulation.rungs[::-1][:count][::-1]:
            own = replace(rung, scheme=f"{rung.scheme}, Gauss–Newton", steps=len(descent.losses), loss=descent.losses)
            yield replace(own, fit=fit, partial=not trusted, solved=rung.solved and trusted)
