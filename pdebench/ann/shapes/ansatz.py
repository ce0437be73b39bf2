"""A network on each material of a shape, with penalty rows on its interfaces, and on its boundary if need be."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pdebench.ann.forms import cell_forms
from pdebench.ann.networks.local import Joined, LocalUnits
from pdebench.ann.networks.network import Model, Network
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.cells import Cell
from pdebench.ann.residuals.sampling import Sampler
from pdebench.ann.residuals.scales import stiffness
from pdebench.ann.residuals.statements import Formula, Statement, within
from pdebench.ann.shapes.charts import Chart
from pdebench.ann.shapes.edges import openings
from pdebench.ann.shapes.factors import FactoredCell, factored
from pdebench.ann.shapes.locating import Locator
from pdebench.ann.shapes.materials import Materials
from pdebench.ann.shapes.scatter import Scatter
from pdebench.forms.form import Form
from pdebench.problem.model import Constraint, Problem
from pdebench.problem.states import prescribed
from pdebench.problem.structure import multipliers
from pdebench.problem.trial import starting_guess
from pdebench.symbolic.expression import Expr, const, fields_in
from pdebench.symbolic.program import Array, evaluate

_SIZE_POINTS = 64
_GUESS_POINTS = 16  # on each part


class ShapedAnsatz(Ansatz):
    def _divided(self) -> tuple[Sequence[Cell], Sequence[Statement]]:
        problem = self.problem
        self.materials = Materials(problem)
        self.charts = [self._charts(k) for k in range(len(self.materials.shapes))]
        self.scatter = Scatter(problem, self.materials, self.charts)
        bare = replace(problem, conditions=(), clashes=())
        factors = factored(problem) if self.exact else {}
        cells = [
            FactoredCell(replace(bare, axes=tuple(shape.box), shape=shape), factors, self.scaled)
            for shape in self.materials.shapes
        ]
        self._penalised = [c for c in problem.all_conditions if not any(c in own.carried for own in factors.values())]
        joins: list[Constraint[Any]] = [*problem.contacts, *(c for c in problem.interfaces if c.region.wraps)]
        return cells, [*within(cells), *self._statements([*self._penalised, *joins])]

    def _charts(self, k: int) -> Sequence[Chart]:
        return []

    def _statements(self, constraints: Sequence[Constraint[Any]]) -> Iterator[Statement]:
        regions = dict.fromkeys(constraint.region for constraint in constraints)
        stretches = {region: self.materials.stretches(region) for region in regions}
        for constraint in constraints:
            unknown = max(fields_in(constraint.expanded), key=lambda v: v.order).unknown
            for stretch in stretches[constraint.region]:
                formulas = [
                    Formula(sign * constraint.expanded, stretch.owners[i], replace(stretch, facing=i))
                    for i, (sign, _) in enumerate(constraint.region.sides)
                ]
                yield Statement(unknown, formulas)

    def owners(self, points: Array) -> NDArray[np.int_]:
        return self.materials.owners(points)

    def fields(self, model: Model) -> Form:
        return self.materials.joined(cell_forms(self.cells, self.sizes, model))

    @cached_property
    def _guess(self) -> Sequence[Expr]:
        """The user's, the initial state, or the mean of the prescribed values. A flow starts from rest."""
        problem = self.problem
        if problem.guess or problem.evolution or multipliers(problem):
            return starting_guess(problem)
        given: dict[Expr, list[float]] = {u: [] for u in self.values}
        for part in problem.parts:
            for u, data in prescribed(problem.conditions_on(part)).items():
                if u in given:
                    given[u].append(evaluate([data], part.sample(_GUESS_POINTS).points).mean())
        return [const(float(np.nan_to_num(np.mean(means or 0.0)))) for means in given.values()]

    @property
    def notes(self) -> list[str]:
        texts = dict.fromkeys(c.text for c in self._penalised)
        notes = [f"Held by penalty, not exactly: {'; '.join(texts)}."] if texts else []
        if len(self.cells) > 1:
            notes.append(f"A network on each of {len(self.cells)} materials, with values and fluxes matched.")
        return notes


class LocalAnsatz(ShapedAnsatz):
    """Its fixed layers have local units at holes and features, and with `corners` at those too."""

    def __init__(self, problem: Problem, device: torch.device, corners: bool) -> None:
        self.corners, self._openings = corners, list(openings(problem))
        super().__init__(problem, False, True, device)

    def _charts(self, k: int) -> Sequence[Chart]:
        return Locator(self.problem, self.materials, k).charts(self._openings, self.corners)

    @cached_property
    def sizes(self) -> Array:
        """The even points of the plain estimate may all miss a narrow source."""
        sizes, factor = super().sizes, 1.0
        for statement in (s for s in self.statements if s.is_equation and self.problem.features):
            formula, points = statement.formulas[0], Sampler(_SIZE_POINTS).points(self, statement)
            about = self.guess(formula.variables, points)
            changes = formula.at(points, about)[0] / stiffness(formula, points, about, sizes, self.wavenumbers)
            changes *= Sampler(_SIZE_POINTS).emphasis(self, statement, points)
            factor = max(factor, np.abs(np.nan_to_num(changes, posinf=0, neginf=0)).max())
        return sizes * factor

    def weights(self, width: int) -> int:
        local = sum(chart.units(width) for charts in self.charts for chart in charts)
        return super().weights(width) + local * len(self.values)

    def layers(self, plain: Network, seed: int) -> list[Network]:
        lowered = multipliers(self.problem)
        return [
            Joined([plain, *self._local(k, plain.size, seed, m in lowered)])
            for k in range(len(self.cells))
            for m in range(len(self.values))
        ]

    def _local(self, k: int, width: int, seed: int, lowered: bool) -> Iterator[LocalUnits]:
        cell = self.cells[k]
        for chart in self.charts[k]:
            origin, groups = (
                (chart.centre - cell.centre) / cell.radius,
                chart.weights(chart.units(width), seed, lowered),
            )
            for inputs, (weights, phases) in zip(chart.inputs, groups, strict=True):
                yield LocalUnits(
                    inputs, origin, cell.radius, torch.tensor(weights, device=self.device), self.tensor(phases)
                )
