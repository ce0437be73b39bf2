"""All weights and what is sought, trained by one optimiser on one loss."""

from collections.abc import Iterator
from dataclasses import replace

from pdebench.ann.budget import Budget
from pdebench.ann.fitting import optimisers
from pdebench.ann.fitting.optimisers import Steps
from pdebench.ann.inverse.joint import JointModel, posed
from pdebench.ann.inverse.rows import Coupled, CoupledBatches
from pdebench.ann.inverse.task import Task
from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.collocation import Collocation
from pdebench.ann.residuals.sampling import Sampler
from pdebench.ann.strategies.monitor import Checkpoint
from pdebench.ann.strategies.trainers import FirstOrder, PlainPinn, SecondOrder
from pdebench.ann.strategies.training import Ending, Training
from pdebench.solving.goal import OutOfTime
from pdebench.solving.protocol import Rung

_FIRST_LOOK, _RARER = 500, 1.5  # steps of a first-order method: an assessment costs as much as a hundred of them


class _Together(Training):
    monitor: Task
    model: JointModel
    collocation: Coupled
    fresh: Coupled | None

    _assessed: Model | None = None

    def collocate(self, sampler: Sampler, budget: Budget) -> Collocation:
        return Coupled(self.monitor.evidence, replace(self.monitor.present), self.ansatz, sampler, self.penalty, budget)

    def start(self) -> Model:
        """Not from least-squares output weights, which would fit the starting values."""
        self.monitor.evidence.held = None
        return self._joined(Training.start(self))

    def _joined(self, model: Model) -> JointModel:
        frozen = JointModel.of(model, self.monitor.present.expansion, self.monitor.present.y)
        return JointModel.of(
            frozen, frozen.expansion, frozen.y, self.collocation.scales(frozen, not self.monitor.has_readings)
        )

    def is_due(self) -> bool:
        """Whether to assess the present model."""
        return True

    def _assess(self) -> None:
        if self._assessed is not self.model:
            self.monitor.assess(self.collocation, self.fresh or self.collocation, self.model)
            self._assessed = self.model

    def _tune(self) -> None:
        self._assess()
        self.monitor.tune()

    def rungs(self, limit: int | None, last: bool) -> Iterator[Rung]:
        """A network that has stalled goes on with more coefficients, for as long as those are wanted."""
        while True:
            self.ending = Ending.LATE
            for rung in super().rungs(limit, last):
                try:
                    if self._assessed is None or self.ending is not Ending.LATE or self.is_due():
                        self._assess()
                except OutOfTime:  # the errors are then those of the last assessment
                    if self._assessed is None:
                        raise
                yield from self.monitor.found(rung, self.model)
            if self.ending is not Ending.STALLED:
                return
            self._assess()
            if not (self.fresh and self.monitor.widen(self.model.weights)):
                return
            self.model = self._joined(self.model)

    def _checkpoint(self) -> Checkpoint:
        checkpoint = super()._checkpoint()
        return replace(checkpoint, scheme=f"{checkpoint.scheme} (all weights and what is sought)")


class _SecondOrder(_Together, SecondOrder):
    def start(self) -> Model:
        self._optimiser = optimisers.LevenbergMarquardt()
        return super().start()

    def redraw(self) -> bool:
        self._tune()
        own = self.collocation
        own.ansatz = posed(self.ansatz, self.model.values)
        super().redraw()
        points = self.collocation.points
        self.collocation = Coupled(own.evidence, own.present, own.ansatz, own.sampler, own.penalty, own.budget, points)
        return True


class _FirstOrder(_Together, FirstOrder):
    _next_look = float(_FIRST_LOOK)

    def is_due(self) -> bool:
        return len(self.monitor.loss) >= self._next_look

    def redraw(self) -> bool:
        """The loss changes, so the optimiser starts again."""
        if is_due := self.is_due():
            self._tune()
            self._next_look = _RARER * len(self.monitor.loss)
        return is_due

    def steps(self, limit: int | None) -> Steps:
        if self.optimizer == "adam+lbfgs" and self._next_look > _FIRST_LOOK:
            return optimisers.lbfgs(self.collocation, self.model)
        return super().steps(limit)


class _PlainPinn(_FirstOrder, PlainPinn):
    _batches: Iterator[Collocation] | None = None

    def collocate(self, sampler: Sampler, budget: Budget) -> Collocation:
        task, penalty = self.monitor, 1 / len(self.ansatz.problem.axes)
        return CoupledBatches(task.evidence, replace(task.present), self.ansatz, sampler, penalty, budget)

    def batches(self) -> Iterator[Collocation]:
        self._batches = self._batches or super().batches()
        return self._batches


KINDS = _SecondOrder, _FirstOrder, _PlainPinn
"""As `train` takes them."""
