"""Whether a solution will have shocks or free fronts, as far as the equations and the data tell."""

from collections.abc import Sequence

import numpy as np

from pdebench.geometry.box import faces
from pdebench.geometry.points import bisected
from pdebench.problem.characteristics import (
    characteristics_cross,
    hamiltonian,
    is_first_order,
    is_hamilton_jacobi,
    is_hyperbolic,
)
from pdebench.problem.conservation import conservation_law
from pdebench.problem.model import Problem
from pdebench.problem.states import (
    data_on,
    data_states,
    initial_values,
    on_data,
    prescribed,
    slopes_of,
    space_of,
    spread_points,
    start_of,
    time_of,
    values_of,
    walls_of,
)
from pdebench.symbolic.calculus import differentiate, insert, partial
from pdebench.symbolic.expression import ZERO, Expr, fields_in, substitute, walk
from pdebench.symbolic.program import Array, Program, evaluate

_LEAST_JUMP = 1e-4  # of the data's range. Less is the cut-off tail of a smooth function, and no front.
_ROUND_OFF = 1e-12  # of the data's size
_AT_REST = 1e-6  # of the fastest change at the start
_BISECTIONS = 50  # which bring two points to round-off apart, so that even √x has not changed between them
_DEGENERATE = 1e-9  # of the largest diffusivity: the front's foot is then thinner than any grid


def has_fronts(problem: Problem) -> bool:
    """Jumps that waves carry along, characteristics that meet, or diffusion into a state that does not diffuse."""
    if not may_have_fronts(problem) or (initial := initial_values(problem)) is None:
        return False
    if is_wave(problem):
        return data_jump(problem, initial)
    if not is_first_order(problem):
        return _data_degenerate(problem, initial)
    if is_hamilton_jacobi(problem) and _data_kink(problem, initial):
        return True
    if data_jump(problem, initial):
        return is_hyperbolic(problem, initial)
    return characteristics_cross(problem, initial[0])


def may_have_fronts(problem: Problem) -> bool:
    """From the equations alone, and cheaply: whether they are hyperbolic, or have a diffusivity that may vanish."""
    if not (problem.evolution and problem.is_box) or len(problem.axes) == 1 or max(map(max, problem.orders)) > 2:
        return False
    return is_first_order(problem) or is_wave(problem) or any(d.has_field for d in diffusivities(problem))


def is_wave(problem: Problem) -> bool:
    """Whether every unknown is of second order in time, with no viscous term such as u_txx."""
    variables = fields_in(*(equation.expanded for equation in problem.equations))
    spreads = any(v.alpha[d] == 2 for v in variables for d in space_of(problem))
    return spreads and all(o[time_of(problem)] == 2 for o in problem.orders) and all(v.order <= 2 for v in variables)


def data_jump(problem: Problem, initial: Sequence[Expr]) -> bool:
    """Whether the prescribed values jump: at the start, along the boundary, or from the one to the other."""
    points, start = spread_points(problem), start_of(problem)
    carried = list(initial)
    if is_first_order(problem) and (law := conservation_law(problem)):
        # A coefficient that jumps inside a flux sends out a jump too, unless the flux is continuous at the start.
        carried += [insert(flux, initial) for d in space_of(problem) for flux in law.fluxes[d]]
    if _jumps(problem, carried, start.project(points)):
        return True
    for face in walls_of(problem):
        if not problem.conditions_on(face):
            continue
        data, edge = data_on(problem, face, initial), start.project(face.project(points))
        if _differ(evaluate(data, edge), evaluate(initial, edge), data_states(problem, initial)):
            return True
        if _jumps(problem, data, face.project(points)):
            return True
    return False


def _data_kink(problem: Problem, initial: Sequence[Expr]) -> bool:
    """Whether a scalar's gradient jumps at the start, or a boundary value sets off at another rate than the inside."""
    points, start = spread_points(problem), start_of(problem)
    if _jumps(problem, [differentiate(initial[0], d) for d in space_of(problem)], start.project(points)):
        return True
    rate = -insert(hamiltonian(problem) or ZERO, initial)
    for face in walls_of(problem):
        for data in (data for v, data in prescribed(problem.conditions_on(face)).items() if not v.order):
            edge = start.project(face.project(points))
            inside, outside = evaluate([rate, differentiate(data, time_of(problem))], edge).T
            if _differ(inside[:, None], outside[:, None], evaluate([rate], points)):
                return True
    return False


def _differ(first: Array, second: Array, typical: Array) -> bool:
    """All are of shape (points, formulas)."""
    typical = np.nan_to_num(typical, posinf=0, neginf=0)
    least = np.maximum(_LEAST_JUMP * np.ptp(typical, axis=0), _ROUND_OFF * np.abs(typical).max(axis=0))
    return bool((np.abs(first - second) > least).any())


def _jumps(problem: Problem, formulas: Sequence[Expr], points: Array) -> bool:
    """Whether formulas jump where a test in them changes among the points, or between the ends of a periodic axis."""
    program = Program(formulas)
    typical = program.at(points).T
    for d in (d for d, axis in enumerate(problem.axes) if axis.periodic):
        lower, upper = (program.at(face.project(points)).T for face in faces(problem.axes, d))
        if _differ(lower, upper, typical):
            return True
    for test in (node.args[0] for node in walk(formulas) if node.op == "step" or node.value == "sign"):
        inside, outside = _across(test, points)
        if _differ(program.at(inside).T, program.at(outside).T, typical):
            return True
    return False


def _across(test: Expr, points: Array) -> tuple[Array, Array]:
    """Pairs of points, round-off apart, with the test positive at the first only."""
    program = Program([test])
    holds = program.at(points)[0] > 0
    count = min(holds.sum(), (~holds).sum())
    return bisected(lambda x: program.at(x)[0] > 0, points[holds][:count], points[~holds][:count], _BISECTIONS)


def diffusivities(problem: Problem) -> list[Expr]:
    """For each equation of first order in time: minus the coefficient of u_xx over that of u_t, summed over space."""
    time, found = time_of(problem), []
    if any(orders[time] != 1 for orders in problem.orders):
        return []
    for equation in problem.equations:
        variables = fields_in(equation.expanded)
        rates = [v for v in variables if v.alpha[time]]
        if len(rates) == 1 and rates[0].order == 1:
            own = [v for v in variables if v.unknown == rates[0].unknown and max(v.alpha) == 2]
            curvature = sum((partial(equation.expanded, v) for v in own), ZERO)
            found.append(-curvature / partial(equation.expanded, rates[0]))
    return found


def _data_degenerate(problem: Problem, initial: Sequence[Expr]) -> bool:
    """Whether part of the box starts in a state that does not diffuse, and that no source drives it out of."""
    points = spread_points(problem)
    at_rest = dict.fromkeys(slopes_of(problem, time_of(problem)), ZERO)
    drives = np.abs(on_data([substitute(e.expanded, at_rest) for e in problem.equations], initial, points))
    drives = np.nan_to_num(drives, posinf=0)
    resting = (drives <= _AT_REST * drives.max(axis=0)).any(axis=1)
    states = data_states(problem, initial)
    given = dict(zip(values_of(problem), states.T, strict=True))
    for diffusivity in (d for d in diffusivities(problem) if d.has_field):
        at_start = np.abs(on_data([diffusivity], initial, points)[:, 0])
        fields = {v: given.get(v, np.zeros(len(states))) for v in fields_in(diffusivity)}
        on_states = np.abs(evaluate([diffusivity], np.resize(points, (len(states), points.shape[1])), fields)[:, 0])
        largest = np.nan_to_num(np.concatenate([at_start, on_states]), posinf=0).max()
        if (resting & (at_start <= _DEGENERATE * largest)).sum() > len(problem.features) + 1:
            return True
    return False
