"""Solving single members of a family."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from pdebench.errors import IllPosed, ProblemError, SolveError, Unsupported
from pdebench.problem.family import Family
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.posing import Posing
from pdebench.problem.scaling import driven_ranges
from pdebench.solving.goal import Goal, OutOfTime
from pdebench.solving.options import Options
from pdebench.solving.protocol import Rung
from pdebench.solving.solution import Solution
from pdebench.solving.solve import toward
from pdebench.symbolic.program import Array

_TIME_SHARE = 1 / 8  # of the time limit, for one member: fewer than that make no family
_HALVINGS = 3  # of the way from the nearest member, where Newton's method finds nothing from the file's own guess


def member_at(family: Family, values: Array) -> Problem:
    """Raises `IllPosed` for values at which the file would be refused."""
    try:
        return family.member(values)
    except ProblemError as error:
        raise IllPosed(f"{error.cause} {error.remedy}") from None


def solve_member(
    member: Problem, method: str, options: Options, goal: Goal, aim: Array | float | None, start: Fields | None = None
) -> Solution:
    """Within the family's `goal`. `aim` is each unknown's tolerance, or one share of its range, or None for no aim."""
    goal.check_time()
    is_absolute = isinstance(aim, np.ndarray)
    own = replace(
        goal,
        tol=aim if is_absolute else None,
        relative=None if aim is None or is_absolute else float(aim),
        is_default=False,
        time_limit=min(goal.remaining(), _TIME_SHARE * goal.time_limit),
        report=lambda text: None,
        driven=driven_ranges(member),
        start=start,
        started=perf_counter(),
    )
    return toward(own, member, method, options)


class SlowMember(OutOfTime):
    """One member has used up its share of the time limit."""

    def __init__(self, words: str) -> None:
        super().__init__()
        self.cause = (
            f"The member with {words} takes over {_TIME_SHARE:.0%} of the time limit. Raise 'time_limit' or 'tol'."
        )


def failure(family: Family, values: Array, solution: Solution) -> Exception:
    """What a member's lack of a solution means for its family."""
    if solution.out_of_time:
        return SlowMember(family.in_words(values))
    if solution.out_of_memory:
        return MemoryError(f"The member with {family.in_words(values)} does not fit")
    kind = IllPosed if solution.ill_posed else SolveError if solution.applies else Unsupported
    return kind(f"With {family.in_words(values)}: {solution.message}")


@dataclass(frozen=True, eq=False)
class Member:
    values: Array  # of the parameters
    rung: Rung
    snapshot: Array  # the unknowns at the family's probes, of shape (probes, unknowns)
    errors: Array  # estimated, by unknown
    shortfall: str | None = None  # why they are above what was asked


class Members:
    """Those that one method has solved, each to the tightest aim that was asked of it."""

    def __init__(self, posing: Posing, method: str, options: Options, goal: Goal, probes: Array) -> None:
        self.posing, self.family, self.probes = posing, posing.family, probes
        self.method, self.options, self.goal = method, options, goal
        self.solved: dict[bytes, Member] = {}
        self.seconds = 0.0  # of the last
        self.before_each: Callable[[], None] = goal.check_time

    def __call__(self, values: Array, aim: Array | float) -> Member:
        known = self.solved.get(values.tobytes())
        if known and (known.shortfall or not isinstance(aim, np.ndarray) or (known.errors <= aim).all()):
            return known
        self.before_each()
        self.goal.report(f"{len(self.solved) + (not known)} members")
        started = perf_counter()
        member = self.solved[values.tobytes()] = self._solve(values, aim if self.goal.refines else None, known)
        self.seconds = perf_counter() - started
        return member

    def _solve(self, values: Array, aim: Array | float | None, known: Member | None) -> Member:
        problem, start = self.posing.analysed(values), known.rung.evaluate if known else None
        solution = solve_member(problem, self.method, self.options, self.goal, aim, start)
        if _is_lost(solution) and not problem.linear and not problem.evolution and self.solved:
            nearest = min(self.solved.values(), key=lambda member: self._distance(member.values, values))
            solution = self._continued(nearest.values, nearest.rung.evaluate, values, aim, _HALVINGS)
        words = f"With {self.family.in_words(values)}: {solution.message}"
        if known and not solution.estimates:
            return replace(known, shortfall=words)
        if solution.rung is None or not (solution.estimates or solution.status == "converged" or aim is None):
            raise failure(self.family, values, solution)
        errors = np.array([solution.estimates.get(name, 0.0) for name in problem.unknowns])
        shortfall = None if solution.status == "converged" else words
        return Member(values, solution.rung, solution.rung.evaluate(self.probes), errors, shortfall)

    def _distance(self, one: Array, other: Array) -> float:
        return float(np.linalg.norm(self.family.scale.to_unit(one) - self.family.scale.to_unit(other)))

    def _continued(self, near: Array, start: Fields, values: Array, aim: Array | float | None, depth: int) -> Solution:
        """From the solution `start` at `near`, by way of the values in between if need be."""
        solution = solve_member(self.posing.analysed(values), self.method, self.options, self.goal, aim, start)
        if not (_is_lost(solution) and depth):
            return solution
        scale = self.family.scale
        middle = scale.from_unit((scale.to_unit(near) + scale.to_unit(values)) / 2)
        halfway = self._continued(near, start, middle, aim, depth - 1)
        if halfway.rung is None or _is_lost(halfway):
            return solution
        return self._continued(middle, halfway.rung.evaluate, values, aim, depth - 1)


def _is_lost(solution: Solution) -> bool:
    """Whether a better start might have helped."""
    return solution.status == "failed" and solution.applies
