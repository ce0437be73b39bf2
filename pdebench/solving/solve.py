"""`solve`: a method's name and options to a `Solution`."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from math import inf
from numbers import Integral
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from pdebench.errors import ProblemError
from pdebench.forms.combining import Shifted
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Modes, Problem
from pdebench.problem.offsets import find_offsets, shifted
from pdebench.problem.scaling import driven_ranges
from pdebench.problem.structure import is_homogeneous
from pdebench.solving.goal import Goal, default_accuracy
from pdebench.solving.ladder import GROSS, Observer, climb
from pdebench.solving.options import BUILT_IN, FdmOptions, Options, in_bytes, validate
from pdebench.solving.plugins import find_method
from pdebench.solving.potentials import by_potentials
from pdebench.solving.protocol import Method, Rung, each_changed
from pdebench.solving.resources import available_memory, using_threads
from pdebench.solving.rounding import by_rounding
from pdebench.solving.solution import Solution
from pdebench.symbolic.program import Array

if TYPE_CHECKING:
    from pdebench.solving.inverse.simulation import Forward

DEFAULT_TIME_LIMIT = 60.0
"""Seconds, for a climb. A fixed size has no limit unless one is given."""

_ONLY_ZERO = (
    "The problem is homogeneous, and its only answer is 0. For an eigenvalue, name it under 'find' and add a condition "
    "such as integral(u^2) = 1."
)
_WITNESS_SECONDS = 2.0  # that a second discretisation may take, or as long as the method has taken if that is more


def solve(
    problem: Problem,
    method: str | Method | type[Method] = "fdm",
    *,
    threads: int = 1,
    memory: float | str | None = None,
    observe: Observer | None = None,
    report: Callable[[str], None] = lambda text: None,
    **options: Any,
) -> Solution:
    """Solve with `fdm`, `ann` or a plug-in. Wrong options raise `ProblemError`; a failure is a status.

    `memory` is what one rung may take: in bytes, or as text such as "8GB".
    """
    if not isinstance(problem, Problem):
        raise TypeError("'solve' takes a problem, which pdebench.load makes of a path, a name or a dict.")
    if not (isinstance(method, str) or hasattr(method, "rungs") or hasattr(method, "fitted")):
        raise TypeError("A method is a name such as 'fdm', or a class or object with a method 'rungs'.")
    if not (isinstance(threads, Integral) and threads >= 1):
        raise ProblemError(f"'threads' cannot be {threads!r}.", "Give a whole number from 1 up.")
    if isinstance(memory, str) or not (memory or 0) >= 0:  # NaN would pass every guard
        memory = in_bytes(memory or 0)
    built_in = isinstance(method, str) and method in BUILT_IN
    settings = validate(BUILT_IN[str(method)] if built_in else Options, options, problem)
    solver = find_method(method) if isinstance(method, str) else method() if isinstance(method, type) else method
    is_fixed = getattr(solver, "is_fixed", lambda problem, options: options.points is not None)
    tol, blind = settings.tol, problem.blind()
    fixed = not (tol or settings.accuracy) and is_fixed(blind, settings)
    with using_threads(threads):
        goal = Goal(
            tol=_by_unknown(tol, problem) if isinstance(tol, dict) else tol,
            relative=None if fixed else settings.accuracy or default_accuracy(problem),
            is_default=not settings.accuracy,
            time_limit=settings.time_limit or (inf if fixed else DEFAULT_TIME_LIMIT),
            memory=available_memory(memory),
            report=report,
            names=[unknown.part_of or unknown.name for unknown in problem.dependents],
            driven=driven_ranges(blind),
        )
        rungs = partial(_prepared, solver) if built_in else solver.rungs
        if blind.inverse:
            return _fitted(
                solver, lambda member, goal: iter(rungs(member, settings, goal)), problem, settings, goal, observe
            )
        solution = climb(lambda: iter(rungs(blind, settings, goal)), problem, goal, observe, partial(_witness, goal))
    return replace(solution, message=f"{solution.message} {_ONLY_ZERO}") if _is_trivial(solution) else solution


def _by_unknown(tol: dict[str, float], problem: Problem) -> Array:
    """A complex unknown's name stands for both its parts. NaN where none is given."""
    return np.array([tol.get(u.name, tol.get(u.part_of or "", np.nan)) for u in problem.dependents])


def _is_trivial(solution: Solution) -> bool:
    """An evolution that starts at rest surprises nobody."""
    problem = solution.problem
    is_unique = solution.status == "converged" and problem.linear and not problem.gauge
    return is_unique and not problem.evolution and is_homogeneous(problem)


def _fitted(
    method: Method, forward: "Forward", problem: Problem, options: Options, goal: Goal, observe: Observer | None
) -> Solution:
    """A method may fit in its own way, and give None where it has none. Else its forward solves are steered."""
    from pdebench.solving.inverse.driver import Fitting  # which forward problems never load

    blind = problem.blind()
    assert blind.inverse

    def rungs() -> Iterator[Rung]:
        own = method.fitted(blind, options, goal) if hasattr(method, "fitted") else None
        return own or Fitting(blind, forward, getattr(method, "slopes", None), goal).rungs()

    # At an eigenvalue the forward problem alone is singular, so no second discretisation can be asked.
    solution = climb(rungs, blind, goal, observe, None if blind.inverse.is_square else partial(_witness, goal))
    if (fit := solution.fit) is None:
        return replace(solution, problem=problem)
    return replace(solution, problem=problem.with_found(fit.values), message=f"{solution.message} {fit}".strip())


def toward(goal: Goal, problem: Problem, method: str, options: Options) -> Solution:
    """A built-in method's climb on a blind problem, as a part of a larger solve."""
    rungs = partial(_prepared, find_method(method), problem, options, goal)
    return climb(rungs, problem, goal, None, partial(_witness, goal))


def _prepared(method: Method, problem: Problem, options: Options, goal: Goal) -> Iterator[Rung]:
    """A built-in method works on the unknowns that suit it best."""
    if problem.family:  # each member finds its own
        return method.rungs(problem, options, goal)
    return by_rounding(partial(by_potentials, partial(_without_offsets, method)), problem, options, goal)


def _without_offsets(method: Method, problem: Problem, options: Options, goal: Goal) -> Generator[Rung, None, Any]:
    """The method's rungs, made for the unknowns less their large constants."""
    offsets = find_offsets(problem)
    if not offsets.any():
        return (yield from method.rungs(problem, options, goal))
    start = goal.start
    goal.start = start and Shifted(start, -offsets)
    rungs = method.rungs(shifted(problem, offsets), options, goal)
    return (yield from each_changed(rungs, lambda rung: replace(rung, evaluate=Shifted(rung.evaluate, offsets))))


def _witness(goal: Goal, problem: Problem, candidate: Fields, modes: Modes) -> Solution:
    """The second discretisation of the audit: adaptive spectral differences."""
    own = replace(
        goal,
        relative=goal.relative or GROSS / 10,
        time_limit=min(goal.remaining(), max(_WITNESS_SECONDS, goal.elapsed())),
        start=candidate,
        started=perf_counter(),
    )
    problem = replace(problem.blind(), modes=modes)
    return climb(partial(_prepared, find_method("fdm"), problem, FdmOptions(), own), problem, own)
