"""The corners of a plane flow at which its pressure has no bound.

In a wedge the velocity goes as r^λ and the pressure as r^(λ - 1), where λ depends on the angle and on the kinds of
condition: between two walls, sin(λα) = ±λ sin α. So the pressure is bounded only in a wedge narrow enough for λ ≥ 1.
Even there it goes as log r if the velocity's slopes along the two sides contradict the constraint.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pdebench.errors import ProblemError
from pdebench.geometry.box import lengths, sample, space_axes
from pdebench.geometry.levels import frozen
from pdebench.geometry.outline import SAME_VERTEX, Arc, Corner
from pdebench.problem.model import Clash, Constraint, Problem
from pdebench.problem.outline import outline_of
from pdebench.problem.states import prescribed, slopes_of, values_of
from pdebench.problem.structure import constraints_last, governing_equations, multipliers
from pdebench.symbolic.calculus import differentiate, partial
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array, evaluate

# The angles at which λ = 1: between like conditions, unlike ones, and a wall and a side with a given stress.
_LIKE, _UNLIKE, _FREE = np.pi, np.pi / 2, np.pi / 4
_WIDER = 1e-6  # radians: what a tangent's round-off may add to an angle
_ROUND_OFF = 1e-8  # of the velocity over the box's size: a smaller misfit of its slopes comes from rounded constants
_TIMES = 8  # at which a corner is looked at
_ALONG = np.linspace(0.1, 0.9, _TIMES)  # of an arc: where its data's size is taken


def find_pressure_corners(problem: Problem) -> Iterator[Clash]:
    """For a problem in the plane with multipliers."""
    try:
        arcs, corners = outline_of(problem)
    except ProblemError:  # a box needs no outline; a solve then stops at such a corner
        return
    space = space_axes(problem.axes)
    known = [[c.position[d] for d in space] for c in problem.clashes if c.jump and set(c.position) == set(space)]
    for corner in corners:
        position = {d: float(corner.point[d]) for d in space}
        sides = [problem.conditions_on(part) if (part := arcs[k].part) else [] for k in (corner.first, corner.second)]
        is_known = any((abs(corner.point[space] - x) < SAME_VERTEX * lengths(problem.axes)[space]).all() for x in known)
        if is_known or not all(sides):  # an interface or a periodic end has no conditions
            continue
        if corner.angle > _widest(sides, problem) + _WIDER or _slopes_clash(problem, corner, arcs):
            yield Clash((), position, True)


def _widest(sides: Sequence[Sequence[Constraint[Any]]], problem: Problem) -> float:
    """The angle up to which the pressure is bounded between these conditions."""
    held = [{v for v in prescribed(side) if not v.order} for side in sides]
    has_shear = [any(len({v.unknown for v in fields_in(c.residual) if v.order}) > 1 for c in side) for side in sides]
    velocity = set(_velocity(problem))
    if held[0] & velocity == held[1] & velocity:
        return _LIKE
    is_free = any(sheared and not own & velocity for sheared, own in zip(has_shear, held, strict=True))
    return _FREE if is_free else _UNLIKE


def _constraint(problem: Problem) -> Expr:
    bound = multipliers(problem)
    return constraints_last(governing_equations(problem), bound, space_axes(problem.axes))[bound[0]]


def _velocity(problem: Problem) -> list[Expr]:
    """The unknowns that the constraint binds."""
    return [values_of(problem)[m] for m in sorted({v.unknown for v in fields_in(_constraint(problem)) if v.order})]


def _slopes_clash(problem: Problem, corner: Corner, arcs: Sequence[Arc]) -> bool:
    """Whether no gradient has the velocity's slopes along both sides and meets the constraint."""
    box, space, velocity = problem.axes, space_axes(problem.axes), _velocity(problem)
    points = sample(box, _TIMES)
    along, points[:, space] = points.copy(), corner.point[space]
    rows, slopes, size = [], [], 0.0
    for arc, angle in ((arcs[corner.first], corner.direction), (arcs[corner.second], corner.direction + corner.angle)):
        assert arc.part
        given, tangent = prescribed(problem.conditions_on(arc.part)), [np.cos(angle), np.sin(angle)]
        if not all(u in given for u in velocity):
            return False
        along[:, space] = arc.at(_ALONG)[:, space]
        data = [frozen(given[u], along[0], box) for u in velocity]
        rows.append(np.kron(np.eye(len(velocity)), tangent))
        gradients = evaluate([differentiate(g, d) for g in data for d in space], points)
        slopes.append(gradients @ rows[-1].T)
        size = max(size, np.abs(np.nan_to_num(evaluate(data, along))).max() / lengths(box)[space].min())
    gradient = [slopes_of(problem, d)[u.unknown] for u in velocity for d in space]
    state = dict(zip(velocity, evaluate(data, points).T, strict=True))
    constraint, rest = _constraint(problem), dict.fromkeys(fields_in(_constraint(problem)), np.zeros(_TIMES))
    bound = evaluate([constraint, *(partial(constraint, v) for v in gradient)], points, rest | state)
    misfits = map(_misfit, [np.vstack(rows)] * _TIMES, np.hstack(slopes), bound)
    return any(misfit > _ROUND_OFF * size for misfit in misfits)


def _misfit(directions: Array, slopes: Array, constraint: Array) -> float:
    """Of the gradient g that comes closest to directions g = slopes and constraint · (1, g) = 0."""
    constraint = constraint / np.linalg.norm(constraint[1:])
    if not np.isfinite(constraint).all():  # on an axis of symmetry
        return 0.0
    if not np.isfinite(slopes).all():
        return np.inf
    matrix, wanted = np.vstack([directions, constraint[1:]]), np.append(slopes, -constraint[0])
    return float(np.abs(matrix @ np.linalg.lstsq(matrix, wanted, rcond=_WIDER)[0] - wanted).max())
