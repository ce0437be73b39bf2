"""A model that holds what is sought beside its weights, and the formulas in which both appear."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pdebench.ann.networks.network import Batch, Model, Pass
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.collocation import Part, Sensitivity
from pdebench.ann.residuals.statements import Formula
from pdebench.problem.inverse import Values
from pdebench.problem.series import Series, series_in, slope_by, with_series
from pdebench.solving.inverse.expansion import Expansion
from pdebench.symbolic import expression
from pdebench.symbolic.expression import Expr, transform
from pdebench.symbolic.program import Array, Program


@dataclass(frozen=True)
class JointModel(Model):
    """With `scales`, the last entries z of theta are trained too, and the coefficients are origin + scales · z."""

    expansion: Expansion
    origin: Array
    scales: Array = field(default_factory=lambda: np.zeros(0))

    @staticmethod
    def of(model: Model, expansion: Expansion, y: Array, scales: Array | None = None) -> JointModel:
        """The same networks with these coefficients, which are frozen unless they have `scales`."""
        scales = np.zeros(0) if scales is None else scales
        theta = torch.nn.functional.pad(model.theta[: model.slices[-1].stop], (0, len(scales)))
        return JointModel(model.networks, theta, expansion, y, scales)

    @property
    def weights(self) -> int:
        return len(self.theta) - len(self.scales)

    @cached_property
    def y(self) -> Array:
        return self.origin + self.scales * self.theta[self.weights :].cpu().numpy() if len(self.scales) else self.origin

    @cached_property
    def values(self) -> Values:
        return self.expansion.values(self.y)

    def frozen(self) -> JointModel:
        return JointModel.of(self, self.expansion, self.y)

    def at(self, index: int, batch: Batch) -> Pass:
        return self.networks[index].at(self.theta[self.slices[index]], batch)


class SoughtFormula(Formula):
    """Each use of a series is one more input, so that new coefficients need no new program."""

    def __init__(self, own: Formula) -> None:
        self.cell, self.region, self.variables, self.linear = own.cell, own.region, own.variables, False
        self.inputs: dict[Expr, Expr] = {}  # by node, inner ones first
        self.roots = [transform(root, self._as_input) for root in own.roots]
        nodes = series_in(own.roots[0])
        self.used = [transform(node, self._as_input) for node in nodes]
        self.slopes = Program([transform(slope_by(own.roots[0], node), self._as_input) for node in nodes])
        self.arguments = {node: Program(node.args) for node in self.inputs}

    def _as_input(self, node: Expr) -> Expr:
        if not isinstance(node.value, Series):
            return node
        return self.inputs.setdefault(node, expression.field(-2 - len(self.inputs), ()))  # no unknown's number


@dataclass
class Present:
    """The coefficients at which a collocation's parts are evaluated."""

    expansion: Expansion
    y: Array


class SoughtPart(Part):
    formula: SoughtFormula

    def __init__(self, ansatz: Ansatz, formula: SoughtFormula, points: Array, weights: Array, present: Present) -> None:
        super().__init__(ansatz, formula, points, weights)
        self.points, self.present = points, present
        self._expansion: Expansion | None = None
        self._columns: dict[Expr, tuple[slice, Array]] = {}  # by input
        self._known: dict[Expr, Any] = {}

    def _run(self, which: int, values: Tensor) -> list[Tensor]:
        formula, expansion, count = self.formula, self.present.expansion, len(self.points)
        known: dict[Expr, Any] = dict(zip(formula.variables, values.cpu().numpy(), strict=True))
        for node, own in formula.inputs.items():
            if node.has_field or expansion is not self._expansion:
                arguments = formula.arguments[node].at(self.points, known)
                self._columns[own] = expansion.columns(node, list(arguments))
            part, columns = self._columns[own]
            known[own] = np.broadcast_to(columns @ self.present.y[part], count)
            self.data[own] = values.new_tensor(known[own])
        self._expansion, self._known = expansion, known
        return super()._run(which, values)

    def forcing(self) -> Tensor:
        """∂r/∂y where the formula was last evaluated, with a column for each coefficient."""
        matrix = np.zeros((len(self.points), self.present.expansion.size))
        for own, slope in zip(self.formula.used, self.formula.slopes.at(self.points, self._known), strict=True):
            part, columns = self._columns[own]
            matrix[:, part] += slope[:, None] * columns
        return self.weights[:, None] * self.weights.new_tensor(matrix)

    def linearised(self, passes: Sequence[Pass], about: Tensor | None = None) -> tuple[Tensor, list[Sensitivity]]:
        self.last, sensitivities = super().linearised(passes, about)
        return self.last, sensitivities


def posed(ansatz: Ansatz, values: Values) -> Ansatz:
    """The same trial functions, with these values in the statements. Rows are weighted by the terms' sizes there."""
    twin = copy(ansatz)
    twin.sizes = ansatz.sizes
    twin.statements = [
        replace(own, formulas=[Formula(with_series(f.roots[0], values), f.cell, f.region) for f in own.formulas])
        for own in ansatz.statements
    ]
    return twin
