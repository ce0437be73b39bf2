"""The ladder of marches: each allows a smaller error in space and in time than the one before."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from math import inf, isfinite

import numpy as np

from pdebench.ann.marching.accuracy import Accuracy
from pdebench.ann.marching.adaptive import AdaptiveRun
from pdebench.ann.marching.pace import Pace
from pdebench.ann.marching.refinement import Refinement
from pdebench.ann.marching.run import Run, TooSteep
from pdebench.ann.networks.steps import ACTIVATION
from pdebench.geometry.box import lengths
from pdebench.numerics.marching import Breakdown
from pdebench.problem.evolution import FirstOrder, first_order
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal, OutOfTime
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung

SCHEME = "fixed layer in space, output weights marched"

_MOST_AXES = 3  # of space: the weights number the product of the layers' widths
_FEW_PERIODS = 6  # along an axis: a layer over space and time that holds more costs more than a march
_GAINING = 1.5  # the least by which a march must lower an error that it could not bring to what was allowed
_TRIAL, _SETTING_OUT = 0.04, 0.1  # of the time limit: when the first march's pace is believed, or its lack of a step
_LEAST_TRIAL = 0.5  # seconds: the first layers and steps after a jump take so long on any interval
_AT_RISK, _LATE = 0.3, 0.7  # of the time that is left: marches slow down as they add units
_UNUSED = ("activation", "slope", "sampling", "device")
_NOTE = "The hidden layer is fixed, not trained. Its output weights are integrated in time."
_PACED = "The units were chosen to fit the time limit, not the tolerance."


def suits(problem: Problem, options: AnnOptions) -> bool:
    """Not shocks and free fronts, at which a smooth layer would ring for ever. And a march has no penalties."""
    is_evolution = problem.evolution is not None and 1 <= len(problem.axes) - 1 <= _MOST_AXES
    return is_evolution and problem.is_box and not problem.has_fronts and options.constraints == "exact"


def may_be_smooth(problem: Problem) -> bool:
    """Whether the data leave hope for one small layer over space and time."""
    periods = np.maximum(problem.wavenumbers, problem.modes.wavenumbers) * lengths(problem.axes) / (2 * np.pi)
    is_rough = problem.clashes or problem.features or any(axis.breaks for axis in problem.axes)
    return not is_rough and periods.max() <= _FEW_PERIODS


class Marches:
    def __init__(self, problem: Problem, options: AnnOptions, goal: Goal, paces: bool = False) -> None:
        """With `paces`, coarse marches stand in where not even the first would end within the time limit."""
        self.problem, self.goal, self.paces, self.count, self.notes = problem, goal, paces, 0, [_NOTE]
        self._is_covered = False  # a paced march has reached the end
        if unused := [key for key in _UNUSED if key in options.given()]:
            self.notes.append(f"A march has no use for: {', '.join(unused)}.")

    def rungs(self) -> Generator[Rung, None, str]:
        """Returns why there are no more."""
        form = first_order(self.problem)
        if form is None:
            return "The equations do not give the highest time derivatives, so they cannot be marched."
        try:
            return (yield from self._ladder(form))
        except (TooSteep, Breakdown) as error:
            return str(error)
        except np.linalg.LinAlgError:
            return "The conditions and the equations without a time derivative leave some output weights open."

    def _ladder(self, form: FirstOrder) -> Generator[Rung, None, str]:
        problem = self.problem
        accuracy = Accuracy(form, len(problem.unknowns), problem.axes[form.time].length, self.goal)
        refinement = Refinement(problem, form)
        spacings, before = refinement.first(), inf
        while True:
            run = AdaptiveRun(problem, form, accuracy, refinement, self.goal)
            steps = run.march(spacings)
            if self.paces and not self.count:
                yield from self._watched(steps, run, form)
            for _ in steps:
                pass
            self.count += 1
            yield replace(self._rung(run), doubt=partial(_doubt, accuracy.meets_goal(run.unresolved)))
            reached = run.unresolved * accuracy.relative
            if run.unresolved > 1 and reached > before / _GAINING:
                return "More units no longer lower the error at a jump or corner of the data. Raise 'tol'."
            before = reached
            if not accuracy.tighten():
                return "The layer has reached its round-off. Raise 'tol'."
            spacings = refinement.for_next_march(run.layers)

    def _watched(self, steps: Iterator[float], run: Run, form: FirstOrder) -> Iterator[Rung]:
        """Take the first march's steps. If it may be late, a paced one comes between; if it will be, they take over."""
        goal, pace, paced = self.goal, Pace(self.goal), self._paced(form)
        try:
            for _ in pace.timed(steps):
                if not self._is_covered and self._left(run, pace, Pace.left_if_steady) > _AT_RISK * goal.remaining():
                    yield from islice(paced, 1)
                left = self._left(run, pace, Pace.left_if_quickening)
                if self._is_covered and left > _LATE * goal.remaining():
                    raise OutOfTime(left if isfinite(left) else 0.0)
        except (OutOfTime, MemoryError):
            yield from paced
            raise

    def _left(self, run: Run, pace: Pace, forecast: Callable[[Pace], float]) -> float:
        """The seconds to the end. Steps start short after each switch of the data, so each span has its own pace."""

        def believed(own: Pace) -> float:
            trial = (_TRIAL if own.shares[-1] else _SETTING_OUT) * self.goal.time_limit
            return forecast(own) if own.seconds > max(trial, _LEAST_TRIAL) else 0.0

        if not (left := believed(pace)):
            return 0.0
        begun = run.stops.index(run.span[1])
        later = (len(run.stops) - 1 - begun) * pace.seconds / begun
        return min(left, believed(pace.between(*map(run.share_at, run.span))) + later)

    def _paced(self, form: FirstOrder) -> Iterator[Rung]:
        from pdebench.ann.marching.paced import paced_runs  # which quick marches never load

        for run in paced_runs(self.problem, form, self.goal):
            self._is_covered = True
            yield replace(self._rung(run), doubt=partial(_doubt, False), notes=[*self.notes, _PACED])

    def _rung(self, run: Run) -> Rung:
        shape = f"{run.shape} {ACTIVATION.name}"
        return Rung(run.trajectory, run.size, SCHEME, shape, steps=run.steps, notes=self.notes)


def _doubt(meets_goal: bool, tol: float) -> str | None:
    return None if meets_goal else "The marches agree, but their layers and steps were not held to 'tol'."
