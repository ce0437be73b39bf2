"""A formula on the tensor grid of quadrature points, or on a plane of it. Arrays have the shape (times, *points)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pdebench.ann.marching.basis import Basis
from pdebench.numerics.tensors import along, spread
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array, Program


def transformed(matrices: Sequence[Array], values: Array) -> Array:
    """A matrix along each of the last axes. Those that shrink the array most go first."""
    first = values.ndim - len(matrices)
    for k in sorted(range(len(matrices)), key=lambda k: matrices[k].shape[0] / matrices[k].shape[1]):
        values = along(matrices[k], values, first + k)
    return values


def on_grid(lines: Sequence[Array]) -> list[Array]:
    """Positions that broadcast to the tensor grid of the lines."""
    return [spread(x, 1 + k, 1 + len(lines)) for k, x in enumerate(lines)]


class Compiled:
    """Formulas whose data are computed once for all iterations of a step, or once for all if time is not in them."""

    def __init__(self, roots: Sequence[Expr], positions: Sequence[Array], time: int) -> None:
        """`positions` on each axis of space broadcast to the shape (1, *points)."""
        self.time, self._program = time, Program(roots, data_as_input=True)
        data = [node for node in self._program.inputs if not node.has_field]
        self._lines, self._shape = positions, np.broadcast_shapes(*(x.shape for x in positions))[1:]
        self._moving = Program([node for node in data if node.depends_on(time)])
        self._data = self._evaluated(Program([node for node in data if not node.depends_on(time)]), None)
        self._times: Array | None = None

    def _evaluated(self, program: Program, times: Array | None) -> dict[Expr, Any]:
        instants = None if times is None else spread(times, 0, 1 + len(self._shape))
        values = program([*self._lines[: self.time], instants, *self._lines[self.time :]])
        return dict(zip(program.roots, values, strict=True))

    def __call__(self, times: Array, fields: Mapping[Expr, Array]) -> list[Array]:
        if self._moving.roots and not (self._times is not None and np.array_equal(times, self._times)):
            self._data, self._times = self._data | self._evaluated(self._moving, times), times
        shape = (len(times), *self._shape)
        return [np.broadcast_to(value, shape) for value in self._program.run({**self._data, **fields})]


class Side:
    """One formula of a constraint, inside the box or on the plane on which `fixed` axes of space have positions."""

    def __init__(self, formula: Expr, fixed: Mapping[int, float], lines: Sequence[Array], time: int) -> None:
        self.formula, self.fixed, self.time, self.variables = formula, fixed, time, fields_in(formula)
        self.slope_formulas = [partial(formula, v) for v in self.variables]
        self.lines = [np.array([fixed[k]]) if k in fixed else x for k, x in enumerate(lines)]
        self.value = Compiled([formula], on_grid(self.lines), time)
        self.slopes = Compiled(self.slope_formulas, on_grid(self.lines), time)
        self.matrices: dict[Expr, list[Array]] = {}  # by variable and axis: from weights to values

    def orders(self, variable: Expr) -> list[int]:
        """Along each axis of space."""
        return [order for d, order in enumerate(variable.alpha) if d != self.time]

    def bind(self, bases: Sequence[Sequence[Basis]]) -> None:
        """To each component's basis on each axis."""
        for v in self.variables:
            self.matrices[v] = [
                basis.at(self.lines[k], order) if k in self.fixed else basis.inside(order)
                for k, (basis, order) in enumerate(zip(bases[v.unknown], self.orders(v), strict=True))
            ]

    def fields(self, weights: Array, known: dict[Expr, Array] | None = None) -> dict[Expr, Array]:
        """From weights of shape (times, components, *modes). Those `known` on the same points are added to."""
        known = {} if known is None else known
        for v in self.variables:
            if v not in known:
                known[v] = transformed(self.matrices[v], weights[:, v.unknown])
        return known
