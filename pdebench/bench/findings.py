"""Inverse problems: the true values of what is sought, and what a fit has found, as records and arrays."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pdebench.bench.manifest import TruthSummary
from pdebench.bench.records import Finding, Record, TrueValues, finite, named
from pdebench.geometry.points import tensor
from pdebench.reading.loaded import LoadedProblem
from pdebench.solving.goal import ROUND_OFF
from pdebench.solving.solution import Solution
from pdebench.symbolic.program import Array, evaluate

if TYPE_CHECKING:  # forward problems never load it
    from pdebench.problem.inverse import Sought

_VIEW_POINTS = {1: (201,), 2: (65, 65)}  # of a function; further arguments are held at their middle
_MOST_DRAWN = 2000  # readings: more would hide the fit, and each other
_SETTLED = 0.3  # of a standard error: a fit is refined until it moves by less


def named_sought(problem: LoadedProblem) -> list[Sought]:
    """Those that the file names."""
    return [own for own in problem.inverse.sought if not own.is_implied] if problem.inverse else []


def is_fit(problem: LoadedProblem) -> bool:
    """False where a condition, such as an integral, is all that makes the problem an inverse one."""
    return bool(named_sought(problem) or has_readings(problem))


def has_readings(problem: LoadedProblem) -> bool:
    return bool(problem.inverse and problem.inverse.readings)


def _at(found: Any, points: Array) -> Array:
    """A constant's or a function's values at points of its arguments."""
    return np.asarray(found(*points.T) if callable(found) else [found], float)


def _size(values: Array) -> float:
    """The root mean square. A function's greatest error lies where no reading tells of it, and ranks nothing."""
    return float(np.sqrt(np.mean(values**2)))


def set_true_values(summary: TruthSummary, problem: LoadedProblem, reference: Solution | None) -> None:
    """Those under `exact`; or else those of a reference that converged, with their own error."""
    fitted = has_readings(problem)
    for own in named_sought(problem):
        if problem.true_values:
            values, error = evaluate([problem.true_values[own.name]], own.points)[:, 0], 0.0
            summary.found_against = "the true values"
        elif reference and reference.found and (reference.status == "converged" or summary.kind == "refinement"):
            values = _at(reference.found[own.name], own.points)
            error = _size(_at(reference.uncertainty[own.name], own.points)) * (_SETTLED if fitted else 1)
            error = max(error, ROUND_OFF * _size(values))
            summary.found_against = f"a {'fit' if fitted else 'reference'} by finite differences, for want of the truth"
        else:
            return
        summary.found[own.name] = TrueValues(values=values.tolist(), size=_size(values) or 1.0, error=error)


def read_findings(record: Record, solution: Solution, problem: LoadedProblem, summary: TruthSummary) -> None:
    assert solution.fit
    found, uncertainty = solution.found, solution.uncertainty
    for own in named_sought(problem):
        values = _at(found[own.name], own.points)
        finding = Finding(value=None if own.arguments else finite(values[0]))
        finding.uncertainty = finite(_size(_at(uncertainty[own.name], own.points)))
        if true := summary.found.get(own.name):
            finding.error = finite(max(_size(values - true.values), true.error))
        record.found[own.name] = finding
    record.misfit, record.noise = (named(of, of.values()) for of in (solution.fit.misfit, solution.fit.noise))


def fit_arrays(solution: Solution, problem: LoadedProblem) -> Iterator[tuple[str, Array]]:
    """For figures: some readings with the fit there, and each function on a grid of its arguments."""
    if readings := problem.inverse and problem.inverse.readings:
        some = np.sort(np.random.default_rng(0).permutation(len(readings.points))[:_MOST_DRAWN])
        yield from {"readings.points": readings.points[some], "readings.values": readings.values[some]}.items()
        yield "readings.fit", solution.evaluate(readings.points[some])
    for own in (own for own in named_sought(problem) if own.arguments):
        counts = _VIEW_POINTS[min(len(own.arguments), 2)]
        lines = [np.linspace(*ends, n) for ends, n in zip(own.intervals, counts, strict=False)]
        points = tensor([*lines, *(np.array([sum(ends) / 2]) for ends in own.intervals[len(lines) :])])
        yield from ((f"found.{own.name}.at.{a}", line) for a, line in zip(own.arguments, lines, strict=False))
        yield f"found.{own.name}", _at(solution.found[own.name], points).reshape(counts)
        yield f"found.{own.name}.uncertainty", _at(solution.uncertainty[own.name], points).reshape(counts)
        if problem.true_values:
            yield f"found.{own.name}.true", evaluate([problem.true_values[own.name]], points).reshape(counts)
