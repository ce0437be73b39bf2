"""The discrete equations: one row for each node and unknown.

A condition, or the continuity across a cut, takes the rows of the nodes nearest to it; the equation has the rest.
Where faces meet, the rows belong to the later axis.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pdebench.errors import Unsupported
from pdebench.fdm.assembly.laws import Law
from pdebench.fdm.grids.grid import Grid, along, shape_of, spread
from pdebench.fdm.grids.lines import Indices, Line
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, Expr, fields_in, substitute
from pdebench.symbolic.program import Array, Program

Time = tuple[int, float] | None
"""While marching: the axis of time and its present value."""


def _as_slice(index: Indices) -> slice | Indices:
    return slice(index[0], index[-1] + 1) if (np.diff(index) == 1).all() else index


def block_key(index: Sequence[Indices]) -> tuple[Any, ...]:
    """An index for the product of the given nodes, which makes a view where it can."""
    key = tuple(map(_as_slice, index))
    return key if sum(isinstance(part, np.ndarray) for part in key) < 2 else np.ix_(*index)


class Derivative:
    """One derivative of one unknown, from the whole grid to a block of nodes."""

    def __init__(self, grid: Grid, variable: Expr, index: Sequence[Indices]) -> None:
        self.grid, self.index = grid, index
        self.unknown, self.alpha = variable.unknown, variable.alpha
        self._key = block_key([np.arange(g.size) if k else i for g, i, k in zip(grid, index, self.alpha, strict=True)])

    @cached_property
    def _matrices(self) -> list[tuple[int, Any]]:
        rows = [(d, self.grid[d].matrix(k)[self.index[d]]) for d, k in enumerate(self.alpha) if k]
        return sorted(rows, key=lambda pair: pair[1].shape[0])

    def __call__(self, u: Array) -> Array:
        values: Array = u[self.unknown][self._key]
        for d, matrix in self._matrices:
            values = along(matrix, values, d)
        return values

    @cached_property
    def entries(self) -> tuple[Indices, Indices, Array]:
        """The Kronecker product: row within the block, column in the whole system, and value."""
        rows, columns, values = np.zeros(1, np.int32), np.full(1, self.unknown, np.int32), np.ones(1)
        for line, index, k in zip(self.grid, self.index, self.alpha, strict=True):
            factor = line.matrix(k)[index] if k else None
            if factor is None:
                i, j, w = np.arange(len(index)), index, np.ones(len(index))
            elif sparse.issparse(factor):
                i, j, w = sparse.find(factor)
            else:
                i, j = factor.nonzero()
                w = factor[i, j]
            rows = np.add.outer(rows * len(index), i.astype(np.int32)).ravel()
            columns = np.add.outer(columns * line.size, j.astype(np.int32)).ravel()
            values = np.outer(values, w).ravel()
        return rows, columns, values


class Term:
    """A formula on a block of nodes."""

    def __init__(self, grid: Grid, formula: Expr, index: Sequence[Indices]) -> None:
        self.formula, self.index = formula, index
        self.derivatives = {v: Derivative(grid, v, index) for v in fields_in(formula)}
        self._coordinates = [spread(line.positions[index[d]], d, len(grid)) for d, line in enumerate(grid)]

        self._data: dict[Expr, Any] = {}
        self._programs: dict[tuple[Expr, ...], Program] = {}
        self._time: Time = None

    @cached_property
    def value(self) -> Program:
        return Program([self.formula], data_as_input=True)

    @cached_property
    def slopes(self) -> Program:
        return Program([partial(self.formula, v) for v in self.derivatives], data_as_input=True)

    def at_zero(self) -> Any:
        return Program([substitute(self.formula, dict.fromkeys(self.derivatives, ZERO))])(self._coordinates)[0]

    def run(self, program: Program, u: Array | None, time: Time) -> list[Any]:
        """Data are kept from call to call, until the time that they depend on changes."""
        if time and time != self._time:
            self._time, self._coordinates[time[0]] = time, np.array(time[1])
            if self.formula.depends_on(time[0]):
                self._data = {node: value for node, value in self._data.items() if not node.depends_on(time[0])}
        if missing := tuple(node for node in program.inputs if not node.has_field and node not in self._data):
            if missing not in self._programs:
                self._programs[missing] = Program(missing)
            self._data.update(zip(missing, self._programs[missing](self._coordinates), strict=True))
        fields = {v: np.float64(0) if u is None else self.derivatives[v](u) for v in program.inputs if v.has_field}
        return program.run(self._data | fields)


@dataclass(frozen=True)
class Block:
    """Rows of one unknown that are a sum of terms. `axis` is None for the equation's own rows."""

    unknown: int
    axis: int | None
    index: Sequence[Indices]
    terms: Sequence[Term]

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return block_key(self.index)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.index))

    @cached_property
    def size(self) -> int:
        return prod(self.shape)


class System:
    def __init__(self, grid: Grid, laws: Sequence[Law]) -> None:
        self.grid, self.laws = grid, laws
        self.shape = (len(laws), *shape_of(grid))
        self.size = prod(self.shape)
        self.blocks = [block for m, law in enumerate(laws) for block in _blocks(grid, m, law)]
        self.equations = [block for block in self.blocks if block.axis is None]
        self.constraints = [block for block in self.blocks if block.axis is not None]

    def residual(self, u: Array | None, time: Time = None, blocks: Sequence[Block] | None = None) -> Array:
        """F(u), on the given blocks' rows only. None stands for u = 0, and costs only the data."""
        result = np.zeros(self.shape)
        for block in self.blocks if blocks is None else blocks:
            values = (term.at_zero() if u is None else term.run(term.value, u, time)[0] for term in block.terms)
            result[block.unknown][block.key] = reduce(np.add, values)
        return result

    def rows(self, block: Block) -> Indices:
        """The block's rows in the whole system."""
        index: Any = np.ix_(np.array([block.unknown]), *block.index)
        return np.ravel(np.ravel_multi_index(index, self.shape)).astype(np.int32)

    @cached_property
    def inner(self) -> NDArray[np.bool_]:
        """Which rows, flattened, belong to an equation."""
        mask = np.zeros(self.shape, bool)
        for block in self.equations:
            mask[block.unknown][block.key] = True
        return mask.ravel()


def _blocks(grid: Grid, m: int, law: Law) -> Iterator[Block]:
    layouts = [list(_slots(line, law, d)) for d, line in enumerate(grid)]
    whole = [np.arange(line.size) for line in grid]
    inner = [
        np.delete(nodes, [i for rows, _ in layout for i in rows]) for nodes, layout in zip(whole, layouts, strict=True)
    ]
    yield Block(m, None, inner, [Term(grid, law.equation, inner)])
    for d, layout in enumerate(layouts):
        for rows, terms in layout:
            sources = [Term(grid, formula, [*whole[:d], nodes, *inner[d + 1 :]]) for formula, nodes in terms]
            yield Block(m, d, [*whole[:d], rows, *inner[d + 1 :]], sources)


def _slots(line: Line, law: Law, d: int) -> Iterator[tuple[Indices, list[tuple[Expr, Indices]]]]:
    """Along one axis: the rows that each constraint takes, and its terms with the nodes at which they hold."""
    if line.cyclic:
        return
    conditions, quantities = sorted(law.conditions[d], key=lambda pair: pair[0]), law.continuous[d]
    first, last = line.starts[:-1], line.starts[1:] - 1
    if line.counts.min() <= max(len(conditions), len(quantities)):
        raise Unsupported("There are too few points for derivatives of this order. Raise 'points'.")
    # Rows are taken from both ends alike, wherever the conditions stand; an odd one from the inflow side.
    spare = 2 * sum(side == 0 for side, _ in conditions) >= len(conditions)
    at_start = (len(conditions) + spare) // 2
    for i, (side, residual) in enumerate(conditions):
        row = i if i < at_start else line.size - 1 - (i - at_start)
        yield np.array([row]), [(residual, last[-1:] if side else first[:1])]
    left, right = (last, np.roll(first, -1)) if law.periodic[d] else (last[:-1], first[1:])
    at_start = (len(quantities) + spare) // 2
    for i, quantity in enumerate(quantities if len(left) else ()):
        yield right + i if i < at_start else left - (i - at_start), [(quantity, left), (-quantity, right)]
