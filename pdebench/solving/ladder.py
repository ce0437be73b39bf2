"""Climbing a method's rungs until they agree and pass the audit, without the exact solution."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pdebench.errors import IllPosed, SolveError, Unsupported
from pdebench.forms.form import Form, form_of
from pdebench.problem.corners import BLIND_RADIUS
from pdebench.problem.gauge import Fields
from pdebench.problem.kinks import converges_erratically
from pdebench.problem.model import Problem
from pdebench.solving.agreement import Agreement
from pdebench.solving.audit.auditor import Auditor, Witness
from pdebench.solving.goal import Goal, OutOfTime
from pdebench.solving.plugins import place_of
from pdebench.solving.probes import FRONT_PROBES, probe_points
from pdebench.solving.protocol import Rung
from pdebench.solving.resources import gigabytes
from pdebench.solving.solution import Solution, Status
from pdebench.solving.table_ranges import leaves_table
from pdebench.symbolic.program import Array

if TYPE_CHECKING:
    from pdebench.solving.families.audit import FamilyAuditor

Observer = Callable[[Rung, float], bool]
"""Sees each rung and the seconds spent so far, off the clock. Returns True to end the climb."""

GROSS = 0.25
"""Of the range: at a fixed size, an error past this is no discretisation error, but a wrong answer."""

_PROBES = 256  # for each axis
_NEARLY_UP = 0.1  # of the time limit
_FIXED_PROBES = 64  # these only give the range


@dataclass(frozen=True)
class Columns:
    """A method's values as an array with a column for each unknown. A plug-in may give a vector, or a tensor."""

    fields: Fields
    count: int

    def __call__(self, points: Array) -> Array:
        given: Any = self.fields(points)
        values = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given, float)
        wanted = len(points), self.count
        is_transposed = min(wanted) > 1 and values.shape == wanted[::-1] != wanted
        if is_transposed or values.size != len(points) * self.count:
            raise SolveError(f"A rung's 'evaluate' gave the shape {values.shape}. It must give {wanted}.")
        return values.reshape(wanted)

    def form(self) -> Form:
        return form_of(self.fields)


class _Climb:
    def __init__(self, problem: Problem, goal: Goal, observe: Observer | None, witness: Witness | None) -> None:
        self.problem, self.goal, self.observe, self.witness = problem, goal, observe, witness
        self.best: Rung | None = None
        self.judged: Rung | None = None  # the last rung that was compared with another
        self.before: Rung | None = None  # that other
        self.fault: str | None = None  # why it was not trusted, though it agreed
        self.fronts = problem.has_fronts

    @cached_property
    def agreement(self) -> Agreement:
        count = FRONT_PROBES if self.fronts else _PROBES * len(self.problem.axes)
        count = count if self.goal.refines else _FIXED_PROBES
        erratic = not self.fronts and (self.problem.has_curves or converges_erratically(self.problem))
        return Agreement(probe_points(self.problem, count, seed=1), count // 2, erratic)

    @cached_property
    def audit(self) -> "Auditor | FamilyAuditor":
        if self.problem.family:
            from pdebench.solving.families.audit import FamilyAuditor  # which is built on this module

            return FamilyAuditor(self.problem, self.problem.family, self.goal)
        return Auditor(self.problem, self.agreement.points, self.witness)

    def run(self, rungs: Iterator[Rung]) -> Solution:
        while True:
            try:
                rung = next(rungs)
            except StopIteration as end:
                return self._exhausted(end.value)
            if rung.fit and rung.fit.problem is not self.problem:
                self._turn_to(rung.fit.problem, rung.fit.refines)
            fields = self.problem.gauge.fixed(Columns(rung.evaluate, len(self.problem.unknowns)), self.problem.interior)
            self.best = rung = replace(rung, evaluate=fields)
            if rung.fronts and not self.fronts:  # earlier rungs were judged in another norm
                self.fronts = True
                self.goal.allow_for_fronts()
                vars(self).pop("agreement", None)
            if solution := self._observed(rung) if self.observe else self._judge(rung):
                return solution
            if self.goal.refines:
                self.goal.check_time()

    def _turn_to(self, problem: Problem, comparable: bool) -> None:
        """A fit has moved on, and its rungs solve another forward problem."""
        self.problem, self.judged, self.fault = problem, self.judged if comparable else None, None
        for stale in ("audit",) if comparable else ("audit", "agreement"):
            vars(self).pop(stale, None)

    def _observed(self, rung: Rung) -> Solution | None:
        seconds = self.goal.elapsed()
        with self.goal.paused():
            finished = self.observe and self.observe(rung, seconds)
        return self.result("stopped", "The observer ended the climb.") if finished else None

    def _judge(self, rung: Rung) -> Solution | None:
        if not self.goal.refines or rung.partial:
            return None
        self.before = self.judged
        values, self.judged, self.fault = self.agreement.add(rung, self.fronts), rung, None
        tolerances, estimate = self.goal.tolerances(values.T), self.agreement.estimate
        self.audit.screen(rung)
        if estimate is not None and (estimate <= tolerances).all():
            self.fault = rung.doubt(float(tolerances.min())) if rung.doubt else None
            if not self.fault:
                verdict = self.audit(rung, values, tolerances, self.fronts)
                self.fault, estimate = verdict.fault, np.maximum(estimate, np.minimum(verdict.distance, tolerances))
            if not self.fault:
                return self.result("converged", self._against_tolerance(estimate, "meets"), estimate)
        if self.agreement.at_round_off:
            return self.short("Further rungs change nothing but round-off." + " Raise 'tol'." * (not self.fault))
        return None

    def _against_tolerance(self, estimate: Array, verb: str) -> str:
        """For the unknown that is furthest from its tolerance."""
        tolerances = self._tolerances()
        m = int(np.nan_to_num(estimate / tolerances).argmax())
        whose = f" of {self.problem.unknowns[m]}" * (len(estimate) > 1)
        return f"The estimated {'mean ' * self.fronts}error{whose} {estimate[m]:.1e} {verb} tol = {tolerances[m]:.1e}."

    def _tolerances(self) -> Array:
        values = self.agreement.values
        return self.goal.tolerances(np.zeros((len(self.problem.unknowns), 1)) if values is None else values.T)

    def _exhausted(self, cause: str | None) -> Solution:
        if self.best and not self.goal.refines:
            with self.goal.paused():
                values = self.agreement.add(self.best, self.fronts)
            if self.best.solved:
                gross = replace(self.goal, relative=GROSS).tolerances(values.T)
                if fault := self.audit(self.best, values, gross, self.fronts, fixed=True).fault:
                    return self.result("stopped", f"{fault} The size is too small, or the scheme unstable here.")
                return self.result("converged", "Only the discrete system was solved: give 'tol' to control the error.")
        if not cause:
            self.goal.check_time()
        return self.short(cause or "The method has no finer rung." + " Raise 'tol'." * (not self.fault))

    def short(self, cause: str, **flags: Any) -> Solution:
        """The end of a climb that did not reach its goal. Its estimate is given only if the audit bears it out."""
        if self.best is None:
            return self.result("failed", cause, **flags)
        estimate = None if self.fault or not self.judged else self.agreement.estimate
        if self.judged and self.agreement.values is not None and estimate is not None:
            loose = np.maximum(estimate, self._tolerances())
            self.fault = self.audit(self.judged, self.agreement.values, loose, self.fronts).fault
            if not self.fault and np.isfinite(estimate).all():
                return self.result(
                    "stopped", f"{cause} {self._against_tolerance(estimate, 'stands against')}", estimate, **flags
                )
        return self.result("stopped", f"{self.fault or ''} {cause}".strip(), **flags)

    def result(self, status: Status, message: str, estimate: Array | None = None, **flags: Any) -> Solution:
        problem, remarks = self.problem, [message]
        if self.best and status != "failed":
            if excursion := leaves_table(problem, self.best.evaluate, None if self.fronts else estimate):
                status, remarks = "stopped", [excursion.words(problem), "Add rows that cover the solution.", message]
            for m in problem.gauge.by_default:
                remarks.append(f"{problem.unknowns[m]} is fixed only up to a constant: this is the zero-mean solution.")
            if self.fronts:
                remarks.append("The solution has shocks or free fronts, so the mean absolute error is judged.")
            elif any(clash.jump for clash in problem.clashes):
                remarks.append(f"Errors are judged outside {BLIND_RADIUS:.1%} of the box round each jump or pole.")
        tolerances = self._tolerances() if self.goal.refines and not self.observe else None
        in_l2 = None if estimate is None or self.fronts else self.agreement.in_l2
        tols, estimates, l2_estimates = (
            {} if numbers is None else dict(zip(problem.unknowns, numbers.tolist(), strict=True))
            for numbers in (tolerances, estimate, in_l2)
        )
        return Solution(
            problem,
            status,
            " ".join(remarks),
            self.goal.elapsed(),
            self.best,
            max(tols.values(), default=None),
            max(estimates.values(), default=None),
            tols=tols,
            estimates=estimates,
            norm="mean" if self.fronts else "max",
            before=self.before,
            l2_estimates=l2_estimates,
            **flags,
        )

    def to_the_end(self, rungs: Callable[[], Iterator[Rung]]) -> Solution:
        try:
            return self.run(rungs())
        except OutOfTime as late:
            limit, left = self.goal.time_limit, self.goal.remaining()
            cause = f"The time limit of {limit:g} s is used up."
            if late.needed > left > _NEARLY_UP * limit:
                cause = f"The next step would take about {late.needed:.2g} s, and {left:.2g} s are left."
            return self.short(f"{cause} Raise 'time_limit' or 'tol'.", out_of_time=True)
        except MemoryError as error:
            cause = f"{str(error) or 'The next rung does not fit'}: too much memory"
            remedy = "Ask for a smaller size, or allow more memory."
            return self.short(f"{cause}, where {gigabytes(self.goal.memory)} are allowed. {remedy}", out_of_memory=True)


def climb(
    rungs: Callable[[], Iterator[Rung]],
    problem: Problem,
    goal: Goal,
    observe: Observer | None = None,
    witness: Witness | None = None,
) -> Solution:
    """With an observer, the tolerance only guides the method: the observer decides when to stop."""
    state = _Climb(problem, goal, observe, witness)
    with np.errstate(all="ignore"):  # what is not finite is found and named
        try:
            return state.to_the_end(rungs)
        except SolveError as error:
            applies, ill_posed = not isinstance(error, Unsupported), isinstance(error, IllPosed)
            return state.result("failed", str(error), applies=applies, ill_posed=ill_posed)
        except np.linalg.LinAlgError as error:
            cause = f"The linear algebra broke down{place_of(error)} ({error})."
            return state.result("failed", f"{cause} Check the problem's scales.")
