"""How fast the waves of a first-order evolution travel, and whether they run into each other."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pdebench.geometry.box import lengths, sample
from pdebench.problem.conservation import explicit_derivative, has_derivative, without_derivatives
from pdebench.problem.model import Problem
from pdebench.problem.states import slopes_of, space_of, spread_points, start_of, state_on, time_of, values_of
from pdebench.symbolic.calculus import differentiate, partial
from pdebench.symbolic.expression import ZERO, Expr, add, fields_in, substitute
from pdebench.symbolic.program import Array, Program, evaluate

_IMAGINARY = 1e-6  # of the fastest speed: more than a double eigenvalue's rounding, so the system is not hyperbolic
_RAYS = 256  # for each coordinate of space
_RAY_GAP = 1e-6  # of the box, between a ray and the neighbours that measure how the flow stretches
_RAY_STEPS = (24, 96)  # a crossing must show at both, or it may be the integrator's own


def is_first_order(problem: Problem) -> bool:
    """Whether it is an evolution in space whose unknowns all have a time derivative, and none a second derivative."""
    if not problem.evolution or not all(orders[problem.evolution.time] == 1 for orders in problem.orders):
        return False
    variables = fields_in(*(equation.expanded for equation in problem.equations))
    return all(v.order <= 1 for v in variables) and any(v.alpha[d] for v in variables for d in space_of(problem))


class Characteristics:
    """The equations linearised in their first derivatives: M u_t + Σ A_d u_d + … = 0."""

    def __init__(self, problem: Problem) -> None:
        assert problem.evolution
        self.problem, self.evolution = problem, problem.evolution
        slopes = [slopes_of(problem, d) for d in range(len(problem.axes))]
        entries = [partial(e.expanded, v) for along in slopes for e in problem.equations for v in along]
        self.variables = fields_in(*entries)
        self._entries = Program(entries)

    def matrices(self, points: Array, fields: Mapping[Expr, Array], normals: Array) -> Array:
        """M⁻¹ Σ n_d A_d at each point, in the direction of marching; NaN where M is singular, as in a dry bed."""
        count, time = len(self.problem.unknowns), self.evolution.time
        given = {v: fields.get(v, np.zeros(len(points))) for v in self.variables}
        blocks = self._entries.at(points, given).T.reshape(len(points), -1, count, count)
        mass, across = blocks[:, time], np.einsum("pd,pdij->pij", np.broadcast_to(normals, points.shape), blocks)
        regular = np.asarray(np.isfinite(blocks).all(axis=(1, 2, 3)))
        regular[regular] = np.linalg.slogdet(mass[regular])[0] != 0
        matrices = np.full(across.shape, np.nan)
        matrices[regular] = self.evolution.direction * np.linalg.solve(mass[regular], across[regular])
        return matrices

    def speeds(self, points: Array, fields: Mapping[Expr, Array], normals: Array) -> Array:
        """The eigenvalues of those matrices in ascending order, (points, unknowns); NaN where they are not real."""
        matrices = self.matrices(points, fields, normals)
        regular = np.isfinite(matrices).all(axis=(1, 2))
        roots = np.full(matrices.shape[:2], np.nan, complex)
        roots[regular] = matrices[regular, 0] if matrices.shape[1] == 1 else np.linalg.eigvals(matrices[regular])
        real = np.abs(roots.imag).max(axis=1) <= _IMAGINARY * np.abs(roots).max(axis=1)
        return np.where(real[:, None], np.sort(roots.real, axis=1), np.nan)

    def speeds_on(self, data: Sequence[Expr], points: Array, normals: Array) -> Array:
        """The speeds where the unknowns are the formulas `data`."""
        return self.speeds(points, state_on(self.variables, data, points), normals)


def is_hyperbolic(problem: Problem, initial: Sequence[Expr]) -> bool:
    """Whether a first-order system has real speeds at the start, wherever it has any."""
    characteristics, points = Characteristics(problem), start_of(problem).project(spread_points(problem))[::8]
    fields = state_on(characteristics.variables, initial, points)
    for normal in np.eye(len(problem.axes))[space_of(problem)]:
        regular = np.isfinite(characteristics.matrices(points, fields, normal)).all(axis=(1, 2))
        if np.isnan(characteristics.speeds(points, fields, normal)[regular]).any():
            return False
    return True


def hamiltonian(problem: Problem) -> Expr | None:
    """H of a scalar first-order equation u_t + H(x, t, u, ∇u) = 0."""
    residual, rate = problem.equations[0].expanded, slopes_of(problem, time_of(problem))[0]
    if len(problem.unknowns) > 1 or not is_first_order(problem) or has_derivative(mass := partial(residual, rate)):
        return None
    return substitute(residual, {rate: ZERO}) / mass


def is_hamilton_jacobi(problem: Problem) -> bool:
    """Whether a scalar first-order equation is nonlinear in its gradient, so that it is the gradient that jumps."""
    h = hamiltonian(problem)
    return h is not None and has_derivative(*(partial(h, v) for v in fields_in(h) if v.order))


def characteristics_cross(problem: Problem, initial: Expr) -> bool:
    """Whether those of a scalar equation that start in the box meet inside it before the end.

    They obey x' = H_p, u' = p·H_p − H and p' = −H_x − p H_u, and have met once det ∂x/∂x₀ is negative.
    """
    h = hamiltonian(problem)
    if h is None or problem.linear:
        return False
    (u,), space = values_of(problem), space_of(problem)
    gradient = [slopes_of(problem, d)[0] for d in space]
    velocity = [partial(h, p) for p in gradient]
    if has_derivative(*velocity):
        rates = [*velocity, add(*(p * v for p, v in zip(gradient, velocity, strict=True))) - h]
        rates += [-explicit_derivative(h, d) - p * partial(h, u) for d, p in zip(space, gradient, strict=True)]
        carried = {u: initial} | {p: differentiate(initial, d) for d, p in zip(space, gradient, strict=True)}
    else:  # the gradient, which blows up at a shock, is not needed
        rates, carried = [*velocity, -without_derivatives(h)], {u: initial}
    with np.errstate(all="ignore"):
        return all(_rays_cross(problem, Program(rates), carried, steps) for steps in _RAY_STEPS)


def _rays_cross(problem: Problem, rates: Program, carried: Mapping[Expr, Expr], steps: int) -> bool:
    """Follow bundles of rays by the classical Runge–Kutta method. `carried` gives the fields' starting values."""
    assert problem.evolution
    box, space, start = problem.axes, space_of(problem), start_of(problem)
    seeds = start.project(np.vstack([sample(box, _RAYS * len(space)), *(f.landmarks for f in problem.features)]))
    offsets = np.vstack([np.zeros(len(box)), _RAY_GAP * np.diag(lengths(box))[space]])
    points = (seeds + offsets[:, None]).reshape(-1, len(box))
    state = np.vstack([points.T[space], evaluate(list(carried.values()), points).T])
    inside: NDArray[np.bool_] = np.ones(len(seeds), bool)

    def rate(time: float, state: Array) -> Array:
        points[:, time_of(problem)] = time
        for d, x in zip(space, state, strict=False):
            points[:, d] = box[d].lo + (x - box[d].lo) % box[d].length if box[d].periodic else x
        return rates.at(points, dict(zip(carried, state[len(space) :], strict=True)))

    dt = problem.evolution.direction * start.coordinate.length / steps
    for time in start.position + dt * np.arange(steps):
        k1 = rate(time, state)
        k2 = rate(time + dt / 2, state + dt / 2 * k1)
        k3 = rate(time + dt / 2, state + dt / 2 * k2)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + rate(time + dt, state + dt * k3))
        positions = state[: len(space)].reshape(len(space), len(offsets), -1)
        for d, x in zip(space, positions[:, 0], strict=True):
            inside &= box[d].periodic | ((box[d].lo <= x) & (x <= box[d].hi))
        stretch = (positions[:, 1:] - positions[:, :1]).transpose(2, 0, 1) / (_RAY_GAP * lengths(box)[space, None])
        if (np.linalg.det(np.nan_to_num(stretch[inside])) < -_RAY_GAP).any():
            return True
    return False
