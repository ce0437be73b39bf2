"""A uniform grid of cells with ghost cells round it, and formulas on it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import ceil, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdebench.fdm.fronts.inversion import Formulas
from pdebench.fdm.fronts.system import System
from pdebench.problem.conservation import jumps_along
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array, Program

GHOSTS = 3
"""Cells beyond each end, as far as the stencil of a boundary face reaches."""

_PARTS = 4  # of a cell along each axis, when data are averaged: a curved jump then stands right to an eighth of it
_FEATURE_NODES = 100_000  # the most that one feature adds, in all


class _Rule(NamedTuple):
    nodes: Array
    weights: Array
    firsts: NDArray[np.intp]  # each cell's first node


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
        self._is_rough: dict[Expr, bool] = {}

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
        parts = {node: Program([node]) for node in data}

        def at(node: Expr, elapsed: float) -> Any:
            return self._averaged(parts[node], elapsed) if averaged else self._on(parts[node], grid, elapsed)

        changing = [node for node in data if node.depends_on(system.time)]
        kept = {node: at(node, 0.0) for node in data if node not in changing}

        def run(fields: Mapping[Expr, Any], elapsed: float) -> list[Any]:
            return program.run({**kept, **{node: at(node, elapsed) for node in changing}, **fields})

        return run

    def at_start(self, data: Sequence[Expr]) -> Array:
        return self.stacked([self._averaged(Program([formula]), 0.0) for formula in data])

    def _averaged(self, data: Program, elapsed: float) -> Any:
        """Over each cell if the data may jump or be narrow. Smooth data keep their values, for high order."""
        (root,) = data.roots
        if root not in self._is_rough:
            narrow = bool(self.system.problem.features)
            self._is_rough[root] = any(
                jumps_along(root, d) or (narrow and root.depends_on(d)) for d in self.system.space
            )
        if not self._is_rough[root]:
            return self._on(data, np.meshgrid(*self.centres, indexing="ij", sparse=True), elapsed)
        grid = np.meshgrid(*(rule.nodes for rule in self._rules), indexing="ij", sparse=True)
        values = self._on(data, grid, elapsed)
        for k, rule in enumerate(self._rules):
            values = np.add.reduceat(values * rule.weights.reshape(grid[k].shape), rule.firsts, axis=k)
        return np.pad(values, GHOSTS, "edge")

    @cached_property
    def _rules(self) -> list[_Rule]:
        """For each axis, the midpoint rule on parts of cells that end at the breakpoints and resolve the features."""
        rules, most = [], round(_FEATURE_NODES ** (1 / len(self.axes)))
        each = _PARTS if len(self.axes) <= 2 else 2  # or the parts would outweigh the state
        for d, axis, count in zip(self.system.space, self.axes, self.counts, strict=True):
            parts = np.linspace(axis.lo, axis.hi, each * count + 1)
            edges = [parts, np.array(axis.breaks)]
            for feature in (f for f in self.system.problem.features if np.isfinite(f.spacing[d])):
                wanted = _PARTS * (feature.hi[d] - feature.lo[d]) / feature.spacing[d]
                edges.append(np.linspace(feature.lo[d], feature.hi[d], min(ceil(wanted), most) + 1))
            ends = np.unique(np.clip(np.concatenate(edges), axis.lo, axis.hi))
            weights = np.diff(ends) * count / axis.length
            rules.append(_Rule((ends[1:] + ends[:-1]) / 2, weights, np.searchsorted(ends, parts[:-1:each])))
        return rules

    def _on(self, program: Program, grid: Sequence[Array], elapsed: float) -> Any:
        coordinates: list[Any] = list(grid)
        coordinates.insert(self.system.time, self.system.clock(elapsed))
        return program(coordinates)[0]
