"""The contender that answers each query of a family by solving that member afresh."""

from dataclasses import replace
from functools import partial
from statistics import mean
from time import perf_counter
from typing import Any

import numpy as np

from pdebench.bench.records import Step, named
from pdebench.bench.referee import Referee
from pdebench.bench.targets import Targets
from pdebench.bench.truth import Truth
from pdebench.problem.model import Problem
from pdebench.solving.families.afresh import QUERY_POINTS
from pdebench.solving.families.members import member_at
from pdebench.solving.families.reduced import distinct_rows
from pdebench.solving.protocol import Rung
from pdebench.solving.solution import Solution
from pdebench.solving.solve import solve
from pdebench.symbolic.program import Array

_TIMED_MEMBERS = 5  # enough for a mean time; each may take a whole budget


def afresh(problem: Problem, truth: Truth, target: float, **options: Any) -> tuple[list[Step], Solution]:
    """A step for each target that all of a few members meet, with no set-up; and the climb that fell shortest.

    Each member climbs under a referee, as any contender does. A query's time is that of reading the member, of its
    rungs up to the target, and of its values. The mean is taken, since the times of many queries add up.
    """
    assert problem.family and truth.values is not None
    own, values = problem.family.split(truth.points)
    distinct, owners = distinct_rows(values)
    targets, climbs, shortest = Targets(truth.summary), [], None
    reached = [t for t in targets.measurable if t >= target]
    for k in np.random.default_rng(0).permutation(len(distinct))[:_TIMED_MEMBERS]:
        started = perf_counter()
        member = member_at(problem.family, distinct[k])
        reading, rows = perf_counter() - started, owners == k
        part = replace(truth, points=own[rows], values=truth.values[rows], evenly=int(rows[: truth.evenly].sum()))
        query = partial(_values_seconds, member.interior.sample(QUERY_POINTS).points)
        referee = Referee(part, problem.unknowns, reached[-1], options["time_limit"], query)
        solution = referee.ruling(solve(member, "fdm", observe=referee, accuracy=referee.accuracy, **options))
        shortest = shortest if shortest and solution.status == "converged" else solution
        climbs.append((reading, referee.steps))
        if not (reached := [t for t in reached if targets.first_to(referee.steps, t)]):
            break
    assert shortest
    return [_mean_step(climbs, targets, t) for t in reached], shortest


def _values_seconds(points: Array, rung: Rung) -> float:
    started = perf_counter()
    rung.evaluate(points)
    return perf_counter() - started


def _mean_step(climbs: list[tuple[float, list[Step]]], targets: Targets, target: float) -> Step:
    """With the worst errors of the members."""
    arrivals = [(reading, step) for reading, steps in climbs if (step := targets.first_to(steps, target))]
    steps = [step for _, step in arrivals]
    return Step(
        seconds=0.0,
        size=max(step.size for step in steps),
        errors=named(steps[0].errors, np.max([step.judged_errors for step in steps], axis=0)),
        query_seconds=mean(reading + step.seconds + (step.query_seconds or 0) for reading, step in arrivals),
    )
