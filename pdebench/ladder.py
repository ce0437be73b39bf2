"""Climbing a method's rungs until they agree to the tolerance, without the exact solution."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from math import inf

import numpy as np

from pdebench.errors import SolveError, Unsupported
from pdebench.method import Goal, Method, OutOfTime, Rung
from pdebench.problem.box import quadrature
from pdebench.problem.corners import CORNER_RADIUS
from pdebench.problem.model import Problem
from pdebench.problem.options import Options
from pdebench.problem.probes import probe_points
from pdebench.problem.program import Array
from pdebench.solution import Solution, Status

Observer = Callable[[Rung, float], bool]
"""Sees each rung and the seconds spent so far, off the clock. Returns True to end the climb."""


class Agreement:
    """Estimates a rung's error from its distance to the one before, at points that no method has seen."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.values: Array | None = None
        self.difference: float | None = None
        self.estimate = inf
        self.size = 0.0
        self.least = inf
        self.stalls = 0  # rungs since the difference last fell, near round-off

    @cached_property
    def points(self) -> Array:
        return probe_points(self.problem, 256 * len(self.problem.axes), seed=1)

    def add(self, rung: Rung) -> None:
        values = rung.evaluate(self.points)
        if not np.isfinite(values).all():
            raise SolveError("The solution is not finite. Check the equation's signs, or give a 'guess'.")
        self.size = float(np.abs(values).max())
        if self.values is not None:
            difference = float(np.abs(values - self.values).max())
            # Differences that shrink by q each time leave an error of difference / (q - 1).
            q = self.difference / difference if self.difference and difference else 1.25
            self.estimate = difference / float(np.clip(q - 1, 0.1, rung.gain))
            self.difference = difference
            self.stalls = self.stalls + 1 if difference >= self.least < 1e-8 * self.size else 0
            self.least = min(self.least, difference)
        self.values = values


def climb(
    method: Method, problem: Problem, options: Options, goal: Goal, observe: Observer | None = None
) -> Solution:
    """With an observer, the tolerance only guides the method: the observer decides when to stop."""
    blind = problem.blind()
    agreement = Agreement(blind)
    best: Rung | None = None
    doubt: str | None = None
    late = f"The time limit of {goal.time_limit:g} s allows no more. Raise 'time_limit' or 'tol'."

    def result(status: Status, message: str, applies: bool = True) -> Solution:
        tol = goal.tolerance(agreement.size) if goal.refines else None
        estimate = (
            agreement.estimate if agreement.estimate < inf and not doubt and status != "failed" else None
        )
        if status == "stopped" and estimate is not None:
            message += f" The estimated error is {estimate:.1e}, and the tolerance {tol:.1e}."
        message = " ".join([message, *_remarks(problem)])
        return Solution(problem, status, message, goal.elapsed(), best, tol, estimate, applies)

    try:
        rungs = iter(method.rungs(blind, options, goal))
        while True:
            try:
                best = rung = _with_zero_mean(next(rungs), blind)
            except StopIteration as end:
                cause = end.value
                break
            if observe:
                seconds = goal.elapsed()
                with goal.paused():
                    finished = observe(rung, seconds)
                if finished:
                    return result("stopped", "The observer ended the climb.")
            elif goal.refines and not rung.partial:
                agreement.add(rung)
                tol = goal.tolerance(agreement.size)
                doubt = rung.doubt(tol) if rung.doubt and agreement.estimate <= tol else None
                if agreement.estimate <= tol and not doubt:
                    return result(
                        "converged", f"The estimated error {agreement.estimate:.1e} meets tol = {tol:.1e}."
                    )
                if agreement.stalls >= 3:
                    cause = "Round-off keeps the rungs from agreeing more closely. Raise 'tol'."
                    break
            if goal.refines:
                goal.check_time()
    except OutOfTime:
        return result("stopped" if best else "failed", " ".join(filter(None, [doubt, late])))
    except Unsupported as error:
        return result("failed", str(error), applies=False)
    except SolveError as error:
        return result("failed", str(error))
    except MemoryError:
        return result(
            "stopped" if best else "failed", "Memory ran out. Ask for fewer points or a larger 'tol'."
        )

    if best and best.solved and not goal.refines:
        return result("converged", "The discrete system was solved. Give 'tol' to have the error controlled.")
    if not cause and goal.remaining() <= 0:
        cause = late
    cause = cause or "The method has no finer rung. Raise 'tol'."
    return result("stopped" if best else "failed", f"{doubt} {cause}" if doubt else cause)


def _with_zero_mean(rung: Rung, problem: Problem) -> Rung:
    if not problem.floating:
        return rung
    points, weights = quadrature(problem.axes)
    shift = np.zeros(len(problem.unknowns))
    shift[problem.floating] = (weights @ rung.evaluate(points))[problem.floating]
    return replace(rung, evaluate=lambda points: rung.evaluate(points) - shift)


def _remarks(problem: Problem) -> list[str]:
    remarks = [
        f"{problem.unknowns[m]} is fixed only up to a constant: this is the solution with zero mean."
        for m in problem.floating
    ]
    if problem.clashes:
        remarks.append(
            f"Data clash at a corner: errors are judged outside {CORNER_RADIUS:.0%} of the box round it."
        )
    return remarks
