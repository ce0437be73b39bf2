"""The tensor grid as a `Discretisation`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from math import prod
from typing import Any

import numpy as np

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.assembly.system import System
from pdebench.fdm.assembly.terms import Formula
from pdebench.fdm.discretisation import FastInverse
from pdebench.fdm.grids import refinement
from pdebench.fdm.grids.convection import stabilised
from pdebench.fdm.grids.grid import Grid, GridFunction, shape_of
from pdebench.fdm.grids.layout import TensorNodes, blocks
from pdebench.fdm.grids.lines import Chebyshev, Fourier, Instant, Line, Uniform
from pdebench.fdm.grids.refinement import Partition
from pdebench.fdm.grids.rough import with_mean_slopes
from pdebench.fdm.grids.separable import separable_inverse
from pdebench.numerics.tensors import spread
from pdebench.problem.corners import BLIND_RADIUS
from pdebench.problem.governing import Governing
from pdebench.problem.model import Problem
from pdebench.problem.structure import inflow_side
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

_ANTICIPATION = 10  # while marching, pieces whose tails are within this factor of too large are refined along
_EIGEN_BYTES, _EIGEN_FLOPS = 100, 12  # of a dense eigenproblem and its inverse, times n² and n³
_FLOPS = 1e10  # of a factorisation, for each second


@dataclass(frozen=True, eq=False)
class Mesh:
    problem: Problem
    order: int | None
    time: int | None  # the axis that is marched
    partitions: Sequence[Partition]
    compiled: Callable[[Expr], Formula]  # shared by all meshes of one solve

    @staticmethod
    def first(problem: Problem, order: int | None, time: int | None, points: Sequence[int | None]) -> Mesh:
        """Axes with `points` have that many nodes; the others the fewest that see every feature of the data."""

        def partition(d: int, total: int | None) -> Partition:
            if d == time:
                return Partition([problem.axes[d].lo, problem.axes[d].hi], [1])
            if total:
                return refinement.given(problem, d, total)
            return refinement.first_uniform(problem, d, order) if order else refinement.first_spectral(problem, d)

        return Mesh(problem, order, time, [partition(d, total) for d, total in enumerate(points)], cache(Formula))

    @cached_property
    def space(self) -> list[int]:
        return [d for d in range(len(self.partitions)) if d != self.time]

    @property
    def dimension(self) -> int:
        return len(self.space)

    @property
    def nodes(self) -> int:
        return prod(sum(partition.counts) for partition in self.partitions)

    @property
    def shape(self) -> str:
        sizes = [str(sum(n - 1 for n in self.partitions[d].counts) + 1) for d in self.space]
        return f"{sizes[0]}^{len(sizes)}" if len(sizes) > 2 and len(set(sizes)) == 1 else "x".join(sizes)

    @property
    def spacing(self) -> float | None:
        return max((1 / sum(n - 1 for n in self.partitions[d].counts) for d in self.space if self.order), default=None)

    @cached_property
    def grid(self) -> Grid:
        return [self._line(d) for d in range(len(self.partitions))]

    def _line(self, d: int) -> Line:
        problem, (edges, counts) = self.problem, (self.partitions[d].edges, self.partitions[d].counts)
        if problem.evolution and d == self.time:
            return Instant(problem.axes[d].end(problem.evolution.backward))
        if self.partitions[d].cyclic:
            return Uniform(edges, [counts[0] - 1], self.order, True) if self.order else Fourier(edges, [counts[0] - 1])
        line = Uniform(edges, counts, self.order) if self.order else Chebyshev(edges, counts)
        line.wraps = problem.axes[d].periodic
        if line.wraps and problem.evolution and problem.orders[0][d] % 2:
            line.flows_up = inflow_side(problem, d, *problem.evolution) != 1
        return line

    @cached_property
    def coordinates(self) -> list[Array]:
        return [spread(line.positions, d, len(self.grid)) for d, line in enumerate(self.grid)]

    def system(self, governing: Sequence[Governing], u: Array | None) -> System:
        grid, marching = self.grid, self.time is not None
        schemes = [stabilised(own, m, grid, u, marching) for m, own in enumerate(governing)]
        compiled = self.compiled
        if self.order:
            spacings = {d: self.problem.axes[d].length / (sum(self.partitions[d].counts) - 1) for d in self.space}
            compiled = with_mean_slopes(compiled, self.problem, spacings)
        found = [block for m, own in enumerate(schemes) for block in blocks(grid, m, own, compiled)]
        return System((len(governing), *shape_of(grid)), found)

    def all_nodes(self) -> TensorNodes:
        return TensorNodes(self.grid, [np.arange(line.size) for line in self.grid])

    def tabulate(self, formulas: Sequence[Expr]) -> Array:
        values = (self.compiled(formula).data((formula,))(self.coordinates)[0] for formula in formulas)
        return np.stack([np.broadcast_to(value, shape_of(self.grid)) for value in values])

    def interpolant(self, values: Array) -> GridFunction:
        return GridFunction(self.grid, values)

    def transferred(self, values: Array, other: Mesh) -> Array:
        return self.interpolant(values).on(other.grid)

    def fast_inverse(self, jacobian: Jacobian, floating: Sequence[int], principal: bool = False) -> FastInverse:
        return separable_inverse(jacobian, floating, principal)

    def lu_cost(self, unknowns: int) -> tuple[float, float]:
        """Nested dissection: the largest dense front is a cut across the grid, as thick as a stencil."""
        sizes, size = sorted(n for n in shape_of(self.grid) if n > 1) or [1], unknowns * prod(shape_of(self.grid))
        reach = self.order or max(max(partition.counts) for partition in self.partitions)
        front = min(size, unknowns * prod(sizes[:-1]) * reach)
        fill = min(size**2, 3 * size * reach + 16 * front**2 * sizes[-1] / sizes[-2:][0])
        return 16.0 * fill, fill * front / _FLOPS

    def fast_cost(self) -> tuple[float, float]:
        """Three-point stencils have sines or tridiagonal eigenproblems; all else has dense ones."""
        sizes = np.array(shape_of(self.grid), float) * (self.order != 2)
        return float(_EIGEN_BYTES * (sizes**2).sum()), float(_EIGEN_FLOPS * (sizes**3).sum() / _FLOPS)

    def waves(self) -> list[Array] | None:
        lines = [self.grid[d] for d in self.space]
        if not lines or not all(isinstance(line, Fourier) for line in lines):
            return None
        transforms = [np.fft.rfftfreq if d == self.space[-1] else np.fft.fftfreq for d in range(len(self.grid))]
        return [
            spread(2 * np.pi * transform(line.size, (line.lengths[0] or 1) / line.size), d, len(self.grid))
            for d, (line, transform) in enumerate(zip(self.grid, transforms, strict=True))
        ]

    def _tails(self, values: Array, d: int, time: float | None) -> Array:
        """For each piece of one axis."""
        line = self.grid[d]
        if not isinstance(line, Chebyshev | Fourier):
            return np.zeros(len(line.counts))
        tails = line.tails(values, d + 1)
        for clash in (clash for clash in self.problem.clashes if clash.jump):
            inside = [self._near(j, x, time, by_piece=j == d) for j, x in clash.position.items()]
            tails = tails * ~reduce(np.logical_and, inside)
        return np.asarray(tails.max(axis=tuple(j for j in range(tails.ndim) if j != d + 1)))

    def _near(self, d: int, x: float, time: float | None, by_piece: bool) -> Any:
        """Which nodes, or whole pieces, lie in a blind zone round x."""
        line, radius = self.grid[d], BLIND_RADIUS * self.problem.axes[d].length
        if d == self.time:
            return np.bool_(time is not None and abs(time - x) < radius)
        near = np.abs((line.edges if by_piece else line.nodes) - x) < radius
        return spread(near[:-1] & near[1:] if by_piece else near, d, len(self.grid))

    def tail(self, values: Array, time: float | None = None) -> float:
        return max((float(self._tails(values, d, time).max()) for d in self.space if not self.order), default=0.0)

    def holds(self, wavenumbers: Array | float) -> bool:
        for d in self.space:
            partition, k = self.partitions[d], np.broadcast_to(wavenumbers, len(self.partitions))[d]
            density = refinement.FOURIER_DENSITY if partition.cyclic else refinement.CHEBYSHEV_DENSITY
            if (density * np.diff(partition.edges) * k / np.pi > partition.counts).any():
                return False
        return True

    def posed(self, problem: Problem) -> Mesh:
        return self  # `system` is given its formulas

    def graded(self) -> Mesh:
        partitions = [replace(p, singular=[*{*p.singular, p.edges[0], p.edges[-1]}]) for p in self.partitions]
        return replace(self, partitions=partitions)

    def scaled(self, factor: float) -> Mesh:
        least = max(3, 1 + max(map(max, self.problem.orders)))
        partitions = [p if d == self.time else p.scaled(factor, least) for d, p in enumerate(self.partitions)]
        return replace(self, partitions=partitions)

    def finer(self, values: Array | None, time: float | None = None) -> Mesh:
        if self.order:
            return self.scaled(2 if self.dimension < 4 else 1.5)  # halving would cost 16 times as much
        partitions, banded = list(self.partitions), self.time is not None and self.dimension == 1
        for d in self.space:
            tails = np.full(len(partitions[d].counts), np.inf) if values is None else self._tails(values, d, time)
            tails = tails * (1 if time is None else _ANTICIPATION)
            partitions[d] = partitions[d].finer(tails.tolist(), time is None, self.dimension, banded)
        return replace(self, partitions=partitions)
