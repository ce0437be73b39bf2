"""Gauss–Seidel and SOR on the assembled matrix, with pyamg's compiled sweeps."""

from collections.abc import Sequence

import numpy as np
from pyamg import amg_core

from pdebench.errors import Stagnation
from pdebench.fdm.assembly.jacobian import Condensed, Jacobian
from pdebench.fdm.discretisation import Cut, Discretisation
from pdebench.problem.gauge import Gauge
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

_DIVERGED = "The iteration diverges, as the matrix is not diagonally dominant. Use 'solver: auto' or 'direct'."
_DIVERGENCE = 1e4  # times the least change so far; over-relaxation may grow for a while and still converge
_RETREAT, _BARELY_OVER = 0.7, 1.2  # after divergence, ω - 1 shrinks by this factor; from such an ω, to 0
_ROUND_OFF = 1e-15  # of the solution
_CLOCK_SWEEPS = 16  # between looks at the clock


class Relaxation:
    """Sweeps in natural order.

    If two batches of sweeps change the solution by d and then by q d, the error left is q d · q / (1 - q).
    A batch is long enough for the slowest mode to show, so small changes alone never end the iteration.
    """

    exact = False

    def __init__(self, jacobian: Jacobian, mesh: Discretisation, gauge: Gauge, goal: Goal, over: bool) -> None:
        self.system, self.gauge, self.goal = jacobian.system, gauge, goal
        self.name = "SOR" if over else "Gauss–Seidel"
        self.condensed = Condensed(jacobian)
        self.matrix = matrix = self.condensed.matrix.tocsr()
        matrix.sort_indices()
        self.diagonal = matrix.diagonal()
        if not self.diagonal.all():
            raise Stagnation(_DIVERGED)
        self._arrays = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data
        gap = mesh.jacobi_gap() if isinstance(mesh, Cut) else self._jacobi_gap(mesh.coordinates)
        # Young's optimal ω; and as many sweeps as halve the slowest mode's share of the change, or so.
        self.omega = 2 / (1 + np.sqrt(gap * (2 - gap))) if over else 1.0
        self.batch = 4 + int(2 / (2 - self.omega) if over else 0.25 / gap)
        self.steps = 0

    def _jacobi_gap(self, coordinates: Sequence[Array]) -> float:
        """1 - ρ for Jacobi's iteration, from a Rayleigh quotient with the smoothest mode of the grid.

        That is a quarter wave from each face on which the value is prescribed.
        """
        mode = np.ones(self.system.shape)
        for block in self.system.constraints:
            (term, *others), n = block.terms, len(coordinates)
            if others or any(v.order for v in term.formula.variables):
                continue
            for x, position in ((coordinates[d], term.nodes.coordinates[d]) for d in range(n)):
                if position.size == 1 and position.item() in (x.min(), x.max()):
                    mode[block.unknown] *= np.sin(np.pi / 2 * abs(x - position) / np.ptp(x))
        v = mode.ravel()[self.system.inner]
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
            if done % _CLOCK_SWEEPS == 0 and self.goal.remaining() <= 0:
                return False
        return True

    def approximate(self, b: Array) -> Array:
        return np.asarray(self.condensed.restrict(b) / self.diagonal)

    def solve(self, b: Array, accuracy: float, reduction: float) -> tuple[Array, float]:
        rhs = self.condensed.restrict(b)
        x = np.zeros_like(rhs)
        size = np.ptp if self.gauge else lambda v: np.abs(v).max()  # a free constant may drift
        error, previous, least = np.inf, 0.0, np.inf
        while error > max(accuracy, reduction * size(x)):
            before = x.copy()
            if not self._sweep(x, rhs, self.batch):
                break
            change = size(x - before)
            if not change < _DIVERGENCE * least:
                if self.omega == 1:
                    raise Stagnation(_DIVERGED)
                self.omega = 1 + (self.omega - 1) * _RETREAT * (self.omega > _BARELY_OVER)
                x[:], previous, least = 0, 0.0, np.inf
                continue
            q = change / previous if previous else np.inf
            error = 0.0 if change <= _ROUND_OFF * size(x) else change * max(1, q / (1 - q)) if q < 1 else np.inf
            previous, least = change, min(least, change)
            self.goal.report(f"{self.steps:,} sweeps")
        return self.condensed.extend(x, b), float(error)
