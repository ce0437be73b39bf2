"""Values on a tensor product of lines, and their interpolant."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod

import numpy as np
from scipy import sparse

from pdebench.fdm.grids.lines import Indices, Line, Matrix, as_dense
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array, Program

Grid = Sequence[Line]

_CHUNK = 2**18  # numbers held at once while interpolating, so that they stay in cache


def shape_of(grid: Grid) -> tuple[int, ...]:
    return tuple(line.size for line in grid)


def spread(vector: Array, axis: int, dimension: int) -> Array:
    """A vector shaped to broadcast along one axis."""
    return vector.reshape([-1 if d == axis else 1 for d in range(dimension)])


def along(matrix: Matrix, values: Array, axis: int) -> Array:
    """Apply a matrix along one axis."""
    shape = values.shape
    if values.size == shape[axis]:  # a vector, which is the hot path of marching on one axis
        return np.asarray(matrix @ values.ravel()).reshape(*shape[:axis], -1, *shape[axis + 1 :])
    before, after = shape[:axis], shape[axis + 1 :]
    if prod(before) == 1:
        result = matrix @ values.reshape(shape[axis], -1)
    elif prod(after) == 1:
        result = values.reshape(-1, shape[axis]) @ matrix.T
    elif isinstance(matrix, np.ndarray):
        result = matrix @ values.reshape(prod(before), shape[axis], -1)
    else:
        return np.moveaxis(along(matrix, np.moveaxis(values, axis, 0), 0), 0, axis)
    return np.asarray(result.reshape(*before, -1, *after))


def tabulate(formulas: Sequence[Expr], grid: Grid) -> Array:
    """Formulas in the coordinates on the grid, stacked."""
    values = Program(formulas)([spread(line.positions, d, len(grid)) for d, line in enumerate(grid)])
    return np.stack([np.broadcast_to(value, shape_of(grid)) for value in values])


def _as_matrix(index: Indices, w: Array, size: int) -> Matrix:
    """Interpolation stencils as a matrix of shape (points, size)."""
    if index.shape == (size, 1):
        return w.T
    columns = np.broadcast_to(index, w.shape).T.ravel()
    return sparse.csr_array((w.T.ravel(), columns, np.arange(0, w.size + 1, len(w))), shape=(w.shape[1], size))


@dataclass(frozen=True)
class GridFunction:
    grid: Grid
    values: Array  # of shape (unknowns, *shape_of(grid))

    def on(self, grid: Grid) -> Array:
        """The values on another grid."""
        values = self.values
        for d, (old, new) in enumerate(zip(self.grid, grid, strict=True)):
            values = along(_as_matrix(*old.stencils(new.positions), old.size), values, d + 1)
        return np.array(values, order="C")

    def __call__(self, points: Array) -> Array:
        result = np.empty((len(self.values), len(points)))
        widths = [len(line.stencils(points[:1, d])[1]) for d, line in enumerate(self.grid)]
        # A matrix product over all nodes is about 30 times as fast, per node, as gathering the nearby ones.
        whole = self.values[0].size < 30 * prod(widths)
        sizes = shape_of(self.grid)
        held = max(prod(sizes[: self._half]), prod(sizes[self._half :])) if whole else prod(widths)
        chunk = max(16, _CHUNK // held)
        for start in range(0, len(points), chunk):
            stencils = [line.stencils(x) for line, x in zip(self.grid, points[start : start + chunk].T, strict=True)]
            result[:, start : start + chunk] = self._contract(stencils) if whole else self._gather(stencils)
        return result.T

    @property
    def _half(self) -> int:
        return (len(self.grid) + 1) // 2

    def _contract(self, stencils: Sequence[tuple[Indices, Array]]) -> Array:
        """Half of the axes in one matrix product, which keeps both its factors small, and the rest one by one."""
        matrices = [as_dense(_as_matrix(*s, line.size)).T for s, line in zip(stencils, self.grid, strict=True)]
        joint = reduce(lambda a, b: (a[:, None] * b).reshape(-1, b.shape[1]), matrices[: self._half])
        return _summed(self.values.reshape(len(self.values), len(joint), -1).mT @ joint, matrices[self._half :])

    def _gather(self, stencils: Sequence[tuple[Indices, Array]]) -> Array:
        count = stencils[0][1].shape[1]
        flat = np.zeros((1, count), np.intp)
        for (index, _), line in zip(stencils, self.grid, strict=True):
            flat = (flat[:, None] * line.size + index).reshape(-1, count)
        return _summed(self.values.reshape(len(self.values), -1).take(flat, axis=1), [w for _, w in stencils])


def _summed(values: Array, weights: Sequence[Array]) -> Array:
    """From (unknowns, nodes, points) to (unknowns, points), with each axis's weights of shape (nodes, points)."""
    for w in weights:
        values = np.einsum("mijp,ip->mjp", values.reshape(len(values), len(w), -1, w.shape[1]), w)
    return values[:, 0]
