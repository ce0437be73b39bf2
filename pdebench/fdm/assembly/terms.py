"""A formula on a set of nodes. All that is needed of the nodes is their positions and their derivatives."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from pdebench.numerics.elimination import Indices
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, Expr, fields_in, substitute
from pdebench.symbolic.program import Array, Program

Time = tuple[int, Array] | None
"""While marching: the coordinate of time and its values, shaped to lead the nodes' own axes."""


class Derivative(Protocol):
    """A linear map from all the values to one derivative on some nodes."""

    def __call__(self, u: Array) -> Array:
        """`u[unknown]` holds the values, possibly behind a leading axis of times."""

    @property
    def entries(self) -> tuple[Indices, Indices, Array]:
        """Its matrix: the row among these nodes, the column in the whole system, and the value."""


class Nodes(Protocol):
    """Some of a discretisation's nodes: those of one region."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def coordinates(self) -> Sequence[Array]:
        """For each axis, positions that broadcast to `shape`."""

    @property
    def key(self) -> tuple[Any, ...]:
        """Picks them from one unknown's values."""

    def derivative(self, variable: Expr) -> Derivative: ...


class Formula:
    """Compiled once for all the grids of a solve. The parts free of unknowns are inputs, which a `Term` keeps."""

    def __init__(self, expression: Expr) -> None:
        self.expression, self.variables = expression, fields_in(expression)
        self._data: dict[tuple[Expr, ...], Program] = {}

    @cached_property
    def value(self) -> Program:
        return Program([self.expression], data_as_input=True)

    @cached_property
    def slopes(self) -> Program:
        return Program([partial(self.expression, v) for v in self.variables], data_as_input=True)

    @cached_property
    def at_zero(self) -> Program:
        return Program([substitute(self.expression, dict.fromkeys(self.variables, ZERO))], data_as_input=True)

    def data(self, parts: tuple[Expr, ...]) -> Program:
        if parts not in self._data:
            self._data[parts] = Program(parts)
        return self._data[parts]


class Term:
    def __init__(self, formula: Formula, nodes: Nodes) -> None:
        self.formula, self.nodes = formula, nodes
        self.derivatives = {v: nodes.derivative(v) for v in formula.variables}
        self._coordinates = list(nodes.coordinates)
        self._data: dict[Expr, Any] = {}
        self._time: Time = None

    def value(self, u: Array | None, time: Time = None) -> Any:
        """None stands for u = 0, and costs only the data."""
        if u is not None:
            return self._run(self.formula.value, u, time)[0]
        if time is None:  # a large linear problem asks once, and should not hold its data twice
            return self.formula.data(tuple(self.formula.at_zero.roots))(self._coordinates)[0]
        return self._run(self.formula.at_zero, u, time)[0]

    def slopes(self, u: Array | None, time: Time = None) -> list[Any]:
        """By each of the formula's variables."""
        return self._run(self.formula.slopes, u, time)

    def _run(self, program: Program, u: Array | None, time: Time) -> list[Any]:
        """Data are kept from call to call, until the time that they depend on is another."""
        if time and time is not self._time:
            self._time, (t, self._coordinates[t]) = time, time
            if self.formula.expression.depends_on(t):
                self._data = {node: value for node, value in self._data.items() if not node.depends_on(t)}
        if missing := tuple(node for node in program.inputs if not node.has_field and node not in self._data):
            self._data.update(zip(missing, self.formula.data(missing)(self._coordinates), strict=True))
        fields = {v: np.float64(0) if u is None else self.derivatives[v](u) for v in program.inputs if v.has_field}
        return program.run(self._data | fields)
