"""The audit of a family: at values that no method has seen, each member is audited, and solved afresh."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Protocol, cast

import numpy as np

from pdebench.errors import IllPosed
from pdebench.problem.family import Family, of_member
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.solving.audit.auditor import Auditor, Verdict
from pdebench.solving.families.members import member_at, solve_member
from pdebench.solving.goal import Goal, OutOfTime
from pdebench.solving.options import FdmOptions
from pdebench.solving.plugins import find_method
from pdebench.solving.probes import FRONT_PROBES, probe_points
from pdebench.solving.protocol import Rung
from pdebench.solving.solution import Solution
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import Array

State = tuple[Problem, Fields | None]
"""A member, and if it is nonlinear its solution."""

_SEED = 1848  # no method draws values with this seed
_PROBES = 256  # for each axis of a member
_FINER = 1 / 4  # of the tolerance, for a member that is solved afresh
_SLACK = 1.5  # times the tolerance, as for a single problem
_OVERTIME = 1.1  # of the time limit: a method that has used it all up should still get its estimate
_BISECTIONS = 10  # that confirm a singular operator between two members, and place it to three digits
_ROUGHLY = 1e-4  # of the range: the accuracy of a solution about which an operator is linearised


class _Linearising(Protocol):
    def singular_between(self, one: State, other: State, goal: Goal) -> bool: ...


def judged_values(family: Family) -> Array:
    return family.judged(2 + 2 * len(family.axes), _SEED)


@dataclass(eq=False)
class _Case:
    values: Array
    member: Problem
    fronts: bool
    testimony: Solution | None = None

    @cached_property
    def probes(self) -> Array:
        count = FRONT_PROBES if self.fronts else _PROBES * len(self.member.axes)
        return probe_points(self.member, count, seed=1)[: count // 2 if self.fronts else None]

    @cached_property
    def auditor(self) -> Auditor:
        return Auditor(self.member, self.probes, None)


class FamilyAuditor:
    """It answers as `Auditor` does."""

    def __init__(self, problem: Problem, family: Family, goal: Goal) -> None:
        self.problem, self.family = problem, family
        self.goal = replace(goal, time_limit=_OVERTIME * goal.time_limit)
        self._cases: list[_Case] = []
        self._is_regular = not _may_be_singular(problem)

    def _members(self, fronts: bool) -> list[_Case]:
        if not self._cases or self._cases[0].fronts != fronts:
            self._cases = [_Case(v, member_at(self.family, v), fronts) for v in judged_values(self.family)]
        return self._cases

    def screen(self, rung: Rung) -> None:
        """Raises `IllPosed` for a linear family with a resonance, before a method spends its time on it."""
        if self.problem.linear and not self._is_regular:
            self._check_regular([(case.values, (case.member, None)) for case in self._members(False)])

    def __call__(self, rung: Rung, values: Array, tolerances: Array, fronts: bool, fixed: bool = False) -> Verdict:
        try:
            return self._verdict(rung, tolerances, fronts, fixed)
        except OutOfTime:
            return Verdict("No time was left to confirm the solution at unseen values of the parameters.")

    def _verdict(self, rung: Rung, tolerances: Array, fronts: bool, fixed: bool) -> Verdict:
        distance, states = np.zeros(len(tolerances)), []
        for case in self._members(fronts):
            own = replace(rung, evaluate=of_member(rung.evaluate, case.values), nodes=None, derivative=None)
            verdict = self._afresh(case, own.evaluate, tolerances, fixed)
            if fault := verdict.fault or case.auditor(own, own.evaluate(case.probes), tolerances, fronts, fixed).fault:
                return Verdict(f"With {self.family.in_words(case.values)}: {fault}")
            distance = np.maximum(distance, verdict.distance)
            states.append((case.values, (case.member, own.evaluate)))
        if not self._is_regular:
            self._check_regular(states)
        return Verdict(None, distance)

    def _afresh(self, case: _Case, fields: Fields, tolerances: Array, fixed: bool) -> Verdict:
        known = case.testimony
        if known is None or (known.status == "converged" and (_errors(known) > tolerances).any()):
            case.testimony = known = solve_member(
                case.member, "fdm", FdmOptions(), self.goal, _FINER * tolerances, fields
            )
        if known.ill_posed:
            raise IllPosed(f"With {self.family.in_words(case.values)}: {known.message}")
        if not (_errors(known) <= tolerances).all():
            if fixed or not known.applies:
                return Verdict()
            if known.out_of_time:
                raise OutOfTime
            return Verdict(f"No solve of this member alone could confirm the solution. {known.message}")
        gaps = np.abs(known.evaluate(case.probes) - fields(case.probes))
        distance = gaps.mean(axis=0) if case.fronts else gaps.max(axis=0)
        if not (distance <= _SLACK * tolerances + _errors(known)).all():
            return Verdict(f"A solve of this member alone gives a solution that is {distance.max():.1e} away.")
        return Verdict(None, distance)

    def _check_regular(self, states: Sequence[tuple[Array, State]]) -> None:
        """A resonance that no data excite, or a bifurcation, leaves no trace in the solution on either side of it."""
        for one, other in pairwise(sorted(states, key=lambda state: tuple(state[0]))):
            if (values := self._singular_value(one, other, _BISECTIONS)) is not None:
                raise IllPosed(
                    f"The operator is singular near {self.family.in_words(values, digits=3)}, as at a resonance or a "
                    "bifurcation, so there is no solution there or no unique one. Keep the range to one side."
                )
        self._is_regular = True

    def _singular_value(self, one: tuple[Array, State], other: tuple[Array, State], depth: int) -> Array | None:
        if not cast(_Linearising, find_method("fdm")).singular_between(one[1], other[1], self.goal):
            return None
        scale = self.family.scale
        values = scale.from_unit((scale.to_unit(one[0]) + scale.to_unit(other[0])) / 2)
        if not depth:
            return values
        member, fields = member_at(self.family, values), None
        if not member.linear:
            solution = solve_member(member, "fdm", FdmOptions(), self.goal, _ROUGHLY, one[1][1])
            if solution.out_of_time:
                raise OutOfTime
            if solution.rung is None or solution.status == "failed":
                return values
            fields = solution.rung.evaluate
        middle = values, (member, fields)
        found = self._singular_value(one, middle, depth - 1)
        return self._singular_value(middle, other, depth - 1) if found is None else found


def _errors(solution: Solution) -> Array:
    return np.array([solution.estimates.get(name, np.inf) for name in solution.problem.unknowns])


def _may_be_singular(problem: Problem) -> bool:
    """An initial value problem never is, nor a definite operator under conditions that stay as they are."""
    if problem.evolution:
        return False
    slopes = [partial(c.residual, v) for c in problem.all_conditions for v in fields_in(c.residual)]
    varies = any(s.depends_on(d) for s in slopes for d, axis in enumerate(problem.axes) if axis.is_parameter)
    return varies or problem.modes.amplifies or not problem.linear
