"""u = A + U · T[N] on each cell, and the statements that it must still be trained to meet."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import torch
from torch import Tensor

from pdebench.ann.networks.network import Batch, Model
from pdebench.ann.residuals.cells import Cell, subdivide
from pdebench.geometry.box import sample_face
from pdebench.problem.model import Problem
from pdebench.problem.pieces import cuts
from pdebench.problem.structure import continuous_quantities, governing_equations, pure
from pdebench.problem.trial import starting_guess
from pdebench.symbolic.calculus import derivative, is_linear, partial
from pdebench.symbolic.expression import Expr, field, fields_in
from pdebench.symbolic.program import Array, Program

Derivatives = Callable[[Sequence[Expr], Array], Array]
"""Some function's given derivatives at points, of shape (variables, points)."""

_CHUNK = 8192


class Formula:
    """A formula in the unknowns of one cell, compiled with its slopes."""

    def __init__(self, expression: Expr, cell: int) -> None:
        self.cell, self.variables = cell, fields_in(expression)
        self.linear = is_linear(expression)
        self.roots = [expression, *(partial(expression, v) for v in self.variables)]
        self._program = Program(self.roots)

    def at(self, points: Array, values: Array) -> Array:
        """The value, then the slope by each variable, given the variables' values."""
        return self._program.at(points, dict(zip(self.variables, values, strict=True)))

    @cached_property
    def on_tensors(self) -> tuple[Program, Program, Program]:
        """For training: the parts free of unknowns in numpy; from them, in torch, the value alone and all roots."""
        value, full = (Program(r, torch, data_as_input=True) for r in (self.roots[:1], self.roots))
        return Program([node for node in full.inputs if not node.has_field]), value, full


@dataclass(frozen=True)
class Statement:
    """The sum of the formulas equals `target`, inside the first formula's cell or on a face of it."""

    unknown: int
    formulas: Sequence[Formula]
    faces: Sequence[tuple[int, float]] = ()  # for each formula: an axis and the position on it
    target: Callable[[Array], Array] | None = None


class Ansatz:
    def __init__(self, problem: Problem, exact: bool, scaled: bool, device: torch.device) -> None:
        """Without `scaled`, inputs, outputs and residuals keep the problem's own units."""
        self.problem, self.exact, self.scaled, self.device = problem, exact, scaled, device
        self.before: Derivatives | None = None
        self.remarks: list[str] = []
        # Pieces round a feature pay on one axis only: on more, their number multiplies.
        self.edges = [
            cuts(problem, d, features=len(problem.axes) == 1) if scaled else [a.lo, *a.breaks, a.hi]
            for d, a in enumerate(problem.axes)
        ]
        self.cells = [Cell(cell, exact, scaled) for cell in subdivide(problem, self.edges)]
        self.count = len(self.cells) * len(problem.unknowns)  # of networks
        self.values = [field(m, [0] * len(problem.axes)) for m in range(len(problem.unknowns))]
        self._guesses: dict[tuple[Expr, ...], Program] = {}
        self.statements: list[Statement] = []
        for i, cell in enumerate(self.cells):
            self.statements += [Statement(m, [Formula(e, i)]) for m, e in enumerate(governing_equations(cell.problem))]
            for c in cell.penalised:
                formula, face = Formula(c.residual, i), (c.axis, cell.box[c.axis].end(c.side))
                self.statements.append(Statement(formula.variables[0].unknown, [formula], [face]))
        self.statements += self._interfaces()

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array, float)).to(self.device)

    def _interfaces(self) -> Iterator[Statement]:
        shape = [len(row) - 1 for row in self.edges]
        for (i, index), d, m in product(enumerate(np.ndindex(*shape)), range(len(shape)), range(len(self.values))):
            cell = self.cells[i]
            wraps = self.problem.axes[d].periodic and not (cell.box[d].periodic and cell.trials[m].forms[d].functionals)
            if index[d] + 1 < shape[d] or wraps:
                j = int(np.ravel_multi_index([n + (k == d) for k, n in enumerate(index)], shape, mode="wrap"))
                left, right = (continuous_quantities(self.cells[k].problem, m, d) for k in (i, j))
                faces = [(d, cell.box[d].hi), (d, self.cells[j].box[d].lo)]
                for a, b in zip(left, right, strict=False):
                    yield Statement(m, [Formula(a, i), Formula(-b, j)], faces)

    def continue_from(self, before: Derivatives, axis: int, side: int) -> None:
        """Start from the state that an earlier window ended with."""
        self.before, start = before, self.problem.axes[axis].end(side)
        for (i, cell), (m, orders) in product(enumerate(self.cells), enumerate(self.problem.orders)):
            for k in range(orders[axis] if cell.box[axis].end(side) == start else 0):
                variable = pure(m, axis, k, len(orders))
                target = lambda points, variable=variable: before([variable], points)[0]  # noqa: E731
                self.statements.append(Statement(m, [Formula(variable, i)], [(axis, start)], target))
        self._start = axis, start

    def matching_guess(self) -> Ansatz:
        """The same trial functions, to be trained to equal the guess."""
        twin = copy(self)
        twin.statements = [
            Statement(m, [Formula(value - self._guess[m], i)])
            for i in range(len(self.cells))
            for m, value in enumerate(self.values)
        ]
        return twin

    @cached_property
    def _guess(self) -> Sequence[Expr]:
        is_lift = len(self.cells) == 1 and not self.cells[0].penalised and not self.problem.guess
        return [trial.lift for trial in self.cells[0].trials] if is_lift else starting_guess(self.problem)

    def guess(self, variables: Sequence[Expr], points: Array) -> Array:
        """Where a nonlinear iteration starts: the user's guess, the lift, or the last window's final state."""
        if self.before:
            axis, start = self._start
            frozen = np.where(np.arange(points.shape[1]) == axis, start, points)
            return np.where([[v.alpha[axis]] for v in variables], 0.0, self.before(variables, frozen))
        key = tuple(variables)
        if key not in self._guesses:
            self._guesses[key] = Program([derivative(self._guess[v.unknown], v.alpha) for v in variables])
        return np.nan_to_num(self._guesses[key].at(points), posinf=0, neginf=0)

    def stiffness(self, formula: Formula, points: Array, values: Array, sizes: Array) -> Array:
        """The residual that changes of the given sizes, as smooth as the box allows, would leave."""
        wavenumbers = np.pi / np.array([a.length for a in self.problem.axes])
        reach = np.array([sizes[v.unknown] * np.prod(wavenumbers**v.alpha) for v in formula.variables])
        total = reach @ np.abs(formula.at(points, values)[1:])
        if not formula.linear and not np.isfinite(np.log(total.max() or np.nan)):  # a degenerate guess, such as 0
            total = reach @ np.abs(formula.at(points, values + reach[:, None])[1:])
        usable = np.isfinite(total) & (total > 0)
        typical = np.median(total[usable]) if usable.any() else 1.0
        return np.where(usable, np.maximum(total, (1e-3 if formula.linear else 1) * typical), typical)

    @cached_property
    def sizes(self) -> Array:
        """U for each unknown: about how far the solution lies from the lift, so that N is of order 1."""
        sizes, lifts = np.zeros((2, len(self.values)))
        if not self.scaled:  # this makes the factor w a product of distances to the faces, such as x(2π - x)
            return np.array([np.prod([f.axis.length ** sum(f.zeros) for f in t.forms]) for t in self.cells[0].trials])
        for statement in self.statements:
            misfit, stiffness = np.zeros((2, 1))
            for i, formula in enumerate(statement.formulas):
                cell = self.cells[formula.cell]
                points = sample_face(cell.box, dict(statement.faces[i : i + 1]), 64)
                lift = cell.lift(formula.variables, points)
                about = lift if formula.linear else self.guess(formula.variables, points)
                value, *slopes = formula.at(points, about)
                misfit = misfit + value + (np.array(slopes) * (lift - about)).sum(axis=0)
                stiffness = stiffness + self.stiffness(formula, points, about, np.ones(len(sizes)))
            gaps = np.abs((misfit - (statement.target(points) if statement.target else 0)) / stiffness)
            m = statement.unknown
            sizes[m] = max(sizes[m], float(np.sqrt(np.mean(np.nan_to_num(gaps, posinf=0) ** 2))))
            lifts[m] = np.fmax(lifts[m], np.abs(cell.lift(self.values[m : m + 1], points)).max())
        sizes = np.maximum(sizes, 1e-4 * lifts)
        return np.where(sizes > 1e-9 * sizes.max(), sizes, sizes.max() or 1.0)

    def batches(self, cell: int, variables: Sequence[Expr], points: Array) -> list[tuple[int, Batch, Array]]:
        """(network, batch, coefficients) such that the variables are the lift plus Σ coefficients · jets."""
        return [
            (
                cell * len(self.values) + p.unknown,
                Batch(self.tensor(p.x), p.betas),
                p.coefficients * self.sizes[p.unknown],
            )
            for p in self.cells[cell].projections(variables, points)
        ]

    def derivatives(self, model: Model, variables: Sequence[Expr], points: Array) -> Array:
        owner = np.zeros(len(points), int)
        for edges, x in zip(self.edges, points.T, strict=True):
            if len(edges) > 2:
                owner = owner * (len(edges) - 1) + np.searchsorted(edges[1:-1], x, side="right")
        result = np.empty((len(variables), len(points)))
        for i, cell in enumerate(self.cells):
            members = np.flatnonzero(owner == i)
            for start in range(0, len(members), _CHUNK):
                chunk = members[start : start + _CHUNK]
                values = cell.lift(variables, points[chunk])
                for network, batch, coefficients in self.batches(i, variables, points[chunk]):
                    values += np.einsum("vbp,bp->vp", coefficients, model.at(network, batch).jets.cpu().numpy())
                result[:, chunk] = values
        return result

    def fields(self, model: Model) -> Callable[[Array], Array]:
        return lambda points: self.derivatives(model, self.values, points).T

    @property
    def notes(self) -> list[str]:
        texts = dict.fromkeys(c.text for cell in self.cells for c in cell.penalised)
        notes = [f"Held by penalty, not exactly: {'; '.join(texts)}."] if texts and self.exact else []
        if len(self.cells) > 1:
            notes.append(f"A network on each of {len(self.cells)} pieces, with values and fluxes matched.")
        return notes + self.remarks
