"""Units of work that any process can do: a problem's text and options in, a record and fields out."""

from __future__ import annotations

import gc
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from math import inf
from typing import Any

import numpy as np

from pdebench.bench.machine import digest, machine, versions
from pdebench.bench.outputs import output_readings
from pdebench.bench.records import TARGETS, Record, Rules, Step, finite, named
from pdebench.bench.scoring import as_count, as_number, as_text, describe, kept_fields, read_points, score
from pdebench.bench.targets import Targets
from pdebench.bench.truth import Truth
from pdebench.errors import ProblemError
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.loader import loads
from pdebench.solving.options import BUILT_IN
from pdebench.solving.plugins import file_of
from pdebench.solving.protocol import Rung
from pdebench.solving.solution import Solution
from pdebench.solving.solve import DEFAULT_TIME_LIMIT, solve
from pdebench.symbolic.program import Array

RACE_MEMORY = Rules(memory=1e9)  # bytes for one rung, the same for every contender

# A worker counts as hung after so many time limits, since a last step may overrun, plus a grace for imports.
_OVERRUN = 1.5
_PLUGIN_GRACE = 15.0
_BUILT_IN_GRACE = 60.0  # these keep their limit, so only a very slow machine or a first compilation gets here

_WARM_UP_AIMS: dict[str, Any] = {"accuracy": 1e-11, "time_limit": 0.05}  # out of reach, so that several rungs run
_WARM_UP = [
    "{domain: {x: [0, 1], y: [0, 2]}, equation: u_xx + u_yy = u^2, exact: sin(4*x*y), %s}",
    "{domain: {x: [0, 1], t: [0, 2]}, equation: u_t = u_xx, exact: sin(9*x*t), %s}",
]


@lru_cache(maxsize=1024)
def problem_key(problem: LoadedProblem) -> str:
    """Changes with the problem's text, its overrides and its data, and with the software and the machine."""
    data = problem.reference.points.tobytes() + problem.reference.values.tobytes() if problem.reference else b""
    return digest(
        problem.text.encode() + data + json.dumps([problem.name, problem.parameters, versions(), machine()]).encode()
    )


def code_of(method: str) -> str:
    """A digest of a plug-in's module. The built-in methods' code is part of `versions`."""
    return "" if method in BUILT_IN else digest(file.read_bytes() if (file := file_of(method)) else b"")


def solve_key(problem: LoadedProblem, method: str, code: str, *settings: Any) -> str:
    return digest(json.dumps([problem_key(problem), method, code, *settings], sort_keys=True).encode())


@dataclass(frozen=True)
class Outcome:
    record: Record
    arrays: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    problem: LoadedProblem
    truth: Truth
    method: str
    options: Mapping[str, Any]
    label: str = ""
    sample: int = 0  # tells repeats apart
    threads: int = 1
    at: tuple[tuple[float, ...], ...] = ()
    keep_fields: bool = True
    target: float | None = None  # for a race: the climb ends once its true errors meet this

    @cached_property
    def code(self) -> str:
        return code_of(self.method)

    @cached_property
    def key(self) -> str:
        settings = self.options, self.label, self.sample, self.threads, self.at, self.target is None
        return solve_key(self.problem, self.method, self.code, *settings)

    @property
    def patience(self) -> float | None:
        """Seconds after which a worker counts as hung; None for a built-in method that was given no limit."""
        built_in = self.method in BUILT_IN
        limit = self.options.get("time_limit") or (None if built_in else DEFAULT_TIME_LIMIT)
        return limit and _OVERRUN * limit + (_BUILT_IN_GRACE if built_in else _PLUGIN_GRACE)

    def record(self, **fields: Any) -> Record:
        return Record(
            key=self.key,
            problem=self.problem.name,
            method=self.method,
            options=dict(self.options),
            label=self.label,
            seed=self.options.get("seed", 0),
            threads=self.threads,
            versions=versions(),
            machine=machine(),
            **fields,
        )

    def failure(self, message: str, lost: bool = False) -> Outcome:
        return Outcome(self.record(status="failed", message=as_text(message), lost=lost))


@cache
def warm_up(method: str, variant: tuple[tuple[str, str], ...], marching: bool = True) -> None:
    """Pay for imports and first calls on another problem, so that no timed run does."""
    options: dict[str, Any] = dict(variant)
    for text in _WARM_UP[: 1 + marching]:
        with suppress(Exception, SystemExit):  # a plug-in need not support this problem
            problem = loads(text % "source: from exact, conditions: from exact")[0]
            solve(problem, method, **_WARM_UP_AIMS, **options)
    gc.freeze()  # later collections need not walk the libraries' objects


def perform(task: Task, report: Callable[[str], None] = lambda text: None) -> Outcome:
    variant = tuple((k, v) for k, v in task.options.items() if k in ("solver", "optimizer", "device"))
    warm_up(task.method, variant, task.problem.evolution is not None)
    try:
        gc.collect(1)
        if task.target is not None:
            return _raced(task, task.target, report)
        solution = solve(task.problem, task.method, threads=task.threads, report=report, **task.options)
        return _outcome(task, solution, solution.rung)
    except ProblemError:
        raise
    except (Exception, SystemExit) as error:  # whatever a method does, its row stays
        return task.failure(f"The method crashed: {type(error).__name__}: {error}")


def _raced(task: Task, target: float, report: Callable[[str], None]) -> Outcome:
    """Score each rung off the clock. The record is that of the best one within the budget."""
    truth, targets = task.truth, Targets(task.truth.summary)
    steps: list[Step] = []
    best: Rung | None = None
    least = inf

    def observe(rung: Rung, seconds: float) -> bool:
        nonlocal best, least
        values = rung.evaluate(truth.points)
        errors = truth.by_unknown(values, truth.summary.norm)
        if seconds <= task.options["time_limit"]:
            step = Step(seconds=seconds, size=as_count(rung.size) or 0, spacing=as_number(rung.spacing))
            step.max_error = finite(truth.by_unknown(values, "max").max())
            step.errors = named(task.problem.unknowns, errors)
            steps.append(step)
            if best is None or targets.share(errors) < least:
                best, least = rung, targets.share(errors)
        return targets.meets(errors, target)

    aims = {"accuracy": TARGETS[-1], "memory": RACE_MEMORY.memory, **task.options}
    solution = solve(task.problem, task.method, threads=task.threads, report=report, observe=observe, **aims)
    outcome = _outcome(task, solution, best)
    outcome.record.rungs = steps
    if any(targets.meets(step.judged_errors, target) for step in steps):
        outcome.record.status, outcome.record.message = "converged", "The last target was reached."
    return outcome


def _outcome(task: Task, solution: Solution, rung: Rung | None) -> Outcome:
    # In a race all are judged alike. Elsewhere a row may itself have found that shocks form.
    found_fronts = solution.norm == "mean" and task.target is None
    record = task.record(
        status=solution.status,
        message=as_text(solution.message),
        seconds=solution.seconds,
        norm="mean" if found_fronts else task.truth.summary.norm,
        tol=finite(solution.tol),
        estimate=finite(solution.estimate),
        tols=named(solution.tols, solution.tols.values()),
        estimates=named(solution.estimates, solution.estimates.values()),
        applies=solution.applies,
        out_of_time=solution.out_of_time,
    )
    if rung is None:
        return Outcome(record)
    describe(record, rung)
    score(record, rung, task.problem, task.truth)
    if task.target is None:  # a race measures true errors, and makes no estimates
        record.outputs = output_readings(solution)
    if task.at:
        read_points(record, rung, task.problem, np.array(task.at))
    return Outcome(record, kept_fields(rung, task.problem) if task.keep_fields else {})
