"""One forward solve of a fit, to a given accuracy, without the audit that only the last one needs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from math import inf
from time import perf_counter

import numpy as np

from pdebench.errors import SolveError
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.scaling import driven_ranges
from pdebench.problem.series import series_in
from pdebench.solving.agreement import Agreement
from pdebench.solving.goal import Goal
from pdebench.solving.ladder import Columns
from pdebench.solving.probes import probe_points
from pdebench.solving.protocol import Rung
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array

Forward = Callable[[Problem, Goal], Iterator[Rung]]
"""A method's rungs, with its options."""

_PROBES = 48  # for each axis: they only steer, and the ladder has its own
_ALONG_FRONTS = 40  # times as many for a mean error


class Simulation:
    def __init__(
        self, forward: Forward, problem: Problem, goal: Goal, accuracy: float, start: Fields | None, seconds: float
    ) -> None:
        """`accuracy` is a share of the range, to be reached within so many seconds. A fixed size has its one rung."""
        self.problem, self._whole, self._seconds = problem, goal, seconds
        own = replace(goal, tol=None, relative=accuracy if goal.refines else None, is_default=False)
        self.goal = replace(own, start=start, driven=driven_ranges(problem), started=perf_counter())
        count = _PROBES * len(problem.axes) * (_ALONG_FRONTS if problem.has_fronts else 1)
        self._agreement = Agreement(probe_points(problem, count, seed=2), count // 2, erratic=False)
        self._source, self.rungs = forward(problem, self.goal), list[Rung]()
        self.cause = ""  # why the method has no further rung
        while self.advance() and not self._is_accurate():
            self.goal.check_time()
        if not self.rungs:
            raise SolveError(self.cause)
        self._seconds = inf

    @property
    def fields(self) -> Fields:
        return self.problem.gauge.fixed(self.rungs[-1].evaluate, self.problem.interior)

    @property
    def sample(self) -> Array:
        """Values by unknown, which tell their ranges."""
        assert self._agreement.values is not None
        return self._agreement.values.T

    @property
    def ranges(self) -> Array:
        """By unknown. A constant has its size."""
        ranges = np.ptp(self.sample, axis=1)
        return np.asarray(np.where(ranges > 0, ranges, np.abs(self.sample).max(axis=1)))

    def advance(self) -> bool:
        """To the next rung. False if there is none."""
        self.goal.time_limit = min(self._seconds, self.goal.elapsed() + self._whole.remaining())
        try:
            while (rung := next(self._source)).partial:
                pass
        except StopIteration as end:
            self.cause = self.cause or end.value or "The method has no finer rung."
            return False
        count = len(self.problem.unknowns)
        self.rungs = [*self.rungs[-2:], replace(rung, evaluate=Columns(rung.evaluate, count))]
        self._agreement.add(replace(rung, evaluate=self.fields), rung.fronts)
        return True

    @cached_property
    def _has_sought_coefficient(self) -> bool:
        equations = [equation.expanded for equation in self.problem.equations]
        return bool(series_in(*(partial(e, v) for e in equations if series_in(e) for v in fields_in(e))))

    def _is_accurate(self) -> bool:
        """A spectral grid tells its own error by its highest modes, unless a sought function multiplies an unknown:
        small modes of the solution can then leave a large error in a flux. All else takes two rungs."""
        if not self.goal.refines:
            return False
        rung, tolerances = self.rungs[-1], self.goal.tolerances(self.sample)
        estimate = rung.floor if rung.holds and not self._has_sought_coefficient else self._agreement.estimate
        return self._agreement.at_round_off or (estimate is not None and bool(np.all(estimate <= tolerances)))
