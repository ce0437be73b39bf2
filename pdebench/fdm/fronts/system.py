"""A problem's formulas in the form that the scheme marches, with what they say of speeds and of admissible states."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np

from pdebench.errors import Unsupported
from pdebench.fdm.fronts.inversion import Elimination
from pdebench.problem.characteristics import hamiltonian, is_first_order, is_hamilton_jacobi
from pdebench.problem.conservation import conservation_law, has_derivative, without_derivatives
from pdebench.problem.model import Problem
from pdebench.problem.states import (
    data_states,
    initial_values,
    slopes_of,
    space_of,
    spread_points,
    start_of,
    time_of,
    values_of,
)
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, Expr, add, call, const, field, fields_in
from pdebench.symbolic.program import Array, evaluate

_STATES = 256  # of the data, on which formulas are tried
_BEYOND = 1e-3  # of an unknown's scale: how far past a bound a state is tried
_SWEEP = 1000  # values of a scalar at which its speed is compared
_ROUND_OFF = 1e-9


class System:
    """U(u)_τ + Σ ∂_d (F_d(u) + G_d(u, ∇u)) = S(u), in the time τ since the start; or u_τ + H(u, ∇u) = 0.

    The lists `convective` (F) and `diffusive` (G) have an entry for each coordinate of `space`.
    """

    def __init__(self, problem: Problem) -> None:
        law, initial = conservation_law(problem), initial_values(problem)
        if initial is None:
            raise Unsupported("The scheme for fronts needs a formula for each unknown at the start.")
        self.problem, self.initial = problem, initial
        self.space, self.time, self.start = space_of(problem), time_of(problem), start_of(problem)
        self.values = values_of(problem)
        self.gradients = [slopes_of(problem, d) for d in self.space]
        self.elimination = Elimination(self.typical)
        direction, none = -self.start.outward, [[ZERO] * len(self.values) for _ in self.space]
        self.hamiltonian: Expr | None = None
        self.densities, self.convective, self.diffusive, self.sources = self.values, none, none, none[0]
        if is_hamilton_jacobi(problem) and (h := hamiltonian(problem)):
            self.hamiltonian = direction * h
            return
        if law is None or has_derivative(*law.fluxes[self.time], *law.sources):
            raise Unsupported(
                "The solution has fronts, whose speed only a conservation form decides. "
                "Write each equation as diff(U, t) + diff(F, x) = S, with no derivative in U or S."
            )
        self.densities, self.sources = list(law.fluxes[self.time]), [direction * s for s in law.sources]
        self.convective = [[direction * without_derivatives(f) for f in law.fluxes[d]] for d in self.space]
        self.diffusive = [[direction * _gradient_part(f) for f in law.fluxes[d]] for d in self.space]
        if any(v.alpha[self.time] for v in fields_in(*(g for along in self.diffusive for g in along))):
            raise Unsupported("The scheme for fronts takes no time derivative inside a flux.")

    @property
    def convects(self) -> bool:
        return self.hamiltonian is not None or any(f is not ZERO for along in self.convective for f in along)

    @property
    def diffuses(self) -> bool:
        return any(g is not ZERO for along in self.diffusive for g in along)

    def clock(self, elapsed: float) -> float:
        """The time coordinate."""
        return self.start.position - self.start.outward * elapsed

    def stand_ins(self) -> list[Expr]:
        """A second set of variables beside the unknowns, for the values that an inversion is given."""
        return [field(len(self.values) + u.unknown, u.alpha) for u in self.values]

    @cached_property
    def states(self) -> Array:
        """Of the data, as (samples, unknowns). Each unknown's extremes are among them."""
        states = np.unique(data_states(self.problem, self.initial), axis=0)
        some = np.linspace(0, len(states) - 1, _STATES).astype(int)
        return np.asarray(states[np.concatenate([some, states.argmin(axis=0), states.argmax(axis=0)])])

    @cached_property
    def scales(self) -> Array:
        """Each unknown's range in the data; or its size, if it starts out uniform."""
        ranges, sizes = np.ptp(self.states, axis=0), np.abs(self.states).max(axis=0)
        return np.where(ranges > _ROUND_OFF * sizes, ranges, np.where(sizes > 0, sizes, 1.0))

    def on_states(self, formulas: Sequence[Expr], states: Array) -> Array:
        """(states, formulas), all over the box. Stand-ins take the same states, and derivatives a typical size."""
        points = np.resize(self._points, (len(states), len(self.problem.axes)))
        fields = {}
        for v in fields_in(*formulas):
            m = v.unknown % len(self.values)
            slope = self.scales[m] / self.problem.axes[v.alpha.index(1)].length if v.order else None
            fields[v] = states[:, m] if slope is None else np.full(len(states), slope)
        return evaluate(formulas, points, fields)

    @cached_property
    def _points(self) -> Array:
        return spread_points(self.problem)

    def typical(self, formula: Expr) -> float:
        return float(np.abs(np.nan_to_num(self.on_states([formula], self.states), posinf=0, neginf=0)).max())

    def _by_density(self, formulas: Sequence[Expr], variables: Sequence[Expr]) -> list[list[Expr]]:
        """(∂U/∂u)⁻¹ ∂formulas/∂variables."""
        mass = [[partial(density, u) for u in self.values] for density in self.densities]
        return self.elimination.solve(mass, [[partial(formula, v) for v in variables] for formula in formulas])

    @cached_property
    def speeds(self) -> list[Expr]:
        """Along each coordinate of space, a bound on the speed of the waves."""
        if self.hamiltonian is not None:
            return [call("abs", partial(self.hamiltonian, along[0])) for along in self.gradients]
        return [_radius(self._by_density(along, self.values)) for along in self.convective]

    @cached_property
    def diffusivities(self) -> list[Expr]:
        """Likewise, on the diffusivity."""
        return [_radius(self._by_density(*along)) for along in zip(self.diffusive, self.gradients, strict=True)]

    @cached_property
    def reaction_rate(self) -> Expr:
        """Likewise, on the rate at which the sources change the state."""
        sources = self.sources if self.hamiltonian is None else [self.hamiltonian]
        matrix = self._by_density(sources, self.values)
        products = [call("abs", matrix[i][j] * matrix[j][i]) for i in range(len(matrix)) for j in range(len(matrix))]
        return add(*products) ** 0.5  # whatever the unknowns' units

    @cached_property
    def inflections(self) -> Array:
        """The values of a scalar at which a flux turns between convex and concave, in and round the data's range."""
        if len(self.values) > 1 or self.hamiltonian is not None:
            return np.empty(0)
        sweep = np.linspace(self.states.min() - self.scales[0], self.states.max() + self.scales[0], _SWEEP)
        sweep = np.unique(np.clip(sweep, *self.bounds))
        formulas = [self._by_density(along, self.values)[0][0] for along in self.convective]
        speeds = evaluate(formulas, np.tile(self._points[0], (len(sweep), 1)), {self.values[0]: sweep})
        turns = []
        for changes, speed in zip(np.diff(speeds, axis=0).T, speeds.T, strict=True):
            (clear,) = np.nonzero(np.abs(changes) > _ROUND_OFF * np.abs(np.nan_to_num(speed)).max())
            turns += sweep[clear[1:][np.diff(np.sign(changes[clear])) != 0]].tolist()
        return np.sort(turns)

    @cached_property
    def bounds(self) -> Array:
        """(2, unknowns): the values that no unknown may pass, such as 0 for a depth; infinite where there is none.

        One is found at 0, at 1 or at an end of the data, if the equations make no sense just beyond it.
        """
        bounds = np.array([[-np.inf], [np.inf]]).repeat(len(self.values), axis=1)
        for m, (side, sign) in product(range(len(self.values)), enumerate((-1, 1))):
            extreme = sign * (sign * self.states[:, m]).max()
            for bound in (b for b in (0.0, 1.0, extreme) if sign * b >= sign * extreme):
                inside, beyond = (self._is_admissible(m, bound + k * sign * _BEYOND * self.scales[m]) for k in (-1, 1))
                if inside and not beyond:
                    bounds[side, m] = bound
                    break
        return bounds

    def _is_admissible(self, m: int, value: float) -> bool:
        """Whether the data with this value for unknown m give finite formulas, real speeds and forward diffusion."""
        states = self.states.copy()
        states[:, m] = value
        finite, signed = self._tests
        with np.errstate(all="ignore"):
            signs = self.on_states(signed, states)
            least = -_ROUND_OFF * np.abs(self.on_states(signed, self.states)).max(axis=0)
            return bool(np.isfinite(self.on_states(finite, states)).all() and not (signs < least).any())

    @cached_property
    def _tests(self) -> tuple[list[Expr], list[Expr]]:
        """The formulas that must be finite, and those that must not be negative."""
        finite = [*self.densities, *self.sources, *(f for along in (*self.convective, *self.diffusive) for f in along)]
        signed = [_moments(self._by_density(along, self.values))[1] for along in self.convective]
        if not is_first_order(self.problem):
            signed += [-_moments(self._by_density(*a))[0] for a in zip(self.diffusive, self.gradients, strict=True)]
        return finite, signed


def _gradient_part(flux: Expr) -> Expr:
    terms = flux.args if flux.op == "add" else [flux]
    return add(*(term - without_derivatives(term) for term in terms if has_derivative(term)))


def _moments(matrix: Sequence[Sequence[Expr]]) -> tuple[Expr, Expr]:
    """The mean and the variance of the eigenvalues, from the traces of the matrix and of its square."""
    size = len(matrix)
    mean = add(*(matrix[i][i] for i in range(size))) / size
    if size == 1:
        return mean, ZERO
    across = add(*(matrix[i][j] * matrix[j][i] for i in range(size) for j in range(i)))
    return mean, (2 * across + add(*((matrix[i][i] - mean) ** 2 for i in range(size)))) / size


def _radius(matrix: Sequence[Sequence[Expr]]) -> Expr:
    """Samuelson's bound |mean| + √((n − 1) variance) on n real eigenvalues. It is exact for one or two."""
    mean, variance = _moments(matrix)
    return call("abs", mean) + call("abs", const(len(matrix) - 1) * variance) ** 0.5
