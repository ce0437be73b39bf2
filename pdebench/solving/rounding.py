"""Rungs for an enthalpy from a table, as in diff(H(T), t).

The heat capacity H' jumps at each row. A march must stop wherever a node passes one, and is of first order in space.
So each rung solves the problem with the table's corners rounded, over half the width of the rung before. No heat is
gained or lost by that, and the error falls with the square of the width.
"""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from pdebench.errors import SolveError, Unsupported
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal, OutOfTime
from pdebench.solving.ladder import climb
from pdebench.solving.options import Options
from pdebench.solving.protocol import Rung
from pdebench.symbolic.expression import Expr, given, transform, walk
from pdebench.symbolic.kinks import kinks_of, lookups
from pdebench.symbolic.potential import Conductivity, Potential

Rungs = Callable[[Problem, Options, Goal], Iterator[Rung]]

_WIDEST = 0.4  # of the gap to the nearer row, on each side of a corner: two roundings never meet
_FIRST_ACCURACY = 1e-3  # of the range, for the first rung's own solve. It falls as the rounding's error does.
_OWN_SHARE = 0.5  # of the tolerance, for the last rungs' own solves
_FINEST = 24  # halvings of the width, which bring its square to round-off
_NOTE = "The corners of an enthalpy table are rounded, over a width that halves from rung to rung."


def by_rounding(rungs: Rungs, problem: Problem, options: Options, goal: Goal) -> Generator[Rung, None, Any]:
    """An ODE has no nodes to cross, a fixed size no ladder, and the scheme for fronts is made for jumps."""
    tables = _enthalpies(problem) if goal.refines and len(problem.axes) > 1 and not problem.has_fronts else []
    if not tables:
        return (yield from rungs(problem, options, goal))
    points, wanted = problem.interior.sample(256).points, 0.0
    for level in range(_FINEST):
        rounded = _rounded(problem, tables, _WIDEST / 2**level)
        accuracy = max(_FIRST_ACCURACY / 4**level, _OWN_SHARE * wanted)
        own = replace(goal, tol=None, relative=accuracy, time_limit=goal.remaining(), started=perf_counter())
        solution = climb(partial(rungs, rounded, options, own), rounded, own)
        if (rung := solution.rung) and (solution.status == "converged" or not level):
            floor = np.array([solution.estimates.get(name, np.inf) for name in problem.unknowns])
            yield replace(rung, floor=floor, gain=2.0, notes=[*rung.notes, _NOTE])
            values = rung.evaluate(points).T
            wanted = float(np.nanmin(goal.tolerances(values) / np.ptp(values, axis=1), initial=1))
        if solution.out_of_time:
            raise OutOfTime
        if solution.status == "failed" and not level:
            raise (SolveError if solution.applies else Unsupported)(solution.message)
        if solution.status != "converged":
            return f"With the corners of the table rounded more finely: {solution.message}"
    return None


def _enthalpies(problem: Problem) -> list[Expr]:
    """Tables of one argument that holds an unknown, inside a derivative in time."""
    if problem.time is None or problem.linear:
        return []
    rates = [n for n in walk(e.residual for e in problem.equations) if n.op == "flux" and n.value == problem.time]
    found = [node for node in lookups(rates) if node.has_field and node.value.orders == (0,)]
    return [node for node in found if len(kinks_of(node.value.table, 0).knots)]


def _rounded(problem: Problem, tables: list[Expr], share: float) -> Problem:
    smooth = {node: _with_round_corners(node, share) for node in tables}
    changed = (replace(e, residual=transform(e.residual, lambda n: smooth.get(n, n))) for e in problem.equations)
    return replace(problem, equations=tuple(changed))


def _with_round_corners(node: Expr, share: float) -> Expr:
    """The integral of a slope that goes linearly from one row's to the next. Beyond the table it stays as it is."""
    (x,), values = node.value.table.knots, node.value.table.values
    gaps = np.diff(x)
    widths = share * np.minimum(gaps[1:], gaps[:-1])
    knots = np.column_stack([x[1:-1] - widths, x[1:-1] + widths]).ravel()
    slopes = np.repeat(np.diff(values) / gaps, 2)[1:-1]
    capacity = Conductivity(knots, slopes, np.pad(np.diff(slopes) / np.diff(knots), 1), origin=0)
    return given(Potential(capacity, inverse=False), *node.args) + float(np.interp(knots[0], x, values) - knots[0])
