"""The ladder of fixed layers, each fitted together with what is sought."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import cast

from pdebench.ann.budget import Budget
from pdebench.ann.fitting.elm import Fit
from pdebench.ann.inverse.joint import JointModel, posed
from pdebench.ann.inverse.rows import Coupled
from pdebench.ann.inverse.task import Task
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.collocation import Collocation
from pdebench.ann.residuals.sampling import Sampler
from pdebench.ann.strategies.monitor import Checkpoint
from pdebench.ann.strategies.ranges import LayerFit, RangeSearch, geometric_mean
from pdebench.ann.strategies.widening import Widening
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung

SCHEME = "elm (output layer and what is sought)"

_TELLING = {2: 200, 3: 900}  # by dimension: a layer of more units that still cannot follow the readings faces a front
_MOST_LOST = 1500  # weights: a wider layer that starts afresh takes a minute


class _Search(RangeSearch):
    def __init__(self, ansatz: Ansatz, options: AnnOptions, task: Task) -> None:
        super().__init__(ansatz, options, task.goal)
        self.task = task

    def collocate(self, sampler: Sampler, penalty: float, budget: Budget) -> Collocation:
        return Coupled(self.task.evidence, replace(self.task.present), self.ansatz, sampler, penalty, budget)

    def fit(self, collocation: Collocation, model: Model, start: Model | None, steps: int | None) -> Fit:
        return self.task.fit(cast(Coupled, collocation), model, start, steps)


class JointWidening(Widening):
    def __init__(self, ansatz: Ansatz, options: AnnOptions, task: Task) -> None:
        task.take(ansatz, is_trained=False)
        super().__init__(ansatz, options, task)
        self.task, self.evidence, self.search = task, task.evidence, _Search(ansatz, options, task)
        self._last: JointModel | None = None

    def rungs(self, patient: bool, yielding: bool = False, cornered: bool = False) -> Iterator[Rung]:
        self.task.evidence = self.evidence  # another ansatz may have had its turn
        for rung in super().rungs(patient, yielding, cornered):
            assert self._last
            yield from self.task.found(rung, self._last)

    def _fitted(self, width: int, best: LayerFit | None) -> LayerFit:
        task = self.task
        task.may_widen = bool(self._widths)
        if task.before_layer() and best and self._last:
            best = replace(best, fit=replace(best.fit, model=self._last))
        elif best:  # wrong values favour small ranges, so only their proportions are kept
            ranges = best.ranges * self.search.natural(best.width) / geometric_mean(best.ranges)
            best = replace(
                best,
                fit=replace(best.fit, model=cast(Model, None)),
                ranges=ranges,
                residual=0 if len(ranges) > 1 else inf,
            )
        self.search.ansatz = posed(self.ansatz, task.present.expansion.values(task.present.y))
        layer = super()._fitted(width, best)
        fit = task.settle(cast(Coupled, layer.collocation), cast(Coupled, layer.fresh), layer.fit)
        self._last = cast(JointModel, fit.model)
        return replace(layer, fit=fit, residual=layer.fresh.norm(fit.model))

    def _is_spent(self, best: LayerFit, width: int, patient: bool) -> bool:
        """Each of these layers costs many fits, so a stall is believed sooner."""
        is_stalled = self.task.is_lost and width > _TELLING.get(self.search.dimension, inf)
        return (
            (is_stalled and not patient)
            or (not self.task.is_lost and super()._is_spent(best, width, patient))
            or (self.task.is_lost and self.ansatz.weights(width) > _MOST_LOST)
        )

    def _checkpoint(self, layer: LayerFit) -> Checkpoint:
        checkpoint, model = super()._checkpoint(layer), cast(JointModel, layer.fit.model)
        shape = super()._checkpoint(replace(layer, fit=replace(layer.fit, model=model.frozen()))).shape
        return replace(checkpoint, scheme=SCHEME, shape=shape, size=model.weights + model.expansion.size)
