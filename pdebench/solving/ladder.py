"""Climbing a method's rungs until they agree to the tolerance, without the exact solution."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from pdebench.errors import SolveError, Unsupported
from pdebench.problem.corners import CORNER_RADIUS
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal, OutOfTime
from pdebench.solving.options import Options
from pdebench.solving.probes import probe_points
from pdebench.solving.protocol import Method, Rung
from pdebench.solving.solution import Solution, Status
from pdebench.symbolic.program import Array

Observer = Callable[[Rung, float], bool]
"""Sees each rung and the seconds spent so far, off the clock. Returns True to end the climb."""

_NOT_FINITE = "The solution is not finite. Check the equation's signs and its data, or give a 'guess'."


class Agreement:
    """Estimates a rung's error from its distance to the one before, at points that no method has seen."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.values: Array | None = None
        self.difference: float | None = None
        self.estimate = self.least = self.ratio = inf
        self.size = 0.0
        self.stalls = 0  # rungs since the difference last fell, near round-off

    @cached_property
    def points(self) -> Array:
        return probe_points(self.problem, 256 * len(self.problem.axes), seed=1)

    def add(self, rung: Rung) -> None:
        values = rung.evaluate(self.points)
        if not np.isfinite(values).all():
            raise SolveError(_NOT_FINITE)
        self.size = float(np.abs(values).max())
        if self.values is not None:
            difference = float(np.abs(values - self.values).max())
            # Differences that shrink by q each time leave an error of difference / (q - 1).
            q = self.difference / difference if self.difference and difference else 1.25
            # Slow convergence is uneven too, so there one good step does not count alone.
            steady = q if q > 20 else min(q, self.ratio)
            self.estimate = max(difference / float(np.clip(steady - 1, 0.1, rung.gain)), 4e-16 * self.size)
            self.ratio = q if self.difference else inf
            self.stalls = self.stalls + 1 if difference >= self.least < 1e-8 * self.size else 0
            self.difference, self.least = difference, min(self.least, difference)
        self.values = values


class _Climb:
    def __init__(self, problem: Problem, goal: Goal, observe: Observer | None) -> None:
        self.problem, self.goal, self.observe = problem, goal, observe
        self.agreement = Agreement(problem)
        self.best: Rung | None = None
        self.doubt: str | None = None

    def run(self, method: Method, options: Options) -> Solution:
        rungs = iter(method.rungs(self.problem.blind(), options, self.goal))
        while True:
            try:
                rung = next(rungs)
            except StopIteration as end:
                return self._exhausted(end.value)
            self.best = rung = replace(
                rung, evaluate=self.problem.gauge.fixed(self._shaped(rung.evaluate), self.problem.interior)
            )
            if solution := self._observed(rung) if self.observe else self._judged(rung):
                return solution
            if self.goal.refines:
                self.goal.check_time()

    def _shaped(self, fields: Fields) -> Fields:
        """A plug-in may return a plain vector for one unknown."""
        return lambda points: np.asarray(fields(points), float).reshape(len(points), len(self.problem.unknowns))

    def _observed(self, rung: Rung) -> Solution | None:
        seconds = self.goal.elapsed()
        with self.goal.paused():
            finished = self.observe and self.observe(rung, seconds)
        return self.result("stopped", "The observer ended the climb.") if finished else None

    def _judged(self, rung: Rung) -> Solution | None:
        if not self.goal.refines or rung.partial:
            return None
        agreement = self.agreement
        agreement.add(rung)
        tol = self.goal.tolerance(agreement.size)
        self.doubt = rung.doubt(tol) if rung.doubt and agreement.estimate <= tol else None
        if agreement.estimate <= tol and not self.doubt:
            return self.result("converged", f"The estimated error {agreement.estimate:.1e} meets tol = {tol:.1e}.")
        if agreement.stalls >= 3:
            return self.short("Round-off keeps the rungs from agreeing more closely. Raise 'tol'.")
        return None

    def _exhausted(self, cause: str | None) -> Solution:
        if self.best and not self.goal.refines:
            with self.goal.paused():
                if not np.isfinite(self.best.evaluate(probe_points(self.problem, 8, seed=1)[:8])).all():
                    raise SolveError(_NOT_FINITE)
            if self.best.solved:
                return self.result("converged", "Only the discrete system was solved: give 'tol' to control the error.")
        if not cause:
            self.goal.check_time()
        return self.short(cause or "The method has no finer rung. Raise 'tol'.")

    def short(self, cause: str, **flags: Any) -> Solution:
        """The end of a climb that did not reach its goal."""
        return self.result("stopped" if self.best else "failed", f"{self.doubt or ''} {cause}".strip(), **flags)

    def result(self, status: Status, message: str, **flags: Any) -> Solution:
        problem, goal, agreement = self.problem, self.goal, self.agreement
        tol = goal.tolerance(agreement.size) if goal.refines and not self.observe else None
        trusted = agreement.estimate < inf and not self.doubt and status != "failed"
        remarks = [message]
        if status == "stopped" and trusted:
            remarks.append(f"The last estimate of the error is {agreement.estimate:.1e}, against tol = {tol:.1e}.")
        for m in problem.floating if self.best else ():
            remarks.append(f"{problem.unknowns[m]} is fixed only up to a constant: this is the zero-mean solution.")
        if problem.clashes and self.best:
            remarks.append(
                f"Data clash at a corner: errors are judged outside {CORNER_RADIUS:.0%} of the box round it."
            )
        estimate = agreement.estimate if trusted else None
        return Solution(
            problem,
            status,
            " ".join(remarks),
            goal.elapsed(),
            self.best,
            tol,
            estimate,
            **flags,
            tols=dict.fromkeys(problem.unknowns, tol) if tol is not None else {},
            estimates=dict.fromkeys(problem.unknowns, estimate) if estimate is not None else {},
        )


def climb(method: Method, problem: Problem, options: Options, goal: Goal, observe: Observer | None = None) -> Solution:
    """With an observer, the tolerance only guides the method: the observer decides when to stop."""
    state = _Climb(problem, goal, observe)
    try:
        with np.errstate(all="ignore"):  # what is not finite is found and named
            return state.run(method, options)
    except OutOfTime:
        cause = f"The time limit of {goal.time_limit:g} s allows no more. Raise 'time_limit' or 'tol'."
        return state.short(cause, out_of_time=True)
    except SolveError as error:
        return state.result("failed", str(error), applies=not isinstance(error, Unsupported))
    except np.linalg.LinAlgError as error:
        return state.result("failed", f"The linear algebra broke down ({error}). Check the problem's scales.")
    except MemoryError as error:
        return state.short(f"{str(error) or 'The next rung does not fit'}: too much memory. Ask for a smaller size.")
