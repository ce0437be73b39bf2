"""Gauss–Seidel and SOR on the assembled matrix, with pyamg's compiled sweeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log

import numpy as np
from pyamg import amg_core

from pdebench.errors import Stagnation
from pdebench.fdm.assembly.jacobian import Condensed, Jacobian
from pdebench.fdm.discretisation import Cut, Discretisation
from pdebench.problem.gauge import Gauge
from pdebench.solving.goal import Goal
from pdebench.symbolic.program import Array

RELAXATIONS = ("gauss-seidel", "sor")

_DIVERGED = "The iteration diverges, as the matrix is not diagonally dominant. Use 'solver: auto' or 'direct'."
_TOO_FAR_OVER = "SOR diverges with this 'omega'. Lower it, or leave it out."
_DIVERGENCE = 1e4  # times the least change so far; over-relaxation may grow for a while and still converge
_RETREAT, _BARELY_OVER = 0.7, 1.2  # after divergence, ω - 1 shrinks by this factor; from such an ω, to 0
_ROUND_OFF = 1e-15  # of the solution
_CLOCK_SWEEPS = 16  # between looks at the clock
_HISTORY_GROWTH = 1.1  # of the sweeps between two residuals that are kept: a smooth curve, at next to no cost
_REDUCTION = 1e-10  # of the error, on a given grid; the same for all sizes, so that their counts compare
_BELOW_TRUNCATION = 1e-5  # times h^order: a thousandth of a smooth solution's discretisation error, or less


def textbook_reduction(mesh: Discretisation) -> float:
    """The share of the solution to which the error falls on a grid that the user gave.

    The sweeps are then ln(reduction) / ln ρ, with 1 - ρ = π²h² for Gauss–Seidel and 2πh for the best SOR on a square.
    """
    return min(_REDUCTION, _BELOW_TRUNCATION * (mesh.spacing or 1) ** (mesh.order or 0))


@dataclass
class Sweeps:
    """What is asked of relaxation on one grid, and what it has done there over all of Newton's steps."""

    given_omega: float | None = None
    reduction: float = 0.0  # of the error, as a share of the solution; 0 asks for round-off
    omega: float | None = None  # the last that was used
    count: int = 0
    residuals: tuple[tuple[int, float], ...] = ()  # (sweeps, 2-norm)

    @property
    def is_due(self) -> bool:
        return not self.residuals or self.count > _HISTORY_GROWTH * self.residuals[-1][0]


class Relaxation:
    """Sweeps in natural order.

    If two batches of sweeps change the solution by d and then by q d, the error left is q d · q / (1 - q).
    A batch is long enough for the slowest mode to show, so small changes alone never end the iteration.
    """

    exact = False

    def __init__(
        self, jacobian: Jacobian, mesh: Discretisation, gauge: Gauge, goal: Goal, sweeps: Sweeps, over: bool
    ) -> None:
        self.system, self.gauge, self.goal, self.sweeps = jacobian.system, gauge, goal, sweeps
        self.name = "SOR" if over else "Gauss–Seidel"
        self.condensed = Condensed(jacobian)
        self.matrix = matrix = self.condensed.matrix.tocsr()
        matrix.sort_indices()
        self.diagonal = matrix.diagonal()
        if not self.diagonal.all():
            raise Stagnation(_DIVERGED)
        self._arrays = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data
        gap = mesh.jacobi_gap() if isinstance(mesh, Cut) else self._jacobi_gap(mesh.coordinates)
        self.omega = (sweeps.given_omega or _best_omega(gap)) if over else 1.0
        self.batch = _batch(gap, self.omega)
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
            self.sweeps.count += 1
            if self.sweeps.is_due:
                self._keep_residual(x, b)
            if done % _CLOCK_SWEEPS == 0 and self.goal.remaining() <= 0:
                return False
        return True

    def _keep_residual(self, x: Array, b: Array) -> None:
        self.sweeps.residuals += ((self.sweeps.count, float(np.linalg.norm(b - self.matrix @ x))),)

    def approximate(self, b: Array) -> Array:
        return np.asarray(self.condensed.restrict(b) / self.diagonal)

    def solve(self, b: Array, accuracy: float, reduction: float) -> tuple[Array, float]:
        rhs = self.condensed.restrict(b)
        x = np.zeros_like(rhs)
        size = np.ptp if self.gauge else lambda v: np.abs(v).max()  # a free constant may drift
        error, previous, least = np.inf, 0.0, np.inf
        if self.sweeps.is_due:
            self._keep_residual(x, rhs)
        while error > max(accuracy, reduction * size(x)):
            before = x.copy()
            if not self._sweep(x, rhs, self.batch):
                break
            change = size(x - before)
            if not change < _DIVERGENCE * least:
                if self.omega == 1:
                    raise Stagnation(_DIVERGED)
                if self.sweeps.given_omega:
                    raise Stagnation(_TOO_FAR_OVER if self.omega > 1 else _DIVERGED)
                self.omega = 1 + (self.omega - 1) * _RETREAT * (self.omega > _BARELY_OVER)
                x[:], previous, least = 0, 0.0, np.inf
                continue
            q = change / previous if previous else np.inf
            error = 0.0 if change <= _ROUND_OFF * size(x) else change * max(1, q / (1 - q)) if q < 1 else np.inf
            previous, least = change, min(least, change)
            self.goal.report(f"{self.steps:,} sweeps")
            target = max(accuracy, reduction * size(x))
            if q * error < target < error:  # part of a batch will do, so that the count does not go in strides
                count = 1 + ceil(self.batch * log(target / error) / log(q))
                error *= q ** (count / self.batch) if self._sweep(x, rhs, count) else 1
                break
        self.sweeps.omega = self.omega
        if self.sweeps.count > self.sweeps.residuals[-1][0]:
            self._keep_residual(x, rhs)
        return self.condensed.extend(x, b), float(error)


def _best_omega(gap: float) -> float:
    """Young's 2 / (1 + √(1 - μ²)), where μ = 1 - gap is the spectral radius of Jacobi's iteration."""
    return float(2 / (1 + np.sqrt(gap * (2 - gap))))


def _batch(gap: float, omega: float) -> int:
    """As many sweeps as halve the slowest mode's share of the change, or so; more where modes oscillate.

    By Young's theory, √ρ = (ωμ + √(ω²μ² - 4(ω - 1))) / 2 up to the best ω, and ρ = ω - 1 from there.
    """
    jacobi = omega * (1 - gap)
    rho = ((jacobi + np.sqrt(max(0, jacobi**2 - 4 * (omega - 1)))) / 2) ** 2
    return 4 + int(max(0.5 / (1 - rho), 2 / (2 - omega) * (omega > 1)))
