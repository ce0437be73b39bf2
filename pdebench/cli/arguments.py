"""The small languages of --set and --at."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pdebench.errors import ProblemError, located
from pdebench.limits import enforce
from pdebench.problem.model import Problem
from pdebench.reading.folder import read_bytes
from pdebench.reading.reference import columns_of, points_in
from pdebench.reading.scope import Scope
from pdebench.reading.sheets.files import DataFile, read_sheet
from pdebench.reading.spelling import NAME, plain_name
from pdebench.symbolic.program import Array

MOST_POINTS = 100_000
"""In a file for --at. Each is kept in every record."""


def overrides(settings: Sequence[str]) -> dict[str, str]:
    for setting in settings:
        if "=" not in setting:
            raise ProblemError(f"'{setting}' has no '='.", "Write, for example, --set fdm.points=65.", "--set")
    return {key.strip(): value for key, _, value in (setting.partition("=") for setting in settings)}


def points(texts: Sequence[str], problem: Problem) -> tuple[tuple[float, ...], ...]:
    """Each text is one point, or names a file of them."""
    found: list[tuple[float, ...]] = []
    for text in texts:
        is_file = "=" not in text or os.path.isfile(text)
        found += map(tuple, _in_file(Path(text).expanduser(), problem).tolist()) if is_file else [_point(text, problem)]
    return tuple(found)


def _in_file(path: Path, problem: Problem) -> Array:
    if not os.path.isfile(path):
        raise ProblemError(
            "There is no such file.", f"Name a CSV file of points, or write --at {_example(problem)}.", f"--at {path}"
        )
    sheet = read_sheet(DataFile(path, read_bytes(path)), columns_of(problem.axes))
    with located(file=str(path)):
        enforce(len(sheet.columns[problem.coordinates[0]]), MOST_POINTS, "The number of points", "Use --export.")
    return points_in(sheet, problem.axes, None if problem.is_box else problem.interior)


def _example(problem: Problem) -> str:
    return ",".join(f"{a.name}={(a.lo + a.hi) / 2:g}" for a in problem.axes)


def _point(text: str, problem: Problem) -> tuple[float, ...]:
    with located(file=f"--at {text}"):
        if len(given := coordinates(text, problem)) < len(problem.axes):
            raise ProblemError("Each coordinate must be given.", f"Write, for example, --at {_example(problem)}.")
        values = tuple(given[name] for name in problem.coordinates)
        if not problem.interior.contains(np.array([values]))[0]:
            raise ProblemError("The point lies outside the region.", "Move it; 'pdebench check' draws the region.")
        return values


def coordinates(text: str, problem: Problem) -> dict[str, float]:
    """From x=0.5,t=1: the values of some of the problem's, within its domain."""
    pairs = [part.partition("=") for part in re.split(rf"[,;]\s*(?={NAME}\s*=)", plain_name(text))]
    given = {name.strip(): value for name, _, value in pairs}
    if len(pairs) != len(given) or not set(given) <= set(problem.coordinates):
        raise ProblemError(
            "Each name must be a coordinate, and stand once.", f"Write, for example, {_example(problem)}."
        )
    values = {name: Scope([]).number(value) for name, value in given.items()}
    for axis in (axis for axis in problem.axes if axis.name in values):
        axis.check_inside(values[axis.name], values[axis.name])
    return values
