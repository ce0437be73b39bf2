"""Least-squares solvers for the stages of a step, whose time derivative is D Z / h. Each has Γ in its place."""

from collections.abc import Iterator

import numpy as np

from pdebench.ann.budget import Budget
from pdebench.ann.tiles.factors import Factors
from pdebench.ann.tiles.rows import Block, Rows
from pdebench.symbolic.program import Array


class StageByStage:
    """Γ = γ 1 for the mean |eigenvalue| γ of D / h, so that one real matrix serves all stages.

    Its columns are the test functions of a Petrov–Galerkin method. That is stable where short waves are damped.
    """

    slack = 2.2  # it serves steps that are up to so many times as long or as short

    def __init__(self, rows: Rows, times: Array, jets: Array, differences: Array, rate: float, share: float) -> None:
        self.rates = rate * np.eye(len(differences))
        slopes = rows.slopes(times, jets, [rate**k for k in range(len(jets))])
        self.factors = Factors(rows.blocks(slopes), Budget(rows.goal), share)

    def solve(self, residuals: Array) -> Array:
        return self.factors.solve(residuals)


class AllStages:
    """Γ = D / h: the residual is made least over the whole step, which damps the waves that the units cannot hold.

    Stage by stage, undamped ones would grow. This costs the cube of the stages more, but their steps rarely change.
    """

    slack = 1.15

    def __init__(self, rows: Rows, times: Array, jets: Array, differences: Array, rate: float, share: float) -> None:
        self.rates, stages, layers = differences, len(differences), rows.layers
        self.factors = Factors(self._blocks(rows, times, jets), Budget(rows.goal), share)
        numbers = np.arange(stages * layers.size).reshape(stages, -1)
        self._order = np.argsort(np.concatenate([numbers[:, s[0].start : s[-1].stop].ravel() for s in layers.slices]))

    def _blocks(self, rows: Rows, times: Array, jets: Array) -> Iterator[Block]:
        """Σ_k Γ^k ⊗ A_k, where A_k is the Jacobian by the k-th derivative in time."""
        stages, layers = len(self.rates), rows.layers
        entries = stages**2 * (rows.count + layers.size) / len(layers.networks) * layers.size
        rows.goal.afford(f"A step of {layers.size:,} weights", 2 * 8 * entries)
        by_order = [rows.blocks(rows.slopes(times, jets, only)) for only in np.eye(len(jets))]
        for blocks in zip(*by_order, strict=True):
            terms = [np.kron(np.linalg.matrix_power(self.rates, k), matrix) for k, (_, matrix) in enumerate(blocks)]
            yield (rows.count * np.arange(stages)[:, None] + blocks[0][0]).ravel(), sum(terms[1:], terms[0])

    def solve(self, residuals: Array) -> Array:
        return np.asarray(self.factors.solve(residuals.reshape(1, -1))[0, self._order].reshape(len(residuals), -1))
