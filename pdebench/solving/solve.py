"""`solve`: a method's name and options to a `Solution`."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from math import inf
from time import perf_counter
from typing import Any

import numpy as np

from pdebench.forms.combining import Shifted
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Modes, Problem
from pdebench.problem.offsets import find_offsets, shifted
from pdebench.problem.scaling import driven_ranges
from pdebench.solving.goal import FRONT_ACCURACY, Goal
from pdebench.solving.ladder import GROSS, Observer, climb
from pdebench.solving.options import BUILT_IN, FdmOptions, Options, validate
from pdebench.solving.plugins import find_method
from pdebench.solving.potentials import by_potentials
from pdebench.solving.protocol import Method, Rung
from pdebench.solving.resources import available_memory, using_threads
from pdebench.solving.solution import Solution

DEFAULT_ACCURACY = 1e-6
"""The default `tol`, as a share of each unknown's range."""

CLASH_ACCURACY = 1e-4
"""The same where data clash at a corner, so that no method converges quickly."""

DEFAULT_TIME_LIMIT = 60.0
"""Seconds, for a climb. A fixed size has no limit unless one is given."""

_WITNESS_SECONDS = 2.0  # that a second discretisation may take, or as long as the method has taken if that is more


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

    `memory` is the bytes that one rung may take.
    """
    built_in = isinstance(method, str) and method in BUILT_IN
    settings = validate(BUILT_IN[str(method)] if built_in else Options, options, problem)
    solver = find_method(method) if isinstance(method, str) else method
    is_fixed = getattr(solver, "is_fixed", lambda problem, options: options.points is not None)
    tol, blind = settings.tol, problem.blind()
    fixed = not (tol or settings.accuracy) and is_fixed(blind, settings)
    default = FRONT_ACCURACY if problem.has_fronts else CLASH_ACCURACY if problem.clashes else DEFAULT_ACCURACY
    with using_threads(threads):
        goal = Goal(
            tol=np.array([tol.get(u.name, tol.get(u.part_of or "", np.nan)) for u in problem.dependents])
            if isinstance(tol, dict)
            else tol,
            relative=None if fixed else settings.accuracy or default,
            is_default=not settings.accuracy,
            time_limit=settings.time_limit or (inf if fixed else DEFAULT_TIME_LIMIT),
            memory=available_memory(memory),
            report=report,
            names=[unknown.part_of or unknown.name for unknown in problem.dependents],
            driven=driven_ranges(blind),
        )
        rungs = partial(_prepared, solver) if built_in else solver.rungs
        return climb(lambda: iter(rungs(blind, settings, goal)), problem, goal, observe, partial(_witness, blind, goal))


def toward(goal: Goal, problem: Problem, method: str, options: Options) -> Solution:
    """A built-in method's climb on a blind problem, as a part of a larger solve."""
    rungs = partial(_prepared, find_method(method), problem, options, goal)
    return climb(rungs, problem, goal, None, partial(_witness, problem, goal))


def _prepared(method: Method, problem: Problem, options: Options, goal: Goal) -> Iterator[Rung]:
    """A built-in method works on the unknowns that suit it best."""
    if problem.family:  # each member finds its own
        return method.rungs(problem, options, goal)
    return by_potentials(partial(_without_offsets, method), problem, options, goal)


def _without_offsets(method: Method, problem: Problem, options: Options, goal: Goal) -> Generator[Rung, None, Any]:
    """The method's rungs, made for the unknowns less their large constants."""
    offsets = find_offsets(problem)
    if not offsets.any():
        return (yield from method.rungs(problem, options, goal))
    start = goal.start
    goal.start = start and Shifted(start, -offsets)
    rungs: Iterator[Rung] = method.rungs(shifted(problem, offsets), options, goal)
    while True:
        try:
            rung = next(rungs)
        except StopIteration as end:
            return end.value
        yield replace(rung, evaluate=Shifted(rung.evaluate, offsets))


def _witness(problem: Problem, goal: Goal, candidate: Fields, modes: Modes) -> Solution:
    """The second discretisation of the audit: adaptive spectral differences."""
    own = replace(
        goal,
        relative=goal.relative or GROSS / 10,
        time_limit=min(goal.remaining(), max(_WITNESS_SECONDS, goal.elapsed())),
        start=candidate,
        started=perf_counter(),
    )
    problem = replace(problem, modes=modes)
    return climb(partial(_prepared, find_method("fdm"), problem, FdmOptions(), own), problem, own)
