"""Steps without iteration, for y' = λ y + N(t, y): the terms that the bases make diagonal are taken exactly.

It serves marches whose layers are too sparse for the solution. So N is found in single precision, and the finest
modes are damped as fast as the flow can fill them: spectral viscosity (Tadmor, 1989).
"""

from collections.abc import Iterator
from functools import reduce
from math import ceil
from typing import Any

import numpy as np

from pdebench.ann.marching.basis import Basis
from pdebench.ann.marching.dynamics import Dynamics
from pdebench.ann.marching.galerkin import Block, Galerkin
from pdebench.ann.marching.layer import GradedLayer
from pdebench.ann.marching.sides import Side, transformed
from pdebench.numerics.exponential import Exponential
from pdebench.numerics.marching import Tolerance
from pdebench.numerics.panels import Panel, radau_nodes
from pdebench.numerics.tensors import along, spread
from pdebench.symbolic.expression import ZERO, Expr, substitute
from pdebench.symbolic.program import Array

_VISCOUS_POWER = (
    8  # the damping rate is speed · k_max · (k / k_max)^p: a lower one smears fronts, and a higher one rings
)
_EVEN_POINTS = 1.5  # for each unit of a circulant layer: with fewer, the aliases of a product can grow


def can_split(system: Galerkin) -> bool:
    """Whether N is no stiffer than a wave, and the data alone give the weights of the conditions' functions."""
    levels = [level for _, level in system.form.components]
    for block in system.equations:
        exact = _diagonal_terms(system, block)
        rest = (v for v in block.sides[0].variables if v not in exact)
        if any(v.order > 1 + levels[block.component] - levels[v.unknown] for v in rest):
            return False
    return not any(system.form.algebraic) and all(map(_is_plain, system.conditions))


def _is_plain(condition: Block) -> bool:
    """With constant coefficients, on its own component, and without derivatives along its face."""
    return all(
        slope.op == "const" and v.unknown == condition.component and v.order == side.orders(v)[min(side.fixed)]
        for side in condition.sides
        for v, slope in zip(side.variables, side.slope_formulas, strict=True)
    )


def _diagonal_terms(system: Galerkin, equation: Block) -> dict[Expr, float]:
    """With their coefficients: those that are constant, in the component's own even derivatives."""
    side, bases = equation.sides[0], system.bases[equation.component]
    return {
        v: slope.value
        for v, slope in zip(side.variables, side.slope_formulas, strict=True)
        if slope.op == "const"
        and v.unknown == equation.component
        and all(basis.diagonalises(order) for basis, order in zip(bases, side.orders(v), strict=True))
    }


def _points(layer: GradedLayer) -> Array:
    """The trapezoidal rule needs fewer points than Gauss's, where it applies."""
    if not layer.is_circulant:
        return layer.points
    return np.linspace(
        float(layer.edges[0]), float(layer.edges[-1]), ceil(_EVEN_POINTS * (len(layer.edges) - 1)), endpoint=False
    )


class Split:
    """A `Stepper`."""

    name, degree = Exponential.name, Exponential.degree

    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics, self.system = dynamics, (system := dynamics.system)
        lines = [_points(layer) for layer in system.layers]
        self._terms = [_diagonal_terms(system, block) for block in system.equations]
        self._sides = [
            Side(substitute(block.sides[0].formula, dict.fromkeys(terms, ZERO)), {}, lines, system.form.time)
            for block, terms in zip(system.equations, self._terms, strict=True)
        ]
        self._tables: dict[tuple[Basis, int], Array] = {}
        self._lines = lines
        self._tests = [[self._test(basis, k) for k, basis in enumerate(bases)] for bases in system.bases]
        self._eigenvalues = np.zeros(system.shape)
        for i, coefficient, matrices in self._diagonal():
            self._eigenvalues[i] += coefficient * reduce(np.multiply.outer, [m.diagonal() for m in matrices])
        formulas = [side.formula for block in system.conditions for side in block.sides]
        self._moves = any(formula.depends_on(system.form.time) for formula in formulas)
        self._bound_at: tuple[float, Array, Array] | None = None
        self._damping: list[tuple[int, int, Array]] = []
        self._stepper = Exponential(self._eigenvalues.ravel(), self._rest, self.norm, dynamics.budget.goal.check_time)

    def _diagonal(self) -> list[tuple[int, float, list[Array]]]:
        """Each term's component, coefficient and matrices."""
        return [
            (i, c, [basis.projected(n) for basis, n in zip(self.system.bases[i], side.orders(v), strict=True)])
            for i, (side, terms) in enumerate(zip(self._sides, self._terms, strict=True))
            for v, c in terms.items()
        ]

    def _table(self, basis: Basis, k: int, order: int) -> Array:
        """From weights to that derivative at the points of the k-th axis."""
        if (basis, order) not in self._tables:
            self._tables[basis, order] = basis.at(self._lines[k], order).astype(np.float32)
        return self._tables[basis, order]

    def _test(self, basis: Basis, k: int) -> Array:
        matrix = np.linalg.pinv(basis.at(self._lines[k])) if basis.layer.is_circulant else basis.projector
        return np.asarray(matrix, np.float32)

    def _fields(self, weights: Array) -> dict[Expr, Array]:
        """Derivatives that agree on the first axes share the products along those."""
        known: dict[tuple[int, ...], Array] = {(i,): own for i, own in enumerate(weights.astype(np.float32))}
        fields = {}
        for v, orders in {v: side.orders(v) for side in self._sides for v in side.variables}.items():
            key: tuple[int, ...] = (v.unknown,)
            for k, (basis, order) in enumerate(zip(self.system.bases[v.unknown], orders, strict=True)):
                if (*key, order) not in known:
                    known[*key, order] = along(self._table(basis, k, order), known[key], k)
                key = (*key, order)
            fields[v] = known[key][None].astype(float)
        return fields

    def _bound(self, t: float) -> tuple[Array, Array]:
        """The weights that the conditions give, and the rates that they cause through λ."""
        system, t = self.system, self.dynamics.inside(t)
        if self._bound_at is None or (self._moves and self._bound_at[0] != t):
            rest, rates = np.zeros((1, *system.shape)), np.zeros(system.shape)
            weights = -system.residuals(system.conditions, np.array([t]), rest)[0]
            for i, coefficient, matrices in self._diagonal() if weights.any() else ():
                rates[i] += coefficient * transformed(matrices, weights[i])
            for i, k, rate in self._damping if weights.any() else ():  # what a smooth function needs is spared
                rates[i] += rate * along(system.bases[i][k].lift, weights[i], k)
            self._bound_at = t, weights, rates
        return self._bound_at[1:]

    def _rest(self, t: float, y: Array) -> Array:
        """N. In y, the weights of the conditions' functions are 0."""
        bound, forced = self._bound(t)
        times, fields = np.array([self.dynamics.inside(t)]), self._fields(y.reshape(bound.shape) + bound)
        rates = forced.copy()
        for own, side, tests in zip(rates, self._sides, self._tests, strict=True):
            own += transformed(tests, side.value(times, fields)[0][0].astype(np.float32))
        rates *= self.system.free
        return rates.ravel()

    def _viscosity(self, t: float, y: Array) -> Iterator[tuple[int, int, Array]]:
        """A component, an axis, and the rates at which its modes on that axis are damped.

        The speed is half the spread of a first derivative's coefficient: a uniform flow fills no modes.
        """
        system = self.system
        times, fields = np.array([self.dynamics.inside(t)]), self._fields(y.reshape(system.shape))
        for i, side in enumerate(self._sides):
            for v, slope in zip(side.variables, side.slopes(times, fields), strict=True):
                if v.order == 1:
                    k = side.orders(v).index(1)
                    basis = system.bases[i][k]
                    fastest = np.ptp(slope) / 2 * np.pi / np.diff(basis.layer.edges).mean()
                    yield i, k, fastest * spread(basis.fineness**_VISCOUS_POWER, k, len(system.layers))

    def norm(self, changes: Any) -> float:
        """The root mean square, as the free functions are orthonormal."""
        return float(np.linalg.norm(changes, axis=-1).max() / np.sqrt(self.system.volume))

    def attempt(self, t: float, y: Any, h: float, tolerance: Tolerance, before: Panel | None) -> Any:
        self._damping, self._bound_at = [(i, k, np.sign(h) * rate) for i, k, rate in self._viscosity(t, y)], None
        eigenvalues, free = self._eigenvalues.copy(), self.system.free.ravel()
        for i, _, rate in self._damping:
            eigenvalues[i] -= rate
        self._stepper.renew(eigenvalues.ravel() * free)
        states = self._stepper.attempt(t, y * free, h, tolerance, before)
        if states is not None and self.system.conditions:
            states += [self._bound(time)[0].ravel() for time in t + h * radau_nodes(self.degree).nodes]
        return states
