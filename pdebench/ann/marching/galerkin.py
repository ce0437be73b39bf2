"""An evolution projected on products of the axes' bases: M w' = f(t, w) for the output weights w.

Each weight has one row. Those of free functions project the equation; those of a condition's function project the
condition on its face, and are algebraic.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from pdebench.ann.marching.basis import Basis
from pdebench.ann.marching.layer import GradedLayer
from pdebench.ann.marching.sides import Compiled, Side, on_grid, transformed
from pdebench.geometry.box import Face, seams
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.model import Constraint, Problem
from pdebench.symbolic.calculus import derivative
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array


@dataclass(frozen=True)
class Block:
    """Some rows of one component: the sum of the sides, times a matrix of test functions along each axis."""

    component: int
    rows: tuple[slice, ...]
    sides: Sequence[Side]
    tests: Sequence[Array]


class Galerkin:
    def __init__(self, problem: Problem, form: FirstOrder, layers: Sequence[GradedLayer], start: float) -> None:
        """`start` is a time at which the initial data hold."""
        self.problem, self.form, self.layers, self._start = problem, form, layers, np.array([start])
        self.space = [d for d in range(len(problem.axes)) if d != form.time]
        self.lines = [layer.points for layer in layers]
        self.volume = prod(problem.axes[d].length for d in self.space)
        self.shape = (len(form.components), *(layer.size for layer in layers))
        self._shared: dict[tuple[int, bytes], Basis] = {}
        conditions = [[list(self._conditions(i, k)) for k in range(len(layers))] for i in range(self.shape[0])]
        self.bases = [[self._basis(i, k, rows) for k, rows in enumerate(own)] for i, own in enumerate(conditions)]
        self.equations = [self._equation(i) for i in range(self.shape[0])]
        self.conditions = [block for i, own in enumerate(conditions) for block in self._condition_blocks(i, own)]
        self.blocks = [*self.equations, *self.conditions]  # in this order: where rows overlap, the later block holds
        for side in (side for block in self.blocks for side in block.sides):
            side.bind(self.bases)
        self.free = np.ones(self.shape, bool)
        for block in self.conditions:
            self.free[block.component][block.rows] = False
        self.mass = 1.0 * (self.free.T & np.logical_not(form.algebraic)).T.ravel()
        # An algebraic unknown's free constant is pinned by adding the unknown's mean to its equation.
        ones = np.ones([len(x) for x in self.lines])
        self.pins = {i: self.projected(i, ones) * self.free[i] for i in form.floating}

    def _conditions(self, i: int, k: int) -> Iterator[list[Side]]:
        """The sides of each condition and interface of a component, on the k-th axis of space."""
        own, d = self.form.governing[i], self.space[k]
        joints = [] if self.layers[k].wraps else seams(self.problem.axes, d)
        interfaces = [Constraint(quantity, seam) for seam in joints for quantity in own.continuous[d]]
        constraints: list[Constraint[Any]] = [*own.conditions[d], *interfaces]
        for constraint in constraints:
            yield [self._side(sign * constraint.residual, k, face) for sign, face in constraint.region.sides]

    def _side(self, formula: Expr, k: int, face: Face) -> Side:
        return Side(formula, {k: face.position}, self.lines, self.form.time)

    def _basis(self, i: int, k: int, conditions: Sequence[Sequence[Side]]) -> Basis:
        """Components with like conditions share one, in which their coupling is diagonal too."""
        layer = self.layers[k]
        rows = np.array([sum(self._linear_part(i, k, side) for side in sides) for sides in conditions])
        key = k, rows.tobytes()
        if key not in self._shared:
            order = max(2, *(orders[self.space[k]] // 2 * 2 for orders in self.problem.orders))
            self._shared[key] = Basis(layer, rows.reshape(-1, layer.size), order)
        return self._shared[key]

    def _linear_part(self, i: int, k: int, side: Side) -> Array:
        """A condition's value on each mode: its terms in component i across the face, with their mean first slopes."""
        initial = [derivative(self.form.initial[v.unknown], v.alpha) for v in side.variables]
        fields = Compiled(initial, on_grid(side.lines), self.form.time)(self._start, {})
        slopes = side.slopes(self._start, dict(zip(side.variables, map(np.nan_to_num, fields), strict=True)))
        own = {
            v.order: float(np.nan_to_num(slope.mean(), posinf=0, neginf=0))
            for v, slope in zip(side.variables, slopes, strict=True)
            if v.unknown == i and v.order == side.orders(v)[k]
        }
        top = max(own, default=0)
        own[top] = own.get(top) or 1.0  # a coefficient such as that of u u_x may vanish at first
        return np.asarray(sum(c * self.layers[k].at(side.lines[k], order)[0] for order, c in own.items()))

    def _equation(self, i: int) -> Block:
        side = Side(self.form.governing[i].equation, {}, self.lines, self.form.time)
        return Block(i, (slice(None),) * len(self.layers), [side], [basis.projector for basis in self.bases[i]])

    def _condition_blocks(self, i: int, by_axis: Sequence[Sequence[Sequence[Side]]]) -> Iterator[Block]:
        whole = self.equations[i]
        for k, conditions in enumerate(by_axis):
            for row, sides in enumerate(conditions, self.bases[i][k].free):
                rows, tests = list(whole.rows), list(whole.tests)
                rows[k], tests[k] = slice(row, row + 1), np.ones((1, 1))
                yield Block(i, tuple(rows), sides, tests)

    def projected(self, i: int, values: Array) -> Array:
        """The weights of a component, from its values at the quadrature points."""
        return transformed([basis.projector for basis in self.bases[i]], values)

    def state(self, values: Sequence[Array]) -> Array:
        return np.array([self.projected(i, own) for i, own in enumerate(values)]).ravel()

    def transferred(self, other: "Galerkin", y: Array) -> Array:
        """The projection of another system's state."""
        return y if other is self else self.state(list(other.mapped(y, lambda k, basis: basis.at(self.lines[k]))[0]))

    def mapped(self, states: Array, matrix: Callable[[int, Basis], Array], count: int | None = None) -> Array:
        """The first `count` components under a matrix for each axis and basis, as (times, components, *rows)."""
        weights = states.reshape(-1, *self.shape)
        parts = [
            transformed([matrix(k, basis) for k, basis in enumerate(bases)], weights[:, i])
            for i, bases in enumerate(self.bases[:count])
        ]
        return np.stack(parts, axis=1)

    def at_edges(self, states: Array) -> Array:
        """The values between the units, by which sizes and errors are measured."""
        return self.mapped(states, lambda k, basis: basis.at_edges)

    def rates(self, times: Array, states: Array) -> Array:
        weights = states.reshape(-1, *self.shape)
        f = self.residuals(self.blocks, times, weights)
        for i, pin in self.pins.items():
            f[:, i] += np.multiply.outer(np.tensordot(weights[:, i], pin, pin.ndim), pin) / (pin**2).sum()
        return f.reshape(states.shape)

    def residuals(self, blocks: Sequence[Block], times: Array, weights: Array) -> Array:
        """In the rows of those blocks, and 0 in the others."""
        f, inside = np.zeros_like(weights), dict[Expr, Array]()
        for block in blocks:
            values = [
                side.value(times, side.fields(weights, None if side.fixed else inside))[0] for side in block.sides
            ]
            f[:, block.component][(slice(None), *block.rows)] = transformed(block.tests, sum(values[1:], values[0]))
        return f
