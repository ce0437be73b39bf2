"""`solve`: a method's name and options to a `Solution`."""

from collections.abc import Callable
from importlib import import_module
from math import inf
from typing import Any

from pdebench.errors import ProblemError, suggest
from pdebench.ladder import Observer, climb
from pdebench.method import Goal, Method
from pdebench.problem.model import Problem
from pdebench.problem.options import BUILT_IN, Options, validate
from pdebench.resources import using_threads
from pdebench.solution import Solution

DEFAULT_ACCURACY = 1e-6
"""The default `tol`, as a share of max|u|."""

CLASH_ACCURACY = 1e-4
"""The same where data clash at a corner, so that no method converges quickly."""

DEFAULT_TIME_LIMIT = 60.0
"""Seconds, for a climb. A fixed size has no limit unless one is given."""

_CLASSES = {"fdm": "pdebench.fdm.method:FiniteDifferences", "ann": "pdebench.ann.method:NeuralNetwork"}


def find_method(name: str) -> Method:
    """Import a method, off the clock."""
    if name not in _CLASSES:
        raise ProblemError(f"Unknown method '{name}'.", suggest(name, _CLASSES))
    module, _, attribute = _CLASSES[name].partition(":")
    method: Method = getattr(import_module(module), attribute)()
    return method


def solve(
    problem: Problem,
    method: str | Method = "fdm",
    *,
    observe: Observer | None = None,
    threads: int = 1,
    report: Callable[[str], None] = lambda text: None,
    **options: Any,
) -> Solution:
    """Solve with `fdm`, `ann` or a plug-in. Wrong options raise `ProblemError`; a failure is a status."""
    model = BUILT_IN.get(method, Options) if isinstance(method, str) else Options
    settings = validate(model, options, problem.coordinates)
    solver = find_method(method) if isinstance(method, str) else method
    is_fixed = getattr(solver, "is_fixed", lambda problem, options: options.points is not None)
    fixed = settings.tol is None and is_fixed(problem, settings)
    with using_threads(threads):
        goal = Goal(
            tol=settings.tol,
            relative=None if fixed else CLASH_ACCURACY if problem.clashes else DEFAULT_ACCURACY,
            time_limit=settings.time_limit or (inf if fixed else DEFAULT_TIME_LIMIT),
            report=report,
        )
        return climb(solver, problem, settings, goal, observe)
