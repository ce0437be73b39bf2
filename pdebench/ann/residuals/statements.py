"""The problem's constraints, cell by cell, compiled for training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import torch

from pdebench.ann.residuals.cells import Cell
from pdebench.geometry.box import Interior, Seam, faces
from pdebench.geometry.regions import Region
from pdebench.problem.model import Problem
from pdebench.problem.structure import governing_equations, matching
from pdebench.symbolic.calculus import is_linear, partial
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array, Program


class Formula:
    """A formula in the unknowns of one cell, on the cell's interior or its boundary, compiled with its slopes."""

    def __init__(self, expression: Expr, cell: int, region: Region) -> None:
        self.cell, self.region, self.variables = cell, region, fields_in(expression)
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
    """One constraint: the sum of a formula for each side of its region is 0."""

    unknown: int  # the one that it governs
    formulas: Sequence[Formula]

    @property
    def region(self) -> Region:
        return self.formulas[0].region

    @property
    def is_equation(self) -> bool:
        return isinstance(self.region, Interior)


def within(cells: Sequence[Cell]) -> Iterator[Statement]:
    """Each cell's equations, and the conditions that its trial functions do not meet."""
    for i, cell in enumerate(cells):
        for m, equation in enumerate(governing_equations(cell.problem)):
            yield Statement(m, [Formula(equation, i, cell.problem.interior)])
        for condition in cell.penalised:
            formula = Formula(condition.residual, i, condition.region)
            yield Statement(formula.variables[0].unknown, [formula])


def between(problem: Problem, cells: Sequence[Cell], shape: Sequence[int]) -> Iterator[Statement]:
    """Continuity from each cell to the next along each axis, and round periodic axes. Each side has its own data."""
    for (i, index), d, m in product(enumerate(np.ndindex(*shape)), range(len(shape)), range(len(problem.unknowns))):
        is_carried = cells[i].box[d].periodic and cells[i].trials[m].forms[d].functionals
        if index[d] + 1 == shape[d] and (is_carried or not problem.axes[d].periodic):
            continue
        j = int(np.ravel_multi_index([n + (k == d) for k, n in enumerate(index)], shape, mode="wrap"))
        seam = Seam(faces(cells[i].box, d)[1], faces(cells[j].box, d)[0])
        for pair in zip(*(matching(cells[k].problem, m, d, seam) for k in (i, j)), strict=False):
            sides = zip(pair, (i, j), seam.sides, strict=True)
            yield Statement(m, [Formula(sign * own.residual, k, face) for own, k, (sign, face) in sides])
