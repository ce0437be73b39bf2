"""Least squares with nearly dependent columns, and how strongly such a system amplifies a residual."""

import numpy as np
import torch
from torch import Tensor

from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.collocation import Collocation

_LEAST_RIDGE = 1e-150  # keeps a Jacobian of zeros solvable, and its square does not underflow
_PROBING_RIDGE = 1e-13  # of a column's norm, for trained layers: changes that round-off hides are no null vectors
_POINTS = 200  # in each cell, at which a change of the solution is measured
_POWER_STEPS = 3  # a gain matters only where it stands far above the next one, and then these find it


class Ridge:
    """The QR factors of J above λI. They give the same answer on each run, which pivoted drivers do not."""

    def __init__(self, matrix: Tensor, strength: float) -> None:
        """`matrix` is J above as many rows of zeros as it has columns, whose diagonal is overwritten."""
        n = matrix.shape[1]
        matrix[-n:].diagonal().fill_(strength * float(matrix.norm()) / n**0.5 + _LEAST_RIDGE)
        self.factors, self.tau = torch.geqrf(matrix)
        self.r = self.factors[:n]

    def solve(self, residual: Tensor) -> Tensor:
        """The δ that minimises |residual + J δ|² + λ² |δ|²."""
        n = len(self.r)
        b = torch.nn.functional.pad(residual, (0, n))[:, None]
        projected = torch.ormqr(self.factors, self.tau, b, transpose=True)[:n]
        return -_upper_solve(self.r, projected)[:, 0]


def _upper_solve(r: Tensor, b: Tensor, transpose: bool = False) -> Tensor:
    x: Tensor = torch.linalg.solve_triangular(r.T if transpose else r, b, upper=not transpose)
    return x


def amplification(collocation: Collocation, model: Model, ridge: Ridge | None = None) -> float:
    """max |δu| / |δr| over all changes of the weights: about 1 for a well-posed problem, huge near a resonance."""
    ansatz, n = collocation.ansatz, len(model.theta)
    if ridge is None:
        collocation.budget.goal.check_time(collocation.factoring_seconds(model))
        ridge = Ridge(collocation.jacobian(model, spare=n)[1], _PROBING_RIDGE)
    count, blocks = _POINTS, []
    problem = ansatz.problem
    for i, cell in enumerate(ansatz.cells):
        points = cell.problem.interior.sample(count).points
        beside = np.where([axis.is_time for axis in problem.axes], points, np.roll(points, 1, axis=0))
        for m, variable in enumerate(ansatz.values):
            blocks.append(block := model.theta.new_zeros(count, n))
            # Of a pressure that floats at each time, only differences at equal times are changes.
            for sign, x in [(1, points), (-1, beside)][: 1 + (m in problem.gauge.instant)]:
                for network, batch, c in ansatz.batches(i, [variable], x):
                    weights = ansatz.tensor(sign * c[0] / ansatz.sizes[m] / np.sqrt(count))
                    model.at(network, batch).add_jacobian(weights, block[:, model.slices[network]])
    values = torch.stack(blocks).view(len(ansatz.cells), -1, count, n)
    for m in problem.gauge.floating:  # a constant added to such an unknown is no change
        values[:, m] -= values[:, m].mean((0, 1))
    values = values.flatten(0, 2)
    y = ansatz.tensor(np.random.default_rng(0).standard_normal((len(values), 1)))
    for _ in range(_POWER_STEPS):  # power iteration on (Φ R⁻¹)(Φ R⁻¹)ᵀ
        y = values @ _upper_solve(ridge.r, _upper_solve(ridge.r, values.T @ (y / y.norm()), transpose=True))
    return float(y.norm().sqrt().nan_to_num(np.inf))
