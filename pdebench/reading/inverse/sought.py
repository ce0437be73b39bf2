"""The names under `find`: their starting values, their true ones, and where a function is needed."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdebench import limits
from pdebench.errors import located
from pdebench.geometry.box import Box, space_axes
from pdebench.geometry.points import quasi_random
from pdebench.problem.inverse import Readings, Sought
from pdebench.problem.model import Problem
from pdebench.problem.series import series_in
from pdebench.problem.states import prescribed, values_of
from pdebench.reading.declarations import Entries, split_key
from pdebench.reading.document import Entry
from pdebench.reading.scope import Scope
from pdebench.reading.spelling import plain_name
from pdebench.symbolic.expression import Expr, coord, fields_in, substitute
from pdebench.symbolic.intervals import Bounds
from pdebench.symbolic.program import Array, evaluate

_POINTS = 200  # for each argument, at which a function is looked at
_MARGIN = 0.02  # of an unknown's range as it was read or prescribed, which the solution may pass between readings


def among_parameters(find: Entries, parameters: Entries) -> dict[str, Entry]:
    """Each sought stands just before the first parameter that uses it, so that it may use those above."""
    waiting, ordered = dict(find), {}
    for key, entry in parameters.items():
        if key in waiting:
            raise waiting[key].error(f"'{key}' is both a parameter and to be found.", "Remove one of the two.")
        text = plain_name(str(entry.plain()))
        for own in [own for own in waiting if re.search(rf"(?<![^\W\d]){re.escape(split_key(own)[0])}\b", text)]:
            ordered[own] = waiting.pop(own)
        ordered[key] = entry
    return ordered | waiting


def take_true_values(entries: dict[str, Entry], find: Entries) -> dict[str, Entry]:
    """Out of `exact`, which keeps the unknowns' formulas. They come back by their keys under `find`."""
    if (exact := entries.get("exact")) is None or not find:
        return {}
    given = dict(exact.value) if isinstance(exact.value, dict) else {}
    keys = {split_key(key)[0]: key for key in find}
    found = {keys[split_key(key)[0]]: given.pop(key) for key in list(given) if split_key(key)[0] in keys}
    if missing := [name for name, key in keys.items() if key not in found]:
        raise exact.error(f"'exact' lacks the true '{missing[0]}'.", f"Write exact: {{u: ..., {missing[0]}: ...}}.")
    entries["exact"] = Entry(given, exact.line)
    if not given:
        del entries["exact"]
    return found


def read_sought(key: str, entry: Entry, scope: Scope, box: Box) -> Sought:
    """`scope` holds the starting values. A function's intervals are provisional, until `where_used`."""
    name, arguments = split_key(key)
    if not arguments:
        with located(line=entry.line):
            if scope.parameters[name].is_function:
                remedy = f"For a function, name its arguments: {name}({', '.join(scope.coordinates)}): ..."
                raise entry.error(f"The constant '{name}' starts from a formula.", remedy)
            return Sought(name, scope.number(entry.text("a starting value")))
    with located(line=entry.line):
        limits.enforce(len(arguments), limits.SOUGHT_ARGUMENTS, f"The number of arguments of '{name}'", "Use fewer.")
    start = scope.parameters[name]
    if not start.usage.variables <= set(start.named):
        raise entry.error(f"The start of '{name}' varies with more than its arguments.", "Add them to its key.")
    intervals = tuple((box[v.value].lo, box[v.value].hi) if _is_axis(v, box) else (0.0, 1.0) for v in start.named)
    return Sought(name, 0.0, tuple(arguments), start.named, intervals, base=start.value)


def _is_axis(variable: Expr, box: Box) -> bool:
    return variable.op == "coord" and variable.value < len(box)


def formulas_of(problem: Problem) -> list[Expr]:
    """Of its constraints and its geometry."""
    selectors = [selector for part in problem.parts[:1] for selector in part.selectors]
    return [*(c.residual for c in problem.constraints), *selectors, *([problem.shape.test] if problem.shape else [])]


def where_used(sought: Sought, entry: Entry, problem: Problem, readings: Readings | None) -> Sought:
    """With the intervals of its arguments in the problem's equations and conditions, and points in them."""
    uses = [node for node in series_in(*formulas_of(problem)) if node.value.name == sought.name]
    if not (uses and sought.arguments):
        return sought
    box, values = problem.axes, values_of(problem)
    ends = np.vstack([[(axis.lo, axis.hi) for axis in box], _ranges(problem, readings)])
    as_coordinates = {u: coord(len(box) + m) for m, u in enumerate(values)}
    intervals = []
    for k, argument in enumerate(sought.arguments):
        formulas = [substitute(node.args[k], as_coordinates) for node in uses]
        bounds = np.full(2, np.inf) if fields_in(*formulas) else Bounds(formulas)(ends.T[:1], ends.T[1:])
        if not (np.isfinite(bounds).all() and bounds.min() < bounds.max()):
            raise entry.error(
                f"The range of '{argument}' in '{sought.name}' is not known.",
                "An argument may hold coordinates, and unknowns that were read or prescribed; but no derivative.",
            )
        intervals.append((float(bounds.min()), float(bounds.max())))
    lo, hi = np.array(intervals).T
    points = lo + (hi - lo) * quasi_random(_POINTS * len(lo), len(lo), 0)
    if not problem.is_box and set(sought.variables) == {*map(coord, space_axes(box))}:
        points = problem.interior.sample(len(points)).points[:, [v.value for v in sought.variables]]
    return replace(sought, intervals=tuple(intervals), points=points)


def _ranges(problem: Problem, readings: Readings | None) -> Array:
    """The least and the most of each unknown; NaN where nothing tells."""
    ranges = np.full((len(problem.unknowns), 2), np.nan)
    for m, u in enumerate(values_of(problem)):
        seen: list[Array] = [readings.values[:, m]] if readings else []
        for condition in problem.all_conditions:
            if (data := prescribed([condition]).get(u)) and not series_in(data):
                seen.append(evaluate([data], condition.sample(_POINTS))[:, 0])
        if len(values := _finite(seen)):
            ranges[m] = np.array([values.min(), values.max()]) + _MARGIN * np.ptp(values) * np.array([-1, 1])
    return ranges


def _finite(parts: Sequence[Array]) -> Array:
    values = np.concatenate([np.zeros(0), *parts])
    return np.asarray(values[np.isfinite(values)])
