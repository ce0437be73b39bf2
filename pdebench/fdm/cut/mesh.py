"""A cut grid as a `Discretisation`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod

import numpy as np
from scipy.spatial import KDTree

from pdebench.errors import Unsupported
from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.assembly.system import System
from pdebench.fdm.cut.body import Body
from pdebench.fdm.cut.crossings import Lattice
from pdebench.fdm.cut.interpolation import Interpolation
from pdebench.fdm.cut.multigrid import multigrid_inverse
from pdebench.fdm.cut.nodes import CutNodes
from pdebench.fdm.cut.rows import Rows, Subset
from pdebench.fdm.cut.sizing import need_of
from pdebench.fdm.discretisation import FastInverse
from pdebench.fdm.storing.cut import cut_form
from pdebench.forms.form import Storable
from pdebench.problem.evolution import FirstOrder, first_order
from pdebench.problem.gauge import Fields
from pdebench.problem.governing import Governing
from pdebench.problem.model import Problem
from pdebench.solving.goal import Goal
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

_GROWTH = {True: 2.0**2, False: 1.5**3}  # of the nodes from rung to rung, in the plane and beyond
_OPTIMISM = 0.7  # of a time in proportion to the nodes: the least that a finer grid takes, as its surfaces grow less
_SURE_SHARE = 0.75  # of the time and the memory that are left, for a last grid
_LENIENCY = 0.5  # the share of the needed intervals with which a given grid still meets every surface
_MOST_FIRST_POINTS = 8_000_000  # of a first lattice: a ladder needs two finer ones
_CUTTING_BYTES, _CUTTING_SECONDS = 350, 1e-6  # for each lattice point
_SAMPLE_SECONDS = 5e-8  # for each coordinate of a point at which a level is sampled
_MULTIGRID_BYTES, _MULTIGRID_SECONDS = 130, 2e-7  # for each weight of the stencils
_FLOPS = 1e10  # of a factorisation, for each second
_SAMPLED = 2000  # nodes whose distance from the given values is taken


@dataclass(frozen=True, eq=False)
class CutGrid:
    lattice: Lattice
    order: int
    fewest: tuple[int, ...]  # lattice points that still see the shape

    multipliers = ()

    @staticmethod
    def first(
        problem: Problem, form: FirstOrder | None, goal: Goal, order: int, points: Sequence[int | None]
    ) -> CutGrid:
        """With `points` on the axes of space, or else the fewest that see the shape and its data."""
        body = Body(problem, form, goal)
        if (order + 3) ** len(body.space) > _MOST_FIRST_POINTS and not any(points):
            raise Unsupported(f"In {len(body.space)} dimensions even the coarsest cut grid is too large. Use 'ann'.")
        need, given = need_of(body), [points[d] for d in body.space]
        enough, fewest = (np.ceil(share * need.intervals).astype(int) + 1 for share in (1, _LENIENCY))
        near = ", ".join(f"{problem.axes[d].name} = {need.point[d]:.4g}" for d in body.space)
        counts = tuple(n or max(order + 3, int(least)) for n, least in zip(given, enough, strict=True))
        if any(given) and (counts < fewest).any():
            raise Unsupported(
                f"So few points do not see the data, or the shape near {near}. Raise 'points' to {fewest.max()}."
            )
        if not any(given) and prod(counts) > _MOST_FIRST_POINTS:
            raise Unsupported(
                f"The data, or the shape near {near}, are too thin for a uniform grid, which would start from "
                f"{'x'.join(map(str, counts))} points. In the plane, leave out 'order' and 'solver'; else use 'ann'."
            )
        return CutGrid(Lattice(body, counts), order, tuple(np.minimum(np.maximum(fewest, order + 3), counts).tolist()))

    @cached_property
    def _nodes(self) -> CutNodes:
        body, size = self.lattice.body, float(prod(self.lattice.counts))
        samples = sum(size / n for n in self.lattice.counts) * self.lattice.samples * len(body.levels)
        seconds = _CUTTING_SECONDS * size + _SAMPLE_SECONDS * samples * self.dimension
        body.goal.afford(f"A grid of {self.shape} nodes", _CUTTING_BYTES * size, seconds)
        nodes = CutNodes(self.lattice)
        if not nodes.inner:
            raise Unsupported(f"A grid of {self.shape} nodes has none inside the shape. Raise 'points'.")
        return nodes

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self._nodes, self.order)

    @cached_property
    def _interpolation(self) -> Interpolation:
        return Interpolation(self._nodes, self.order)

    @property
    def dimension(self) -> int:
        return len(self.lattice.counts)

    @property
    def nodes(self) -> int:
        return self._nodes.count

    @property
    def shape(self) -> str:
        counts = self.lattice.counts
        return f"{counts[0]}^{len(counts)}" if len(counts) > 2 and len(set(counts)) == 1 else "x".join(map(str, counts))

    @property
    def spacing(self) -> float:
        return 1 / (min(self.lattice.counts) - 1)

    @property
    def coordinates(self) -> list[Array]:
        return self.all_nodes().coordinates

    def all_nodes(self) -> Subset:
        return self._rows.every

    def system(self, governing: Sequence[Governing], u: Array | None) -> System:
        return System((len(governing), self.nodes), list(self._rows.blocks([own.equation for own in governing])))

    def tabulate(self, formulas: Sequence[Expr]) -> Array:
        values = (self.lattice.body.compiled(formula).data((formula,))(self.coordinates)[0] for formula in formulas)
        return np.stack([np.broadcast_to(value, self.nodes) for value in values])

    def interpolant(self, values: Array) -> Fields:
        return Storable(partial(self._interpolation, values), lambda: cut_form(self._interpolation, values))

    def transferred(self, values: Array, other: CutGrid) -> Array:
        """On a finer grid they are only a start, for which quadratics do: their fits cost a tenth."""
        interpolation = Interpolation(self._nodes, 2) if other.nodes > self.nodes else self._interpolation
        return np.ascontiguousarray(interpolation(values, other._nodes.points[: other.nodes]).T)

    def fast_inverse(self, jacobian: Jacobian, floating: Sequence[int], principal: bool = False) -> FastInverse:
        if principal:
            raise np.linalg.LinAlgError("multigrid serves steady problems")
        return multigrid_inverse(jacobian, floating, 1 / max(self.lattice.counts))

    def lu_cost(self, unknowns: int) -> tuple[float, float]:
        """Nested dissection: the largest dense front is a cut across the grid, as thick as half a stencil."""
        front = unknowns * self.nodes ** (1 - 1 / self.dimension) * self.order / 2
        fill = 3 * unknowns * self.nodes * self.order + 24 * front**2
        return 16 * fill, fill * front / _FLOPS

    def fast_cost(self) -> tuple[float, float]:
        weights = self.nodes * (self.order * self.dimension + 1) * len(self.lattice.body.problem.unknowns)
        return _MULTIGRID_BYTES * weights, _MULTIGRID_SECONDS * weights

    def jacobi_gap(self) -> float:
        """That of a quarter wave from the given values to the node furthest from them, which errs low."""
        nodes, reach = self._nodes, float(max(self.lattice.counts))
        if nodes.gives_values.any():
            inner = nodes.cells[: nodes.inner : 1 + nodes.inner // _SAMPLED]
            reach = 1 + KDTree(nodes.cells[nodes.gives_values]).query(inner)[0].max()
        return float((np.pi / 2 / reach) ** 2 / (2 * self.dimension))

    def waves(self) -> None:
        return None

    def tail(self, values: Array, time: float | None = None) -> float:
        """Corners, and gaps that are narrower than a cell, show in the misfit of the local polynomials."""
        return self._interpolation.tail(values) if self.lattice.body.goal.refines else 0.0

    def holds(self, wavenumbers: Array | float) -> bool:
        return False

    def posed(self, problem: Problem) -> CutGrid:
        body = self.lattice.body
        posed = Body(problem, body.form and first_order(problem), body.goal)
        return replace(self, lattice=Lattice(posed, self.lattice.counts))

    def graded(self) -> CutGrid:
        return self

    def scaled(self, factor: float) -> CutGrid:
        counts = zip(self.lattice.counts, self.fewest, strict=True)
        scaled = tuple(max(least, round(factor * (n - 1)) + 1) for n, least in counts)
        return replace(self, lattice=Lattice(self.lattice.body, scaled))

    def finer(self, values: Array | None, time: float | None = None) -> CutGrid:
        return self.scaled(_GROWTH[self.dimension == 2] ** (1 / self.dimension))

    def finer_in_limits(self, seconds: float) -> CutGrid:
        """No step is shortened to fit: two close grids would agree, however wrong they are."""
        goal, step = self.lattice.body.goal, _GROWTH[self.dimension == 2]
        goal.check_time(_OPTIMISM * seconds * step)
        by_time, by_memory = goal.remaining() / seconds, _SURE_SHARE * goal.memory / self.fast_cost()[0]
        if by_time > _OPTIMISM * (step + step**2) and by_memory > step**2:
            return self.finer(None)
        return self.scaled(max(step, min(_SURE_SHARE * by_time, by_memory)) ** (1 / self.dimension))
