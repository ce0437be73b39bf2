"""One least-squares system over the weights and the coefficients: the constraints' rows above those of the evidence."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from pdebench.ann.budget import Budget
from pdebench.ann.inverse.evidence import Evidence
from pdebench.ann.inverse.joint import JointModel, Present, SoughtFormula, SoughtPart
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.batches import JointCollocation
from pdebench.ann.residuals.collocation import Collocation, Part
from pdebench.ann.residuals.sampling import Sampler
from pdebench.ann.residuals.statements import Formula
from pdebench.problem.series import series_in
from pdebench.symbolic.program import Array


class Coupled(Collocation):
    """Its first `count` rows are the constraints'. A model without coefficients takes the last ones that it saw."""

    def __init__(
        self,
        evidence: Evidence,
        present: Present,
        ansatz: Ansatz,
        sampler: Sampler,
        penalty: float,
        budget: Budget,
        *points: Any,
    ) -> None:
        self.evidence, self.present = evidence, present
        super().__init__(ansatz, sampler, penalty, budget, *points)
        self.read = slice(self.count, self.count + len(evidence.targets))

    def part(self, formula: Formula, points: Array, weights: Array) -> Part:
        if formula not in (compiled := self.evidence.compiled):
            compiled[formula] = SoughtFormula(formula) if series_in(formula.roots[0]) else None
        if (sought := compiled[formula]) is None:
            return super().part(formula, points, weights)
        return SoughtPart(self.ansatz, sought, points, weights, self.present)

    def _entered(self, model: Model) -> JointModel:
        if not isinstance(model, JointModel):
            return JointModel.of(model, self.present.expansion, self.present.y)
        self.present.expansion, self.present.y = model.expansion, model.y
        return model

    def factoring_seconds(self, model: Model) -> float:
        columns = len(model.theta)
        self.budget.reserve(self.read.stop, columns, square=True)
        return self.budget.seconds(self.read.stop + columns, columns, self.ansatz.device)

    def residual(self, model: Model) -> Tensor:
        model, evidence = self._entered(model), self.evidence
        further = self.ansatz.tensor(evidence.further_residual(model))
        return torch.cat([super().residual(model), evidence.pull * evidence.errors(model), further])

    def norm(self, model: Model) -> float:
        """By which networks are compared. Once they fit the readings, noise would only hide their differences."""
        return super().norm(model) if self.evidence.is_judged else self.unmet(model)

    def unmet(self, model: Model) -> float:
        """The norm of the constraints' rows."""
        return float(super().residual(self._entered(model)).norm().nan_to_num(np.inf))

    def forcing(self) -> Tensor:
        """∂r/∂y of the constraints' rows, where they were last evaluated."""
        matrix = self.evidence.targets.new_zeros(self.count, self.present.expansion.size)
        for rows, group in zip(self.rows, self.groups, strict=True):
            for part in group.parts:
                if isinstance(part, SoughtPart):
                    matrix[rows] += part.forcing()
        return matrix

    def jacobian(self, model: Model, start: Model | bool = False, spare: int = 0) -> tuple[Tensor, Tensor]:
        model, evidence, read = self._entered(model), self.evidence, self.read
        gaps, slopes = map(self.ansatz.tensor, evidence.further_rows(model, start))
        r, matrix = super().jacobian(model, start, len(evidence.targets) + len(gaps) + spare)
        if len(model.scales):
            matrix[: self.count, model.weights :] = self.forcing() * self.ansatz.tensor(model.scales)
        evidence.read.add_jacobian(model, evidence.pull, matrix[read])
        matrix[read.stop : read.stop + len(gaps)] = slopes
        return torch.cat([r, evidence.pull * evidence.errors(model), gaps]), matrix

    def gradient(self, model: Model) -> tuple[float, Tensor]:
        model, evidence = self._entered(model), self.evidence
        loss, gradient = super().gradient(model)
        for group in self.groups if len(model.scales) else ():
            if sought := [part for part in group.parts if isinstance(part, SoughtPart)]:
                others = [part for part in group.parts if not isinstance(part, SoughtPart)]
                sides = [*(part.last for part in sought), *(part.residual(part.passes(model)) for part in others)]
                r, scales = torch.stack(sides).sum(0), self.ansatz.tensor(model.scales)
                for part in sought:
                    gradient[model.weights :] += 2 * (r @ part.forcing()) * scales
        misses = evidence.pull * evidence.errors(model)
        evidence.read.add_gradient(model, 2 * evidence.pull * misses, gradient)
        gaps, slopes = evidence.further_rows(model)
        return loss + float(misses @ misses + gaps @ gaps), gradient + self.ansatz.tensor(2 * gaps @ slopes)

    def scales(self, model: JointModel, start: Model | bool = False) -> Array:
        """A change of order 1 in the trained numbers: the size of what is sought; for 0, what moves u by its size."""
        expansion = model.expansion
        super().jacobian(self._entered(model), start)
        effects, scales = self.forcing().norm(dim=0).cpu().numpy(), np.empty(expansion.size)
        for own, part, table in zip(expansion.sought, expansion.slices, expansion.tables, strict=True):
            size = 0 if own.is_implied else np.abs(own.base_values + table @ model.y[part]).max()
            scales[part] = size or 1 / (effects[part].max() or 1)
        return scales


class CoupledBatches(Coupled, JointCollocation):
    """For the plain PINN."""
