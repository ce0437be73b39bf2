"""u = A + U · T[N] on each cell, and the statements that it must still be trained to meet."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pdebench.ann.forms import cell_forms, on_boxes
from pdebench.ann.networks.network import Batch, Model, Network
from pdebench.ann.residuals.cells import Cell, subdivide
from pdebench.ann.residuals.scales import unknown_sizes
from pdebench.ann.residuals.statements import Formula, Statement, between, within
from pdebench.forms.form import Form
from pdebench.geometry.box import lengths
from pdebench.problem.model import Problem
from pdebench.problem.pieces import cuts
from pdebench.problem.trial import starting_guess
from pdebench.symbolic.calculus import derivative
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array, Program

if TYPE_CHECKING:
    from pdebench.ann.shapes.scatter import Scatter

_CHUNK = 8192  # points evaluated at once, which bounds the intermediate arrays


class Ansatz:
    scatter: Scatter | None = None  # on a shape: it draws and weighs the points

    def __init__(self, problem: Problem, exact: bool, scaled: bool, device: torch.device) -> None:
        """Without `scaled`, inputs, outputs and residuals keep the problem's own units."""
        self.problem, self.exact, self.scaled, self.device = problem, exact, scaled, device
        self.cells, self.statements = self._divided()
        self.count = len(self.cells) * len(problem.unknowns)  # of networks
        self.values = self.cells[0].values
        self.wavenumbers = np.pi / lengths(problem.axes)  # of the smoothest change that the box allows
        self._guesses: dict[tuple[Expr, ...], Program] = {}

    def _divided(self) -> tuple[Sequence[Cell], Sequence[Statement]]:
        problem, scaled = self.problem, self.scaled
        # Pieces round a feature pay on one axis only: on more, their number multiplies.
        self.edges = [
            cuts(problem, d, features=len(problem.axes) == 1, kinks=False) if scaled else [a.lo, *a.breaks, a.hi]
            for d, a in enumerate(problem.axes)
        ]
        cells = [Cell(cell, self.exact, scaled) for cell in subdivide(problem, self.edges)]
        return cells, [*within(cells), *between(problem, cells, [len(row) - 1 for row in self.edges])]

    def owners(self, points: Array) -> NDArray[np.int_]:
        """The number of each point's cell."""
        owner = np.zeros(len(points), int)
        for edges, x in zip(self.edges, points.T, strict=True):
            if len(edges) > 2:
                owner = owner * (len(edges) - 1) + np.searchsorted(edges[1:-1], x, side="right")
        return owner

    def layers(self, plain: Network, seed: int) -> list[Network]:
        """The fixed layer of each cell and unknown: the plain one, with any local units."""
        return [plain] * self.count

    def weights(self, width: int) -> int:
        """Of all those, if the plain one has this width."""
        return width * self.count

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array, float)).to(self.device)

    def matching_guess(self) -> Ansatz:
        """The same trial functions, to be trained to equal the guess."""
        twin = copy(self)
        twin.statements = [
            Statement(m, [Formula(value - self._guess[m], i, cell.problem.interior)])
            for i, cell in enumerate(self.cells)
            for m, value in enumerate(self.values)
        ]
        return twin

    @cached_property
    def _guess(self) -> Sequence[Expr]:
        is_lift = len(self.cells) == 1 and not self.cells[0].penalised and not self.problem.guess
        return [trial.lift for trial in self.cells[0].trials] if is_lift else starting_guess(self.problem)

    def guess(self, variables: Sequence[Expr], points: Array) -> Array:
        """Where a nonlinear iteration starts: the user's guess, or the lift."""
        key = tuple(variables)
        if key not in self._guesses:
            self._guesses[key] = Program([derivative(self._guess[v.unknown], v.alpha) for v in variables])
        return np.nan_to_num(self._guesses[key].at(points), posinf=0, neginf=0)

    @cached_property
    def sizes(self) -> Array:
        """U for each unknown: about how far the solution lies from the lift, so that N is of order 1."""
        if not self.scaled:  # this makes the factor w a product of distances to the faces, such as x(2π - x)
            powers = [[sum(form.zeros) for form in trial.forms] for trial in self.cells[0].trials]
            return np.asarray(np.prod(lengths(self.cells[0].box) ** powers, axis=1))
        return unknown_sizes(self.statements, self.cells, self.guess, self.wavenumbers)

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
        owner, result = self.owners(points), np.empty((len(variables), len(points)))
        for i, cell in enumerate(self.cells):
            members = np.flatnonzero(owner == i)
            for start in range(0, len(members), _CHUNK):
                chunk = members[start : start + _CHUNK]
                values = cell.lift(variables, points[chunk])
                for network, batch, coefficients in self.batches(i, variables, points[chunk]):
                    values += np.einsum("vbp,bp->vp", coefficients, model.at(network, batch).jets.cpu().numpy())
                result[:, chunk] = values
        return result

    def fields(self, model: Model) -> Form:
        """As plain data. Weights cancel, so a saved solution has the same digits only if it is summed the same way."""
        return on_boxes(self.edges, cell_forms(self.cells, self.sizes, model))

    @property
    def notes(self) -> list[str]:
        texts = dict.fromkeys(c.text for cell in self.cells for c in cell.penalised)
        notes = [f"Held by penalty, not exactly: {'; '.join(texts)}."] if texts and self.exact else []
        if len(self.cells) > 1:
            notes.append(f"A network on each of {len(self.cells)} pieces, with values and fluxes matched.")
        return notes
