"""Measuring a family's solution: the points to judge it at, members solved afresh, and the time of a query."""

from collections.abc import Callable
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from pdebench.problem.family import at_values, of_member
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Problem
from pdebench.problem.posing import Posing
from pdebench.solving.families.members import member_at
from pdebench.solving.families.reduced import distinct_rows
from pdebench.solving.probes import probe_points
from pdebench.solving.solution import Solution
from pdebench.solving.solve import solve
from pdebench.symbolic.program import Array

QUERY_POINTS = 1000
"""A query asks for the unknowns at so many points, for one value of the parameters."""

_QUERIES = 9
_QUERY_SEED = 7000
_UNSEEN, _UNSEEN_PER_PARAMETER = 6, 4  # values inside the range, beside its corners


def unseen_points(problem: Problem, count: int, seed: int) -> tuple[Array, int]:
    """About `count` points at a few values of the parameters, and how many of the first are spread evenly."""
    assert problem.family
    values = problem.family.judged(_UNSEEN + _UNSEEN_PER_PARAMETER * len(problem.family.axes), seed)
    each = max(count // len(values), 2)
    clouds = [at_values(probe_points(member_at(problem.family, v), each, seed + k), v) for k, v in enumerate(values)]
    even, others = [cloud[: each // 2] for cloud in clouds], [cloud[each // 2 :] for cloud in clouds]
    return np.concatenate([*even, *others]), sum(map(len, even))


class Afresh:
    """A family's unknowns, by reading and solving each member when it is first asked for. NaN where that fails."""

    def __init__(self, problem: Problem, **options: Any) -> None:
        """`options` are those of `solve`, for each member."""
        assert problem.family
        self.problem, self.family, self.options = problem, problem.family, options
        self.solutions: list[tuple[Array, Solution]] = []
        self.seconds: list[float] = []

    def at(self, values: Array) -> Solution:
        for own, solution in self.solutions:
            if np.array_equal(own, values):
                return solution
        started = perf_counter()
        solution = solve(member_at(self.family, values), "fdm", **self.options)
        self.seconds.append(perf_counter() - started)
        self.solutions.append((values, solution))
        return solution

    def __call__(self, points: Array) -> Array:
        return _by_member(self.problem, self._fields, points)

    def _fields(self, values: Array) -> Fields | None:
        solution = self.at(values)
        return solution.rung.evaluate if solution.rung and solution.status != "failed" else None


def gauged_by_member(problem: Problem, fields: Fields) -> Fields:
    """The same functions, with the free constants fixed in each member by itself, as they are in a solution."""
    assert problem.family
    posing = Posing(problem, problem.family)

    def fixed(values: Array) -> Fields:
        member = posing(values)
        return member.gauge.fixed(of_member(fields, values), member.interior)

    return partial(_by_member, problem, fixed)


def _by_member(problem: Problem, fields_at: Callable[[Array], Fields | None], points: Array) -> Array:
    assert problem.family
    own, values = problem.family.split(points)
    distinct, owners = distinct_rows(values)
    result = np.full((len(points), len(problem.unknowns)), np.nan)
    for k, fields in enumerate(map(fields_at, distinct)):
        if fields:
            result[owners == k] = fields(own[owners == k])
    return result


def query_seconds(problem: Problem, fields: Fields) -> float:
    """The median time of a query. Each has new values and new points, so that nothing kept from the last helps."""
    assert problem.family
    times = []
    for seed in range(_QUERY_SEED, _QUERY_SEED + _QUERIES):
        own = problem.family.split(problem.interior.sample(QUERY_POINTS, seed).points)[0]
        points = at_values(own, problem.family.scale.judged(1, seed, corners=0)[0])
        started = perf_counter()
        fields(points)
        times.append(perf_counter() - started)
    return median(times)
