"""The key `data`: readings from a file, or made from `exact`."""

from collections.abc import Sequence

import numpy as np

from pdebench import limits
from pdebench.errors import located, suggest
from pdebench.problem.inverse import Readings
from pdebench.problem.model import Problem
from pdebench.reading.document import Entry
from pdebench.reading.reference import columns_of, points_in
from pdebench.reading.scope import Scope
from pdebench.reading.sheets.files import KEYS, data_file, read_sheet
from pdebench.reading.spelling import plain_name
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array, evaluate

_MADE_KEYS = ("from", "points", "noise", "seed", "unknowns")
_EXAMPLE = "data: {from: exact, points: 200, noise: 0.01}"
_DEFAULT_POINTS = 200


def read_readings(entry: Entry, problem: Problem, scope: Scope, exact: Sequence[Expr] | None) -> Readings:
    keys = entry.mapping(_EXAMPLE, (*KEYS, *_MADE_KEYS)) if isinstance(entry.value, dict) else {}
    if "from" in keys:
        return _made(entry, problem, scope, exact)
    file = data_file(entry, scope.folder, "data", ("noise",))
    sheet = read_sheet(file, columns_of(problem.axes, problem.dependents, optional=True))
    points = points_in(sheet, problem.axes, None if problem.is_box else problem.interior)
    values = np.column_stack([sheet.columns.get(name, np.full(len(points), np.nan)) for name in problem.unknowns])
    if not (is_read := ~np.isnan(values)).any():
        raise sheet.error(0, "No unknown has a value in any row.", "Give at least one reading.")
    kept = is_read.any(axis=1)
    return Readings(file.path.name, points[kept], values[kept], _noise(keys.get("noise"), problem, scope, is_read))


def _made(entry: Entry, problem: Problem, scope: Scope, exact: Sequence[Expr] | None) -> Readings:
    """The exact solution at evenly spread points, with normal noise."""
    keys = entry.mapping(_EXAMPLE, _MADE_KEYS)
    if keys["from"].text("'exact'").lower() != "exact":
        raise entry.error("Readings can be made only 'from: exact'.", "For a file, write {file: readings.csv}.")
    if not exact:
        raise entry.error("'from: exact' needs an exact solution.", "Add the key 'exact'.")
    count, seed = _whole(keys.get("points"), scope, _DEFAULT_POINTS, 1), _whole(keys.get("seed"), scope, 0, 0)
    with located(line=entry.line):
        limits.enforce(count, limits.READINGS, "The number of readings", "Use fewer.")
    points = problem.interior.sample(count).points
    values = np.array(evaluate(exact, points))
    if "unknowns" in keys:
        named = [_columns(item.text("a name"), item, problem) for item in keys["unknowns"].items()]
        values[:, ~np.any(named, axis=0)] = np.nan
    noise = _noise(keys.get("noise"), problem, scope, ~np.isnan(values))
    if noise is not None:
        values += noise * np.random.default_rng(seed).standard_normal(values.shape)
    return Readings("exact", points, values, noise)


def _whole(entry: Entry | None, scope: Scope, default: int, least: int) -> int:
    if entry is None:
        return default
    with located(line=entry.line):
        number = scope.number(entry.text("a whole number"))
    if not (number.is_integer() and number >= least):
        raise entry.error(f"Expected a whole number from {least} up.", f"Write, for example, {default}.")
    return int(number)


def _columns(name: str, entry: Entry, problem: Problem) -> Array:
    """1 for the unknown of this name, or for both parts of a complex one."""
    own = [plain_name(name) in (unknown.name, unknown.part_of) for unknown in problem.dependents]
    if not any(own):
        raise entry.error(f"'{name}' is not an unknown.", suggest(name, problem.unknowns))
    return np.array(own, float)


def _noise(entry: Entry | None, problem: Problem, scope: Scope, is_read: Array) -> Array | None:
    """None if it is not stated, or 0: it is then estimated from the fit."""
    if entry is None:
        return None
    noise = np.full(len(problem.unknowns), np.nan)
    for name, item in entry.value.items() if isinstance(entry.value, dict) else [("", entry)]:
        with located(line=item.line):
            deviation = scope.number(item.text("a standard deviation"))
        noise[_columns(name, item, problem) > 0 if name else slice(None)] = deviation
    stated = noise[is_read.any(axis=0)]
    if not stated.any():
        return None
    if not (stated > 0).all():
        raise entry.error(
            "'noise' must be positive for each unknown that was read.",
            "Give one standard deviation, or one for each as {u: 0.1, v: 0.02}.",
        )
    return np.where(is_read.any(axis=0), noise, 1.0)
