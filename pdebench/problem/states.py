"""The values that an evolution's conditions prescribe, from which its kind is judged before it is solved."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pdebench.geometry.box import Face, faces, sample
from pdebench.problem.model import Constraint, Problem
from pdebench.symbolic.calculus import derivative, partial
from pdebench.symbolic.expression import ZERO, Expr, field, fields_in, substitute
from pdebench.symbolic.program import Array, evaluate

_SAMPLES = 1024  # for each coordinate of space: a patch of a thousandth of the box holds a point


def values_of(problem: Problem) -> list[Expr]:
    """The unknowns themselves, as variables of a formula."""
    return [field(m, [0] * len(problem.axes)) for m in range(len(problem.unknowns))]


def slopes_of(problem: Problem, d: int) -> list[Expr]:
    """The unknowns' first derivatives along coordinate d."""
    return [field(m, [int(k == d) for k in range(len(problem.axes))]) for m in range(len(problem.unknowns))]


def time_of(problem: Problem) -> int:
    """The coordinate along which an evolution is marched."""
    assert problem.evolution
    return problem.evolution.time


def space_of(problem: Problem) -> list[int]:
    return [d for d in range(len(problem.axes)) if d != time_of(problem)]


def start_of(problem: Problem) -> Face:
    assert problem.evolution
    return faces(problem.axes, problem.evolution.time)[problem.evolution.backward]


def walls_of(problem: Problem) -> list[Face]:
    """The faces of an evolution's space."""
    return [face for d in space_of(problem) for face in faces(problem.axes, d)]


def prescribed(conditions: Iterable[Constraint[Any]]) -> dict[Expr, Expr]:
    """The fields that the conditions give outright, or one after another as h = 1 and h u = 2 do, with their data."""
    known: dict[Expr, Expr] = {}
    residuals = [condition.residual for condition in conditions]
    for _ in residuals:
        for residual in residuals:
            residual = substitute(residual, known)
            open_fields = fields_in(residual)
            if len(open_fields) == 1 and not (slope := partial(residual, open_fields[0])).has_field:
                known[open_fields[0]] = -substitute(residual, {open_fields[0]: ZERO}) / slope
    return known


def initial_values(problem: Problem) -> list[Expr] | None:
    """A formula for each unknown at the start, if the conditions give one."""
    known = prescribed(problem.conditions_on(start_of(problem)))
    values = values_of(problem)
    return [known[u] for u in values] if all(u in known for u in values) else None


def spread_points(problem: Problem) -> Array:
    """Points all over the box, among them some in each piece between breakpoints and on each narrow feature."""
    points = sample(problem.axes, _SAMPLES * len(space_of(problem)))
    pieces = max(len(axis.intervals) for axis in problem.axes)
    in_pieces = points[: min(pieces ** len(problem.axes), _SAMPLES)].copy()
    stride = 1
    for d, axis in enumerate(problem.axes):
        middles = np.mean(axis.intervals, axis=1)
        in_pieces[:, d] = middles[np.arange(len(in_pieces)) // min(stride, len(in_pieces)) % len(middles)]
        stride *= len(middles)
    return np.vstack([points, in_pieces, *(feature.landmarks for feature in problem.features)])


def state_on(variables: Sequence[Expr], data: Sequence[Expr], points: Array) -> dict[Expr, Array]:
    """The variables' values at the points, where the unknowns are the formulas `data`."""
    values = evaluate([derivative(data[v.unknown], v.alpha) for v in variables], points)
    return dict(zip(variables, values.T, strict=True))


def on_data(formulas: Sequence[Expr], data: Sequence[Expr], points: Array) -> Array:
    """Formulas without flux terms, of shape (points, formulas), where the unknowns are the given `data`."""
    return evaluate(formulas, points, state_on(fields_in(*formulas), data, points))


def data_on(problem: Problem, face: Face, initial: Sequence[Expr]) -> list[Expr]:
    """The best guess of the unknowns on a face: what is prescribed there, and else their initial values.

    A condition on several of them, such as h u = q, moves the last one by a step of Newton's method.
    """
    conditions = problem.conditions_on(face)
    known, data = prescribed(conditions), dict(zip(values_of(problem), map(face.trace, initial), strict=True))
    data |= {u: known[u] for u in data if u in known}
    for residual in (c.residual for c in conditions if not any(v.order for v in fields_in(c.residual))):
        slopes = {u: substitute(partial(residual, u), data) for u in data if u not in known}
        if movable := [u for u, slope in slopes.items() if slope is not ZERO]:
            data[movable[-1]] -= substitute(residual, data) / slopes[movable[-1]]
    return list(data.values())


def data_states(problem: Problem, initial: Sequence[Expr]) -> Array:
    """A sample of the values that the unknowns are given, at the start and on the boundary: (samples, unknowns)."""
    points = spread_points(problem)
    states = [evaluate(initial, points)]
    for face in walls_of(problem):
        states.append(evaluate(data_on(problem, face, initial), face.project(points)))
    stacked = np.vstack(states)
    finite = np.isfinite(stacked).all(axis=1)
    return np.asarray(stacked[finite] if finite.any() else np.zeros_like(stacked))  # reading names such data later
