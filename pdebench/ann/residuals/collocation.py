"""The weighted residuals at a set of points, with their Jacobian in closed form."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from pdebench.ann.budget import Budget
from pdebench.ann.networks.network import Model, Pass
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.sampling import Sampler
from pdebench.ann.residuals.scales import stiffness
from pdebench.ann.residuals.statements import Formula, Statement
from pdebench.errors import SolveError
from pdebench.symbolic.program import Array

Chunk = TypeVar("Chunk")

Sensitivity = tuple[int, Pass, Tensor]
"""A network, its pass, and the residual's slope by each of the pass's jets."""


class Part:
    """One formula at its points, times the rows' weights."""

    def __init__(self, ansatz: Ansatz, formula: Formula, points: Array, weights: Array) -> None:
        self.formula = formula
        lift = ansatz.cells[formula.cell].lift(formula.variables, points)
        batches = ansatz.batches(formula.cell, formula.variables, points)
        if formula.linear:  # the residual is then a fixed combination of the jets
            table = formula.at(points, lift) * weights
            self.offset = ansatz.tensor(table[0])
            batches = [(i, batch, np.einsum("vp,vbp->bp", table[1:], c)) for i, batch, c in batches]
        else:
            data = formula.on_tensors[0]
            self.data = dict(zip(data.roots, ansatz.tensor(data.at(points)), strict=True))
            self.offset, self.weights = ansatz.tensor(lift), ansatz.tensor(weights)
            self.guess: Callable[[], Tensor] = lambda: ansatz.tensor(ansatz.guess(formula.variables, points))
        self.batches = [(i, batch, ansatz.tensor(c)) for i, batch, c in batches]

    def passes(self, model: Model) -> list[Pass]:
        return [model.at(i, batch) for i, batch, _ in self.batches]

    def values(self, passes: Sequence[Pass]) -> Tensor:
        """The variables; for a linear formula, the residual itself."""
        values = self.offset
        for one, (_, _, c) in zip(passes, self.batches, strict=True):
            values = values + (c * one.jets).sum(-2)
        return values

    def _run(self, which: int, values: Tensor) -> list[Tensor]:
        return self.formula.on_tensors[which].run(self.data | dict(zip(self.formula.variables, values, strict=True)))

    def residual(self, passes: Sequence[Pass]) -> Tensor:
        values = self.values(passes)
        return values if self.formula.linear else self._run(1, values)[0] * self.weights

    def linearised(self, passes: Sequence[Pass], about: Tensor | None = None) -> tuple[Tensor, list[Sensitivity]]:
        """With `about`, the network is taken to be 0, and the formula is replaced by its tangent at those values."""
        values = self.values(passes) if about is None else about
        if self.formula.linear:
            return values, [(i, one, c) for one, (i, _, c) in zip(passes, self.batches, strict=True)]
        table = torch.stack([root * self.weights for root in self._run(2, values)])
        r = table[0] if about is None else table[0] + (table[1:] * (self.offset - about)).sum(0)
        return r, [(i, one, (table[1:, None] * c).sum(0)) for one, (i, _, c) in zip(passes, self.batches, strict=True)]


Placing = Callable[[Formula, Array, Array], Part]


class _Rows:
    """One statement at its points. Points at which its data are not finite are left out."""

    def __init__(self, ansatz: Ansatz, statement: Statement, points: Array, weights: Array, part: Placing) -> None:
        sides, scale, usable = [], np.zeros(len(points)), weights > 0
        for formula in statement.formulas:
            sides.append(x := formula.region.project(points) if len(statement.formulas) > 1 else points)
            lift = ansatz.cells[formula.cell].lift(formula.variables, x)
            about = lift if formula.linear else ansatz.guess(formula.variables, x)
            data = formula.at(x, lift) if formula.linear else formula.on_tensors[0].at(x)
            usable &= np.isfinite(data).all(axis=0) & np.isfinite(lift).all(axis=0)
            if ansatz.scaled:
                scale += stiffness(formula, x, about, ansatz.sizes, ansatz.wavenumbers)
        weights = (weights / scale if ansatz.scaled else weights)[usable]
        self.points = points[usable]
        self.parts = [part(f, x[usable], weights) for f, x in zip(statement.formulas, sides, strict=True)]


def total(sides: Sequence[Tensor]) -> Tensor:
    """Of one side, that side itself."""
    return sum(sides[1:], sides[0])


class Collocation:
    """When the ansatz is scaled, the squared residuals sum to a mean square in units of the solution."""

    def __init__(
        self, ansatz: Ansatz, sampler: Sampler, penalty: float, budget: Budget, points: Sequence[Array] | None = None
    ) -> None:
        """`penalty` weighs conditions against equations. `points`, by statement, replace the sampler's own."""
        self.ansatz, self.sampler, self.penalty, self.budget = ansatz, sampler, penalty, budget
        self.linear = all(formula.linear for statement in ansatz.statements for formula in statement.formulas)
        self.groups: list[_Rows] = []
        self.points = []  # by statement, in the order of the rows
        for i, statement in enumerate(ansatz.statements):
            x = points[i] if points else sampler.points(ansatz, statement)
            weights = sampler.emphasis(ansatz, statement, x) * (1 if statement.is_equation else penalty)
            weights /= np.sqrt(len(x) if ansatz.scaled else 1)
            step = budget.chunk if ansatz.device.type == "cpu" else len(x)
            chunks = (slice(k, k + step) for k in self._timed(range(0, len(x), step)))
            groups = [_Rows(ansatz, statement, x[chunk], weights[chunk], self.part) for chunk in chunks]
            self.groups += [group for group in groups if len(group.points)]
            self.points.append(np.concatenate([group.points for group in groups]))
        if not self.groups:
            raise SolveError("The data are not finite at any point. Check their formulas.")
        self.rows = [slice(a, b) for a, b in pairwise([0, *accumulate(len(g.points) for g in self.groups)])]
        self.count = self.rows[-1].stop
        self._last: tuple[Model, list[list[list[Pass]]]] | None = None

    def part(self, formula: Formula, points: Array, weights: Array) -> Part:
        return Part(self.ansatz, formula, points, weights)

    def _timed(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Raises OutOfTime between chunks, so that many points or a wide network cannot overrun the limit."""
        for chunk in chunks:
            self.budget.goal.check_time()
            yield chunk

    def _passes(self, model: Model) -> list[list[list[Pass]]]:
        """An accepted trial step is linearised next, so its passes are kept."""
        if self._last is None or self._last[0] is not model:
            self._last = model, [[part.passes(model) for part in group.parts] for group in self._timed(self.groups)]
        return self._last[1]

    def residual(self, model: Model) -> Tensor:
        pieces = [
            total([part.residual(one) for part, one in zip(group.parts, passes, strict=True)])
            for group, passes in zip(self._timed(self.groups), self._passes(model), strict=True)
        ]
        return torch.cat(pieces) if len(pieces) > 1 else pieces[0]

    def factoring_seconds(self, model: Model) -> float:
        """A prediction for the Jacobian, with a row for each weight below it. Raises MemoryError if it cannot fit."""
        columns = len(model.theta)
        self.budget.reserve(self.count, columns, square=True)
        return self.budget.seconds(self.count + columns, columns, self.ansatz.device)

    def steepness(self, model: Model) -> Tensor:
        """For each row, the largest of the network's derivatives that enter it."""
        return torch.cat([passes[0][0].jets.abs().amax(0) for passes in self._passes(model)])

    def norm(self, model: Model) -> float:
        return float(self.residual(model).norm().nan_to_num(np.inf))

    def _linearised(self, model: Model, start: Model | bool) -> Iterator[tuple[Tensor, list[Sensitivity]]]:
        for group, passes in zip(self._timed(self.groups), self._passes(model), strict=True):
            values, sensitivities = [], []
            for part, one in zip(group.parts, passes, strict=True):
                about = None
                if start and part.formula.linear:
                    about = part.offset
                elif start:
                    about = part.guess() if start is True else part.values(part.passes(start))
                r, found = part.linearised(one, about)
                values.append(r)
                sensitivities += found
            yield total(values), sensitivities

    def jacobian(self, model: Model, start: Model | bool = False, spare: int = 0) -> tuple[Tensor, Tensor]:
        """The residual and its Jacobian, above `spare` rows of zeros.

        With `start`, the model's output must be 0, and nonlinear formulas are linearised about that other model
        or, for True, about the guess.
        """
        matrix = model.theta.new_zeros(self.count + spare, len(model.theta))
        pieces = []
        for rows, (r, sensitivities) in zip(self.rows, self._linearised(model, start), strict=True):
            pieces.append(r)
            for i, one, c in sensitivities:
                one.add_jacobian(c, matrix[rows, model.slices[i]])
        return torch.cat(pieces), matrix

    def gradient(self, model: Model) -> tuple[float, Tensor]:
        """The loss Σ r² and its gradient."""
        loss, gradient = 0.0, torch.zeros_like(model.theta)
        for r, sensitivities in self._linearised(model, False):
            loss += float(r @ r)
            for i, one, c in sensitivities:
                gradient[model.slices[i]].add_(one.gradient(c * r), alpha=2)
        return loss, gradient
