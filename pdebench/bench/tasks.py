"""Units of work that any process can do: a problem and options in, a record and fields out."""

from __future__ import annotations

import gc
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from pdebench.bench.findings import fit_arrays, read_findings
from pdebench.bench.kinds import AFRESH, name_what_ran
from pdebench.bench.machine import digest, machine, versions
from pdebench.bench.outputs import output_readings
from pdebench.bench.records import Record, finite, named
from pdebench.bench.referee import Referee
from pdebench.bench.scoring import Tested, as_text, describe, kept_fields, read_points, score, tested
from pdebench.bench.truth import Truth
from pdebench.bench.warming import warm_up
from pdebench.errors import ProblemError
from pdebench.reading.loaded import LoadedProblem
from pdebench.solving.options import BUILT_IN
from pdebench.solving.plugins import file_of, find_method, own_label, place_of
from pdebench.solving.protocol import Method, Rung
from pdebench.solving.resources import available_memory, using_threads
from pdebench.solving.solution import Solution
from pdebench.solving.solve import DEFAULT_TIME_LIMIT, solve
from pdebench.symbolic.program import Array

# A worker counts as hung after so many time limits, since a last step may overrun, plus a grace for imports.
_OVERRUN = 1.5
_PLUGIN_GRACE = 15.0
_BUILT_IN_GRACE = 60.0  # these keep their limit, so only a very slow machine or a first compilation gets here


@lru_cache(maxsize=1024)
def problem_key(problem: LoadedProblem) -> str:
    """Changes with the problem's text, its overrides and its data, and with the software and the machine."""
    data = problem.reference.points.tobytes() + problem.reference.values.tobytes() if problem.reference else b""
    data += b"".join(problem.files.values())
    return digest(
        problem.text.encode() + data + json.dumps([problem.name, problem.parameters, versions(), machine()]).encode()
    )


def code_of(method: str, solver: Method | None = None) -> str:
    """A digest of a plug-in's module. The built-in methods' code is part of `versions`, and an object has none."""
    file = None if method in BUILT_IN or solver else file_of(method)
    return digest(file.read_bytes()) if file else ""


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
    kind: str = ""
    solver: Method | None = None  # an object of the caller's, in place of what `method` names
    memory: float | None = None

    @cached_property
    def code(self) -> str:
        return code_of(self.method, self.solver)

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
            kind=self.kind,
            seed=self.options.get("seed", 0),
            threads=self.threads,
            versions=versions(),
            machine=machine(),
            **fields,
        )

    def failure(self, message: str, lost: bool = False) -> Outcome:
        return Outcome(self.record(status="failed", message=as_text(message), lost=lost))


def perform(task: Task, report: Callable[[str], None] = lambda text: None) -> Outcome:
    method: str | Method = task.method
    try:
        if task.method not in BUILT_IN:
            method = task.solver or find_method(task.method)
        warm_up(task.method, task.options, task.problem, task.solver)
        gc.collect(1)
        solve_with = partial(solve, task.problem, method, threads=task.threads, memory=task.memory, report=report)
        with using_threads(task.threads):  # scoring too: it is timed, and idle threads would spin on other jobs' cores
            outcome = _solved(task, solve_with)
    except ProblemError:
        raise
    except (Exception, SystemExit) as error:  # whatever a method does, its row stays
        place = place_of(error, None if task.method in BUILT_IN or task.solver else file_of(task.method))
        outcome = task.failure(f"The method crashed{place}: {type(error).__name__}: {error}")
    if task.sample == 0:  # a repeat comes with the name that the first got
        name_what_ran(outcome.record, own_label(method))
    return outcome


def _solved(task: Task, solve_with: Callable[..., Solution]) -> Outcome:
    if task.target is None:
        return _outcome(task, solve_with(**task.options))
    if task.kind == AFRESH and task.method == "fdm":
        return _afresh(task, task.target)
    query = partial(_query_seconds, task.problem) if task.problem.family else None
    referee = Referee(task.truth, task.problem.unknowns, task.target, task.options["time_limit"], query)
    solution = solve_with(observe=referee, accuracy=referee.accuracy, **task.options)
    outcome = _outcome(task, referee.ruling(solution), referee.test)
    outcome.record.rungs = referee.steps
    return outcome


def _query_seconds(problem: LoadedProblem, rung: Rung) -> float:
    from pdebench.solving.families.afresh import query_seconds  # which single problems never load

    return query_seconds(problem, rung.evaluate)


def _afresh(task: Task, target: float) -> Outcome:
    from pdebench.bench.families import afresh  # which single problems never load

    steps, member = afresh(task.problem, task.truth, target, threads=task.threads, memory=task.memory, **task.options)
    record = _outcome(task, replace(member, rung=None)).record
    record.rungs, record.scheme = steps, member.rung.scheme if member.rung else ""
    for step in steps[-1:]:
        record.errors, record.size, record.query_seconds = step.errors, step.size, step.query_seconds
    return Outcome(record)


def _outcome(task: Task, solution: Solution, test: Tested | None = None) -> Outcome:
    # In a race all are judged alike. Elsewhere a row may itself have found that shocks form.
    found_fronts = solution.norm == "mean" and task.target is None and task.truth.summary.norm == "max"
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
        out_of_memory=solution.out_of_memory,
        memory=available_memory(task.memory),
    )
    if (rung := solution.rung) is None:
        return Outcome(record)
    describe(record, rung)
    score(record, rung, task.problem, task.truth, test or tested(rung, task.truth))
    record.outputs = output_readings(solution)
    if task.problem.family:
        record.query_seconds = _query_seconds(task.problem, rung)
    if task.at:
        read_points(record, rung, task.problem, np.array(task.at))
    arrays = kept_fields(rung, task.problem) if task.keep_fields else {}
    if solution.fit:
        read_findings(record, solution, task.problem, task.truth.summary)
        arrays |= fit_arrays(solution, task.problem) if arrays else ()
    return Outcome(record, arrays)
