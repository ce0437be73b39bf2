"""How many conditions a face of a hyperbolic problem takes: one for each family of waves that enters through it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pdebench.geometry.box import Face
from pdebench.problem.characteristics import Characteristics, is_first_order, is_hamilton_jacobi, is_hyperbolic
from pdebench.problem.model import Problem
from pdebench.problem.states import data_on, data_states, initial_values, values_of
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array, evaluate

_POINTS = 64  # on a face
_SHARES = np.linspace(0, 1, 5)  # of the way from the initial state to the face's data
_STANDING = 1e-9  # of the fastest speed: a slower wave runs along the face, as the contact does at a wall


class Inflow(NamedTuple):
    """A nonlinear law's speeds depend on the solution, so its count is known only to lie between two numbers."""

    least: int
    most: int


def inflow(problem: Problem, face: Face) -> Inflow | None:
    """Judged from the initial state and the data. None unless the problem is a first-order hyperbolic one."""
    initial = initial_values(problem) if is_first_order(problem) else None
    if initial is None or not is_hyperbolic(problem, initial):
        return None
    count, characteristics = len(problem.unknowns), Characteristics(problem)
    points, normals, _ = face.sample(_POINTS)
    if is_hamilton_jacobi(problem):  # any slope may arrive at the face
        speeds = characteristics.speeds_on(initial, points, normals)
        return Inflow(int((speeds < -_STANDING * np.abs(np.nan_to_num(speeds)).max()).any()), 1)
    states = _states(problem, face, initial, points)
    fields = dict(zip(values_of(problem), states.reshape(-1, count).T, strict=True))
    tiles = (len(states), 1)
    speeds = characteristics.speeds(np.tile(points, tiles), fields, np.tile(normals, tiles)).reshape(states.shape)
    standing = _STANDING * np.abs(np.nan_to_num(speeds)).max()
    entering = (speeds < -standing).sum(axis=2)
    surely = entering[: len(_SHARES)].min(axis=0)  # at each point
    if problem.linear:
        return Inflow(int(surely.max()), int(surely.max()))
    if count == 1:  # its data may be given wherever they might enter, and hold where they do
        return Inflow(int(surely.max()), int(not (speeds > standing).all()))
    is_dry = np.isnan(speeds[: len(_SHARES)]).any()
    return Inflow(int(surely.min()), count if is_dry else int(entering.max()))


def _states(problem: Problem, face: Face, initial: Sequence[Expr], points: Array) -> Array:
    """(states, points, unknowns): from the initial state to the face's data, then others that may arrive there."""
    start, data = evaluate(initial, points), evaluate(data_on(problem, face, initial), points)
    others = data_states(problem, initial)
    extremes = others[np.concatenate([others.argmin(axis=0), others.argmax(axis=0)])]
    between = start + _SHARES[:, None, None] * (data - start)
    return np.concatenate([between, extremes[:, None].repeat(len(points), axis=1)])
