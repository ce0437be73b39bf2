"""From a solution to the figures of its record."""

from collections.abc import Iterable
from contextlib import suppress
from math import prod
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from pdebench.bench.records import Record, finite, named
from pdebench.bench.snapshots import named_fields, on_view
from pdebench.bench.targets import Targets
from pdebench.bench.truth import Truth, exact_fields
from pdebench.geometry.points import tensor
from pdebench.problem.corners import judged
from pdebench.reading.loaded import LoadedProblem
from pdebench.solving.protocol import Rung
from pdebench.symbolic.program import Array

_PROBES = 24  # values kept in a record: enough to tell two branches of a solution apart
_MOST_NODES = 70_000  # 257x257 and no more, so that scoring stays cheaper than solving


def describe(record: Record, rung: Rung) -> None:
    """What ran. These fields are only for display, so a plug-in's loose types must not cost it its result."""
    record.scheme, record.shape = as_text(rung.scheme, ", "), as_text(rung.shape, "x")
    record.size, record.steps = as_count(rung.size), as_count(rung.steps)
    record.spacing, record.omega = as_number(rung.spacing), as_number(rung.omega)
    record.notes = [as_text(note, " ") for note in _items(rung.notes)]
    record.nodes = [len(line) for line in _lines(rung)]
    histories = as_numbers(rung.dw), as_numbers(rung.loss)
    record.max_dw, record.loss = (finite(history[-1]) if len(history) else None for history in histories)


class Tested(NamedTuple):
    """A rung at the test points."""

    values: Array
    seconds: float  # for each point


def tested(rung: Rung, truth: Truth) -> Tested:
    started = perf_counter()
    return Tested(rung.evaluate(truth.points), (perf_counter() - started) / len(truth.points))


def score(record: Record, rung: Rung, problem: LoadedProblem, truth: Truth, test: Tested) -> None:
    values, record.evaluation_seconds = test
    record.probe = list(map(finite, values[:_PROBES].ravel()))
    if truth.values is not None:
        _score_values(record, values, problem, truth)
    lines = _lines(rung)
    if len(lines) == len(problem.axes) and prod(map(len, lines)) <= _MOST_NODES and (exact := exact_fields(problem)):
        nodes = tensor(lines)
        nodes = nodes[judged(problem, nodes) & problem.interior.contains(nodes)]
        record.nodal_error = finite(np.nan_to_num(np.abs(rung.evaluate(nodes) - exact(nodes))).max(initial=0))


def _score_values(record: Record, values: Array, problem: LoadedProblem, truth: Truth) -> None:
    """No error is stated below the reference's own."""
    unknowns, summary, own = problem.unknowns, truth.summary, Targets(truth.summary).own_errors
    errors = truth.by_unknown(values, record.norm)
    record.errors = named(unknowns, np.maximum(errors, own))
    record.bounded = [name for name, below in zip(unknowns, errors < own, strict=True) if below]
    if summary.kind == "refinement" and (summary.norm == "mean" or problem.has_fronts):
        return  # at its fronts such a reference is off by the jump's height, and only the mean forgives that
    largest, l2 = truth.errors(values) or (np.inf, np.inf)
    record.error_is_bound, record.l2_is_bound = largest < summary.error, l2 < summary.relative_l2
    record.max_error = finite(max(largest, summary.error))
    record.relative_l2 = finite(max(l2, summary.relative_l2))
    difference = truth.difference(values)[: truth.evenly]
    with np.errstate(over="ignore"):
        record.mean_squared_error = finite(float(np.mean(difference**2)))
    record.below = float(np.mean(difference < 0))


def read_points(record: Record, rung: Rung, problem: LoadedProblem, points: Array) -> None:
    """What `--at` asked for."""
    names = [*problem.coordinates, *problem.unknowns]
    record.at = [named(names, row) for row in np.hstack([points, rung.evaluate(points)])]
    record.blind = np.flatnonzero(~judged(problem, points)).tolist()


def kept_fields(rung: Rung, problem: LoadedProblem) -> dict[str, Array]:
    arrays = named_fields(problem, on_view(rung.evaluate, problem))
    if len(rung.residuals):
        arrays["history.sweeps"], arrays["history.residual"] = np.array(rung.residuals, float).T
    return arrays | {"history.loss": as_numbers(rung.loss), "history.dw": as_numbers(rung.dw)}


def as_text(value: Any, separator: str = " ") -> str:
    """(65, 65) reads as 65x65 with the separator x. What UTF-8 cannot hold is replaced."""
    return separator.join(map(str, _items(value))).encode(errors="replace").decode()


def as_numbers(value: Any) -> Array:
    """Empty for what is not numbers. A tensor gives its value by `item`, whatever its gradient and device."""
    with suppress(TypeError, ValueError, RuntimeError):
        return np.array([float(item.item() if hasattr(item, "item") else item) for item in _items(value)])
    return np.zeros(0)


def as_number(value: Any) -> float | None:
    """The product, for one number along each axis."""
    numbers = as_numbers(value)
    return finite(numbers.prod()) if len(numbers) else None


def as_count(value: Any) -> int | None:
    number = as_number(value)
    return None if number is None else round(number)


def _lines(rung: Rung) -> list[Array]:
    lines = [as_numbers(line) for line in _items(rung.nodes)]
    return lines if all(len(line) > 1 for line in lines) else []


def _items(value: Any) -> list[Any]:
    """None has none, and a text or a number is one."""
    if value is None:
        return []
    is_many = isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", None) != 0
    return list(value) if is_many else [value]
