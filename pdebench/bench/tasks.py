"""Units of work that any process can do: a problem's text and options in, a record and fields out."""

from __future__ import annotations

import gc
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from math import inf, isfinite, prod
from time import perf_counter
from typing import Any

import numpy as np

from pdebench.bench.machine import digest, machine, versions
from pdebench.bench.records import Record, Step
from pdebench.bench.truth import Truth, exact_fields, on_lines, view_lines
from pdebench.errors import ProblemError
from pdebench.geometry.points import tensor
from pdebench.problem.corners import judged
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.loader import loads
from pdebench.solving.options import BUILT_IN
from pdebench.solving.plugins import source_of
from pdebench.solving.protocol import Rung
from pdebench.solving.solution import Solution
from pdebench.solving.solve import DEFAULT_TIME_LIMIT, solve
from pdebench.symbolic.program import Array

RACE_MEMORY = 1e9  # bytes for one rung, the same for every contender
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
    accuracy: float | None = None  # for a race: the share of max|u| that the method is told to aim at
    enough: float = 0.0  # for a race: the true error at which the climb ends

    @cached_property
    def key(self) -> str:
        code = "" if self.method in BUILT_IN else digest(source_of(self.method))
        parts = [problem_key(self.problem), self.method, code, self.options, self.label, self.sample, self.threads]
        return digest(json.dumps([*parts, self.at, self.accuracy], sort_keys=True).encode())

    @property
    def patience(self) -> float | None:
        """Seconds after which a worker counts as hung; None for a built-in method that was given no limit."""
        limit = self.options.get("time_limit") or (None if self.method in BUILT_IN else DEFAULT_TIME_LIMIT)
        return limit and 1.5 * limit + (60 if self.method in BUILT_IN else 15)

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

    def failure(self, message: str) -> Outcome:
        return Outcome(self.record(status="failed", message=message))


@cache
def warm_up(method: str, variant: tuple[tuple[str, str], ...], marching: bool = True) -> None:
    """Pay for imports and first calls on another problem, so that no timed run does."""
    options: dict[str, Any] = dict(variant)
    for text in _WARM_UP[: 1 + marching]:
        with suppress(Exception):  # a plug-in need not support this problem
            problem = loads(text % "source: from exact, conditions: from exact")[0]
            solve(problem, method, accuracy=1e-11, time_limit=0.05, **options)
    gc.freeze()  # later collections need not walk the libraries' objects


def perform(task: Task, report: Callable[[str], None] = lambda text: None) -> Outcome:
    variant = tuple((k, v) for k, v in task.options.items() if k in ("solver", "optimizer", "device"))
    warm_up(task.method, variant, task.problem.evolution is not None)
    steps: list[Step] = []
    best: tuple[float, Rung] | None = None

    def observe(rung: Rung, seconds: float) -> bool:
        nonlocal best
        error = (task.truth.errors(rung.evaluate(task.truth.points)) or (inf,))[0]
        if seconds <= task.options["time_limit"]:
            steps.append(Step(seconds=seconds, max_error=_finite(error), size=rung.size, spacing=rung.spacing))
            best = (error, rung) if best is None or error < best[0] else best
        return error <= task.enough

    race: dict[str, Any] = {"observe": observe, "accuracy": task.accuracy, "memory": RACE_MEMORY}
    try:
        gc.collect(1)
        solution = solve(
            task.problem,
            task.method,
            threads=task.threads,
            report=report,
            **task.options,
            **race if task.accuracy else {},
        )
        if not task.accuracy:
            return _scored(task, solution, solution.rung)
        outcome = _scored(task, solution, best and best[1])
    except ProblemError:
        raise
    except Exception as error:  # whatever a method does, its row stays
        return task.failure(f"The method crashed: {type(error).__name__}: {error}")
    outcome.record.rungs = steps
    if best and best[0] <= task.enough:
        outcome.record.status, outcome.record.message = "converged", "The last target was reached."
    return outcome


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and isfinite(value) else None


def _scored(task: Task, solution: Solution, rung: Rung | None) -> Outcome:
    problem, truth = task.problem, task.truth
    record = task.record(
        status=solution.status,
        message=solution.message,
        seconds=solution.seconds,
        tol=solution.tol,
        estimate=solution.estimate,
        applies=solution.applies,
        out_of_time=solution.out_of_time,
    )
    if rung is None:
        return Outcome(record)
    record.scheme, record.shape, record.size, record.steps = rung.scheme, rung.shape, int(rung.size), rung.steps
    record.notes, record.nodes = list(rung.notes), [len(line) for line in rung.nodes or ()]
    record.max_dw, record.loss = (_finite(history[-1]) if len(history) else None for history in (rung.dw, rung.loss))
    started = perf_counter()
    values = rung.evaluate(truth.points)
    record.evaluation_seconds = (perf_counter() - started) / len(values)
    record.probe = list(map(_finite, values[:24].ravel()))
    if truth.values is not None and (errors := truth.errors(values)):
        floor = truth.summary.error
        record.error_is_bound = errors[0] < floor
        record.max_error = _finite(max(errors[0], floor))
        record.relative_l2 = _finite(floor / (truth.summary.size or inf) if record.error_is_bound else errors[1])
        record.mean_squared_error = _finite(float(np.mean((values - truth.values)[: truth.evenly] ** 2)))
        record.below = float(np.mean(values[: truth.evenly] < truth.values[: truth.evenly]))
    if rung.nodes is not None and prod(map(len, rung.nodes)) <= 70_000 and (exact := exact_fields(problem)):
        nodes = tensor(rung.nodes)
        nodes = nodes[judged(problem, nodes)]
        record.nodal_error = _finite(np.nan_to_num(np.abs(rung.evaluate(nodes) - exact(nodes))).max(initial=0))
    for point in task.at:
        numbers = [*point, *rung.evaluate(np.array([point]))[0]]
        record.at.append(dict(zip([*problem.coordinates, *problem.unknowns], map(_finite, numbers), strict=True)))
    if not task.keep_fields:
        return Outcome(record)
    lines = view_lines(problem)
    arrays = named_fields(problem, lines, on_lines(rung.evaluate, lines))
    return Outcome(record, arrays | {"history.loss": np.array(rung.loss), "history.dw": np.array(rung.dw)})


def named_fields(problem: LoadedProblem, lines: list[Array], values: Array | None) -> dict[str, Array]:
    named = dict(zip(problem.coordinates, lines, strict=True))
    return named if values is None else named | dict(zip(problem.unknowns, values, strict=True))
