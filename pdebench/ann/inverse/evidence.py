"""What tells the sought, as rows of a network's loss: readings, further conditions, and the smoothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pdebench.ann.inverse.joint import JointModel, SoughtFormula
from pdebench.ann.networks.network import Model, Pass
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.statements import Formula
from pdebench.problem.inverse import Readings
from pdebench.solving.inverse.functionals import Functionals, Jets
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

_CHUNK = 4096  # points in one pass, which bounds its intermediate arrays
_HELD = 10.0  # the weight of a further condition, as that of one on the boundary


class Trace:
    """Derivatives of the unknowns at points, one at each, as functions of the weights."""

    def __init__(self, ansatz: Ansatz, points: Array, variables: Sequence[Expr], which: Any) -> None:
        """`which` is the number of each point's variable."""
        owners, lift = ansatz.owners(points), np.zeros(len(points))
        self.terms = []
        for cell, k in np.unique(np.column_stack([owners, which]), axis=0).tolist():
            members = np.flatnonzero((owners == cell) & (which == k))
            for rows in np.split(members, range(_CHUNK, len(members), _CHUNK)):
                lift[rows] = ansatz.cells[cell].lift([variables[k]], points[rows])[0]
                for network, batch, c in ansatz.batches(cell, [variables[k]], points[rows]):
                    self.terms.append((torch.from_numpy(rows).to(ansatz.device), network, batch, ansatz.tensor(c[0])))
        self.lift = ansatz.tensor(lift)
        self._last: tuple[Model, list[Pass]] | None = None

    def _passes(self, model: Model) -> list[Pass]:
        if self._last is None or self._last[0] is not model:
            self._last = model, [model.at(network, batch) for _, network, batch, _ in self.terms]
        return self._last[1]

    def values(self, model: Model) -> Tensor:
        values = self.lift.clone()
        for (rows, _, _, c), one in zip(self.terms, self._passes(model), strict=True):
            values[rows] += (c * one.jets).sum(0)
        return values

    def add_jacobian(self, model: Model, weights: Tensor, out: Tensor) -> None:
        for (rows, network, _, c), one in zip(self.terms, self._passes(model), strict=True):
            block = out.new_zeros(len(rows), model.networks[network].size)
            one.add_jacobian(c * weights[rows], block)
            out[:, model.slices[network]].index_add_(0, rows, block)

    def jacobian(self, model: Model) -> Array:
        """By the networks' weights."""
        matrix = self.lift.new_zeros(len(self.lift), model.slices[-1].stop)
        self.add_jacobian(model, torch.ones_like(self.lift), matrix)
        return matrix.cpu().numpy()

    def add_gradient(self, model: Model, weights: Tensor, out: Tensor) -> None:
        for (rows, network, _, c), one in zip(self.terms, self._passes(model), strict=True):
            out[model.slices[network]] += one.gradient(c * weights[rows])


class Evidence:
    """For one ansatz. Whoever steers the fit sets the weights, and all collocations see them."""

    def __init__(self, ansatz: Ansatz, readings: Readings | None, functionals: Functionals) -> None:
        self.ansatz, self.functionals = ansatz, functionals
        points, unknowns, targets = np.zeros((0, len(ansatz.problem.axes))), np.zeros(0, int), np.zeros(0)
        if readings:
            rows, unknowns = readings.cells
            points, targets = readings.points[rows], readings.values[rows, unknowns]
        self.read, self.targets = Trace(ansatz, points, ansatz.values, unknowns), ansatz.tensor(targets)
        self.pull = torch.zeros_like(self.targets)  # the weight of each reading
        self.is_judged = False  # whether the misfit counts where networks are compared
        self.smoothing: Array | None = None  # rows that act on the coefficients
        self.held: Array | None = None  # the weights of the further conditions
        self.compiled: dict[Formula, SoughtFormula | None] = {}  # for all sets of points
        self._traces: dict[tuple[Expr, bytes], Trace] = {}

    def errors(self, model: Model) -> Tensor:
        return self.read.values(model) - self.targets

    def trace(self, variable: Expr, points: Array) -> Trace:
        if (key := (variable, points.tobytes())) not in self._traces:
            self._traces[key] = Trace(self.ansatz, points, [variable], np.zeros(len(points), int))
        return self._traces[key]

    def jets(self, model: Model, copies: int = 1) -> Jets:
        """The model's solution, in so many columns."""
        return lambda variable, x: np.tile(self.trace(variable, x).values(model).cpu().numpy()[:, None], copies)

    def gaps(self, model: JointModel) -> Array:
        return self.functionals(model.values, self.jets(model))[:, 0] if self.functionals.requirements else np.zeros(0)

    def slopes(self, model: JointModel, start: Model | bool = False) -> tuple[Array, Array, Array]:
        """The further conditions' gaps, with their slopes by the weights and by the coefficients.

        `start` is as for `Collocation.jacobian`.
        """
        size = model.expansion.size
        if not self.functionals.requirements:
            return np.zeros(0), np.zeros((0, model.weights)), np.zeros((0, size))

        def jets(variable: Expr, points: Array) -> Array:
            trace = self.trace(variable, points)
            own = about = trace.values(model).cpu().numpy()
            if start is True:
                about = self.ansatz.guess([variable], points)[0]
            elif start:
                about = trace.values(start).cpu().numpy()
            return np.column_stack([about, np.zeros((len(points), size)), trace.jacobian(model), own - about])

        table = self.functionals(model.values, jets, size + model.weights + 1, model.expansion)
        return table[:, 0] + table[:, -1], table[:, 1 + size : -1], table[:, 1 : 1 + size]

    def further_rows(self, model: JointModel, start: Model | bool = False) -> tuple[Array, Array]:
        """The further conditions and the smoothing, with their Jacobian. A frozen model has neither."""
        if not len(model.scales):
            return np.zeros(0), np.zeros((0, model.weights))
        gaps, by_weights, by_y = self.slopes(model, start)
        matrix, smoothing = np.hstack([by_weights, by_y * model.scales]), self._smoothing(model)
        if self.held is None:  # as if each fixed a weight or a coefficient, and they share the weight of one
            largest = np.abs(matrix).max(axis=1)
            self.held = _HELD / np.sqrt(len(gaps) or 1) / np.where(largest > 0, largest, 1)
        lower = np.pad(smoothing * model.scales, ((0, 0), (model.weights, 0)))
        return np.append(self.held * gaps, smoothing @ model.y), np.vstack([self.held[:, None] * matrix, lower])

    def further_residual(self, model: JointModel) -> Array:
        if self.held is None or not len(model.scales):
            return self.further_rows(model)[0]
        return np.append(self.held * self.gaps(model), self._smoothing(model) @ model.y)

    def _smoothing(self, model: JointModel) -> Array:
        return np.zeros((0, model.expansion.size)) if self.smoothing is None else self.smoothing
