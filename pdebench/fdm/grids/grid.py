"""Values on a tensor product of lines, and their interpolant."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod

import numpy as np
from scipy import sparse

from pdebench.fdm.grids.lines import Line
from pdebench.forms.form import Form
from pdebench.numerics.elimination import Indices, Matrix, as_dense
from pdebench.numerics.tensors import along
from pdebench.numerics.trains import Train
from pdebench.symbolic.program import Array

Grid = Sequence[Line]

_CHUNK = 2**18  # numbers held at once while interpolating, so that they stay in cache
_PRODUCT_SPEED = 30  # of a matrix product over all nodes, for each node, against gathering the nearby ones
_COSTLY = 50  # gathered nodes for each point, past which sorting the points, or compressing the values, is cheap
_MANY = 1000  # points: fewer are not looked at for a pattern
_SPARSEST = 4  # nodes of a tensor grid for each point that is wanted
_MOST_WEIGHTS = 2**22  # along one axis of such a grid, which are held at once
_TRAIN_COST, _TRAIN_START = 15, 1e8  # compressing takes as long as this times size^1.5, plus that many, products


def shape_of(grid: Grid) -> tuple[int, ...]:
    return tuple(line.size for line in grid)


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
        long = [d for d, line in enumerate(self.grid) if line.size > 1]
        if 0 < len(long) < len(self.grid):
            lines = [self.grid[d] for d in long]  # without the time of a march
            return GridFunction(lines, self.values.reshape(-1, *shape_of(lines)))(points[:, long])
        result = np.empty((len(self.values), len(points)))
        widths = [line.width for line in self.grid]
        sizes = shape_of(self.grid)
        work = min(self.values[0].size / _PRODUCT_SPEED, prod(widths)) * len(self.values)  # for each point
        if work > _COSTLY and (on_lattice := self._on_lattice(points)) is not None:
            return on_lattice
        if len(sizes) == 1:
            method, held = self._product, widths[0]
        elif work > _COSTLY and self._train_pays(len(points), work):
            method, held = self._by_train, self._train.width
        elif self.values[0].size < _PRODUCT_SPEED * prod(widths):
            method, held = self._contract, len(self.values) * max(prod(sizes[: self._half]), prod(sizes[self._half :]))
        else:
            method, held = self._gather, len(self.values) * prod(widths)
        chunk = max(16, _CHUNK // held)
        for start in range(0, len(points), chunk):
            stencils = [line.stencils(x) for line, x in zip(self.grid, points[start : start + chunk].T, strict=True)]
            result[:, start : start + chunk] = method(stencils)
        return result.T

    def _on_lattice(self, points: Array) -> Array | None:
        """Where the points are most of a tensor grid, as those of a figure or of `meshgrid` are: axis after axis."""
        if len(points) < _MANY or prod(len(np.unique(x[:_MANY])) for x in points.T) > _SPARSEST * len(points):
            return None
        lines, places = zip(*(np.unique(x, return_inverse=True) for x in points.T), strict=True)
        weights = max(len(x) * line.width for x, line in zip(lines, self.grid, strict=True))
        if prod(map(len, lines)) > _SPARSEST * len(points) or weights > _MOST_WEIGHTS:
            return None
        values = self.values
        for d in sorted(range(len(lines)), key=lambda d: len(lines[d]) / self.grid[d].size):  # shrinking ones first
            values = along(_as_matrix(*self.grid[d].stencils(lines[d]), self.grid[d].size), values, d + 1)
        return values[:, *places].T

    def _train_pays(self, count: int, work: float) -> bool:
        is_worth_trying = (
            len(self.grid) > 2 and _PRODUCT_SPEED * work * count > _TRAIN_COST * self.values.size**1.5 + _TRAIN_START
        )
        return is_worth_trying and bool(np.isfinite(self.values).all()) and self._train.size < _PRODUCT_SPEED * work / 2

    @cached_property
    def _train(self) -> Train:
        return Train(self.values)

    def _by_train(self, stencils: Sequence[tuple[Indices, Array]]) -> Array:
        return self._train(self._dense(stencils))

    def _dense(self, stencils: Sequence[tuple[Indices, Array]]) -> list[Array]:
        """For each axis, of shape (nodes, points)."""
        return [as_dense(_as_matrix(*s, line.size)).T for s, line in zip(stencils, self.grid, strict=True)]

    def form(self) -> Form:
        from pdebench.fdm.storing.grids import grid_form  # which solving never loads

        return grid_form(self)

    @cached_property
    def _half(self) -> int:
        sizes = shape_of(self.grid)
        return min(range(len(sizes), 0, -1), key=lambda k: max(prod(sizes[:k]), prod(sizes[k:])))

    def _product(self, stencils: Sequence[tuple[Indices, Array]]) -> Array:
        """On one axis."""
        return np.asarray((_as_matrix(*stencils[0], self.grid[0].size) @ self.values.T).T)

    def _contract(self, stencils: Sequence[tuple[Indices, Array]]) -> Array:
        """Half of the axes in one matrix product, which keeps both its factors small, and the rest one by one."""
        matrices = self._dense(stencils)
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
