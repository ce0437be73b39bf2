"""A uniform grid of cells with ghost cells round it, and formulas on it."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from pdebench.fdm.fronts.inversion import Formulas
from pdebench.fdm.fronts.system import System
from pdebench.geometry.points import quasi_random
from pdebench.problem.conservation import jumps_along
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array, Program

GHOSTS = 3
"""Cells beyond each end, as far as the stencil of a boundary face reaches."""

_SUBSAMPLES = 64  # of a cell, over which data with jumps are averaged: a jump then stands right to 1% of the cell


class Cells:
    """Arrays on it have the shape (unknowns, *shape), with the ghost cells. Its axes are those of `system.space`."""

    def __init__(self, system: System, counts: Sequence[int]) -> None:
        self.system, self.counts = system, list(counts)
        self.axes = [system.problem.axes[d] for d in system.space]
        self.widths = np.array([axis.length / count for axis, count in zip(self.axes, counts, strict=True)])
        self.shape = tuple(count + 2 * GHOSTS for count in counts)
        self.strides = [prod(self.shape[k + 1 :]) for k in range(len(counts))]
        self.inner = (slice(None), *(slice(GHOSTS, -GHOSTS) for _ in counts))
        self.centres = [
            self.positions(k, np.arange(0.5 - GHOSTS, n + GHOSTS, dtype=float)) for k, n in enumerate(counts)
        ]

    def positions(self, k: int, index: Array) -> Array:
        """Along axis k, from a count of cells. Beyond the ends lie the box's periodic or mirror images."""
        axis, share = self.axes[k], index / self.counts[k]
        return np.asarray(axis.lo + axis.length * (share % 1 if axis.periodic else 1 - np.abs(1 - np.abs(share))))

    def along(self, k: int, index: int | slice) -> tuple[int | slice, ...]:
        """The index of an array's cells along axis k."""
        return (slice(None),) * (k + 1) + (index,)

    def stacked(self, rows: Sequence[Any], out: Array | None = None) -> Array:
        array = np.empty((len(rows), *self.shape)) if out is None else out
        for target, row in zip(array, rows, strict=True):
            target[...] = row
        return array

    def compile(
        self, formulas: Sequence[Expr], lines: Sequence[Array] | None = None, averaged: bool = False
    ) -> Formulas:
        """Formulas at the centres, or on the grid of `lines`. Data that do not change in time are evaluated once.

        With `averaged`, those that jump or are narrow are averaged over each cell, so that their integrals are right.
        """
        system, program = self.system, Program(formulas, data_as_input=True)
        grid = np.meshgrid(*(lines or self.centres), indexing="ij", sparse=True)
        data = [node for node in program.inputs if not node.has_field]
        changing = Program([node for node in data if node.depends_on(system.time)])
        kept = {}
        for node in (node for node in data if node not in changing.roots):
            kept[node] = self.averages(node, 0.0) if averaged else self._on(Program([node]), grid, 0.0)[0]

        def run(fields: Mapping[Expr, Any], elapsed: float) -> list[Any]:
            now = dict(zip(changing.roots, self._on(changing, grid, elapsed), strict=True)) if changing.roots else {}
            return program.run({**kept, **now, **fields})

        return run

    def averages(self, data: Expr, elapsed: float) -> Any:
        """Over each cell if the data may jump or be narrow. Smooth data keep their values, for high order."""
        program, dimension = Program([data]), len(self.axes)
        rough = self.system.problem.features or any(jumps_along(data, d) for d in self.system.space)
        offsets = np.full((1, dimension), 0.5)
        if rough:  # a lattice: each point has a position of its own along every axis
            offsets = quasi_random(_SUBSAMPLES, dimension).argsort(axis=0).argsort(axis=0) / _SUBSAMPLES
            offsets += 0.5 / _SUBSAMPLES
        total = 0.0
        for offset in offsets:
            lines = [self.positions(k, np.arange(n) - GHOSTS + offset[k]) for k, n in enumerate(self.shape)]
            total = total + self._on(program, np.meshgrid(*lines, indexing="ij", sparse=True), elapsed)[0]
        return total / len(offsets)

    def _on(self, program: Program, grid: Sequence[Array], elapsed: float) -> list[Any]:
        coordinates: list[Any] = list(grid)
        coordinates.insert(self.system.time, self.system.clock(elapsed))
        return program(coordinates)
