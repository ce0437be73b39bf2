"""Which rows of a tensor grid each constraint takes.

A condition, or the continuity across a cut, takes the rows of the nodes nearest to it; the equation has the rest.
Where faces meet, the rows belong to the later axis.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pdebench.errors import Unsupported
from pdebench.fdm.assembly.system import Block
from pdebench.fdm.assembly.terms import Formula, Term
from pdebench.fdm.grids.grid import Grid
from pdebench.fdm.grids.lines import Chebyshev, Line
from pdebench.geometry.box import Seam
from pdebench.numerics.elimination import Indices
from pdebench.numerics.tensors import along, spread
from pdebench.problem.governing import Governing
from pdebench.problem.model import Condition
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array


def _as_slice(index: Indices) -> slice | Indices:
    first = int(index[0])
    return slice(first, first + len(index)) if (index == np.arange(first, first + len(index))).all() else index


def block_key(index: Sequence[Indices]) -> tuple[Any, ...]:
    """An index for the product of the given nodes, behind any leading axes. It makes a view where it can."""
    key = tuple(map(_as_slice, index))
    return (..., *(key if sum(isinstance(part, np.ndarray) for part in key) < 2 else np.ix_(*index)))


class TensorNodes:
    """The product of some nodes of each line. `across` is the axis whose constraint they serve, if any."""

    def __init__(self, grid: Grid, index: Sequence[Indices], across: int | None = None) -> None:
        self.grid, self.index, self.across = grid, index, across
        self.shape = tuple(map(len, index))

    @cached_property
    def key(self) -> tuple[Any, ...]:
        return block_key(self.index)

    @property
    def coordinates(self) -> list[Array]:
        return [spread(line.positions[self.index[d]], d, len(self.grid)) for d, line in enumerate(self.grid)]

    def derivative(self, variable: Expr) -> "_Kronecker":
        return _Kronecker(self, variable)


class _Kronecker:
    """A derivative as the product of each line's matrix."""

    def __init__(self, nodes: TensorNodes, variable: Expr) -> None:
        self.nodes, self.unknown, self.alpha = nodes, variable.unknown, variable.alpha

    @cached_property
    def _factors(self) -> dict[int, Any]:
        """By axis, the one that leaves fewest values first."""
        grid, index = self.nodes.grid, self.nodes.index
        axes = sorted((d for d, k in enumerate(self.alpha) if k), key=lambda d: len(index[d]))
        return {d: grid[d].matrix(self.alpha[d])[index[d]] for d in axes}

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        lines = zip(self.nodes.grid, self.nodes.index, self.alpha, strict=True)
        return block_key([np.arange(line.size) if k else index for line, index, k in lines])

    def __call__(self, u: Array) -> Array:
        values: Array = u[self.unknown][self._key]
        for d, matrix in self._factors.items():
            values = along(matrix, values, values.ndim - len(self.alpha) + d)
        return values

    @cached_property
    def entries(self) -> tuple[Indices, Indices, Array]:
        rows, columns, values = np.zeros(1, np.int32), np.full(1, self.unknown, np.int32), np.ones(1)
        for d, (line, index) in enumerate(zip(self.nodes.grid, self.nodes.index, strict=True)):
            factor = self._factors.get(d)
            if factor is None and line.size == 1:
                continue
            if factor is None:
                i, j, w = np.arange(len(index)), index, np.ones(len(index))
            elif sparse.issparse(factor):
                i, j, w = np.repeat(np.arange(len(index)), np.diff(factor.indptr)), factor.indices, factor.data
            else:
                i, j = factor.nonzero()
                w = factor[i, j]
            rows = np.add.outer(rows * len(index), i.astype(np.int32)).ravel()
            columns = np.add.outer(columns * line.size, j.astype(np.int32)).ravel()
            values = np.outer(values, w).ravel()
        return rows, columns, values


class _Claim(NamedTuple):
    """On one line: the rows that a constraint takes, and its formulas with the nodes at which each is evaluated."""

    rows: Indices
    formulas: Sequence[tuple[Expr, Indices]]


def blocks(grid: Grid, unknown: int, governing: Governing, compiled: Callable[[Expr], Formula]) -> Iterator[Block]:
    claims = [list(_claims(line, governing.conditions[d], governing.continuous[d])) for d, line in enumerate(grid)]
    whole = [np.arange(line.size) for line in grid]
    inner = [np.delete(nodes, [i for c in own for i in c.rows]) for nodes, own in zip(whole, claims, strict=True)]
    interior = TensorNodes(grid, inner)
    yield Block(unknown, interior, [Term(compiled(governing.equation), interior)], is_equation=True)
    for d, own in enumerate(claims):

        def face(nodes: Indices, d: int = d) -> TensorNodes:
            return TensorNodes(grid, [*whole[:d], nodes, *inner[d + 1 :]], across=d)

        for rows, formulas in own:
            yield Block(unknown, face(rows), [Term(compiled(formula), face(nodes)) for formula, nodes in formulas])


def _claims(line: Line, conditions: Sequence[Condition], continuous: Sequence[Expr]) -> Iterator[_Claim]:
    """Each piece gives up as many rows at its start as at its end, wherever the conditions stand.

    That keeps the equation's own nodes central. An odd row is taken on the side from which the flow comes.
    """
    if line.cyclic:
        return
    if line.counts.min() <= max(len(conditions), len(continuous)):
        raise Unsupported("There are too few points for derivatives of this order. Raise 'points'.")
    firsts, lasts = line.starts[:-1], line.starts[1:] - 1
    at_lower = sum(c.region.outward < 0 for c in conditions)
    flows_up = 2 * at_lower >= len(conditions) if conditions else line.flows_up

    def rows(i: int, count: int, starts: Indices, ends: Indices) -> Indices:
        """For the i-th of `count` constraints that share the pieces' starts and ends."""
        # A third derivative on Chebyshev nodes has spurious growing modes unless the odd row is on the other side.
        is_flipped = count == 3 and isinstance(line, Chebyshev)
        at_start = (count + (flows_up != is_flipped)) // 2
        return starts + i if i < at_start else ends - (i - at_start)

    for i, condition in enumerate(sorted(conditions, key=lambda c: c.region.outward)):
        node = lasts[-1:] if condition.region.outward > 0 else firsts[:1]
        yield _Claim(rows(i, len(conditions), firsts[:1], lasts[-1:]), [(condition.residual, node)])
    before, after = (lasts, np.roll(firsts, -1)) if line.wraps else (lasts[:-1], firsts[1:])
    for i, quantity in enumerate(continuous if len(before) else ()):
        jump = [(sign * quantity, nodes) for sign, nodes in zip(Seam.SIGNS, (before, after), strict=True)]
        yield _Claim(rows(i, len(continuous), after, before), jump)
