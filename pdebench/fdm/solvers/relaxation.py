"""Gauss–Seidel and SOR on the assembled matrix, with pyamg's compiled sweeps."""

from functools import reduce

import numpy as np
from pyamg import amg_core

from pdebench.errors import Stagnation
from pdebench.fdm.assembly.jacobian import Condensed, Jacobian
from pdebench.solving.goal import Goal
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array

_DIVERGED = "The iteration diverges, as the matrix is not diagonally dominant. Use 'solver: auto' or 'direct'."


class Relaxation:
    """Sweeps in natural order.

    If two batches of sweeps change the solution by d and then by q d, the error left is q d · q / (1 - q).
    A batch is long enough for the slowest mode to show, so small changes alone never end the iteration.
    """

    exact = False

    def __init__(self, jacobian: Jacobian, floating: bool, goal: Goal, over: bool) -> None:
        self.system, self.floating, self.goal = jacobian.system, floating, goal
        self.name = "SOR" if over else "Gauss–Seidel"
        self.condensed = Condensed(jacobian.sparse, self.system)
        self.matrix = matrix = self.condensed.matrix.tocsr()
        matrix.sort_indices()
        self.diagonal = matrix.diagonal()
        if not self.diagonal.all():
            raise Stagnation(_DIVERGED)
        self._arrays = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data
        gap = self._jacobi_gap()
        self.omega = 2 / (1 + np.sqrt(gap * (2 - gap))) if over else 1.0
        self.batch = 4 + int(2 / (2 - self.omega) if over else 0.25 / gap)
        self.steps = 0

    def _jacobi_gap(self) -> float:
        """1 - ρ for Jacobi's iteration, from a Rayleigh quotient with the smoothest mode of the grid."""
        vectors = []
        for block, law in zip(self.system.equations, self.system.laws, strict=True):
            factors = []
            for line, inner, conditions in zip(self.system.grid, block.index, law.conditions, strict=True):
                s = (line.nodes[inner] - line.edges[0]) / line.lengths.sum()
                fixed = [side for side, residual in conditions if is_dirichlet(residual)]
                factors.append(reduce(np.multiply, (np.sin(np.pi / 2 * abs(s - side)) for side in fixed), s * 0 + 1))
            vectors.append(reduce(np.multiply.outer, factors).ravel())
        v = np.concatenate(vectors)
        symmetric = abs(self.matrix.multiply(self.matrix.T)).sqrt()  # convection speeds the iteration up
        gap = 2 - v @ (symmetric @ v) / (v @ (abs(self.diagonal) * v))
        smallest = 1 / max(self.system.shape) ** 2
        return float(min(gap, 1) if gap > smallest / 10 else smallest)

    def _sweep(self, x: Array, b: Array, count: int) -> bool:
        """False if time ran out."""
        for done in range(count):
            if self.omega == 1:
                amg_core.gauss_seidel(*self._arrays, x, b, 0, len(x), 1)
            else:
                amg_core.sor_gauss_seidel(*self._arrays, x, b, 0, len(x), 1, self.omega)
            self.steps += 1
            if done % 16 == 0 and self.goal.remaining() <= 0:
                return False
        return True

    def approximate(self, b: Array) -> Array:
        return np.asarray(self.condensed.restrict(b.ravel()) / self.diagonal)

    def solve(self, b: Array, accuracy: float, reduction: float) -> tuple[Array, float]:
        rhs = self.condensed.restrict(b.ravel())
        x = np.zeros_like(rhs)
        size = np.ptp if self.floating else lambda v: np.abs(v).max()  # a free constant may drift
        error, previous, least = np.inf, 0.0, np.inf
        while error > max(accuracy, reduction * size(x)):
            before = x.copy()
            if not self._sweep(x, rhs, self.batch):
                break
            change = size(x - before)
            if not change < 1e4 * least:
                if self.omega == 1:
                    raise Stagnation(_DIVERGED)
                self.omega = 1 + (self.omega - 1) * 0.7 * (self.omega > 1.2)
                x[:], previous, least = 0, 0.0, np.inf
                continue
            q = change / previous if previous else np.inf
            error = 0.0 if change <= 1e-15 * size(x) else change * max(1, q / (1 - q)) if q < 1 else np.inf
            previous, least = change, min(least, change)
            self.goal.report(f"{self.steps:,} sweeps")
        return self.condensed.extend(x, b.ravel()).reshape(b.shape), float(error)


def is_dirichlet(residual: Expr) -> bool:
    return not any(v.order > 0 for v in fields_in(residual))
