"""`solve`: a method's name and options to a `Solution`."""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.solving.ladder import Observer, climb
from pdebench.solving.options import BUILT_IN, Options, validate
from pdebench.solving.plugins import find_method
from pdebench.solving.protocol import Method
from pdebench.solving.resources import available_memory, using_threads
from pdebench.solving.solution import Solution

DEFAULT_ACCURACY = 1e-6
"""The default `tol`, as a share of max|u|."""

CLASH_ACCURACY = 1e-4
"""The same where data clash at a corner, so that no method converges quickly."""

DEFAULT_TIME_LIMIT = 60.0
"""Seconds, for a climb. A fixed size has no limit unless one is given."""


def solve(
    problem: Problem,
    method: str | Method = "fdm",
    *,
    threads: int = 1,
    memory: float | None = None,
    observe: Observer | None = None,
    report: Callable[[str], None] = lambda text: None,
    **options: Any,
) -> Solution:
    """Solve with `fdm`, `ann` or a plug-in. Wrong options raise `ProblemError`; a failure is a status.

    `accuracy` is a tolerance as a share of max|u|, and `memory` the bytes that one rung may take.
    """
    model = BUILT_IN.get(method, Options) if isinstance(method, str) else Options
    settings = validate(model, options, problem)
    solver = find_method(method) if isinstance(method, str) else method
    is_fixed = getattr(solver, "is_fixed", lambda problem, options: options.points is not None)
    accuracy, tol = settings.accuracy, settings.tol
    fixed = not (settings.tol or accuracy) and is_fixed(problem, settings)
    with using_threads(threads):
        goal = Goal(
            tol=np.array([tol.get(name, np.nan) for name in problem.unknowns]) if isinstance(tol, dict) else tol,
            relative=None if fixed else accuracy or (CLASH_ACCURACY if problem.clashes else DEFAULT_ACCURACY),
            time_limit=settings.time_limit or (inf if fixed else DEFAULT_TIME_LIMIT),
            memory=min(memory or inf, available_memory()),
            report=report,
        )
        return climb(solver, problem, settings, goal, observe)
